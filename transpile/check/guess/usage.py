"""How a kernel uses its inputs and its thread indices. `flow` fills this in, and `proposals` reads it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from transpile import ir
from transpile.check.guess.terms import Term, thread_name
from transpile.check.guess.textures import TextureUse
from transpile.core.diagnostics import NOWHERE, Span
from transpile.core.frozen import frozen
from transpile.core.program import LaunchSite
from transpile.launches.signature import Input


@frozen
class Guard:
    """Threads do their work only while `position < limit`."""

    position: Term
    limit: Term


@dataclass(slots=True)
class Usage:
    """Each set holds the names of sources: leaves, extents and thread indices."""

    seen: set[str] = field(default_factory=set)
    named_axes: set[int] = field(default_factory=lambda: {0})
    """Those of `threadIdx` that the user's code reads. The device library reads all three for a thread's rank."""
    guards: list[Guard] = field(default_factory=list)
    ranges: list[Guard] = field(default_factory=list)
    """The tests of loops that run from one argument up to another."""
    loop_limits: set[str] = field(default_factory=set)
    lower_limits: set[str] = field(default_factory=set)
    """What a thread's position must be above."""
    compared: set[str] = field(default_factory=set)
    """With anything but zero."""
    equated: set[str] = field(default_factory=set)
    flags: set[str] = field(default_factory=set)
    """Tested for truth, or for equality with a constant."""
    optional: set[str] = field(default_factory=set)
    """Pointers that are tested for being null."""
    strides: set[str] = field(default_factory=set)
    products: list[tuple[str, str]] = field(default_factory=list)
    """Integers that are multiplied by each other."""
    divisors: set[str] = field(default_factory=set)
    float_divisors: set[str] = field(default_factory=set)
    shifts: set[str] = field(default_factory=set)
    indices: set[str] = field(default_factory=set)
    scatters: set[str] = field(default_factory=set)
    """Indices of plain stores."""
    written: set[str] = field(default_factory=set)
    used_as: dict[str, set[ir.Type]] = field(default_factory=lambda: defaultdict(set))
    """The types of the loads and stores of each variable or input."""
    cast_to: dict[str, set[ir.Type]] = field(default_factory=lambda: defaultdict(set))
    """The float types to which pointers into each input are cast."""
    initial: dict[str, int | float | None] = field(default_factory=dict)
    """The device variables that have an initialiser, with its value if that is one number."""
    constants: dict[str, set[int | float]] = field(default_factory=lambda: defaultdict(set))
    """The numbers that each source is compared with."""
    factors: dict[str, set[float]] = field(default_factory=lambda: defaultdict(set))
    """The constants by which each source is multiplied, as a float."""
    moduli: dict[str, int] = field(default_factory=dict)
    """The largest constant at which each source is made to wrap round."""
    peers: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The sources that each source is compared with."""
    tiles: tuple[list[int], ...] = field(default_factory=lambda: ([], [], []))
    """For each axis, the block sizes that the code suggests, the surest first."""
    lengths: set[int] = field(default_factory=set)
    """Of the fixed arrays that data indexes."""
    images: dict[str, TextureUse] = field(default_factory=dict)
    """The textures and surfaces that it reads or writes."""
    uses_warps: bool = False
    uses_shared_memory: bool = False
    has_barriers: bool = False
    has_infinity: bool = False
    has_atomics: bool = False
    effects: set[Span] = field(default_factory=set)
    """The places that may change an array or a device variable."""
    prints: bool = False
    has_identity: bool = False
    """It has a constant so large that it may stand for "above all data", as where a search for the least starts."""
    sums_doubles: bool = False
    """A loop updates a variable of type double."""
    finds_extremes: bool = False
    """A loop of it compares the elements of an array."""
    rounds: bool = False
    """It rounds floats to whole numbers."""
    handles_addresses: bool = False
    """It turns pointers into integers or back, or keeps them in arrays."""
    addressed_by: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each line, what its addresses, divisors and assertions depend on."""
    compared_at: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each line, what its comparisons depend on."""
    controlled_by: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For each line that stores, what decides whether it runs."""


def blind_usage(inputs: Sequence[Input], sites: Sequence[LaunchSite]) -> Usage:
    """What to assume of a kernel that has no IR, and so a port to HIP alone."""
    axes = {0, *(axis for site in sites for axis in (1, 2) if site.block[axis] != 1)}
    integers = {leaf.name for each in inputs for leaf in each.leaves if not leaf.is_float}
    seen = {thread_name(which, axis) for which in ("threadIdx", "blockIdx") for axis in axes}
    return Usage(
        seen, axes, loop_limits=integers, indices=set(integers), uses_warps=True, has_atomics=True, effects={NOWHERE}
    )
