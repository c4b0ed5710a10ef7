"""Builds a port as its user would, with host code and the real standard library."""

import os
import shutil
import subprocess

from tests.support import need, write


def build_with_hipcc(tmp_path, text, *options):
    hipcc = need(shutil.which("hipcc"), "hipcc")
    command = [hipcc, *options, "-w", "--offload-arch=gfx1030", "-c", write(tmp_path, text, "kernel.hip").name]
    # ROCM_PATH may name another installation, which has only hiprtc.
    environment = {**{name: value for name, value in os.environ.items() if name != "ROCM_PATH"}, "HIP_PLATFORM": "amd"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
