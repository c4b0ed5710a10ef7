"""Distributions that take a varying number of draws, sampled for many streams side by side.

Which numbers a seed gives depends on the algorithm and on the order of its draws, so each is the published one that
CuPy uses.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Lanes = NDArray[np.intp]
Values = NDArray[Any]
_log_gamma = np.vectorize(lambda x: math.lgamma(x) if x > 0 else math.inf, otypes=[float])


class Source(Protocol):
    """Numbered streams. Each call advances those that it is given."""

    def uniform(self, lanes: Lanes) -> Values: ...

    def normal(self, lanes: Lanes) -> Values: ...


@dataclass(frozen=True)
class Streams:
    """Some of a source's streams. A sampler takes these, and each parameter with a value for each."""

    source: Source
    lanes: Lanes

    def __getitem__(self, chosen: Values) -> "Streams":
        return Streams(self.source, self.lanes[chosen])

    def uniform(self) -> Values:
        """In [0, 1)."""
        return self.source.uniform(self.lanes)

    def normal(self) -> Values:
        return self.source.normal(self.lanes)


Sampler = Callable[..., Values]


def _until_accepted(trial: Callable[..., tuple[Values, Values]]) -> Sampler:
    """Repeats a trial, which gives candidates and says which are rejected."""

    def sample(streams: Streams, *parameters: Values) -> Values:
        values, pending = np.empty(len(streams.lanes)), np.arange(len(streams.lanes))
        while len(pending):
            values[pending], rejected = trial(streams[pending], *(parameter[pending] for parameter in parameters))
            pending = pending[rejected]
        return values

    return sample


def _either(condition: Values, then: Sampler, otherwise: Sampler, streams: Streams, *parameters: Values) -> Values:
    values = np.empty(len(condition))
    for chosen, sampler in ((condition, then), (~condition, otherwise)):
        values[chosen] = sampler(streams[chosen], *(parameter[chosen] for parameter in parameters))
    return values


def _uniform_where(needed: Values, streams: Streams) -> Values:
    """NaN for the others, which draw nothing."""
    values = np.full(len(needed), np.nan)
    values[needed] = streams[needed].uniform()
    return values


@_until_accepted
def open_uniform(streams: Streams) -> tuple[Values, Values]:
    return (values := streams.uniform()), values == 0


def exponential(streams: Streams, *_: Values) -> Values:
    return np.asarray(-np.log(1 - streams.uniform()))


@_until_accepted
def _gamma_below_one(streams: Streams, shape: Values) -> tuple[Values, Values]:
    u, bound = streams.uniform(), exponential(streams)
    tail = np.where(u > 1 - shape, -np.log((1 - u) / shape), 0)
    values = np.where(u > 1 - shape, 1 - shape + shape * tail, u) ** (1 / shape)
    return values, values > bound + tail


@_until_accepted
def _marsaglia_tsang(streams: Streams, shape: Values) -> tuple[Values, Values]:
    d, x = shape - 1 / 3, streams.normal()
    v = (1 + x / np.sqrt(9 * d)) ** 3
    u = _uniform_where(v > 0, streams)
    return d * v, (v <= 0) | (np.log(u) >= x * x / 2 + d * (1 - v + np.log(v)))


def gamma(streams: Streams, shape: Values) -> Values:
    def others(streams: Streams, shape: Values) -> Values:
        return _either(shape < 1, _gamma_below_one, _marsaglia_tsang, streams, shape)

    return _either(shape == 1, exponential, others, streams, shape)


@_until_accepted
def _johnk(streams: Streams, a: Values, b: Values) -> tuple[Values, Values]:
    x, y = np.log(streams.uniform()) / a, np.log(streams.uniform()) / b
    return np.exp(x - (total := np.logaddexp(x, y))), total > 0


def beta(streams: Streams, a: Values, b: Values) -> Values:
    def of_gammas(streams: Streams, a: Values, b: Values) -> Values:
        return np.asarray((first := gamma(streams, a)) / (first + gamma(streams, b)))

    return _either((a <= 1) & (b <= 1), _johnk, of_gammas, streams, a, b)


def chisquare(streams: Streams, df: Values) -> Values:
    return 2 * gamma(streams, df / 2)


def noncentral_chisquare(streams: Streams, df: Values, nonc: Values) -> Values:
    def shifted(streams: Streams, df: Values, nonc: Values) -> Values:
        return np.asarray(chisquare(streams, df - 1) + (streams.normal() + np.sqrt(nonc)) ** 2)

    def mixed(streams: Streams, df: Values, nonc: Values) -> Values:
        return chisquare(streams, df + 2 * poisson(streams, nonc / 2))

    return _either((df > 1) & (nonc != 0), shifted, mixed, streams, df, nonc)


