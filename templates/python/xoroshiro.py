"""Support code for the xoroshiro128+ generator, whose states and draws are Numba's bit for bit."""

import math

from numba import float32, float64, int64, uint64


def rotate_left(bits, count):
    return (bits << count) | (bits >> (64 - count))


def init_xoroshiro128p_state(states, index, seed):
    """Both words get one output of SplitMix64."""
    bits = uint64(seed) + uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * uint64(0x94D049BB133111EB)
    state = states[int64(index)]
    state.s0 = state.s1 = bits ^ (bits >> 31)


def xoroshiro128p_next(states, index):
    state = states[int64(index)]
    low = state.s0
    high = state.s1
    mixed = low ^ high
    state.s0 = rotate_left(low, 55) ^ mixed ^ (mixed << 14)
    state.s1 = rotate_left(mixed, 36)
    return low + high


def xoroshiro128p_jump(states, index):
    """Skips 2**64 draws."""
    state = states[int64(index)]
    low = high = uint64(0)
    for polynomial in (0xBEAC0467EBA5FACB, 0xD86B048B86AA9922):
        for bit in range(64):
            if (polynomial >> bit) & 1:
                low ^= state.s0
                high ^= state.s1
            xoroshiro128p_next(states, index)
    state.s0 = low
    state.s1 = high


def xoroshiro128p_uniform_float64(states, index):
    return float64(xoroshiro128p_next(states, index) >> 11) * 2.0**-53


def xoroshiro128p_uniform_float32(states, index):
    """The double's 53 bits, rounded once."""
    return float32(xoroshiro128p_next(states, index) >> 11) * float32(2.0**-53)


def xoroshiro128p_normal_float32(states, index):
    """The cosine half of the Box-Muller transform."""
    u = xoroshiro128p_uniform_float32(states, index)
    v = xoroshiro128p_uniform_float32(states, index)
    return math.sqrt(float32(-2) * math.log(u)) * math.cos(float32(6.283185307179586) * v)


def xoroshiro128p_normal_float64(states, index):
    """The cosine half of the Box-Muller transform, from single-precision draws."""
    u = xoroshiro128p_uniform_float32(states, index)
    v = xoroshiro128p_uniform_float32(states, index)
    return math.sqrt(-2.0 * math.log(u)) * math.cos(6.283185307179586 * v)
