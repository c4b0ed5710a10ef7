"""Locks and meetings that do not show in the shape of one loop or one branch, beside look-alikes that are neither."""

import numpy as np
import pytest

import transpile
from tests.support import refusal_codes, run_kernel, write

HELPERS = """
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;
struct Mutex {
    int* word;
    __device__ bool try_lock() { return atomicCAS(word, 0, 1) == 0; }
    __device__ void unlock() { atomicExch(word, 0); }
};
__device__ bool swap_if(int* p, int& expected, int value)
{
    int seen = atomicCAS(p, expected, value);
    bool same = seen == expected;
    expected = seen;
    return same;
}
__device__ int turn(unsigned mask, int v) { return __shfl_xor_sync(mask, v, 1); }
__device__ int draw(volatile int* index, int* numbers)
{
    int i = index[0] + 1;
    index[0] = i;
    return numbers[i];
}
struct Probe {
    int at;
    __device__ int get() const { return at; }
    __device__ void next() { at = (at + 3) & 63; }
};
__device__ int lane() { return threadIdx.x % 32; }
__device__ int either(unsigned mask, bool first) { return first ? turn(mask, 1) : turn(mask, 2); }
template <int Width> __device__ int total(int v)
{
    for (int step = Width / 2; step; step /= 2) v += __shfl_xor_sync(~0u, v, step);
    return v;
}
__device__ int pick(bool first) { return first ? turn(~0u, 1) : turn(~0u, 2); }
__device__ int claim(int* p) { auto g = cg::coalesced_threads(); return g.shfl(atomicAdd(p, 1), 0); }
__device__ void when(bool go, int* p) { if (go) *p = __shfl_sync(~0u, *p, 0); }
__device__ void unless(bool stay, int* p) { if (!stay) *p = __shfl_sync(~0u, *p, 1); }
"""
WAITS = {
    "backs_off": "Probe i{t}; while (atomicCAS(p, 0, 1)) i.next(); p[1] = i.get(); atomicExch(p, 0);",
    "tries": "for (int k = 0; k < 99999; k++) if (atomicCAS(p, 0, 1) == 0) { p[1]++; atomicExch(p, 0); break; }",
    "tries_kept": "for (int k = 0; k < 999; k++) if (!atomicExch(p, 1)) { p[1 + t] = k; atomicExch(p, 0); break; }",
    "by_continue": "while (true) { if (atomicCAS(p, 0, 1)) continue; break; } p[1]++; atomicExch(p, 0);",
    "by_goto": "retry: { int old = atomicCAS(p, 0, 1); if (old) goto retry; } p[1]++; atomicExch(p, 0);",
    "timeout": "int k = 0; while (!*(volatile int*)p && ++k < 1000) {} p[1] = p[2];",
    "backoff": "for (unsigned ns = 8; atomicExch(p, 1); ns = ns < 256 ? ns * 2 : ns) __nanosleep(ns);",
    "jobs": "for (int i = t; i < n;) if (!atomicCAS(&p[i % 4], 0, 1)) { p[9]++; atomicExch(p + i % 4, 0); i += 64; }",
    "member": "Mutex m{p}; while (!m.try_lock()) {} p[1]++; m.unlock();",
    "member_tries": "Mutex m{p}; for (int k = 0; k < n; ++k) if (m.try_lock()) { p[1]++; m.unlock(); return; }",
    "by_reference": "int expected = 0; while (!swap_if(p, expected, 1)) expected = 0;",
    "fenced": "while (p[0] == 0) __threadfence();",
    "sweeps": "volatile int* v = p; bool again; do { again = false; "
    "for (int i = t; i < n; i += 64) { int left = v[i]; again |= !left; v[i + 1] = left; } } while (again);",
    "look_back": "for (int i = blockIdx.x - 1; i >= 0;) { int s = ((volatile int*)p)[i]; if (!s) continue; "
    "n += s; if (s & 1) break; --i; } p[blockIdx.x] = n;",
    "solver": "int sum = 0; for (int j = t; j < n;) if (((volatile int*)p)[p[j]]) sum += p[n + j++]; p[t] = sum;",
    "queue": "for (int i = atomicAdd(p, 1); i < n;) if (((volatile int*)p)[i]) { p[n + i]++; i = atomicAdd(p, 1); }",
    "semaphore": "while (atomicSub(p, 1) <= 0) atomicAdd(p, 1);",
}
MEETINGS = {
    "two_ifs": "if (t < 16) p[t] = turn(~0u, t); if (t >= 16) p[t] = 2 * turn(~0u, t);",
    "two_helpers": "when(t % 2, p + t); unless(t % 2, p + t);",
    "rounds": "for (int k = 0; k < 4; ++k) if (t / 8 % 4 == k) p[t] = __ballot_sync(~0u, p[t]);",
    "cases": "switch (t % 2) { case 0: p[t] = turn(~0u, 1); break; default: p[t] = turn(~0u, 2); }",
    "half_mask": "if (t < 16) { if (t & 1) p[t] = turn(0xffff, 1); else p[t] = turn(0xffff, 2); }",
    "voted": "unsigned m = __ballot_sync(~0u, t < n); if (t < n) p[t] = p[t] ? turn(m, 1) : turn(m, 2);",
    "given_mask": "p[t] = t % 2 ? turn(n, 1) : turn(n, 2);",
    "loaded_mask": "unsigned m = p[t / 32]; p[t] = t % 2 ? turn(m, 1) : turn(m, 2);",
    "own_loaded_mask": "p[t] = t < 16 ? turn(p[t], 1) : turn(p[t], 2);",
    "loaded_and_full": "p[t] = t % 2 ? turn(p[0], 1) : turn(~0u, 2);",
    "loaded_in_turn": "unsigned m = p[0]; if (t < 16) p[t] = turn(m, t); if (t >= 16) p[t] = 2 * turn(m, t);",
    "changed_mask": "unsigned m = 1; m |= n; p[t] = t % 2 ? turn(m, 1) : turn(m, 2);",
    "in_helper": "p[t] = either(~0u, t % 2);",
    "by_helper": "p[t] = lane() < 16 ? turn(~0u, 1) : turn(~0u, 2);",
    "by_flag": "bool low = false; if (t < 16) low = true; p[t] = low ? turn(~0u, 1) : turn(~0u, 2);",
    "by_atomic": "p[t] = atomicAdd(p, 1) % 2 ? turn(~0u, 1) : turn(~0u, 2);",
    "by_data_bound": "p[t] = p[t] < 64 ? turn(~0u, 1) : turn(~0u, 2);",
    "by_shuffle": "p[t] = turn(~0u, p[t]) ? turn(~0u, 1) : turn(~0u, 2);",
    "before_butterfly": "int m = p[t]; m = m ? turn(~0u, 1) : turn(~0u, 2); p[t] = total<32>(m);",
    "by_one_step": "int m = p[t]; m += __shfl_xor_sync(~0u, m, 16); p[t] = m ? turn(~0u, 1) : turn(~0u, 2);",
    "by_half_block": "p[t] = t < blockDim.x / 2 ? turn(~0u, 1) : turn(~0u, 2);",
    "by_part_total": "p[t] = total<8>(p[t]) ? turn(~0u, 1) : turn(~0u, 2);",
    "in_warp_tile": "auto g = cg::tiled_partition<32>(cg::this_thread_block()); "
    "p[t] = g.thread_rank() < 16 ? g.shfl(t, 20) : g.shfl(-t, 3);",
    "in_partition": "auto g = cg::binary_partition(cg::coalesced_threads(), t < n); "
    "p[t] = g.thread_rank() ? g.shfl(t, 0) : g.shfl(-t, 1);",
    "in_tile": "auto g = cg::tiled_partition<8>(cg::this_thread_block()); p[t] = t % 2 ? g.shfl(t, 0) : g.shfl(-t, 1);",
    "barriers": "if (t % 2) { __syncthreads(); p[t] = p[0]; } if (t % 2 == 0) { p[t] = 1; __syncthreads(); }",
}
NEITHER = {
    "steps_on": "Probe i{t}; while (1) { int old = atomicCAS(p + i.get(), 0, n); if (!old) break; i.next(); }",
    "tickets": """__shared__ volatile int w[2]; volatile int* s = w; for (;;) {
        if (t == 0) *s = atomicAdd(p, 1); __syncwarp(); int job = *s; if (job >= n) break; p[1 + job] = t; }""",
    "rejects": "int r; do { r = draw(p, p + 1); } while (r > n); p[t] = r;",
    "search": "for (int i = t; i < n && !*(volatile int*)p; i += 64) if (p[i + 1] == 7) atomicExch(p, i);",
    "iterates": "float x = t; for (int k = 0; k < n && !*(volatile int*)p; ++k) x = x * x + 1; p[t] = x;",
    "passes": "volatile int* v = p; bool again; int k = 0; do { again = false; "
    "for (int i = t; i < n; i += 64) { again |= v[i] > k; v[i] = v[i] / 2; } k++; } while (again);",
    "probes": "for (int slot = t, done = 0; !done;) if (atomicCAS(p + slot, 0, t) == 0) done = 1; else ++slot;",
    "bisects": "int low = 0; while (low < n) { int mid = (low + n) / 2; "
    "if (((volatile int*)p)[mid] < t) low = mid + 1; else n = mid; } p[t] = low;",
    "few_looks": "int k = 0; do { if (((volatile int*)p)[t] > 9) break; } while (++k < 2); p[t] = k;",
    "retry": "int expected = p[0]; while (!swap_if(p, expected, expected + 1)) {}",
    "claims": "for (int i = t; i < n; i += 64) if (atomicExch(&p[i], 1) == 0) { p[n + i]++; atomicExch(&p[i], 0); }",
    "unrolled": "if (t < n) p[t] = turn(~0u, t); if (t + 64 < n) p[t + 64] = turn(~0u, t);",
    "own_masks": "if (t < 16) p[t] = turn(0xffff, 1); else p[t] = turn(0xffff0000, 2);",
    "each_side": "unsigned m = __ballot_sync(~0u, t < n); if (t < n) p[t] = turn(m, 1); else p[t] = turn(~m, 2);",
    "between": "if (p[t]) p[t] = turn(~0u, t); __syncthreads(); if (p[t] > 4) p[t] = turn(~0u, t);",
    "by_total": "p[t] = total<32>(p[t]) ? turn(~0u, 1) : turn(~0u, 2);",
    "by_broadcast": "p[t] = __shfl_sync(~0u, p[t], 0) ? turn(~0u, 1) : turn(~0u, 2);",
    "by_butterfly": "int m = p[t]; for (int k = 1; k < 32; k *= 2) m = max(m, __shfl_xor_sync(~0u, m, k)); "
    "p[t] = m ? turn(~0u, 1) : turn(~0u, 2);",
    "by_unrolled": "int m = p[t]; "
    + "".join(f"m += __shfl_xor_sync(~0u, m, {1 << k}); " for k in range(5))
    + "p[t] = m ? turn(~0u, 1) : turn(~0u, 2);",
    "by_ticket": "int j; if (t % 32 == 0) j = atomicAdd(p, 1); j = __shfl_sync(~0u, j, 0); "
    "p[t] = j % 2 ? turn(~0u, 1) : turn(~0u, 2);",
    "by_round": "int odd = 0; for (int i = t; i < n; i += 64, odd ^= 1) p[i] = odd ? turn(~0u, 1) : turn(~0u, 2);",
    "by_round_in_helper": "int odd = 0; for (int i = t; i < n; i += 64, odd ^= 1) p[i] = pick(odd);",
    "by_first_lane": "p[t] = p[t - t % 32] ? turn(~0u, 1) : turn(~0u, 2);",
    "by_grid_warps": "int i = blockIdx.x * blockDim.x + t; p[i] = p[i >> 5] ? turn(~0u, 1) : turn(~0u, 2);",
    "by_tiles": "auto g = cg::tiled_partition<8>(cg::this_thread_block()); "
    "p[t] = p[g.meta_group_rank()] ? g.shfl(t, 0) : g.shfl(-t, 1);",
    "by_halves": "unsigned m = t % 32 < 16 ? 0xffff : 0xffff0000; p[t] = t & 16 ? turn(m, 1) : turn(m, 2);",
    "partition": "int v = p[t]; auto g = cg::binary_partition(cg::coalesced_threads(), v & 1); "
    "p[t] = v & 1 ? cg::reduce(g, v, cg::plus<int>()) : cg::reduce(g, -v, cg::plus<int>());",
    "peers": "int key = p[t]; unsigned m = __match_any_sync(~0u, key); p[t] = key > 3 ? turn(m, 1) : turn(m, 2);",
    "coalesced": "p[t] = p[t] ? claim(p) : claim(p + 1);",
    "active": "if (t % 2) p[t] = turn(__activemask(), 1); else p[t] = turn(__activemask(), 2);",
    "by_warps": "if (t < 32) p[t] = turn(~0u, t); if (t >= 32) p[t] = turn(~0u, -t);",
}


