"""Seeded contents for arrays.

Element `i` depends only on the seed, the name and `i`: an array keeps its contents when it grows, and on any version of
NumPy, which promises the raw stream of a bit generator and no more.
"""

import zlib
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transpile.launches.description import Fill

Array = NDArray[Any]

_SHARE_OF_VALUES = 0.25
_PERIOD = 65_521
"""Random contents repeat after this many elements, so that large arrays are quick. Few strides match a prime."""


def generate(fill: Fill, count: int, dtype: np.dtype[Any], seed: int, name: str) -> Array:
    """`count` values of a Boolean, integer, float or complex type."""
    if dtype.kind == "c":
        return generate(fill, 2 * count, np.dtype(f"f{dtype.itemsize // 2}"), seed, name).view(dtype)

    if count > _PERIOD and fill.kind not in ("ascending", "permutation", "forward"):
        return np.resize(generate(fill, _PERIOD, dtype, seed, name), count)

    def raw(stream: int, size: int = count) -> Array:
        return np.random.PCG64(_seed_sequence(seed, name, stream)).random_raw(size)

    def unit(stream: int) -> Array:
        return (raw(stream) >> np.uint64(11)) * 2.0**-53

    def whole(low: int | float, high: int | float) -> Array:
        span = max(int(high) - int(low), 1)
        return (raw(0) % np.uint64(span) if span < 2**64 else raw(0)).view(np.int64) + _wrapped([int(low)])

    low, high = _range(fill, dtype)
    values: Array
    if fill.kind == "choice" and fill.values:
        return convert(fill.values, dtype)[raw(2) % np.uint64(len(fill.values))]
    if fill.kind == "bits":
        values = raw(0) & np.uint64(1) if dtype.kind == "b" else raw(0).astype(f"u{dtype.itemsize}").view(dtype)
    elif fill.kind == "ascending":
        steps = whole(low, high)
        values = np.cumsum(steps) - steps
    elif fill.kind == "permutation":
        run = max(int(fill.high or count), 1)
        runs = -(-count // run)
        shuffled = np.argsort(raw(0, runs * run).reshape(runs, run)) + np.arange(runs)[:, None] * run
        values = shuffled.reshape(-1)[:count]
    elif fill.kind == "forward":
        values = np.arange(count) + whole(low, high)
        values[values >= count] = -1
    elif fill.kind == "normal":
        bell = np.sqrt(-2 * np.log1p(-unit(0))) * np.cos(2 * np.pi * unit(1))
        values = (low + high) / 2 + (high - low) / 2 * bell
    elif fill.kind == "log":
        values = abs(low) * (high / abs(low)) ** unit(0) * np.where((low < 0) & (unit(1) < 0.5), -1, 1)
    elif fill.kind == "integers" or dtype.kind != "f":
        values = whole(low, high)
    else:
        values = low + (high - low) * unit(0)

    with np.errstate(all="ignore"):
        values = values.astype(dtype)
        if fill.values:
            picks = convert(fill.values, dtype)[raw(2) % np.uint64(len(fill.values))]
            values = np.where(unit(3) < _SHARE_OF_VALUES, picks, values)
    return values


@lru_cache(maxsize=256)
def _seed_sequence(seed: int, name: str, stream: int) -> "np.random.SeedSequence":
    return np.random.SeedSequence([seed, zlib.crc32(name.encode()), stream])


def convert(numbers: Any, dtype: np.dtype[Any]) -> Array:
    """Python numbers as an array. Integers wrap, as in C."""
    exact = dtype.kind in "iu" and all(isinstance(number, int) for number in numbers)
    with np.errstate(all="ignore"):
        return (_wrapped(numbers) if exact else np.array(numbers)).astype(dtype)


def _wrapped(integers: Any) -> Array:
    return np.array([integer % 2**64 for integer in integers], np.uint64).view(np.int64)


def _range(fill: Fill, dtype: np.dtype[Any]) -> tuple[int | float, int | float]:
    if fill.high is not None:
        return fill.low or 0, fill.high
    if dtype.kind == "b":
        return 0, 2
    return (-1, 1) if dtype.kind == "f" and fill.kind in ("uniform", "normal") else (0, 16)
