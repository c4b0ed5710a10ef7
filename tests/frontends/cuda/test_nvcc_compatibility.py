"""What nvcc accepts and a plain C++ compiler does not runs on every target."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

LANES = '__device__ int lane() { int id; asm("mov.u32 %0, %laneid;" : "=r"(id)); return id; }'
KERNELS = """
#include "lanes.h"
#define ALIGNED(bytes) alignas(bytes)
#define UNROLL #pragma unroll
#define WIDE alignas(16)
struct Range { int low = 99, high = -99; };
template <class T> struct Box { T value; __device__ Box(T value = 0) : value(value) {} };
template <class T> struct Scale { template <int N> __device__ static T by(T x, int) { return N * x; } };
template <class T> __device__ T swapped(T value) {
    value = Scale<T>::by<1>(value, 0);
    static __shared__ Box<T> boxes[2][32], last;
    boxes[threadIdx.x / 32][lane()] = value;
    if (threadIdx.x == 63) last = value;
    __syncthreads();
    return boxes[1 - threadIdx.x / 32][lane()].value + last.value;
}
namespace outer::inner { __global__ void k(int *out) {
    __shared__ Range ranges[64];
    __shared__ ALIGNED(8) int first[1];
    __shared__ WIDE int second[1];
    UNROLL
    for (int once = threadIdx.x; once < 1; ++once) *first = *second = 0;
    __shared__ alignas(16) int copies[64];
    ranges[threadIdx.x].high = copies[threadIdx.x] = 1000 * threadIdx.x;
    const int sum = swapped<int>(threadIdx.x) + swapped(0.5f);
#pragma unroll
    out[threadIdx.x] = sum + ranges[63 - threadIdx.x].high - copies[1] + sizeof ranges + *first + *second;
} }
"""


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip", "metal"])
def test_runs_as_under_nvcc(tmp_path, target):
    write(tmp_path, LANES, "lanes.h")
    module = transpile.load(write(tmp_path, KERNELS), to=target, device="emulator")
    (out,) = run_kernel(module, "outer::inner::k", 1, 64, [np.zeros(64, np.int32)])
    t = np.arange(64)
    np.testing.assert_array_equal(out, (t ^ 32) + 63 + 1 + 1000 * (62 - t) + 512)


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip", "metal"])
def test_headers_that_a_build_includes_unasked_are_there(tmp_path, target):
    text = """#include <torch/extension.h>
    extern "C"__global__ void k(float *out) {
        half third = __float2half(out[0] / 3);
        out[0] = std::min(std::numeric_limits<float>::infinity(), FLT_MAX);
        out[1] = __half2float(third);
    }"""
    module = transpile.load(write(tmp_path, text), to=target, device="emulator")
    (out,) = run_kernel(module, "k", 1, 1, [np.ones(2, np.float32)])
    assert out.tolist() == [np.finfo(np.float32).max, np.float16(1 / 3)]


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip"])
def test_one_declaration_of_a_function_may_say_where_it_runs(tmp_path, target):
    write(tmp_path, "template <class T> struct Cell { Cell(T *); T get(); __device__ void set(T); T *at; };", "cell.h")
    text = """#include "cell.h"
    template <class T> inline __device__ Cell<T>::Cell(T *p) : at(p) {}
    template <class T> __host__ __device__ T Cell<T>::get() { return *at; }
    template <class T> void Cell<T>::set(T value) { *at = value; }
    __global__ void k(int *out, int outdated);
    __global__ void k(int *out) { Cell<int> cell(out); cell.set(cell.get() + 1); }"""
    module = transpile.load(write(tmp_path, text), to=target, device="emulator")
    assert run_kernel(module, "k", 1, 1, [np.array([4], np.int32)])[0] == 5


def test_headers_that_no_build_includes_unasked_are_not(outcomes):
    assert outcomes("__global__ void k(half *out) {}") == {"k": ("E0110", 1)}


@pytest.mark.parametrize("body", ["__shared__ int a = 1; *out = a;", "__shared__ S s; *out = [=] { return s.a; }();"])
def test_shared_variables_that_cannot_be_respelled_are_refused(outcomes, body):
    assert outcomes(f"struct S {{ int a = 1; }};\n__global__ void k(int *out) {{ {body} }}") == {"k": ("E0110", 2)}


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip", "metal"])
def test_declarations_that_only_nvcc_matches(tmp_path, target):
    text = """extern __device__ __device_builtin__ void __syncthreads(void);
    template <class T> inline __device__ int rank(T) { return 1; }
    template <> inline __host__ __device__ int rank(float) { return 20; }
    template <> inline __host__ __device__ int rank(double) { return 300; }
    __global__ void k(int *out) { __syncthreads(); *out = rank(0) + rank(0.0f) + rank(0.0); }"""
    module = transpile.load(write(tmp_path, text), to=target, device="emulator")
    assert run_kernel(module, "k", 1, 1, [np.zeros(1, np.int32)])[0][0] == 321


def test_a_launch_takes_braces_for_its_sizes(tmp_path):
    text = "template <class T> __global__ void k(T *p) { *p = 1; }\nvoid f(float *p, int n) { k<<<{n, 2}, {4}>>>(p); }"
    port = transpile.port(write(tmp_path, text), to="hip")
    assert [kernel.name for kernel in port.program.kernels] == ["k<float>"]
    assert "k<<<dim3(n, 2), dim3(4)>>>(p);" in port.source


def test_old_c_habits(tmp_path):
    text = """struct Box { __device__ int Box::size() { return 4; } };
    __global__ void k(int *p) {
        void *bytes = p;
        bytes += 2 * Box().size();
        *(int *)(bytes + 4) = 3 < p[0] < 1;
        #pragma unroll -1
        for (int i = 0; i < 2; ++i) switch (i) { case 0: int n = 5; p[0] = n; break; case 1: n = 6; p[1] = n; }
        p[2] = (p > 0) + 2 * (p <= NULL) + 4 * (p == false) + 8 * (false == p);
    }"""
    module = transpile.load(write(tmp_path, text), to="opencl", device="emulator")
    assert run_kernel(module, "k", 1, 1, [np.zeros(4, np.int32)])[0].tolist() == [5, 6, 1, 1]


@pytest.mark.parametrize("target", ["opencl", "metal"])
def test_a_c_prototype_may_differ_from_its_definition_in_const(tmp_path, target):
    text = """__device__ int second(const int items[]);
    __global__ void k(int *p) { *p = second(p); }
    extern "C" __host__ __device__ int second(int items[]) { return items[1]; }"""
    with pytest.raises(transpile.Refused, match="E0209"):
        transpile.port(write(tmp_path, text), to=target)
    module = transpile.load(write(tmp_path, f'extern "C" {text}'), to=target, device="emulator")
    assert run_kernel(module, "k", 1, 1, [np.int32([0, 7])])[0][0] == 7


def test_operands_of_ptx_need_no_comma(tmp_path):
    text = '__global__ void k(int *p) { asm("add.s32 %0, %1, %2;" : "=r"(p[0]) : "r"(p[1]) "r"(p[2])); }'
    module = transpile.load(write(tmp_path, text), to="opencl", device="emulator")
    assert run_kernel(module, "k", 1, 1, [np.int32([0, 2, 3])])[0][0] == 5


@pytest.mark.parametrize("target", ["cuda", "opencl"])
def test_old_code_from_another_machine(tmp_path, target):
    text = r"""#include <functional>
    #include "C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v7.5\include\cuda_fp16.h"
    struct Add : std::binary_function<int, int, int> { __device__ result_type operator()(int a) { return a + 1; } };
    __global__ void k(int *out) { *out = Add()(__half2float(__float2half(2))); }"""
    module = transpile.load(write(tmp_path, text), to=target, device="emulator")
    assert run_kernel(module, "k", 1, 1, [np.zeros(1, np.int32)])[0] == 3
