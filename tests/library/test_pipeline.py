"""A pipeline or a split barrier waits for its own threads, and never pairs with a barrier of the rest of the block."""

import numpy as np
import pytest

import transpile
from tests.support import need, run_kernel, write
from transpile.runtimes import hip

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


@pytest.mark.parametrize("to", ["cuda", "hip"])
def test_part_of_a_block_gets_the_right_result(tmp_path, to):
    module = transpile.load(write(tmp_path, SOURCE), to, device="emulator64" if to == "hip" else "emulator")
    assert run(module, "one_warp") == run(module, "some_quit") == [*range(31, -1, -1)] * 4


def test_rocm_compiles_a_pipeline(tmp_path):
    assert need(hip.compile_for_real(transpile.port(write(tmp_path, SOURCE), "hip").program), "ROCm")