def noncentral_f(streams: Streams, dfnum: Values, dfden: Values, nonc: Values) -> Values:
    return np.asarray(noncentral_chisquare(streams, dfnum, nonc) * dfden / (chisquare(streams, dfden) * dfnum))


def student(streams: Streams, df: Values) -> Values:
    return np.asarray(np.sqrt(df / 2) * streams.normal() / np.sqrt(gamma(streams, df / 2)))


def _poisson_by_products(streams: Streams, mean: Values) -> Values:
    counts, products, pending = np.zeros(len(mean)), np.exp(mean), np.flatnonzero(mean)
    while len(pending):
        products[pending] *= streams[pending].uniform()
        pending = pending[products[pending] > 1]
        counts[pending] += 1
    return counts


@_until_accepted
def _hoermann(streams: Streams, mean: Values) -> tuple[Values, Values]:
    """Transformed rejection with a squeeze."""
    b = 0.931 + 2.53 * np.sqrt(mean)
    a, u, v = 0.02483 * b - 0.059, streams.uniform() - 0.5, streams.uniform()
    edge = 0.5 - abs(u)
    k = np.floor((2 * a / edge + b) * u + mean + 0.43)
    doubtful = (edge < 0.07) | (v > 0.9277 - 3.6224 / (b - 2))
    height = np.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / edge**2 + b)) + mean - k * np.log(mean)
    height[doubtful] += _log_gamma(k[doubtful] + 1)
    return k, doubtful & ((height > 0) | ((edge < 0.013) & (v > edge)))


def poisson(streams: Streams, mean: Values) -> Values:
    return _either(mean >= 10, _hoermann, _poisson_by_products, streams, mean)


@_until_accepted
def _binomial_by_inversion(streams: Streams, n: Values, p: Values) -> tuple[Values, Values]:
    most = np.floor(np.minimum(n, n * p + 10 * np.sqrt(n * p * (1 - p) + 1)))
    counts, mass, rest = np.zeros(len(n)), (1 - p) ** n, streams.uniform()
    while (further := (rest > mass) & (counts <= most)).any():
        counts, rest = counts + further, rest - further * mass
        mass = np.where(further, mass * (n - counts + 1) * p / (counts * (1 - p)), mass)
    return counts, counts > most


@_until_accepted
def _kachitvichyanukul_schmeiser(streams: Streams, n: Values, p: Values) -> tuple[Values, Values]:
    """Under a triangle, two parallelograms and two exponential tails."""
    q, peak = 1 - p, n * p + p
    mode, reach = np.floor(peak), np.floor(2.195 * np.sqrt(n * p * q) - 4.6 * q) + 0.5
    left, right, c = mode + 0.5 - reach, mode + 0.5 + reach, 0.134 + 20.5 / (15.3 + mode)
    left_rate, right_rate = (a * (1 + a / 2) for a in ((peak - left) / (peak - left * p), (right - peak) / (right * q)))
    middle = reach * (1 + 2 * c)
    to_left = middle + c / left_rate
    u, v = streams.uniform() * (to_left + c / right_rate), streams.uniform()
    regions, x = [u <= reach, u <= middle, u <= to_left], left + (u - reach) / c
    places = [mode + 0.5 - reach * v + u, x, left + np.log(v) / left_rate]
    k = np.floor(np.select(regions, places, right - np.log(v) / right_rate))
    heights = [0 * v, v * c + 1 - abs(mode + 0.5 - x) / reach, v * (u - middle) * left_rate]
    height = np.log(np.select(regions, heights, v * (u - to_left) * right_rate)) - (k - mode) * np.log(p / q)
    outer = ~regions[0]
    for count, sign in ((k, 1), (mode, -1)):
        height[outer] += sign * (_log_gamma(count[outer] + 1) + _log_gamma((n - count)[outer] + 1))
    return k, height > 0


def binomial(streams: Streams, n: Values, p: Values) -> Values:
    n, rarer = np.trunc(n), np.minimum(p, 1 - p)
    counts = _either(n * rarer > 30, _kachitvichyanukul_schmeiser, _binomial_by_inversion, streams, n, rarer)
    return np.where(p > 0.5, n - counts, counts)


def geometric(streams: Streams, p: Values) -> Values:
    return np.asarray(np.maximum(np.ceil(exponential(streams) / -np.log(1 - p)), 1))


