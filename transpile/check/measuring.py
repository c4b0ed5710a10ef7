"""Running a port on one trial's launch, and saying what that shows."""

from collections.abc import Sequence
from dataclasses import field
from functools import partial
from typing import Literal

from transpile.check import flaws
from transpile.check.compare import Comparison
from transpile.check.edited.port_faults import find_faults, lacks_warp_barrier
from transpile.check.edited.wide_indices import narrowed_index
from transpile.check.original import Original
from transpile.check.ports import PortUnderTest
from transpile.check.printed import wrong_line
from transpile.check.running import Runner
from transpile.check.trial import MAX_STEPS, Trial
from transpile.core.diagnostics import Diagnostic, Refused
from transpile.core.frozen import frozen
from transpile.launches.description import Launch
from transpile.launches.memory import Values
from transpile.runtimes.base import Device, LaunchFailed, TimedOut, Unavailable, cannot_launch

_METAL_OVERLAP = "E0731"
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


class PortTester:
    """One kernel of one port, on each device that it must be right on."""

    def __init__(self, original: Original, port: PortUnderTest) -> None:
        self._original, self._port = original, port
        self.devices = [port.emulator, *port.devices] if port.edited and port.emulator else port.devices
        self._suspicion: Diagnostic | None = None
        """The first that the sanitizer has raised of an edited port."""
        self.used: dict[Device, None] = {}
        """Those that have run a launch. The emulator also takes some that a driver cannot decide."""

    def build_all(self) -> None:
        for device in self.devices:
            self._port.runner(self._original, device)

    def measure(self, trial: Trial, schedule: int) -> Measurement:
        kernel, block = self._original.kernel, trial.launch.block
        if (required := self._port.required_block(kernel)) and required != block:
            reason = cannot_launch(kernel, f"the port has reqd_work_group_size{required}, and the block is {block}")
            is_real = trial.launch.captured or any(site.block == block for site in self._original.sites)
            return Measurement("doubtful" if is_real else "undecided", reason.diagnostics[0])
        if trial.launch.blocks and not self._emulators:
            reason = cannot_launch(kernel, "only the emulator can run some of a grid's blocks")
            return Measurement("undecided", reason.diagnostics[0])
        if not trial.fault and trial.order_dependence:
            return self._in_the_same_order(trial, trial.order_dependence)
        worst = Measurement("same")
        for device in self._emulators if trial.launch.blocks else self.devices:
            found = self._on(device, trial, schedule)
            if found.outcome == "different":
                found = self._confirmed(found, device, trial, schedule)
            if (
                found.outcome == "different"
                and found.reason
                and self._port.edited
                and _may_work_elsewhere(trial, found)
            ):
                return Measurement("doubtful", flaws.differs_on_part(found.reason, found.comparison.first))
            if found.outcome == "undecided" and found.reason and _may_depend_on_order(trial, found.reason):
                return self._in_the_same_order(trial, found.reason)
            if found.outcome != "same":
                return found
            worst = max(worst, found, key=lambda each: each.comparison.largest_error)
        return worst

    @property
    def _emulators(self) -> list[Device]:
        return self._port.devices if self._port.is_emulated else list(filter(None, [self._port.emulator]))

    def _in_the_same_order(self, trial: Trial, cause: Diagnostic) -> Measurement:
        """Watched threads run in a known order, so there even a launch whose order matters has one result for each."""
        if not self._emulators or self._original.settings.require_hardware:
            return Measurement("undecided", cause)
        emulator, found = self._emulators[0], Comparison()
        runner = self._port.runner(self._original, emulator)
        for schedule in trial.by_schedule:
            try:
                found = trial.compare_under(schedule, self._run(runner, trial, schedule, watched=True))
            except LaunchFailed as failure:
                return self._failed(failure, emulator, trial)
            # Our own ports may order atomics otherwise, and a guess that shows only that is of no use.
            if found.first and (cause.code == flaws.UNSTABLE or not (trial.launch.captured or self._port.edited)):
                return Measurement("undecided", cause)
            if found.first:
                kernel = self._original.kernel.span
                return Measurement("doubtful", flaws.differs_in_order(found.first, cause, trial.launch, kernel))
        self.used[emulator] = None
        return Measurement("same", None, found)

    def differences_in_races(self, launches: Sequence[Launch]) -> list[Diagnostic]:
        """The first of an edited port's, on launches whose threads all store to one place."""
        trials = (Trial(self._original, launch) for launch in launches if self._port.edited)
        found = (self._in_the_same_order(trial, trial.race) for trial in trials if trial.finished and trial.race)
        return [each.reason for each in found if each.reason and each.outcome != "undecided"][:1]

    def suspicions(self, agreed: Sequence[Trial]) -> list[Diagnostic]:
        """What is wrong with an edited port though it gave the results. One guess of `agreed` is enlarged."""
        found = [self._suspicion] if self._suspicion else []
        usual = next((each for each in agreed if each.guessed and each.finished and not each.launch.inputs), None)
        if usual and self._port.edited and self._emulators:
            found[:0] = filter(None, [narrowed_index(usual, self._port.runner(self._original, self._emulators[0]))])
        return [*found, *self._port.dropped_barriers(self._original), *self._port.narrow_variables(self._original)]

    def _on(self, device: Device, trial: Trial, schedule: int, expected: Values | None = None) -> Measurement:
        runner = self._port.runner(self._original, device)
        kernel, where = self._original.kernel.span, f"on {device.description}, with {trial.launch}"
        try:
            got = self._run(runner, trial, schedule)
        except Unavailable as error:
            return self._elsewhere(device, trial, schedule) or Measurement("undecided", error.diagnostics[0])
        except LaunchFailed as failure:
            return self._failed(failure, device, trial)
        self.used[device] = None
        found = trial.compare(got, expected)
        if found.wrong and trial.matches_in_any_order(got):
            return Measurement("undecided", flaws.other_order(trial.launch, kernel))
        if found.wrong:
            count = f"{found.wrong:,} element{'s differ' if found.wrong > 1 else ' differs'}"
            return Measurement("different", Diagnostic("E0930", kernel, f"{count} from the original's {where}"), found)
        if found.unstable:
            return Measurement("undecided", flaws.instability(found, trial.launch, kernel))
        if self._original.stores_nothing and (line := wrong_line(trial.printed(got), trial.printed(trial.expected))):
            return Measurement("doubtful", flaws.other_output(line, trial.launch, kernel))
        return Measurement("same", None, found)

    def _run(self, runner: Runner, trial: Trial, schedule: int, *, watched: bool = False) -> Values:
        """Only where the original is known to be sound may a port be watched, or its threads reordered."""
        if not trial.finished:
            return runner.run(trial.launch, trial.before)
        steps = min(_WATCHED_STEPS * (trial.finished.observation.steps + 10_000), MAX_STEPS)
        watch = partial(runner.watch, trial.launch, trial.before, steps, schedule)
        if self._port.edited and trial.lane_race and not self._suspicion and (loose := watch()):
            self._suspicion = lacks_warp_barrier(loose)
        if (watched or self._port.edited) and (seen := watch(in_step=bool(trial.lane_race))):
            suspicion = find_faults(trial, seen) if self._port.edited else None
            self._suspicion = self._suspicion or suspicion
            if seen.observation.finished:
                return seen.after
        return runner.run(trial.launch, trial.before, schedule)

    def _failed(self, failure: LaunchFailed, device: Device, trial: Trial) -> Measurement:
        kernel, cause = self._original.kernel.span, failure.diagnostics[0]
        self.used[device] = None
        if cause.code == _METAL_OVERLAP and not self._port.edited:
            message = f"this port cannot take a launch that the original takes ({trial.launch}): {cause.message}"
            raise Refused(Diagnostic("E0813", kernel, message, "port the source again"))
        seconds = trial.finished.observation.steps * _SECONDS_FOR_A_STEP if trial.finished else trial.seconds
        may_end = isinstance(failure, TimedOut) and seconds * _HOPELESS_TIME > self._original.settings.timeout
        if may_end or failure.kind == "unsupported":
            return Measurement("doubtful", cause)
        if failure.reads_inactive_lane and _shuffles_from_absent(trial):
            return Measurement("undecided", flaws.absent_lane(trial.launch, kernel))
        message = f"the port fails where the original does not, on {device.description}, with {trial.launch}"
        span = cause.span if cause.span.line and self._port.path else kernel  # A fresh port's lines are in no file.
        return Measurement("different", Diagnostic("E0931", span, f"{message}: {cause.message}"))

    def _elsewhere(self, driver: Device, trial: Trial, schedule: int) -> Measurement | None:
        """OpenCL's drivers take a pointer into the middle of a buffer only at some offsets."""
        is_allowed = (
            any(data.offset for data in trial.launch.args.values())
            and driver.kind != "emulator"
            and not self._original.settings.require_hardware
        )
        if not is_allowed or not (emulator := self._port.emulator):
            return None
        return self._on(emulator, trial, schedule)

    def _confirmed(self, found: Measurement, device: Device, trial: Trial, schedule: int) -> Measurement:
        """A difference is the port's fault only if neither the original nor a driver can be blamed."""
        lists = trial.lists
        if trial.doubt:
            return Measurement("undecided", trial.doubt)
        if trial.lists is not lists and (found := self._on(device, trial, schedule)).outcome != "different":
            return found
        absent = flaws.absent_lane(trial.launch, self._original.kernel.span) if _shuffles_from_absent(trial) else None
        if trial.finished and (garbage := trial.race or trial.lane_race or trial.uninitialized_read or absent):
            # Only on the emulator, and in its first schedule, do both sides read the same there.
            emulator = device if device.kind == "emulator" else self._port.emulator
            if not emulator or self._on(emulator, trial, 0, trial.finished.after).outcome != "different":
                return Measurement("undecided", garbage)
        if trial.finished and (poll := trial.finished.observation.poll) and found.reason:
            return Measurement("doubtful", flaws.timing_dependence(found.reason, self._original.place(poll)))
        return self._second_opinion(found, device, trial) if device.kind == "cpu" else found

    def _second_opinion(self, found: Measurement, driver: Device, trial: Trial) -> Measurement:
        """Drivers for CPUs are known to miscompile some correct kernels."""
        emulator = self._port.emulator
        if not emulator or any(self._on(emulator, trial, schedule).outcome != "same" for schedule in (0, 1)):
            return found
        assert found.reason
        message = f"the port matches on the emulator, so the driver may be at fault: {found.reason.message}"
        hint = f"check on another driver than `{driver.name}`, or with --device emulator"
        return Measurement("doubtful", Diagnostic("E0939", found.reason.span, message, hint))


def _may_work_elsewhere(trial: Trial, found: Measurement) -> bool:
    """Whether a port that shares the work among its blocks in another way could differ so, on a part of a launch."""
    launch, differences = trial.launch, (found.comparison.first, found.comparison.worst)
    may_be_cut = launch.adapted or (launch.captured and bool(launch.inputs))  # A recording does not say.
    return bool(launch.blocks) or (may_be_cut and all(each is None or each.untouched for each in differences))


def _may_depend_on_order(trial: Trial, undecided: Diagnostic) -> bool:
    return bool(trial.finished) and trial.original.usage.has_atomics and undecided.code in (flaws.ORDER, flaws.UNSTABLE)


def _shuffles_from_absent(trial: Trial) -> bool:
    return bool(trial.finished and trial.finished.observation.shuffles_from_absent)
