# ruff: noqa: RUF001
"""What a port looks like. Set UPDATE_SNAPSHOTS=1 to accept a change, and read the difference before keeping it."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.support import CONFORMANCE, run_kernel, write
from transpile.core.target import SUFFIXES
from transpile.runtimes import open_device
from transpile.runtimes.module import Module

SNAPSHOTS = Path(__file__).parent / "snapshots"
CASES = [
    "basics/matmul-tiled",
    "language/constant-filter-table",
    "language/extern-shared-carved",
    "language/goto-early-exit",
    "language/names-reserved-keywords",
    "language/runtime-pointer-select",
    "language/struct-pointer-view",
]


@pytest.mark.parametrize("to", ["opencl", "metal"])
@pytest.mark.parametrize("case", CASES)
def test_snapshot(case, to):
    source = transpile.port(CONFORMANCE / case / "kernel.cu", to).source
    snapshot = SNAPSHOTS / (Path(case).name + SUFFIXES[to])
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(source, encoding="utf-8")
    assert source == snapshot.read_text(encoding="utf-8")


def test_header_names_the_file_and_a_changed_kernel(tmp_path):
    path = write(tmp_path, "__global__ void dot(int* out) { *out = 1; }", name="é.cu")
    port = transpile.port(path, "opencl")
    assert port.source.startswith("// Ported from é.cu to OpenCL")
    assert "//   dot_  dot\n" in port.source
    assert str(tmp_path) not in port.source
    assert [(kernel.name, kernel.entry) for kernel in port.program.kernels] == [("dot", "dot_")]


def test_each_line_knows_where_it_came_from(tmp_path):
    path = write(
        tmp_path, "__global__ void k(int* out)\n{\n    if (*out) {\n\n        out[1] = 1; out[2] = 2;\n    }\n}"
    )
    program = transpile.port(path, "metal").program
    lines = {text.strip(): span.line for text, span in zip(program.source.splitlines(), program.lines, strict=True)}
    assert (lines["if (*out) {"], lines["out[2] = 2;"]) == (3, 5)


def test_a_sum_of_many_doubles_nests_no_deeper_than_compilers_allow(tmp_path):
    terms = " + ".join(f"x[{i % 3}]" for i in range(600))
    module = transpile.load(write(tmp_path, f"__global__ void k(double* x) {{ x[0] = {terms}; }}"), "metal")
    assert run_kernel(module, "k", 1, 1, (np.array([1.0, 2.0, 4.0]),))[0][0] == 1400
    assert max(map(len, module.program.source.splitlines())) <= 120


def test_printf_and_assert_print_on_opencl_with_no_status_buffer(tmp_path, capfd):
    source = r"""
    #include <cassert>
    #include <cstdio>
    __global__ void k(int* out, float x, long long big)
    {
        out[1] = printf("%s %5.2f %lld %zu%%\n", "??/", x, big, sizeof(int));
        assert(out[0]++ == 1);
        out[0] = 9;
    }
    """
    module = Module(transpile.port(write(tmp_path, source), "opencl").program, open_device("opencl"), {})
    assert run_kernel(module, "k", 1, 1, (np.zeros(2, np.int32), 1.5, 2**40))[0].tolist() == [1, 4]
    assert capfd.readouterr().out == f"??/  1.50 {2**40} 4%\nkernel.cu:7: assertion failed\n"


@pytest.mark.parametrize("to", ["opencl", "metal"])
def test_letters_outside_ascii_are_transliterated(tmp_path, to):
    source = "__global__ void étape(int* out, int α, int alpha, int 値) { *out = α - alpha * 値; }"
    module = transpile.load(write(tmp_path, source), to)
    kernel = module.get_function("étape").kernel
    assert (kernel.entry, [b.name for b in kernel.bindings]) == ("etape", ["out", "alpha_", "alpha", "u5024"])
    assert run_kernel(module, "étape", 1, 1, (np.zeros(1, np.int32), 7, 2, 3))[0][0] == 1


def test_a_value_from_the_command_line_can_still_be_set(tmp_path):
    path = write(tmp_path, "__global__ void k(fp* x) { *x = COUNT; }")
    source = transpile.port(path, "opencl", defines=["COUNT=3", "fp=float"]).source
    assert "#ifndef COUNT\n#define COUNT 3\n#endif" in source
    assert "__global fp* x" in source


def test_a_partial_port_names_the_kernels_that_it_lacks(tmp_path):
    path = write(tmp_path, "__global__ void k(int* x) { *x = 1; }\n__global__ void timed(int* x) { *x = clock(); }")
    program = transpile.port(path, "metal", partial=True).program
    assert "These kernels of the original are missing:\n//   timed: " in program.source
    assert program.lines[program.source.splitlines().index("    *x = 1;")].line == 1


def test_the_authors_forms_survive(tmp_path):
    source = r"""
    #define F2(A, i) ((float2*)(A))[i]
    __global__ void k(float* x, double* y, int n) {
        __shared__ float tile[2];
        F2(tile, 0) = F2(x, 0);
        double sum = y[0];
        sum *= 3;
        float w = 1;
        if (n) {  // why
            float w = tile[1];
            x[0] = w + (n * w);
        }
    #ifdef LOUD
        sum = 0;
    #endif
        printf("%d\n", n);
        y[0] = sum + w;
    }
    """
    module = Module(transpile.port(write(tmp_path, source), "metal").program, open_device("metal"), {})
    x, y, _ = run_kernel(module, "k", 1, 1, (np.array([0, 2], np.float32), np.array([5.0]), 3))
    assert (x[0], y[0]) == (8, 16)
    kept = "F2(threadgroup, tile, 0)", "sum *= 3", "{  // why", "w + (n * w)", "#if on LOUD", 'tp_printf("%d\\n", n);'
    assert [text for text in kept if text not in module.program.source] == []


@pytest.mark.parametrize("to", ["opencl", "metal"])
def test_a_library_and_a_template_leave_short_names(tmp_path, to):
    source = """
    #include <cooperative_groups.h>
    template <typename T, int N> struct Pack { T items[N]; };
    __global__ void k(float* x, int pitch) {
        Pack<float, 2> pack = {{1, 2}};
        float* row = (float*)((char*)x + pitch);
        row[cooperative_groups::this_thread_block().thread_rank()] = pack.items[1] + threadIdx.y;
    }
    """
    module = transpile.load(write(tmp_path, source), to)
    assert run_kernel(module, "k", 1, (2, 2), (np.zeros(5, np.float32), 4))[0].tolist() == [0, 2, 2, 3, 3]
    assert "Pack pack" in module.program.source
    assert re.search(r"row\[(thread_rank|tp_local_linear_id\(\))\]", module.program.source)
