"""Grids and blocks worth trying."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from random import Random

from transpile.check.guess.terms import thread_name
from transpile.check.guess.usage import Usage
from transpile.core.limits import MAX_BLOCK, MAX_GRID, MAX_THREADS, WARP_SIZE
from transpile.core.program import Dim3, Kernel, LaunchSite

_USUAL_BLOCKS: dict[int, tuple[tuple[int, ...], ...]] = {
    0: ((),),
    1: ((64,), (128,), (96,), (32,), (256,), (64,), (128,), (16,)),
    2: ((16, 8), (8, 8), (16, 16), (32, 4), (8, 16), (16, 4), (64, 1), (32, 32)),
    3: ((8, 4, 2), (4, 4, 4), (64, 1, 1), (128, 1, 1), (16, 8, 1), (256, 1, 1), (4, 4, 2)),
}
_MANY_BLOCKS, _MANY_WARPS = 160, 192
BEYOND_A_BYTE = 330
BEYOND_A_SHORT = 86_000
"""Threads, so that more than 65,536 have work even where the last fifth has none."""
_FARTHEST = 1 << 20
_LONG_AXES = (BEYOND_A_BYTE, 170)


def blocks(usage: Usage, sites: Sequence[LaunchSite], kernel: Kernel) -> tuple[list[Dim3], list[Dim3]]:
    """The blocks that the host or the kernel suggests, the likeliest first, and the usual ones.

    An axis that the kernel never reads stays 1, whatever the host does: its threads could only repeat the others' work.
    So do y and z if the host never uses them. With no host, they mostly do if only a library reads them.
    """
    read = [axis for axis in range(3) if thread_name("threadIdx", axis) in usage.seen]
    used = {0, *(axis for site in sites for axis in (1, 2) if site.block[axis] != 1)} if sites else usage.named_axes
    axes = [axis for axis in read if axis in used]
    max_threads = kernel.max_threads

    def block(sizes: Sequence[int | None]) -> Dim3:
        fallback = dict(zip(axes, _USUAL_BLOCKS[len(axes)][0], strict=True))
        x, y, z = ((sizes[axis] or fallback[axis]) if axis in axes else 1 for axis in range(3))
        return x, y, z

    def spread(sizes: Sequence[int]) -> Dim3:
        return block([dict(zip(axes, sizes, strict=True)).get(axis) for axis in range(3)])

    tiles = [list(dict.fromkeys(size for size in sizes if size > 1)) for sizes in usage.tiles]
    suggested = [block(site.block) for site in sites if any(site.block[axis] for axis in axes)]
    if len(axes) == 1:
        suggested += [spread([max_threads])] if max_threads else []
        numbers = map(int, re.findall(r"\b\d+", kernel.name.partition("<")[2]))  # As in `reduce<float, 512>`.
        suggested += [spread([number]) for number in numbers if number and number % WARP_SIZE == 0]
    for rank in range(max(map(len, tiles))):
        suggested.append(block([sizes[min(rank, len(sizes) - 1)] if sizes else None for sizes in tiles]))
    if len(axes) == 1:
        suggested += [spread([tiles[axes[0]][0] * 2]), spread([tiles[axes[0]][0] // 2])] if tiles[axes[0]] else []

    def allowed(candidates: Sequence[Dim3]) -> list[Dim3]:
        return [
            each for each in candidates if math.prod(each) <= (max_threads or MAX_THREADS) and each[2] <= MAX_BLOCK[2]
        ]

    ranked: list[Dim3] = [(8, 4, 2)] if len(read) == 3 and axes != read and not sites else []
    usual = allowed([*(spread(sizes) for sizes in _USUAL_BLOCKS[len(axes)]), *ranked])
    if usage.uses_warps:
        usual = [each for each in usual if math.prod(each) % WARP_SIZE == 0]
    return list(dict.fromkeys(allowed(suggested))), usual or [spread([max_threads or WARP_SIZE, 1, 1][: len(axes)])]


def parts_of_tiles(blocks: Sequence[Dim3], max_threads: int) -> list[Dim3]:
    """Blocks without a tile's column of padding, and with other numbers of rows, as a thread may take several."""
    found = [(x - x % 2 or 1, rows, z) for x, y, z in blocks if y > 1 for rows in (32, 16, 8, 4)]
    return [block for block in found if math.prod(block) <= max_threads]


