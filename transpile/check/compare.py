"""Comparing what a port left in memory with what the original did."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from transpile.check.results import Difference
from transpile.core.frozen import frozen
from transpile.launches.fills import Array
from transpile.launches.memory import Values, linkable
from transpile.launches.signature import Input, Leaf
from transpile.runtimes.dtypes import dtype_of
from transpile.runtimes.relocation import LINK_TAG, unlink

RELATIVE = {"half": 2e-3, "bfloat": 1.6e-2, "float": 1e-5, "double": 1e-12}
"""The default tolerance for each precision, before the original's own sensitivity is added."""
SPREAD_FACTOR = 8
"""How many times its own movement under other roundings an element may differ by."""
PLOT_POINTS = 400

_TINY = {"half": 2.0**-24, "bfloat": 2.0**-126, "float": 2.0**-126, "double": 2.0**-1022}
_UNSTABLE = {"half": 0.1, "bfloat": 0.25, "float": 0.01, "double": 0.01}
_BIASED_ONE_IN, _FEWEST_BIASED = 4, 30
_FAST_MATH = 1e-4
_DOUBLE_MODES = {"exact": 1.0, "pair": 2.0**7, "float": 2.0**29}

Spread = Mapping[str, Array]
"""For each leaf, how far each element of the original's result moved when only its rounding was changed."""


@frozen
class Tolerance:
    """Given either `rtol` or `atol`, floats must be within `atol + rtol * abs(expected)` and no more is allowed."""

    rtol: float | None = None
    atol: float | None = None
    fp64: str = "exact"
    """How the port computes doubles. The user who chose less accuracy is not told that it is less accurate."""
    fast_math: bool = False

    @property
    def is_default(self) -> bool:
        return self.rtol is None and self.atol is None

    def allowed(self, leaf: Leaf, want: Array, spread: Array) -> Array:
        if not leaf.is_float:
            return np.zeros(want.shape)
        size = np.where(np.isfinite(want), np.abs(want), 0)
        if not self.is_default:
            return np.asarray((self.atol or 0.0) + (self.rtol or 0.0) * size)
        precision = _precision(leaf)
        relative, tiny, moved = RELATIVE[precision], _TINY[precision], SPREAD_FACTOR * spread
        if precision == "double" and self.fp64 != "exact":
            relative, tiny = min(relative * _DOUBLE_MODES[self.fp64], RELATIVE["float"]), _TINY["float"]
            moved = np.maximum(moved, np.minimum(moved * _DOUBLE_MODES[self.fp64], _UNSTABLE[precision] * size))
        if precision == "float" and self.fast_math:
            relative, moved = _FAST_MATH, moved * (_FAST_MATH / relative)
        return np.asarray(tiny + relative * size + moved)


@dataclass(slots=True)
class Comparison:
    wrong: int = 0
    """Elements that are out of tolerance, and that rounding cannot explain."""
    unstable: int = 0
    """Elements that differ grossly, but also do so between the original's own runs."""
    slight: int = 0
    """Those of the wrong ones that differ too little to come from a comparison that went the other way."""
    first: Difference | None = None
    worst: Difference | None = None
    largest_error: float = 0.0
    errors: tuple[float, ...] = ()
    _worst_error: float = field(default=-1.0, repr=False)


def leaf_arrays(inputs: Sequence[Input], *runs: Values) -> Iterator[tuple[Input, Leaf, list[Array]]]:
    """Each leaf that a kernel could write, with its flat contents in each of several runs."""
    for each in inputs:
        arrays = [array for run in runs if (array := run.get(each.name)) is not None]
        if each.kind == "value" or len(arrays) < len(runs):
            continue
        for leaf in each.leaves:
            flat = [np.ascontiguousarray(leaf.read(array)).reshape(-1) for array in arrays]
            if each.holds:
                leaf = replace(leaf, type=each.holds)
                whole = (np.pad(array.view(np.uint8), (0, -array.nbytes % leaf.type.size)) for array in flat)
                flat = [leaf.read(array.view(dtype_of(leaf.type))) for array in whole]
            yield each, leaf, flat
        for leaf in each.pointers:  # Of one to anything but an array, only whether it is null can be compared.
            flat = [leaf.stored(array).reshape(-1) for array in arrays]
            yield each, leaf, [np.where(words >> 56 == LINK_TAG, words, words != 0) for words in flat]


