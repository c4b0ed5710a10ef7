"""Seeds xoroshiro128+ states as Numba's `create_xoroshiro128p_states` does, which needs an NVIDIA GPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

STATE = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
_JUMP = 0xD86B048B86AA9922_BEAC0467EBA5FACB
_MASK = (1 << 64) - 1

Words = NDArray[np.uint64]
"""States in rows of two words. A linear map of states is the images of the 128 states that have one bit set."""


def random_states(count: int, seed: int, subsequence_start: int = 0) -> NDArray[Any]:
    """Each state is 2**64 draws ahead of the last. The jump is linear, so its powers double the states at hand."""
    bits = (seed + 0x9E3779B97F4A7C15) & _MASK
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> shift) * factor & _MASK
    states = np.full((1, 2), bits ^ bits >> 31, np.uint64)
    jump = leap = _jump()
    for bit in range(subsequence_start.bit_length()):
        states = _apply(leap, states) if subsequence_start >> bit & 1 else states
        leap = _apply(leap, leap)
    while len(states) < count:
        states = np.concatenate((states, _apply(jump, states)))
        jump = _apply(jump, jump)
    return states[:count].copy().view(STATE).reshape(count)


def _jump() -> Words:
    states = np.array([divmod(1 << bit, 1 << 64)[::-1] for bit in range(128)], np.uint64)
    result = np.zeros_like(states)
    for bit in range(128):
        if _JUMP >> bit & 1:
            result ^= states
        low, mixed = states[:, 0], states[:, 0] ^ states[:, 1]
        states = np.stack(((low << 55 | low >> 9) ^ mixed ^ mixed << 14, mixed << 36 | mixed >> 28), axis=1)
    return result


def _apply(images: Words, states: Words) -> Words:
    result = np.zeros_like(states)
    for bit, image in enumerate(images):
        result ^= (states[:, bit // 64, None] >> bit % 64 & 1) * image
    return result
