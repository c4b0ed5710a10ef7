"""A pipeline or a split barrier waits for its own threads, and never pairs with a barrier of the rest of the block."""

import numpy as np
import pytest

import transpile
from tests.support import need, refusal_codes, run_kernel, write
from transpile.runtimes import hip
from transpile.runtimes.base import LaunchFailed

SOURCE = """#include <cooperative_groups.h>
#include <cuda/pipeline>
namespace cg = cooperative_groups;

template <class Group> __device__ void reverse(Group group, bool takes_part, bool is_member, const int* in, int* out) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
    __shared__ int staged[32], turned[32];
    if (threadIdx.x < 32) turned[threadIdx.x] = -1;
    __syncthreads();
    if (is_member) {
        auto pipeline = cuda::make_pipeline(group, &state);
        if (takes_part) {
            pipeline.producer_acquire();
            cuda::memcpy_async(&staged[threadIdx.x % 32], in + threadIdx.x % 32, sizeof(int), pipeline);
            pipeline.producer_commit();
            pipeline.consumer_wait();
            turned[threadIdx.x % 32] = staged[31 - threadIdx.x % 32];
            pipeline.consumer_release();
        } else {
            pipeline.quit();
        }
    }
    __syncthreads();
    out[threadIdx.x] = turned[threadIdx.x % 32];
}

__global__ void one_warp(const int* in, int* out) {
    reverse(cg::tiled_partition<32>(cg::this_thread_block()), true, threadIdx.x / 32 == 2, in, out);
}
__global__ void some_quit(const int* in, int* out) {
    reverse(cg::this_thread_block(), threadIdx.x >= 64, true, in, out);
}
"""
ROLES = """
#define ARRIVE(number, threads) asm volatile("bar.arrive " #number ", " #threads ";")
#define WAIT(number, threads) asm volatile("bar.sync " #number ", " #threads ";")
template <int Producers> __device__ void take_turns(int* out) {
    if (threadIdx.x < Producers) for (int i = 0; i < 4; ++i) { out[0] += 1; ARRIVE(1, 128); WAIT(2, 128); }
    else for (int i = 0; i < 4; ++i) { WAIT(1, 128); out[i + 1] = out[0]; ARRIVE(2, 128); }
}
__global__ void wavefronts(int* out) { take_turns<64>(out); }
__global__ void warps(int* out) { take_turns<32>(out); }
__global__ void too_late(const int*, int* out) {
    if (threadIdx.x < 64) { WAIT(1, 128); out[threadIdx.x] = out[127 - threadIdx.x]; }
    if (threadIdx.x >= 64) { out[threadIdx.x] = 1; ARRIVE(1, 128); }
}
"""


def run(module, kernel):
    return run_kernel(module, kernel, 1, 128, [np.arange(32, dtype=np.int32), np.zeros(128, np.int32)])[1].tolist()


@pytest.mark.parametrize("to", ["cuda", "hip", "opencl", "metal"])
def test_part_of_a_block_gets_the_right_result(tmp_path, to):
    module = transpile.load(write(tmp_path, SOURCE), to, device="emulator64" if to == "hip" else "emulator")
    assert run(module, "one_warp") == run(module, "some_quit") == [*range(31, -1, -1)] * 4


def test_rocm_compiles_a_pipeline(tmp_path):
    assert need(hip.compile_for_real(transpile.port(write(tmp_path, SOURCE), "hip").program), "ROCm")


def test_roles_that_a_target_cannot_run_side_by_side_are_refused(tmp_path):
    path = write(tmp_path, ROLES)
    assert refusal_codes(path, "opencl") == {"wavefronts": ["E0503"], "warps": ["E0503"]}
    assert refusal_codes(path, "hip") == {"warps": ["E0503"]}


def test_a_wait_that_comes_before_its_arrivals_traps(tmp_path):
    with pytest.raises(LaunchFailed):
        run(transpile.load(write(tmp_path, ROLES), "metal"), "too_late")
