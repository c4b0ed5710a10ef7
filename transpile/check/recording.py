"""Adding to a launch file: guessed launches to edit, and recordings of the original.

What a person wrote there is never rewritten. Guesses are added after it, and recordings after a line that marks them.
"""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from transpile.check.checking import FileCheck
from transpile.check.evidence import gather, guess, recording_digest
from transpile.check.judge import gaps
from transpile.check.original import Original
from transpile.check.trial import Trial
from transpile.core.cache import digest
from transpile.core.diagnostics import Diagnostic, Error, InputError, Span
from transpile.core.paths import launch_path, relative_path
from transpile.core.program import base_name
from transpile.core.storage import read_text, write_file
from transpile.launches.description import Data, Launch
from transpile.launches.launch_file import VERSION, format_launches, read_launches
from transpile.launches.recorded import recording_files
from transpile.project.launch_instances import is_of

_MARK = "# The launches below were recorded. `transpile check --record` rewrites them."
_COMMENT = re.compile(r"^[ \t]*#.*\n?", re.MULTILINE)
_INIT_LAUNCHES = 3
_THE_REST = "# The other guesses: ties, NaN, large sizes. Pin arguments here, or delete it to run only those above."


@dataclass(slots=True)
class Written:
    path: Path
    kernels: list[str] = field(default_factory=list)
    """Those that launches were written for."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    device: str = ""
    is_emulated: bool = False

    def __str__(self) -> str:
        how = f"recorded on {self.device}" if self.device else "guessed"
        return f"{relative_path(self.path)}: launches of {', '.join(self.kernels)}, {how}" if self.kernels else ""


def write_guesses(check: FileCheck) -> Written:
    """Give each kernel that has no launch a few guessed ones, and an open one, so that its check is no weaker."""
    written, tables = Written(launch_path(check.path)), []
    for kernel in check.kernels:
        if check.launches_of(kernel):
            continue
        try:
            found = guess(check.original(kernel), Launch(kernel))
        except InputError:
            raise
        except Error as error:
            written.diagnostics += error.diagnostics
            continue
        own = [trial.launch for trial in _enough(found.trials)] or ([found.best_try] if found.best_try else [])
        written.diagnostics += found.problems
        if own:
            written.kernels.append(kernel)
            tables.append(format_launches(own, written.path.parent))
        if len(own) < len(found.trials):
            tables.append(f"{_THE_REST}\n{format_launches([Launch(kernel)], written.path.parent)}")
    if tables:
        by_hand, recorded = _parts(written.path)
        _write(written.path, "\n".join([by_hand, *tables]), recorded)
    return written


def _enough(trials: Sequence[Trial]) -> list[Trial]:
    """The first few, and any later one that runs something new."""
    kept: list[Trial] = []
    branches: set[int] = set()
    for trial in trials:
        run = trial.watched.observation.branches_run if trial.watched else frozenset()
        if len(kept) < _INIT_LAUNCHES or run - branches or trial.fault:
            kept.append(trial)
            branches |= run
    return kept


def record(check: FileCheck) -> Written:
    """Store the inputs of each kernel's launches, and what the original makes of them."""
    written, launches = Written(launch_path(check.path)), []
    if not check.is_from_file:
        written.diagnostics += (_not_recordable(name, span) for name, span in check.all_kernels.items())
        return written
    by_hand, _ = _parts(written.path)
    ours = [launch for launch in check.launches if launch.source]
    for kernel in check.kernels:
        given = [replace(each, expected=None, source="") for each in check.launches_of(kernel) if each not in ours]
        try:
            original = check.original(kernel)
            earlier = [each for each in ours if is_of(each, kernel)]
            _require_no_better(original, earlier)
            captures = check.captures.get(kernel, ())
            again = [replace(each, expected=None, source="") for each in earlier if each.captured and not captures]
            evidence = gather(original, [*again, *(given or [Launch(kernel)])], captures)
            evidence.trials[:] = (trial for trial in evidence.trials if not trial.launch.blocks)
            written.diagnostics += [*evidence.problems, *gaps(evidence.trials, evidence.hazards)]
            written.diagnostics += evidence.warnings
            if evidence.trials:
                written.device, written.is_emulated = _device(original), original.device.kind == "emulator"
                name = check.instances.get(kernel) or next((each.kernel for each in again), None)
                recorded = (_recorded(trial, written) for trial in evidence.trials)
                launches += _with_tolerances([replace(each, kernel=name or each.kernel) for each in recorded], earlier)
                written.kernels.append(kernel)
        except InputError:
            raise
        except Error as error:
            written.diagnostics += error.diagnostics
    if launches and written.is_emulated:
        message, hint = f"this was recorded on {written.device}", "record on an NVIDIA GPU to have its results"
        written.diagnostics.append(Diagnostic("W0937", Span(str(written.path)), message, hint))
    if launches:
        gone = [each for each in ours if any(is_of(each, kernel) for kernel in written.kernels)]
        kept = [each for each in ours if each not in gone]
        _write(written.path, by_hand, format_launches([*kept, *launches], written.path.parent))
        in_use = {file for each in read_launches(written.path) for file in (each.inputs, each.expected)}
        for file in {file for each in gone for file in (each.inputs, each.expected)} - in_use:
            if file and file.parent == _folder(written.path):
                file.unlink(missing_ok=True)
    return written


