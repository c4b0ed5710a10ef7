"""Narrow floats, the tensor cores and PTX's threads and memory, against what an NVIDIA H100 or H200 gave.

`python tools/record_library.py tests/hardware/probes/*.cu` records them again.
"""

from itertools import product
from pathlib import Path

import pytest

import transpile
from tests.library.test_recordings import COLUMNS, differences

PROBES = sorted(Path(__file__).parent.glob("probes/*.cu"))
SLOW = {("wmma", "opencl"), ("matrices", "metal"), ("fp8", "hip64")}
"""The conformance cases take these families to these targets."""
SLOW |= set(product(("assembly", "bit_matrices", "microscaling", "ptx_corners"), ("cuda", "opencl")))


@pytest.mark.parametrize(
    ("path", "column"),
    [
        pytest.param(path, column, id=f"{path.stem}-{column}")
        for path, column in product(PROBES, COLUMNS)
        if (path.stem, column) not in SLOW
    ],
)
def test_probes_give_what_the_gpu_gave(path, column):
    target, device = COLUMNS[column]
    assert "\n".join(differences(path, transpile.load(path, to=target, device=device))) == ""