def changed(old: Array, new: Array) -> Array:
    """The positions at which the bits differ."""
    if old.dtype.kind == "c":
        return np.unique(changed(old.view(old.real.dtype), new.view(old.real.dtype)) // 2)
    return np.flatnonzero(old.view(f"u{old.itemsize}") != new.view(f"u{old.itemsize}"))


def distance(want: Array, got: Array) -> Array:
    """NaN matches NaN, and is infinitely far from any number. Unequal integers are at least 1 apart."""
    with np.errstate(all="ignore"):
        wide = np.result_type(want.dtype, np.float64)
        apart = np.abs(got.astype(wide) - want.astype(wide))
        if want.dtype.kind not in "fc":
            return np.where(want.view(f"u{want.itemsize}") != got.view(f"u{got.itemsize}"), np.maximum(apart, 1), 0)
        same = (got == want) | (np.isnan(got) & np.isnan(want))
        return np.where(same, 0.0, np.where(np.isnan(apart), np.inf, apart))


def compare(
    inputs: Sequence[Input], before: Values, expected: Values, got: Values, tolerance: Tolerance, spread: Spread | None
) -> Comparison:
    """`spread` is None where the original's sensitivity cannot be measured."""
    found = Comparison()
    for each, leaf, (old, want, have) in leaf_arrays(inputs, before, expected, got):
        if not (places := changed(want, have)).size:
            continue
        written = changed(old, want)
        moved = spread[leaf.name][places] if spread and leaf.name in spread else np.zeros(places.size)
        wanted = want[places].astype(np.result_type(want.dtype, np.float64))
        apart, allowed = distance(want[places], have[places]), tolerance.allowed(leaf, wanted, moved)
        if spread is not None or not written.size:
            allowed = np.where(np.isin(places, written) | (moved > 0), allowed, 0.0)
        if tolerance.is_default and _is_biased(leaf, wanted, have[places], written.size):
            allowed = np.zeros(places.size)
        if each.holds:  # Some of the bytes may be no floats after all, so only what rounding moves may differ.
            is_inexact = spread and leaf.name in spread and 2 * np.count_nonzero(spread[leaf.name]) > written.size
            allowed = np.where((moved > 0) | bool(is_inexact), allowed, 0.0)
            found.unstable += int((apart == 0).sum())
        errors = _relative(apart, wanted, want[written] if written.size else want)

        beyond_rounding = apart > tolerance.allowed(leaf, wanted, np.zeros(places.size))
        gross = beyond_rounding & (errors > (_UNSTABLE[_precision(leaf)] if leaf.is_float else 0))
        unstable = gross & (moved > 0) & (apart <= SPREAD_FACTOR * moved if leaf.is_float else True)
        wrong = np.flatnonzero((apart > allowed) & ~unstable)
        found.unstable += int(unstable.sum())
        found.wrong += wrong.size
        found.slight += int((~gross[wrong]).sum())
        if (largest := float(errors.max())) > found.largest_error:
            found.largest_error, found.errors = largest, _plot(places, errors, want.size)
        if wrong.size:
            stored = expected[each.name]
            assert stored is not None
            worst = wrong[errors[wrong].argmax()]
            shape = leaf.stored(stored).shape
            first, last = (
                _difference(each, leaf, shape, places[at], (old, want, have), allowed[at], linkable(inputs))
                for at in (wrong[0], worst)
            )
            found.first = found.first or first
            if errors[worst] > found._worst_error:
                found.worst, found._worst_error = last, float(errors[worst])
    return found


def _is_biased(leaf: Leaf, wanted: Array, got: Array, written: int) -> bool:
    """Whether many 16-bit results are off, all the same way. Truncation does that, and stays within the tolerance."""
    if not leaf.is_float or leaf.type.size != 2 or wanted.size * _BIASED_ONE_IN < written:
        return False
    finite = np.isfinite(wanted) & np.isfinite(got) & (wanted != got)
    wanted, got = wanted[finite], got[finite]
    ways = (got > wanted, np.abs(got) > np.abs(wanted))
    return np.unique(wanted).size >= _FEWEST_BIASED and any(way.all() or not way.any() for way in ways)


def is_smooth(leaf: Leaf, moved: Array, results: Array) -> Array:
    """Where movement is too small ever to excuse a gross difference."""
    errors = _relative(moved, results.astype(np.float64), results)
    return np.asarray(SPREAD_FACTOR * errors <= _UNSTABLE[_precision(leaf)])


def _precision(leaf: Leaf) -> str:
    bits = 8 * leaf.type.size // (2 if leaf.type.kind == "complex" else 1)
    return "bfloat" if leaf.type.kind == "bfloat" else {16: "half", 32: "float", 64: "double"}[bits]


def _relative(apart: Array, wanted: Array, results: Array) -> Array:
    sizes = np.abs(results.astype(wanted.dtype))
    usual = sizes[np.isfinite(sizes) & (sizes > 0)]
    scale = np.maximum(np.where(np.isfinite(wanted), np.abs(wanted), 0), np.median(usual) if usual.size else 1.0)
    with np.errstate(all="ignore"):
        return np.asarray(apart / scale)


def _plot(places: Array, errors: Array, length: int) -> tuple[float, ...]:
    points = np.zeros(min(length, PLOT_POINTS))
    np.maximum.at(points, places * points.size // length, errors)
    return tuple(points.tolist())


def _difference(
    each: Input,
    leaf: Leaf,
    shape: tuple[int, ...],
    place: int,
    sides: Sequence[Array],
    allowed: float,
    arrays: Sequence[str],
) -> Difference:
    def shown(value: np.generic) -> str:
        pointer = unlink(int(value)) if isinstance(value, np.uint64 | np.int64) else None
        if pointer and pointer[0] < len(arrays):
            return f"the address of byte {pointer[1]} of {arrays[pointer[0]]}"
        return ("an address in no array" if value else "null") if leaf.target else str(value)

    old, want, have = (shown(side[place]) for side in sides)
    start = place * each.holds.size // each.element.size if each.holds else place
    index = tuple(int(n) for n in np.unravel_index(start, shape)) if shape else ()
    return Difference(each.name, index, ".".join(leaf.path), want, have, float(allowed), old == want)
