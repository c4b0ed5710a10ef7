"""Cuts captured launches down to what the emulator can run, and keeps a few that differ.

Any launch under which the original is well behaved is evidence. So a large one keeps its data, its block and its other
arguments, but gets fewer blocks, shorter loops if that is not enough, and only as much of each array as it touches.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from transpile.check.capture.cutting import Cutter
from transpile.check.hazards import Hazard, hazards_of
from transpile.check.original import Original
from transpile.check.trial import MAX_STEPS, Trial, emptiness, untested_stores
from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.program import Dim3
from transpile.launches.capture import Capture
from transpile.launches.captured_memory import launch_of
from transpile.launches.description import Data, Fill, Launch
from transpile.launches.fills import Array, generate
from transpile.launches.memory import Values, copy_values, overlapping
from transpile.launches.signature import Leaf

_STEPS, _LONGEST = 6_000_000, 100_000_000
_MOST_THREADS = 1 << 17
_SHORTENINGS, _SHORTER_BY = 6, 16
_ALWAYS_KEPT, _MOST_KEPT = 2, 5


@dataclass(slots=True)
class Fitted:
    trials: list[Trial] = field(default_factory=list)
    problems: list[Diagnostic] = field(default_factory=list)
    """Why some launches are of no use."""
    faults: list[Diagnostic] = field(default_factory=list)
    """Those of the problems that the program really has: nothing of their launches was changed."""
    hazards: list[Hazard] = field(default_factory=list)


def fit(original: Original, captures: Sequence[Capture]) -> Fitted:
    fitted = Fitted()
    branches: set[int] = set()
    original.budget.start_share()
    for capture in captures:
        if len(fitted.trials) >= _MOST_KEPT or original.budget.is_spent():
            break
        launch, values = _launch_of(original, capture)
        trial = (
            _smaller(Cutter(original, capture.is_whole), launch, values)
            if original.sanitizer
            else Trial(original, launch, values=values)
        )
        trial = _with_stale_results(trial)
        run = trial.watched.observation.branches_run if trial.watched else frozenset()
        if len(fitted.trials) >= _ALWAYS_KEPT and run <= branches:
            continue
        if problem := trial.flaw or emptiness([(trial, trial.expected)]):
            fitted.problems.append(problem)
            if trial.fault and trial.launch == launch and capture.is_whole:
                fitted.faults.append(problem)
                fitted.hazards += hazards_of(trial)
        else:
            trial.is_optional = True
            fitted.trials.append(trial)
            branches |= run
    return fitted


def reach_more(original: Original, captures: Sequence[Capture], trials: Sequence[Trial]) -> list[Trial]:
    """For the stores that `trials` miss: more of the program's grid, or its data with another value of a switch."""
    added: list[Trial] = []
    original.budget.start_share()
    for capture in sorted(captures, key=lambda each: each.threads)[-_ALWAYS_KEPT:]:
        if not (missed := untested_stores((*trials, *added))):
            break
        for variant in _variants(Cutter(original, capture.is_whole), *_launch_of(original, capture), missed):
            trial = _with_stale_results(variant)
            if trial.finished and missed - (trial.stores_not_run or set()) and not trial.flaw:
                trial.is_optional = True
                added.append(trial)
                missed &= trial.stores_not_run or set()
            if not missed or original.budget.is_spent():
                break
    return added


def _variants(cutter: Cutter, launch: Launch, values: Values, stores: set[Span]) -> Iterator[Trial]:
    assert launch.grid and launch.block
    original = cutter.original
    small = cutter.run(replace(launch, grid=_shrunk(launch.grid, 4)), values, _STEPS)
    if not small.finished or not small.launch.grid:
        return
    guards = {name for store in stores for name in original.usage.controlled_by[store.line]}
    for leaf in (leaf for leaf in _scalars(original, values) if leaf.name in guards):
        marks = (int(mark) + step for mark in sorted(original.usage.constants[leaf.name])[:4] for step in (0, 1))
        ragged = small.launch.grid[0] * launch.block[0] - 3
        for value in dict.fromkeys((0, 1, *marks, launch.block[0] - 3, ragged)):
            if 0 <= value <= (1 if leaf.type.kind == "bool" else np.iinfo(leaf.dtype).max):
                yield cutter.run(*_with_scalar(original, small.launch, values, leaf, value), _STEPS)
    (x, y, z), most_blocks = (
        launch.grid,
        _LONGEST * math.prod(small.launch.grid) // (small.finished.observation.steps + 1),
    )
    for grid in dict.fromkeys(((x, 1, 1), (1, y, 1), (1, 1, z), _shrunk(launch.grid, most_blocks or 1))):
        if math.prod(small.launch.grid) < math.prod(grid) <= most_blocks:
            yield cutter.run(replace(launch, grid=grid), values, MAX_STEPS)


