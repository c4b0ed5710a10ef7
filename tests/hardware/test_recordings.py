"""fp8, the tensor cores and PTX's threads and memory, against what an NVIDIA H100 gave.

`python tools/record_library.py tests/hardware/probes/*.cu` records them again.
"""

from pathlib import Path

import pytest

import transpile
from tests.library.test_recordings import COLUMNS, differences

PROBES = sorted(Path(__file__).parent.glob("probes/*.cu"))


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("path", PROBES, ids=lambda path: path.stem)
def test_probes_give_what_the_gpu_gave(path, column):
    target, device = COLUMNS[column]
    assert "\n".join(differences(path, transpile.load(path, to=target, device=device))) == ""
