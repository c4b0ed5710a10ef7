import numpy as np
import pytest

import transpile
from tests.support import command, need, run_kernel, write
from transpile.runtimes import list_devices, open_device
from transpile.runtimes.base import LaunchFailed
from transpile.runtimes.emulator.toolchain import toolchain
from transpile.runtimes.opencl import OpenClDevice

STORE = """#include <cstdio>
__global__ void store(float* x, long long at) { x[at] = 77; }
__global__ void greet(int n) { printf("hello %d\\n", n); }
"""


@pytest.fixture(scope="module")
def on_pocl(tmp_path_factory):
    need("pocl" in [device.name for device in list_devices("opencl")], "PoCL")
    return transpile.load(write(tmp_path_factory.mktemp("store"), STORE), "opencl", device="pocl")


@pytest.mark.parametrize("at", [64, -1, 2000, 1 << 33])
def test_an_overrun_on_a_cpu_driver_is_an_error(on_pocl, at):
    x = np.zeros(64, np.float32)
    with pytest.raises(LaunchFailed, match="`store` crashed"):
        on_pocl.get_function("store")(1, 1, (x, at))
    assert run_kernel(on_pocl, "store", 1, 1, (x, 63))[0].tolist() == [0] * 63 + [77]


def test_a_cpu_driver_prints_to_our_output(on_pocl, capsys):
    on_pocl.get_function("greet")(1, 2, (5,))
    assert capsys.readouterr().out == "hello 5\n" * 2


def test_an_unknown_device_in_the_environment_is_an_error(monkeypatch):
    monkeypatch.setenv("TRANSPILE_DEVICE", "emulatr")
    with pytest.raises(transpile.InputError, match=r"(?s)TRANSPILE_DEVICE.*did you mean `emulator`"):
        open_device("opencl")


def test_one_languages_device_leaves_the_others_their_best(monkeypatch):
    monkeypatch.setenv("TRANSPILE_DEVICE", "emulator64")
    assert (open_device("hip").name, open_device("metal").name) == ("emulator64", list_devices("metal")[0].name)


def test_a_broken_device_is_an_error_only_when_it_is_named(monkeypatch, on_pocl):
    monkeypatch.setattr(OpenClDevice, "fault", property(lambda _: "unknown target CPU"))
    assert open_device("opencl").kind == "emulator"
    monkeypatch.setenv("TRANSPILE_DEVICE", "pocl")
    with pytest.raises(transpile.InputError, match="`pocl` cannot build a program: unknown target CPU"):
        open_device("opencl")


def test_the_build_systems_compiler_is_not_the_emulators(monkeypatch):
    monkeypatch.delenv("TRANSPILE_CXX", raising=False)
    monkeypatch.setenv("CXX", "g++")
    assert toolchain().is_zig


def test_selftest_names_the_devices_that_ran():
    done = command("selftest", "saxpy-grid-stride", "--device", "emulator", "--to", "metal,hip")
    assert done.returncode == 0
    assert "| metal | emulator: emulated Metal | 1 | 0 | 0 | 0 |" in done.stdout
    assert "| hip | emulator: " in done.stdout
    assert command("selftest", "--device", "apple-9").returncode == 2
