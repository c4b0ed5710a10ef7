"""`printf`, `assert` and `__trap` reach the host that launches, and a failure stops its thread."""

import numpy as np
import pytest

import transpile
from tests.support import marked_line, write
from transpile.core import status
from transpile.runtimes.base import LaunchFailed

SOURCE = r"""
#include <cassert>
#include <cstdio>
__device__ int& at(int* p, int i, int n) { assert(i < n); return p[i]; }  // helper
__device__ int twice(int* p, int i, int n) { return n > 0 && at(p, i, n) ? 2 * at(p, i, n) : -1; }

__global__ void nested(int* y, int n)
{
    __shared__ int s[8];
    s[threadIdx.x] = twice(y, threadIdx.x, n);
    __syncthreads();
    y[threadIdx.x] = s[threadIdx.x];
}

__global__ void traps(int* y, int n)
{
    for (int i = 0; i < 2; ++i)
        switch (threadIdx.x / n) {
        case 0: break;
        default: __trap();  // trap
        }
    y[threadIdx.x] = 2;
}

__global__ void prints(int* y, float f, double d, long long big)
{
    const char own[] = {'o', 'w', 'n', '!', 0};
    y[0] = printf("%*d|%-5s|%s|%.2f|%.17g|%lld|%#x|%c|%hhu|100%%\n",
                  4, -7, y[0] ? "ab" : "", own, f, d, big, 255, 'z', 257);
}

__global__ void floods() { printf("%d\n", threadIdx.x); }
__global__ void quiet(int* y) { assert(sizeof(int) == 4); *y = 1; }
"""


@pytest.fixture(scope="module", params=["opencl", "metal"])
def module(request, tmp_path_factory):
    return transpile.load(write(tmp_path_factory.mktemp("reports"), SOURCE), request.param)


@pytest.mark.parametrize(("kernel", "mark"), [("nested", "helper"), ("traps", "trap")])
def test_a_failure_stops_its_thread_and_fails_the_launch(module, kernel, mark):
    y = np.ones(8, np.int32)
    with pytest.raises(LaunchFailed, match=r"thread \(7, 0, 0\)") as failure:
        module.get_function(kernel)(1, 8, (y, 7))
    assert failure.value.diagnostics[0].span.line == marked_line(SOURCE, mark)
    assert y.tolist() == [2] * 7 + [1]
    module.get_function(kernel)(1, 8, (y, 8))


def test_printf_gives_what_the_c_library_would(module, capsys):
    y = np.ones(1, np.int32)
    module.get_function("prints")(1, 1, (y, 1.5, 0.1, -(2**40)))
    assert capsys.readouterr().out == f"  -7|ab   |own!|1.50|0.10000000000000001|{-(2**40)}|0xff|z|1|100%\n"
    assert y[0] == 10


def test_output_past_the_buffer_is_dropped_whole(module, capsys, monkeypatch):
    monkeypatch.setattr(status, "PRINT_BYTES", 4 * (3 * 5 + 2))
    module.get_function("floods")(1, 32, ())
    printed = capsys.readouterr()
    assert len(printed.out.split()) == 5
    assert "the rest is lost" in printed.err


def test_only_kernels_that_report_get_the_buffer_and_only_on_request(module):
    def with_status(program):
        return {k.name for k in program.kernels if any(binding.origin.kind == "status" for binding in k.bindings)}

    assert with_status(module.program) == {"nested", "traps", "prints", "floods"}
    assert not with_status(transpile.port(module.program.path, module.program.language, partial=True).program)
