"""A loop around a barrier needs no flags when a thread's own term cancels out of its test."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

KERNEL = """__global__ void k(int* x, int n, int stride) {
    __shared__ int s[64];
    const int i = threadIdx.x, first = n + i, last = first + 4 * stride;
    int moved = i;
    moved *= 2;
    %s
}"""
BODY = "s[i] = x[t]; __syncthreads(); x[t] = s[63 - i]; __syncthreads();"
LOOPS = {
    "spelled_out": (False, "for (int t = n + i; t < 2 * n + i; t += stride) { BODY }"),
    "named": (False, "for (int t = last; t >= first; t -= stride) { BODY }"),
    "one_side": (True, "for (int t = first; t < n; t++) { BODY }"),
    "twice": (True, "for (int t = first; t < last + i; t++) { BODY }"),
    "subtracted": (True, "for (int t = first; t < n - i; t++) { BODY }"),
    "own_stride": (True, "for (int t = first; t < last; t += i + 1) { BODY }"),
    "doubled": (True, "for (int t = first; t < last; t *= 2) { BODY }"),
    "counter_written": (True, "for (int t = first; t < last; t++) { BODY t += i; }"),
    "bound_written": (True, "for (int t = moved; t < moved + n; t++) { BODY moved -= i; }"),
    "may_wrap": (True, "for (unsigned t = i; t < (unsigned)n + i; t++) { BODY }"),
    "left_early": (True, "for (int t = first; t < last; t++) { if (x[t]) break; BODY }"),
}


@pytest.mark.parametrize("name", LOOPS)
def test_flags(tmp_path, name):
    flagged, loop = LOOPS[name]
    source = transpile.port(write(tmp_path, KERNEL % loop.replace("BODY", BODY)), "opencl").source
    assert ("looping" in source) == flagged


@pytest.mark.parametrize("to", ["opencl", "metal"])
def test_a_loop_after_an_early_return_votes_once(tmp_path, to):
    """With no thread left, a stride of 0 must not make it endless."""
    loop = "if (i >= n) return; for (int t = 0; t <= 4; t += stride) { x[i] += t; __syncthreads(); }"
    module = transpile.load(write(tmp_path, KERNEL % loop), to)
    assert "looping" not in module.program.source
    for n, stride, sums in (2, 2, [6, 6, 0, 0]), (0, 0, [0] * 4):
        assert run_kernel(module, "k", 1, 4, (np.zeros(4, np.int32), n, stride))[0].tolist() == sums
