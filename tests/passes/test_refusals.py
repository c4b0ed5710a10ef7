"""What OpenCL and Metal cannot do is refused or reported at its line, and the file's other kernels are still ported."""

import pytest

import transpile
from tests.support import marked_line, write

SOURCE = r"""
#include <cassert>
#include <cstdio>
__constant__ int table[4];
union Either { int* pointer; long long bits; };  // E0412
__global__ void fine(int* out) { assert(sizeof(int) == 4); out[0] = 1; }
__global__ void format(int* out) { printf("%*d", out[0], out[1]); }  // E0402
__global__ void large(int* out) { __shared__ int s[9000]; s[0] = 1; out[0] = s[0]; }  // W0411
__global__ void in_union(Either e) { *e.pointer = 1; }
__global__ void escapes(int** out) { __shared__ int s; out[0] = &s; }  // E0420
__global__ void writes(int* out) { int* p = table; p[out[0]] = 1; }  // E0421
__global__ void moves(int* o) { int x, i = 0, *p[2] = {o, &x}; p[i++] += 0; *p[0] = i; }  // E0422
__global__ void prints(int* out) { printf("%d\n", out[0]++); }  // W0401
__global__ void asserts(int* out) { assert(out[0] > 0); }  // W0403
"""


@pytest.mark.parametrize(
    ("to", "codes"),
    [
        ("opencl", ["E0402", "E0412", "E0420", "E0421", "E0422", "W0403"]),
        ("metal", ["W0411", "E0412", "E0420", "E0421", "E0422", "W0401", "W0403"]),
    ],
)
def test_each_is_reported_at_its_line(tmp_path, to, codes):
    port = transpile.port(write(tmp_path, SOURCE), to, partial=True)
    found = {(d.code, d.span.line) for d in port.diagnostics}
    assert found >= {(code, marked_line(SOURCE, code)) for code in codes}
    assert {code for code, _ in found} == set(codes)
    assert all(d.hint for d in port.diagnostics)
    assert {"fine", "prints", "asserts"} <= {kernel.name for kernel in port.program.kernels}


def test_a_buffers_first_value_must_be_a_known_number(tmp_path):
    source = """
    __device__ int undefined = 0.0f / 0.0f;
    __global__ void greets(int* out) { out[0] = undefined; }
    __global__ void fine(int* out) { out[0] = 1; }
    """
    port = transpile.port(write(tmp_path, source), "opencl", partial=True)
    assert [(d.code, d.span.line) for d in port.diagnostics] == [("E0410", 2)]
    assert [kernel.name for kernel in port.program.kernels] == ["fine"]
