"""Grids and blocks worth trying."""

import math
from collections.abc import Sequence
from random import Random

from transpile.check.guess.terms import thread_name
from transpile.check.guess.usage import Usage
from transpile.limits import MAX_BLOCK, MAX_THREADS, WARP_SIZE
from transpile.program import Dim3, LaunchSite

_USUAL_BLOCKS: dict[int, tuple[tuple[int, ...], ...]] = {
    0: ((),),
    1: ((64,), (128,), (96,), (32,), (256,), (64,), (128,), (16,)),
    2: ((16, 8), (8, 8), (16, 16), (32, 4), (8, 16), (16, 4), (64, 1), (32, 32)),
    3: ((8, 4, 2), (4, 4, 4), (64, 1, 1), (128, 1, 1), (16, 8, 1)),
}


def blocks(usage: Usage, sites: Sequence[LaunchSite], max_threads: int | None) -> tuple[list[Dim3], list[Dim3]]:
    """The blocks that the host or the kernel suggests, the likeliest first, and the usual ones.

    An axis that the kernel never reads stays 1, whatever the host does: its threads could only repeat the others' work.
    """
    axes = [axis for axis in range(3) if thread_name("threadIdx", axis) in usage.seen]

    def block(sizes: Sequence[int | None]) -> Dim3:
        fallback = dict(zip(axes, _USUAL_BLOCKS[len(axes)][0], strict=True))
        x, y, z = ((sizes[axis] or fallback[axis]) if axis in axes else 1 for axis in range(3))
        return x, y, z

    def spread(sizes: Sequence[int]) -> Dim3:
        return block([dict(zip(axes, sizes, strict=True)).get(axis) for axis in range(3)])

    tiles = [list(dict.fromkeys(size for size in sizes if size > 1)) for sizes in usage.tiles]
    suggested = [block(site.block) for site in sites if any(site.block[axis] for axis in axes)]
    for rank in range(max(map(len, tiles))):
        suggested.append(block([sizes[min(rank, len(sizes) - 1)] if sizes else None for sizes in tiles]))
    if len(axes) == 1:
        suggested += [spread([max_threads])] if max_threads else []
        suggested += [spread([tiles[axes[0]][0] * 2]), spread([tiles[axes[0]][0] // 2])] if tiles[axes[0]] else []

    def allowed(candidates: Sequence[Dim3]) -> list[Dim3]:
        return [
            each for each in candidates if math.prod(each) <= (max_threads or MAX_THREADS) and each[2] <= MAX_BLOCK[2]
        ]

    usual = allowed([spread(sizes) for sizes in _USUAL_BLOCKS[len(axes)]])
    if usage.uses_warps:
        usual = [each for each in usual if math.prod(each) % WARP_SIZE == 0]
    return list(dict.fromkeys(allowed(suggested))), usual or [spread([max_threads or WARP_SIZE, 1, 1][: len(axes)])]


def smallest(usage: Usage, blocks: Sequence[Dim3]) -> Dim3:
    """The least of the blocks, halved down to 32 threads where the kernel does not care."""
    x, y, z = min(blocks, key=math.prod)
    return (max(x * WARP_SIZE // (x * y * z), 1), y, z) if x * y * z > WARP_SIZE and not usage.uses_warps else (x, y, z)


def grid(usage: Usage, block: Dim3, random: Random, *, small: bool) -> Dim3:
    """At least two blocks along each axis that the kernel reads, and few threads in all."""
    axes = [axis for axis in range(3) if thread_name("blockIdx", axis) in usage.seen]
    threads = math.prod(block)
    choices = (2,) if small or threads > 256 else (3, 4, 5) if len(axes) == 1 and threads <= 128 else (2, 3)
    x, y, z = (random.choice(choices) if axis in axes else 1 for axis in range(3))
    return x, y, z


def long_grid(usage: Usage, block: Dim3, threads: int) -> Dim3:
    """About that many threads for each axis that the kernel reads, shared evenly between those axes."""
    axes = [axis for axis in range(3) if thread_name("blockIdx", axis) in usage.seen]
    side = (threads * len(axes) / math.prod(block) * math.prod(block[axis] for axis in axes)) ** (1 / max(len(axes), 1))
    x, y, z = (max(round(side / block[axis]), 2) if axis in axes else 1 for axis in range(3))
    return x, y, z
