"""Each program runs on the Metal emulator, which takes the Mac's path, and on one other device in turn.

`TRANSPILE_ALL_DEVICES=1` runs each on all of them.
"""

import os

import pytest

from tests.programs.cases import assert_runs, cases_in

OTHERS = [("opencl", "pocl"), ("hip", "emulator"), ("opencl", "emulator")]
RUNS = [
    pytest.param(case, target, device, id=f"{case.name}-{target}-{device}")
    for number, case in enumerate(cases_in("runtime", "own"))
    for target, device in (
        ("metal", "emulator"),
        *(OTHERS if os.environ.get("TRANSPILE_ALL_DEVICES") else [OTHERS[number % len(OTHERS)]]),
    )
]


@pytest.mark.parametrize(("case", "target", "device"), RUNS)
def test_a_program_prints_what_it_did_on_a_gpu(case, target, device):
    assert_runs(case, target, device)
