"""The search for a few launches under which the original is well behaved and runs all its code.

Budgets are counted in probes and steps, never in seconds, so one seed gives the same launches on any machine.
"""

import math
from collections import Counter
from dataclasses import replace
from itertools import islice, product
from random import Random

import numpy as np

from transpile.check import flaws
from transpile.check.compare import changed, leaf_arrays
from transpile.check.guess import geometry
from transpile.check.guess.probing import MAX_STEPS, Attempt, Prober
from transpile.check.guess.proposals import Candidate, Proposer, Style
from transpile.check.launches import Launch
from transpile.check.original import Original
from transpile.check.signature import holds_pointers
from transpile.check.trial import Trial
from transpile.diagnostics import Diagnostic, Span
from transpile.frozen import frozen

_STYLES = (
    Style(0.85, "signed"),
    Style(1.0, "positive"),
    Style(2.4, "wide"),
    Style(0.8, "ties", aligned=True),
    Style(0.93, "edges"),
    Style(2.7, "signed"),
)
_EXTRA_STYLES = (Style(0.0, "signed"), Style(0.8, "specials"))
"""Too thin to stand alone: with one thread at work, even a kernel that races looks sound."""

_PROBES_UNTIL_FIRST = 30
_PROBES_FOR_A_STYLE = 8
_LONG_LAUNCHES = (12_000, 6_000, 1_500)
_STEPS_FOR_EXTRAS = 2_000_000
_FEWEST_TO_COMPARE, _SAMPLE = 16, 4096
_BLEMISHES_TO_AVOID = 3
_PROBES_FOR_STORES = 120
_PROBES_FOR_BRANCHES = 12
_PROBES_FOR_DEPTH, _STEPS_FOR_DEPTH = 12, 600_000
_LARGE_BLOCK = 256
_MAX_STEPS_IN_ALL = 5 * MAX_STEPS
_MAX_HOST_THREADS, _MAX_HOST_BYTES = 1 << 16, 1 << 20


@frozen
class Guess:
    trials: tuple[Trial, ...]
    problems: tuple[Diagnostic, ...] = ()
    """Why there are no launches, or why some store could not be reached."""
    best_try: Launch | None = None
    """Where none was found, one for a person to start from."""


def search(original: Original, pins: Launch) -> Guess:
    return _Search(original, pins).run()


