"""The user's macros stay macros, and mean what they did."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

SOURCE = r"""
#define REAL float
#define PAIR float2
#define SQR(a) ((a) * (a))  // No side effects, please.
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define max(a, b) ((a) < (b) ? (b) : (a))
#define LOOSE(a, b) a + b
#define TWICE(a) a + a
#define AT(i) out[(i) + 8]
#define FIRST(v) (v).x
#define HALF(v) (__fdividef(v, 2.0f))
#define LANE (threadIdx.x & 3)
#define AS(type, p) (*(type*)(p))
#define SWAP(a, b) do { int t = a; a = b; b = t; } while (0)
#define BUMP(i) out[i] += 1; out[i] *= 2;
#define EACH(i, n) for (int i = threadIdx.x; i < (n); i += blockDim.x)
#define LEAVE_IF(c) if (c) return
typedef int2 Cell;

__device__ REAL area(REAL side, PAIR scale) { return SQR(side + 1) * FIRST(scale); }

__global__ void k(int* out, Cell* cells, int n)
{
    int p = n, q = -2;
    out[0] = -SQR(n + 1);
    out[1] = MAX(MAX(p, q), SQR(3)) + MAX(n, 1u) + max(p, 7);
    out[2] = 2 * LOOSE(n, 5) + LOOSE(1, n) + (TWICE(n));
    out[3] = (int)HALF(area(n, make_float2(4, 0))) + LANE;
    AT(0)++;
    AT(n - 2) = AS(int, &cells[0].y) + AS(short, &cells[0].x) + FIRST(make_int2(p, q));
    if (n > 2) SWAP(p, q);
    else q = 0;
    out[4] = 10 * p + q;
    if (n < 0) BUMP(5)
    EACH(j, 2) { out[6 + j] = j + 1; }
    LEAVE_IF(n == 3);
    out[0] = 0;
}
"""


@pytest.fixture(scope="module", params=["opencl", "metal"])
def module(request, tmp_path_factory):
    return transpile.load(write(tmp_path_factory.mktemp("macros"), SOURCE), request.param)


def test_results(module):
    out = run_kernel(module, "k", 1, 1, (np.ones(10, np.int32), np.array([[65537, 20]], np.int32), 3))[0]
    assert out.tolist() == [-16, 19, 21, 32, -17, 2, 1, 2, 2, 24]


@pytest.mark.parametrize(
    "kept",
    [
        "typedef float REAL;",
        "REAL area(REAL side, PAIR scale)",
        "Cell* cells",
        "#define SQR(a) ((a) * (a)) // No side effects, please.",
        "return SQR(side + 1) * ",
        "out[0] = -SQR(n + 1);",
        "MAX(MAX(p, q), SQR(3))",
        "2 * n + 5 + ",
        "#define LANE (",
        "AT(0)++; AT(n - 2) =",
        "if (n > 2) { SWAP(p, q); } else {",
        "#define EACH(i, n) for (int i = ",
        "EACH(j, 2) { out[6 + j] = j + 1; }",
        "LEAVE_IF(n == 3);",
    ],
)
def test_port_keeps(module, kept):
    assert kept in " ".join(module.program.source.split())
