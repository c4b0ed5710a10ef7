"""CUB's reductions with a count, in a block whose last warp lacks some lanes."""

import numpy as np

import transpile
from tests.support import run_kernel, write

SOURCE = """#include <cub/cub.cuh>
__global__ void sums(int* out) {
    __shared__ cub::WarpReduce<int>::TempStorage storage[2];
    const int all = cub::BlockReduce<int, 1024>().Sum(threadIdx.x, blockDim.x);
    const int own = cub::WarpReduce<int>(storage[threadIdx.x / 32]).Sum(1, threadIdx.x < 32 ? 32 : blockDim.x - 32);
    if (threadIdx.x == 0) out[0] = all;
    if (threadIdx.x == 32) out[1] = own;
}
"""


def test_no_lane_reads_one_that_is_missing(tmp_path):
    module = transpile.load(write(tmp_path, SOURCE), "metal", device="emulator")
    assert run_kernel(module, "sums", 1, 52, [np.zeros(2, np.int32)])[0].tolist() == [sum(range(52)), 20]
