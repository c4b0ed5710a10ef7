import numpy as np
import pytest

import transpile
from tests.support import refusal_codes, run_kernel, write

TARGETS = ["opencl", "metal"]

CONTENDED = """
#include <cuda_fp16.h>
#include <cuda_bf16.h>
struct Totals { float sum; unsigned up, down; int most; __half halves[2]; __half2 pair; __nv_bfloat16 brain[2]; };

__device__ void count(Totals* totals, int i) {
    atomicAdd(&totals->sum, 0.5f);
    atomicInc(&totals->up, 99);
    atomicDec(&totals->down, 99);
    atomicMax(&totals->most, i);
    atomicAdd(&totals->halves[i % 3 == 0], __float2half(1.0f));
    atomicAdd(&totals->pair, __floats2half2_rn(1.0f, -2.0f));
    atomicAdd(&totals->brain[i & 1], __float2bfloat16(1.0f));
}

__device__ void report(const Totals* t, float* out) {
    float values[] = {t->sum, (float)t->up, (float)t->down, (float)t->most, t->halves[0], t->halves[1], t->pair.x,
                      t->pair.y, t->brain[0], t->brain[1]};
    for (int i = 0; i < 10; i++) out[i] = values[i];
}

__global__ void contend(Totals* global, float* out) {
    __shared__ Totals shared;
    if (threadIdx.x == 0) shared = *global;
    __syncthreads();
    count(global, threadIdx.x);
    count(&shared, threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0) {
        report(global, out);
        report(&shared, out + 10);
    }
}
"""


@pytest.mark.parametrize("to", TARGETS)
def test_contended_atomics_lose_nothing_in_either_space(tmp_path, to):
    module = transpile.load(write(tmp_path, CONTENDED), to=to)
    _, out = run_kernel(module, "contend", (1,), (120,), [np.zeros(7, "u4"), np.zeros(20, "f4")])
    assert out.tolist() == [60, 20, 80, 119, 80, 40, 120, -240, 60, 60] * 2


@pytest.mark.parametrize("to", TARGETS)
def test_each_argument_is_evaluated_once(tmp_path, to):
    source = """__global__ void k(int* out) {
        int n = 12;
        float x = 0.0f, cosine, *p = &cosine;
        out[0] = __ffs(n++);
        out[1] = __sad(n++, 3, 1);
        sincosf(x, &x, p++);
        out[2] = n, out[3] = cosine, out[4] = p - &cosine;
    }"""
    (out,) = run_kernel(transpile.load(write(tmp_path, source), to=to), "k", (1,), (1,), [np.zeros(5, "i4")])
    assert out.tolist() == [3, 11, 14, 1, 1]


@pytest.mark.parametrize("to", TARGETS)
def test_rounded_intrinsics_do_not_fuse_and_mixed_arguments_promote(tmp_path, to):
    source = """__global__ void k(float* x, int i) {
        x[2] = __fadd_rn(__fmul_rn(x[0], x[0]), x[1]);
        x[3] = __fmul_rn(x[0], x[0]) + x[1];
        x[4] = (sqrt(i) - 4096) * 8192;
        x[5] = min(-i, 7u);
        x[6] = isnan(nanf("")) + isnan(nan(""));
    }"""
    x = np.float32([1 + 2**-12, -1, 0, 0, 0, 0, 0])
    x, _ = run_kernel(transpile.load(write(tmp_path, source), to=to), "k", (1,), (1,), [x, np.int32(2**24 + 1)])
    assert x[2:].tolist() == [2**-11, 2**-11, 1, 7, 2]


def test_what_a_target_lacks_is_refused(tmp_path):
    source = """
    __global__ void real(double* x) { x[1] = atomicAdd(x, 1.0); }
    __global__ void timed(long long* t) { *t = clock64(); }
    __global__ void own(int* out) { int n = 0; atomicAdd(&n, 1); *out = n; }
    __global__ void old(unsigned long long* n) { n[1] = atomicMax(n, 1); }
    __global__ void fine(int* n) { atomicAdd(n, 1); }"""
    path = write(tmp_path, source)
    assert refusal_codes(path, "opencl") == {"timed": ["E0301"], "own": ["E0302"]}
    assert refusal_codes(path, "metal") == {"real": ["E0431"], "old": ["E0431"], "timed": ["E0301"], "own": ["E0302"]}


def test_metal_has_a_64_bit_maximum_whose_result_is_not_used(tmp_path):
    source = "__global__ void k(unsigned long long* most) { atomicMax(most, (threadIdx.x ^ 5ull) << 40); }"
    (most,) = run_kernel(transpile.load(write(tmp_path, source), to="metal"), "k", (1,), (64,), [np.zeros(1, "u8")])
    assert most[0] == 63 << 40


def test_fast_math_changes_the_users_floats_alone(tmp_path):
    path = write(tmp_path, "__global__ void k(float* x, double* d) { x[0] = expf(x[0]); d[0] = log(d[0]); }")
    assert "native_" not in transpile.port(path, to="opencl").source
    fast = transpile.port(path, to="opencl", fast_math=True).source
    assert "native_exp(x[0])" in fast
    assert "= log(d[0])" in fast


def test_a_port_has_only_the_support_that_it_uses(tmp_path):
    source = transpile.port(write(tmp_path, "__global__ void k(float* x) { *x = log1pf(*x); }"), to="metal").source
    assert "log1p_float" in source
    assert "erf" not in source
    assert "f64" not in source
