"""Lanes that hand data over through shared memory with no barrier and no `volatile`, as NVIDIA's GPUs let them."""

import re

import numpy as np
import pytest

import transpile
from tests.hipify.hipcc import build_with_hipcc
from tests.support import run_kernel, write

RACY = """
__global__ void tiles(const int* in, int* out)
{
    __shared__ int offsets[32], tile[32][33];
    const int t = threadIdx.x * blockDim.y + threadIdx.y;
    int sum = 0;
    for (int n = 0; n < 2; n++) {
        offsets[t] = in[32 * n + t];
        for (int k = 0; k < 32; k++) tile[t][k] = offsets[k] * t;
        __syncthreads();
        for (int k = 0; k < 32; k++) sum += tile[k][t];
    }
    out[t] = sum;
}

struct Window { int* cells; __device__ int& at(int i) { return cells[i]; } };

__device__ void fold(Window window, int t, int half) { if (t < half) window.at(t) += window.at(t + half); }

__global__ void tail(const int* in, int* out)
{
    extern __shared__ int s[];
    const int t = threadIdx.x;
    s[t] = in[t];
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) fold(Window{s}, t, half);
    if (t == 0) out[0] = s[0];
}

__global__ void rotate(const int* in, int* out)
{
    __shared__ int s[2][32];
    const int lane = threadIdx.x % 32;
    int* row = s[threadIdx.x / 32];
    row[lane] = in[threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 3; i++) row[lane] = row[(lane + 1) % 32];
    out[threadIdx.x] = row[lane];
}

__global__ void gather(const int* in, int* out)
{
    __shared__ int table[32];
    table[threadIdx.x] = threadIdx.x * threadIdx.x;
    out[threadIdx.x] = table[in[threadIdx.x]];
}

__global__ void count(const int* in, int* out)
{
    __shared__ int total;
    if (threadIdx.x == 31) total = 0;
    atomicAdd(&total, in[threadIdx.x]);
    out[threadIdx.x] = total;
}

__global__ void coalesce(const int* in, int* out)
{
    __shared__ int sums[32];
    const int key = in[threadIdx.x] % 2, leader = __ffs(__match_any_sync(~0u, key)) - 1;
    if (leader == threadIdx.x) sums[leader] = 0;
    atomicAdd(sums + leader, 1);
    if (leader == threadIdx.x) out[key] = sums[leader];
}
"""

SOUND = """
__global__ void tree(const int* in, int* out)
{
    extern __shared__ int s[];
    s[threadIdx.x] = in[threadIdx.x];
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half];
    }
    if (threadIdx.x == 0) out[0] = s[0];
}

__global__ void own_bins(const int* in, int* out, int n)
{
    __shared__ int bins[64 * 8];
    for (int i = 0; i < 8; i++) bins[threadIdx.x * 8 + i] = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) bins[threadIdx.x * 8 + in[i]]++;
    out[threadIdx.x] = bins[threadIdx.x * 8];
}

__global__ void rows_of_16(const int* in, int* out)
{
    __shared__ int s[4 * 64];
    for (int j = threadIdx.x; j < 64; j += 16) s[64 * threadIdx.y + j] = in[j];
    __syncthreads();
    out[threadIdx.x] = __shfl_xor_sync(~0u, s[threadIdx.x], 1);
}

__global__ void two_buffers(const int* in, int* out, int n)
{
    extern __shared__ int s[];
    int *from = s, *to = s + n, t = threadIdx.x;
    from[t] = in[t];
    for (int d = 1; d < n; d *= 2) {
        __syncthreads();
        to[t] = from[t] + (t >= d ? from[t - d] : 0);
        int* was = from; from = to; to = was;
    }
    out[t] = from[t];
}
"""

DEVICES = [("opencl", None), ("opencl", "emulator"), ("metal", "emulator"), ("hip", "emulator64"), ("cuda", "emulator")]
VALUES = np.arange(64, dtype=np.int32) * 7 % 23


@pytest.mark.parametrize(("target", "device"), DEVICES)
def test_results_are_those_of_a_warp_in_step(tmp_path, target, device):
    module = transpile.load(write(tmp_path, RACY), to=target, device=device)

    def run(kernel, block):
        return run_kernel(module, kernel, 1, block, [VALUES, np.zeros(64, np.int32)], 256)[1].tolist()

    assert run("tiles", (4, 8))[:32] == ((VALUES[:32] + VALUES[32:]) * sum(range(32))).tolist()
    assert run("tail", 64)[0] == VALUES.sum()
    assert run("rotate", 64) == np.roll(VALUES.reshape(2, 32), -3, axis=1).ravel().tolist()
    assert run("gather", 32)[:32] == (VALUES[:32] ** 2).tolist()
    assert run("count", 32)[:32] == [VALUES[:32].sum()] * 32
    assert run("coalesce", 32)[:2] == np.bincount(VALUES[:32] % 2).tolist()


@pytest.mark.parametrize("target", ["metal", "hip"])
def test_sound_kernels_get_no_barrier(tmp_path, target):
    assert "syncwarp" not in transpile.port(write(tmp_path, SOUND), to=target).source


def test_rocm_keeps_a_store_before_the_next_lanes_load(tmp_path):
    body = "__shared__ int s[33]; int t = threadIdx.x; s[t] = p[t]; p[t] = s[t + 1];"
    port = transpile.port(write(tmp_path, f"__global__ void k(int* p) {{ {body} }}"), to="hip")
    build_with_hipcc(tmp_path, port.source, "-std=c++17", "--cuda-device-only", "-S", "-o", "kernel.s")
    assert re.findall(r"ds_(read|write)", (tmp_path / "kernel.s").read_text()) == ["write", "read"]


def test_a_check_still_names_the_race(tmp_path):
    gather = transpile.load(write(tmp_path, RACY), to="cuda", device="emulator").get_function("gather")
    findings = gather.watch(1, 32, (VALUES, np.zeros(64, np.int32)))[0].findings
    assert "race" in {finding.kind for finding in findings}
