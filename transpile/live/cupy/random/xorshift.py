"""Marsaglia's xorshift128, of which a `RandomState` gives each element of a draw its own."""

import numpy as np

from transpile.live.cupy.random.samplers import Lanes, Pairs, Values


class Xorshifts:
    def __init__(self, first_seed: int, count: int) -> None:
        mixed = np.uint64(first_seed) + np.arange(count, dtype=np.uint64)
        self._registers = np.empty((4, count), np.uint32)
        for word in range(4):
            self._registers[word] = mixed = (mixed ^ mixed >> 30) * 1812433253 + (word + 1)
        self._normal = Pairs(count, float, self._polar)

    def uniform(self, lanes: Lanes) -> Values:
        words = list(self._registers[:, lanes])
        for oldest in words[:2]:
            mixed = oldest ^ oldest << 11
            words.append(words[-1] ^ words[-1] >> 19 ^ mixed ^ mixed >> 8)
        self._registers[:, lanes] = words[2:]
        return np.asarray((words[4] >> 5) * 2.0**-27 + (words[5] >> 6) * 2.0**-53)

    def normal(self, lanes: Lanes) -> Values:
        return self._normal(lanes)

    def _polar(self, lanes: Lanes) -> Values:
        points, square = np.empty((2, len(lanes))), np.zeros(len(lanes))
        while (outside := (square >= 1) | (square == 0)).any():
            for axis in (1, 0):
                points[axis, outside] = 2 * self.uniform(lanes[outside]) - 1
            square = (points * points).sum(axis=0)
        return np.asarray(points * np.sqrt(-2 * np.log(square) / square))
