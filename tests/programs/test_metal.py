"""The runtime's Metal device, on a mock of Apple's libraries."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import ziglang

from tests.support import command, write
from transpile.core.nvcc_flags import NvccCommand
from transpile.programs import building, images, runtime_library

MOCKS = Path(__file__).with_name("mocks")
PRINTED = ["offsets 0 100 101 100", "arguments 5 7", "stored pointers 2 1", "leaked 0"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("metal") / "program"
    done = command(
        "build", "on_metal.cu", "metal.cpp", "-Xcompiler", "-rdynamic", "--to", "metal", "-o", path, cwd=MOCKS
    )
    assert done.returncode == 0, done.stderr
    return path


@pytest.mark.parametrize(
    ("ending", "status", "last", "message"),
    [
        ("", 0, ["cudaSuccess"], ""),
        ("foreign", 0, ["private --denohjjklmn leaked 0", "cudaSuccess"], ""),
        ("unsupported", 1, [], "Mock GPU (Metal) cannot build `unsupported`: not on this GPU"),
        ("much_shared", 1, [], "needs 40000 bytes of shared memory in a block, and Mock GPU (Metal) has 32768"),
        ("faults", 1, [], "Mock GPU (Metal) failed: page fault"),
        ("hangs", 1, [], "TRANSPILE_TIMEOUT"),
    ],
)
def test_launches_keep_to_metals_rules(program, ending, status, last, message):
    done = subprocess.run([program, ending], env={"TRANSPILE_TIMEOUT": "0.05"}, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()) == (status, PRINTED + last), done.stderr
    assert message in done.stderr


def test_the_runtime_compiles_for_a_mac(tmp_path):
    unit = write(tmp_path, "".join(f'#include "{path}"\n' for path in runtime_library.sources()), "runtime.cpp")
    zig = (sys.executable, "-m", "ziglang", "c++", "--target=aarch64-macos", "-std=c++17", "-O0", "-g0", "-Werror")
    subprocess.run([*zig, *runtime_library.include_flags(), "-c", unit, "-o", tmp_path / "runtime.o"], check=True)


@pytest.mark.parametrize("header", ["cstdint", "vector"])
def test_int64_t_is_one_type_in_a_macs_host_code_and_device_code(header, tmp_path, monkeypatch):
    source = f"""#include <{header}>
        #include <stdint.h>
        template <class T> __device__ int tag() {{ return 11111; }}
        template <> __device__ int tag<int64_t>() {{ return 22222; }}
        template <class T> __global__ void k(T* out) {{ *out = tag<T>(); }}
        int main() {{ k<<<1, 1>>>((int64_t*)nullptr); }}"""
    for module in (building, images):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="darwin", executable=sys.executable))
    monkeypatch.setenv("CXX", f"{Path(ziglang.__file__).with_name('zig')} c++ --target=aarch64-macos")
    made = building.Builder(NvccCommand(), "metal").compile(write(tmp_path, source)).read_bytes()
    assert b"k<long long>" in made
    assert b"return 22222" in made
