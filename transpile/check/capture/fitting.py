"""Cuts captured launches down to what the emulator can run, and keeps a few that differ.

Any launch under which the original is well behaved is evidence. So a large one keeps its data, its block and its other
arguments, but gets fewer blocks, shorter loops if that is not enough, and only as much of each array as it touches.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from transpile.check import flaws
from transpile.check.hazards import Hazard, hazards_of
from transpile.check.original import Original
from transpile.check.trial import MAX_STEPS, Trial
from transpile.core.diagnostics import Diagnostic
from transpile.core.program import Dim3
from transpile.launches.capture import Capture
from transpile.launches.captured_memory import launch_of
from transpile.launches.description import POINTEE, Data, Fill, Launch
from transpile.launches.fills import generate
from transpile.launches.memory import Values, alias, copy_values, overlapping, raw_bytes

_STEPS = 6_000_000
_MOST_THREADS = 1 << 17
_FIRST_BYTES, _MARGIN = 1 << 20, 64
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
        launch, values = launch_of(capture, original.inputs)
        launch = replace(launch, kernel=original.kernel.name)
        trial = _smaller(original, launch, values) if original.sanitizer else Trial(original, launch, values=values)
        trial = _with_stale_results(trial)
        run = trial.watched.observation.branches_run if trial.watched else frozenset()
        if len(fitted.trials) >= _ALWAYS_KEPT and run <= branches:
            continue
        if problem := trial.flaw or flaws.emptiness(
            [trial.results(trial.expected)], trial.launch, original.kernel.span
        ):
            fitted.problems.append(problem)
            if trial.fault and trial.launch == launch and capture.is_whole and not capture.after_skipping:
                fitted.faults.append(problem)
                fitted.hazards += hazards_of(trial)
        else:
            trial.is_optional = True
            fitted.trials.append(trial)
            branches |= run
    return fitted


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


def _smaller(original: Original, launch: Launch, values: Values) -> Trial:
    assert launch.grid and launch.block
    most_blocks = _MOST_THREADS // math.prod(launch.block)
    whole_grid, trial = launch.grid, _run(original, replace(launch, grid=_shrunk(launch.grid, 2)), values, _STEPS)
    if not _has_ended(trial):
        for shorter, numbers in _with_shorter_loops(original, trial.launch, values):
            if _has_ended(attempt := _run(original, shorter, numbers, _STEPS)) and not attempt.findings:
                return attempt
        return _run(original, replace(launch, grid=(1, 1, 1)), values, MAX_STEPS)
    if not trial.finished or trial.launch.grid == whole_grid:
        return trial
    # A launch that loops over the grid costs the same on any, so the whole one is worth a try if it is not huge.
    affordable = 2 * _STEPS // max(trial.finished.observation.steps, 1)
    for blocks in dict.fromkeys((most_blocks, min(most_blocks, affordable), min(most_blocks, affordable) // 8)):
        is_likely = blocks <= affordable or math.prod(whole_grid) <= blocks
        if blocks > 2 and is_likely and not original.budget.is_spent():
            larger = _run(original, replace(launch, grid=_shrunk(whole_grid, blocks)), values, 2 * _STEPS)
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
    limits = {
        leaf.name: (each, leaf)
        for each in original.inputs
        for leaf in each.leaves
        if leaf.single and leaf.type.kind in ("int", "uint") and leaf.name in original.usage.loop_limits
        if values.get(each.name) is not None
    }
    for _ in range(_SHORTENINGS if limits else 0):
        values = values | copy_values({each.name: values[each.name] for each, _ in limits.values()})
        numbers = {
            name: leaf.stored(array)
            for name, (each, leaf) in limits.items()
            if (array := values[each.name]) is not None
        }
        name = max(numbers, key=lambda name: int(numbers[name]))
        if numbers[name] <= 4 or original.budget.is_spent():
            return
        value = max(int(numbers[name]) // _SHORTER_BY, 4)
        numbers[name][...] = value = min(value - value % 32 if value > 32 else value, 1 << 20)
        launch = replace(launch, args={**launch.args, name: Data(value=value)})
        yield launch, values


def _run(original: Original, launch: Launch, values: Values, steps: int) -> Trial:
    """Run on the start of each array, with more of those that prove too short, and end with no more than is needed."""
    pointers = [each.name for each in original.inputs if each.kind == "pointer" and values.get(each.name) is not None]
    owners = {name: launch.args.get(name, Data()).same_as or name for name in pointers}
    least = {
        owner: max(launch.args.get(name, Data()).offset + size for name, size in _sharers(original, owners, owner))
        for owner in (owners.values() if values.get(POINTEE) is None else ())  # Stored pointers may lead anywhere.
    }
    whole = {name: array.nbytes for name in least if (array := values[name]) is not None}
    sizes = {name: min(size + _FIRST_BYTES, whole[name]) for name, size in least.items()}
    while True:
        trial = Trial(original, launch, steps, _cut(original, launch, values, sizes))
        if not trial.watched:
            return trial
        used = trial.watched.footprints
        ends = {
            name: max(used[name].read.stop, used[name].written.stop, least[name]) + _MARGIN
            for name in sizes
            if name in used
        }
        needed = {name: min(end, whole[name]) for name, end in ends.items()}
        if not (short := {name: min(4 * end, whole[name]) for name, end in needed.items() if end > sizes[name]}):
            break
        sizes |= short
    if not trial.finished or sum(sizes.values()) < 2 * sum(needed.values()):
        return trial
    return Trial(original, launch, steps, _cut(original, launch, values, sizes | needed))


def _sharers(original: Original, owners: Mapping[str, str], owner: str) -> Iterator[tuple[str, int]]:
    """The parameters that point into one array, each with room for two of its elements."""
    return ((each.name, 2 * each.element.size) for each in original.inputs if owners.get(each.name) == owner)


def _cut(original: Original, launch: Launch, values: Values, sizes: Mapping[str, int]) -> Values:
    cut = dict(values)
    for each in original.inputs:
        data = launch.args.get(each.name, Data())
        if (owner := data.same_as or each.name) in sizes and (array := values[owner]) is not None:
            whole_elements = -(-sizes[owner] // array.itemsize) * array.itemsize
            cut[each.name] = alias(raw_bytes(array)[:whole_elements], each, data.offset)
    return copy_values(cut)
