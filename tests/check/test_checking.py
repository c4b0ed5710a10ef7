"""What a check says when something other than the port is at fault, and how to run it again."""

import os
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.support import ROOT, write
from transpile.check import CheckSettings, check_file, checking, ports
from transpile.check.checking import FileCheck
from transpile.check.evidence import gather
from transpile.check.jobs import Job, crashed
from transpile.core.diagnostics import InputError
from transpile.options import Options
from transpile.pipeline import porting
from transpile.project.discovery import find_sources
from transpile.project.workers import map_in_workers
from transpile.runtimes import background, open_device
from transpile.runtimes.emulator.opencl import OpenClEmulator

SETTINGS = CheckSettings(device="emulator")
SOURCE = """\
struct Node { Node* next; int value; };
__global__ void follow(const Node* nodes, int* y) {
    for (auto n = nodes + threadIdx.x; n; n = n->next) y[threadIdx.x] += n->value;
}
__global__ void fill(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 12345; }
"""


def checked(folder, kernel):
    (result,) = check_file(write(folder, SOURCE), Options(), ["opencl"], replace(SETTINGS, kernels=(kernel,)), {})
    return result


def test_an_array_of_pointers_is_guessed(tmp_path):
    assert checked(tmp_path, "follow").verdict == "equivalent"


class MiscompilingDriver(OpenClEmulator):
    def __init__(self):
        super().__init__()
        self.kind, self.name, self.description = "cpu", "faulty", "a faulty driver"

    def build(self, program):
        return super().build(replace(program, source=program.source.replace("12345", "54321")))


def test_a_port_is_not_blamed_for_a_cpu_drivers_fault(tmp_path, monkeypatch):
    driver = MiscompilingDriver()
    monkeypatch.setattr(ports, "open_device", lambda *args, isolated=False: driver if isolated else open_device(*args))
    result = checked(tmp_path, "fill")
    assert (result.verdict, [d.code for d in result.diagnostics]) == ("inconclusive", ["E0939"])
    assert "`faulty`" in result.diagnostics[0].hint


def die(job):
    os._exit(3)


def test_a_check_whose_process_dies_fails_at_its_file(tmp_path):
    paths = [write(tmp_path, SOURCE, name) for name in ("a.cu", "b.cu")]
    jobs = [Job(file, ("opencl",), {}, SETTINGS) for file in find_sources(paths, {})]
    found = [
        (each.status, d.code, d.span.file) for each in map_in_workers(die, jobs, crashed) for d in each.diagnostics
    ]
    assert sorted(found) == [(1, "E0936", str(path)) for path in paths]


def test_the_command_that_reproduces_a_check_has_every_switch_of_the_port(tmp_path):
    options = Options(fast_math=True, software_fp64=True, overlap=True)
    result = FileCheck(write(tmp_path, SOURCE), options, SETTINGS).check("fill", "metal", tmp_path / "absent.metal")
    assert {"--fast-math", "--software-fp64", "--overlap"} <= set(shlex.split(result.reproduce))


THREE = "".join(f"__global__ void add{n}(int* y) {{ y[threadIdx.x] += {n}; }}\n" for n in (1, 2, 3))


def test_searching_ahead_changes_no_verdict_and_repeats_no_search(tmp_path, monkeypatch):
    def run(busy):
        steps = []
        monkeypatch.setattr(background, "is_busy", lambda: busy)
        monkeypatch.setattr(checking, "gather", lambda kernel, *rest: steps.append("search") or gather(kernel, *rest))
        check = FileCheck(write(tmp_path, THREE), Options(), replace(SETTINGS, rerun=True))
        return [steps.append("verdict") or result for result in check.results(["opencl"], {})], steps

    (ahead, early), (in_turn, late) = run(busy=True), run(busy=False)
    assert ahead == in_turn and [result.verdict for result in ahead] == ["equivalent"] * 3
    assert (early, late) == (["search"] * 3 + ["verdict"] * 3, ["search", "verdict"] * 3)


def test_a_fault_met_while_searching_ahead_comes_in_its_turn(tmp_path, monkeypatch):
    monkeypatch.setattr(background, "is_busy", lambda: True)
    write(tmp_path, '[[launch]]\nkernel = "add2"\nargs.z = 1\n', "kernel.launch.toml")
    results = FileCheck(write(tmp_path, THREE), Options(), replace(SETTINGS, rerun=True)).results(["opencl"], {})
    assert next(results).verdict == "equivalent"
    with pytest.raises(InputError, match="nothing called `z`"):
        next(results)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_check_too(tmp_path):
    script = f"""
import os, signal
from transpile.check import CheckSettings, check_file
from transpile.options import Options
from pathlib import Path
def passes():
    settings = CheckSettings(device="emulator", rerun=True, kernels=("add1",))
    return check_file(Path({str(write(tmp_path, THREE))!r}), Options(), ["hip"], settings)[0].passed
assert passes()
if not os.fork():
    signal.alarm(60)
    os._exit(not passes())
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_a_check_made_again_gathers_its_own_evidence(tmp_path):
    write(tmp_path, '[[launch]]\nkernel = "add1"\ngrid = 1\nblock = 7\nargs.y.shape = 7\n', "kernel.launch.toml")
    check = FileCheck(write(tmp_path, THREE), Options(), SETTINGS)
    given, first, second = (
        [trial.launch for trial in each.evidence("add1")[1].trials]
        for each in (check, check.again(1, []), check.again(2, []))
    )
    assert len(given) == 1 < len(first)
    assert first != second


def test_a_source_that_is_in_no_file_is_ported_for_a_device_that_needs_other_options(tmp_path, monkeypatch):
    monkeypatch.setattr(open_device("opencl", "emulator").__class__, "has_exact_divide", False)
    path = tmp_path / "made by the program.cu"
    source = porting.read(path, Options(), b"__global__ void third(float* y) { y[threadIdx.x] /= 3; }")
    assert FileCheck(path, Options(), SETTINGS, source).check("third", "opencl").passed
