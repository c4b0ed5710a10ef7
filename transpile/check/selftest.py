"""Runs the cases that were recorded on an NVIDIA GPU on this machine's own devices."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import transpile
from transpile.check.printed import first_wrong_line, words_of
from transpile.core.diagnostics import Error, Refused, internal_error
from transpile.core.frozen import frozen
from transpile.core.storage import data_folder, read_toml
from transpile.options import TargetName
from transpile.project.workers import map_in_workers

_VARIABLE = "global."
_PROGRAM_SECONDS = 300


@frozen
class Run:
    case: Path
    target: TargetName
    device: str

    @property
    def name(self) -> str:
        return f"{self.case.parent.name}/{self.case.name}"

    @property
    def may_be_refused(self) -> bool:
        """Whether the case is known to need a lock on this target."""
        targets = self.case / "may-refuse"
        return targets.exists() and self.target in targets.read_text().split()


@frozen
class Outcome:
    run: Run
    kind: Literal["passed", "refused", "wrong", "failed"]
    """A refusal that was not expected has `failed`."""
    detail: str = ""


def recorded_cases() -> list[Path]:
    return sorted(path.parent for path in data_folder("tests/conformance").glob("*/*/kernel.launch.toml"))


def recorded_programs() -> list[Path]:
    return sorted(path.parent for path in data_folder("tests/programs/runtime").glob("*/expected.txt"))


def run_all(runs: Sequence[Run], workers: int | None = None) -> Iterator[Outcome]:
    """Each in a worker process, since a driver that has never met these ports may well crash."""
    return map_in_workers(_in_worker, runs, lambda run: Outcome(run, "failed", "the process died"), workers)


def _in_worker(run: Run) -> Outcome:
    if (run.case / "expected.txt").exists():
        return _run_program(run)
    try:
        difference = first_difference(run)
    except Refused as refusal:
        return Outcome(run, "refused" if run.may_be_refused else "failed", _portable(str(refusal), run))
    except Error as error:
        return Outcome(run, "failed", _portable(str(error), run))
    except Exception as error:
        return Outcome(run, "failed", internal_error(error).message)
    return Outcome(run, "wrong" if difference else "passed", difference)


def _run_program(run: Run) -> Outcome:
    command = [
        sys.executable,
        "-m",
        "transpile",
        "run",
        *words_of(run.case),
        "--to",
        run.target,
        "--device",
        run.device,
    ]
    try:
        done = subprocess.run(
            command, cwd=run.case, capture_output=True, errors="replace", timeout=_PROGRAM_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return Outcome(run, "failed", f"it was still running after {_PROGRAM_SECONDS} s")
    if done.returncode:
        return Outcome(run, "failed", _portable(f"status {done.returncode}\n{done.stderr}", run))
    difference = first_wrong_line(done.stdout, run.case)
    return Outcome(run, "wrong" if difference else "passed", difference)


def _portable(message: str, run: Run) -> str:
    """For a report that is pasted in public, where the user's folders have no place."""
    return message.replace(f"{run.case}{os.sep}", "").replace(str(Path.home()), "~")


def first_difference(run: Run) -> str:
    """Port and launch a case. The answer is empty if every array is as it was recorded."""
    [launch] = read_toml(run.case / "kernel.launch.toml")["launch"]
    [source] = [path for path in run.case.glob("kernel.*") if path.suffix in (".cu", ".py")]
    name, values = launch["kernel"], dict(np.load(run.case / launch["inputs"]))
    module = transpile.load(source, run.target, device=run.device, instantiate=[name] if "<" in name else [])
    arguments = []
    for key, value in values.items():
        if key.startswith(_VARIABLE):
            module.set_global(key.removeprefix(_VARIABLE), value)
        else:
            arguments.append(value if value.ndim or value.dtype.names else value[()])
    shape = tuple(launch["grid"]), tuple(launch["block"])
    module.get_function(name)(*shape, arguments, shared_mem=launch["shared_mem"])
    for key, want in np.load(run.case / launch["expected"]).items():
        got = values[key]
        if key.startswith(_VARIABLE):
            got = np.frombuffer(module.get_global(key.removeprefix(_VARIABLE)).tobytes(), want.dtype).reshape(
                want.shape
            )
        if difference := _difference(key, got, want, launch["rtol"], launch["atol"]):
            return difference
    return ""


def _difference(name: str, got: NDArray[Any], want: NDArray[Any], rtol: float, atol: float) -> str:
    if want.dtype.names:
        fields = (_difference(f"{name}.{field}", got[field], want[field], rtol, atol) for field in want.dtype.names)
        return next(filter(None, fields), "")
    got, want = got.ravel(), want.ravel()
    if want.dtype.kind in "fc":
        wide = np.result_type(want.dtype, np.float64)
        same = np.isclose(got.astype(wide), want.astype(wide), rtol, atol, equal_nan=True)
    else:
        same = got == want
    if same.all():
        return ""
    at = int(np.argmin(same))
    return f"{np.count_nonzero(~same)} of {same.size} differ: {name}[{at}] is {got[at]}, and was recorded as {want[at]}"
