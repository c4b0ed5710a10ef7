"""Sums whose constants alone are doubles keep every bit, and need no software doubles on the way."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write

OF_BYTES = [
    "(unsigned char)(0.92 * a + 0.08 * b)",
    "(unsigned char)(0.299 * a + 0.587 * b + 0.114 * (a & b))",
    "(int)(0.7 * (a - b) - 0.3 * b + 0.5)",
    "(unsigned)(a * 1.1)",
    "(float)(0.92 * a + 0.24 * (b - a))",
    "(float)(a - 0.3 * b)",
]
OF_FLOATS = [
    "(float)(x * 0.1)",
    "(float)(0.92 * x + 0.08 * y)",
    "(float)(x - 0.3)",
    "(float)(1e-3 * x - y + 0.7 * x - 1.1)",
    "(float)(-0.3 * x - 0.1 * y)",
    "(float)(x / 0.7)",
    "(float)(x / -123456.789)",
]
LEFT_ALONE = ["(unsigned)(0.7 * (a - b))", "(float)(-0.3 * a)", "(int)(1e-9 * a + 1e9 * b)", "(float)(1e-60 * x + y)"]
COUNT = 1 << 16


def kernel(expressions):
    stores = "".join(f"out[{row} * {COUNT} + i] = {code};\n" for row, code in enumerate(expressions))
    return f"""__global__ void k(const float* in, double* out) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        unsigned char a = i, b = i >> 8;
        float x = in[i], y = in[{COUNT} + i];
        {stores}}}"""


def floats():
    random = np.random.default_rng(0)
    any_bits = random.integers(0, 2**32, (2, COUNT), np.uint32).view(np.float32)
    plain = random.normal(size=(2, COUNT)).astype(np.float32)
    whole = random.integers(-3, 4, (2, COUNT)) * random.choice(np.float32([0.0, 1, 10, 2**-130]), (2, COUNT))
    cancelling = np.stack([plain[0], plain[0] * np.float32(-11.5)])
    return np.choose(random.integers(0, 4, COUNT), [any_bits, plain, whole.astype(np.float32), cancelling])


@pytest.mark.parametrize("to", ["metal", "opencl"])
def test_every_bit_is_that_of_doubles(tmp_path, to):
    expressions = OF_BYTES + OF_FLOATS + LEFT_ALONE
    path, args = write(tmp_path, kernel(expressions)), [floats(), np.zeros((len(expressions), COUNT))]
    sides = transpile.load(path, "cuda"), transpile.load(path, to, software_fp64=True)
    wanted, got = (run_kernel(side, "k", COUNT // 256, 256, args)[1] for side in sides)
    wrong = (wanted.view(np.uint64) != got.view(np.uint64)) & ~(np.isnan(wanted) & np.isnan(got))
    assert {code: int(row.sum()) for code, row in zip(expressions, wrong, strict=True) if row.any()} == {}


def test_such_sums_leave_no_slow_arithmetic_to_note(tmp_path):
    source = kernel(OF_BYTES + OF_FLOATS).replace("double* out", "float* out")
    assert transpile.port(write(tmp_path, source), "metal").diagnostics == ()
