"""One launch of the original, against which any number of ports are then measured."""

import contextlib
import itertools
import time
from dataclasses import replace
from functools import cached_property

from transpile.check import flaws
from transpile.check.compare import Comparison, Tolerance, compare
from transpile.check.original import Original
from transpile.check.running import Watched
from transpile.check.sensitivity import Sensitivity
from transpile.core.diagnostics import Diagnostic, Span
from transpile.launches.description import Launch
from transpile.launches.values import Values, cut_like, make_values, read_expected, same_bytes
from transpile.runtimes.base import Finding, LaunchFailed, TimedOut

MAX_STEPS = 200_000_000
"""A longer launch is watched for its start only."""
ROUNDINGS = 32
"""How many runs with random rounding may be spent on explaining a difference. The second half are reordered too."""
NUDGES = 6
"""And how many, after those, with the inputs moved by an ulp."""

_REVERSED = 1


class Trial:
    def __init__(self, original: Original, launch: Launch, max_steps: int = MAX_STEPS) -> None:
        self.original, self.launch, self._max_steps = original, launch, max_steps
        self._given = make_values(launch, original.inputs, original.settings.memory)
        self._nudged = False
        self._roundings = 0
        self._failure: LaunchFailed | None = None
        self.seconds = 0.0
        """How long the original took, if it was run unwatched."""

    @cached_property
    def before(self) -> Values:
        original = self.original
        if all(each.name in self._given for each in original.inputs) or (self.launch.expected and not original.watcher):
            return self._given
        return (original.watcher or original.reference).with_initial_variables(self._given)

    @cached_property
    def watched(self) -> Watched | None:
        if not self.original.watcher:
            return None
        try:
            return self.original.watcher.watch(self.launch, self.before, self._max_steps)
        except LaunchFailed as failure:
            self._failure = failure
            return None

    def shortened(self, launch: Launch) -> "Trial | None":
        """The same run without the ends of its arrays, which it must not have touched. None if `launch` is another."""
        shorter = Trial(self.original, launch, self._max_steps)
        assert self.watched
        before, after = (cut_like(values, shorter._given) for values in (self.before, self.watched.after))
        if not before or not after or not same_bytes(shorter._given, before):
            return None
        shorter.before, shorter.watched = before, replace(self.watched, after=after)
        return shorter

    @property
    def findings(self) -> list[Finding]:
        return [self._placed(finding) for finding in self.watched.observation.findings] if self.watched else []

    @property
    def stores_not_run(self) -> set[Span] | None:
        return {self.original.place(s) for s in self.watched.observation.stores_not_run} if self.watched else None

    @property
    def finished(self) -> Watched | None:
        """The watched run, if it reached its end."""
        return self.watched if self.watched and self.watched.observation.finished else None

    @cached_property
    def expected(self) -> Values:
        """Raises `LaunchFailed` if the original crashes or never ends, and `Unavailable` if nothing can run it."""
        original = self.original
        if self.launch.expected:
            return read_expected(self.launch, original.inputs, self.before, original.settings.memory)
        if self.finished and original.watcher_is_reference:
            return self.finished.after
        if self._failure and original.watcher_is_reference and not isinstance(self._failure, TimedOut):
            raise self._failure
        reference, start = original.reference, time.monotonic()
        after = reference.run(self.launch, self.before)
        self.seconds = time.monotonic() - start
        return {**self.before, **after}

    @cached_property
    def fault(self) -> Diagnostic | None:
        """What the watcher holds against the original under this launch."""
        return (self._first_fault(self.watched) or self._order_dependence()) if self.watched else None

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
        if limit := next(filter(flaws.is_emulators_limit, self.findings), None):
            return flaws.fault(limit, self.launch)
        if isinstance(self._failure, TimedOut):
            return flaws.endless(self.launch, next((f.span for f in self.findings if f.kind == "endless"), span))
        return flaws.crash(self._failure, self.launch, span)

    def _order_dependence(self) -> Diagnostic | None:
        if not (forward := self.finished):
            return None
        kernel, tolerance = self.original.kernel.span, Tolerance(self.launch.rtol, self.launch.atol)
        # Every schedule but the first also puts other garbage in uninitialised memory.
        unset = next((finding for finding in self.findings if finding.kind == "uninitialised"), None)
        for schedule in (_REVERSED, 2, 3) if unset else (_REVERSED,):
            try:
                other = self._watch_again(schedule)
            except LaunchFailed as failure:
                return flaws.crash(failure, self.launch, kernel)
            if fault := self._first_fault(other):
                return fault
            if difference := self._compare(forward.after, other.after, tolerance, ROUNDINGS // 2).first:
                return (
                    flaws.fault(unset, self.launch)
                    if unset
                    else flaws.order_dependence(difference, self.launch, kernel)
                )
        return None

    def _watch_again(self, schedule: int, jitter: int = 0, before: Values | None = None) -> Watched:
        watcher = self.original.watcher
        watched = watcher and watcher.watch(self.launch, before or self.before, MAX_STEPS, schedule, jitter)
        assert watched, "it was watched once"
        return watched

    def _first_fault(self, watched: Watched) -> Diagnostic | None:
        for finding in watched.observation.findings:
            if finding.kind not in ("endless", *flaws.BLEMISHES) and not flaws.is_emulators_limit(finding):
                return flaws.fault(self._placed(finding), self.launch)
        return None

    def _placed(self, finding: Finding) -> Finding:
        other = finding.other and self.original.place(finding.other)
        message = finding.message.replace(str(finding.other), str(other))
        return replace(finding, span=self.original.place(finding.span), message=message, other=other)

    def results(self, after: Values) -> dict[str, bool]:
        original = self.original
        return flaws.results_by_leaf(original.inputs, self.before, after, original.usage.has_infinity)

    def compare(self, got: Values) -> Comparison:
        options = self.original.source.options
        tolerance = Tolerance(self.launch.rtol, self.launch.atol, options.fp64, options.fast_math)
        return self._compare(self.expected, got, tolerance, ROUNDINGS)

    def _compare(self, expected: Values, got: Values, tolerance: Tolerance, roundings: int) -> Comparison:
        """Measure the original's sensitivity only as far as is needed to explain what differs."""

        def compared() -> Comparison:
            spread = self._sensitivity.spread if self.finished or self._nudged else None
            return compare(self.original.inputs, self.before, expected, got, tolerance, spread)

        if not (found := compared()).wrong:
            return found
        steps = self.finished and max(self.finished.observation.steps, 1)
        roundings = min(roundings, max(4, MAX_STEPS // steps)) if steps else 0
        while found.wrong and self._roundings < roundings:
            for _ in range(min(max(self._roundings, 2), roundings - self._roundings)):
                self._round_otherwise()
            found = compared()
        if found.wrong and not self._nudged:
            self._nudge_inputs()
            found = compared()
        return found

    @cached_property
    def _sensitivity(self) -> Sensitivity:
        return Sensitivity(self.original.inputs, self.before, self.finished.after if self.finished else self.expected)

    def _round_otherwise(self) -> None:
        self._roundings += 1
        schedule = self._roundings if self._roundings > ROUNDINGS // 2 else 0
        with contextlib.suppress(LaunchFailed):
            if (other := self._watch_again(schedule, self._roundings)).observation.finished:
                self._sensitivity.add_rounded(other.after)

    def _nudge_inputs(self) -> None:
        """A launch not watched to its end runs again where its results came from, unless that is a recording."""
        self._nudged = True
        for size, seed in itertools.product(self._sensitivity.precisions(), range(NUDGES)):
            nudged = self._sensitivity.nudged(size, seed)
            with contextlib.suppress(LaunchFailed):
                if self.finished and (other := self._watch_again(0, before=nudged)).observation.finished:
                    self._sensitivity.add_nudged(size, other.after)
                elif not self.finished and not self.launch.expected:
                    self._sensitivity.add_nudged(size, self.original.reference.run(self.launch, nudged))
