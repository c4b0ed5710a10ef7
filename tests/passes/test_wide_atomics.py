"""64-bit atomics on Metal: with no lock, under a block's own, and under `--allow-locks`."""

import numpy as np
import pytest

import transpile
from tests.support import command, refusal_codes, run_kernel, write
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
    do { assumed = seen; seen = atomicCAS(p, assumed, 3 * assumed + (3ull << 31)); } while (seen != assumed);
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
    source = """__device__ void start(volatile double* cell) { *cell = 0.5; }
    __global__ void k(unsigned long long* p) {
        __shared__ double cell;
        if (threadIdx.x == 0) start(&cell);
        __syncthreads();
        atomicAdd(&cell, 1);
        __syncthreads();
        atomicAdd(p, 2), atomicMax(p + 1, (unsigned long long)(2 * cell)), atomicOr(&p[2], 1ull << threadIdx.x);
    }"""
    module = transpile.load(write(tmp_path, source), "metal")
    assert run_kernel(module, "k", 1, 40, (np.zeros(3, np.uint64),))[0].tolist() == [80, 81, 2**40 - 1]
    assert "locked_exch" in module.program.source


RETRIES = """#include <cuda/atomic>
typedef unsigned long long u64;
#define BITS __double_as_longlong
#define REAL __longlong_as_double
#define RETRY(name, wanted, ...) __device__ double name(double* address, double v) { \\
    u64* p = (u64*)address; \\
    u64 old = *p, assumed; \\
    do { assumed = old; __VA_ARGS__; old = atomicCAS(p, assumed, BITS(wanted)); } while (assumed != old); \\
    return REAL(old); }
RETRY(add, v + REAL(assumed))
RETRY(subtract, REAL(assumed) - 2 * v)
RETRY(least, fmin(REAL(assumed), v))
RETRY(chosen, v > REAL(assumed) ? v : REAL(assumed))
RETRY(unless, v, if (REAL(assumed) <= v) break)
RETRY(multiply, v * REAL(assumed))
RETRY(bounded, v + REAL(assumed), if (REAL(assumed) > 9) break)
RETRY(counted, v + REAL(assumed), ++v)
template <class Type> __device__ void lower(u64* p, u64 v, u64 seen, Type) {
    u64 old = seen;
    while ((Type)v < (Type)old) { u64 assumed = old; if ((old = atomicCAS(p, assumed, v)) == assumed) break; }
}
__device__ void raise(u64* p, u64 v) {
    u64 old = __nv_atomic_load_n(p, __NV_ATOMIC_RELAXED);
    while (v > old) { u64 assumed = old; if ((old = atomicCAS(p, assumed, v)) == assumed) break; }
}
#define KERNEL(name, ...) __global__ void name(double* out, const double* in) { \\
    double v = in[threadIdx.x]; __VA_ARGS__; }
KERNEL(adds, if (v == v) add(out, v), subtract(out + 1, v))
KERNEL(leasts, least(out, v))
KERNEL(chooses, chosen(out, v))
KERNEL(skips, if (v == v) unless(out, v))
KERNEL(raises, raise((u64*)out, BITS(v + 20)))
KERNEL(in_shared, __shared__ double cell; cell = 0; __syncthreads();
       chosen(&cell, v); __syncthreads(); *out = cell)
KERNEL(ranges, least(&out[0], v), chosen(&out[1], v))
KERNEL(refers, cuda::atomic_ref<double>(*out).fetch_max(v))
KERNEL(tangles, least(out + 1, v), least(out, v), chosen(&out[1], v))
KERNEL(multiplies, multiply(out, v))
KERNEL(bounds, bounded(out, v))
KERNEL(counts, counted(out, v))
KERNEL(uses, out[1] = least(out, v))
KERNEL(guesses, lower((u64*)out, BITS(v), 7, 0ull))
"""


def test_a_loop_of_compare_and_swap_is_the_atomic_that_it_stands_for(tmp_path):
    path = write(tmp_path, RETRIES)
    refused = {kernel: set(codes) for kernel, codes in refusal_codes(path, "metal").items()}
    assert refused == {k: {"E0431"} for k in ("tangles", "multiplies", "bounds", "counts", "uses", "guesses")}
    original, port = transpile.load(path, "cuda"), transpile.load(path, "metal")
    values = np.r_[np.nan, np.arange(39) * 7 % 39 / 4 - 5]
    for kernel in port.program.kernels:
        wanted, got = (run_kernel(m, kernel.name, 1, 40, [np.ones(2), values])[0].tobytes() for m in (original, port))
        assert got == wanted != np.ones(2).tobytes(), kernel.name


APART = """
typedef unsigned long long u64;
struct Both { u64 *sum, *most; };
__global__ void apart(u64* sum, u64* most) { atomicAdd(sum + threadIdx.x, 3), atomicMax(most + threadIdx.x, 2); }
__global__ void promised(u64* __restrict__ sum, u64* most) { atomicAdd(sum, 3), atomicMax(most, 2); }
__global__ void counts(double* sum, u64* count) { atomicAdd(sum, 3), atomicAdd(count, 2); }
__global__ void reads(double* sum, const double* in) { atomicAdd(sum, in[threadIdx.x]); }
"""


def test_a_launch_is_refused_if_updates_of_two_kinds_could_meet(tmp_path):
    stored = "__global__ void stored(Both both) { atomicAdd(both.sum, 3), atomicMax(both.most, 2); }"
    path = write(tmp_path, APART + stored)
    assert refusal_codes(path, "metal") == {"stored": ["E0431"]}
    module = transpile.load(path, "metal")
    assert [kernel.distinct for kernel in module.program.kernels] == [((0, 1),), (), (), ((0, 1),)]
    for words in (np.zeros(8, np.uint64), module.to_device(np.zeros(8, np.uint64))):
        module.get_function("apart")(1, 4, (words[:4], words[4:]))
        with pytest.raises(transpile.Error, match=r"E0813.*`sum` and `most` overlap"):
            module.get_function("apart")(1, 4, (words[1:5], words[4:]))
        assert np.asarray(words).tolist() == [3] * 4 + [2] * 4


def test_a_program_is_stopped_at_such_a_launch(tmp_path):
    main = """#include <cstdio>
    int main() {
        u64 *words, *others;
        cudaMallocManaged(&words, 64), cudaMallocManaged(&others, 64), cudaMemset(words, 0, 64);
        apart<<<1, 4>>>(words, others), promised<<<1, 4>>>(words, words + 4);
        reads<<<1, 4>>>((double*)others, (double*)others + 4);
        printf("%d %llu\\n", cudaDeviceSynchronize(), *words), fflush(stdout);
        apart<<<1, 4>>>(words, words + 1);
    }"""
    done = command("run", write(tmp_path, APART + main), "--to", "metal")
    assert done.stdout == "0 15\n"
    assert "arguments 1 and 2 of `apart` share memory" in done.stderr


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
    functions = text[text.index("constexpr unsigned int TAKEN") : text.rindex("__device__ void start_block_lock")]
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
