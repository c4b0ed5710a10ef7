"""Vectors, `dim3` and the index variables are plain structs in CUDA. A port uses them as such, or is refused."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.hipify.hipcc import build_with_hipcc
from tests.hipify.rocm import read_by_rocm7
from tests.support import need, run_kernel, write
from transpile import hipify
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import hip, open_device
from transpile.runtimes.base import BuildFailed
from transpile.runtimes.module import Module

KERNELS = Path(__file__).with_name("plain_structs.cu")


@pytest.fixture(scope="module")
def modules():
    return [transpile.load(KERNELS, to=target, device="emulator") for target in ("cuda", "hip")]


@pytest.mark.parametrize("kernel", ["bindings", "constants", "indices", "conversions"])
def test_the_port_computes_what_the_original_does(modules, kernel):
    wanted, got = (run_kernel(module, kernel, 1, 8, [np.zeros((8, 32), np.int64)]) for module in modules)
    np.testing.assert_equal(got, wanted)


def test_hiprtc_compiles_the_port():
    program = transpile.port(KERNELS, to="hip").program
    assert need(hip.compile_for_real(program), "ROCm")
    read_by_rocm7(program.source)


LIBRARY = """#include <cuda/std/bit>
#include <cuda/std/tuple>
__global__ void k(unsigned* p) { cuda::std::tie(p[0], p[1]) = cuda::std::make_tuple(p[1], cuda::std::popcount(p[0])); }
"""


@pytest.mark.parametrize("library", [False, True])
def test_hipcc_compiles_the_port_as_its_heading_says(tmp_path, library):
    hipcc = need(shutil.which("hipcc"), "hipcc")
    port = write(tmp_path, transpile.port(write(tmp_path, LIBRARY) if library else KERNELS, to="hip").source, "k.hip")
    # ROCM_PATH may name another installation, which has only hiprtc.
    environment = {**{name: value for name, value in os.environ.items() if name != "ROCM_PATH"}, "HIP_PLATFORM": "amd"}
    flags = port.read_text().partition("Build with: hipcc")[2].splitlines()[0].split()
    command = [hipcc, *flags, "--offload-arch=gfx1030", "-c", port.name]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_what_needs_no_edit_gets_none(tmp_path):
    body = """__global__ void k(int2* p) {
        constexpr int2 size{3, 4};
        const int n = p->x + size.x;
        decltype(p->x * 2) m = sizeof p->y;
        p->y = n + m + (n & threadIdx.x);
    }
    #define LAUNCH(gridDim, blockDim) k<<<gridDim, blockDim>>>(0)
    void launch() { dim3 gridDim(1), blockDim(2); LAUNCH(gridDim, blockDim); }"""
    assert body in transpile.port(write(tmp_path, body), to="hip").source


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("E0701", "__device__ int f() { const uint3* p = &threadIdx; return p->x; }"),
        ("E0701", "__device__ int f() { return *&blockDim.x; }"),
        ("E0701", "__device__ const uint3& f() { return threadIdx; }"),
        ("E0705", "#define GET(T) T T##s = threadIdx\n__device__ void f() { GET(dim3); GET(uint3); }"),
        ("E0705", "struct V : float2 {}; __device__ void f(V v) { auto [x, y] = v; }"),
        ("E0705", "__device__ int get; __device__ void f(int2 v) { auto [x, y] = v; }"),
        ("E0705", "template <int N> __device__ void g() { constexpr int2 s{N, 1}; int t[s.x]; }"
         " __device__ void f() { g<2>(); }"),
        ("E0705", "constexpr int2 flip(int2 v) { return {v.y, v.x}; } constexpr int2 flipped = flip({1, 2});"),
        ("E0705", "constexpr int2 tile{8, 4}; __global__ void __launch_bounds__(tile.x) f() {}"),
        ("E0705", "struct V : float2 { int n; }; __device__ V f() { return {1, 2, 3}; }"),
        ("E0705", "__device__ float2 f() { return {{1}, {2}}; }"),
        ("E0705", "struct M { template <class V> __device__ V operator+(V v) { return v; } };"
         " __device__ int2 f(M m, int2 v) { return m + v; }"),
        ("E0705", "constexpr uint3 size{1, 2, 3}; constexpr dim3 block = size;"),
        ("E0705", "__device__ uint3 f(dim3 d) { return d.operator uint3(); }"),
        ("E0705", "__device__ int data; struct V : float2 { __device__ int f() { return data; } };"),
        ("E0705", "struct B { __device__ int operator*(int2); }; struct D : B {};"
         " __device__ int f(D d, int2 v) { return d * v; }"),
        ("E0706", "__device__ __half f() { return __half_raw{.x = 1}; }"),
    ],
)  # fmt: skip
def test_what_no_edit_mends_is_refused_at_its_line(tmp_path, code, text):
    path = write(tmp_path, f"#include <cuda_fp16.h>\n{text}\n__global__ void k() {{}}\n")
    port = transpile.port(path, to="hip", partial=True)
    assert {(error.code, error.span.line) for error in port.errors} == {(code, 2)}
    assert [kernel.name for kernel in port.program.kernels] == ["k"]


@pytest.mark.parametrize(
    "body", ["auto [x, y] = *p;", "auto [x, y, z] = threadIdx;", "constexpr int2 s{3, 4}; static_assert(s.x == 3);"]
)
def test_the_emulator_rejects_what_rocm_does(tmp_path, body):
    text = f"__global__ void k(int2* p) {{ {body} }}"
    program = hipify.program_of(text, porting.read(write(tmp_path, text), Options()))
    with pytest.raises(BuildFailed, match=r"binds to|decompos|constant"):
        run_kernel(Module(program, open_device("hip", "emulator")), "k", 1, 1, [np.zeros(2, np.int32)])


def test_traits_see_plain_structs(tmp_path):
    text = """#include <cuda/std/type_traits>
    #include <type_traits>
    static_assert(std::is_aggregate<int2>::value && cuda::std::is_aggregate_v<const float3>);
    static_assert(std::is_trivial_v<uchar4> && !std::is_aggregate_v<dim3> && !std::is_trivial<dim3>());
    static_assert(!std::is_constructible_v<float2, float> && std::is_constructible<float2, const float2&>::value);
    __global__ void k(int* p) { *p = std::is_aggregate_v<int2> + 2 * std::is_constructible_v<int2, int>; }"""
    path = write(tmp_path, text)
    assert run_kernel(transpile.load(path, "hip", device="emulator"), "k", 1, 1, [np.zeros(1, np.int32)])[0] == 1
    build_with_hipcc(tmp_path, transpile.port(path, "hip").source, "-std=c++17", "-fsyntax-only")
