"""What the sanitizer sees an edited port do that the original does not, though the results may agree."""

from transpile.check.running import Watched
from transpile.check.trial import Trial
from transpile.core.diagnostics import Diagnostic
from transpile.runtimes.base import LaunchFailed

_ALWAYS_FAULTS = ("misaligned", "undefined")
_WORD = 4
"""Narrower atomic operations are made of ones on so many bytes."""


def find_faults(trial: Trial, port: Watched) -> Diagnostic | None:
    """Raises `LaunchFailed` for a sure one, and returns one that needs certain GPUs or certain arrays."""
    assert trial.finished
    findings, guessed = port.observation.findings, _guessed_sizes(trial, trial.finished)
    used = ((port.footprints[name], size) for name, size in guessed.items() if name in port.footprints)
    too_short = sum(
        min(f.read.start, f.written.start) >= 0 and f.written.stop <= size < f.read.stop for f, size in used
    )
    is_excused = too_short == len({finding.buffer for finding in findings if finding.kind == "out-of-bounds"})
    usual_races = {finding.with_reader for finding in trial.findings if finding.kind == "race"}
    for finding in findings:
        is_race = finding.kind == "race" and finding.with_reader not in usual_races
        if is_race or finding.kind in _ALWAYS_FAULTS or (finding.kind == "out-of-bounds" and not is_excused):
            failure = LaunchFailed(Diagnostic("E0931", finding.span, finding.message))
            failure.reads_inactive_lane = finding.reads_inactive_lane
            raise failure
    if (store := port.observation.unreleased) and not trial.finished.observation.unreleased:
        message = "the port hands this result to another block with no fence, unlike the original"
        return Diagnostic("E0953", store, message, "put a fence between it and the atomic operation that announces it")
    if (read := port.observation.unacquired) and not trial.finished.observation.unacquired:
        message = "the port reads another block's result with no fence since its atomic operation, unlike the original"
        return Diagnostic("E0953", read, message, "put a fence after that atomic operation")
    return _overread(trial, trial.finished, port, guessed)


def lacks_warp_barrier(port: Watched) -> Diagnostic | None:
    """`port` is a run whose lanes did not keep in step, on a launch where the original relies on that."""
    for finding in port.observation.findings:
        if finding.kind == "race" and finding.is_shared:
            message = f"the port races unless its lanes keep in step, which nothing in it ensures: {finding.message}"
            return Diagnostic(
                "E0953", finding.span, message, "put a warp's barrier between the two, as a fresh port has"
            )
    return None


def _ends(run: Watched) -> dict[str, int]:
    return {name: max(used.read.stop, used.written.stop) for name, used in run.footprints.items()}


def _guessed_sizes(trial: Trial, original: Watched) -> dict[str, int]:
    """The bytes of each array that is only as long as the original was seen to need, and a margin."""
    arrays = ((name, trial.before[name], end) for name, end in _ends(original).items() if name in trial.guessed)
    return {name: array.nbytes for name, array, end in arrays if array is not None and end < array.nbytes}


def _overread(trial: Trial, original: Watched, port: Watched, guessed: dict[str, int]) -> Diagnostic | None:
    """An array may really end where the original stops, unless it could be as long as another, or as a scalar says."""
    widths, ends = {each.name: max(each.element.size, 1) for each in trial.original.inputs}, _ends(original)
    lengths = {name: -(-end // widths[name]) for name, end in ends.items()}
    likely = {*lengths.values(), *(data.value for data in trial.launch.args.values() if isinstance(data.value, int))}
    for name in sorted(guessed.keys() & port.footprints.keys()):
        end, usual = port.footprints[name].read.stop, lengths[name] * widths[name] or guessed[name]
        if end > usual + -usual % _WORD and (reached := -(-end // widths[name])) not in likely:
            message = f"the port reads {reached:,} elements of `{name}`, and the original only {lengths[name]:,}"
            hint = "mend the port's bound; or if the array is longer, give its `shape` in a launch file, or use --run"
            return Diagnostic("E0952", trial.original.kernel.span, f"{message} ({trial.launch})", hint)
    return None
