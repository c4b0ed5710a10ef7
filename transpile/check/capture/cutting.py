"""Runs variants of a captured launch on no more of each array than they touch."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from transpile.check.original import Original
from transpile.check.trial import Trial
from transpile.launches.capture import Capture
from transpile.launches.captured_memory import launch_of
from transpile.launches.description import POINTEE, Data, Fill, Launch
from transpile.launches.fills import generate
from transpile.launches.memory import Values, alias, copy_values, overlapping, raw_bytes

_FIRST_BYTES, _MARGIN = 2 << 20, 64


class Cutter:
    """A capture may hold only a part of some arrays, which is then repeated as far as a launch goes."""

    def __init__(self, original: Original, capture: Capture) -> None:
        launch, self.values = launch_of(capture, original.inputs)
        self.original, self.launch = original, replace(launch, kernel=original.kernel.name)
        self._room = 0 if capture.is_whole else original.settings.memory // 2
        self._least = self._least_sizes()
        self._saved = {name: array.nbytes for name in self._least if (array := self.values[name]) is not None}
        self._outputs: set[str] = set()
        """The arrays that the latest run only wrote. They may hold the results already, and hide a missing store."""

    def run(self, launch: Launch, steps: int) -> Trial:
        """`launch` may have another grid and block than the program's, other scalars, and fills for some arrays."""
        launch = replace(launch, adapted=replace(launch, blocks=()) != self.launch)
        sizes = {name: min(size + _FIRST_BYTES, self._saved[name]) for name, size in self._least.items()}
        is_learning = True
        while True:
            trial = Trial(self.original, launch, steps, self._inputs(launch, sizes))
            if not trial.watched:
                return trial
            needed = self._needed(trial)
            short = {name: end for name, end in needed.items() if end > sizes[name]}
            sizes |= {name: max(end, min(4 * end, self._saved[name])) for name, end in short.items()}
            if short:
                continue
            if not trial.finished:
                return trial
            if not is_learning or (outputs := _only_written(trial)) == self._outputs:
                break
            self._outputs, is_learning = outputs, False
        if sum(sizes.values()) < 2 * sum(needed.values()):
            return trial
        sizes |= needed
        return trial.with_memory(self._cut(trial.before, sizes), self._cut(trial.finished.after, sizes))

    def _needed(self, trial: Trial) -> dict[str, int]:
        assert trial.watched
        used = {name: each for name, each in trial.watched.footprints.items() if name in self._least}
        ends = {
            name: max(each.read.stop, each.written.stop, self._least[name]) + _MARGIN for name, each in used.items()
        }
        can_extend = sum(ends.values()) <= self._room
        return {name: end if can_extend else min(end, self._saved[name]) for name, end in ends.items()}

    def _least_sizes(self) -> dict[str, int]:
        """For each array that may be cut, room for two elements of each parameter that points into it."""
        least: dict[str, int] = {}
        if self.values.get(POINTEE) is not None:  # Stored pointers may lead anywhere.
            return least
        for each in self.original.inputs:
            if each.kind == "pointer" and self.values.get(each.name) is not None:
                data = self.launch.args.get(each.name, Data())
                owner = data.same_as or each.name
                least[owner] = max(least.get(owner, 0), data.offset + 2 * each.element.size)
        return least

    def _inputs(self, launch: Launch, sizes: Mapping[str, int]) -> Values:
        values = self._cut(self.values, sizes)
        for each in self.original.inputs:
            for leaf in each.leaves if (array := values.get(each.name)) is not None else ():
                assert array is not None
                data = launch.args.get(leaf.name, Data())
                if data.value is not None and data is not self.launch.args.get(leaf.name):
                    leaf.stored(array)[...] = data.value
                elif data.fill or each.name in self._outputs:
                    fill = data.fill or (Fill("uniform", -900, 900) if leaf.is_float else Fill("bits"))
                    leaf.write(array, generate(fill, leaf.stored(array).size, leaf.dtype, 0, leaf.name))
        return values

    def _cut(self, values: Values, sizes: Mapping[str, int]) -> Values:
        memory = {}
        for each in (each for each in self.original.inputs if each.name in sizes):
            array = values[name := each.name]
            assert array is not None
            whole_elements = sizes[name] + -sizes[name] % each.element.size
            saved = raw_bytes(array)
            memory[name] = saved[:whole_elements] if whole_elements <= saved.size else np.resize(saved, whole_elements)
        cut = dict(values)
        for each in self.original.inputs:
            data = self.launch.args.get(each.name, Data())
            if (owner := data.same_as or each.name) in memory:
                cut[each.name] = alias(memory[owner], each, data.offset)
        return copy_values(cut)


def _only_written(trial: Trial) -> set[str]:
    assert trial.finished
    shared = {name for _, group in overlapping(trial.before) if len(group) > 1 for name in group}
    return {name for name, used in trial.finished.footprints.items() if used.written and not used.read} - shared
