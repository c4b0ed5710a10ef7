"""Measures software doubles against hardware ones, and the math library against mpmath. From the repository's top:

    python -m tools.measure_arithmetic [--to opencl] [--operands N] [--samples N]

The exit status is 1 if any bit of an operation differs, or any function exceeds CUDA's documented error.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from tests.passes.lower_fp64 import accuracy
from transpile import ir

BATCH = 250_048


def measure(folder: Path, target: str, operands: int, samples: int) -> bool:
    random = np.random.default_rng(0)
    modules = accuracy.arithmetic_modules(folder, target, software_fp64=True)
    batches = -(-operands // BATCH)
    wrong: Counter[str] = Counter()
    for _ in range(batches):
        wrong.update(accuracy.arithmetic_mismatches(modules, random, BATCH))
    for name, count in wrong.items():
        print(f"{name:20} {count} of {batches * BATCH} differ")
    passed = not wrong.total()
    for real in (ir.F64, ir.F32):
        errors = accuracy.math_errors(folder, real, target, random, samples, software_fp64=True)
        for name, (ulps, point, bound) in errors.items():
            beyond = f"  EXCEEDED at {point}" if ulps > bound else ""
            print(f"{name + 'f' * (real == ir.F32):20} {ulps} ulp at worst in {samples}; CUDA allows {bound:g}{beyond}")
            passed &= not beyond
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--to", choices=("metal", "opencl"), default="metal")
    parser.add_argument("--operands", type=int, default=10_000_000)
    parser.add_argument("--samples", type=int, default=4096, help="for each function; a multiple of 32")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not measure(Path(scratch), given.to, given.operands, given.samples))
