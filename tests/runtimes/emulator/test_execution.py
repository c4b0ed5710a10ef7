"""CUDA's execution model and arithmetic on the emulator."""

import shutil

import numpy as np
import pytest

import transpile
from tests.support import need, write

SOURCE = r"""
#include <cuda_fp16.h>

__global__ void positions(int* out) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int at = block * blockDim.x * blockDim.y * blockDim.z + thread;
    out[at] += at;
}

__global__ void survivors(int* out) {
    if (threadIdx.x % 3) return;
    out[threadIdx.x] = __syncthreads_count(threadIdx.x % 2);
}

template <class T> __device__ T* dynamic() { extern __shared__ unsigned char bytes[]; return (T*)bytes; }
__global__ void reverse(int* data) {
    __shared__ alignas(int4) extern int words[];
    words[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = dynamic<int>()[blockDim.x - 1 - threadIdx.x];
}

__global__ void restricted(int* __restrict__ data, int* __restrict__ out) {
    out[threadIdx.x] = data[0];
    __syncthreads();
    if (threadIdx.x == 1) data[0] = 7;
    __syncthreads();
    out[threadIdx.x] += data[0];
}

__global__ void halves(unsigned* out) {
    unsigned mask = threadIdx.x < 16 ? 0xFFFFu : 0xFFFF0000u, v = threadIdx.x;
    for (int turn = 0; turn < (threadIdx.x < 16 ? 1 : 3); ++turn) v = __shfl_sync(mask, v, threadIdx.x + 1, 16);
    out[threadIdx.x] = v;
}

__device__ unsigned together() { return __activemask(); }
__global__ void reconverge(unsigned* out) {
    unsigned lane = threadIdx.x, *mine = out + 5 * lane;
    for (int turn = 0; turn < 2; ++turn) {
        mine[turn] = together();
        if (lane % 2) continue;
        if (lane < 8) mine[2] = together(); else mine[2] = together();
    }
    for (unsigned turn = 0; turn <= lane / 16; ++turn) mine[3] = together();
    mine[4] = together();
}

__global__ void old_scan(int* data) {
    __shared__ int padded[64];
    volatile int* s = padded + 32 + threadIdx.x;
    padded[threadIdx.x] = 0;
    padded[32 + threadIdx.x] = data[threadIdx.x];
    for (int step = 1; step < 32; step *= 2) s[0] += s[-step];
    data[threadIdx.x] = padded[63 - threadIdx.x];
}

__global__ void wait_for_last(int* flags, int* out) {
    if (threadIdx.x == blockDim.x - 1) { atomicExch(flags, 1); ((volatile int*)flags)[1] = 2; }
    if (threadIdx.x == 0) { while (!atomicAdd(flags, 0)) {} out[0] = 1; }
    if (threadIdx.x == 1) { while (!((volatile int*)flags)[1]) {} out[1] = 2; }
}

__global__ void locked(int* lock, volatile int* count) {
    while (atomicCAS(lock, 0, 1)) {}
    *count += 1;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void corners(const int* n, const float* x, int* out) {
    out[0] = 1 << n[0];
    out[1] = -8 >> n[0];
    out[2] = n[1] / n[2];
    out[3] = (int)x[0];
    out[4] = (unsigned)x[1];
    out[5] = (int)x[2];
    out[6] = n[1] - 1 > n[1];
    out[7] = (char)n[3];
    out[8] = __float_as_int(__fadd_ru(1.0f, x[3])) - __float_as_int(1.0f);
}

__global__ void to_half(const float* x, __half* rounded, float* widened) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    widened[i] = rounded[i] = __float2half(x[i]);
}

__global__ void arrival(int* count, int* order) { order[atomicAdd(count, 1)] = blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void assembly(unsigned* out, int unknown) {
    asm volatile("mov.u32 %0, %%lanemask_le;"
                 : "=r"(out[threadIdx.x]));
    if (threadIdx.x == 1) asm("exit;");
    asm volatile("bar.sync 0;" ::: "memory");
    if (unknown) asm("mov.u32 %0, %%smid;" : "=r"(out[0]));
    out[threadIdx.x] += 100;
}

__global__ void speak(int n) { printf("%d of %s %.1f\n", threadIdx.x, "two", n / 2.0f); }
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("execution"), SOURCE)


@pytest.fixture(scope="module")
def kernel(path):
    return transpile.load(path, to="cuda", device="emulator").get_function


def ints(*values):
    return np.array(values, np.int32)


@pytest.mark.parametrize("schedule", [0, 1, 7])
def test_every_thread_runs_once_in_any_order(kernel, schedule):
    out = np.zeros(24 * 105, np.int32)
    kernel("positions")((2, 3, 4), (7, 5, 3), (out,), schedule=schedule)
    assert (out == np.arange(out.size)).all()


def test_schedules_change_the_order(kernel):
    def order(schedule):
        out = np.zeros(200, np.int32)
        kernel("arrival")(4, 50, (ints(0), out), schedule=schedule)
        return out.tolist()

    assert order(0) == list(range(200))
    assert order(1) == order(0)[::-1]
    assert order(2) == order(2) != order(3)


def test_a_barrier_does_not_wait_for_threads_that_exited(kernel):
    out = np.zeros(96, np.int32)
    kernel("survivors")(1, 96, (out,))
    assert out.tolist() == [16, 0, 0] * 32


def test_all_extern_shared_arrays_are_one(kernel):
    data = np.arange(1024, dtype=np.int32)
    kernel("reverse")(1, 1024, (data,), shared_mem=4096)
    assert (data == np.arange(1024)[::-1]).all()


def test_restrict_does_not_hide_another_threads_write(kernel):
    out = ints(0, 0)
    kernel("restricted")(1, 2, (ints(1), out))
    assert out.tolist() == [8, 8]


def test_halves_of_a_warp_exchange_independently(kernel):
    out = np.zeros(32, np.uint32)
    kernel("halves")(1, 32, (out,))
    assert out.tolist() == [(i + 1) % 16 for i in range(16)] + [16 + (i + 3) % 16 for i in range(16)]


@pytest.mark.parametrize("schedule", [0, 5])
def test_lanes_reconverge_after_branches_calls_and_loops(kernel, schedule):
    out = np.zeros((32, 5), np.uint32)
    kernel("reconverge")(1, 32, (out,), schedule=schedule)
    everyone = 0xFFFFFFFF
    assert out[0].tolist() == [everyone, everyone, 0x55, everyone, everyone]
    assert out[30].tolist() == [everyone, everyone, 0x55555500, 0xFFFF0000, everyone]
    assert out[31].tolist() == [everyone, everyone, 0, 0xFFFF0000, everyone]


@pytest.mark.parametrize("schedule", [0, 1])
def test_volatile_code_runs_in_lock_step(kernel, schedule):
    data = np.arange(32, dtype=np.int32)
    kernel("old_scan")(1, 32, (data,), schedule=schedule)
    assert (data == np.arange(32).cumsum()[::-1]).all()


@pytest.mark.parametrize("threads", [3, 64])
def test_spinning_threads_let_the_others_run(kernel, threads):
    out = ints(0, 0)
    kernel("wait_for_last")(1, threads, (ints(0, 0), out), timeout=60)
    assert out.tolist() == [1, 2]


def test_lanes_of_one_warp_can_share_a_lock(kernel):
    count = ints(0)
    kernel("locked")(2, 64, (ints(0), count), timeout=60)
    assert count[0] == 128


def test_undefined_corners_give_nvidias_results(kernel):
    out = np.zeros(9, np.int32)
    x = np.array([1e20, -5, np.nan, 1e-30], np.float32)
    kernel("corners")(1, 1, (ints(33, -(2**31), -1, 200), x, out))
    assert out.tolist() == [0, -1, -(2**31), 2**31 - 1, 0, 0, 1, -56, 1]


def test_conversion_to_half_matches_numpy_around_every_half(kernel):
    halves = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype(np.float32)
    halves[-1] = 65536
    ties = (halves[1:] + halves[:-1]) / 2
    x = np.concatenate([halves[1:], ties, -np.nextafter(ties, np.inf), np.nextafter(ties, 0)])
    rounded, widened = np.zeros(x.size, np.float16), np.zeros_like(x)
    kernel("to_half")(x.size // 256, 256, (x, rounded, widened))
    with np.errstate(over="ignore"):
        assert rounded.tobytes() == x.astype(np.float16).tobytes()
    assert (widened == rounded).all()


def test_simple_inline_ptx_runs_and_the_rest_fails_at_its_line(kernel):
    out = np.zeros(3, np.uint32)
    kernel("assembly")(1, 3, (out, 0))
    assert out.tolist() == [101, 3, 107]
    line = SOURCE[: SOURCE.index("%smid")].count("\n") + 1
    with pytest.raises(transpile.Error, match=f"cu:{line}:.*inline PTX"):
        kernel("assembly")(1, 3, (out, 1))


def test_printf_reaches_standard_output(kernel, capsys):
    kernel("speak")(1, 2, (3,))
    assert capsys.readouterr().out == "0 of two 1.5\n1 of two 1.5\n"


def test_gcc_serves_for_plain_runs(path, monkeypatch):
    monkeypatch.setenv("TRANSPILE_CXX", need(shutil.which("g++"), "g++"))
    kernel = transpile.load(path, to="cuda", device="emulator").get_function
    data = np.arange(64, dtype=np.int32)
    kernel("reverse")(1, 64, (data,), shared_mem=256)
    assert (data == np.arange(64)[::-1]).all()
    assert kernel("reverse").watch(1, 64, (data,), shared_mem=256) is None
    for count, value in ((33, 1), (1, 1e20)):
        with pytest.raises(transpile.Error, match="out of range, and only clang"):
            kernel("corners")(1, 1, (ints(count, 1, 1, 1), np.full(4, value, np.float32), data))


def test_a_missing_compiler_is_named(path, monkeypatch):
    monkeypatch.setenv("TRANSPILE_CXX", "no-such-compiler")
    with pytest.raises(transpile.Error, match=r"E0805.*no-such-compiler"):
        transpile.load(path, to="cuda", device="emulator")
