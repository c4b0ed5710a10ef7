"""cuRAND's XORWOW, on the host: a row of subsequences, its lanes, which are drawn from side by side."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]
"""A register is five words down a column. A linear map is the images of the 160 registers that have one bit set."""
_MASK = 0xFFFFFFFF


class Lanes:
    def __init__(self, seed: int) -> None:
        low, high = 1099087573 * (seed ^ 0xAAD26B49), 2591861531 * (seed >> 32 ^ 0xF7DCEFDD)
        register = (123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low)
        self._seeded = np.array([[word & _MASK] for word in register], np.uint32)
        self._first_count = (6615241 + low + high) & _MASK
        self._registers, self._counts = np.empty((5, 0), np.uint32), np.empty(0, np.uint32)

    def draw(self, lanes: NDArray[np.intp], turns: int) -> Words:
        """The next words of these lanes, with a row for each turn."""
        self._reach(int(lanes.max(initial=0)) + 1)
        words = np.empty((5 + turns, len(lanes)), np.uint32)
        words[:5] = self._registers[:, lanes]
        for turn in range(turns):
            words[turn + 5] = _feedback(words[turn], words[turn + 4])
        counts = self._counts[lanes] + np.arange(turns + 1, dtype=np.uint32)[:, None] * np.uint32(362437)
        self._registers[:, lanes], self._counts[lanes] = words[turns:], counts[-1]
        drawn: Words = words[5:] + counts[1:]
        return drawn

    def in_turn(self, count: int, words: int, first: int, width: int) -> Words:
        """`count` columns of `words`, from the first `width` lanes round and round, beginning with lane `first`."""
        lanes, (rounds, rest) = (first + np.arange(min(count, width))) % width, divmod(count, width)
        whole = self.draw(lanes, rounds * words).reshape(rounds, words, len(lanes)).transpose(1, 0, 2)
        return np.concatenate((whole.reshape(words, rounds * len(lanes)), self.draw(lanes[:rest], words)), axis=1)

    def _reach(self, count: int) -> None:
        """Each lane starts 2**67 steps after the last."""
        while (known := self._seeded.shape[1]) < count:
            self._seeded = np.concatenate((self._seeded, _apply(_jump(66 + known.bit_length()), self._seeded)), axis=1)
        if (used := len(self._counts)) < count:
            self._registers = np.concatenate((self._registers, self._seeded[:, used:]), axis=1)
            self._counts = np.pad(self._counts, (0, known - used), constant_values=self._first_count)


def uniform(words: Words) -> NDArray[Any]:
    """In (0, 1]: floats of one row of words, or doubles of two."""
    if len(words) == 1:
        return np.asarray(words[0].astype(np.float32) * np.float32(2**-32) + np.float32(2**-33))
    return np.asarray((words[0] ^ words[1].astype(np.uint64) << 21) * 2.0**-53 + 2.0**-54)


def below_one(values: NDArray[Any]) -> NDArray[Any]:
    """As CuPy makes (0, 1] into [0, 1)."""
    return np.where(values == 1, 0, values)


def normal(words: Words) -> NDArray[Any]:
    """Two rows, by Box and Muller: floats of two rows of words, or doubles of four."""
    size, turns = map(uniform, np.split(words, 2))
    angle = turns * turns.dtype.type(2 * np.pi)
    pairs: NDArray[Any] = np.sqrt(-2 * np.log(size)) * np.stack((np.sin(angle), np.cos(angle)))
    return pairs


def _feedback(oldest: Words, newest: Words) -> Words:
    mixed = oldest ^ oldest >> 2
    return np.asarray(newest ^ newest << 4 ^ mixed ^ mixed << 1, np.uint32)


@functools.cache
def _jump(power: int) -> Words:
    """By 2**power steps."""
    if power:
        return _apply(_jump(power - 1), _jump(power - 1))
    registers = np.ascontiguousarray(np.packbits(np.eye(160, dtype=bool), axis=1, bitorder="little").view("<u4").T)
    return np.concatenate((registers[1:], [_feedback(registers[0], registers[4])]))


def _apply(images: Words, registers: Words) -> Words:
    """A byte at a time, from a table of the sums of its eight images."""
    tables = np.zeros((20, 1, 5), np.uint32)
    for bit in range(8):
        tables = np.concatenate((tables, tables ^ images.T[bit::8, None]), axis=1)
    result = np.zeros(registers.shape[::-1], np.uint32)
    for position, table in enumerate(tables):
        result ^= table[registers[position // 4] >> position % 4 * 8 & 0xFF]
    return result.T