class _Search:
    def __init__(self, original: Original, pins: Launch) -> None:
        self.original, self.pins, self.usage = original, pins, original.usage
        self.random = Random(f"{original.settings.seed} {pins.seed} {original.kernel.name}")
        self.proposer = Proposer(original.kernel, original.inputs, self.usage, original.sites, pins, self.random)
        self.prober = Prober(original, pins)
        self.kept: list[Attempt] = []
        self.problems: list[Diagnostic] = []
        self.first_try: Launch | None = None
        self.faults_at_stores: list[tuple[set[Span], Diagnostic]] = []
        self.branches: set[int] = set()
        self.branch_count = 0
        self.unreached: set[Span] | None = None
        self.barely_tested: frozenset[int] = frozenset()
        self.varied: dict[str, bool] = {}
        """For each leaf that is written, whether any launch gave it a mixture of values."""

    def run(self) -> Guess:
        for style in _STYLES:
            self.find(style)
        if not self.kept:
            return Guess((), (self.commonest_problem(),), self.first_try)
        self.sweep()
        self.widen_coverage()
        for style in _EXTRA_STYLES:
            if style.flavour != "specials" or not self.original.source.options.fast_math:
                self.find(style)
        problems = [fault for unrun, fault in self.faults_at_stores if (self.unreached or set()) - unrun][:1]
        self.prober.fix_allowance(_STEPS_FOR_EXTRAS)
        self.enlarge_block()
        self.stretch()
        self.deepen_coverage()
        host = self.as_the_host_launches()
        return Guess((*(attempt.trial for attempt in self.kept if attempt.trial), *host), tuple(problems))

    @property
    def spent(self) -> bool:
        return self.prober.steps > _MAX_STEPS_IN_ALL

    def find(self, style: Style) -> None:
        """Draw a launch in one style, and mend it by changing what its fault depends on."""
        proposer, best, blemished = self.proposer, None, 0
        for turn in range(_PROBES_FOR_A_STYLE if self.kept else _PROBES_UNTIL_FIRST):
            if self.spent:
                return
            if self.kept and turn >= _PROBES_FOR_A_STYLE - 3:
                indices = self.usage.indices | self.usage.loop_limits | self.usage.divisors
                candidate = proposer.restyle(self.random.choice(self.kept).candidate, style, keep=indices)
            elif best and best.problem and turn % 4:
                candidate = proposer.vary(best.candidate, self.suspects(best.problem))
            elif self.kept and (turn or any(self.usage.tiles)):
                candidate, best = proposer.draw(style, self.random.choice(self.kept).candidate.block), None
            else:
                first = None if self.first_try else next(iter(proposer.suggested), None)
                candidate, best = proposer.draw(style, first), None
            attempt = self.attempt(candidate)
            if attempt.too_costly:
                proposer.thrifty, best = True, None
                continue
            blemished += bool(attempt.blemished and not attempt.problem)
            usable = (
                not attempt.blemished or blemished > _BLEMISHES_TO_AVOID or any(each.blemished for each in self.kept)
            )
            if not attempt.problem and usable and self.keep(attempt):
                return
            if attempt.problem and (not best or attempt.faults <= best.faults):
                best = attempt

    def stretch(self) -> None:
        """One launch with long axes, in which an index that was made too narrow shows."""
        first, limit = self.kept[0].candidate, self.prober.steps + 2 * _STEPS_FOR_EXTRAS
        cost = min(each.steps / each.candidate.threads for each in self.kept if each.candidate.style.reach)
        for threads, base in () if self.pins.grid else product(_LONG_LAUNCHES, self.kept[:3]):
            grid = geometry.long_grid(self.usage, first.block, threads)
            candidate = replace(self.proposer.draw(first.style, first.block, grid), fills=base.candidate.fills)
            affordable = candidate.threads * cost < min(_STEPS_FOR_EXTRAS, limit - self.prober.steps)
            if grid == first.grid or (affordable and self.keep_if_sound(candidate)):
                return

    def enlarge_block(self) -> None:
        """One launch with many warps in a block, if none has them yet and the kernel can take them."""
        base, proposer = self.kept[0].candidate, self.proposer
        largest = max(math.prod(each.candidate.block) for each in self.kept)
        blocks = [each for each in (*proposer.suggested, *proposer.usual) if largest < _LARGE_BLOCK <= math.prod(each)]
        if blocks and not self.pins.block:
            self.keep_if_sound(replace(proposer.draw(base.style, blocks[0]), fills=base.fills))

    def deepen_coverage(self) -> None:
        """Many ties cannot happen, and many stores are for one thread, so this gives up early."""
        limit = self.prober.steps + _STEPS_FOR_DEPTH
        bases = sorted(self.kept, key=lambda each: each.steps)[:6]
        for turn in range(_PROBES_FOR_DEPTH):
            base = self.random.choice([each for each in bases if each.candidate.style.reach] or bases)
            if not self.barely_tested or self.prober.steps + base.steps > limit:
                return
            candidate = self.proposer.vary(base.candidate, self.usage.compared) if turn % 3 else base.candidate
            candidate = self.proposer.tied(candidate) if turn % 3 < 2 else candidate
            if not (attempt := self.prober.probe(candidate)).problem and self.is_new(attempt):
                self.keep(attempt)

    def keep_if_sound(self, candidate: Candidate) -> bool:
        attempt = self.prober.probe(candidate)
        return not attempt.problem and not attempt.blemished and self.keep(attempt)

    def sweep(self) -> None:
        suspects = {name for span in self.unreached or () for name in self.usage.controlled_by[span.line]}
        suspects |= set() if all(self.varied.values()) else self.proposer.leaves.keys()
        for candidate in islice(self.proposer.sweep(self.kept[0].candidate, suspects), _PROBES_FOR_STORES):
            if self.spent or (
                not self.unreached and len(self.branches) == self.branch_count and all(self.varied.values())
            ):
                return
            self.keep_if_new(candidate)

    def keep_if_new(self, candidate: Candidate) -> bool:
        """If it runs something new but has a problem, try a few times to mend that."""
        attempt = self.attempt(candidate)
        for _ in range(3):
            if attempt.problem and self.is_new(attempt):
                attempt = self.attempt(self.proposer.vary(candidate, self.suspects(attempt.problem)))
        return not attempt.problem and self.is_new(attempt) and self.keep(attempt)

    def widen_coverage(self) -> None:
        idle = 0
        while not self.spent and (self.unreached or len(self.branches) < self.branch_count):
            worth_it = self.unreached or (idle < _PROBES_FOR_BRANCHES and self.prober.steps < MAX_STEPS)
            if idle >= _PROBES_FOR_STORES or not worth_it:
                return
            idle += 1
            base, style = self.random.choice(self.kept).candidate, self.random.choice(_STYLES)
            if idle % 4 == 0:
                candidate = self.proposer.draw(style, base.block if idle % 8 else None)
            elif self.unreached:
                candidate = self.proposer.vary(
                    base, self.usage.controlled_by[self.random.choice(sorted(self.unreached)).line]
                )
            else:
                candidate = self.proposer.vary(base, self.usage.compared | self.usage.flags)
            if self.keep_if_new(candidate):
                idle = 0

    def attempt(self, candidate: Candidate) -> Attempt:
        attempt = self.prober.probe(candidate)
        self.note(attempt)
        return attempt

    def note(self, attempt: Attempt) -> None:
        if attempt.trial:
            self.first_try = self.first_try or attempt.trial.launch
        if attempt.too_costly:
            return
        if attempt.problem:
            self.problems.append(attempt.problem)
        if attempt.trial and attempt.problem and attempt.faults:
            self.faults_at_stores.append((attempt.trial.stores_not_run or set(), attempt.problem))

    def is_new(self, attempt: Attempt) -> bool:
        watched = attempt.trial.watched if attempt.trial else None
        if not attempt.trial or not watched:
            return False
        stores = (self.unreached or set()) - (attempt.trial.stores_not_run or set())
        mixes = any(varied and self.varied.get(name) is False for name, varied in _variety(attempt.trial).items())
        seen = watched.observation
        return bool(stores or mixes or seen.branches_run - self.branches or self.barely_tested - seen.barely_tested)

    def keep(self, attempt: Attempt) -> bool:
        final = self.prober.confirm(attempt)
        self.note(final)
        if final.problem or not final.trial or not final.trial.watched:
            return False
        self.kept.append(final)
        observation, unrun = final.trial.watched.observation, final.trial.stores_not_run or set()
        self.branches |= observation.branches_run
        self.branch_count = observation.branches
        self.barely_tested = (
            observation.barely_tested & self.barely_tested if self.kept[1:] else observation.barely_tested
        )
        self.varied |= {name: varied or self.varied.get(name, False) for name, varied in _variety(final.trial).items()}
        self.unreached = unrun if self.unreached is None else self.unreached & unrun
        return True

    def suspects(self, problem: Diagnostic) -> set[str]:
        usage = self.usage
        if problem.code == flaws.NOT_NUMBERS:
            return {name for name, leaf in self.proposer.leaves.items() if leaf.is_float}
        if problem.code == flaws.ENDLESS:
            return usage.loop_limits
        if problem.code == flaws.NOTHING:
            return set().union(*usage.controlled_by.values())
        at_line = usage.addressed_by[problem.span.line]
        return at_line | (usage.controlled_by[problem.span.line] if self.random.random() < 0.5 else set())

    def commonest_problem(self) -> Diagnostic:
        """A fault says more than an idle run, which may only have kept clear of it."""
        for each in self.original.inputs:
            if holds_pointers(each.element) and each.kind != "value":
                return flaws.holds_pointers(each.name, self.original.kernel.span)
        counts = Counter((problem.code, problem.span) for problem in self.problems)
        problems = self.problems or [flaws.too_large(self.pins, self.original.kernel.span)]
        return max(problems, key=lambda each: (each.code != flaws.NOTHING, counts[each.code, each.span]))

    def as_the_host_launches(self) -> list[Trial]:
        """A small launch whose every size the host code states. Only there can an overrun be told from a long array."""
        parameters, base = self.original.kernel.parameters, self.kept[0].candidate
        buffers = [each for each in self.original.inputs if each.is_buffer]
        for site in self.original.sites if self.pins == Launch(self.pins.kernel) else ():
            known = {p.name: value for p, value in zip(parameters, site.arguments, strict=False) if value is not None}
            sizes = {p.name: size for p, size in zip(parameters, site.buffer_bytes, strict=False) if size}
            extents = [size for size in (*site.grid, *site.block) if size]
            integers = [name for name, value in base.scalars.items() if isinstance(value, int)]
            if len(extents) < 6 or site.shared_mem is None or math.prod(extents) > _MAX_HOST_THREADS:
                continue
            if sizes.keys() != {each.name for each in buffers} or sum(sizes.values()) > _MAX_HOST_BYTES:
                continue
            if not known.keys() >= set(integers):
                continue
            gx, gy, gz, bx, by, bz = extents
            scalars = {name: known.get(name, value) for name, value in base.scalars.items()}
            candidate = replace(base, grid=(gx, gy, gz), block=(bx, by, bz), scalars=scalars)
            lengths = {each.name: sizes[each.name] // each.element.size for each in buffers}
            attempt = self.prober.run(candidate, self.prober.launch(candidate, lengths, site.shared_mem))
            if attempt.trial and (self.overruns(attempt.trial) or not (attempt.problem or attempt.trial.fault)):
                return [attempt.trial]
        return []

    def overruns(self, trial: Trial) -> bool:
        """Whether it goes out of bounds whatever its arrays hold, which the host's launch does not tell us."""
        data = {name for name, leaf in self.proposer.leaves.items() if not leaf.single}
        lines = [finding.span.line for finding in trial.findings if finding.kind == "out-of-bounds"]
        return bool(lines) and not data & (
            self.usage.indices | self.usage.loop_limits | self.usage.controlled_by[lines[0]]
        )


def _variety(trial: Trial) -> dict[str, bool]:
    """Code without branches can go untested too: a game of life on random bytes writes nothing but zeros."""
    assert trial.watched
    variety = {}
    for _, leaf, (old, new) in leaf_arrays(trial.original.inputs, trial.before, trial.watched.after):
        if (written := new[changed(old, new)][:_SAMPLE]).size >= _FEWEST_TO_COMPARE:
            variety[leaf.name] = bool(np.unique(written, return_counts=True)[1].max() < 0.9 * written.size)
    return variety
