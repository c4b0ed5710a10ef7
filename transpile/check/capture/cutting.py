"""Runs a captured launch on no more of each array than it touches."""

from collections.abc import Mapping

import numpy as np

from transpile.check.original import Original
from transpile.check.trial import Trial
from transpile.launches.description import POINTEE, Data, Launch
from transpile.launches.memory import Values, alias, copy_values, raw_bytes

_FIRST_BYTES, _MARGIN = 1 << 20, 64


class Cutter:
    """Unless the capture `is_whole`, it has only a part of some arrays, which is repeated as far as a launch goes."""

    def __init__(self, original: Original, is_whole: bool) -> None:
        self.original = original
        self._room = 0 if is_whole else original.settings.memory // 2

    def run(self, launch: Launch, values: Values, steps: int) -> Trial:
        """Start with a little of each array, and take more of those that prove too short."""
        least = self._least(launch, values)
        saved = {name: array.nbytes for name in least if (array := values[name]) is not None}
        sizes = {name: min(size + _FIRST_BYTES, saved[name]) for name, size in least.items()}
        while True:
            trial = Trial(self.original, launch, steps, self._cut(launch, values, sizes))
            if not trial.watched:
                return trial
            used = {name: each for name, each in trial.watched.footprints.items() if name in sizes}
            ends = {name: max(each.read.stop, each.written.stop, least[name]) + _MARGIN for name, each in used.items()}
            is_extended = sum(ends.values()) <= self._room
            needed = {name: end if is_extended else min(end, saved[name]) for name, end in ends.items()}
            if not (short := {name: end for name, end in needed.items() if end > sizes[name]}):
                break
            sizes |= {name: max(end, min(4 * end, saved[name])) for name, end in short.items()}
        if not trial.finished or sum(sizes.values()) < 2 * sum(needed.values()):
            return trial
        return Trial(self.original, launch, steps, self._cut(launch, values, sizes | needed))

    def _least(self, launch: Launch, values: Values) -> dict[str, int]:
        """For each array that may be cut, room for two elements of each parameter that points into it."""
        least: dict[str, int] = {}
        for each in self.original.inputs if values.get(POINTEE) is None else ():  # Stored pointers may lead anywhere.
            if each.kind == "pointer" and values.get(each.name) is not None:
                data = launch.args.get(each.name, Data())
                owner = data.same_as or each.name
                least[owner] = max(least.get(owner, 0), data.offset + 2 * each.element.size)
        return least

    def _cut(self, launch: Launch, values: Values, sizes: Mapping[str, int]) -> Values:
        memory = {}
        for name, size in sizes.items():
            array = values[name]
            assert array is not None
            whole_elements = -(-size // array.itemsize) * array.itemsize
            saved = raw_bytes(array)
            memory[name] = saved[:whole_elements] if whole_elements <= saved.size else np.resize(saved, whole_elements)
        cut = dict(values)
        for each in self.original.inputs:
            data = launch.args.get(each.name, Data())
            if (owner := data.same_as or each.name) in memory:
                cut[each.name] = alias(memory[owner], each, data.offset)
        return copy_values(cut)
