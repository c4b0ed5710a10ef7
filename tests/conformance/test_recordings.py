"""Every port, and the emulated original, must give what an NVIDIA GPU gave."""

import pytest

import transpile
from transpile.check.selftest import Run, first_difference, recorded_cases
from transpile.runtimes import open_device

COLUMNS = {
    "cuda": ("cuda", None),
    "opencl": ("opencl", None),
    "opencl-emulator": ("opencl", "emulator"),
    "hip": ("hip", "emulator"),
    "hip64": ("hip", "emulator64"),
    "metal": ("metal", None),
}
CASES = recorded_cases()
PORTED_WITH_NO_LOCK = {"atomics-double-and-half-add"}


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_case(case, column):
    target, device = COLUMNS[column]
    run = Run(case, target, open_device(target, device).name)
    if run.may_be_refused and run.device != "nvidia" and case.name not in PORTED_WITH_NO_LOCK:
        with pytest.raises(transpile.Refused, match="--allow-locks"):
            first_difference(run)
    else:
        assert first_difference(run) == ""
