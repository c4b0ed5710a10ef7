"""Warps and barriers. The fuzzer covers their combinations; these are the cases that it does not make."""

import re

import numpy as np
import pytest

import transpile
from tests.support import refusal_codes, run_kernel, write

PORTS = [("opencl", None), ("opencl", "emulator"), ("hip", "emulator64"), ("metal", "emulator")]

KERNELS = """
__device__ void tail(volatile int* s, int t)
{
    s[t] += s[t + 32]; s[t] += s[t + 16]; s[t] += s[t + 8];
    s[t] += s[t + 4]; s[t] += s[t + 2]; s[t] += s[t + 1];
}

__global__ void volatile_tail(const int* in, int* out)
{
    __shared__ int s[64];
    s[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    if (threadIdx.x < 32) tail(s, threadIdx.x);
    if (threadIdx.x == 0) out[0] = s[0];
}

__global__ void sized_tail(const int* in, int* out)
{
    __shared__ volatile int s[64];
    const int t = threadIdx.x, n = blockDim.x;
    s[t] = in[t];
    __syncthreads();
    if (t < 32) {
#define STEP(half) if (n > half) s[t] += s[t + half];
        STEP(32) STEP(16) STEP(8) STEP(4) STEP(2) STEP(1)
    }
    if (t == 0) out[0] = s[0];
}

__global__ void volatile_scan(const int* in, int* out)
{
    __shared__ volatile int s[64];
    const int t = threadIdx.x;
    int sum = in[t];
    s[t] = sum;
    for (int d = 1; d < 32; d *= 2)
        if (t % 32 >= d) s[t] = sum = sum + s[t - d];
    out[t] = s[t];
}

__global__ void old_names(const int* in, int* out)
{
    const int t = threadIdx.x;
    if (t % 32 < 20) out[t] = __shfl(in[t], 3) + __popc(__ballot(1)) * 1000 + (__activemask() == 0xfffff) * 100000;
}

__global__ void short_warp(const int* in, int* out)
{
    const int t = threadIdx.x;
    if (t >= 40) return;
    const unsigned mask = t < 32 ? 0xffffffff : 0xff;
    int same;
    __match_all_sync(mask, t < 32 ? t : 5, &same);
    out[t] = __popc(__ballot_sync(mask, 1)) * 10 + same;
}

__global__ void producer_and_consumer(const int* in, int* out)
{
    __shared__ int s[64];
    const int t = threadIdx.x % 64;
    if (threadIdx.x < 64) {
        __syncthreads();
        const int seen = s[63 - t];
        __syncthreads();
        s[t] = seen + 1;
        __syncthreads();
    } else {
        s[t] = in[t];
        __syncthreads();
        __syncthreads();
        __syncthreads();
        out[t] = s[t];
    }
}

__global__ void retry(const int* in, int* out)
{
    int seen = out[0], assumed;
    do {
        assumed = seen;
        seen = atomicCAS(out, assumed, assumed + in[threadIdx.x]);
    } while (seen != assumed);
    for (int job; (job = atomicAdd(out + 1, 1)) < 10;) out[2 + job] = job;
}
"""

VALUES = np.arange(64, dtype=np.int32) * 7 % 23
LANE = np.arange(64) % 32


@pytest.fixture(scope="module", params=PORTS, ids=str)
def run(request, tmp_path_factory):
    target, device = request.param
    module = transpile.load(write(tmp_path_factory.mktemp("warps"), KERNELS), to=target, device=device)
    return lambda kernel, threads=64: run_kernel(module, kernel, 1, threads, [VALUES, np.zeros(64, np.int32)])[1]


def test_volatile_reduction_tail(run):
    assert run("volatile_tail")[0] == VALUES.sum()
    assert [run("sized_tail", threads)[0] for threads in (64, 16)] == [VALUES.sum(), VALUES[:16].sum()]


def test_volatile_scan(run):
    assert run("volatile_scan").tolist() == VALUES.reshape(2, 32).cumsum(axis=1).ravel().tolist()