def unusual_blocks(usage: Usage, max_threads: int) -> list[Dim3]:
    """For code that has its block's size built in where it does not show, as in the arguments of a template."""
    large = (1024, 512, 256, 128) if usage.has_barriers else ()
    sizes = large if usage.uses_warps else (*large, 8, 4)
    return [(size, 1, 1) for size in sizes if size <= max_threads]


def smallest(usage: Usage, blocks: Sequence[Dim3]) -> Dim3:
    """The least of the blocks, halved down to 32 threads where the kernel does not care."""
    x, y, z = min(blocks, key=math.prod)
    return (max(x * WARP_SIZE // (x * y * z), 1), y, z) if x * y * z > WARP_SIZE and not usage.uses_warps else (x, y, z)


def grid(usage: Usage, block: Dim3, random: Random, *, small: bool) -> Dim3:
    """At least two blocks along each axis that the kernel reads, and few threads in all."""
    axes = _grid_axes(usage)
    threads = math.prod(block)
    choices = (2,) if small or threads > 256 else (3, 4, 5) if len(axes) == 1 and threads <= 128 else (2, 3)
    x, y, z = (random.choice(choices) if axis in axes else 1 for axis in range(3))
    return x, y, z


def long_grids(usage: Usage, block: Dim3, longer: Sequence[int] = ()) -> list[list[Dim3]]:
    """Grids in which an index outgrows 16 bits, or 8. Each list stretches other axes, the longest first.

    `longer` are extents to try for each of several axes, before the usual ones.
    """
    axes = _grid_axes(usage)

    def stretched(some: Sequence[int], extent: int) -> Dim3:
        x, y, z = (max(-(-extent // block[axis]), 2) if axis in some else 1 for axis in range(3))
        return x, y, z

    if len(axes) == 1:
        width = block[axes[0]]
        extents = {
            BEYOND_A_SHORT,
            _MANY_BLOCKS * width,
            _MANY_WARPS * WARP_SIZE * width // math.prod(block),
            BEYOND_A_BYTE,
        }
        return [[stretched(axes, extent) for extent in sorted(extents, reverse=True)]]
    limits = [_limits(usage, axis) for axis in axes]
    if any(one & other for one, other in combinations(limits, 2)):  # As in a square matrix.
        return [[stretched(axes, extent) for extent in _LONG_AXES]]
    each_axis = [[stretched([axis], extent) for extent in (*longer, *_LONG_AXES)] for axis in axes]
    return [*each_axis, [stretched(axes, math.ceil(BEYOND_A_SHORT ** (1 / len(axes))))]] if axes else []


def past_constants(usage: Usage, block: Dim3, max_threads: int) -> Iterator[tuple[Dim3, Dim3 | None]]:
    """Blocks, and grids if they matter, that reach the numbers with which the kernel compares its position or size."""

    def marks(axis: int, *names: str) -> list[int]:
        found = (number for name in names for number in usage.constants[thread_name(name, axis)])
        return sorted({int(number) for number in found if 1 <= number <= _FARTHEST}, reverse=True)[:3]

    def along(axis: int, size: int, others: Dim3) -> Dim3:
        x, y, z = (size if n == axis else other for n, other in enumerate(others))
        return x, y, z

    for axis in range(3):
        sizes = (size for mark in marks(axis, "blockDim", "threadIdx") for size in (mark, 1 << mark.bit_length()))
        for size in dict.fromkeys(sizes):
            other = along(axis, size, block)
            if other != block and math.prod(other) <= max_threads and size <= MAX_BLOCK[axis]:
                yield other, None
        for mark in marks(axis, "blockIdx", "gridDim"):
            for blocks in dict.fromkeys((mark // block[axis] + 1, mark + 2)):
                if blocks * math.prod(block) <= 2 * _FARTHEST and blocks <= MAX_GRID[axis]:
                    yield block, along(axis, blocks, (1, 1, 1))


def _grid_axes(usage: Usage) -> list[int]:
    return [axis for axis in range(3) if thread_name("blockIdx", axis) in usage.seen]


def _limits(usage: Usage, axis: int) -> set[str]:
    """What bounds the position along an axis."""
    own = (guard for guard in usage.guards if thread_name("blockIdx", axis) in guard.position.sources)
    return {name for guard in own for name in guard.limit.sources}
