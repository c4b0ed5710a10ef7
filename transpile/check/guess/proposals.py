"""Drawing candidate launches from what is known of a kernel, and varying those that did not serve."""

import bisect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from itertools import count
from random import Random
from typing import get_args

from transpile.check.guess import geometry
from transpile.check.guess.contents import Contents, Flavour
from transpile.check.guess.terms import LOOP, POSITIONS, extent_name, thread_name
from transpile.check.guess.usage import Guard, Usage
from transpile.core.frozen import frozen
from transpile.core.limits import MAX_THREADS, WARP_SIZE
from transpile.core.program import Dim3, Kernel, LaunchSite
from transpile.launches.description import POINTEE, Data, Fill, Launch
from transpile.launches.signature import Input, Leaf

_GEOMETRY = "#geometry"
_MAX_SIZE = 1 << 20
_FAR_PITCHES = (1024, 4096, 32768)
"""Beyond all that a small launch writes, as where one array holds several fields one after another."""
_VECTOR_LENGTH, _MAX_TILE = 16, 256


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


class Proposer:
    def __init__(
        self,
        kernel: Kernel,
        inputs: Sequence[Input],
        usage: Usage,
        sites: Sequence[LaunchSite],
        pins: Launch,
        random: Random,
    ) -> None:
        self.usage, self.pins, self.random = usage, pins, random
        self.max_threads = kernel.max_threads or MAX_THREADS
        self.thrifty = False
        """Set once the kernel has proved costly, to keep launches as small as can be."""
        self.rounds = False
        """Set once the kernel has made a misaligned access, to keep sizes to whole vectors."""
        self.contents = Contents(usage, random, frozenset(each.name for each in inputs if each.holds))
        self.suggested, self.usual = geometry.blocks(usage, sites, kernel)
        self.leaves = {leaf.name: leaf for each in inputs for leaf in each.leaves}
        self.variables = {leaf.name: each.name for each in inputs if each.kind == "variable" for leaf in each.leaves}
        order = [each.name for each in inputs]
        self.pointers = {
            leaf.name: leaf.target != POINTEE and order.index(leaf.target) <= order.index(each.name)
            for each in inputs
            for leaf in each.pointers
            if leaf.target in usage.used_as and each.name not in usage.initial
        }
        """The stored pointers that the kernel follows, each with whether it leads back, as in a list."""
        self.arrays = [each.name for each in inputs if each.kind == "pointer" and not each.image]
        self.nullable = [each.name for each in inputs if each.kind == "pointer" and each.name in usage.optional]
        self.pinned = dict(_pinned_numbers(inputs, pins.args))
        self.inner_extents = [name for each in inputs for name in _extents(each)[1:]]
        outer = [name for each in inputs for name in _extents(each)[:1] if name in usage.compared | usage.divisors]
        self.scalar_names = [name for name, leaf in self.leaves.items() if leaf.single] + outer + self.inner_extents
        self.from_host: dict[str, list[int | float]] = {}
        for site in sites:
            for parameter, value in zip(kernel.parameters, site.arguments, strict=False):
                if value is not None:
                    self.from_host.setdefault(parameter.name, []).append(value)

    def draw(
        self,
        style: Style,
        block: Dim3 | None = None,
        grid: Dim3 | None = None,
        given: Mapping[str, int | float] | None = None,
    ) -> Candidate:
        """A fresh candidate, on a given block or else any that is worth trying. `given` scalars are not drawn."""
        block = self.pins.block or block or self._any_block()
        grid = self.pins.grid or grid or geometry.grid(self.usage, block, self.random, small=self.thrifty)
        candidate = Candidate(style, grid, block, seed=self.random.randrange(1, 10_000))
        scalars: dict[str, int | float] = {}
        for name in self.scalar_names:
            if self._is_set(name):
                scalars[name] = self._scalar(name, style, block)
        scalars = self._fitted(candidate, {**scalars, **(given or {}), **self.pinned})
        for guard in self.usage.ranges if self.random.random() < 0.85 else ():
            scalars |= self._not_empty(guard, scalars, keep={*self.pinned, *(given or ())})
        # A scalar that separates rows may be a divisor too, as the width of a periodic grid is.
        also = (
            self.usage.strides & self.usage.divisors - self._solved_for(scalars).keys()
            if self.random.random() < 0.25
            else set()
        )
        for name in sorted((scalars.keys() - self.pinned.keys()) & (self._pitches() | also)):
            scalars[name] = self._pitch(name, candidate, scalars)
        return self.restyle(self.rounded(replace(candidate, scalars=scalars)), style)

    def _not_empty(self, loop: Guard, scalars: Mapping[str, int | float], keep: set[str]) -> dict[str, int]:
        """A larger end for a loop that would start past it."""
        assert loop.position.formula and loop.limit.formula
        ends = (loop.limit.sources - loop.position.sources - keep) & scalars.keys()
        name = next((name for name in sorted(ends) if self._is_integer(name) and _rises(loop, name, scalars)), None)
        if not name or loop.position.formula(scalars) + 1 < loop.limit.formula(scalars):
            return {}
        end = _solve(loop, name, scalars, 1)
        return {name: self._in_range(name, end + self.random.choice((2, 3, 6, 13)))} if end < _MAX_SIZE else {}

    def rounded(self, candidate: Candidate) -> Candidate:
        sizes = self.usage.indices & candidate.scalars.keys() - self.pinned.keys() if self.rounds else ()
        whole = {name: candidate.scalars[name] for name in sizes if self._is_integer(name)}
        whole = {name: self._in_range(name, int(size + -size % _VECTOR_LENGTH)) for name, size in whole.items()}
        return replace(candidate, scalars={**candidate.scalars, **whole})

    def _any_block(self) -> Dim3:
        tiled = self.suggested and any(self.usage.tiles)
        if self.thrifty and self.random.random() < (0.3 if tiled else 0.8):
            return geometry.smallest(self.usage, self.usual)
        return self.random.choice(
            self.suggested if self.suggested and self.random.random() < 0.3 + 0.5 * bool(tiled) else self.usual
        )

    def restyle(self, candidate: Candidate, style: Style, keep: Iterable[str] = ()) -> Candidate:
        """The same sizes with other data, but for the fills named in `keep`."""
        scalars = dict(candidate.scalars)
        for name in scalars:
            if name in self.leaves and self.leaves[name].is_float and name not in self.pinned and name not in keep:
                scalars[name] = self._scalar(name, style, candidate.block)
        known = {name: value for name, value in self.usage.initial.items() if value is not None} | scalars
        fills = {
            name: self.contents.fill(leaf, style.flavour, known)
            for name, leaf in self.leaves.items()
            if not leaf.single and self._is_set(name)
        }
        fills |= {name: self.contents.pointers(is_recursive) for name, is_recursive in self.pointers.items()}
        fills |= {name: candidate.fills[name] for name in keep if name in candidate.fills}
        return replace(candidate, style=style, scalars=scalars, fills=fills, seed=self.random.randrange(1, 10_000))

    def tied(self, candidate: Candidate) -> Candidate:
        """The same sizes, with so few different numbers that what is computed from them is often equal too."""
        usage = self.usage
        keep = usage.indices | usage.loop_limits | usage.divisors
        candidate = self.restyle(candidate, replace(candidate.style, flavour="ties"), keep)
        free = [name for name in self.leaves if name not in keep and name not in self.pinned]
        floats = [name for name in free if name in candidate.scalars and self.leaves[name].is_float]
        scalars = {name: self.random.choice((0.0, 2.0**-6)) for name in floats if self.random.random() < 0.6}
        fills = {name: self.contents.few(self.leaves[name]) for name in free if name in candidate.fills}
        return replace(candidate, scalars={**candidate.scalars, **scalars}, fills={**candidate.fills, **fills})

    def sizes(self, candidate: Candidate) -> list[str]:
        """The integers that say how much there is to do."""
        usage = self.usage
        sizes = (usage.loop_limits | usage.compared | usage.indices) - usage.shifts - usage.lower_limits
        free = sizes - self._pitches() - self.pinned.keys()
        return [name for name in self.integers(candidate) if name in free]

    def free_sizes(self, candidate: Candidate) -> list[str]:
        """Those that do not follow from the number of threads."""
        solved = self._solved_for(candidate.scalars)
        return [name for name in self.sizes(candidate) if name not in solved]

    def with_size(self, candidate: Candidate, name: str, size: int) -> Candidate:
        """Unlike `with_large`, this also sets a size that would follow from the number of threads."""
        candidate = self.with_large(candidate, name, size)
        return replace(candidate, scalars={**candidate.scalars, name: self._in_range(name, size)})

    def with_one_thread(self, candidate: Candidate) -> Candidate:
        """The same, with sizes under which only the first thread has work."""
        thin = replace(candidate, style=replace(candidate.style, reach=0.0))
        return replace(thin, scalars={**self._fitted(thin, candidate.scalars), **self.pinned})

    def with_large(self, candidate: Candidate, name: str, size: int) -> Candidate:
        given = {**candidate.scalars, name: self._in_range(name, size)}
        return replace(self.draw(candidate.style, candidate.block, candidate.grid, given), fills=candidate.fills)

    def with_round_sizes(self, candidate: Candidate, pitch: int, length: int) -> Candidate:
        """The sizes that loops run to start at `length`, and the others at `pitch`. They differ, to be told apart."""
        usage = self.usage
        sizes = (usage.indices | usage.loop_limits) - usage.shifts - usage.lower_limits - self.pinned.keys()
        lengths, pitches = count(length, WARP_SIZE), count(pitch, 2 * WARP_SIZE)
        given = {
            name: self._in_range(name, next(lengths if name in usage.loop_limits else pitches))
            for name in candidate.scalars
            if name in sizes and self._is_integer(name) and not self._enumerators(name)
        }
        return self.restyle(replace(candidate, scalars={**candidate.scalars, **given}), candidate.style)

    def with_large_data(self, candidate: Candidate, limit: int) -> Candidate:
        numbers = {name: fill for name, fill in candidate.fills.items() if name in self.leaves}
        fills = {name: self.contents.large(self.leaves[name], fill, limit) for name, fill in numbers.items()}
        return replace(candidate, fills={**candidate.fills, **fills})

    def with_data(self, candidate: Candidate, fill: Callable[[Leaf], Fill | None]) -> Candidate:
        """Other contents for the arrays in which any value will do."""
        leaves = (self.leaves[name] for name in candidate.fills if name in self.leaves)
        fills = {leaf.name: own for leaf in leaves if self.contents.is_plain_data(leaf) and (own := fill(leaf))}
        return replace(candidate, fills={**candidate.fills, **fills})

    def integers(self, candidate: Candidate) -> list[str]:
        return [name for name in candidate.scalars if self._is_integer(name) and not self._enumerators(name)]

    def with_scalars(self, candidate: Candidate, scalars: Mapping[str, int | float]) -> Candidate:
        own = {n: self._in_range(n, int(value)) if self._is_integer(n) else value for n, value in scalars.items()}
        return replace(candidate, scalars={**candidate.scalars, **own, **self.pinned})

    def with_indices(self, candidate: Candidate, fill: Fill) -> Candidate:
        """One fill for all the arrays of indices, lengths and divisors."""
        usage = self.usage
        names = (
            (usage.indices | usage.loop_limits | usage.divisors | usage.shifts)
            & candidate.fills.keys()
            & self.leaves.keys()
        )
        whole = (name for name in names if self._is_integer(name) and not self._enumerators(name))
        return replace(candidate, fills={**candidate.fills, **dict.fromkeys(sorted(whole), fill)})

    def with_halves(self, candidate: Candidate, keep: Iterable[str] = ()) -> Candidate:
        """Data and factors for which many results lie exactly between two whole numbers."""
        floats = [name for name in candidate.scalars if name in self.leaves and self.leaves[name].is_float]
        ones = {name: 1.0 for name in floats if name not in keep}
        return self.with_scalars(self.with_data(candidate, self.contents.halves), ones)

    def vary(self, candidate: Candidate, suspects: Iterable[str] = ()) -> Candidate:
        """Change a thing or two, most likely among the suspects."""
        knobs = [
            *self.leaves,
            *(n for n in self.scalar_names if n not in self.leaves),
            *self.nullable,
            *self.pointers,
            _GEOMETRY,
        ]
        suspected = {_GEOMETRY if name in POSITIONS else name for name in suspects}
        likely = [name for name in knobs if name in suspected]
        for _ in range(self.random.choice((1, 1, 2, 3))):
            name = self.random.choice(likely if likely and self.random.random() < 0.85 else knobs)
            candidate = self._changed(candidate, name)
        return self.rounded(candidate)

    def sweep(self, candidate: Candidate, suspects: set[str]) -> Iterator[Candidate]:
        """Each case of each switch, each optional pointer left out, and each cluster of each suspected array."""
        switches = self.usage.flags | (self.usage.equated - self.usage.indices)
        for name in (name for name in self.scalar_names if name in self.leaves and name not in self.pinned):
            leaf = self.leaves[name]
            if leaf.type.enumerators or leaf.type.kind == "bool" or (name in switches and not leaf.is_float):
                marks = [self._in_range(name, int(n)) for n in sorted(self.usage.constants[name]) if abs(n) < _MAX_SIZE]
                for value in dict.fromkeys(leaf.type.enumerators or (0, 1, *marks)):
                    yield replace(candidate, scalars={**candidate.scalars, name: value})
        for names in (self.arrays, *([name] for name in self.arrays)) if self.usage.handles_addresses else ():
            yield replace(candidate, unaligned=frozenset(names))
        for name in self.nullable:
            yield replace(candidate, nulls=frozenset({name}))
        for name in (name for name, leaf in self.leaves.items() if name in suspects and not leaf.single):
            for fill in self.contents.clusters(self.leaves[name], candidate.scalars):
                yield replace(candidate, fills={**candidate.fills, name: fill})

    def _changed(self, candidate: Candidate, name: str) -> Candidate:
        random, scalars = self.random, dict(candidate.scalars)
        if name == _GEOMETRY:
            fresh = self.draw(candidate.style)
            moved = replace(candidate, grid=fresh.grid, block=fresh.block)
            return replace(moved, scalars=self._fitted(moved, scalars))
        if name in self.pointers:
            return replace(candidate, fills={**candidate.fills, name: self.contents.pointers(self.pointers[name])})
        if name in self.nullable and (name not in self.leaves or random.random() < 0.5):
            return replace(candidate, nulls=candidate.nulls ^ {name})
        style = Style(random.choice((0.1, 0.6, 0.83, 1.0, 2.3)), random.choice((*get_args(Flavour)[:-1], "clustered")))
        if name not in self.scalar_names:
            fill = self.contents.fill(self.leaves[name], style.flavour, scalars)
            return replace(candidate, fills={**candidate.fills, name: fill})
        if name in self.pinned:
            return candidate
        if name in self._solved_for(scalars):
            scalars[name] = self._fitted(replace(candidate, style=style), scalars)[name]
        elif name in self.usage.indices and self._is_integer(name) and random.random() < 0.3:
            far = random.choice(_FAR_PITCHES) * (name in self.usage.scatters and random.random() < 0.5)
            scalars[name] = self._in_range(name, far) or self._pitch(name, candidate, scalars)
        elif self._is_integer(name) and not self._enumerators(name) and random.random() < 0.6:
            near = [int(v) + step for n, v in scalars.items() if self._is_integer(n) for step in (0, 1)]
            sizes = [self._pitch(name, candidate, scalars), 2 * int(scalars.get(name, 4)) + 1, *candidate.grid]
            choices = random.choice([near or sizes, sizes, [1, 2, 3, 4, 8, 16, 32, 300, 1500, *candidate.block]])
            scalars[name] = self._in_range(name, random.choice(choices))
        else:
            scalars[name] = self._scalar(name, style, candidate.block)
        return replace(candidate, scalars=scalars)

    def _is_set(self, name: str) -> bool:
        """A variable that has an initialiser, or that the kernel keeps its own state in, is usually left alone."""
        variable = self.variables.get(name)
        return not (variable in self.usage.initial or variable in self.usage.written)

    def _is_integer(self, name: str) -> bool:
        return name not in self.leaves or self.leaves[name].type.kind in ("int", "uint")

    def _enumerators(self, name: str) -> tuple[int, ...]:
        return self.leaves[name].type.enumerators if name in self.leaves else ()

    def _in_range(self, name: str, value: int) -> int:
        if name not in self.leaves:
            return max(value, 1)
        type_ = self.leaves[name].type
        return min(max(value, 0) if type_.kind == "uint" else value, (1 << 8 * type_.size - (type_.kind == "int")) - 1)

    def _scalar(self, name: str, style: Style, block: Dim3) -> int | float:
        usage, random = self.usage, self.random
        leaf: Leaf | None = self.leaves.get(name)
        hosts = self.from_host.get(name, [])
        if leaf and leaf.is_float:
            usable = hosts and style.flavour in ("positive", "wide") and random.random() < 0.6
            return float(random.choice(hosts)) if usable else self.contents.float_scalar(leaf, style.flavour)
        if leaf and (leaf.type.enumerators or leaf.type.kind == "bool"):
            return random.choice(leaf.type.enumerators or (0, 1))
        marks = [int(n) for n in sorted(usage.constants[name]) if abs(n) < _MAX_SIZE]
        tile = max([8, *(size for sizes in usage.tiles for size in sizes[:1] if size <= 32)])
        choices: Sequence[int]
        if name in usage.flags and name not in usage.indices | usage.loop_limits | usage.divisors:
            choices = [0, 1, *marks]
        elif name in usage.shifts and name not in usage.loop_limits:
            choices = (0, 31, 32) if style.flavour == "edges" else range(1, 7)
        elif name in usage.lower_limits:
            choices = (1, 2, 3)
        elif name in usage.divisors:
            choices = (4, 8, 16) if style.reach == 1 else (3, 5, 6, 7, 9, 11, 13)
        elif name in usage.loop_limits or not leaf:
            few = len(usage.loop_limits & set(self.scalar_names)) < 3
            ragged = (5, 7, 11, 13, 2 * tile + 3) if few else (3, 4, 5, 7)
            choices = (tile, 2 * tile) if style.reach == 1 and few else ragged
        elif name in usage.indices:
            choices = (1, 2, 3, 5)
        else:
            large = (100, 1000, 12345) if style.flavour in ("wide", "specials") else ()
            signed = (-3, 0) if style.flavour == "edges" else ()
            choices = [2, 3, 5, 7, 13, *large, *signed, *(mark + step for mark in marks for step in (-1, 0, 1))]
        small = [int(value) for value in hosts if 0 < value <= 64]
        return self._in_range(name, random.choice(small if small and random.random() < 0.4 else choices))

    def _pitches(self) -> set[str]:
        """Scalars that only separate rows, and so must be at least as large as what indexes within a row."""
        usage = self.usage
        limits = usage.loop_limits | usage.divisors | {name for guard in usage.guards for name in guard.limit.sources}
        names = (usage.strides & usage.indices) | set(self.inner_extents)
        return {name for name in names - limits if self._is_integer(name) and not self._enumerators(name)}

    def _pitch(self, name: str, candidate: Candidate, scalars: Mapping[str, int | float]) -> int:
        pitches = self._pitches()
        sizes = sorted(int(v) for n, v in scalars.items() if self._is_integer(n) and n not in pitches and v < 4096)
        tile = max((size for sizes in self.usage.tiles for size in sizes[:1] if size <= _MAX_TILE), default=1)
        width = max(n * max(threads, tile) for n, threads in zip(candidate.grid, candidate.block, strict=True))
        extra = self.random.choice((0, 16, 32) if candidate.style.reach == 1 else (1, 2, 3, 5))
        modest = 2 * max([6, *(size for size in sizes if size < 40)]) + extra
        widest = max([width, *sizes]) + extra
        choices = (
            [widest, modest] if name in self.inner_extents else [widest, widest, modest, self.random.randint(1, 3)]
        )
        return self._in_range(
            name, self.random.choice(choices if len(pitches) < 4 and not self.thrifty else [modest, modest, *choices])
        )

    def _solved_for(self, scalars: Mapping[str, int | float]) -> dict[str, list[Guard]]:
        """For each guard, the one scalar that is set to suit the number of threads."""
        usage = self.usage
        solved: dict[str, list[Guard]] = {}
        for guard in usage.guards:
            names = [n for n in scalars if n in guard.limit.sources - guard.position.sources and self._is_integer(n)]
            rising = [n for n in names if n not in self.pinned and _rises(guard, n, scalars)]
            if rising:
                name = min(rising, key=lambda n: (n not in solved, n in usage.divisors, n in usage.lower_limits))
                solved.setdefault(name, []).append(guard)
        return solved

    def _fitted(self, candidate: Candidate, scalars: Mapping[str, int | float]) -> dict[str, int | float]:
        """Set each guard's limit to the style's share of the last thread's position."""
        fitted = dict(scalars)
        last: dict[str, int | float] = {}
        for axis, (blocks, threads) in enumerate(zip(candidate.grid, candidate.block, strict=True)):
            counts = {"gridDim": blocks, "blockDim": threads, "blockIdx": blocks - 1, "threadIdx": threads - 1}
            last |= {thread_name(which, axis): count for which, count in counts.items()}
        for name, guards in self._solved_for(scalars).items():
            across_blocks = [g for g in guards if any("blockIdx" in source for source in g.position.sources)]
            once = [g for g in guards if LOOP not in g.position.sources]
            # A loop over one block's threads should take several turns, whatever the style.
            share = candidate.style.reach + (0 if across_blocks or once else self.random.choice((0, 1, 2)))
            share = min(share, 1.3) if self.thrifty or all(g in once for g in guards) else share
            share -= 0 if share % 1 == 0 else self.random.uniform(0, 0.06)
            deciding = across_blocks or once or guards
            caps = [other for guard in deciding for other in self._caps(guard, name, fitted)]
            values = [_solve(guard, name, fitted | dict.fromkeys(caps, _MAX_SIZE) | last, share) for guard in deciding]
            size = min(values) - (self.random.randrange(4) if share % 1 and min(values) > 20 else 0)
            if candidate.style.aligned and size >= 8:
                size -= size % min(WARP_SIZE, 1 << size.bit_length() - 1)
            fitted[name] = self._in_range(name, max(size, 2 if candidate.style.reach else 1))
            for other in caps:
                fitted[other] = self._in_range(other, max(int(fitted[name]) + self.random.choice((-3, 0, 5)), 1))
        return fitted

    def _caps(self, guard: Guard, name: str, scalars: Mapping[str, int | float]) -> list[str]:
        """The other scalars that hold a limit down however large this one is, as in `min(n, length)`."""
        limit = guard.limit.formula
        assert limit
        large = {**scalars, name: _MAX_SIZE}
        if limit(large) != limit(large | {name: _MAX_SIZE // 2}):
            return []
        others = [n for n in scalars if n in guard.limit.sources and n != name and n not in self.pinned]
        return [other for other in others if self._is_integer(other) and _rises(guard, other, scalars)]


def _rises(guard: Guard, name: str, scalars: Mapping[str, int | float]) -> bool:
    assert guard.limit.formula
    plenty = dict.fromkeys(scalars, 64)
    return guard.limit.formula(plenty | {name: 4096}) > guard.limit.formula(plenty | {name: 1})


def _solve(guard: Guard, name: str, values: Mapping[str, int | float], share: float) -> int:
    """The least value of a scalar for which the guard admits that share of the positions."""
    position, limit = guard.position.formula, guard.limit.formula
    assert position and limit
    wanted = (position(values) + 1) * share
    return min(bisect.bisect_left(range(_MAX_SIZE), wanted, key=lambda n: limit({**values, name: n})), _MAX_SIZE)


def _extents(array: Input) -> list[str]:
    """The names of a Python array's extents, that of the axis with the longest stride first."""
    names = [extent_name(array.name, axis) for axis in range(array.rank)] if array.kind == "ndarray" else []
    return names[::-1] if array.order == "F" else names


def _pinned_numbers(inputs: Sequence[Input], pins: Mapping[str, Data]) -> Iterable[tuple[str, int | float]]:
    for each in inputs:
        if each.kind == "ndarray" and each.name in pins:
            yield from ((extent_name(each.name, axis), n) for axis, n in enumerate(pins[each.name].shape or ()))
        for leaf in each.leaves:
            if leaf.single and isinstance(value := pins.get(leaf.name, Data()).value, int | float):
                yield leaf.name, value
