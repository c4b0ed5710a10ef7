"""Every rule, on every target, against what an NVIDIA GPU gave for the same edge values."""

import json
import lzma
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.rulebook import cases
from tests.support import run_kernel, write
from transpile import ir, rulebook
from transpile.runtimes import open_device

RULES = [rule for rule in rulebook.load().rules if cases.recordable(rule)]
GROUPS = ["half", "math", "others"]
FORMATS = {ir.F16: (11, -24), ir.BF16: (8, -133), ir.F32: (24, -149), ir.F64: (53, -1074)}


@cache
def recorded_calls():
    return json.loads(lzma.decompress(cases.RECORDING.read_bytes()))["calls"]


def recorded(rule, part):
    return [bytes.fromhex(text) for text in recorded_calls()[str(rule.prototype)][part]]


def agrees(rule, scalar, got, wanted):
    """Both sides may be off by CUDA's documented error, so they may differ by twice that."""
    if not isinstance(scalar, ir.Float | ir.Half):
        return got == wanted
    both_nan = np.isnan(got) & np.isnan(wanted)
    if rule.accuracy is None:
        return both_nan | ((got == wanted) & (np.signbit(got) == np.signbit(wanted)))
    precision, least = FORMATS[scalar]
    with np.errstate(invalid="ignore", over="ignore"):
        ulp = np.ldexp(1.0, np.maximum(np.where(wanted == 0, least, np.frexp(wanted)[1] - precision), least))
        near = np.abs(got - wanted) <= 2 * np.maximum(rule.accuracy.ulps * ulp, rule.accuracy.absolute)
    return both_nan | (got == wanted) | near


def difference(rule, results):
    given = [
        cases.decoded(data, p.type) for data, p in zip(recorded(rule, "given"), rule.prototype.params, strict=True)
    ]
    low, high = (rule.accuracy and rule.accuracy.domain) or (-np.inf, np.inf)
    outside = np.any([((v < low) | (v > high)).any(axis=1) for v in given if v.dtype.kind == "f"], axis=0)
    for (_, type_), got, wanted in zip(cases.outputs(rule), results, recorded(rule, "got"), strict=True):
        got, wanted = cases.decoded(got, type_), cases.decoded(wanted, type_)
        if (
            wrong := np.flatnonzero(~(agrees(rule, cases.scalar_of(type_)[0], got, wanted).all(axis=1) | outside))
        ).size:
            call = wrong[0]
            args = [values[call].tolist() for values in given]
            return (
                f"{rule.prototype}: {wrong.size} wrong; {args} gave {got[call].tolist()}, not {wanted[call].tolist()}"
            )
    return None


def worth_running(rule, device):
    """A portable expression is the same code on every target, so a CPU's OpenCL driver, slow to build, is spared it."""
    own = rule.translations.get(device.language)
    if own:
        return not (own.refuse or own.unused)
    return device.language != "opencl" or device.kind == "gpu" or rule.prototype.name.startswith("atomic")


def group_of(rule):
    return stem if (stem := Path(rule.span.file).stem) in GROUPS else "others"


def test_the_recording_is_of_todays_rules():
    stale = [str(rule.prototype) for rule in RULES if str(rule.prototype) not in recorded_calls()]
    assert not stale, "run tools/record_builtins.py"


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize(("to", "device"), [("cuda", "emulator"), ("opencl", None), ("hip", None), ("metal", None)])
def test_rules_give_what_the_gpu_gave(tmp_path, group, to, device):
    chosen = open_device(to, device)
    rules = [rule for rule in RULES if group_of(rule) == group and worth_running(rule, chosen)]
    module = transpile.load(write(tmp_path, cases.kernel(rules)), to=to, device=device)
    data = cases.pack(recorded(rule, "given") for rule in rules)
    (data,) = run_kernel(module, "calls", (cases.COUNT // 32,), (32,), [data])
    found = [text for pair in zip(rules, cases.unpack(rules, data), strict=True) if (text := difference(*pair))]
    assert not found, "\n".join(found)
