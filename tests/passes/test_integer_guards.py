"""Shifts, remainders and conversions give NVIDIA's answers, and ordinary code gets no guard."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

SOURCE = """
__global__ void shifts(const int* counts, int* out)
{
    int n = counts[threadIdx.x], *mine = out + 5 * threadIdx.x;
    mine[0] = 3u << n;
    mine[1] = -8 >> n;
    mine[2] = 0x80000000u >> n;
    mine[3] = (1ull << n) >> 32;
    mine[4] = 5;
    mine[4] <<= n;
}

__global__ void truncations(const float* x, int* out)
{
    int* mine = out + 3 * threadIdx.x;
    mine[0] = x[threadIdx.x];
    mine[1] = (unsigned)x[threadIdx.x];
    mine[2] = 1;
    mine[2] *= x[threadIdx.x];
}
"""


@pytest.fixture(scope="module", params=["opencl", "metal"])
def module(request, tmp_path_factory):
    return transpile.load(write(tmp_path_factory.mktemp("guards"), SOURCE), request.param)


def test_a_long_shift_empties_the_value(module):
    out = run_kernel(module, "shifts", 1, 4, (np.array([1, 32, 64, -1], np.int32), np.zeros((4, 5), np.int32)))[1]
    assert out.tolist() == [[6, -4, 2**30, 0, 10], [0, -1, 0, 1, 0], [0, -1, 0, 0, 0], [0, -1, 0, 0, 0]]


def test_a_float_saturates(module):
    x = np.array([-2.5, 1e20, -1e20, np.nan], np.float32)
    out = run_kernel(module, "truncations", 1, 4, (x, np.zeros((4, 3), np.int32)))[1]
    assert out.tolist() == [[-2, 0, -2], [2**31 - 1, -1, 2**31 - 1], [-(2**31), 0, -(2**31)], [0, 0, 0]]


NEEDS_NO_GUARD = [
    "*out = *out << (n & 31);",
    "*out = 1 << threadIdx.x % 32;",
    "for (int i = 0; i < 32; ++i) *out += n >> i;",
    "for (int i = 31; i >= 0; i -= 2) *out += n >> i;",
    "int t = threadIdx.x; const int lane = t % 32; *out = n << lane;",
    "for (int i = threadIdx.x; i < n; i += 64) *out += i % 7;",
    "for (int s = 16; s > 0; s /= 2) *out += n >> s;",
]
NEEDS_A_GUARD = [
    "*out = 1 << n % 32;",
    "*out = 1 << threadIdx.x;",
    "for (int i = 0; i <= 32; ++i) *out += n >> i;",
    "for (int i = 0; i < 32; ++i) { i += n; *out += n >> i; }",
    "for (unsigned i = 31; i >= 0; --i) *out += n >> i;",
    "int i = 0; for (; i < 32; ++i) {} *out = n >> i;",
    "int i = 1, *p = &i; *p = n; *out = 1 << i;",
    "int i = blockIdx.x * blockDim.x; *out = i % 7;",
    "int i = 4; i /= 2; i -= 3; *out = i % 7;",
]


def test_guards_are_only_where_they_may_matter(tmp_path):
    bodies = [*NEEDS_NO_GUARD, *NEEDS_A_GUARD]
    source = "\n".join(f"__global__ void k{i}(int* out, int n) {{ {body} }}" for i, body in enumerate(bodies))
    kernels = transpile.port(write(tmp_path, source), "metal").source.split("\nkernel ")[1:]
    guarded = [body for body, text in zip(bodies, kernels, strict=True) if "shift_" in text or "signed_mod" in text]
    assert guarded == NEEDS_A_GUARD
