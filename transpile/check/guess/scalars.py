"""Choosing a launch's scalars: sizes that suit its threads, strides that keep rows apart, and the others."""

import bisect
from collections.abc import Iterable, Mapping, Sequence

from transpile.check.guess.candidate import Candidate, Style
from transpile.check.guess.contents import Contents
from transpile.check.guess.terms import LOOP, extent_name, thread_name
from transpile.check.guess.usage import Guard
from transpile.core.limits import WARP_SIZE
from transpile.core.program import Dim3, Kernel, LaunchSite
from transpile.launches.description import Data, Launch
from transpile.launches.signature import Input, Leaf

MAX_SIZE = 1 << 20
_MAX_TILE = 256


class Scalars:
    """They are the single leaves, and the extents of Python arrays."""

    def __init__(
        self, kernel: Kernel, inputs: Sequence[Input], sites: Sequence[LaunchSite], pins: Launch, contents: Contents
    ) -> None:
        self.contents, self.random = contents, contents.random
        self.usage = usage = contents.usage
        self.leaves = {leaf.name: leaf for each in inputs for leaf in each.leaves}
        self.thrifty = False
        """Set once the kernel has proved costly, to keep launches as small as can be."""
        self.pinned = dict(_pinned_numbers(inputs, pins.args))
        self.inner_extents = [name for each in inputs for name in _extents(each)[1:]]
        outer = [name for each in inputs for name in _extents(each)[:1] if name in usage.compared | usage.divisors]
        self.names = [name for name, leaf in self.leaves.items() if leaf.single] + outer + self.inner_extents
        self.from_host: dict[str, list[int | float]] = {}
        for site in sites:
            for parameter, value in zip(kernel.parameters, site.arguments, strict=False):
                if value is not None:
                    self.from_host.setdefault(parameter.name, []).append(value)

    def is_integer(self, name: str) -> bool:
        return name not in self.leaves or self.leaves[name].type.kind in ("int", "uint")

    def enumerators(self, name: str) -> tuple[int, ...]:
        return self.leaves[name].type.enumerators if name in self.leaves else ()

    def in_range(self, name: str, value: int) -> int:
        if name not in self.leaves:
            return max(value, 1)
        type_ = self.leaves[name].type
        return min(max(value, 0) if type_.kind == "uint" else value, (1 << 8 * type_.size - (type_.kind == "int")) - 1)

    def draw(self, name: str, style: Style, block: Dim3) -> int | float:
        usage, random = self.usage, self.random
        leaf: Leaf | None = self.leaves.get(name)
        hosts = self.from_host.get(name, [])
        if leaf and leaf.is_float:
            usable = hosts and style.flavour in ("positive", "wide") and random.random() < 0.6
            return float(random.choice(hosts)) if usable else self.contents.float_scalar(leaf, style.flavour)
        if leaf and (leaf.type.enumerators or leaf.type.kind == "bool"):
            return random.choice(leaf.type.enumerators or (0, 1))
        marks = [int(n) for n in sorted(usage.constants[name]) if abs(n) < MAX_SIZE]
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
            few = len(usage.loop_limits & set(self.names)) < 3
            ragged = (5, 7, 11, 13, 2 * tile + 3) if few else (3, 4, 5, 7)
            choices = (tile, 2 * tile) if style.reach == 1 and few else ragged
        elif name in usage.indices:
            choices = (1, 2, 3, 5)
        else:
            large = (100, 1000, 12345) if style.flavour in ("wide", "specials") else ()
            signed = (-3, 0) if style.flavour == "edges" else ()
            choices = [2, 3, 5, 7, 13, *large, *signed, *(mark + step for mark in marks for step in (-1, 0, 1))]
        small = [int(value) for value in hosts if 0 < value <= 64]
        return self.in_range(name, random.choice(small if small and random.random() < 0.4 else choices))

    def pitches(self) -> set[str]:
        """Scalars that only separate rows, and so must be at least as large as what indexes within a row."""
        usage = self.usage
        limits = usage.loop_limits | usage.divisors | {name for guard in usage.guards for name in guard.limit.sources}
        names = (usage.strides & usage.indices) | set(self.inner_extents)
        return {name for name in names - limits if self.is_integer(name) and not self.enumerators(name)}

    def pitch(self, name: str, candidate: Candidate, scalars: Mapping[str, int | float]) -> int:
        pitches = self.pitches()
        sizes = sorted(int(v) for n, v in scalars.items() if self.is_integer(n) and n not in pitches and v < 4096)
        tile = max((size for sizes in self.usage.tiles for size in sizes[:1] if size <= _MAX_TILE), default=1)
        width = max(n * max(threads, tile) for n, threads in zip(candidate.grid, candidate.block, strict=True))
        extra = self.random.choice((0, 16, 32) if candidate.style.reach == 1 else (1, 2, 3, 5))
        modest = 2 * max([6, *(size for size in sizes if size < 40)]) + extra
        widest = max([width, *sizes]) + extra
        choices = (
            [widest, modest] if name in self.inner_extents else [widest, widest, modest, self.random.randint(1, 3)]
        )
        return self.in_range(
            name, self.random.choice(choices if len(pitches) < 4 and not self.thrifty else [modest, modest, *choices])
        )

    def solved_for(self, scalars: Mapping[str, int | float]) -> dict[str, list[Guard]]:
        """For each guard, the one scalar that is set to suit the number of threads."""
        usage = self.usage
        solved: dict[str, list[Guard]] = {}
        for guard in usage.guards:
            names = [n for n in scalars if n in guard.limit.sources - guard.position.sources and self.is_integer(n)]
            rising = [n for n in names if n not in self.pinned and _rises(guard, n, scalars)]
            if rising:
                name = min(rising, key=lambda n: (n not in solved, n in usage.divisors, n in usage.lower_limits))
                solved.setdefault(name, []).append(guard)
        return solved

    def fitted(self, candidate: Candidate, scalars: Mapping[str, int | float]) -> dict[str, int | float]:
        """Set each guard's limit to the style's share of the last thread's position."""
        fitted = dict(scalars)
        last: dict[str, int | float] = {}
        for axis, (blocks, threads) in enumerate(zip(candidate.grid, candidate.block, strict=True)):
            counts = {"gridDim": blocks, "blockDim": threads, "blockIdx": blocks - 1, "threadIdx": threads - 1}
            last |= {thread_name(which, axis): count for which, count in counts.items()}
        for name, guards in self.solved_for(scalars).items():
            across_blocks = [g for g in guards if any("blockIdx" in source for source in g.position.sources)]
            once = [g for g in guards if LOOP not in g.position.sources]
            # A loop over one block's threads should take several turns, whatever the style.
            share = candidate.style.reach + (0 if across_blocks or once else self.random.choice((0, 1, 2)))
            share = min(share, 1.3) if self.thrifty or all(g in once for g in guards) else share
            share -= 0 if share % 1 == 0 else self.random.uniform(0, 0.06)
            deciding = across_blocks or once or guards
            caps = [other for guard in deciding for other in self._caps(guard, name, fitted)]
            values = [_solve(guard, name, fitted | dict.fromkeys(caps, MAX_SIZE) | last, share) for guard in deciding]
            size = min(values) - (self.random.randrange(4) if share % 1 and min(values) > 20 else 0)
            if candidate.style.aligned and size >= 8:
                size -= size % min(WARP_SIZE, 1 << size.bit_length() - 1)
            fitted[name] = self.in_range(name, max(size, 2 if candidate.style.reach else 1))
            for other in caps:
                fitted[other] = self.in_range(other, max(int(fitted[name]) + self.random.choice((-3, 0, 5)), 1))
        return fitted

    def _caps(self, guard: Guard, name: str, scalars: Mapping[str, int | float]) -> list[str]:
        """The other scalars that hold a limit down however large this one is, as in `min(n, length)`."""
        limit = guard.limit.formula
        assert limit
        large = {**scalars, name: MAX_SIZE}
        if limit(large) != limit(large | {name: MAX_SIZE // 2}):
            return []
        others = [n for n in scalars if n in guard.limit.sources and n != name and n not in self.pinned]
        return [other for other in others if self.is_integer(other) and _rises(guard, other, scalars)]

    def not_empty(self, loop: Guard, scalars: Mapping[str, int | float], keep: set[str]) -> dict[str, int]:
        """A larger end for a loop that would start past it."""
        assert loop.position.formula and loop.limit.formula
        ends = (loop.limit.sources - loop.position.sources - keep) & scalars.keys()
        name = next((name for name in sorted(ends) if self.is_integer(name) and _rises(loop, name, scalars)), None)
        if not name or loop.position.formula(scalars) + 1 < loop.limit.formula(scalars):
            return {}
        end = _solve(loop, name, scalars, 1)
        return {name: self.in_range(name, end + self.random.choice((2, 3, 6, 13)))} if end < MAX_SIZE else {}


def _rises(guard: Guard, name: str, scalars: Mapping[str, int | float]) -> bool:
    assert guard.limit.formula
    plenty = dict.fromkeys(scalars, 64)
    return guard.limit.formula(plenty | {name: 4096}) > guard.limit.formula(plenty | {name: 1})


def _solve(guard: Guard, name: str, values: Mapping[str, int | float], share: float) -> int:
    """The least value of a scalar for which the guard admits that share of the positions."""
    position, limit = guard.position.formula, guard.limit.formula
    assert position and limit
    wanted = (position(values) + 1) * share
    return min(bisect.bisect_left(range(MAX_SIZE), wanted, key=lambda n: limit({**values, name: n})), MAX_SIZE)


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
