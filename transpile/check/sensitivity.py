"""How far an original's results move when it is run a little differently."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from transpile.check.compare import Spread, Tolerance, changed, compare, distance, is_smooth, leaf_arrays
from transpile.launches.fills import Array
from transpile.launches.memory import Values, copy_values
from transpile.launches.signature import Input

ROUNDINGS = 32
"""How many runs with random rounding may be spent on explaining a difference. The second half are reordered too."""
_NUDGES = 6
"""And how many, after those, with the inputs moved by an ulp."""

Run = Callable[[Values, int, int], Values | None]
"""The original's results from some inputs, a schedule and a seed for its rounding. None if it gives none."""


class Sensitivity:
    def __init__(self, inputs: Sequence[Input], before: Values, usual: Values) -> None:
        self._inputs, self._before, self._usual = inputs, before, usual
        self._roundings, self._is_nudged = 0, False
        self.spread: dict[str, Array] = {}
        self.jumps = 0
        """The most results that one run changed grossly, as happens where rounding decides a comparison."""

    def widened(self, run: Run, roundings: int | None) -> Iterator[Spread]:
        """The spread after ever more runs, up to so many with other rounding. None says that there can be none."""
        while self._roundings < (roundings or 0):
            for _ in range(min(max(self._roundings, 2), (roundings or 0) - self._roundings)):
                self._roundings += 1
                schedule = self._roundings if self._roundings > ROUNDINGS // 2 else 0
                if other := run(self._before, schedule, self._roundings):
                    self._add_rounded(other)
            yield self.spread
        if roundings != 0:
            for size, seed in () if self._is_nudged else product(self.precisions(), range(_NUDGES)):
                if other := run(self.nudged(size, seed), 0, 0):
                    self.add_nudged(size, other)
            self._is_nudged = True
            yield self.spread

    def _add_rounded(self, other: Values) -> None:
        """Take in the results of a run that rounded differently."""
        for _, leaf, (one, two) in leaf_arrays(self._inputs, self._usual, other):
            if one.tobytes() != two.tobytes():
                self._widen(leaf.name, distance(one, two))
        found = compare(self._inputs, self._before, self._usual, other, Tolerance(), None)
        self.jumps = max(self.jumps, found.wrong - found.slight)

    def precisions(self) -> list[int]:
        """The sizes of the plain floats that the run wrote."""
        arrays = leaf_arrays(self._inputs, self._before, self._usual)
        return sorted({leaf.type.size for _, leaf, pair in arrays if leaf.type.kind == "float" and changed(*pair).size})

    def nudged(self, size: int, seed: int) -> Values:
        """The inputs, with each array element of one precision moved to a neighbouring value.

        Two roundings can offset each other whichever way both go. Among thousands of elements a few always do.
        """
        values = copy_values(self._before)
        for number, each in enumerate(self._inputs):
            for leaf in each.leaves:
                if (array := values.get(each.name)) is not None and (leaf.type.kind, leaf.type.size) == ("float", size):
                    old = leaf.stored(array)
                    up = np.random.PCG64([seed, number]).random_raw(old.size).reshape(old.shape) % 2 == 0
                    with np.errstate(all="ignore"):
                        beside = np.nextafter(old, np.where(up, np.inf, -np.inf).astype(old.dtype))
                    old[...] = np.where(np.isfinite(old) & (old != 0), beside, old)
        return values

    def add_nudged(self, size: int, other: Values) -> None:
        """Only smooth movement at the nudged precision counts, or a changed comparison or narrowed type could hide."""
        for _, leaf, (old, one, two) in leaf_arrays(self._inputs, self._before, self._usual, other):
            if (leaf.type.kind, leaf.type.size) == ("float", size) and (written := changed(old, one)).size:
                moved, apart = np.zeros(one.size), distance(one[written], two[written])
                moved[written] = np.where(is_smooth(leaf, apart, one[written]), apart, 0)
                self._widen(leaf.name, moved)

    def _widen(self, name: str, moved: Array) -> None:
        self.spread[name] = np.maximum(self.spread.get(name, 0.0), moved)
