import numpy as np
import pytest

import transpile
from tests.support import need, run_kernel, write
from transpile.runtimes import hip

SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
template <class Pair> __device__ void step(Pair p, float* y) {
    y[0] = __low2float(p++), y[1] = __high2float(++p), y[2] = __high2float(p--), y[3] = __low2float(--p);
}
__global__ void k(float* y) { step(__floats2half2_rn(1, 10), y), step(__floats2bfloat162_rn(1, 10), y + 4); }
"""


@pytest.mark.parametrize("device", ["emulator", "emulator64"])
def test_pairs_of_16_bit_floats_count_up_and_down(tmp_path, device):
    path = write(tmp_path, SOURCE)
    (y,) = run_kernel(transpile.load(path, "hip", device=device), "k", 1, 1, [np.zeros(8, np.float32)])
    assert y.tolist() == [1, 12, 12, 1] * 2
    assert need(hip.compile_for_real(transpile.port(path, "hip").program), "ROCm")
