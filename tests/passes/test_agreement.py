"""Each kernel in `kernels/` gives the same bytes as its original, on every target that is printed from the IR."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.support import need, run_kernel

FILES = sorted((Path(__file__).parent / "kernels").glob("*.cu"))
KERNELS = [(path, name) for path in FILES for name in re.findall(r"__global__ void (\w+)", path.read_text("utf-8"))]

load = cache(transpile.load)


def outputs(path, name, to):
    values = np.random.default_rng(7).integers(-5000, 5000, 64, dtype=np.int32)
    return run_kernel(load(path, to), name, 1, 32, (values, np.zeros(64, np.int32)), shared_mem=256)[1]


@pytest.mark.parametrize("to", ["opencl", "metal"])
@pytest.mark.parametrize(("path", "name"), KERNELS, ids=[name for _, name in KERNELS])
def test_port_agrees_with_original(path, name, to):
    expected = outputs(path, name, "cuda")
    assert expected.any()
    np.testing.assert_array_equal(outputs(path, name, to), expected)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_opencl_compiles_without_a_warning(path):
    clang = need(shutil.which("clang") or shutil.which("clang-15"), "clang")
    command = [clang, "-x", "cl", "-cl-std=CL1.2", "-fsyntax-only", "-"]
    result = subprocess.run(command, input=transpile.port(path, "opencl").source, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, "")
