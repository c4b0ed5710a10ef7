"""Each kernel in `kernels/` gives the same integers as a port as it does when a C++ compiler builds the original."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.support import run_kernel

FOLDER = Path(__file__).parent / "kernels"
THREADS, ROW, UNWRITTEN = 4, 96, -77777
CASES = [
    (path.name, kernel)
    for path in sorted(FOLDER.glob("*.cu"))
    for kernel in re.findall(r"^TEST\((\w+)\)", path.read_text(), re.MULTILINE)
]


@cache
def loaded(file, target):
    return transpile.load(FOLDER / file, to=target, device="emulator")


def results(file, kernel, target, seed):
    inputs = np.random.default_rng(seed).integers(0, 12, 8 * THREADS, dtype=np.int32)
    outputs = np.full(THREADS * ROW, UNWRITTEN, np.int32)
    rows = run_kernel(loaded(file, target), kernel, (1,), (THREADS,), (inputs, outputs))[1].reshape(THREADS, ROW)
    assert (rows[:, 0] != UNWRITTEN).all() and (rows[:, -1] == UNWRITTEN).all()
    return [row[row != UNWRITTEN].tolist() for row in rows]


@pytest.mark.parametrize("target", ["opencl", "metal"])
@pytest.mark.parametrize(("file", "kernel"), CASES)
def test_port_matches_original(file, kernel, target):
    for seed in range(3):
        assert results(file, kernel, target, seed) == results(file, kernel, "cuda", seed)