def test_old_names_use_the_lanes_that_are_there(run):
    assert run("old_names").tolist() == np.where(LANE < 20, VALUES[3::32].repeat(32) + 120000, 0).tolist()


@pytest.mark.parametrize("threads", [40, 64])
def test_a_short_warp(run, threads):
    assert run("short_warp", threads).tolist() == [320] * 32 + [81] * 8 + [0] * 24


def test_barriers_in_both_arms_pair_up(run):
    assert run("producer_and_consumer", 128).tolist() == (VALUES[::-1] + 1).tolist()


def test_lock_free_loops_are_no_spin(run):
    assert run("retry")[:12].tolist() == [VALUES.sum(), 74, *range(10)]


WAITS = """
#include <cooperative_groups.h>
__device__ bool try_lock(int* lock) { return atomicExch(lock, 1) == 0; }
__global__ void lock(int* p) { while (atomicCAS(p, 0, 1) != 0) {} p[1]++; atomicExch(p, 0); }
__global__ void polite_lock(int* p)
{
    for (bool done = false; !done;)
        if (try_lock(p)) { p[1]++; done = true; atomicExch(p, 0); }
}
__global__ void flag(volatile int* p) { int seen; do { seen = p[blockIdx.x - 1]; } while (!seen); p[blockIdx.x] = 1; }
__global__ void count(int* p) { atomicAdd(p, 1); for (;;) if (atomicAdd(p, 0) == gridDim.x) break; }
__global__ void grid(int* p) { p[0] = 1; cooperative_groups::this_grid().sync(); }
__global__ void stops_early(volatile int* p) { for (int i = 0; i < 100 && !p[0]; ++i) p[1 + i] = i; }
__global__ void probe(int* p) { for (int slot = 0; atomicCAS(p + slot, 0, 1) != 0;) slot = (slot + 1) % 64; }
"""


@pytest.mark.parametrize("target", ["opencl", "hip", "metal"])
def test_waiting_on_another_thread_is_refused(tmp_path, target):
    found = refusal_codes(write(tmp_path, WAITS), target)
    spins = {name: ["E0501"] for name in ("lock", "polite_lock", "flag", "count")}
    assert found == spins | ({} if target == "hip" else {"grid": ["E0502"]})  # HIP has cooperative launches.


@pytest.mark.parametrize("target", ["opencl", "hip", "metal"])
def test_lanes_that_meet_across_a_branch_are_refused(tmp_path, target):
    source = """
    __device__ int first(int v) { return __shfl_sync(~0u, v, 0); }
    __device__ int either(bool c, int v) { return c ? first(v) : first(-v); }
    __global__ void odd(int* p) { int t = threadIdx.x; if (t % 2) p[t] = first(t); else p[t] = -first(t); }
    __global__ void by_data(int* p) { p[threadIdx.x] = either(p[threadIdx.x] > 0, 1); }
    __global__ void by_warp(int* p) { int t = threadIdx.x; if (p[t / 32]) p[t] = first(t); else p[t] = -first(t); }
    __global__ void leaves(int* p) { int t = threadIdx.x; if (t % 2) { p[t] = first(t); return; } p[t] = -first(t); }
    __global__ void by_bound(int* p) { int t = threadIdx.x; if (t > 31) { p[t] = first(t); return; } p[t] = -first(t); }
    __device__ void rounds(int n) { while (n--) __syncthreads(); }
    __global__ void in_loops(int* p) { if (threadIdx.x < 32) rounds(p[0]); else rounds(p[0]); }
    __global__ void by_block(int* p) { if (blockIdx.x < 32) rounds(p[0]); else rounds(p[1]); }
    """
    assert refusal_codes(write(tmp_path, source), target) == {
        name: ["E0503"] for name in ("odd", "by_data", "leaves", "in_loops")
    }


