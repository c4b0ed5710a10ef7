"""What only a kernel's own body can hold, or the original cannot be run for without a GPU."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

SOURCE = r"""
__global__ void lanes(unsigned* out) {
    unsigned lane, below, from;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm("mov.u32 %0, %%lanemask_lt;\n" : "=r"(below));
    asm("mov.u32 %0, " "%%lanemask_ge;" : "=r"(from));
    asm volatile("" ::: "memory");
    if (threadIdx.x == 63) asm("exit;");
    out[3 * threadIdx.x] = lane, out[3 * threadIdx.x + 1] = below, out[3 * threadIdx.x + 2] = from;
}

template <int N> __global__ void reverse(int* data) {
    constexpr int LAST = N - 1;
    __shared__ int staged[N], spare[LAST + 1];
    auto mirrored = [](int i) { return staged[LAST - i]; };
    staged[threadIdx.x] = spare[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = mirrored(threadIdx.x) * 100 + spare[0];
}

__global__ void count_launches(int* out) {
    static int launches = 10;
    *out = ++launches;
}
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("scope"), SOURCE)
    return transpile.load(path, to="opencl", device="emulator", instantiate=["reverse<4>"])


def test_ptx_that_reads_lane_registers(module):
    (out,) = run_kernel(module, "lanes", (1,), (64,), (np.zeros(192, np.uint32),))
    expected = [[t % 32, (1 << t % 32) - 1, (1 << 32) - (1 << t % 32)] for t in range(63)]
    assert out.reshape(64, 3).tolist() == [*expected, [0, 0, 0]]


def test_a_lambda_uses_its_kernels_shared_array_and_constants(module):
    (data,) = run_kernel(module, "reverse<4>", (1,), (4,), (np.array([1, 2, 3, 4], np.int32),))
    assert data.tolist() == [401, 301, 201, 101]


def test_a_static_local_lasts_between_launches(module):
    seen = [run_kernel(module, "count_launches", (1,), (1,), (np.zeros(1, np.int32),))[0][0] for _ in range(2)]
    assert seen == [11, 12]


def test_a_local_that_only_holds_a_literal_is_a_format(tmp_path, capfd):
    text = """
        __global__ void held(int n) { const char* format = "%d %s\\n"; char s[] = "bins"; printf(format, n, s); }
        __global__ void changed(int n) { const char* format = "a"; if (n) format = "b"; printf(format); }"""
    module = transpile.load(write(tmp_path, text), to="metal")
    module.get_function("held")(1, 1, (3,))
    assert capfd.readouterr().out == "3 bins\n"
    with pytest.raises(transpile.Refused, match="E0201"):
        module.get_function("changed")
