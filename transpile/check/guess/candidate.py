"""A launch as the search draws it."""

import math
from collections.abc import Mapping
from dataclasses import field

from transpile.check.guess.contents import Flavour
from transpile.core.frozen import frozen
from transpile.core.program import Dim3
from transpile.launches.description import Fill


@frozen
class Style:
    reach: float
    """The problem's size as a share of the threads: below 1 the last block is ragged, and above 1 threads must loop."""
    flavour: Flavour
    aligned: bool = False
    """The size is a whole number of warps or tiles, so that a thread stands exactly at its end."""


@frozen
class Candidate:
    """A launch, but for the lengths of its buffers, which running it reveals."""

    style: Style
    grid: Dim3
    block: Dim3
    scalars: Mapping[str, int | float] = field(default_factory=dict)
    """Single leaves, and the extents of Python arrays."""
    fills: Mapping[str, Fill] = field(default_factory=dict)
    nulls: frozenset[str] = frozenset()
    seed: int = 0
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The parameters that are given another's array."""
    unaligned: frozenset[str] = frozenset()
    """The parameters that point to the second element of their array."""

    @property
    def threads(self) -> int:
        return math.prod((*self.grid, *self.block))
