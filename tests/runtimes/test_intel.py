"""Intel's OpenCL driver for CPUs, which has real subgroups. INTEL_OPENCL names its conda environment."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import ROOT, need, write


def on_intel(*arguments):
    prefix = need(os.environ.get("INTEL_OPENCL"), "Intel's OpenCL runtime, named by INTEL_OPENCL,")
    environment = os.environ | {"OCL_ICD_VENDORS": f"{prefix}/etc/OpenCL/vendors", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def differences_on_intel(*arguments):
    device, differences = json.loads(on_intel(ROOT / "tests/runtimes/on_intel.py", *arguments).splitlines()[-1])
    assert "Intel(R) OpenCL" in device
    return differences


@pytest.mark.parametrize("width", ["32", "64"])
def test_every_case_passes(width):
    differences = differences_on_intel(width)
    assert differences
    assert {name: text for name, text in differences.items() if text} == {}


@pytest.mark.parametrize("width", ["32", "64"])
def test_shuffles_use_subgroups_of_that_width(width):
    assert " differ: " in differences_on_intel(width, "shuffle-block-reduce")["shuffle-block-reduce"]


def test_fast_functions_and_divided_ids_are_right(tmp_path):
    text = """__global__ void k(float4* out) {
    int first = 4 * threadIdx.x;
    float x = 1.5f + first / 256.0f;
    if (first < 240) out[first / 4] = make_float4(__fdividef(1.7f, x), __expf(x), __logf(x), __sinf(x));
}"""
    script = f"""import numpy as np, transpile
out, x = np.zeros((60, 4), "f4"), 1.5 + np.arange(60) / 64
transpile.load({str(write(tmp_path, text))!r}, "opencl", device="intel").get_function("k")(1, 64, (out,))
np.testing.assert_allclose(out.T, [1.7 / x, np.exp(x), np.log(x), np.sin(x)], rtol=1e-6)
"""
    on_intel("-c", script)
