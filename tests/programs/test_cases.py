"""The programs take the devices in turn. `TRANSPILE_ALL_DEVICES=1` runs each on all of them."""

import os

import pytest

from tests.programs.cases import assert_runs, cases_in

METAL = ("metal", "emulator")
DEVICES = [METAL, ("opencl", "pocl"), ("hip", "emulator"), ("opencl", "emulator")]
DISCRETE = ("opencl", "emulator-discrete")
ALWAYS = {"host-memory": [METAL, DISCRETE], "managed-use": [METAL, DISCRETE], "pointer-rows": [METAL]}
"""There the host and kernels see memory at different addresses."""


def devices_for(number, case):
    if os.environ.get("TRANSPILE_ALL_DEVICES"):
        return [*DEVICES, DISCRETE]
    return dict.fromkeys([DEVICES[number % len(DEVICES)], *ALWAYS.get(case.name, ())])


RUNS = [
    pytest.param(case, target, device, id=f"{case.name}-{target}-{device}")
    for number, case in enumerate(cases_in("runtime", "own"))
    for target, device in devices_for(number, case)
]


@pytest.mark.parametrize(("case", "target", "device"), RUNS)
def test_a_program_prints_what_it_did_on_a_gpu(case, target, device):
    assert_runs(case, target, device)


def test_the_host_and_other_streams_can_answer_a_kernel_that_polls(monkeypatch):
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "4")
    assert_runs(*cases_in("locks"), "opencl", "pocl")
