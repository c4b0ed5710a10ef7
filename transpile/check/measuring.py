"""Running a port on one trial's launch, and saying what that shows."""

from dataclasses import field
from typing import Literal

from transpile.check import flaws
from transpile.check.compare import Comparison
from transpile.check.original import Original
from transpile.check.ports import PortUnderTest
from transpile.check.running import Runner
from transpile.check.trial import MAX_STEPS, Trial
from transpile.core.diagnostics import Diagnostic
from transpile.core.frozen import frozen
from transpile.launches.values import Values
from transpile.runtimes.base import Device, LaunchFailed, TimedOut, Unavailable

_HOPELESS_TIME = 200
"""A port that is stopped after this many times the original's time is taken never to end."""
_SECONDS_FOR_A_STEP = 5e-8
_WATCHED_STEPS = 100
"""A port is watched for this many times the original's steps. Software doubles can take more, and then go unwatched."""


@frozen
class Measurement:
    """`undecided` is the launch's fault, so a guessed one can be set aside. `doubtful` may be the port's."""

    outcome: Literal["same", "different", "undecided", "doubtful"]
    reason: Diagnostic | None = None
    comparison: Comparison = field(default_factory=Comparison)


class Rig:
    """One kernel of one port, on each device that it must be right on."""

    def __init__(self, original: Original, port: PortUnderTest) -> None:
        self._original, self._port = original, port
        self.devices = [port.emulator, *port.devices] if port.edited and port.emulator else port.devices

    def build_all(self) -> None:
        """A device is otherwise first used when a launch gets as far as it."""
        for device in self.devices:
            self._port.runner(self._original, device)

    def measure(self, trial: Trial, schedule: int) -> Measurement:
        worst = Measurement("same")
        for device in self.devices:
            found = self._on(device, trial, schedule)
            if found.outcome == "different" and device.kind == "cpu":
                found = self._second_opinion(found, device, trial)
            if found.outcome != "same":
                return found
            worst = max(worst, found, key=lambda each: each.comparison.largest_error)
        return worst

    def _on(self, device: Device, trial: Trial, schedule: int) -> Measurement:
        runner = self._port.runner(self._original, device)
        kernel, where = self._original.kernel.span, f"on {device.description}, with {trial.launch}"
        try:
            found = trial.compare(_run(runner, trial, schedule, watched=self._port.edited))
        except Unavailable as error:
            return Measurement("undecided", error.diagnostics[0])
        except LaunchFailed as failure:
            cause = failure.diagnostics[0]
            seconds = trial.finished.observation.steps * _SECONDS_FOR_A_STEP if trial.finished else trial.seconds
            if isinstance(failure, TimedOut) and seconds * _HOPELESS_TIME > self._original.settings.timeout:
                return Measurement("doubtful", cause)
            as_original = trial.finished and trial.finished.observation.shuffles_from_absent
            if as_original and "shuffle from a lane" in cause.message:
                return Measurement("undecided", flaws.absent_lane(trial.launch, kernel))
            message = f"the port fails where the original does not, {where}: {cause.message}"
            span = cause.span if cause.span.line and self._port.path else kernel  # A fresh port's lines are in no file.
            return _blamed(trial, Diagnostic("E0931", span, message), Comparison())
        if found.wrong:
            count = f"{found.wrong:,} element{'s differ' if found.wrong > 1 else ' differs'}"
            return _blamed(trial, Diagnostic("E0930", kernel, f"{count} from the original's {where}"), found)
        if found.unstable:
            return Measurement("undecided", flaws.instability(found, trial.launch, kernel))
        return Measurement("same", None, found)

    def _second_opinion(self, found: Measurement, driver: Device, trial: Trial) -> Measurement:
        """Drivers for CPUs are known to miscompile some correct kernels."""
        emulator = self._port.emulator
        if not emulator or any(self._on(emulator, trial, schedule).outcome != "same" for schedule in (0, 1)):
            return found
        assert found.reason
        message = f"the port matches on the emulator, so the driver may be at fault: {found.reason.message}"
        hint = f"check on another driver than `{driver.name}`, or with --device emulator"
        return Measurement("doubtful", Diagnostic("E0939", found.reason.span, message, hint))


def _blamed(trial: Trial, difference: Diagnostic, comparison: Comparison) -> Measurement:
    """Some things that are undefined count against the original only once a port differs."""
    for finding in trial.findings:
        if finding.kind in ("overflow", "stray"):
            return Measurement("undecided", flaws.fault(finding, trial.launch))
    return Measurement("different", difference, comparison)


def _run(runner: Runner, trial: Trial, schedule: int, *, watched: bool) -> Values:
    """Only where the original is known to be sound may a port be watched, or its threads reordered."""
    if not trial.finished:
        return runner.run(trial.launch, trial.before)
    steps = min(_WATCHED_STEPS * (trial.finished.observation.steps + 10_000), MAX_STEPS)
    if watched and (seen := runner.watch(trial.launch, trial.before, steps, schedule)):
        for finding in seen.observation.findings:
            if finding.kind in ("out-of-bounds", "race", "misaligned"):
                raise LaunchFailed(Diagnostic("E0931", finding.span, finding.message))
        if seen.observation.finished:
            return seen.after
    return runner.run(trial.launch, trial.before, schedule)