@pytest.mark.parametrize("target", ["opencl", "metal"])
def test_threads_may_wait_before_they_leave_but_not_go_on_to_read(tmp_path, target):
    kernel = """
    __global__ void {}(int* p) {{
        __shared__ int s[64];
        int t = threadIdx.x;
        if (t >= 40) {{ s[t] = -t; __syncthreads(); {} return; }}
        s[t] = t;
        __syncthreads();
        p[t] = s[63 - t];
    }}"""
    path = write(tmp_path, kernel.format("waits", "") + kernel.format("reads", "p[t] = s[0];"))
    assert refusal_codes(path, target) == {"reads": ["E0503"]}
    (out,) = run_kernel(transpile.load(path, to=target, device="emulator"), "waits", 1, 64, [np.zeros(40, np.int32)])
    assert out.tolist() == [*range(-63, -39), *range(39, 23, -1)]


@pytest.mark.parametrize("target", ["opencl", "metal"])
def test_uniform_control_flow_gets_no_predication(tmp_path, target):
    source = """
    __device__ int steps(const int& n) { return (n + 31) / 32; }
    __global__ void k(float* data, const int* lengths, int n)
    {
        __shared__ float s[32];
        if (blockIdx.x >= n) return;
        int i;
        for (i = threadIdx.x; i < 32; i += blockDim.x) s[i] = 0;
        for (i = 0; i < steps(n) + lengths[blockIdx.x]; ++i) {
            __syncthreads();
            if (threadIdx.x == 0) s[0] += 1;
            if (__syncthreads_or(s[1] > 3)) break;
        }
        if (threadIdx.x > 5) return;
        data[threadIdx.x] = s[0];
    }
    """
    kernel = transpile.port(write(tmp_path, source), to=target).source.rpartition("void k(")[2]
    assert "bool" not in kernel
    assert " >= n) return;" in kernel


def test_lanes_that_return_do_not_stay_for_a_barrier_where_warps_are_native(tmp_path):
    """On an NVIDIA GPU the others would wait for them at the vote for ever."""
    source = """__global__ void k(int* p) {
        __shared__ int s[64];
        for (int i = 0; i < 2; ++i)
            if (p[threadIdx.x] % 3 == i) return;
        s[threadIdx.x] = __popc(__ballot_sync(~0u, 1));
        __syncthreads();
        p[threadIdx.x] = s[threadIdx.x];
    }"""
    module = transpile.load(write(tmp_path, source), "opencl")
    stays = VALUES % 3 == 2
    wanted = np.where(stays, stays.reshape(2, 32).sum(axis=1).repeat(32), VALUES)
    assert run_kernel(module, "k", 1, 64, [VALUES])[0].tolist() == wanted.tolist()
    assert re.search(r"active = false;\s*TP_EXIT\(\);", module.program.source)


def test_lanes_that_leave_a_loop_go_round_its_barriers_where_warps_are_native(tmp_path):
    source = """__global__ void k(int* p) {
        for (int i = threadIdx.x; i < 100; i += 64) {
            const int here = __popc(__ballot_sync(~0u, 1));
            __syncthreads();
            p[i] = here + 100 * __syncthreads_count(1);
        }
    }"""
    module = transpile.load(write(tmp_path, source), "opencl")
    (out,) = run_kernel(module, "k", 1, 64, [np.zeros(100, np.int32)])
    assert out.tolist() == [6432] * 64 + [3632] * 32 + [3604] * 4
    assert "if (tp_warp_needs(looping)) barrier(" in module.program.source


def test_volatile_stores_get_no_barrier_beside_another(tmp_path):
    source = """__global__ void k(int* p) {
        __shared__ volatile int s[64];
        int t = threadIdx.x, v = p[t];
        s[t] = v;
        s[t + 32] = 1;
        v += s[t + 1];
        __syncwarp();
        s[t] = v;
        __syncwarp();
        p[t] = s[t ^ 1];
    }"""
    module = transpile.load(write(tmp_path, source), "metal", device="emulator")
    sums = VALUES[:32] + np.append(VALUES[1:32], 1)
    assert run_kernel(module, "k", 1, 32, [VALUES[:32]])[0].tolist() == sums[np.arange(32) ^ 1].tolist()
    assert module.program.source.count("    tp_syncwarp();") == 5
