"""Only a loop that reads down columns of a constant width gets a wider index, and its results stay the same."""

import numpy as np

import transpile
from tests.support import run_kernel, write

WIDENED = {
    "sum += a[i * W + t] * a[t + W * i];": "a[(long)i * W + t] * a[t + W * (long)i]",
    "sum = max(sum, a[t + (i * W - 1) + 1]);": "a[t + ((long)i * W - 1) + 1]",
}
LEFT_ALONE = (
    "sum += a[i * W + wraps + 1];",
    "sum += a[i * n + t];",
    "sum += a[i * W + t] * a[i];",
    "sum += out[t] = a[i * W + t];",
)
LOOPS = "".join(f"for (int i = 0; i < n; i++) {body}\n" for body in (*WIDENED, *LEFT_ALONE))
SOURCE = f"""
#define W 4
__global__ void columns(const int* a, int* out, int n, unsigned wraps)
{{
    int t = threadIdx.x, sum = 0;
    {LOOPS}
    out[t] = sum;
}}
"""


def test_which_indices_are_widened(tmp_path):
    source = transpile.port(write(tmp_path, SOURCE), to="opencl").source
    assert all(index in source for index in WIDENED.values())
    assert source.count("(long)") == 3


def test_the_results_are_the_originals(tmp_path):
    path = write(tmp_path, SOURCE)
    args = np.arange(32, dtype=np.int32) - 9, np.zeros(4, np.int32), np.int32(5), np.uint32(2**32 - 1)
    original, port = (run_kernel(transpile.load(path, to), "columns", 1, 4, args)[1] for to in ("cuda", "opencl"))
    assert port.tolist() == original.tolist()
