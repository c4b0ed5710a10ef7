"""The emulator's libraries for arm64: linked for macOS and Linux, and run under QEMU."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import transpile
from tests.support import ROOT, need, write
from transpile.check.selftest import Run, first_difference, recorded_cases
from transpile.core.storage import read_toml
from transpile.runtimes import open_device, worker
from transpile.runtimes.emulator import building, device, standard_library
from transpile.runtimes.emulator.toolchain import Machine, toolchain

CASES = recorded_cases()
TARGETS = ("metal", "opencl", "hip", "cuda")
# Each case takes one target in turn. A Python kernel's original is built by Numba, for this machine alone.
IN_TURN = [(case, TARGETS[number % (3 if (case / "kernel.py").exists() else 4)]) for number, case in enumerate(CASES)]
IN_TURN = [(case, "cuda" if Run(case, target, "").may_be_refused else target) for case, target in IN_TURN]
MAGIC = {"darwin": bytes.fromhex("cffaedfe0c000001"), "linux": b"\x7fELF"}


def name_of(value):
    return value.name if isinstance(value, Path) else value


def build_for(monkeypatch, system):
    cross = replace(toolchain(), machine=Machine("aarch64", system))
    for module in (building, standard_library):
        monkeypatch.setattr(module, "toolchain", lambda: cross)


@pytest.mark.parametrize(("case", "target"), IN_TURN, ids=name_of)
def test_a_case_links_for_both_systems(case, target, monkeypatch):
    [launch] = read_toml(case / "kernel.launch.toml")["launch"]
    source = case / "kernel.cu"
    if not source.exists():
        source = case / "kernel.py"
    programs = []

    class Built(Exception):
        pass

    def stop(self, program, watched):
        programs.append(program)
        raise Built

    instances = [launch["kernel"]] * ("<" in launch["kernel"])
    monkeypatch.setattr(device.EmulatedDevice, "_build", stop)
    with pytest.raises(Built):
        transpile.load(source, target, device="emulator", instantiate=instances)
        first_difference(Run(case, target, "emulator"))  # A Python kernel is ported at its first launch.
    for system, magic in MAGIC.items():
        build_for(monkeypatch, system)
        unit = open_device(target, "emulator").translate(programs[0])
        library = building.Builder(programs[0], unit).build(watched=False).library
        assert library.startswith(magic)
        assert system == "darwin" or library[18] == 0xB7  # EM_AARCH64


@pytest.fixture(scope="module")
def arm64_worker(tmp_path_factory):
    """A child process like any other, but for the Python that runs it."""
    qemu = need(shutil.which("qemu-aarch64"), "qemu-user")
    python = need(os.environ.get("ARM64_PYTHON"), "an arm64 Python, named by ARM64_PYTHON,")
    script = f'#!/bin/sh\nPYTHONPATH="{ROOT}" exec {qemu} -L /usr/aarch64-linux-gnu "{python}" "$@"\n'
    launcher = write(tmp_path_factory.mktemp("arm64"), script, "python")
    launcher.chmod(0o755)
    child = worker.Worker()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "executable", str(launcher))
        patch.setattr(worker, "_START", worker._START.replace("sys.path[:] = sys.argv[2:]; ", ""))
        child.start()
    yield child
    child.stop()


@pytest.mark.parametrize(("case", "target"), IN_TURN[:: len(IN_TURN) // 20], ids=name_of)
def test_a_case_runs_under_qemu(case, target, arm64_worker, monkeypatch):
    build_for(monkeypatch, "linux")
    monkeypatch.setattr(device, "_worker", arm64_worker)
    assert first_difference(Run(case, target, "emulator")) == ""
