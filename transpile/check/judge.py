"""From the evidence on a kernel, and one port of it, to a verdict."""

from collections.abc import Sequence
from dataclasses import replace

from transpile.check import flaws
from transpile.check.compare import Comparison
from transpile.check.evidence import Evidence
from transpile.check.original import Original
from transpile.check.ports import PortUnderTest
from transpile.check.results import Result
from transpile.check.running import Runner
from transpile.check.trial import MAX_STEPS, Trial
from transpile.check.values import Values
from transpile.diagnostics import Diagnostic, Span
from transpile.runtimes.base import Device, LaunchFailed, TimedOut, Unavailable

_HOPELESSLY_SLOW = 200
"""A port that is stopped after this many times the original's time is taken never to end."""
_HOPELESS_STEPS = 2000
"""The same for the steps of a watched run, in which a software double takes hundreds."""


def judge(result: Result, original: Original, evidence: Evidence, port: PortUnderTest) -> Result:
    """Fill in `result`. Raises `Unavailable` or `BuildFailed` if the port cannot be run."""
    result = replace(result, reference=_reference(original, evidence.trials), device=_described(port.devices))
    if original.settings.require_hardware:
        _require_hardware(original, evidence.trials, port.devices)
    runners = port.runners(original)
    result = replace(result, device=_described([device for device, _ in runners]))
    decisive: list[Trial] = []
    problems = list(evidence.problems)
    set_aside: list[Diagnostic] = []
    worst = Comparison()
    for number, trial in enumerate(evidence.trials):
        doubt = None
        for device, runner in runners:
            where = f"on {device.description}, with {trial.launch}"
            try:
                found = trial.compare(_run(runner, trial, number, watched=port.edited))
            except LaunchFailed as failure:
                slow = isinstance(failure, TimedOut) and trial.seconds * _HOPELESSLY_SLOW > original.settings.timeout
                if doubt := failure.diagnostics[0] if slow else _overflow(trial):
                    break
                return _failed(result, failure, where)
            except Unavailable as error:
                if trial not in evidence.guessed:
                    raise
                doubt = error.diagnostics[0]
                break
            if found.wrong and not _overflow(trial):
                return _different(result, found, where)
            if found.wrong or found.unstable:
                doubt = _overflow(trial) if found.wrong else flaws.instability(found, trial.launch, result.span)
                break
            worst = found if found.largest_error > worst.largest_error else worst
        if doubt:
            (set_aside if trial in evidence.guessed else problems).append(doubt)
        else:
            decisive.append(trial)

    if untested := gaps(decisive, result.span):
        problems += set_aside[:1] or [*untested, *evidence.obstacles]
    elif len(set_aside) > len(decisive):
        problems += set_aside[:1]
    watched = [trial.watched.observation for trial in decisive if trial.watched]
    notes = [_set_aside(set_aside, result.span)] if set_aside and not problems else []
    return replace(
        result,
        verdict="equivalent" if decisive and not problems else "inconclusive",
        diagnostics=(*problems, *notes, *result.diagnostics),
        largest_error=worst.largest_error if decisive else None,
        errors=worst.errors,
        launches=len(decisive),
        branches_run=len(frozenset().union(*(seen.branches_run for seen in watched))),
        branches=watched[0].branches if watched else None,
    )


def _run(runner: Runner, trial: Trial, number: int, *, watched: bool) -> Values:
    """Where the original is known to be sound, an emulator also tries other orders of threads, or watches the port."""
    if not trial.finished:
        return runner.run(trial.launch, trial.before)
    if watched and (seen := runner.watch(trial.launch, trial.before, MAX_STEPS, schedule=number)):
        for finding in seen.observation.findings:
            if finding.kind in ("out-of-bounds", "race", "misaligned"):
                raise LaunchFailed(Diagnostic("E0931", finding.span, finding.message))
        if (
            not seen.observation.finished
            and seen.observation.steps > _HOPELESS_STEPS * trial.finished.observation.steps
        ):
            last = seen.observation.findings[-1]
            raise LaunchFailed(Diagnostic("E0931", last.span, last.message))
    return runner.run(trial.launch, trial.before, schedule=number)


def gaps(trials: Sequence[Trial], kernel: Span) -> list[Diagnostic]:
    """What these launches, taken together, leave untested."""
    if not trials:
        return []
    launch = trials[0].launch
    if empty := flaws.emptiness([trial.results(trial.expected) for trial in trials], launch, kernel):
        return [empty]
    unrun = [stores for trial in trials if (stores := trial.stores_not_run) is not None]
    lines = {(span.file, span.line): span for span in sorted(set.intersection(*unrun), reverse=True)} if unrun else {}
    return [flaws.store_not_run(span, launch) for span in sorted(lines.values())[:5]]


def _overflow(trial: Trial) -> Diagnostic | None:
    """Signed overflow is undefined, so it is held against the original, but only if a port then differs."""
    found = next((finding for finding in trial.findings if finding.kind == "overflow"), None)
    return flaws.fault(found, trial.launch) if found else None


def _different(result: Result, found: Comparison, where: str) -> Result:
    count = f"{found.wrong:,} element{'s differ' if found.wrong > 1 else ' differs'}"
    diagnostic = Diagnostic("E0930", result.span, f"{count} from the original's {where}")
    return replace(
        result,
        verdict="different",
        diagnostics=(diagnostic, *result.diagnostics),
        largest_error=found.largest_error,
        errors=found.errors,
        differences=tuple(dict.fromkeys(each for each in (found.first, found.worst) if each)),
    )


def _failed(result: Result, failure: LaunchFailed, where: str) -> Result:
    cause = failure.diagnostics[0]
    message = f"the port fails where the original does not, {where}: {cause.message}"
    diagnostic = Diagnostic("E0931", cause.span if cause.span.line else result.span, message)
    return replace(result, verdict="different", diagnostics=(diagnostic, *result.diagnostics))


def _set_aside(doubts: Sequence[Diagnostic], kernel: Span) -> Diagnostic:
    return Diagnostic("N0935", kernel, f"guessed launches that were set aside: {len(doubts)}; {doubts[0].message}")


def _reference(original: Original, trials: Sequence[Trial]) -> str:
    places = (
        f"recorded on {trial.launch.recorded_on or 'an unnamed device'}"
        if trial.launch.expected
        else f"on {original.device.description}"
        for trial in trials
    )
    return " and ".join(dict.fromkeys(places))


def _described(devices: Sequence[Device]) -> str:
    return " and ".join(device.description for device in devices)


def _require_hardware(original: Original, trials: Sequence[Trial], devices: Sequence[Device]) -> None:
    span = original.kernel.span
    if any(device.kind != "gpu" for device in devices):
        message = f"--require-hardware was given, and the port could only run on {_described(devices)}"
        raise Unavailable(Diagnostic("E0934", span, message, "`transpile doctor` lists the devices that were found"))
    for trial in trials:
        if "emulator" in trial.launch.recorded_on if trial.launch.expected else original.device.kind != "gpu":
            message = "--require-hardware was given, and the original's results do not come from an NVIDIA GPU"
            raise Unavailable(Diagnostic("E0934", span, message, "record them on one with `transpile check --record`"))
