"""How the methods of both kinds of generator take their arguments."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from transpile.live.cupy.arrays import call


def on_host(method: Callable[..., Any]) -> Callable[..., Any]:
    """The method takes and gives NumPy's arrays."""
    return functools.wraps(method)(lambda *args, **keywords: call(method, *args, **keywords))


def shape_of(size: Any, *parameters: Any) -> tuple[int, ...]:
    return np.broadcast_shapes(*map(np.shape, parameters)) if size is None else np.broadcast_shapes(size)


def words_in(dtype: Any) -> int:
    if np.dtype(dtype).char not in "fd":
        raise TypeError("cupy.random only supports float32 and float64")
    return int(np.dtype(dtype).itemsize) // 4


def integer_range(low: Any, high: Any, dtype: Any, endpoint: bool = False) -> tuple[int, int]:
    """The least integer, and how many there are."""
    low, high = (0, int(low) + endpoint) if high is None else (int(low), int(high) + endpoint)
    if not np.iinfo(dtype).min <= low < high <= np.iinfo(dtype).max + 1:
        raise ValueError(f"[{low}, {high}) is no range of {np.dtype(dtype)}")
    return low, high - low


def require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise ValueError(f"the distribution needs {what}")