def source_of(bodies):
    kernels = (f"__global__ void {name}(int* p, int n) {{ int t = threadIdx.x; {bodies[name]} }}" for name in bodies)
    return HELPERS + "\n".join(kernels)


@pytest.mark.parametrize("target", ["opencl", "hip"])
def test_each_is_refused_and_no_look_alike(tmp_path, target):
    found = refusal_codes(write(tmp_path, source_of(WAITS | MEETINGS | NEITHER)), target)
    assert found == {name: ["E0501"] for name in WAITS} | {name: ["E0503"] for name in MEETINGS}


@pytest.mark.parametrize("target", ["opencl", "hip", "metal"])
def test_allow_locks_ports_a_lock_and_says_that_it_may_hang(tmp_path, target):
    path = write(tmp_path, source_of({"member": WAITS["member"]}))
    assert "may hang" in transpile.port(path, target, allow_locks=True).source.partition("\n\n")[0]
    module = transpile.load(path, target, device="emulator", allow_locks=True)
    assert run_kernel(module, "member", 5, 1, (np.zeros(2, np.int32), 0))[0].tolist() == [0, 5]


@pytest.mark.parametrize("target", ["opencl", "metal"])
@pytest.mark.parametrize(("axis", "whole", "split"), [("y", (32, 2, 1), (16, 2, 1)), ("z", (16, 2, 2), (8, 2, 2))])
def test_a_launch_fails_if_rows_split_a_warp_that_meets_from_two_places(tmp_path, target, axis, whole, split):
    rank = "t += blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);"
    body = f"{rank} if (threadIdx.{axis} == 0) p[t] = turn(~0u, t); else p[t] = turn(~0u, -t);"
    path = write(tmp_path, source_of({"rows": body}))
    assert refusal_codes(path, "hip") == {"rows": ["E0503"]}
    module = transpile.load(path, target, device="emulator")
    out = run_kernel(module, "rows", 1, whole, (np.zeros(64, np.int32), 0))[0]
    assert out.tolist() == [t ^ 1 if t < 32 else -(t ^ 1) for t in range(64)]
    with pytest.raises(transpile.Error, match="multiple of 32"):
        run_kernel(module, "rows", 1, split, (np.zeros(64, np.int32), 0))
