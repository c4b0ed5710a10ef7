"""Finds an index that a port has made narrower than the original's, without the memory that would show it.

The sanitizer makes an access out of bounds harmless, and notes where it was. So the last blocks of a launch with
billions of elements can be run on a few bytes, and the highest addresses of the two sides compared.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from transpile.check import flaws
from transpile.check.guess.terms import thread_name
from transpile.check.running import Runner, Watched
from transpile.check.trial import Trial
from transpile.core.diagnostics import Diagnostic
from transpile.core.limits import MAX_GRID
from transpile.launches.description import Data, Fill, Launch
from transpile.launches.signature import Leaf
from transpile.launches.values import make_values
from transpile.runtimes.base import LaunchFailed

_EXTENTS = (1 << 20, (1 << 31) - (1 << 12), (1 << 32) + (1 << 20))
_PITCH = (1 << 30) + (1 << 10)
_LAST_BLOCK_FIRST = 1
_PORT_STEPS, _PATIENT_STEPS = 20, 640
"""How many times the original's steps a port is given to get as far. It needs more if it keeps its lanes in step."""
_MAX_STEPS = 400_000
_MAX_LAUNCHES = 24


def narrowed_index(trial: Trial, port: Runner) -> Diagnostic | None:
    """`trial` is a guessed launch on which the two agree."""
    original, usual = trial.original, trial.finished
    assert original.sanitizer and usual and trial.launch.grid
    steps = min(2 * usual.observation.steps // math.prod(trial.launch.grid) + 10_000, _MAX_STEPS)

    def watch(runner: Runner, launch: Launch, limit: int, schedule: int = _LAST_BLOCK_FIRST) -> Watched | None:
        values = {**trial.before, **make_values(launch, original.inputs, original.settings.memory)}
        try:
            return runner.watch(launch, values, limit, schedule)
        except LaunchFailed:
            return None

    if not (same := watch(port, trial.launch, _PORT_STEPS * (usual.observation.steps + 10_000))):
        return None
    alike = _ends(usual).items() & _ends(same).items()  # A port may well leave out a read that does nothing.
    for _, launch in zip(range(_MAX_LAUNCHES), _enlarged(trial), strict=False):
        far = watch(original.sanitizer, launch, steps)
        if not far or any(finding.kind not in ("out-of-bounds", "endless") for finding in far.observation.findings):
            continue
        wanted = {key: end for key, _ in sorted(alike) if (end := _ends(far)[key]) > 1 << 17}
        reached = dict.fromkeys(wanted, -math.inf)
        # A port may give its last elements to its first block.
        for schedule, factor in (
            (_LAST_BLOCK_FIRST, _PORT_STEPS),
            (0, _PORT_STEPS),
            (_LAST_BLOCK_FIRST, _PATIENT_STEPS),
        ):
            if wanted and (run := watch(port, launch, factor * steps, schedule)):
                reached = {key: max(reached[key], _ends(run)[key]) for key in wanted}
                wanted = {key: end for key, end in wanted.items() if reached[key] < end - max(end // 8, 1 << 16)}
        for (name, verb), end in wanted.items():
            if math.isfinite(got := reached[name, verb]):
                return flaws.narrow_index(f"{verb} `{name}`", end, int(got), launch, original.kernel.span)
    return None


def _ends(run: Watched) -> dict[tuple[str, str], int]:
    return {
        (name, verb): span.stop
        for name, footprint in run.footprints.items()
        for verb, span in (("reads", footprint.read), ("writes", footprint.written))
    }


def _enlarged(trial: Trial) -> Iterator[Launch]:
    """The launch with a long axis, with large strides and offsets, or with large indices in its arrays."""
    launch, usage = trial.launch, trial.original.usage
    assert launch.grid and launch.block
    leaves = [leaf for each in trial.original.inputs for leaf in each.leaves if leaf.type.kind in ("int", "uint")]
    integers = {leaf.name: leaf for leaf in leaves if leaf.single and leaf.type.size >= 4}

    def given(leaf: Leaf, value: int) -> Data:
        return Data(value=min(value, (1 << 8 * leaf.type.size - (leaf.type.kind == "int")) - 1))

    for axis in (axis for axis in range(3) if thread_name("blockIdx", axis) in usage.seen):
        guards = (guard for guard in usage.guards if thread_name("blockIdx", axis) in guard.position.sources)
        limits = sorted({name for guard in guards for name in guard.limit.sources} & integers.keys())
        for blocks in dict.fromkeys(min(extent // launch.block[axis], MAX_GRID[axis]) for extent in _EXTENTS):
            x, y, z = (blocks if n == axis else size for n, size in enumerate(launch.grid))
            for names in [limits, *([name] for name in limits if limits[1:])]:
                sizes = {name: given(integers[name], blocks * launch.block[axis]) for name in names}
                yield replace(launch, grid=(x, y, z), args={**launch.args, **sizes})
    for name in sorted(usage.indices & integers.keys()):
        pitch = _PITCH << 3 * (integers[name].type.size == 8)
        yield replace(launch, args={**launch.args, name: given(integers[name], pitch)})
    for leaf in leaves:
        if not leaf.single and leaf.name in usage.indices and leaf.name in launch.args and leaf.type.size >= 4:
            low = _PITCH << 3 * (leaf.type.size == 8)
            data = replace(launch.args[leaf.name], fill=Fill("integers", low, low + _PITCH // 2))
            yield replace(launch, args={**launch.args, leaf.name: data})
