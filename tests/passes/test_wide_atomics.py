"""64-bit atomics on Metal: with no lock, under a block's own, and under `--allow-locks`."""

import numpy as np
import pytest

import transpile
from tests.support import refusal_codes, run_kernel, write
from transpile.rulebook.library import load_library

SOURCE = """
typedef unsigned long long u64;
__device__ long long add(long long* p, long long v) { return (long long)atomicAdd((u64*)p, (u64)v); }
__device__ void accumulate(double* p, double v) { atomicAdd(p, v); }

__global__ void halves(u64* p, u64* q)
{
    __shared__ u64 total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, 0xfffffff0u + (u64)threadIdx.x);
    atomicAdd(p + 1, (u64)-3);
    add((long long*)q, -3);
    atomicOr(p + 2, 1ull << threadIdx.x);
    atomicMax(p + 3, (u64)threadIdx.x << 40);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(p, total);
}

__global__ void sums(u64* p, u64* q)
{
    __shared__ double total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    accumulate(&total, 0x1p-40 * threadIdx.x + ((double*)q)[threadIdx.x]);
    accumulate((double*)p + 1 + threadIdx.x % 3, 0.5 * threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0) accumulate((double*)p, total);
}

__global__ void in_a_block(u64* p, u64*)
{
    __shared__ u64 cells[4];
    if (threadIdx.x < 4) cells[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x % 5 == 0) return;
    p[8 + (atomicAdd(cells, 1ull << 32) >> 32)] = 1;
    atomicMin((long long*)cells + 1, 5 - (long long)threadIdx.x);
    atomicMax(cells + 2, (u64)threadIdx.x << 31);
    u64 seen = 0, assumed;
    do { assumed = seen; seen = atomicCAS(cells + 3, assumed, assumed + (3ull << 31)); } while (seen != assumed);
    __syncthreads();
    if (threadIdx.x < 5) atomicMax(p + threadIdx.x, cells[threadIdx.x - 1]);
}

__global__ void tickets(u64* p, u64*) { p[4 + (atomicAdd(p, 1ull << 32) >> 32)] = 1; atomicAdd(p + 1, 5); }
__global__ void least(u64* p, u64*) { atomicMin((long long*)p, 5 - (long long)threadIdx.x); }
__global__ void retries(u64* p, u64*)
{
    u64 seen = 0, assumed;
    do { assumed = seen; seen = atomicCAS(p, assumed, assumed + (3ull << 31)); } while (seen != assumed);
}
__global__ void peeks(u64* p, u64*) { if (((double*)p)[0] >= 0) accumulate((double*)p, 1); }
__global__ void polls(u64* p, u64*) { atomicAdd(p, 1 + (*(volatile u64*)p >> 63)); }
__global__ void mixes(u64* p, u64*) { atomicAdd(p + 1, 3); atomicMax(&p[threadIdx.x], 5); }
__global__ void clears(u64* p, u64*) { if (threadIdx.x) atomicAdd(p, 3); else *(volatile u64*)p = 0; }
__global__ void either(u64* p, u64*)
{
    __shared__ u64 cell;
    atomicExch(&cell, 1);
    atomicAdd(threadIdx.x % 2 ? &cell : p, 1);
}
"""
SPIN = """__global__ void spins(int* out)
{
    __shared__ unsigned long long flag;
    while (atomicCAS(&flag, 0, 1) != 0) {}
    ++*out;
    atomicExch(&flag, 0);
}"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("wide"), SOURCE)


def test_what_needs_a_lock_in_global_memory_is_refused_with_the_flag_named(path):
    needing = ("tickets", "least", "retries", "peeks", "polls", "mixes", "clears", "either")
    assert refusal_codes(path, "metal") == {name: ["E0431"] for name in needing}
    port = transpile.port(path, "metal", partial=True)
    assert all("--allow-locks" in error.hint for error in port.errors)
    assert "may hang" not in port.source


def test_updates_of_several_kinds_stay_apart_or_share_a_lock(tmp_path):
    source = """__global__ void k(unsigned long long* p) {
        __shared__ double cell;
        if (threadIdx.x == 0) *(volatile double*)&cell = 0.5;
        __syncthreads();
        atomicAdd(&cell, 1);
        __syncthreads();
        atomicAdd(p, 2), atomicMax(p + 1, (unsigned long long)(2 * cell)), atomicOr(&p[2], 1ull << threadIdx.x);
    }"""
    module = transpile.load(write(tmp_path, source), "metal")
    assert run_kernel(module, "k", 1, 40, (np.zeros(3, np.uint64),))[0].tolist() == [80, 81, 2**40 - 1]
    assert "locked_exch" in module.program.source


def test_a_spin_of_the_kernels_own_is_still_seen(tmp_path):
    assert refusal_codes(write(tmp_path, SPIN), "metal") == {"spins": ["E0501"]}


@pytest.mark.parametrize("allow_locks", [False, True])
def test_results_equal_the_originals(path, allow_locks):
    original, port = transpile.load(path, "cuda"), transpile.load(path, "metal", allow_locks=allow_locks)
    assert ("may hang" in port.program.source) == allow_locks
    for kernel in port.program.kernels:
        wanted, got = (
            run_kernel(m, kernel.name, 2, 48, [np.zeros(100, np.uint64), np.ones(48).view(np.uint64)])[0]
            for m in (original, port)
        )
        assert wanted.any()
        assert got.tolist() == wanted.tolist(), kernel.name


def handing_over():
    """The library's own text, with a meeting of the block after every atomic, at which threads overtake each other."""
    text = load_library().text
    functions = text[text.index("// Puts a sum in a free slot") : text.rindex("__device__ void start_block_lock")]
    return f"""
__device__ unsigned slots[3 << 18];
__device__ unsigned stalled(unsigned value)
{{
    for (unsigned n = (value ^ threadIdx.x * 2654435761u) >> 7 & 3; n; --n) __syncthreads();
    return value;
}}
#define atomicExch(...) stalled(atomicExch(__VA_ARGS__))
#define atomicCAS(...) stalled(atomicCAS(__VA_ARGS__))
#define atomicOr(...) stalled(atomicOr(__VA_ARGS__))
{functions}
__global__ void contend(double* totals)
{{
    for (int i = 0; i < 8; ++i) add_or_hand_over(slots, totals + (threadIdx.x + i) % 2, 0x1p40 + threadIdx.x * 0x1p-2);
}}"""


def test_no_sum_is_lost_however_threads_interleave(tmp_path):
    module = transpile.load(write(tmp_path, handing_over()), "cuda", device="emulator")
    [totals] = run_kernel(module, "contend", 1, 64, [np.ones(2)])
    assert totals.tolist() == [1 + 256 * 2**40 + sum(range(64))] * 2
    keys, _, highs = module.get_global("slots").reshape(-1, 3).T
    assert highs.any()
    assert not keys.any()
