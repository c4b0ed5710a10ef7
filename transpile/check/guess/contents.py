"""Values worth trying for float scalars and for the contents of arrays."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from random import Random
from typing import Literal

import numpy as np

from transpile.check.guess.geometry import BEYOND_A_BYTE, BEYOND_A_SHORT
from transpile.check.guess.usage import Usage
from transpile.core.frozen import frozen
from transpile.launches.description import Fill
from transpile.launches.signature import Leaf

Flavour = Literal["signed", "positive", "wide", "ties", "edges", "clustered", "specials"]
"""`ties` are a few small whole numbers, `edges` lie on what the kernel compares with, `clustered` values are all close
to one, and `specials` are the ends of their type."""

ROW = 1024
"""The most elements that a guessed pointer in an array has to itself."""

_MAX_EDGES = 36
_SPARSE = 30_000


@frozen
class Contents:
    usage: Usage
    random: Random
    floats_in_bytes: frozenset[str] = frozenset()

    def float_scalar(self, leaf: Leaf, flavour: Flavour) -> float:
        random = self.random
        numbers = sorted(n for n in self.usage.constants[leaf.name] if math.isfinite(n))
        if flavour == "ties":
            return float(random.choice([1, 2, 2, 3, *(numbers if leaf.name in self.usage.flags else ())]))
        if flavour == "wide":
            return float(f"{10 ** random.uniform(-2, 2):.3g}")
        if flavour == "positive":
            return round(random.uniform(0.05, 0.9), 3)
        sign = -1 if flavour == "edges" and random.random() < 0.3 else 1
        return sign * round(random.uniform(0.3, 1.9), 3)

    def fill(self, leaf: Leaf, flavour: Flavour, scalars: Mapping[str, int | float]) -> Fill:
        usage, name = self.usage, leaf.name
        marks = self._marks(name, scalars)
        if leaf.type.kind == "bool":
            return Fill("choice", values=(0, 1, 1)) if flavour == "positive" else Fill("integers", 0, 2)
        if named := leaf.type.enumerators:
            between = [n + 1 for n in named if n + 1 not in named and n < max(named)]  # These are valid too.
            return Fill("choice", values=(*named, *between[: flavour in ("edges", "clustered")]))
        if name in self.floats_in_bytes:  # Floats of any width that are made of these are of ordinary size.
            return Fill("integers", 0x3C, 0x42, (0xBE, 0xBF))
        if name in usage.written - usage.seen:  # Unlike any result, so that a stray or missing store shows.
            return Fill("uniform", -900, 900) if leaf.is_float else Fill("bits")
        cases = [int(n) for n in sorted(usage.constants[name]) if name in usage.flags and abs(n) < 100]
        if name in usage.flags and not leaf.is_float and self.random.random() < (0.2 if name in usage.indices else 0.4):
            return self._cases([n for n in cases if n >= _bounds(leaf)[0]])
        if name in usage.indices or (name in usage.loop_limits and not leaf.is_float):
            if self.random.random() < (0.4 if leaf.is_float else 0.85):
                return self._positions(leaf, marks)
        elif name in usage.divisors | usage.shifts and not leaf.is_float and self.random.random() < 0.7:
            return Fill("integers", 1, self.random.choice((8, 30)))
        if flavour == "clustered":
            return self.random.choice(self.clusters(leaf, scalars))
        fill = self._floats(leaf, flavour, marks) if leaf.is_float else self._integers(leaf, flavour, marks)
        if name in usage.equated and leaf.is_float and not fill.values:  # Random floats are never equal to anything.
            return replace(fill, values=_few(marks))
        return fill

    def _cases(self, cases: list[int]) -> Fill:
        """For data that is tested for truth or for being one of some constants: those, and often one above all."""
        values = cases if cases[1:] and self.random.random() < 0.7 else list(dict.fromkeys((*cases, 0, 1)))
        usual = [self.random.choice(values)] * self.random.choice((0, 0, 6, 30))
        return Fill("choice", values=(*values, *usual))

    def clusters(self, leaf: Leaf, scalars: Mapping[str, int | float]) -> list[Fill]:
        """Narrow ranges, for code that runs only if many elements are alike."""
        marks = self._marks(leaf.name, scalars)[:6]
        if leaf.is_float:
            widths = [(middle, abs(middle) / 16 or 1e-4) for middle in (*marks, 0.0, 1.0, -1.0, 0.01, 100.0)]
            return [Fill("uniform", float(f"{m - width:.4g}"), float(f"{m + width:.4g}")) for m, width in widths]
        least, beyond = (0, 2) if leaf.type.kind == "bool" else _bounds(leaf)
        middles = dict.fromkeys(int(m) for m in (min(beyond, 1 << 16) - 1, 0, 1, *marks) if least <= m < beyond)
        return [Fill("integers", 0, 2)] + [
            Fill("integers", max(m - width, least), min(m + width + 1, beyond)) for width in (0, 2) for m in middles
        ]

    def few(self, leaf: Leaf) -> Fill:
        """Mostly one number, so that sums and means of many elements can be equal."""
        if leaf.type.kind == "bool" or leaf.type.enumerators or leaf.name not in self.usage.seen - self.floats_in_bytes:
            return self.fill(leaf, "ties", {})
        others = (1, 2) if leaf.type.kind == "uint" else (-1, 1)
        return Fill("choice", values=(*others, *[0] * self.random.choice((1, 6, 30))))

    def large(self, leaf: Leaf, fill: Fill, limit: int, bits: int) -> Fill:
        """In place of `fill`: positions up to `limit`, and other integers of so many bits."""
        usage, name = self.usage, leaf.name
        if leaf.type.kind == "bool" or leaf.type.enumerators or name not in usage.seen:
            return fill
        if name in usage.indices | usage.loop_limits | usage.divisors | usage.shifts:
            grows = fill.kind in ("integers", "uniform", "ascending") and name not in usage.shifts
            grows &= limit < BEYOND_A_SHORT or name not in usage.loop_limits
            return replace(fill, high=limit) if grows and limit < _bounds(leaf)[1] else fill
        if leaf.type.kind != "int" or leaf.type.size != 4:
            return fill
        return Fill("integers", 1 - (1 << bits), 1 << bits)  # Negating the least is undefined, and not watched.

    def is_plain_data(self, leaf: Leaf) -> bool:
        """Whether the kernel reads it, and any value will do."""
        usage = self.usage
        special = usage.indices | usage.loop_limits | usage.divisors | usage.shifts | self.floats_in_bytes
        return leaf.name in usage.seen - special and leaf.type.kind != "bool" and not leaf.type.enumerators

    @staticmethod
    def near(leaf: Leaf, middle: float) -> Fill:
        """Within a tenth of a number, or as close to that as the type allows."""
        if leaf.is_float:
            middle = math.copysign(min(abs(middle), 3e4), middle) if leaf.type.size == 2 else middle
            width = min(abs(middle) / 10, 8.0) if abs(middle) < 1e5 else abs(middle) / 10
            return Fill("uniform", middle - width, middle + width)
        least, beyond = _bounds(leaf)
        number = min(max(int(middle if least else abs(middle)), least + 1), beyond - 1)
        width = max(abs(number) // 10, 3)
        return (
            Fill("integers", number, min(number + width, 0))
            if number < 0
            else Fill("integers", max(number - width, 1), number + 1)
        )

    def halves(self, leaf: Leaf) -> Fill | None:
        """As they are, and once the kernel has scaled them."""
        scaled = (n / 2 / factor for factor in sorted(self.usage.factors[leaf.name])[:3] for n in range(-5, 14, 2))
        values = (*(n / 2 for n in range(-13, 14)), -0.25, 0.25, 0.75, 1.25, *scaled)
        return Fill("choice", values=values) if leaf.is_float else None

    def multiples(self, leaf: Leaf, divisor: int) -> Fill | None:
        """Of a divisor, and of the whole numbers that the kernel divides by."""
        constants = (round(1 / factor) for factor in sorted(self.usage.factors[leaf.name])[:2] if 0 < factor < 1)
        return (
            Fill("choice", values=tuple(k * n for n in (divisor, *constants) for k in range(1, 32)))
            if leaf.is_float
            else None
        )

    def pointers(self, is_recursive: bool) -> Fill:
        """Indices in the array that stored pointers refer to: short chains in a list or tree, and else rows."""
        if is_recursive:
            return Fill("forward", *self.random.choice(((1, 2), (1, 40), (20, 400), (300, 1500))), (-1,))
        step = self.random.choice((1, 16, 256, ROW, ROW))
        return Fill("ascending", step, step + 1)

    def _marks(self, name: str, scalars: Mapping[str, int | float]) -> list[int | float]:
        """The numbers that a leaf is compared with."""
        peers = [scalars[peer] for peer in sorted(self.usage.peers[name]) if peer in scalars]
        return [number for number in (*peers, *sorted(self.usage.constants[name])) if math.isfinite(number)]

    def _positions(self, leaf: Leaf, marks: list[int | float]) -> Fill:
        """Indices, lengths or row starts."""
        usage, name, random = self.usage, leaf.name, self.random
        limits = [
            *sorted(usage.lengths) * 3,
            4,
            16,
            40,
            64,
            100,
            256,
            BEYOND_A_BYTE,
            *(int(m) + 1 for m in marks if 2 < m < 4096),
        ]
        limits += [3 * usage.moduli[name]] * len(limits) if name in usage.moduli else []
        limit = min(random.choice(limits), _bounds(leaf)[1])
        if leaf.is_float:
            return Fill("uniform", 0, limit)
        choices = [Fill("integers", 0, limit)] * 2 + [Fill("integers", 1, self.random.choice((3, limit + 1)))]
        if usage.constants[name]:
            choices.append(Fill("integers", -1 if _bounds(leaf)[0] else 0, limit + 2))
        if name in usage.divisors:
            choices = [Fill("integers", 1, limit + 1)] * 2
        if leaf.type.size > 1 and name in usage.loop_limits:
            choices += [Fill("ascending", 0, random.choice((4, 12, 80))), Fill("ascending", 1, 70)]
        elif leaf.type.size > 1 and name in usage.scatters:
            choices += [Fill("permutation", high=limit)] * 3 + [Fill("ascending", 1, limit + 1)]
        if leaf.type.size > 2 and name in usage.scatters:  # So far apart that threads seldom meet.
            choices += [Fill("integers", 0, _SPARSE), Fill("permutation", high=_SPARSE)]
        return random.choice(choices)

    def _floats(self, leaf: Leaf, flavour: Flavour, marks: list[int | float]) -> Fill:
        narrow = leaf.type.size == 2
        reach = float(f"{min(max([1.0, *map(abs, marks)]), 1e4) * 2:.2g}")
        if flavour == "positive":
            return self.random.choice((Fill("uniform", 0.05, 1.0), Fill("uniform", 0.05, 1.0), Fill("uniform", 1, 2)))
        if flavour == "wide":
            low, high = (0.02, 50) if narrow else self.random.choice(((1e-3, 1e3), (1e-2, 30), (1e-6, 1e-2)))
            return Fill("log", self.random.choice((-low, -low, low)), high)
        if flavour == "ties":
            return Fill("integers", self.random.choice((-3, 0)), 5, _few(marks))
        if flavour == "edges":
            real = np.float64 if leaf.dtype in (np.float64, np.complex128) else np.float32
            with np.errstate(all="ignore"):
                beside = [float(np.nextafter(real(m), real(end))) for m in marks if m for end in (-np.inf, np.inf)]
            return Fill("uniform", -reach, reach, _few([*marks, *beside, 0.0, -0.0, 1.0, -1.0, 0.5, -1.5, 2.5]))
        if flavour == "specials":
            large = () if narrow else (3e9, -3e9, 1e20)
            usual = tuple(round(self.random.uniform(-2, 2), 2) for _ in range(12))
            return Fill("uniform", -2, 2, (math.nan, math.inf, -math.inf, 0.0, *large, *usual))
        return Fill("uniform", -2, 2)

    def _integers(self, leaf: Leaf, flavour: Flavour, marks: list[int | float]) -> Fill:
        least, beyond = _bounds(leaf)

        def within(low: int, high: int, values: Iterable[int | float] = ()) -> Fill:
            picks = _few(int(value) for value in values if least <= value < beyond)
            return Fill("integers", max(low, least), min(high, beyond), picks)

        reach = 2 * int(min(max([100, self.usage.moduli.get(leaf.name, 0), *map(abs, marks)]), 1 << 20))
        if flavour == "positive":
            return within(1, self.random.choice((10, reach)))
        if flavour == "wide":
            return within(-30_000, 30_000) if least and leaf.type.size == 4 else self._all_bits(leaf)
        if flavour == "ties":
            return within(self.random.choice((-2, 0)), 4, marks)
        if flavour == "edges":
            return within(-reach, reach, [*(int(m) + step for m in marks for step in (0, -1, 1)), 0, 1, -1])
        if flavour == "specials":
            ends = (0, 1, beyond - 1, beyond // 2, least)
            return Fill("bits", values=ends) if not least or leaf.type.size < 4 else within(-(1 << 20), 1 << 20, (0,))
        return within(-100, 100) if least else within(0, 256)

    @staticmethod
    def _all_bits(leaf: Leaf) -> Fill:
        """Signed 64-bit values stay far from overflow, which CUDA leaves undefined."""
        return Fill("integers", -(1 << 40), 1 << 40) if leaf.dtype == np.int64 else Fill("bits")


def _bounds(leaf: Leaf) -> tuple[int, int]:
    """The least value of an integer leaf, and one more than its greatest."""
    bits = 8 * leaf.type.size
    return (-(1 << bits - 1), 1 << bits - 1) if leaf.type.kind == "int" else (0, 1 << bits)


def _few(numbers: Iterable[int | float]) -> tuple[int | float, ...]:
    return tuple({repr(number): number for number in numbers}.values())[:_MAX_EDGES]
