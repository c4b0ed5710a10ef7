import re
from pathlib import Path

import pytest

import transpile
from tests.support import command
from transpile.core import device_library

REDUCTION = Path(__file__).parents[2] / "samples" / "bench" / "cub_reduce.cu"


def test_the_index_has_every_file():
    files = {path for path in device_library.FOLDER.rglob("*") if path.is_file() and path.name != "index.toml"}
    indexed = {device_library.FOLDER / file for library in device_library.libraries() for file in library.headers}
    assert files == indexed


@pytest.mark.parametrize("target", ["opencl", "metal", "hip"])
def test_a_port_holds_only_what_it_uses(tmp_path, target):
    path = tmp_path / "sum.cu"
    path.write_text("#include <cub/cub.cuh>\n#include <curand_kernel.h>\n" + REDUCTION.read_text())
    port = transpile.port(path, to=target).source
    assert "warp_reduce" in port
    assert not re.findall(r"scan|sort|BlockExchange|curand|argmax|shuffle_up|cuda::", port, re.IGNORECASE)


@pytest.mark.parametrize(
    ("header", "call", "name"),
    [
        ("thrust/memory.h", "thrust::per_device_allocator<int> allocator;", "thrust::per_device_allocator"),
        ("curand.h", "curandRngType_t type = CURAND_RNG_PSEUDO_MTGP32;", "CURAND_RNG_PSEUDO_MTGP32"),
    ],
)
def test_host_code_is_refused_what_the_libraries_lack(tmp_path, header, call, name):
    (tmp_path / "main.cu").write_text(f"#include <{header}>\nint main() {{ {call} }}\n")
    done = command("build", "main.cu", "--to", "metal", "-o", "main", cwd=tmp_path)
    assert f"main.cu:2: error[E1003]: `{name}` is unsupported" in done.stderr
