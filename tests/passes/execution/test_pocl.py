"""Ports with barriers, on the system's PoCL and on those whose conda environments POCL_5 and POCL_7 name."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import need

SCRIPT = """
import sys, numpy, transpile
from transpile.runtimes import open_device
original = transpile.load(sys.argv[1], "cuda", device="emulator")
port = transpile.load(sys.argv[1], "opencl", device="pocl")
print(open_device("opencl", "pocl").description)
for kernel in original.program.kernels:
    wanted, got = numpy.arange(65, dtype="i4"), numpy.arange(65, dtype="i4")
    original.get_function(kernel.name)(1, 64, (wanted, 9))
    port.get_function(kernel.name)(1, 64, (got, 9))
    print(kernel.name, "right" if (got == wanted).all() else "wrong")
"""


@pytest.mark.parametrize("version", ["", "5", "7"])
def test_ports_are_right_with_the_options_that_they_state(version):
    environment = dict(os.environ)
    if version:
        prefix = need(os.environ.get(f"POCL_{version}"), f"PoCL {version}, named by POCL_{version},")
        environment["OCL_ICD_VENDORS"] = f"{prefix}/etc/OpenCL/vendors"
    else:
        need(list(Path("/etc/OpenCL/vendors").glob("pocl*")), "PoCL")
    command = [sys.executable, "-c", SCRIPT, Path(__file__).with_name("pocl.cu")]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    device, *verdicts = done.stdout.splitlines()
    assert f"driver {version}" in device
    assert [line.split()[1] for line in verdicts] == ["right"] * 5, verdicts
