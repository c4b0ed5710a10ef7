"""Launches at the edges of what a kernel can be given, added once ordinary ones are known to be sound."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from transpile.check.guess import geometry
from transpile.check.guess.candidate import Candidate, Style
from transpile.check.guess.probing import Attempt
from transpile.check.guess.proposals import Proposer
from transpile.check.guess.selection import Selection
from transpile.core.program import Dim3
from transpile.launches.description import Fill

_STEPS_FOR_EXTRAS, _STEPS_FOR_PROOF = 2_000_000, 60_000_000
_PROBES_FOR_DEPTH, _STEPS_FOR_DEPTH = 12, 600_000
_FAR = ((-120.0, -2.0), (1000.0, 30.0))
_FARTHEST = ((-1e32, -1e9), (1e32, 1e9))
"""Of each pair, the second serves where the first makes the original overflow."""
_SCATTERED = Fill("uniform", -4000, 4000)
"""So far apart that the largest of a few outweighs the others even in an exponent."""
_RISING, _OUTLIERS, _ROWS = Fill("ascending", 100, 200), Fill("log", -1, 1e8), 400
_DENSE_SPECIALS = Fill("uniform", -2, 2, (math.nan, math.nan, math.inf, -math.inf, -0.0))
"""So many that even a small launch has each. Where results depend on many elements, it makes them all NaN."""
_ALIKE = Fill("uniform", 0.7, 0.70001)
"""A sum of these in floats rounds the same way at each step, so that its errors add up."""
_LONG_SUMS, _SUMS_TO_LENGTHEN = (67_000, 4100), 2
_LONG_SIDE = 260
"""The product of two of these has more than 16 bits."""
_LARGE_BITS = (31, 26, 19)
"""Each serves where the one before makes the original overflow. A float holds 24."""
_ONES, _NAN = Fill("choice", values=(1,)), Fill("choice", values=(math.nan,))
_AWKWARD_DIVISOR = 107
"""Times its reciprocal it gives less than 1, in floats and in doubles."""
_LARGE_BLOCK, _SIZES_TO_ENLARGE = 256, 4


class Extremes:
    def __init__(self, proposer: Proposer, chosen: Selection) -> None:
        self.proposer, self.chosen, self.prober, self.kept = proposer, chosen, chosen.prober, chosen.kept
        self.usage, self.pins, self.random = proposer.usage, proposer.pins, proposer.random
        self.steps = _STEPS_FOR_EXTRAS
        """For one launch."""

    def add_costly(self) -> None:
        """Those that show a narrow type, with more steps than every check can afford."""
        self.steps = _STEPS_FOR_PROOF
        self.prober.fix_allowance(self.steps)
        self.stretch_axes(geometry.BEYOND_A_SHORT)
        self.enlarge_values()
        self.lengthen_sums()
        self.fill_one_bin()

    def add(self) -> None:
        self.prober.fix_allowance(self.steps)
        self.enlarge_block()
        self.stretch_axes()
        self.fill_large_block()
        self.enlarge_values()
        self.move_values()
        self.place_extremes()
        self.lengthen_sums()
        self.fill_one_bin()
        self.shorten_loops()
        self.raise_flags()
        if not self.prober.original.source.options.fast_math:
            self.spoil_outputs()
            self.divide_exactly()
        self.deepen_coverage()

    def enlarge_block(self) -> None:
        """One launch with many warps in a block, or else with more than so far, if the kernel can take them."""
        bases, proposer = [each.candidate for each in self.kept[:3]], self.proposer
        largest = max(math.prod(each.candidate.block) for each in self.kept)
        known = [*proposer.suggested, *proposer.usual] if not self.pins.block else []
        for least in (_LARGE_BLOCK, _LARGE_BLOCK // 2):
            block = next((each for each in known if largest < least <= math.prod(each)), None)
            known = [each for each in known if math.prod(each) < least]
            drawn = (replace(proposer.draw(base.style, block), fills=base.fills) for base in bases)
            if block and self.chosen.keep_first_sound(drawn):
                return

    def stretch_axes(self, *longer: int) -> None:
        for grids in () if self.pins.grid else geometry.long_grids(self.usage, self.kept[0].candidate.block, longer):
            self.stretch(grids)

    def stretch(self, grids: Sequence[Dim3]) -> None:
        """One launch with a long axis, in which an index that was made too narrow shows."""
        first, limit = self.kept[0].candidate, self.prober.steps + 2 * self.steps
        cost = min(each.steps / each.candidate.threads for each in self._busy)
        for grid, base in product(grids, self.kept[:3]):
            candidate = replace(self.proposer.draw(first.style, first.block, grid), fills=base.candidate.fills)
            affordable = candidate.threads * cost < min(self.steps, limit - self.prober.steps)
            if affordable and self.chosen.keep_if_sound(candidate):
                return

    def fill_large_block(self) -> None:
        """A large block whose threads all have work, as where each takes one item of a row that is as long."""
        widest = max(self.kept, key=lambda each: math.prod(each.candidate.block))
        block, threads = widest.candidate.block, math.prod(widest.candidate.block)
        for _ in range(3 if threads >= _LARGE_BLOCK and widest.steps < _STEPS_FOR_DEPTH // 3 else 0):
            candidate = self.proposer.draw(Style(1.0, "positive"), block)
            if self.chosen.keep_if_sound(self.proposer.with_large_data(candidate, threads)):
                return

    def enlarge_values(self) -> None:
        """Launches with long loops and with large data, in which a value that was made too narrow shows."""
        base = self._cheapest
        first, limit = base.candidate, self.prober.steps + self.steps
        ladder = [self.proposer.with_large_data(first, geometry.BEYOND_A_BYTE, bits) for bits in _LARGE_BITS]
        self.chosen.keep_first_sound(each for each, last in zip(ladder, [first, *ladder], strict=False) if each != last)
        if (far := self.proposer.with_large_data(first, geometry.BEYOND_A_SHORT, _LARGE_BITS[-1])) != ladder[-1]:
            self.chosen.keep_if_sound(far)
        for name in self.proposer.free_sizes(first)[:_SIZES_TO_ENLARGE]:
            growth = geometry.BEYOND_A_BYTE / max(first.scalars[name], 1) if name in self.usage.loop_limits else 1
            never_large = all(each.candidate.scalars.get(name, 0) < 256 for each in self.kept)
            if never_large and self.prober.steps + base.steps * growth < limit:
                self.chosen.keep_if_sound(self.proposer.with_large(first, {name: geometry.BEYOND_A_BYTE}))

    def move_values(self) -> None:
        """Data that is all of one sign and far from zero shows a wrong identity, and halves show another rounding."""
        proposer, base = self.proposer, self._cheapest.candidate
        for ladder in (*_FAR, *(_FARTHEST if self.usage.has_identity or self.usage.rounds else ())):
            moved = (proposer.with_data(base, partial(proposer.contents.near, middle=middle)) for middle in ladder)
            self.chosen.keep_first_sound(candidate for candidate in moved if candidate != base)
        scattered = proposer.with_data(base, lambda leaf: _SCATTERED if leaf.is_float else None)
        if scattered != base:
            self.chosen.keep_if_sound(scattered)
        dense = proposer.with_data(base, lambda leaf: _DENSE_SPECIALS if leaf.is_float else None)
        if dense != base and not self.prober.original.source.options.fast_math:
            self.chosen.keep_if_sound(dense)
        if self.usage.rounds:
            with_ones, with_limits = (proposer.with_halves(base, keep) for keep in ((), self.usage.compared))
            self.chosen.keep_if_sound(with_ones)
            if with_limits != with_ones:
                self.chosen.keep_if_sound(with_limits)

    def divide_exactly(self) -> None:
        """Whole quotients, which a product with the reciprocal misses by enough to be rounded down."""
        proposer, usage = self.proposer, self.usage
        base = max(self.kept, key=lambda each: (each.steps < _STEPS_FOR_DEPTH // 10, each.candidate.threads)).candidate
        divisors = dict.fromkeys(sorted(usage.float_divisors & base.scalars.keys()), _AWKWARD_DIVISOR)
        if usage.rounds and (divisors or any(0 < each < 1 for own in usage.factors.values() for each in own)):
            multiples = partial(proposer.contents.multiples, divisor=_AWKWARD_DIVISOR)
            self.chosen.keep_if_sound(proposer.with_scalars(proposer.with_data(base, multiples), divisors))

    def place_extremes(self) -> None:
        """Data whose largest element outweighs the others: last in a long loop, and anywhere in each of many rows."""
        limits, proposer = sorted(self.usage.loop_limits), self.proposer
        cheap = [each for each in self.kept if each.steps < _STEPS_FOR_DEPTH]
        if not (self.usage.finds_extremes and cheap):
            return
        base = max(cheap, key=lambda each: max((each.candidate.scalars.get(name, 0) for name in limits), default=0))
        longest = base.candidate
        self.chosen.keep_if_sound(proposer.with_data(longest, lambda leaf: _RISING if leaf.type.size > 2 else None))
        x, y, z = longest.grid
        if x > 1 and not self.pins.grid:
            many = proposer.with_grid(longest, (max(min(x * _STEPS_FOR_DEPTH // (base.steps + 1), _ROWS), x), y, z))
            self.chosen.keep_if_sound(proposer.with_data(many, lambda leaf: _OUTLIERS if leaf.is_float else None))

    def lengthen_sums(self) -> None:
        """A long loop over positive data, in which an accumulator or a counter that was made too narrow shows."""
        names = self.proposer.sizes(self._cheapest.candidate)
        limits = [name for name in names if name in self.usage.loop_limits]
        for name in limits[:_SUMS_TO_LENGTHEN]:
            self.chosen.keep_first_sound(each for length in _LONG_SUMS for each in self._long({name: length}))
        pairs = (pair for pair in self.usage.products if set(pair) <= set(names))
        for pair in list(dict.fromkeys(map(frozenset, pairs)))[:_SUMS_TO_LENGTHEN]:
            self.chosen.keep_first_sound(self._long(dict.fromkeys(sorted(pair), _LONG_SIDE)))

    def _long(self, sizes: Mapping[str, int]) -> Iterator[Candidate]:
        """With those sizes, on ever fewer threads."""
        proposer, usage, base = self.proposer, self.usage, self._cheapest.candidate
        growth = (size / max(base.scalars[name], 1) for name, size in sizes.items() if name in usage.loop_limits)
        cost = self._cheapest.steps * math.prod(growth)
        starts = [(base, 1), (proposer.draw(Style(0.0, "positive"), base.block, base.grid), math.prod(base.block))]
        if not (usage.uses_warps or any(usage.tiles) or self.pins.block):
            starts.append((proposer.draw(Style(1.0, "positive"), (2, 1, 1), (1, 1, 1)), base.threads // 2 or 1))
        terms = _ALIKE if usage.sums_doubles else Fill("uniform", 0.5, 1)
        for start in (start for start, share in starts if cost / share < self.steps):
            candidate = replace(proposer.with_sizes(start, sizes), fills=base.fills)
            yield proposer.with_data(candidate, lambda leaf: terms if leaf.is_float else None)

    def fill_one_bin(self) -> None:
        """One block counts many like elements, so that a single counter grows large."""
        proposer, base = self.proposer, self._cheapest.candidate
        limits = [name for name in proposer.sizes(base) if name in self.usage.loop_limits]
        if self.usage.has_atomics and limits and (alike := proposer.with_indices(base, _ONES)) != base:
            one_block = replace(alike, grid=self.pins.grid or (1, 1, 1))
            self.chosen.keep_if_sound(proposer.with_scalars(one_block, {limits[0]: _LONG_SUMS[0]}))

    def shorten_loops(self) -> None:
        """What a loop starts from shows where it does not run, and a formula's corner where every size is 1."""
        proposer, base = self.proposer, self._cheapest.candidate
        names = [name for name in proposer.free_sizes(base) if name in self.usage.loop_limits - self.usage.divisors]
        for name in names[:_SUMS_TO_LENGTHEN]:
            self.chosen.keep_if_sound(proposer.with_scalars(base, {name: 0}))
        if len(sizes := proposer.free_sizes(base)) > 1:
            self.chosen.keep_if_sound(proposer.with_scalars(base, dict.fromkeys(sizes, 1)))

    def raise_flags(self) -> None:
        """An integer is true at other values than 1."""
        proposer, usage, base = self.proposer, self.usage, self._cheapest.candidate
        flags = usage.flags - usage.indices - usage.loop_limits
        if names := [name for name in proposer.integers(base) if name in flags and usage.constants[name] <= {0}]:
            self.chosen.keep_if_sound(proposer.with_scalars(base, dict.fromkeys(names, 2)))

    def spoil_outputs(self) -> None:
        """What a launch writes without reading may hold NaN, which multiplying by zero does not clear."""
        spoiled: set[str] = set()
        for attempt in sorted(self.kept, key=lambda each: (not each.candidate.style.reach, each.steps)):
            used = attempt.trial.watched.footprints if attempt.trial and attempt.trial.watched else {}
            outputs = (each for each in self.prober.original.inputs if each.name in used and used[each.name].written)
            leaves = (leaf for each in outputs if not used[each.name].read for leaf in each.leaves if leaf.is_float)
            if names := {leaf.name for leaf in leaves} & attempt.candidate.fills.keys() - spoiled:
                spoiled |= names
                fills = {**attempt.candidate.fills, **dict.fromkeys(sorted(names), _NAN)}
                self.chosen.keep_if_sound(replace(attempt.candidate, fills=fills))

    @property
    def _cheapest(self) -> Attempt:
        return min(self._busy, key=lambda each: each.steps)

    @property
    def _busy(self) -> list[Attempt]:
        """Those in which more than one thread has work, if there are any."""
        return [each for each in self.kept if each.candidate.style.reach] or self.kept

    def deepen_coverage(self) -> None:
        """Many ties cannot happen, and many stores are for one thread, so this gives up early."""
        limit = self.prober.steps + _STEPS_FOR_DEPTH
        bases = sorted(self.kept, key=lambda each: each.steps)[:6]
        for turn in range(_PROBES_FOR_DEPTH):
            base = self.random.choice([each for each in bases if each.candidate.style.reach] or bases)
            if self.chosen.is_thorough or self.prober.steps + base.steps > limit or self.prober.is_out_of_time:
                return
            candidate = self.proposer.vary(base.candidate, self.usage.compared) if turn % 3 else base.candidate
            candidate = self.proposer.tied(candidate) if turn % 3 < 2 else candidate
            if not (attempt := self.prober.probe(candidate)).problem and self.chosen.is_new(attempt):
                self.chosen.keep(attempt)
