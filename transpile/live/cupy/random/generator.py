"""`cupy.random.Generator`, whose GPU threads each keep a subsequence of XORWOW."""

import functools
import math
from typing import Any

import numpy as np

from transpile.live.cupy.random import samplers, xorwow
from transpile.live.cupy.random.arguments import integer_range, on_host, shape_of, words_in
from transpile.live.cupy.random.samplers import Lanes, Pairs, Sampler, Streams, Values

_THREADS = 8 * 256 * 132
"""CuPy starts as many as its GPU has room for. These are an H100's."""


class XORWOW:
    def __init__(self, seed: Any = None, *, size: int = -1) -> None:
        sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        self.lanes, self.threads = xorwow.Lanes(int(sequence.generate_state(1)[0])), size if size > 0 else _THREADS
        self._pairs: dict[int, Pairs] = {}

    def uniform(self, lanes: Lanes, words: int = 2) -> Values:
        return xorwow.below_one(xorwow.uniform(self.lanes.draw(lanes, words)))

    def normal(self, lanes: Lanes, words: int = 2) -> Values:
        if words not in self._pairs:
            draw = functools.partial(self.lanes.draw, turns=2 * words)
            self._pairs[words] = Pairs(self.threads, f"f{4 * words}", lambda lanes: xorwow.normal(draw(lanes)))
        return self._pairs[words](lanes)


class Generator:
    def __init__(self, bit_generator: XORWOW) -> None:
        self.bit_generator = bit_generator

    def _sample(self, sampler: Sampler, size: Any, dtype: Any, *parameters: Any, out: Any = None) -> Values:
        """The threads take the elements in turn."""
        shape, threads = shape_of(size, *parameters, out), self.bit_generator.threads
        values, flat = np.empty(math.prod(shape), dtype), samplers.flat_parameters(shape, parameters)
        for start in range(0, len(values), threads):
            part = values[turn := slice(start, start + threads)]
            part[:] = sampler(Streams(self.bit_generator, np.arange(len(part))), *(each[turn] for each in flat))
        if out is None:
            return values.reshape(shape)
        out[...] = values.reshape(shape)
        return np.asarray(out)

    def _uniform(self, size: Any, dtype: Any, out: Any = None) -> Values:
        return self._sample(lambda some: self.bit_generator.uniform(some.lanes, words_in(dtype)), size, dtype, out=out)

    @on_host
    def random(self, size: Any = None, dtype: Any = float, out: Any = None) -> Any:
        return self._uniform(size, dtype, out)

    @on_host
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        return np.asarray(low + np.subtract(high, low) * self._uniform(shape_of(size, low, high), dtype), dtype)

    @on_host
    def standard_normal(self, size: Any = None, dtype: Any = float, out: Any = None) -> Any:
        dtype = dtype if out is None else out.dtype
        return self._sample(lambda some: self.bit_generator.normal(some.lanes, words_in(dtype)), size, dtype, out=out)

    @on_host
    def integers(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False) -> Any:
        least, count = integer_range(low, high, dtype, endpoint)
        mask, words = (1 << (count - 1).bit_length()) - 1, 1 + (count > 1 << 32)

        def draw(streams: Streams) -> Values:
            values = np.empty(len(lanes := streams.lanes), np.uint64)
            while len(lanes):
                drawn = self.bit_generator.lanes.draw(lanes, words).astype(np.uint64)
                values[lanes] = (drawn[0] << 32 | drawn[1] if words == 2 else drawn[0]) & mask
                lanes = lanes[values[lanes] > count - 1]
            return values

        return np.asarray(self._sample(draw, size, np.uint64).astype(dtype) + np.dtype(dtype).type(least))

    @on_host
    def standard_exponential(self, size: Any = None, dtype: Any = float, method: str = "inv", out: Any = None) -> Any:
        if method != "inv":
            raise NotImplementedError("CuPy has only the method `inv`")
        return self._sample(samplers.exponential, size, dtype, out=out)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self.standard_exponential(size) * scale

    @on_host
    def power(self, a: Any, size: Any = None) -> Any:
        return self._uniform(shape_of(size, a), float) ** np.divide(1.0, a)

    @on_host
    def standard_gamma(self, shape: Any, size: Any = None, dtype: Any = float, out: Any = None) -> Any:
        return self._sample(samplers.gamma, size, dtype, shape, out=out)

    @on_host
    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return self._sample(samplers.gamma, shape_of(size, shape, scale), float, shape) * scale

    @on_host
    def beta(self, a: Any, b: Any, size: Any = None, dtype: Any = float) -> Any:
        return self._sample(samplers.beta, size, dtype, a, b)

    @on_host
    def chisquare(self, df: Any, size: Any = None) -> Any:
        return self._sample(samplers.chisquare, size, float, df)

    @on_host
    def f(self, dfnum: Any, dfden: Any, size: Any = None) -> Any:
        shape = shape_of(size, dfnum, dfden)
        above, below = (self._sample(samplers.chisquare, shape, float, df) / df for df in (dfnum, dfden))
        return above / below

    @on_host
    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        values = self._sample(samplers.gamma, shape_of(size) + np.shape(alpha), float, alpha)
        return values / values.sum(axis=-1, keepdims=True)

    @on_host
    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        return self._sample(samplers.poisson, size, np.int64, lam)

    @on_host
    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        return self._sample(samplers.binomial, size, np.int64, n, p)

    @on_host
    def geometric(self, p: Any, size: Any = None) -> Any:
        return self._sample(samplers.geometric, size, np.int64, p)

    @on_host
    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
        return self._sample(samplers.hypergeometric, size, np.int64, ngood, nbad, nsample)

    @on_host
    def logseries(self, p: Any, size: Any = None) -> Any:
        return self._sample(samplers.logseries, size, np.int64, p)