def _draw_from_urn(streams: Streams, good: Values, bad: Values, sample: Values) -> Values:
    left, undrawn = np.minimum(good, bad), sample.copy()
    while len(pending := np.flatnonzero((left > 0) & (undrawn > 0))):
        left[pending] -= np.floor(streams[pending].uniform() + (left / (good + bad - sample + undrawn))[pending])
        undrawn[pending] -= 1
    drawn = np.minimum(good, bad) - left
    return np.where(good > bad, sample - drawn, drawn)


@_until_accepted
def _stadlober(streams: Streams, good: Values, bad: Values, sample: Values) -> tuple[Values, Values]:
    """The ratio of uniforms."""
    total, few = good + bad, np.minimum(good, bad)
    drawn, share = np.minimum(sample, total - sample), few / total

    def rarity(k: Values) -> Values:
        return np.asarray(sum(_log_gamma(n + 1) for n in (k, few - k, drawn - k, total - few - drawn + k)))

    center = drawn * share + 0.5
    spread = np.sqrt((total - drawn) * sample * share * (1 - share) / (total - 1) + 0.5)
    u, v = streams.uniform(), streams.uniform()
    k = np.floor(center + (2 * math.sqrt(2 / math.e) * spread + 3 - 2 * math.sqrt(3 / math.e)) * (v - 0.5) / u)
    too_rare = 2 * np.log(u) > rarity(np.floor((drawn + 1) * (few + 1) / (total + 2))) - rarity(k)
    goods = np.where(good > bad, drawn - k, k)
    return np.where(drawn < sample, good - goods, goods), too_rare | (k >= np.floor(center + 16 * spread))


def hypergeometric(streams: Streams, good: Values, bad: Values, sample: Values) -> Values:
    return _either((sample > 10) & (sample <= good + bad - 10), _stadlober, _draw_from_urn, streams, good, bad, sample)


@_until_accepted
def logseries(streams: Streams, p: Values) -> tuple[Values, Values]:
    """Kemp's."""
    v = streams.uniform()
    q = 1 - (1 - p) ** _uniform_where(v < p, streams)
    k = np.select([v <= q * q, v < q], [np.floor(1 + np.log(v) / np.log(q)), 2], 1)
    return k, k < 1


@_until_accepted
def zipf(streams: Streams, a: Values) -> tuple[Values, Values]:
    """Devroye's."""
    k, v, b = np.floor((1 - streams.uniform()) ** (-1 / (a - 1))), streams.uniform(), 2 ** (a - 1)
    t = (1 + 1 / k) ** (a - 1)
    return k, (k < 1) | (v * k * (t - 1) / (b - 1) > t / b)


@_until_accepted
def _best_fisher(streams: Streams, mu: Values, kappa: Values) -> tuple[Values, Values]:
    r = 1 + np.sqrt(1 + 4 * kappa * kappa)
    rho = (r - np.sqrt(2 * r)) / (2 * kappa)
    s = np.where(kappa < 1e-5, 1 / kappa + kappa, (1 + rho * rho) / (2 * rho))
    z, v = np.cos(np.pi * streams.uniform()), streams.uniform()
    y = kappa * (s - (w := (1 + s * z) / (s + z)))
    rejected = (y * (2 - y) < v) & (np.log(y / v) + 1 < y)
    angle = mu + np.where(_uniform_where(~rejected, streams) < 0.5, -1, 1) * np.arccos(w)
    return np.sign(angle) * ((abs(angle) + np.pi) % (2 * np.pi) - np.pi), rejected


def vonmises(streams: Streams, mu: Values, kappa: Values) -> Values:
    return _either(kappa < 1e-8, lambda flat, *_: np.pi * (2 * flat.uniform() - 1), _best_fisher, streams, mu, kappa)


def flat_parameters(shape: tuple[int, ...], parameters: tuple[Any, ...]) -> list[Values]:
    return [np.broadcast_to(np.asarray(parameter, float), shape).ravel() for parameter in parameters]


class Pairs:
    """Normal numbers come two at a time, and each stream keeps its second for its next call."""

    def __init__(self, count: int, dtype: Any, draw: Callable[[Lanes], Values]) -> None:
        self._spare, self._draw = np.full(count, np.nan, dtype), draw

    def __call__(self, lanes: Lanes) -> Values:
        values, self._spare[lanes] = self._spare[lanes], np.nan
        empty = np.isnan(values)
        values[empty], self._spare[lanes[empty]] = self._draw(lanes[empty])
        return values
