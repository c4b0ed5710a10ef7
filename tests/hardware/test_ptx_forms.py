"""Each form of each arithmetic instruction, on edge values and random ones, against an H100's results.

`python -m tests.hardware.test_ptx_forms` records them again, on an NVIDIA GPU.
"""

import tempfile
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.hardware import ptx_forms
from tests.hardware.ptx_forms import COUNT, FORMS
from tests.support import write

RECORDING = Path(__file__).with_name("ptx_forms.npz")
COLUMNS = {"cuda": None, "opencl": None, "hip": "emulator", "metal": None}
FLOATS = {"f": "f4", "d": "f8", "h": "f2", "H": "f2", "g": "f4", "G": "f4"}


def numbers(words, kind):
    if kind in "gG":
        halves = words.view(np.uint16).reshape(-1, 4)[:, : 1 + kind.isupper()]
        return (halves.astype(np.uint32) << 16).view(np.float32)
    return words.view(FLOATS[kind]).reshape(COUNT, -1)[:, : 1 + kind.isupper()]


def differing(form, got, want, operand):
    """Any NaN equals any other. An approximate instruction has the error that PTX allows it."""
    kind = "f" if "tf32" in form else FORMS[form][0]
    if kind not in FLOATS:
        return got != want
    got, want = numbers(got, kind), numbers(want, kind)
    same = ((got == want) & (np.signbit(got) == np.signbit(want))) | (np.isnan(got) & np.isnan(want))
    if "approx" in form or "full" in form:
        coarse = {"h": 2e-3, "g": 1.6e-2, "d": 2e-6}.get(kind.lower(), 5e-4 if "tanh" in form else 1e-6)
        is_periodic = form.startswith(("sin", "cos"))
        least = 1e-5 if is_periodic or "lg2" in form else 2 * np.finfo(got.dtype).smallest_normal
        same |= np.isclose(got, want, rtol=coarse, atol=least)
        same |= is_periodic and ~(np.abs(numbers(operand, kind)) < 50)
    return ~same.all(axis=1)


def results(folder, target, device, forms=FORMS):
    out = np.zeros((len(forms), COUNT), np.uint64)
    module = transpile.load(write(folder, ptx_forms.source(forms)), to=target, device=device)
    module.get_function("forms")(1, COUNT, (ptx_forms.inputs(), out))
    return out


@pytest.mark.parametrize("target", COLUMNS)
def test_every_form_gives_what_the_gpu_gave(target, tmp_path):
    """The emulator takes them all, and each port every third."""
    recording, inputs = np.load(RECORDING), ptx_forms.inputs()
    assert recording["forms"].tolist() == list(FORMS)
    share = slice(None) if target == "cuda" else slice(list(COLUMNS).index(target) - 1, None, 3)
    forms = list(FORMS)[share]
    got = results(tmp_path, target, COLUMNS[target], forms)
    floats = inputs[3 * list(ptx_forms.KINDS).index("f")]
    wrong = [
        f"{form} at {at}: {have[at]:#x}, not {want[at]:#x}"
        for form, have, want in zip(forms, got, recording["results"][share], strict=True)
        for at in np.flatnonzero(differing(form, have, want, floats))[:1]
    ]
    assert "\n".join(wrong) == ""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        np.savez_compressed(RECORDING, forms=list(FORMS), results=results(Path(scratch), "cuda", "nvidia"))
