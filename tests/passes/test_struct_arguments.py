"""A struct from a thread's own array, passed by value."""

import numpy as np

import transpile
from tests.support import run_kernel, write

SOURCE = """
struct Date { int day, month; };
__device__ int later(Date date) { return ++date.day + date.month; }
__device__ int twice(Date* dates, int i) { return later(dates[i]) + later(dates[i]) + later(dates[0]); }
__global__ void k(int* x) {
    Date dates[2] = {{1, 10}, {2, 20}};
    *x = twice(dates, *x);
}
"""


def test_it_is_copied_only_where_its_place_varies(tmp_path):
    module = transpile.load(write(tmp_path, SOURCE), "opencl")
    assert run_kernel(module, "k", 1, 1, (np.ones(1, np.int32),))[0] == 23 + 23 + 12
    assert module.program.source.count("later((Date)") == 2
