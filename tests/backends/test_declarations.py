"""Names and declarators that a port keeps, or must spell with care."""

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write


@pytest.mark.parametrize("to", ["opencl", "metal"])
def test_a_variable_hides_one_that_its_scope_has_used(tmp_path, to):
    text = """__global__ void k(int* out, int n) {
    for (int i = 0; i < n; i++) { int twice = 2 * n; int n = twice + i, _Out = n; out[i] = _Out; }
    int Out = n; out[2] = Out;
}"""
    module = transpile.load(write(tmp_path, text), to)
    assert run_kernel(module, "k", 1, 1, (np.zeros(3, np.int32), 2))[0].tolist() == [4, 5, 2]
    assert "_2" not in module.program.source.partition("kernel void")[2]


def test_metal_builds_a_constant_pointer_to_an_array(tmp_path):
    text = """typedef unsigned long long (*Rows)[4];
__constant__ Rows table;
__global__ void k() { (*table)[threadIdx.x] = 1; }"""
    assert transpile.load(write(tmp_path, text), "metal").get_function("k")
