import numpy as np
import pytest

import transpile
from tests.support import write

KERNEL = """__global__ void relay(int* out) {
    __shared__ int slots[64];
    int value = 0;
    for (int round = 0; round < 5; round++) {
        slots[threadIdx.x] = value + 1;
        __syncthreads();
        value = slots[0];
        out[threadIdx.x] += value;
    }
}"""


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip", "metal"])
def test_a_result_that_the_next_iteration_overwrites_is_read_in_time(tmp_path, target):
    relay = transpile.load(write(tmp_path, KERNEL), target, device="emulator").get_function("relay")
    out = np.zeros(64, np.int32)
    relay(1, 64, (out,))
    assert out.tolist() == [15] * 64
    # In plain OpenCL, the warp barriers that the port gets are the whole block's.
    assert ("race" in {finding.kind for finding in relay.watch(1, 64, (out,))[0].findings}) == (target != "opencl")
