"""Running a port on one trial's launch, and saying what that shows."""

from dataclasses import dataclass, field
from typing import Literal

from transpile.check import flaws
from transpile.check.compare import Comparison
from transpile.check.original import Original
from transpile.check.ports import PortUnderTest
from transpile.check.running import Runner
from transpile.check.trial import MAX_STEPS, Trial
from transpile.check.values import Values
from transpile.diagnostics import Diagnostic
from transpile.runtimes.base import Device, LaunchFailed, TimedOut, Unavailable

_HOPELESS_TIME = 200
"""A port that is stopped after this many times the original's time is taken never to end."""
_HOPELESS_STEPS = 2000
"""The same for the steps of a watched run, in which a software double takes hundreds."""


@dataclass(frozen=True, slots=True)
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
            if isinstance(failure, TimedOut) and trial.seconds * _HOPELESS_TIME > self._original.settings.timeout:
                return Measurement("doubtful", cause)
            message = f"the port fails where the original does not, {where}: {cause.message}"
            return _blamed(trial, Diagnostic("E0931", cause.span if cause.span.line else kernel, message), Comparison())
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
    """Signed overflow is undefined, so it is held against the original, but only once a port differs."""
    for finding in trial.findings:
        if finding.kind == "overflow":
            return Measurement("undecided", flaws.fault(finding, trial.launch))
    return Measurement("different", difference, comparison)


def _run(runner: Runner, trial: Trial, schedule: int, *, watched: bool) -> Values:
    """Only where the original is known to be sound may a port be watched, or its threads reordered."""
    if not trial.finished:
        return runner.run(trial.launch, trial.before)
    allowed = _HOPELESS_STEPS * (trial.finished.observation.steps + 100)
    if watched and (seen := runner.watch(trial.launch, trial.before, min(allowed, MAX_STEPS), schedule)):
        observation = seen.observation
        faults = [
            finding for finding in observation.findings if finding.kind in ("out-of-bounds", "race", "misaligned")
        ]
        if not observation.finished:
            last = observation.findings[-1]
            only_slow = last.kind == "endless" and allowed > MAX_STEPS
            faults += [] if only_slow else [last]
        if faults:
            raise LaunchFailed(Diagnostic("E0931", faults[0].span, faults[0].message))
        if observation.finished:
            return seen.after
    return runner.run(trial.launch, trial.before, schedule)
