"""Cooperative groups leave no handle or wrapper that does nothing."""

import re

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

SOURCE = """#include <cooperative_groups.h>
namespace cg = cooperative_groups;
__global__ void k(int* out) {
    cg::thread_block block = cg::this_thread_block();
    // A tile of 16.
    cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
    __shared__ int ranks[64];
    ranks[block.thread_rank()] = tile.thread_rank();
    cg::sync(tile);
    out[block.thread_rank()] = ranks[block.thread_rank() ^ 1];
}"""


@pytest.mark.parametrize("to", ["opencl", "metal"])
def test_a_tile_that_only_syncs_and_counts_is_gone(tmp_path, to):
    module = transpile.load(write(tmp_path, SOURCE), to)
    assert run_kernel(module, "k", 1, 64, (np.zeros(64, np.int32),))[0].tolist() == [(n ^ 1) % 16 for n in range(64)]
    assert not re.search(r"(?<!vola)tile", module.program.source)
