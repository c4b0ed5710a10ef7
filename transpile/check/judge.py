"""From the evidence on a kernel, and one port of it, to a verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from transpile.check import flaws
from transpile.check.compare import Comparison, leaf_arrays
from transpile.check.evidence import Evidence, first_of_each, large_trials
from transpile.check.hazards import Hazard, untested
from transpile.check.measuring import Measurement, PortTester
from transpile.check.original import Original
from transpile.check.ports import PortUnderTest
from transpile.check.results import Result
from transpile.check.trial import Trial, emptiness, untested_stores
from transpile.core.diagnostics import Diagnostic
from transpile.runtimes.base import Device, Unavailable

_DOUBTS = ("E0958",)
_CANNOT_LAUNCH, _NARROWED = "E0806", ("E0941", "E0951")


@dataclass(slots=True)
class _Runs:
    """What the launches have shown of one port so far."""

    tester: PortTester
    problems: list[Diagnostic]
    decisive: list[Trial] = field(default_factory=list)
    set_aside: list[Diagnostic] = field(default_factory=list)
    programs_set_aside: list[Diagnostic] = field(default_factory=list)
    worst: Comparison = field(default_factory=Comparison)
    difference: Diagnostic | None = None

    def measure(self, trials: Sequence[Trial]) -> None:
        for number, trial in enumerate(trials):
            budget, kernel = trial.original.budget, trial.original.kernel.span
            if trial.is_optional and budget.is_spent():
                self.problems.append(flaws.out_of_time(kernel, budget.seconds, f"after {number} launches of the port"))
                return
            found = self._try(trial, schedule=number)
            if not found.reason:
                self.decisive.append(trial)
                self.worst = max(self.worst, found.comparison, key=lambda each: each.largest_error)
            elif found.outcome == "undecided" and trial.is_optional:
                self.set_aside.append(found.reason)
                self.programs_set_aside += [found.reason] if trial.launch.captured else []
            else:
                self.problems.append(found.reason)
                # A guess may yet turn a doubt about the program's launch into a difference.
                if found.outcome == "different" or (found.outcome == "doubtful" and found.reason.code not in _DOUBTS):
                    return

    def seek_difference(self, trials: Iterable[Trial]) -> None:
        """Among launches that count for nothing else."""
        for trial in trials:
            if self._try(trial, schedule=0).outcome == "different":
                return

    def _try(self, trial: Trial, schedule: int) -> Measurement:
        found = self.tester.measure(trial, schedule)
        if found.outcome == "different" and found.reason:
            self.difference, self.worst = _in_context(found.reason, trial, len(self.decisive)), found.comparison
        return found

    def shortcomings(self, evidence: Evidence) -> list[Diagnostic]:
        """Why the launches on which the port agreed are not enough."""
        problems = first_of_each(self.problems)
        missing = [] if problems else gaps(self.decisive, evidence.hazards)
        if self.set_aside and (missing or len(self.set_aside) > len(self.decisive)):
            return [*problems, self.set_aside[0]]
        if missing or not (self.decisive or problems):
            return [*missing, *first_of_each(evidence.obstacles)[:2]]
        return problems

    def caveats(self) -> list[Diagnostic]:
        """The warnings that go with a pass."""
        unlaunchable = [replace(each, code="W0956") for each in self.set_aside if each.code == _CANNOT_LAUNCH]
        races = [flaws.tolerated(each.race, bool(each.order_dependence)) for each in self.decisive if each.race]
        races += [flaws.relies_on_lock_step(trial.lane_race) for trial in self.decisive if trial.lane_race]
        return [*unlaunchable[:1], *map(flaws.in_program, self.programs_set_aside[:1]), *races[:1]]


def judge(result: Result, original: Original, evidence: Evidence, port: PortUnderTest) -> Result:
    """Fill in `result`. Raises `Unavailable` or `BuildFailed` if the port cannot be run."""
    if original.settings.require_hardware:
        _require_hardware(original, evidence.trials, port.devices)
    tester = PortTester(original, port)
    tester.build_all()
    original.budget.start_share()
    runs = _Runs(tester, list(evidence.problems))
    runs.measure(evidence.trials)
    notes: list[Diagnostic] = []
    if not runs.difference:
        notes = runs.shortcomings(evidence)
        notes += tester.differences_in_races(() if notes else evidence.racing)
        notes += tester.suspicions(() if notes else runs.decisive)
        if any(each.code in _NARROWED for each in notes):
            runs.seek_difference(large_trials(original, evidence))
    device = _described(list(tester.used) or tester.devices)
    result = replace(result, reference=_reference(evidence.trials), device=device)
    if runs.difference:
        return _different(result, runs.difference, runs.worst)

    problems = [each for each in notes if each.severity == "error"]
    warnings = [*evidence.warnings, *(each for each in notes if each not in problems)]
    decisive = runs.decisive
    watched = [trial.watched.observation for trial in decisive if trial.watched]
    return replace(
        result,
        verdict="equivalent" if decisive and not problems else "inconclusive",
        device=f"{device}, and compiled by {port.compiled_by}" if port.compiled_by else device,
        diagnostics=(*problems, *warnings, *(() if problems else runs.caveats()), *result.diagnostics),
        largest_error=runs.worst.largest_error if decisive else None,
        errors=runs.worst.errors,
        launches=len(decisive),
        set_aside=len(runs.set_aside),
        branches_run=len(frozenset().union(*(seen.branches_run for seen in watched))),
        branches=watched[0].branches if watched else None,
        captured=sum(trial.launch.captured for trial in decisive),
        unordered=tuple(dict.fromkeys(part.input for trial in decisive for each in trial.lists for part in each)),
    )


def gaps(trials: Sequence[Trial], hazards: Sequence[Hazard] = ()) -> list[Diagnostic]:
    """What these launches, taken together, leave untested. `hazards` are those of launches that were set aside."""
    if not trials:
        return []
    launch, original = trials[0].launch, trials[0].original
    lines = {(span.file, span.line): span for span, _ in sorted(untested_stores(trials), reverse=True)}
    if empty := emptiness([(trial, trial.expected) for trial in trials]):
        return [empty]
    names = {name for each in original.inputs for name in (each.name, *(leaf.name for leaf in each.leaves))}
    guards = original.usage.controlled_by
    stores = [flaws.store_not_run(span, guards[span.line] & names, launch) for span in sorted(lines.values())[:5]]
    return stores or [flaws.only_trivial(each.problem) for each in untested(hazards, trials)[:1]]


def _in_context(reason: Diagnostic, trial: Trial, agreed: int) -> Diagnostic:
    """A guessed launch may lie outside what the kernel is for."""
    if not (trial.guessed and agreed):
        return reason
    arrays = leaf_arrays(trial.original.inputs, trial.before)
    read = ((leaf, array) for _, leaf, (array,) in arrays if leaf.is_float and leaf.name in trial.original.usage.seen)
    names = [leaf.name for leaf, array in read if not np.isfinite(array).all()]
    hint = (
        f"{agreed:,} launches agree, and this one was guessed; if such arguments never occur, pin them in a launch file"
    )
    if names:
        hint = (
            f"{agreed:,} launches agree, and this one has NaN or infinities in `{names[0]}`; if that is always finite"
        )
        hint += f", give it a range in a launch file, as in `args.{names[0]} = {{ low = -2, high = 2 }}`"
    return replace(reason, hint=hint)


def _different(result: Result, reason: Diagnostic, found: Comparison) -> Result:
    return replace(
        result,
        verdict="different",
        diagnostics=(reason, *result.diagnostics),
        largest_error=found.largest_error if found.wrong else None,
        errors=found.errors,
        differences=tuple(dict.fromkeys(each for each in (found.first, found.worst) if each)),
    )


def _reference(trials: Sequence[Trial]) -> str:
    places = (
        f"on {device.description}"
        if (device := trial.reference_device)
        else f"recorded on {trial.launch.recorded_on or 'an unnamed device'}"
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

    def is_from_gpu(trial: Trial) -> bool:
        return trial.launch.recorded_on_gpu if trial.launch.expected else original.device.kind == "gpu"

    # The launches that a recording was made from run again on the emulator. They may add to it, but not stand for it.
    real = list(filter(is_from_gpu, trials))
    if len(real) < len(trials) and (not real or gaps(real)):
        message = "--require-hardware was given, and the original's results do not come from an NVIDIA GPU"
        raise Unavailable(Diagnostic("E0934", span, message, "record them on one with `transpile check --record`"))
