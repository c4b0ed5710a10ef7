"""A port is timed only if it computes what its original does."""

from dataclasses import replace

import pytest

from tests.support import write
from transpile import Refused
from transpile.bench.agreement import require_agreement
from transpile.check import CheckSettings
from transpile.check.checking import FileCheck
from transpile.launches.description import Data, Launch
from transpile.launches.values import make_values
from transpile.options import Options
from transpile.pipeline import porting
from transpile.runtimes import open_device
from transpile.runtimes.module import Module


def test_a_port_that_differs_is_not_timed(tmp_path):
    path = write(tmp_path, "__global__ void fill(int* out) { out[threadIdx.x] = 12345; }")
    check = FileCheck(path, Options(), CheckSettings())
    original, port = check.original("fill"), porting.port_source(check.source, "opencl").program
    launch = Launch("fill", (1, 1, 1), (4, 1, 1), args={"out": Data((4,), value=0)})
    before = make_values(launch, original.inputs, 1 << 20)
    reference, device = Module(original.program, open_device("cuda", "emulator")), open_device("opencl", "emulator")

    require_agreement(original, launch, before, reference, Module(port, device))
    wrong = Module(replace(port, source=port.source.replace("12345", "54321")), device)
    with pytest.raises(Refused, match=r"E0021.*is 54321, and should be 12345"):
        require_agreement(original, launch, before, reference, wrong)
