"""Steers comparisons to the outcomes that no launch has given them, by the operands that the sanitizer saw.

An input that feeds a comparison is moved, and the gap between the operands shows how far to move it next. This finds
the size at which a branch is first taken, the tie at which `<` differs from `<=`, and the size that leaves one element
for the last tile.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from transpile.check.guess.candidate import Candidate
from transpile.check.guess.probing import MAX_STEPS, Attempt
from transpile.check.guess.proposals import Proposer
from transpile.check.guess.scalars import MAX_SIZE
from transpile.check.guess.selection import Selection, outcomes_of
from transpile.check.guess.terms import thread_name
from transpile.core.limits import MAX_GRID
from transpile.launches.description import Fill
from transpile.runtimes.base import Compared, Outcomes

_EFFORT, _EFFORT_FOR_STORES = (24, 1_500_000), (160, 2 * MAX_STEPS)
"""Probes and steps."""
_KNOBS, _MOVES = 5, 4
_MOST_THREADS = 1 << 21


class _Knob(NamedTuple):
    """One number of a launch."""

    value: float | None
    """None for an array, until its elements are made alike."""
    is_integer: bool
    turned: Callable[[float], Candidate | None]


class Steering:
    def __init__(self, proposer: Proposer, chosen: Selection) -> None:
        self.proposer, self.chosen, self.prober, self.usage = proposer, chosen, chosen.prober, proposer.usage
        self.probes, self.first_step = 0, chosen.prober.steps
        self.stepping_stones = [] if chosen.kept else [*chosen.stuck.values()]
        """Launches that are of no use themselves, but have come further than those that were kept."""

    def run(self) -> None:
        tried: set[tuple[int, int]] = set()
        while not self.is_spent:
            bases = [*self.chosen.kept, *(self.stepping_stones if self.lacks_stores else ())]
            if not (goals := {goal for goal in outcomes_of(bases).items() if goal[1] != Outcomes.ALL} - tried):
                return
            # A branch that was never taken matters more than a tie.
            site, outcomes = goal = min(goals, key=lambda goal: (_has_both_truths(goal[1]), goal))
            tried.add(goal)
            self.steer(site, outcomes, min((each for each in bases[::-1] if site in each.comparisons), key=_cost))

    @property
    def lacks_stores(self) -> bool:
        return bool(self.chosen.unreached) or not self.chosen.kept

    @property
    def is_spent(self) -> bool:
        probes, steps = _EFFORT_FOR_STORES if self.lacks_stores else _EFFORT
        return self.probes >= probes or self.prober.steps - self.first_step > steps or self.prober.is_out_of_time

    def steer(self, site: int, outcomes: int, base: Attempt) -> None:
        seen = base.comparisons[site]
        sources = self.usage.compared_at[self.prober.original.place(seen.span).line]
        planted = self.with_operands(base.candidate, seen, sources)
        if planted != base.candidate and self.has_arrived(self.probe(planted), site, outcomes):
            return
        is_untied = _has_both_truths(outcomes) and not outcomes & Outcomes.TIED
        zeroed = self.with_zeros(base.candidate, seen, sources) if is_untied else base.candidate
        if zeroed != base.candidate and self.has_arrived(self.probe(zeroed), site, outcomes):
            return
        for name in self.arrays(base.candidate, sources) if seen.is_equality and not self.chosen.kept else ():
            for operand in (seen.right, seen.left):  # A table starts with its mark for "empty" in every slot.
                level = self.with_level(base.candidate, name, int(operand) if operand % 1 == 0 else operand)
                if level and not self.is_spent and self.has_arrived(self.probe(level), site, outcomes):
                    return
        knobs = sorted(self.knobs(base.candidate, sources), key=lambda knob: knob.value not in (seen.left, seen.right))
        for knob in knobs[:_KNOBS]:
            if self.turn(knob, site, outcomes, seen):
                return

    def turn(self, knob: _Knob, site: int, outcomes: int, seen: Compared) -> bool:
        """By the secant method. Returns whether the comparison came out otherwise."""
        gap = seen.left - seen.right
        if not math.isfinite(gap):
            return False
        aim: float = seen.edge if outcomes & Outcomes.TIED else 0
        if not (_has_both_truths(outcomes) or (seen.is_equality and gap)):
            aim = -math.copysign(max(abs(gap) / 4, knob.is_integer or not gap), gap)
        points = [] if knob.value is None else [(knob.value, gap)]
        value = 1 if knob.value is None else knob.value + (aim - gap) * (1 if knob.value == seen.left else -1)
        for _ in range(_MOVES):
            value = round(value) if knob.is_integer else value
            if self.is_spent or value in dict(points) or not (candidate := knob.turned(value)):
                return False
            if self.has_arrived(attempt := self.probe(candidate), site, outcomes):
                return True
            if not (now := attempt.comparisons.get(site)):  # It went too far, or the wrong way.
                value = 2 * points[-1][0] - value if points else 2 * value + 1
                continue
            points.append((value, now.left - now.right))
            if len(points) == 1:
                value += 2
                continue
            (x0, gap0), (x1, gap1) = points[-2:]
            if gap0 == gap1 or not math.isfinite(value := x1 + (aim - gap1) * (x1 - x0) / (gap1 - gap0)):
                return False
        return False

    def probe(self, candidate: Candidate) -> Attempt:
        self.probes += 1
        return self.prober.probe(candidate)

    def has_arrived(self, attempt: Attempt, site: int, outcomes: int) -> bool:
        """Keeps the launch if it is of any use. A size that has grown may need other pitches, or less contention."""
        has_moved = site in attempt.comparisons and bool(attempt.comparisons[site].outcomes & ~outcomes)
        if has_moved and attempt.problem:
            self.stepping_stones.append(attempt)
            for repair in self.repairs(attempt.candidate):
                if self.is_spent or not (attempt := self.probe(repair)).problem:
                    break
        is_kept = not attempt.problem and self.chosen.is_new(attempt) and self.chosen.keep(attempt)
        return has_moved and (is_kept or not attempt.faults)

    def repairs(self, candidate: Candidate) -> Iterator[Candidate]:
        proposer = self.proposer
        if (wider := proposer.with_pitches(candidate)) != candidate:
            yield wider
        if self.lacks_stores:
            yield proposer.with_one_thread(candidate)
            yield proposer.vary(wider, self.usage.indices)

    def with_operands(self, candidate: Candidate, seen: Compared, sources: set[str]) -> Candidate:
        """An array's element is often an operand as it stands, so the other operand is put among the elements."""
        fills = dict(candidate.fills)
        operands = [each for each in (seen.left, seen.right) if abs(each) < 2**53]
        for name in sorted(sources & fills.keys() & self.proposer.leaves.keys()) if operands else ():
            leaf = self.proposer.leaves[name]
            if self.proposer.contents.is_plain_data(leaf):
                near = operands if leaf.is_float else [int(each) + step for each in operands for step in (0, -1, 1)]
                fills[name] = replace(fills[name], values=(*fills[name].values[: len(near)], *near))
        return replace(candidate, fills=fills)

    def with_zeros(self, candidate: Candidate, seen: Compared, sources: set[str]) -> Candidate:
        """What is computed from zeros, ones and an operand ties exactly, so that rounding excuses no wrong outcome."""
        proposer = self.proposer
        floats = [name for name, leaf in proposer.leaves.items() if name in sources and leaf.is_float]
        operands = [each for each in (seen.left, seen.right) if abs(each) < 1e4]
        sparse = Fill("choice", values=(1, -1, *operands, *(math.sqrt(abs(each)) for each in operands), *[0] * 14))
        zeroed = proposer.with_data(candidate, lambda leaf: sparse if leaf.name in floats else None)
        return proposer.with_scalars(zeroed, {name: 0.0 for name in floats if name in candidate.scalars})

    def knobs(self, candidate: Candidate, sources: set[str]) -> Iterator[_Knob]:
        proposer, scalars = self.proposer, self.proposer.scalars
        for name in sorted(sources & candidate.scalars.keys() - proposer.pinned.keys()):
            is_flag = name in proposer.leaves and proposer.leaves[name].type.kind == "bool"
            if not (is_flag or scalars.enumerators(name)):
                turned = partial(self.with_scalar, candidate, name)
                yield _Knob(candidate.scalars[name], scalars.is_integer(name), turned)
        for axis in () if proposer.pins.grid else range(3):
            if thread_name("blockIdx", axis) in sources and self.lacks_stores:
                yield _Knob(candidate.grid[axis], True, partial(self.with_blocks, candidate, axis))
        for name in self.arrays(candidate, sources):
            yield _Knob(None, not proposer.leaves[name].is_float, partial(self.with_level, candidate, name))

    def arrays(self, candidate: Candidate, sources: set[str]) -> list[str]:
        """Those of numbers."""
        leaves = (leaf for name, leaf in self.proposer.leaves.items() if name in sources and name in candidate.fills)
        return [leaf.name for leaf in leaves if leaf.type.kind != "bool" and not leaf.type.enumerators]

    def with_scalar(self, candidate: Candidate, name: str, value: float) -> Candidate | None:
        is_size = name in self.usage.indices | self.usage.loop_limits and self.proposer.scalars.is_integer(name)
        is_sensible = 0 <= value <= MAX_SIZE if is_size else abs(value) < 2**53
        return self.proposer.with_scalars(candidate, {name: value}) if is_sensible else None

    def with_blocks(self, candidate: Candidate, axis: int, count: float) -> Candidate | None:
        x, y, z = (int(count) if n == axis else size for n, size in enumerate(candidate.grid))
        is_sensible = 0 < count <= MAX_GRID[axis] and math.prod((x, y, z, *candidate.block)) <= _MOST_THREADS
        return self.proposer.with_grid(candidate, (x, y, z)) if is_sensible else None

    def with_level(self, candidate: Candidate, name: str, value: float) -> Candidate | None:
        """All the array's elements are `value`, or if they are the starts of rows, all the rows are that long."""
        if candidate.fills[name].kind != "ascending":
            fill = Fill("choice", values=(value,)) if abs(value) < 2**53 else None
        else:
            fill = Fill("ascending", int(value), int(value) + 1) if 0 <= value < MAX_SIZE else None
        return replace(candidate, fills={**candidate.fills, name: fill}) if fill else None


def _cost(attempt: Attempt) -> tuple[bool, bool, int]:
    """Faulty launches are all alike, so that the latest, which has come furthest, is taken."""
    return (True, False, 0) if attempt.faults else (False, not attempt.candidate.style.reach, attempt.steps)


def _has_both_truths(outcomes: int) -> bool:
    return bool(outcomes & Outcomes.TRUE and outcomes & Outcomes.FALSE)
