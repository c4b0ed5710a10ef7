"""Small kernels on which ports were once wrong or porting failed. `execution/` and `test_reporting` have more."""

import tracemalloc

import numpy as np
import pytest

import transpile
from tests.support import need, run_kernel, write
from transpile.runtimes import list_devices
from transpile.runtimes.module import Module


def test_pocl_needs_only_the_options_in_the_header(tmp_path):
    need(any(device.name == "pocl" for device in list_devices("opencl")), "PoCL")
    import pyopencl as cl

    text = """__global__ void k(int* x, int n) {
        __shared__ int s[64];
        int t = threadIdx.x;
        s[t] = x[t];
        if (n > 3) { __syncthreads(); if (t < n) x[t] = s[63 - t]; }
        else { if (t & 1) x[t] = 0; }
    }"""
    source = transpile.port(write(tmp_path, text), "opencl").source
    options = source.partition("Build options: ")[2].partition("\n")[0].split()
    context = cl.Context(next(p for p in cl.get_platforms() if "Portable" in p.name).get_devices())
    queue, x = cl.CommandQueue(context), np.arange(64, dtype=np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
    cl.Program(context, source).build([*options, "-w"], cache_dir=False).k(queue, (64,), (64,), buffer, np.int32(50))
    cl.enqueue_copy(queue, x, buffer)
    assert x.tolist() == [*range(63, 13, -1), *range(50, 64)]


def test_the_default_metal_port_can_be_launched_in_place(tmp_path):
    text = "__global__ void k(const float* a, float* b) { int i = threadIdx.x; b[i] = a[i] + 1; b[i] += a[i]; }"
    program, x = transpile.port(write(tmp_path, text), "metal").program, np.arange(4, dtype=np.float32)
    Module(program, list_devices("metal")[0]).get_function("k")(1, 4, (x, x))
    assert x.tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize("to", ["metal", "opencl"])
def test_local_double_constants_and_sleeps_are_ported(tmp_path, to):
    text = """__global__ void k(double* v) {
        constexpr double scale = 1.5683814303638645E-7, twice = 2 * scale;
        __nanosleep(10);
        v[threadIdx.x] *= threadIdx.x ? scale : twice;
    }"""
    module = transpile.load(write(tmp_path, text), to, software_fp64=True)
    assert run_kernel(module, "k", 1, 2, [np.full(2, 3.0)])[0].tolist() == [
        6 * 1.5683814303638645e-7,
        3 * 1.5683814303638645e-7,
    ]


def test_the_zeros_that_end_a_large_array_cost_nothing(tmp_path):
    path = write(tmp_path, "__device__ float B[100000000] = {1};\n__global__ void k(float* x) { *x = B[threadIdx.x]; }")
    tracemalloc.start()
    try:
        port = transpile.port(path, "opencl")
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()
    assert "B: 400000000 bytes, initially {1.0}" in port.source


def test_opencl_prints_literals_that_a_helper_is_handed(tmp_path):
    text = """__device__ void say(const char* file, int line) { printf("%s:%d", file, line); }
    __device__ void fail(const char* file) { say(file, 1); say("ours", 2); }
    __global__ void k() { fail("a.cu"); fail("b.cu"); fail("a.cu"); }"""
    source = transpile.port(write(tmp_path, text), "opencl").source
    assert [source.count(f'printf("%s:%d", "{name}", line)') for name in ("a.cu", "b.cu", "ours")] == [1, 1, 1]


def test_opencl_prints_a_chosen_literal(tmp_path):
    text = '__global__ void k(int n) { printf("%s %d", n > 1 ? "many" : n ? "one" : "none", n); }'
    assert transpile.port(write(tmp_path, text), "opencl").source.count('printf("%s %d", "') == 3


def test_each_thread_has_its_own_copy_of_a_struct_argument(tmp_path):
    text = """struct P { long a; int b; };
    __global__ void k(P p, int* out) { __syncthreads(); p.b += 1; __syncthreads(); out[threadIdx.x] = p.b; }"""
    given = np.array((0, 5), np.dtype([("a", "i8"), ("b", "i4")], align=True))[()]
    assert (
        run_kernel(transpile.load(write(tmp_path, text), "opencl"), "k", 1, 8, [given, np.zeros(8, "i4")])[1].tolist()
        == [6] * 8
    )


def test_only_what_may_be_read_unset_is_given_a_value(tmp_path):
    text = """__device__ int sign(int x) { if (x < 0) return -1; else if (x >= 0) return 1; }
    __device__ int both(int x) { if (x) return 2; else return 3; }
    __global__ void k(int* p) {
        int chosen;
        int always;
        int looped;
        int found;
        if (threadIdx.x == 0) chosen = atomicAdd(p, 32);
        if (*p) always = 1; else always = 2;
        for (int i = 0; i < *p; i++) looped = i;
        while (true) { found = *p; if (found) break; }
        p[1] = __shfl_sync(~0u, chosen, 0) + always + looped + found + sign(*p) + both(*p);
    }"""
    source = transpile.port(write(tmp_path, text), "metal").source
    assert [name for name in ("chosen", "always", "looped", "found") if f"int {name} = 0;" in source] == [
        "chosen",
        "looped",
    ]
    assert source.partition("kernel void")[0].count("return 0;") == 1


def test_a_table_may_hold_a_nan(tmp_path):
    text = """#define MISSING NAN
    __device__ const float table[] = {NAN, MISSING, INFINITY, 2};
    __device__ const double wide[] = {NAN, 1};
    __global__ void k(float* x) { x[threadIdx.x] = table[threadIdx.x] * wide[threadIdx.x > 0]; }"""
    got = run_kernel(transpile.load(write(tmp_path, text), "opencl"), "k", 1, 4, [np.zeros(4, "f4")])[0]
    np.testing.assert_array_equal(got, [np.nan, np.nan, np.inf, 2])