def _launch_of(original: Original, capture: Capture) -> tuple[Launch, Values]:
    launch, values = launch_of(capture, original.inputs)
    return replace(launch, kernel=original.kernel.name), values


def _with_stale_results(trial: Trial) -> Trial:
    """An array that the kernel only writes may already hold the results, and would then hide a missing store."""
    original, values = trial.original, copy_values(trial.before)
    shared = {name for _, group in overlapping(values) if len(group) > 1 for name in group}
    used = trial.finished.footprints if trial.finished else {}
    outputs = [
        (each, array)
        for each in original.inputs
        if each.name in used and used[each.name].written and not used[each.name].read
        if each.name not in shared and (array := values[each.name]) is not None
    ]
    for each, array in outputs:
        for leaf in each.leaves:
            fill = Fill("uniform", -900, 900) if leaf.is_float else Fill("bits")
            leaf.write(array, generate(fill, leaf.stored(array).size, leaf.dtype, 0, leaf.name))
    return Trial(original, trial.launch, MAX_STEPS, values) if outputs else trial


def _smaller(cutter: Cutter, launch: Launch, values: Values) -> Trial:
    assert launch.grid and launch.block
    original = cutter.original
    most_blocks = _MOST_THREADS // math.prod(launch.block)
    whole_grid, trial = launch.grid, cutter.run(replace(launch, grid=_shrunk(launch.grid, 2)), values, _STEPS)
    if not _has_ended(trial):
        for shorter, numbers in _with_shorter_loops(original, trial.launch, values):
            if _has_ended(attempt := cutter.run(shorter, numbers, _STEPS)) and not attempt.findings:
                return attempt
        return cutter.run(replace(launch, grid=(1, 1, 1)), values, MAX_STEPS)
    if not trial.finished or trial.launch.grid == whole_grid:
        return trial
    # A launch that loops over the grid costs the same on any, so the whole one is worth a try if it is not huge.
    affordable = 2 * _STEPS // max(trial.finished.observation.steps, 1)
    for blocks in dict.fromkeys((most_blocks, min(most_blocks, affordable), min(most_blocks, affordable) // 8)):
        is_likely = blocks <= affordable or math.prod(whole_grid) <= blocks
        if blocks > 2 and is_likely and not original.budget.is_spent():
            larger = cutter.run(replace(launch, grid=_shrunk(whole_grid, blocks)), values, 2 * _STEPS)
            is_cut_off = larger.findings and larger.launch.grid != whole_grid and not trial.findings
            if larger.finished and not is_cut_off:
                return larger
    return trial


def _has_ended(trial: Trial) -> bool:
    return all(finding.kind != "endless" for finding in trial.findings)


def _shrunk(grid: Dim3, blocks: int) -> Dim3:
    """The longest axis is halved first, so that several stay in use."""
    sizes = list(grid)
    while math.prod(sizes) > blocks:
        longest = sizes.index(max(sizes))
        sizes[longest] = (sizes[longest] + 1) // 2
    return sizes[0], sizes[1], sizes[2]


def _with_shorter_loops(original: Original, launch: Launch, values: Values) -> Iterator[tuple[Launch, Values]]:
    """Each time, the largest number that a loop runs up to is made smaller."""
    limits = [leaf for leaf in _scalars(original, values) if leaf.name in original.usage.loop_limits]
    for _ in range(_SHORTENINGS if limits else 0):
        number, leaf = max(((int(_stored(original, values, leaf)), leaf) for leaf in limits), key=lambda pair: pair[0])
        if number <= 4 or original.budget.is_spent():
            return
        value = min(max(number // _SHORTER_BY, 4), 1 << 20)
        launch, values = _with_scalar(original, launch, values, leaf, value - value % 32 if value > 32 else value)
        yield launch, values


def _scalars(original: Original, values: Values) -> list[Leaf]:
    leaves = (leaf for each in original.inputs if values.get(each.name) is not None for leaf in each.leaves)
    return [leaf for leaf in leaves if leaf.single and not leaf.is_float]


def _stored(original: Original, values: Values, leaf: Leaf) -> Array:
    array = next(values[each.name] for each in original.inputs if leaf in each.leaves)
    assert array is not None
    return leaf.stored(array)


def _with_scalar(original: Original, launch: Launch, values: Values, leaf: Leaf, value: int) -> tuple[Launch, Values]:
    values = values | copy_values({each.name: values[each.name] for each in original.inputs if leaf in each.leaves})
    _stored(original, values, leaf)[...] = value
    return replace(launch, args={**launch.args, leaf.name: Data(value=value)}), values
