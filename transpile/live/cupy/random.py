"""`cupy.random`. Uniform and normal numbers, integers and permutations are CuPy's for a seed; the rest, NumPy's."""

import functools
import math
import secrets
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transpile.live.cupy import xorwow
from transpile.live.cupy.arrays import adopt, call, ndarray
from transpile.live.cupy.numpy_functions import array

_HOST_LANES = 4096
_DEVICE_LANES = 8 * 256 * 132
"""A `Generator` has as many as its GPU has room for threads. These are an H100's."""


def _on_host(method: Callable[..., Any]) -> Callable[..., Any]:
    """The method takes and gives NumPy's arrays."""
    return functools.wraps(method)(lambda *args, **keywords: call(method, *args, **keywords))


def _shape(size: Any, *parameters: Any) -> tuple[int, ...]:
    return np.broadcast_shapes(*map(np.shape, parameters)) if size is None else np.broadcast_shapes(size)


def _words(dtype: Any) -> int:
    if np.dtype(dtype).char not in "fd":
        raise TypeError("cupy.random only supports float32 and float64")
    return int(np.dtype(dtype).itemsize) // 4


def _below_one(values: NDArray[Any]) -> NDArray[Any]:
    return np.where(values == 1, 0, values)


def _bounds(low: Any, high: Any, dtype: Any, endpoint: bool = False) -> tuple[int, int]:
    """The least integer, and how many there are."""
    low, high = (0, int(low) + endpoint) if high is None else (int(low), int(high) + endpoint)
    if not np.iinfo(dtype).min <= low < high <= np.iinfo(dtype).max + 1:
        raise ValueError(f"[{low}, {high}) is no range of {np.dtype(dtype)}")
    return low, high - low


class _Random:
    _numpys: Any
    _lanes: xorwow.Lanes

    def __getattr__(self, name: str) -> Callable[..., Any]:
        draw = getattr(vars(self).get("_numpys"), name)

        def drawn(*args: Any, dtype: Any = None, **keywords: Any) -> Any:
            result = call(draw, *args, **keywords)
            if isinstance(result, int | float):
                result = adopt(np.array(result))
            return result if dtype is None else array(result, dtype, copy=False)

        return drawn


