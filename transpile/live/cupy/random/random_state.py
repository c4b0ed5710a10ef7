"""`cupy.random.RandomState`: cuRAND's host generator, and beside it a stream for each element that needs rejection."""

import hashlib
import math
import operator
import secrets
from typing import Any

import numpy as np

from transpile.live.cupy.arrays import ndarray
from transpile.live.cupy.random import samplers, xorwow
from transpile.live.cupy.random.arguments import integer_range, on_host, require, shape_of, words_in
from transpile.live.cupy.random.samplers import Sampler, Streams, Values
from transpile.live.cupy.random.xorshift import Xorshifts

_HOST_LANES = 4096
_FEISTEL_ROUNDS = 24


class RandomState:
    def __init__(self, seed: Any = None, method: Any = None) -> None:
        if method is not None:
            raise NotImplementedError("transpile provides only cuRAND's default generator to `RandomState`")
        self.seed(seed)

    def seed(self, seed: Any = None) -> None:
        if isinstance(seed, np.ndarray):
            seed = int.from_bytes(hashlib.md5(seed.tobytes(), usedforsecurity=False).digest()[:8])
        seed = secrets.randbits(64) if seed is None else operator.index(seed)
        require(0 <= seed < 1 << 64, "a seed from 0 to 2**64 - 1")
        self._lanes, self._next_lane, self._next_seed = xorwow.Lanes(seed), 0, int(seed)

    def _draw(self, count: int, words: int) -> xorwow.Words:
        first, self._next_lane = self._next_lane, (self._next_lane + count) % _HOST_LANES
        return self._lanes.in_turn(count, words, first, _HOST_LANES)

    def _take_seeds(self, count: int) -> int:
        first, self._next_seed = self._next_seed, (self._next_seed + count) % ((1 << 64) - 1)
        return first

    def _sample(self, sampler: Sampler, size: Any, dtype: Any, *parameters: Any) -> Values:
        count = math.prod(shape := shape_of(size, *parameters))
        streams = Streams(Xorshifts(self._take_seeds(count), count), np.arange(count))
        return sampler(streams, *samplers.flat_parameters(shape, parameters)).astype(dtype).reshape(shape)

    def _above_zero(self, size: Any, dtype: Any, *parameters: Any) -> Values:
        shape = shape_of(size, *parameters)
        return xorwow.uniform(self._draw(math.prod(shape), words_in(dtype))).reshape(shape)

    def _uniform(self, size: Any, dtype: Any, *parameters: Any) -> Values:
        return xorwow.below_one(self._above_zero(size, dtype, *parameters))

    def _normal(self, size: Any, dtype: Any, *parameters: Any) -> Values:
        count = math.prod(shape := shape_of(size, *parameters))
        return xorwow.normal(self._draw(-(-count // 2), 2 * words_in(dtype))).T.ravel()[:count].reshape(shape)

    def _words(self, count: int, dtype: Any) -> Values:
        return np.asarray(self._draw(count * np.dtype(dtype).itemsize // 4, 1).ravel().view(dtype))

    def _up_to(self, most: int | Values, shape: tuple[int, ...]) -> Values:
        """Words that would favor the low numbers are replaced from later draws."""
        is_scalar = isinstance(most, int)
        dtype = np.uint64 if (most >= 1 << 32 if isinstance(most, int) else most.itemsize == 8) else np.uint32
        if is_scalar and not most:
            return np.zeros(shape, dtype)
        limits = np.broadcast_to(np.asarray(most).astype(dtype), shape).ravel()
        values, largest = self._words(len(limits), dtype), ~(~limits % (limits + 1))
        unfair = np.flatnonzero(values > largest)
        while len(unfair):
            more = self._words(max(2 * len(unfair), 1024) if is_scalar else len(unfair), dtype)
            fair = more[more <= (largest[0] if is_scalar else largest[unfair])][: len(unfair)]
            values[unfair[: len(fair)]], unfair = fair, unfair[len(fair) :]
        return np.where(values > limits, values % (limits + 1), values).reshape(shape)

    def _order(self, count: int) -> Values:
        return np.argsort(self._words(count, np.int32), kind="stable")

    def _distinct(self, population: int, count: int) -> Values:
        """The first images under a Feistel network, each taken through it until it is in range."""
        keys = np.random.default_rng(self._take_seeds(_FEISTEL_ROUNDS)).integers(1 << 32, size=_FEISTEL_ROUNDS)
        bits = max(8, (population - 1).bit_length())
        high, low = bits // 2, bits - bits // 2
        values, pending = np.arange(count, dtype=np.uint64), np.arange(count)
        while len(pending):
            left, right = np.divmod(values[pending], 1 << low)
            for key in keys.tolist():
                product = left * np.uint64(0xD2B74407B1CE6E93)
                left = (product >> 32 ^ key ^ right) % (1 << high)
                right = (product << low - high | right >> high) % (1 << low)
            values[pending] = left << low | right
            pending = pending[values[pending] >= population]
        return values.astype(np.int64)

    # Integers and orders

    @on_host
    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        if np.ndim(low) or np.ndim(high):
            low, high = (np.zeros_like(low), low) if high is None else (np.asarray(low), high)
            require(low < high, "low < high")
            return self._up_to(high - low - 1, shape_of(size, low, high)).astype(dtype) + low.astype(dtype)
        least, count = integer_range(low, high, dtype)
        return self._up_to(count - 1, shape_of(size)).astype(dtype) + np.dtype(dtype).type(least)

    @on_host
    def tomaxint(self, size: Any = None) -> Any:
        return self._words(math.prod(shape := shape_of(size)), np.int64).reshape(shape) & np.iinfo(np.int64).max

    @on_host
    def permutation(self, a: Any) -> Any:
        return self._order(int(a)) if isinstance(a, int | np.integer) else a[self._order(len(a))]

    def shuffle(self, a: ndarray) -> None:
        a[:] = self.permutation(a)

    @on_host
    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        is_count, count = np.ndim(a) == 0, math.prod(shape := shape_of(size))
        population = int(a) if is_count else len(a)
        require(count <= population or (replace and population > 0), "a population that the sample fits in")
        if p is not None:
            if not replace:
                raise NotImplementedError("CuPy takes no `p` without replacement")
            require(len(p) == population and np.min(p) >= 0 and np.allclose(np.sum(p), 1), "a probability for each")
            chosen = np.searchsorted((sums := np.cumsum(p)) / sums[-1], self._uniform(shape, float), "right")
        elif replace:
            chosen = self._up_to(max(population - 1, 0), shape).astype(np.int64)
        else:
            chosen = (self._distinct(population, count) if is_count else self._order(population)[:count]).reshape(shape)
        return np.asarray(chosen if is_count else np.asarray(a)[chosen])

    # Functions of uniform and normal numbers

    @on_host
    def random_sample(self, size: Any = None, dtype: Any = float) -> Any:
        return self._uniform(size, dtype)

    random = ranf = sample = random_sample

    def rand(self, *size: int, dtype: Any = float) -> Any:
        return self.random_sample(size, dtype)

    @on_host
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        low, high = np.asarray(low, dtype), np.asarray(high, dtype)
        return low + self._uniform(size, dtype, low, high) * (high - low)

    @on_host
    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        return np.asarray(self._normal(size, dtype, loc, scale) * scale + loc, dtype)

    def standard_normal(self, size: Any = None, dtype: Any = float) -> Any:
        return self.normal(size=size, dtype=dtype)

    def randn(self, *size: int, dtype: Any = float) -> Any:
        return self.normal(size=size, dtype=dtype)

    @on_host
    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        return np.exp(self._normal(size, dtype, mean, sigma) * sigma + mean).astype(dtype)

    @on_host
    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: str = "ignore",
        tol: float = 1e-8,
        method: str = "cholesky",
        dtype: Any = float,
    ) -> Any:
        if method != "cholesky":
            raise NotImplementedError("transpile has only `cholesky`: the signs of the other factors are cuSOLVER's")
        factor = np.linalg.cholesky(np.asarray(cov, dtype))
        return self._normal((*shape_of(size), len(mean)), dtype) @ factor.T + np.asarray(mean, dtype)

    @on_host
    def exponential(self, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        require(np.greater_equal(scale, 0), "scale >= 0")
        return -np.log(self._above_zero(size, dtype, scale)) * np.asarray(scale, dtype)

    def standard_exponential(self, size: Any = None, dtype: Any = float) -> Any:
        return self.exponential(1, size, dtype)

    @on_host
    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        u = 2 * self._above_zero(size, dtype, loc, scale)
        return np.asarray(loc + scale * np.where(u <= 1, np.log(u), -np.log(u - 1)), dtype)

    @on_host
    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        return np.asarray(loc - scale * np.log(-np.log(self._above_zero(size, dtype, loc, scale))), dtype)

    @on_host
    def pareto(self, a: Any, size: Any = None, dtype: Any = float) -> Any:
        return np.exp(-np.log(self._above_zero(size, dtype, a)) / a).astype(dtype) - 1

    @on_host
    def power(self, a: Any, size: Any = None, dtype: Any = float) -> Any:
        require(np.greater_equal(a, 0), "a >= 0")
        return np.asarray((1 - self._above_zero(size, dtype, a)) ** np.divide(1.0, a), dtype)

    @on_host
    def rayleigh(self, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        require(np.greater_equal(scale, 0), "scale >= 0")
        return np.asarray(scale * np.sqrt(-2 * np.log(self._above_zero(size, dtype, scale))), dtype)

    @on_host
    def weibull(self, a: Any, size: Any = None, dtype: Any = float) -> Any:
        require(np.greater_equal(a, 0), "a >= 0")
        return np.asarray((-np.log(self._above_zero(size, dtype, a))) ** np.divide(1.0, a), dtype)

    @on_host
    def standard_cauchy(self, size: Any = None, dtype: Any = float) -> Any:
        return np.tan(np.pi * (self._uniform(size, dtype) - 0.5))

    @on_host
    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None, dtype: Any = float) -> Any:
        left, mode, right = map(np.asarray, (left, mode, right))
        require((left <= mode) & (mode <= right) & (left < right), "left <= mode <= right, and left < right")
        u, width = self._uniform(size, dtype, left, mode, right), right - left
        rising, falling = left + np.sqrt(u * (mode - left) * width), right - np.sqrt((1 - u) * (right - mode) * width)
        return np.where(u <= (mode - left) / width, rising, falling).astype(dtype)

    @on_host
    def wald(self, mean: Any, scale: Any, size: Any = None, dtype: Any = float) -> Any:
        mean, scale = np.asarray(mean, dtype), np.asarray(scale, dtype)
        y = mean * self._normal(size, dtype, mean, scale) ** 2
        x = mean + mean / (2 * scale) * (y - np.sqrt(4 * scale * y + y * y))
        return np.where(self._uniform(x.shape, dtype) > mean / (mean + x), mean * mean / x, x)

    # With a stream for each element

    @on_host
    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        u = self._sample(samplers.open_uniform, shape_of(size, loc, scale), dtype)
        return np.asarray(np.log((1 - u) / u) * scale + loc, dtype)

    def standard_gamma(self, shape: Any, size: Any = None, dtype: Any = float) -> Any:
        return self.gamma(shape, 1, size, dtype)

    @on_host
    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        return np.asarray(self._sample(samplers.gamma, shape_of(size, shape, scale), dtype, shape) * scale, dtype)

    @on_host
    def dirichlet(self, alpha: Any, size: Any = None, dtype: Any = float) -> Any:
        values = self._sample(samplers.gamma, shape_of(size) + np.shape(alpha), dtype, alpha)
        return values / values.sum(axis=-1, keepdims=True)

    @on_host
    def beta(self, a: Any, b: Any, size: Any = None, dtype: Any = float) -> Any:
        return self._sample(samplers.beta, size, dtype, a, b)

    @on_host
    def chisquare(self, df: Any, size: Any = None, dtype: Any = float) -> Any:
        return self._sample(samplers.chisquare, size, dtype, df)

    @on_host
    def noncentral_chisquare(self, df: Any, nonc: Any, size: Any = None, dtype: Any = float) -> Any:
        require(np.greater(df, 0) & np.greater_equal(nonc, 0), "df > 0 and nonc >= 0")
        return self._sample(samplers.noncentral_chisquare, size, dtype, df, nonc)

    def f(self, dfnum: Any, dfden: Any, size: Any = None, dtype: Any = float) -> Any:
        return self.noncentral_f(dfnum, dfden, 0, size, dtype)

    @on_host
    def noncentral_f(self, dfnum: Any, dfden: Any, nonc: Any, size: Any = None, dtype: Any = float) -> Any:
        require((np.minimum(dfnum, dfden) > 0) & np.greater_equal(nonc, 0), "dfnum > 0, dfden > 0 and nonc >= 0")
        return self._sample(samplers.noncentral_f, size, dtype, dfnum, dfden, nonc)

    @on_host
    def standard_t(self, df: Any, size: Any = None, dtype: Any = float) -> Any:
        return self._sample(samplers.student, size, dtype, df)

    @on_host
    def vonmises(self, mu: Any, kappa: Any, size: Any = None, dtype: Any = float) -> Any:
        return self._sample(samplers.vonmises, size, dtype, mu, kappa)

    @on_host
    def poisson(self, lam: Any = 1.0, size: Any = None, dtype: Any = int) -> Any:
        return self._sample(samplers.poisson, size, dtype, lam)

    @on_host
    def binomial(self, n: Any, p: Any, size: Any = None, dtype: Any = int) -> Any:
        return self._sample(samplers.binomial, size, dtype, n, p)

    @on_host
    def negative_binomial(self, n: Any, p: Any, size: Any = None, dtype: Any = int) -> Any:
        require(np.greater(n, 0) & ((p := np.asarray(p)) >= 0) & (p <= 1), "n > 0 and 0 <= p <= 1")
        means = self._sample(samplers.gamma, shape_of(size, n, p), float, n) * ((1 - p) / p)
        return self._sample(samplers.poisson, None, dtype, means)

    @on_host
    def geometric(self, p: Any, size: Any = None, dtype: Any = int) -> Any:
        return self._sample(samplers.geometric, size, dtype, p)

    @on_host
    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None, dtype: Any = int) -> Any:
        require((np.minimum(ngood, nbad) >= 0) & np.greater(nsample, 0), "ngood >= 0, nbad >= 0 and nsample > 0")
        return self._sample(samplers.hypergeometric, size, dtype, ngood, nbad, nsample)

    @on_host
    def logseries(self, p: Any, size: Any = None, dtype: Any = int) -> Any:
        require(np.greater(p, 0) & np.less(p, 1), "0 < p < 1")
        return self._sample(samplers.logseries, size, dtype, p)

    @on_host
    def zipf(self, a: Any, size: Any = None, dtype: Any = int) -> Any:
        require(np.greater(a, 1), "a > 1")
        return self._sample(samplers.zipf, size, dtype, a)
