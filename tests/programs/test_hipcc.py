"""Programs for AMD's GPUs are built and linked here. With no such GPU, they find that HIP has no device."""

import os
import shutil
import subprocess

import pytest

from tests.support import command, need, write

MAIN = """
#include <cstdio>
#include "scale.cuh"
int devices();
extern "C" int seven(void);
int main() {
    if (devices()) scale<<<1, 32>>>(nullptr);
    printf("%d %d\\n", devices(), seven());
}
"""
FILES = {
    "main.cu": MAIN,
    "include/scale.cuh": "__global__ void scale(float* x) { x[0] = FACTOR * __shfl_sync(~0u, x[threadIdx.x], 1); }\n",
    "devices.cpp": "#include <cuda_runtime.h>\nint devices() { int n = 0; return cudaGetDeviceCount(&n) ? 0 : n; }\n",
    "seven.c": "int seven(void) { int class = 7; return class; }\n",
}
FLAGS = ("--to", "hip", "-I", "src/include", "-DFACTOR=2")


@pytest.fixture
def environment(tmp_path):
    need(shutil.which("hipcc", path=os.defpath), "Debian's hipcc")
    for name, text in FILES.items():
        write(tmp_path / "src", text, name)
    amd = {"TRANSPILE_DEVICE": "amd", "HIP_PLATFORM": "amd", "HCC_AMDGPU_TARGET": "gfx1030"}
    return {"PATH": os.defpath, "ROCM_PATH": "/usr", **amd}


def assert_holds_amd_code(program):
    assert b"amdgcn-amd-amdhsa--gfx1030" in program.read_bytes()
    assert subprocess.run([program], capture_output=True, text=True).stdout == "0 7\n"


def test_hipcc_builds_the_program(tmp_path, environment):
    done = command("build", "src/main.cu", "src/devices.cpp", "src/seven.c", *FLAGS, cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    assert_holds_amd_code(tmp_path / "a.out")


def test_the_source_to_keep_builds_with_cmake(tmp_path, environment):
    done = command("src", *FLAGS, "--program", "-o", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    shutil.rmtree(tmp_path / "src")
    cmake = need(shutil.which("cmake"), "CMake")
    for words in (["-B", "build", "-DCMAKE_CXX_COMPILER_FORCED=ON"], ["--build", "build"]):
        subprocess.run([cmake, *words], cwd=tmp_path / "out", env=environment, check=True)
    assert_holds_amd_code(tmp_path / "out" / "build" / "src")


def test_the_source_to_keep_links_the_libraries_that_it_calls(tmp_path):
    text = "#include <cublas_v2.h>\n__global__ void k() {}\nint main() { cublasHandle_t h; return cublasCreate(&h); }\n"
    done = command(write(tmp_path, text, "main.cu"), "--to", "hip", "--program", "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "PRIVATE hipblas)" in (tmp_path / "out" / "CMakeLists.txt").read_text()