def _not_recordable(kernel: str, span: Span) -> Diagnostic:
    message = f"`{kernel}` was not recorded, because only the running program can define it"
    return Diagnostic(
        "W0947", span, message, "save its types and values with `transpile run --learn`, and record again"
    )


def _require_no_better(original: Original, recorded: Sequence[Launch]) -> None:
    """What a GPU recorded of this very source cannot be made again without one."""
    for launch in recorded:
        is_irreplaceable = launch.recorded_on_gpu and original.device.kind != "gpu"
        if is_irreplaceable and launch.source == recording_digest(original.source):
            message = f"this recording from {launch.recorded_on or 'a GPU'} is kept, since there is no NVIDIA GPU here"
            raise Error(Diagnostic("E0934", launch.span, message, "record on one, or first delete its launches"))


def _device(original: Original) -> str:
    if original.settings.require_hardware and original.device.kind != "gpu":
        message = "--require-hardware was given, and there is no NVIDIA GPU to record on"
        raise Error(Diagnostic("E0934", original.kernel.span, message, "install the `nvidia` extra on such a machine"))
    return original.device.description


def _recorded(trial: Trial, written: Written) -> Launch:
    launch, inputs = trial.launch, trial.original.inputs
    stem = re.sub(r"\W+", "_", base_name(launch.kernel))[:60]

    def save(kind: str, data: bytes) -> Path:
        path = _folder(written.path) / f"{stem}-{digest(data)[:10]}.{kind}.npz"
        write_file(path, data)
        return path

    before, after = recording_files(inputs, trial.before, trial.expected)
    return Launch(
        launch.kernel,
        launch.grid,
        launch.block,
        launch.shared_mem or 0,
        {name: data.layout for name, data in launch.args.items() if data.layout != Data()},
        rtol=launch.rtol,
        atol=launch.atol,
        inputs=save("inputs", before),
        expected=save("expected", after),
        recorded_on=written.device,
        source=recording_digest(trial.original.source),
        captured=launch.captured,
    )


def _with_tolerances(launches: Sequence[Launch], earlier: Sequence[Launch]) -> list[Launch]:
    """Keep those that a person added to `earlier` recordings: by their inputs, or else by their place in the list."""
    by_inputs = {launch.inputs: launch for launch in earlier}
    kept = {launch.inputs for launch in launches}
    replaced = [launch for launch in earlier if launch.inputs not in kept]
    # There may be fewer launches now, and then those with a tolerance must not be the ones that go.
    while len(replaced) > sum(launch.inputs not in by_inputs for launch in launches):
        replaced.remove(next((each for each in reversed(replaced) if each.rtol is each.atol is None), replaced[-1]))
    found = []
    for launch in launches:
        old = by_inputs.get(launch.inputs) or (replaced.pop(0) if replaced else launch)
        found.append(replace(launch, rtol=old.rtol, atol=old.atol) if launch.rtol is launch.atol is None else launch)
    return found


def _folder(launch_file: Path) -> Path:
    return launch_file.with_name(launch_file.name.removesuffix(".launch.toml") + ".recording")


def _parts(path: Path) -> tuple[str, str]:
    """The text that a person owns, and that of the recordings."""
    text = read_text(path).replace("\r\n", "\n") if path.exists() else f"version = {VERSION}\n"
    by_hand, recorded = "", ""
    for table in re.split(r"(?m)^(?=[ \t]*\[\[\s*launch\s*]])", text.replace(f"{_MARK}\n\n", "")):
        if table.lstrip().startswith("[[") and "source" in tomllib.loads(table)["launch"][0]:
            recorded += _COMMENT.sub("", table)
            by_hand += "".join(_COMMENT.findall(table))
        else:
            by_hand += table
    return by_hand.rstrip() + "\n", recorded


def _write(path: Path, by_hand: str, recorded: str) -> None:
    write_file(path, (by_hand + (f"\n{_MARK}\n\n{recorded}" if recorded else "")).encode())
