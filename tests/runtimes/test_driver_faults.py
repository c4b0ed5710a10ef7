import numpy as np

import transpile
from tests.support import run_kernel, write

KERNEL = """
__global__ void partial_tree(int* data, int n)
{
    __shared__ int s[64];
    const int t = threadIdx.x;
    s[t] = data[t];
    __syncthreads();
    if (n == 64) {
        for (int step = 2; step <= 64; step *= 2) {
            if ((t + 1) % step == 0) s[t] += s[t - step / 2];
            __syncthreads();
        }
        if (t == 63) data[0] = s[t];
    } else {
        int whole = 1;
        while (2 * whole <= n) whole *= 2;
        for (int step = 2; step <= whole; step *= 2) {
            if ((t + 1) % step == 0 && t < whole) s[t] += s[t - step / 2];
            __syncthreads();
        }
        if (t == whole - 1) {
            for (int i = whole; i < n; ++i) s[t] += s[i];
            data[0] = s[t];
        }
    }
}
"""


def test_barriers_in_both_arms_of_a_uniform_branch(tmp_path):
    module = transpile.load(write(tmp_path, KERNEL), to="opencl")
    values = np.arange(1, 65, dtype=np.int32)
    for n in (64, 40, 32, 3, 1):
        assert run_kernel(module, "partial_tree", 1, 64, [values, n])[0][0] == values[:n].sum()


def test_threads_part_after_a_barrier_that_the_block_could_have_returned_before(tmp_path):
    text = """__global__ void k(int* data, int n) {
        const int t = threadIdx.x;
        __syncthreads();
        if (n == 0) { data[t] = -1; return; }
        if (t < 32) { data[t] = 1; return; }
        data[t] = 2 + __syncthreads_and(n);
    }"""
    out, _ = run_kernel(transpile.load(write(tmp_path, text), to="opencl"), "k", 1, 64, [np.zeros(64, np.int32), 1])
    assert out.tolist() == [1] * 32 + [3] * 32
