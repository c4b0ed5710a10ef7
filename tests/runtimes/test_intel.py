"""Intel's OpenCL driver for CPUs, which has real subgroups. INTEL_OPENCL names its conda environment."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import ROOT, need


def differences_on_intel(*arguments):
    prefix = need(os.environ.get("INTEL_OPENCL"), "Intel's OpenCL runtime, named by INTEL_OPENCL,")
    environment = os.environ | {"OCL_ICD_VENDORS": f"{prefix}/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    run = [sys.executable, ROOT / "tests/runtimes/on_intel.py", *arguments]
    done = subprocess.run(run, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    device, differences = json.loads(done.stdout.splitlines()[-1])
    assert "Intel(R) OpenCL" in device
    return differences


@pytest.mark.parametrize("width", ["32", "64"])
def test_every_case_passes(width):
    assert set(differences_on_intel(width).values()) == {""}


@pytest.mark.parametrize("width", ["32", "64"])
def test_shuffles_use_subgroups_of_that_width(width):
    assert " differ: " in differences_on_intel(width, "shuffle-block-reduce")["shuffle-block-reduce"]
