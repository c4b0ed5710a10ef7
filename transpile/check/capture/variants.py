"""Cheaper launches than the one that a program made, with its data, and others that may reach more of the code."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

import numpy as np

from transpile.check.guess.contents import Contents
from transpile.check.guess.terms import thread_name
from transpile.check.original import Original
from transpile.core.program import Dim3
from transpile.launches.description import Data, Fill, Launch
from transpile.launches.signature import Leaf

_SHORTENINGS, _SHORTER_BY = 6, 16
_FEW_THREADS = 4


def with_fewer_blocks(launch: Launch, count: int) -> Launch:
    assert launch.grid
    return replace(launch, grid=_shrunk(launch.grid, count))


def with_fewer_threads(original: Original, launch: Launch) -> Iterator[Launch]:
    """For a kernel whose threads work alone, and do no more for being fewer."""
    assert launch.block
    usage = original.usage
    if not (usage.uses_shared_memory or usage.has_barriers or usage.uses_warps or reads_grid_size(original)):
        yield replace(launch, grid=(1, 1, 1), block=_shrunk(launch.block, _FEW_THREADS))


def reads_grid_size(original: Original) -> bool:
    """On a smaller grid such a kernel may do as much work, or other work."""
    return any(thread_name("gridDim", axis) in original.usage.seen for axis in range(3))


def with_shorter_loops(original: Original, launch: Launch) -> Iterator[Launch]:
    """Each time, the largest number that a loop runs up to is made smaller."""
    names = [leaf.name for leaf in _integers(original, launch, original.usage.loop_limits)]
    for _ in range(_SHORTENINGS if names else 0):
        number, name = max((value, name) for name in names if isinstance(value := launch.args[name].value, int))
        if number <= 4:
            return
        value = min(max(number // _SHORTER_BY, 4), 1 << 20)
        yield (launch := _with_scalar(launch, name, value - value % 32 if value > 32 else value))


def with_other_guards(original: Original, launch: Launch, guards: Iterable[str]) -> Iterator[Launch]:
    """Switches are turned, and sizes made to end within a block."""
    assert launch.grid and launch.block
    ragged = launch.block[0] - 3, launch.grid[0] * launch.block[0] - 3
    for leaf in _integers(original, launch, guards):
        marks = (int(mark) + step for mark in sorted(original.usage.constants[leaf.name])[:4] for step in (0, 1))
        largest = 1 if leaf.type.kind == "bool" else np.iinfo(leaf.dtype).max
        for value in dict.fromkeys((0, 1, *marks, *ragged)):
            if 0 <= value <= largest and value != launch.args[leaf.name].value:
                yield _with_scalar(launch, leaf.name, value)


def with_random_data(original: Original, launch: Launch) -> Iterator[Launch]:
    """In each array whose values decide no address or loop, and then in those of floats alone."""
    contents = Contents(original.usage, Random(0), frozenset(each.name for each in original.inputs if each.holds))
    leaves = [
        leaf for each in original.inputs for leaf in each.leaves if not leaf.single and contents.is_plain_data(leaf)
    ]
    floats = [leaf for leaf in leaves if leaf.is_float]
    for some in filter(None, (leaves, floats if floats != leaves else [])):
        fills = {leaf.name: Fill("uniform", 0.5, 1.5) if leaf.is_float else Fill("integers", 1, 100) for leaf in some}
        filled = {name: replace(launch.args.get(name, Data()), fill=fill) for name, fill in fills.items()}
        yield replace(launch, args={**launch.args, **filled})


def along_each_axis(launch: Launch) -> Iterator[Launch]:
    assert launch.grid
    x, y, z = launch.grid
    return (replace(launch, grid=grid) for grid in dict.fromkeys(((x, 1, 1), (1, y, 1), (1, 1, z))))


def sampled(launch: Launch, count: int) -> Launch:
    """The launch as it is, of which only so many blocks run: the grid's corners, its middle, and some at random."""
    assert launch.grid
    (x, y, z), total = launch.grid, math.prod(launch.grid)
    if total <= count:
        return launch
    corners = itertools.product(*((0, size - 1) for size in (z, y, x)))
    middles = itertools.product(*((size // 2, 0, size - 1) for size in (z, y, x)))
    places = ((k * y + j) * x + i for k, j, i in (*corners, *middles))
    blocks = list(dict.fromkeys((0, total - 1, *places, *Random(0).sample(range(total), count))))
    return replace(launch, blocks=tuple(sorted(blocks[:count])))


def _shrunk(extents: Dim3, count: int) -> Dim3:
    """The longest axis is halved first, so that several stay in use."""
    sizes = list(extents)
    while math.prod(sizes) > max(count, 1):
        longest = sizes.index(max(sizes))
        sizes[longest] = (sizes[longest] + 1) // 2
    return sizes[0], sizes[1], sizes[2]


def _integers(original: Original, launch: Launch, names: Iterable[str]) -> list[Leaf]:
    wanted = {name for name in names if isinstance(launch.args.get(name, Data()).value, int)}
    return [leaf for each in original.inputs for leaf in each.leaves if leaf.single and leaf.name in wanted]


def _with_scalar(launch: Launch, name: str, value: int) -> Launch:
    return replace(launch, args={**launch.args, name: Data(value=value)})