class RandomState(_Random):
    def __init__(self, seed: Any = None, method: Any = None) -> None:
        if method is not None:
            raise NotImplementedError("transpile provides only cuRAND's default generator to `RandomState`")
        self.seed(seed)

    def seed(self, seed: Any = None) -> None:
        seed = secrets.randbits(64) if seed is None else int(seed)
        self._numpys, self._lanes, self._next = np.random.RandomState(seed % (1 << 32)), xorwow.Lanes(seed), 0

    def _draw(self, count: int, words: int) -> xorwow.Words:
        first, self._next = self._next, (self._next + count) % _HOST_LANES
        return self._lanes.in_turn(count, words, first, _HOST_LANES)

    def _uniform(self, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
        return xorwow.uniform(self._draw(math.prod(shape), _words(dtype))).reshape(shape)

    def _normal(self, mean: Any, deviation: Any, size: Any, dtype: Any) -> NDArray[Any]:
        count = math.prod(shape := _shape(size, mean, deviation))
        values = xorwow.normal(self._draw(-(-count // 2), 2 * _words(dtype))).T.ravel()[:count].reshape(shape)
        return np.asarray(values * deviation + mean, dtype)

    def _below(self, limit: int, shape: tuple[int, ...]) -> NDArray[Any]:
        """Words that would favor the low numbers are replaced from later draws."""
        dtype = np.dtype(np.uint32 if limit <= 1 << 32 else np.uint64)
        words, whole = dtype.itemsize // 4, 1 << 8 * dtype.itemsize

        def draw(count: int) -> NDArray[Any]:
            return self._draw(count * words, 1).ravel().view(dtype)

        if limit == 1:
            return np.zeros(shape, dtype)
        values, largest = draw(math.prod(shape)), whole - 1 - whole % limit
        while len(unfair := np.flatnonzero(values > largest)):
            more = draw(max(2 * len(unfair), 1024))
            fair = more[more <= largest][: len(unfair)]
            values[unfair[: len(fair)]] = fair
        return (values if limit == whole else values % dtype.type(limit)).reshape(shape)

    @_on_host
    def random_sample(self, size: Any = None, dtype: Any = float) -> Any:
        return _below_one(self._uniform(_shape(size), dtype))

    random = ranf = sample = random_sample

    def rand(self, *size: int, dtype: Any = float) -> Any:
        return self.random_sample(size, dtype)

    @_on_host
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        low, high = np.asarray(low, dtype), np.asarray(high, dtype)
        return low + _below_one(self._uniform(_shape(size, low, high), dtype)) * (high - low)

    @_on_host
    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        return self._normal(loc, scale, size, dtype)

    def standard_normal(self, size: Any = None, dtype: Any = float) -> Any:
        return self.normal(size=size, dtype=dtype)

    def randn(self, *size: int, dtype: Any = float) -> Any:
        return self.normal(size=size, dtype=dtype)

    @_on_host
    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        return np.exp(self._normal(mean, sigma, size, dtype))

    @_on_host
    def exponential(self, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        return -np.log(self._uniform(_shape(size, scale), dtype)) * np.asarray(scale, dtype)

    def standard_exponential(self, size: Any = None, dtype: Any = float) -> Any:
        return self.exponential(1, size, dtype)

    @_on_host
    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        if np.ndim(low) or np.ndim(high):
            return self._numpys.randint(low, high, size, dtype)
        least, count = _bounds(low, high, dtype)
        return np.asarray(self._below(count, _shape(size)).astype(dtype) + np.dtype(dtype).type(least))

    @_on_host
    def permutation(self, a: Any) -> Any:
        is_count = isinstance(a, int | np.integer)
        order = np.argsort(self._draw(a if is_count else len(a), 1)[0].view(np.int32), kind="stable")
        return order if is_count else a[order]

    def shuffle(self, a: ndarray) -> None:
        a[:] = self.permutation(a)

    @_on_host
    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        population, shape = np.arange(a) if np.ndim(a) == 0 else np.asarray(a), _shape(size)
        if not replace or not len(population):
            return np.asarray(self._numpys.choice(a, size, replace, p))
        if p is None:
            return np.asarray(population[self._below(len(population), shape)])
        if len(p) != len(population) or np.min(p) < 0 or not np.allclose(np.sum(p), 1):
            raise ValueError("`p` must give each element a probability, and sum to 1")
        sums = np.cumsum(p)
        return np.asarray(
            population[np.searchsorted(sums / sums[-1], _below_one(self._uniform(shape, float)), "right")]
        )


class Generator(_Random):
    def __init__(self, seed: Any = None) -> None:
        sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        self._numpys, self._lanes = np.random.default_rng(sequence), xorwow.Lanes(int(sequence.generate_state(1)[0]))
        self._spare: dict[int, NDArray[Any]] = {}
        """For floats and for doubles, the second of each lane's last pair of normal numbers, or else NaN."""

    def _rounds(self, shape: tuple[int, ...], dtype: Any, draw: Callable[[NDArray[np.intp]], NDArray[Any]]) -> Any:
        values = np.empty(math.prod(shape), dtype)
        for start in range(0, len(values), _DEVICE_LANES):
            part = values[start : start + _DEVICE_LANES]
            part[:] = draw(np.arange(len(part)))
        return values.reshape(shape)

    def _uniform(self, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
        words = self._lanes.in_turn(math.prod(shape), _words(dtype), 0, _DEVICE_LANES)
        return _below_one(xorwow.uniform(words)).reshape(shape)

    @_on_host
    def random(self, size: Any = None, dtype: Any = float, out: Any = None) -> Any:
        return _into(out, self._uniform(_shape(size, out), dtype))

    @_on_host
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        return np.asarray(low + np.subtract(high, low) * self._uniform(_shape(size, low, high), dtype), dtype)

    @_on_host
    def standard_normal(self, size: Any = None, dtype: Any = float, out: Any = None) -> Any:
        if (words := _words(dtype)) not in self._spare:
            self._spare[words] = np.full(_DEVICE_LANES, np.nan, dtype)
        spare = self._spare[words]

        def draw(lanes: NDArray[np.intp]) -> NDArray[Any]:
            values, spare[lanes] = spare[lanes], np.nan
            empty = lanes[np.isnan(values)]
            values[empty], spare[empty] = xorwow.normal(self._lanes.draw(empty, 2 * words))
            return values

        return _into(out, self._rounds(_shape(size, out), dtype, draw))

    @_on_host
    def integers(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False) -> Any:
        least, count = _bounds(low, high, dtype, endpoint)
        mask, words = (1 << (count - 1).bit_length()) - 1, 1 + (count > 1 << 32)

        def draw(lanes: NDArray[np.intp]) -> NDArray[Any]:
            values = np.empty(len(lanes), np.uint64)
            while len(lanes):
                drawn = self._lanes.draw(lanes, words).astype(np.uint64)
                values[lanes] = (drawn[0] << 32 | drawn[1] if words == 2 else drawn[0]) & mask
                lanes = lanes[values[lanes] > count - 1]
            return values

        return np.asarray(self._rounds(_shape(size), np.uint64, draw).astype(dtype) + np.dtype(dtype).type(least))


def _into(out: Any, values: NDArray[Any]) -> Any:
    if out is None:
        return values
    out[...] = values
    return out


def contents() -> dict[str, Any]:
    state = RandomState()

    def of_the_state(name: str) -> Any:
        return (lambda *args, **keywords: getattr(state, name)(*args, **keywords)) if hasattr(state, name) else None

    return {
        **{"RandomState": RandomState, "Generator": Generator, "get_random_state": lambda: state},
        "default_rng": lambda seed=None: seed if isinstance(seed, Generator) else Generator(seed),
        "__getattr__": lambda name: None if name.startswith("_") else of_the_state(name),
    }
