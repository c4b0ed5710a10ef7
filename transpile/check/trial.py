"""One launch of the original, against which any number of ports are then measured."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from transpile.check import flaws
from transpile.check.compare import Comparison, Tolerance, compare
from transpile.check.lists import List, find_lists, in_order, loosened
from transpile.check.original import Original
from transpile.check.running import PRINTED, Watched
from transpile.check.sensitivity import ROUNDINGS, Sensitivity
from transpile.core.diagnostics import Diagnostic
from transpile.launches.description import Launch
from transpile.launches.memory import Values, copy_values, cut_like, same_bytes
from transpile.launches.recorded import read_expected
from transpile.launches.values import make_values, scalars_of
from transpile.runtimes import open_device
from transpile.runtimes.base import Device, Finding, LaunchFailed, Store, TimedOut

MAX_STEPS = 200_000_000
"""A longer launch is watched for its start only."""

_LONG = 100_000
_REVERSED, _SHUFFLES = 1, (2, 3)


def untested_stores(trials: Iterable["Trial"]) -> set[Store]:
    """Those that none of the launches executes, and that some launch might."""
    watched = [trial for trial in trials if trial.watched]
    if not watched:
        return set()
    missed = (set(trial.watched.observation.stores_not_run) for trial in watched if trial.watched)
    watched[0].original.find_dead(store.span for store in set.intersection(*missed))
    return set.intersection(*(trial.stores_not_run or set() for trial in watched))


def emptiness(runs: Sequence[tuple["Trial", Values]]) -> Diagnostic | None:
    """Whether some launches, with what the original left after each, show too little of what it can do."""
    original, launch = runs[0][0].original, runs[0][0].launch
    if original.stores_nothing and (not original.usage.prints or any(each.printed(after) for each, after in runs)):
        return None
    inputs, infinity_counts = original.inputs, original.usage.has_infinity
    results = [flaws.results_by_leaf(inputs, trial.before, after, infinity_counts) for trial, after in runs]
    return flaws.emptiness(results, launch, original.kernel.span)


def _shared_races(run: Watched | None) -> list[Finding]:
    """Reading what another thread has yet to write counts too."""
    findings = run.observation.findings if run else ()
    return [each for each in findings if each.is_shared and each.kind in ("race", "uninitialised")]


class Trial:
    """`values` are the launch's arguments, for one that does not describe them itself."""

    def __init__(
        self, original: Original, launch: Launch, max_steps: int = MAX_STEPS, values: Values | None = None
    ) -> None:
        self.original, self.launch, self._max_steps = original, launch, max_steps
        self._given = values or make_values(launch, original.inputs, original.settings.memory)
        if launch.inputs:  # Messages name a launch by its scalars.
            self.launch = replace(launch, args={**scalars_of(original.inputs, self._given), **launch.args})
        self._failure: LaunchFailed | None = None
        self.lists: list[List] = []
        """The results whose order atomics decide. They are known once `fault` is."""
        self.order_dependence: Diagnostic | None = None
        """Set with `fault`, if the threads' order decides more than that of lists. Only the emulator can test then."""
        self.lane_race: Diagnostic | None = None
        """Set with `watched`, if the launch races unless each warp keeps in step. It is then run so."""
        self.is_optional = False
        """No person wrote it, so it is subject to the time budget, and is set aside if the original is to blame."""
        self.guessed: set[str] = set()
        """The inputs whose size the check chose."""
        self.seconds = 0.0
        """How long the original took, if it was run unwatched."""

    @cached_property
    def before(self) -> Values:
        original = self.original
        is_whole = all(each.name in self._given for each in original.inputs if each.kind == "variable")
        if is_whole or (self.launch.expected and not original.sanitizer):
            return self._given
        return (original.sanitizer or original.reference).with_initial_variables(self._given)

    @cached_property
    def watched(self) -> Watched | None:
        if not self.original.sanitizer:
            return None
        watch = partial(self.original.sanitizer.watch, self.launch, self.before, self._max_steps)
        try:
            watched = watch()
            races = _shared_races(watched) if self.launch.captured or self.original.runs_in_step else []
            if races and (in_step := watch(in_step=True)) and not _shared_races(in_step):
                self.lane_race = flaws.fault(self._placed(races[0]), self.launch)
                self.original.runs_in_step = True
                return in_step
        except LaunchFailed as failure:
            self._failure = failure
            return None
        return watched

    def shortened(self, launch: Launch) -> "Trial | None":
        """The same run without the ends of its arrays, which it must not have touched. None if `launch` is another."""
        given = make_values(launch, self.original.inputs, self.original.settings.memory)
        assert self.watched
        before, after = (cut_like(values, given) for values in (self.before, self.watched.after))
        if not before or not after or not same_bytes(given, before):
            return None
        return self.with_memory(before | given, copy_values(after), launch)

    def with_memory(self, before: Values, after: Values, launch: Launch | None = None) -> "Trial":
        """The same run, with other bytes where it did not go."""
        assert self.watched
        trial = Trial(self.original, launch or self.launch, self._max_steps, before)
        trial.before, trial.watched = before, replace(self.watched, after=after)
        trial.lane_race = self.lane_race
        return trial

    @property
    def findings(self) -> list[Finding]:
        return [self._placed(finding) for finding in self.watched.observation.findings] if self.watched else []

    @property
    def stores_not_run(self) -> set[Store] | None:
        if not self.watched:
            return None
        original, stores = self.original, self.watched.observation.stores_not_run
        return {Store(original.place(span), number) for span, number in stores if span not in original.dead}

    @property
    def finished(self) -> Watched | None:
        """The watched run, if it reached its end."""
        return self.watched if self.watched and self.watched.observation.finished else None

    @property
    def reference_device(self) -> Device | None:
        """Where `expected` comes from, unless that is a recording."""
        if self.launch.expected:
            return None
        return open_device("cuda", "emulator") if self.launch.blocks else self.original.device

    @cached_property
    def expected(self) -> Values:
        """Raises `LaunchFailed` if the original crashes or never ends, and `Unavailable` if nothing can run it."""
        original = self.original
        if self.launch.expected:
            return read_expected(self.launch, original.inputs, self.before, original.settings.memory)
        if self.finished and (self.launch.blocks or original.sanitizer_is_reference):
            return self.finished.after
        if self._failure and original.sanitizer_is_reference and not isinstance(self._failure, TimedOut):
            raise self._failure
        reference, start = original.reference, time.monotonic()
        after = reference.run(self.launch, self.before)
        self.seconds = time.monotonic() - start
        return {**self.before, **after}

    @cached_property
    def fault(self) -> Diagnostic | None:
        """What the sanitizer holds against the original under this launch."""
        if not self.watched or self._can_spare_reversal:
            return None
        fault = self._first_fault(self.watched) or self._order_dependence(_REVERSED)
        return fault or (None if self.finished else self.race)

    @property
    def _can_spare_reversal(self) -> bool:
        """A long guessed launch with no finding and no atomics. If a port differs on it, `doubt` still reorders it."""
        seen, launch = self.finished and self.finished.observation, self.launch
        if not seen or seen.findings or seen.poll or self.original.usage.has_atomics:
            return False
        return seen.steps > _LONG and not launch.span.file and not launch.captured

    @property
    def race(self) -> Diagnostic | None:
        """Where `fault` is None, this one has made no difference under any schedule."""
        return next((flaws.fault(each, self.launch) for each in self.findings if each.kind == "race"), None)

    @cached_property
    def flaw(self) -> Diagnostic | None:
        """Why the original has no one result under this launch."""
        if self.fault:
            return self.fault
        try:
            _ = self.expected
        except LaunchFailed as failure:
            self._failure = failure
            return self.failure()
        return None

    def failure(self) -> Diagnostic:
        """Why the original could not be watched, or did not run to its end."""
        span = self.original.kernel.span
        if not self._failure:
            return flaws.unwatchable(span)
        if limit := next((finding for finding in self.findings if finding.kind == "unsupported"), None):
            return flaws.fault(limit, self.launch)
        if isinstance(self._failure, TimedOut):
            return flaws.endless(self.launch, next((f.span for f in self.findings if f.kind == "endless"), span))
        return flaws.crash(self._failure, self.launch, span)

    def _order_dependence(self, *schedules: int) -> Diagnostic | None:
        if not (forward := self.finished):
            return None
        kernel, inputs = self.original.kernel.span, self.original.inputs
        # Every schedule but the first also puts other garbage in uninitialized memory.
        suspect = self.race or self.uninitialized_read
        try:
            runs = {each: self._watch_again(each) for each in (*schedules, *(_SHUFFLES if suspect else ()))}
            if not suspect and find_lists(inputs, self.before, [forward.after, *(run.after for run in runs.values())]):
                runs |= {each: self._watch_again(each) for each in (_REVERSED, *_SHUFFLES) if each not in runs}
                self.lists = find_lists(inputs, self.before, [forward.after, *(run.after for run in runs.values())])
                vars(self).pop("_sensitivity", None)
        except LaunchFailed as failure:
            return flaws.crash(failure, self.launch, kernel)
        tolerance = Tolerance(self.launch.rtol, self.launch.atol)
        if fault := next(filter(None, map(self._first_fault, runs.values())), None):
            return fault
        races = (each for run in runs.values() for each in run.observation.findings if each.kind == "race")
        suspect = suspect or next((flaws.fault(self._placed(each), self.launch) for each in races), None)
        if self._lets_any_store_win((forward, *runs.values())) and not self.uninitialized_read:
            self.order_dependence = suspect
            return None
        for other in runs.values():
            found = self._compare(forward.after, other.after, tolerance, 0 if self.race else ROUNDINGS // 2)
            if suspect and (found.first or (self.race and found.unstable)):
                return suspect
            if found.first and not self.original.usage.has_atomics:
                return flaws.garbage_dependence(found.first, self.launch, kernel)
            if found.first:
                self.order_dependence = flaws.order_dependence(found.first, self.launch, kernel)
                break
        return None

    @cached_property
    def by_schedule(self) -> dict[int, Values]:
        """The results of a finished run with the threads in order, and reversed."""
        assert self.finished
        return {0: self.finished.after, _REVERSED: self._watch_again(_REVERSED).after}

    def compare_under(self, schedule: int, got: Values) -> Comparison:
        """For a launch whose result depends on the schedule."""
        return compare(self.original.inputs, self.before, self.by_schedule[schedule], got, self._tolerance, None)

    def _lets_any_store_win(self, runs: Iterable[Watched]) -> bool:
        """Whether the program's own launch races only by storing to one place in global memory, as CUDA allows."""
        races = [each for run in runs for each in run.observation.findings if each.kind == "race"]
        return self.launch.captured and bool(races) and all(each.is_overwrite and not each.is_shared for each in races)

    @property
    def uninitialized_read(self) -> Diagnostic | None:
        return next((flaws.fault(each, self.launch) for each in self.findings if each.kind == "uninitialised"), None)

    @cached_property
    def doubt(self) -> Diagnostic | None:
        """Why the original may have no one result after all. This is costly, and is asked only once a port differs."""
        original, kernel = self.original, self.original.kernel.span
        for finding in self.findings:
            if finding.kind in ("overflow", "stray", "exited"):
                return flaws.fault(finding, self.launch)
        if fault := self._order_dependence(*_SHUFFLES) or self.order_dependence:
            return fault
        with contextlib.suppress(LaunchFailed):
            if original.usage.handles_addresses and self.finished and original.sanitizer:
                moved = original.sanitizer.run(self.launch, self.before)
                if difference := self.compare(moved, self.finished.after).first:
                    return flaws.address_dependence(difference, self.launch, kernel)
            for _ in range(3 if self.reference_device and self.reference_device.kind == "gpu" else 0):
                if difference := self.compare(original.reference.run(self.launch, self.before)).first:
                    return flaws.nondeterminism(difference, original.device.description, self.launch, kernel)
        return None

    def matches_in_any_order(self, got: Values) -> bool:
        lists = loosened(self.lists, got)
        expected, got = in_order(lists, self.expected), in_order(lists, got)
        return (
            bool(lists) and not compare(self.original.inputs, self.before, expected, got, self._tolerance, None).wrong
        )

    def _watch_again(self, schedule: int, jitter: int = 0, before: Values | None = None) -> Watched:
        sanitizer = self.original.sanitizer
        how = {"jitter": jitter, "in_step": bool(self.lane_race)}
        watched = sanitizer and sanitizer.watch(self.launch, before or self.before, MAX_STEPS, schedule, **how)
        assert watched, "it was watched once"
        return watched

    def _first_fault(self, watched: Watched) -> Diagnostic | None:
        for finding in watched.observation.findings:
            is_excused = finding.with_reader or (finding.kind == "race" and self._lets_any_store_win([watched]))
            if finding.kind not in ("endless", "unsupported", *flaws.TOLERATED) and not is_excused:
                return flaws.fault(self._placed(finding), self.launch)
        return None

    def _placed(self, finding: Finding) -> Finding:
        other = finding.other and self.original.place(finding.other)
        message = finding.message.replace(str(finding.other), str(other))
        return replace(finding, span=self.original.place(finding.span), message=message, other=other)

    def printed(self, after: Values) -> list[str]:
        """The lines of a run, sorted. A recording holds none, so the watched run stands in for it."""
        after = self.finished.after if self.launch.expected and after is self.expected and self.finished else after
        return [] if (text := after.get(PRINTED)) is None else sorted(text.tobytes().decode().splitlines())

    @property
    def _tolerance(self) -> Tolerance:
        options = self.original.source.options
        return Tolerance(self.launch.rtol, self.launch.atol, options.fp64, options.fast_math)

    def compare(self, got: Values, expected: Values | None = None) -> Comparison:
        found = self._compare(expected or self.expected, got, self._tolerance, ROUNDINGS)
        # Rounding that decides comparisons was seen to change as many results, if not these very ones.
        if found.wrong and not found.slight and found.wrong <= self._sensitivity.jumps:
            return Comparison(unstable=found.wrong + found.unstable)
        return found

    def _compare(self, expected: Values, got: Values, tolerance: Tolerance, roundings: int) -> Comparison:
        """Measure the original's sensitivity only as far as is needed to explain what differs."""
        inputs, expected, got = self.original.inputs, in_order(self.lists, expected), in_order(self.lists, got)
        found = compare(
            inputs, self.before, expected, got, tolerance, self._sensitivity.spread if self.finished else None
        )
        most = min(roundings, max(4, MAX_STEPS // (run.observation.steps + 1))) if (run := self.finished) else None
        for spread in self._sensitivity.widened(self._run_otherwise, most) if found.wrong else ():
            if not (found := compare(inputs, self.before, expected, got, tolerance, spread)).wrong:
                break
        return found

    @cached_property
    def _sensitivity(self) -> Sensitivity:
        usual = self.finished.after if self.finished else self.expected
        return Sensitivity(self.original.inputs, self.before, in_order(self.lists, usual))

    def _run_otherwise(self, before: Values, schedule: int, jitter: int) -> Values | None:
        """A launch not watched to its end runs again where its results came from, unless that is a recording."""
        with contextlib.suppress(LaunchFailed):
            if not self.finished:
                return None if self.launch.expected else self.original.reference.run(self.launch, before)
            if (other := self._watch_again(schedule, jitter, before)).observation.finished:
                return in_order(self.lists, other.after)
        return None
