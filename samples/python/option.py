"""Monte Carlo price of an Asian call, in double precision. The price is the mean of `values`."""

import math

from numba import cuda
from numba.cuda.random import xoroshiro128p_uniform_float64


@cuda.jit(device=True)
def normal(states, i):
    """Box and Muller's transform. Numba's own `normal_float64` starts from single-precision draws."""
    radius = math.sqrt(-2.0 * math.log(1.0 - xoroshiro128p_uniform_float64(states, i)))
    return radius * math.cos(2.0 * math.pi * xoroshiro128p_uniform_float64(states, i))


@cuda.jit
def asian_call(states, spot, strike, rate, volatility, years, steps, paths, values):
    i = cuda.grid(1)
    if i >= values.size:
        return
    dt = years / steps
    drift = (rate - 0.5 * volatility**2) * dt
    shock = volatility * math.sqrt(dt)

    payoff = 0.0
    for _ in range(paths):
        price = spot
        total = 0.0
        for _step in range(steps):
            price *= math.exp(drift + shock * normal(states, i))
            total += price
        payoff += max(total / steps - strike, 0.0)
    values[i] = math.exp(-rate * years) * payoff / paths
