"""CUB's layout for collectives that programs write themselves."""

import numpy as np

import transpile
from tests.support import run_kernel, write

SOURCE = """#include <cub/block/block_raking_layout.cuh>
__global__ void run_sums(const int* x, int* sums) {
    using Layout = cub::BlockRakingLayout<int, 128>;
    static_assert(Layout::UNGUARDED && Layout::RAKING_THREADS == 32 && Layout::SEGMENT_LENGTH == 4);
    __shared__ Layout::TempStorage storage;
    *Layout::PlacementPtr(storage, threadIdx.x) = x[threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 4 && threadIdx.x < 32; ++i) sums[threadIdx.x] += Layout::RakingPtr(storage, threadIdx.x)[i];
}
"""


def test_each_raking_thread_gets_a_run_of_neighbours(tmp_path):
    module, x = transpile.load(write(tmp_path, SOURCE), "metal", device="emulator"), np.arange(128, dtype=np.int32) ** 2
    _, sums = run_kernel(module, "run_sums", 1, 128, (x, np.zeros(32, np.int32)))
    assert sums.tolist() == x.reshape(32, 4).sum(1).tolist()
