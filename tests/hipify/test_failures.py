"""A trap or a failed assertion stops a HIP port's thread, and `NDEBUG` turns assertions off, as in CUDA."""

import numpy as np
import pytest

import transpile
from tests.hipify.hipcc import build_with_hipcc
from tests.support import need, run_kernel, write
from transpile.runtimes import hip
from transpile.runtimes.base import LaunchFailed

SOURCE = """
__global__ void trapped(int* p, int n) { if (n) __trap(); *p = 1; }
__global__ void asserted(int* p, int n) { assert(!n), *p = 1; }
#define NDEBUG
#include <cassert>
__global__ void released(int* p, int n) { assert(!n); *p = 1; }
"""


@pytest.mark.parametrize("to", ["cuda", "hip"])
def test_failures_reach_the_caller(tmp_path, to):
    module = transpile.load(write(tmp_path, SOURCE), to, device="emulator")
    assert run_kernel(module, "released", 1, 1, [np.zeros(1, np.int32), 1])[0] == 1
    for kernel in ("trapped", "asserted"):
        with pytest.raises(LaunchFailed) as failure:
            run_kernel(module, kernel, 1, 1, [np.zeros(1, np.int32), 1])
        assert failure.value.kind == "assert"


def test_ndebug_as_a_setting(tmp_path):
    path = write(tmp_path, "__global__ void k(int* p) { assert(not_declared); *p = 1; }")
    for to in ("cuda", "hip"):
        module = transpile.load(path, to, device="emulator", defines=["NDEBUG"])
        assert run_kernel(module, "k", 1, 1, [np.zeros(1, np.int32)])[0] == 1
    port = transpile.port(path, "hip", defines=["NDEBUG"])
    build_with_hipcc(tmp_path, port.source, "-std=c++17", "-fsyntax-only")
    assert need(hip.compile_for_real(port.program), "ROCm")


def test_rocm_compiles_an_assertion_that_is_an_expression(tmp_path):
    assert need(hip.compile_for_real(transpile.port(write(tmp_path, SOURCE), "hip").program), "ROCm")
