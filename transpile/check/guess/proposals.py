"""Drawing candidate launches from what is known of a kernel, and varying those that did not serve."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from random import Random
from typing import get_args

from transpile.check.guess import geometry
from transpile.check.guess.candidate import Candidate, Style
from transpile.check.guess.contents import Contents, Flavour
from transpile.check.guess.scalars import MAX_SIZE, Scalars
from transpile.check.guess.terms import POSITIONS
from transpile.check.guess.usage import Usage
from transpile.core.limits import MAX_THREADS, WARP_SIZE
from transpile.core.program import Dim3, Kernel, LaunchSite
from transpile.launches.description import POINTEE, Fill, Launch
from transpile.launches.signature import Input, Leaf

_GEOMETRY = "#geometry"
_FAR_PITCHES = (1024, 4096, 32768)
"""Beyond all that a small launch writes, as where one array holds several fields one after another."""
_VECTOR_LENGTH = 16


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
        self.scalars = Scalars(kernel, inputs, sites, pins, self.contents)
        self.pinned = self.scalars.pinned

    def draw(
        self,
        style: Style,
        block: Dim3 | None = None,
        grid: Dim3 | None = None,
        given: Mapping[str, int | float] | None = None,
    ) -> Candidate:
        """A fresh candidate, on a given block or else any that is worth trying. `given` scalars are not drawn."""
        block = self.pins.block or block or self._any_block()
        grid = self.pins.grid or grid or geometry.grid(self.usage, block, self.random, small=self.scalars.thrifty)
        candidate = Candidate(style, grid, block, seed=self.random.randrange(1, 10_000))
        scalars: dict[str, int | float] = {}
        for name in self.scalars.names:
            if self._is_set(name):
                scalars[name] = self.scalars.draw(name, style, block)
        scalars = self.scalars.fitted(candidate, {**scalars, **(given or {}), **self.pinned})
        for guard in self.usage.ranges if self.random.random() < 0.85 else ():
            scalars |= self.scalars.not_empty(guard, scalars, keep={*self.pinned, *(given or ())})
        # A scalar that separates rows may be a divisor too, as the width of a periodic grid is.
        also = (
            self.usage.strides & self.usage.divisors - self.scalars.solved_for(scalars).keys()
            if self.random.random() < 0.25
            else set()
        )
        for name in sorted((scalars.keys() - self.pinned.keys()) & (self.scalars.pitches() | also)):
            scalars[name] = self.scalars.pitch(name, candidate, scalars)
        return self.restyle(self.rounded(replace(candidate, scalars=scalars)), style)

    def rounded(self, candidate: Candidate) -> Candidate:
        sizes = self.usage.indices & candidate.scalars.keys() - self.pinned.keys() if self.rounds else ()
        whole = {name: candidate.scalars[name] for name in sizes if self.scalars.is_integer(name)}
        whole = {name: self.scalars.in_range(name, int(size + -size % _VECTOR_LENGTH)) for name, size in whole.items()}
        return replace(candidate, scalars={**candidate.scalars, **whole})

    def _any_block(self) -> Dim3:
        tiled = self.suggested and any(self.usage.tiles)
        if self.scalars.thrifty and self.random.random() < (0.3 if tiled else 0.8):
            return geometry.smallest(self.usage, self.usual)
        return self.random.choice(
            self.suggested if self.suggested and self.random.random() < 0.3 + 0.5 * bool(tiled) else self.usual
        )

    def restyle(self, candidate: Candidate, style: Style, keep: Iterable[str] = ()) -> Candidate:
        """The same sizes with other data, but for the fills named in `keep`."""
        scalars = dict(candidate.scalars)
        for name in scalars:
            if name in self.leaves and self.leaves[name].is_float and name not in self.pinned and name not in keep:
                scalars[name] = self.scalars.draw(name, style, candidate.block)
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
        free = sizes - self.scalars.pitches() - self.pinned.keys()
        return [name for name in self.integers(candidate) if name in free]

    def free_sizes(self, candidate: Candidate) -> list[str]:
        """Those that do not follow from the number of threads."""
        solved = self.scalars.solved_for(candidate.scalars)
        return [name for name in self.sizes(candidate) if name not in solved]

    def with_sizes(self, candidate: Candidate, sizes: Mapping[str, int]) -> Candidate:
        """Unlike `with_large`, this also sets a size that would follow from the number of threads."""
        return self.with_scalars(self.with_large(candidate, sizes), sizes)

    def with_pitches(self, candidate: Candidate) -> Candidate:
        """The same, with rows as far apart as its largest size."""
        pitches = self.scalars.pitches() & candidate.scalars.keys()
        widest = max((candidate.scalars[name] for name in self.sizes(candidate)), default=0)
        return self.with_scalars(candidate, {name: max(candidate.scalars[name], widest) for name in sorted(pitches)})

    def with_one_thread(self, candidate: Candidate) -> Candidate:
        """The same, with sizes under which only the first thread has work."""
        thin = replace(candidate, style=replace(candidate.style, reach=0.0))
        return replace(thin, scalars={**self.scalars.fitted(thin, candidate.scalars), **self.pinned})

    def with_grid(self, candidate: Candidate, grid: Dim3) -> Candidate:
        """The sizes that bound a block's position follow it, and the others stay."""
        moved = replace(candidate, grid=grid)
        guards = (guard for guard in self.usage.guards if any("blockIdx" in name for name in guard.position.sources))
        bounds = {name for guard in guards for name in guard.limit.sources} - self.pinned.keys()
        fitted = self.scalars.fitted(moved, candidate.scalars)
        return self.with_scalars(moved, {name: size for name, size in fitted.items() if name in bounds})

    def with_large(self, candidate: Candidate, sizes: Mapping[str, int]) -> Candidate:
        given = self.with_scalars(candidate, sizes).scalars
        return replace(self.draw(candidate.style, candidate.block, candidate.grid, given), fills=candidate.fills)

    def with_round_sizes(self, candidate: Candidate, pitch: int, length: int) -> Candidate:
        """The sizes that loops run to start at `length`, and the others at `pitch`. They differ, to be told apart."""
        usage = self.usage
        sizes = (usage.indices | usage.loop_limits) - usage.shifts - usage.lower_limits - self.pinned.keys()
        lengths, pitches = count(length, WARP_SIZE), count(pitch, 2 * WARP_SIZE)
        given = {
            name: self.scalars.in_range(name, next(lengths if name in usage.loop_limits else pitches))
            for name in candidate.scalars
            if name in sizes and self.scalars.is_integer(name) and not self.scalars.enumerators(name)
        }
        return self.restyle(replace(candidate, scalars={**candidate.scalars, **given}), candidate.style)

    def with_large_data(self, candidate: Candidate, limit: int, bits: int = 31) -> Candidate:
        numbers = {name: fill for name, fill in candidate.fills.items() if name in self.leaves}
        fills = {name: self.contents.large(self.leaves[name], fill, limit, bits) for name, fill in numbers.items()}
        return replace(candidate, fills={**candidate.fills, **fills})

    def with_data(self, candidate: Candidate, fill: Callable[[Leaf], Fill | None]) -> Candidate:
        """Other contents for the arrays in which any value will do."""
        leaves = (self.leaves[name] for name in candidate.fills if name in self.leaves)
        fills = {leaf.name: own for leaf in leaves if self.contents.is_plain_data(leaf) and (own := fill(leaf))}
        return replace(candidate, fills={**candidate.fills, **fills})

    def integers(self, candidate: Candidate) -> list[str]:
        return [
            name for name in candidate.scalars if self.scalars.is_integer(name) and not self.scalars.enumerators(name)
        ]

    def with_scalars(self, candidate: Candidate, scalars: Mapping[str, int | float]) -> Candidate:
        own = {
            n: self.scalars.in_range(n, int(value)) if self.scalars.is_integer(n) else value
            for n, value in scalars.items()
        }
        return replace(candidate, scalars={**candidate.scalars, **own, **self.pinned})

    def with_indices(self, candidate: Candidate, fill: Fill) -> Candidate:
        """One fill for all the arrays of indices, lengths and divisors."""
        usage = self.usage
        names = (
            (usage.indices | usage.loop_limits | usage.divisors | usage.shifts)
            & candidate.fills.keys()
            & self.leaves.keys()
        )
        whole = (name for name in names if self.scalars.is_integer(name) and not self.scalars.enumerators(name))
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
            *(n for n in self.scalars.names if n not in self.leaves),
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
        for name in (name for name in self.scalars.names if name in self.leaves and name not in self.pinned):
            leaf = self.leaves[name]
            if leaf.type.enumerators or leaf.type.kind == "bool" or (name in switches and not leaf.is_float):
                marks = [
                    self.scalars.in_range(name, int(n)) for n in sorted(self.usage.constants[name]) if abs(n) < MAX_SIZE
                ]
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
            return replace(moved, scalars=self.scalars.fitted(moved, scalars))
        if name in self.pointers:
            return replace(candidate, fills={**candidate.fills, name: self.contents.pointers(self.pointers[name])})
        if name in self.nullable and (name not in self.leaves or random.random() < 0.5):
            return replace(candidate, nulls=candidate.nulls ^ {name})
        style = Style(random.choice((0.1, 0.6, 0.83, 1.0, 2.3)), random.choice((*get_args(Flavour)[:-1], "clustered")))
        if name not in self.scalars.names:
            fill = self.contents.fill(self.leaves[name], style.flavour, scalars)
            return replace(candidate, fills={**candidate.fills, name: fill})
        if name in self.pinned:
            return candidate
        if name in self.scalars.solved_for(scalars):
            scalars[name] = self.scalars.fitted(replace(candidate, style=style), scalars)[name]
        elif name in self.usage.indices and self.scalars.is_integer(name) and random.random() < 0.3:
            far = random.choice(_FAR_PITCHES) * (name in self.usage.scatters and random.random() < 0.5)
            scalars[name] = self.scalars.in_range(name, far) or self.scalars.pitch(name, candidate, scalars)
        elif self.scalars.is_integer(name) and not self.scalars.enumerators(name) and random.random() < 0.6:
            near = [int(v) + step for n, v in scalars.items() if self.scalars.is_integer(n) for step in (0, 1)]
            sizes = [self.scalars.pitch(name, candidate, scalars), 2 * int(scalars.get(name, 4)) + 1, *candidate.grid]
            choices = random.choice([near or sizes, sizes, [1, 2, 3, 4, 8, 16, 32, 300, 1500, *candidate.block]])
            scalars[name] = self.scalars.in_range(name, random.choice(choices))
        else:
            scalars[name] = self.scalars.draw(name, style, candidate.block)
        return replace(candidate, scalars=scalars)

    def _is_set(self, name: str) -> bool:
        """A variable that has an initialiser, or that the kernel keeps its own state in, is usually left alone."""
        variable = self.variables.get(name)
        return not (variable in self.usage.initial or variable in self.usage.written)
