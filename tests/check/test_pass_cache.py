"""A pass is remembered only while nothing that it came from changes."""

from dataclasses import replace

import numpy as np
import pytest

import transpile
from tests.support import write
from transpile.check import CheckSettings, check_file, reports
from transpile.options import Options

SETTINGS = CheckSettings(device="emulator")
SOURCE = '#include "step.h"\n__global__ void add(int* y) { y[threadIdx.x] += y[threadIdx.x] < 100 ? STEP : EXTRA; }\n'
LAUNCHES = '[[launch]]\nkernel = "add"\ngrid = 1\nblock = 4\nargs.y.file = "y.npy"\n'


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, SOURCE)
    write(tmp_path, "#define STEP 7\n#ifndef EXTRA\n#define EXTRA 9\n#endif\n", "step.h")
    write(tmp_path, LAUNCHES, "kernel.launch.toml")
    np.save(tmp_path / "y.npy", np.arange(4, dtype=np.int32))
    return tmp_path


def check(folder, settings=SETTINGS, port=None, **options):
    [result] = check_file(folder / "kernel.cu", Options(**options), ["opencl"], settings, port and {"opencl": port})
    return result


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_an_unchanged_pass_is_remembered_and_says_so(folder):
    first, second = check(folder), check(folder)
    assert first.passed
    assert first == second
    assert "remembered" not in reports.headline(first)
    assert "remembered" in reports.headline(second)
    assert not check(folder, replace(SETTINGS, rerun=True)).remembered


def test_each_input_is_part_of_what_is_remembered(folder):
    assert check(folder).passed
    assert not check(folder, replace(SETTINGS, seed=1)).remembered
    assert not check(folder, defines=("EXTRA=3",)).remembered
    assert check(folder, replace(SETTINGS, require_hardware=True)).verdict == "not run"
    edit(folder / "step.h", "7", "8")
    assert not check(folder).remembered
    edit(folder / "kernel.cu", "100", "101")
    assert not check(folder).remembered
    assert check(folder).remembered
    edit(folder / "kernel.launch.toml", "block = 4", "block = 5")
    assert check(folder).verdict == "inconclusive"


def test_an_edit_runs_again_only_the_kernels_that_it_reaches(tmp_path):
    source = write(
        tmp_path,
        """__constant__ int table[2] = {3, 4};
        __device__ int twice(int x) { return 2 * x; }
        __global__ void calls(int* y) { y[threadIdx.x] = twice(y[threadIdx.x]); }
        __global__ void looks_up(int* y) { y[threadIdx.x] = table[y[threadIdx.x] & 1]; }
        """,
    )

    def remembered():
        results = check_file(source, Options(), ["opencl"], SETTINGS)
        assert all(result.passed for result in results)
        return [(result.kernel, result.span.line) for result in results if result.remembered]

    assert remembered() == []
    edit(source, "2 * x", "\n3 * x")
    assert remembered() == [("looks_up", 5)]
    edit(source, "{3, 4}", "{3, 5}")
    assert ("looks_up", 5) not in remembered()


def test_a_wrong_port_is_caught_once_its_data_reaches_the_fault(folder):
    port = write(folder, transpile.port(folder / "kernel.cu", to="opencl").source, "kernel.cl")
    assert check(folder, port=port).passed
    edit(port, ": EXTRA", ": 0")
    assert not check(folder, port=port).remembered
    assert check(folder, port=port).remembered
    np.save(folder / "y.npy", np.arange(200, 204, dtype=np.int32))
    results = [check(folder, port=port) for _ in range(2)]
    assert [(result.verdict, result.remembered) for result in results] == [("different", False)] * 2


def test_a_port_that_has_gone_does_not_pass(folder):
    port = write(folder, transpile.port(folder / "kernel.cu", to="opencl").source, "kernel.cl")
    assert check(folder, port=port).passed
    port.unlink()
    assert check(folder, port=port).verdict == "not run"


def test_a_port_is_built_again_when_a_header_of_its_own_changes(folder):
    header = write(folder, "#define MORE 7\n", "more.h")
    text = f'#include "{header.as_posix()}"\nkernel void add(global int* y) {{ y[get_local_id(0)] += MORE; }}\n'
    port = write(folder, text, "kernel.cl")
    assert check(folder, port=port).passed
    edit(header, "7", "8")
    assert check(folder, port=port).verdict == "different"
