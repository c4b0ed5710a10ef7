"""A pipeline of block scope waits for its own group, and never pairs with a barrier of the rest of the block."""

import numpy as np
import pytest

import transpile
from tests.support import need, run_kernel, write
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


def run(module, kernel):
    return run_kernel(module, kernel, 1, 128, [np.arange(32, dtype=np.int32), np.zeros(128, np.int32)])[1].tolist()


@pytest.mark.parametrize(("to", "device"), [("cuda", "emulator"), ("hip", "emulator64")])
def test_part_of_a_block_gets_the_right_result_or_traps(tmp_path, to, device):
    module = transpile.load(write(tmp_path, SOURCE), to, device=device)
    assert run(module, "one_warp") == [*range(31, -1, -1)] * 4
    with pytest.raises(LaunchFailed):
        run(module, "some_quit")


def test_rocm_compiles_a_pipeline(tmp_path):
    assert need(hip.compile_for_real(transpile.port(write(tmp_path, SOURCE), "hip").program), "ROCm")


@pytest.mark.parametrize("to", ["opencl", "metal"])
def test_other_targets_bring_the_whole_block_to_each_wait(tmp_path, to):
    module = transpile.load(write(tmp_path, SOURCE), to, device="emulator")
    assert run(module, "one_warp") == run(module, "some_quit") == [*range(31, -1, -1)] * 4
