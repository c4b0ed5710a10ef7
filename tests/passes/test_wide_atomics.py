"""64-bit atomics on Metal: by halves where no lock is needed, and under `--allow-locks` where one is."""

import numpy as np
import pytest

import transpile
from tests.support import refusal_codes, run_kernel, write

SOURCE = """
typedef unsigned long long u64;
__device__ long long add(long long* p, long long v) { return (long long)atomicAdd((u64*)p, (u64)v); }

__global__ void halves(u64* p)
{
    __shared__ u64 total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, 0xfffffff0u + (u64)threadIdx.x);
    add((long long*)p + 1, -3);
    atomicOr(p + 2, 1ull << threadIdx.x);
    atomicMax(p + 3, (u64)threadIdx.x << 40);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(p, total);
}

__global__ void tickets(u64* p) { p[4 + (atomicAdd(p, 1ull << 32) >> 32)] = 1; atomicAdd(p + 1, 5); }
__global__ void sums(u64* p) { atomicAdd((double*)p, 0.5 * threadIdx.x); }
__global__ void least(u64* p) { atomicMin((long long*)p, 5 - (long long)threadIdx.x); }
__global__ void retries(u64* p)
{
    u64 seen = 0, assumed;
    do { assumed = seen; seen = atomicCAS(p, assumed, assumed + (3ull << 31)); } while (seen != assumed);
}
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("wide"), SOURCE)


def test_what_needs_a_lock_is_refused_with_the_flag_named(path):
    assert refusal_codes(path, "metal") == {name: ["E0431"] for name in ("tickets", "sums", "least", "retries")}
    port = transpile.port(path, "metal", partial=True)
    assert all("--allow-locks" in error.hint for error in port.errors)
    assert "hang" not in port.source


@pytest.mark.parametrize("allow_locks", [False, True])
def test_results_equal_the_originals(path, allow_locks):
    original, port = transpile.load(path, "cuda"), transpile.load(path, "metal", allow_locks=allow_locks)
    assert ("may hang" in port.program.source) == allow_locks
    for kernel in port.program.kernels:
        wanted, got = (run_kernel(m, kernel.name, 2, 48, [np.zeros(100, np.uint64)])[0] for m in (original, port))
        assert wanted.any()
        assert got.tolist() == wanted.tolist(), kernel.name
