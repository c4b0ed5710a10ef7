"""Whole programs that call Thrust, CUB and cuRAND print what they printed on an NVIDIA GPU with NVIDIA's libraries.

Each runs on one device. `TRANSPILE_ALL_DEVICES=1` runs each on all of them.
"""

import os
from pathlib import Path

import pytest

from tests.programs.cases import assert_runs, cases_in

DEVICES = [("metal", "emulator"), ("opencl", "pocl"), ("hip", "emulator")]
NAMES = "thrust", "cub", "curand", "cpp-file", "neighbours", "modern"
OWN = [Path(__file__).parent / "programs" / name for name in NAMES]
RUNS = [
    pytest.param(case, target, device, id=f"{case.name}-{target}")
    for number, case in enumerate((*OWN, *cases_in("algorithms")))
    for target, device in (DEVICES if os.environ.get("TRANSPILE_ALL_DEVICES") else [DEVICES[number % len(DEVICES)]])
]


@pytest.mark.parametrize(("case", "target", "device"), RUNS)
def test_a_program_prints_what_it_did_on_a_gpu(case, target, device):
    assert_runs(case, target, device)
