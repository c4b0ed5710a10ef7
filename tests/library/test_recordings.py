"""The device library is compiled into both an original and its port, so only a GPU's recording can show its faults.

Most files run as they are written, and each on HIP, and on OpenCL or Metal in turn.
`TRANSPILE_ALL_DEVICES=1` runs each on all of them.
"""

import os

import numpy as np
import pytest

import transpile
from tests.support import refusal_codes
from tools.record_library import PROBES, probes_in

COLUMNS = {
    "cuda": ("cuda", None),
    "opencl": ("opencl", None),
    "hip64": ("hip", "emulator64"),
    "metal": ("metal", None),
}
LOCKING_ON_METAL = {"together": ["unread"]}
"""These update words of one buffer in two ways, through references that hide which words they are."""
RUNS = [
    pytest.param(path, column, id=f"{path.stem}-{column}")
    for number, path in enumerate(sorted(PROBES.glob("*.cu")))
    for column in COLUMNS
    if os.environ.get("TRANSPILE_ALL_DEVICES") or column != ("metal", "opencl")[number % 2]
    if column != "cuda" or not path.stem.endswith("corners")
]


def differences(path, module):
    """A line for each output of a file's probes that is not what the GPU gave."""
    recording = np.load(path.with_suffix(".npz"))
    for probe in probes_in(path):
        arguments = [parameter.initial() for parameter in probe.parameters]
        module.get_function(probe.name)(probe.grid, probe.block, tuple(arguments))
        for name, got in probe.outputs(arguments).items():
            want = recording[name]
            same = (
                np.isclose(got, want, probe.rtol, probe.atol, equal_nan=True) if got.dtype.kind == "f" else got == want
            )
            if len(wrong := np.flatnonzero(~same)):
                yield f"{name}: {len(wrong)} differ, at {wrong[:6]}: {got[wrong[:3]]}, not {want[wrong[:3]]}"


@pytest.mark.parametrize(("path", "column"), RUNS)
def test_probes_give_what_the_gpu_gave(path, column):
    target, device = COLUMNS[column]
    locking = LOCKING_ON_METAL.get(path.stem, ()) if target == "metal" else ()
    if locking:
        assert refusal_codes(path, target) == {kernel: ["E0431", "E0431"] for kernel in locking}
    module = transpile.load(path, to=target, device=device, allow_locks=bool(locking))
    assert "\n".join(differences(path, module)) == ""
