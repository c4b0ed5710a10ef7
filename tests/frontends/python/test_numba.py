"""What Numba kernels compute: both their ports and, as a test of these tests, their originals."""

import cmath
import math
from pathlib import Path

import numpy as np
import pytest

from tests.frontends.python.cases import TARGETS, THOROUGH, Cases, zeros
from transpile.live.random import random_states

SOURCE = Path(__file__).parent / "kernels" / "numba_features.py"
case = Cases(SOURCE)


BOUNDS = [(start, stop, step) for start in (-9, -2, 0, 3, 9) for stop in (-9, -1, 2, 9) for step in (-2, -1, 1, 3)]


@case(len(BOUNDS), np.arange(1, 8), np.array(BOUNDS, np.int32), zeros(len(BOUNDS), 3, 7))
def slices(a, bounds, out):
    for (start, stop, step), rows in zip(bounds, out, strict=True):
        for row, part in zip(rows, (a[start:stop:step], a[start:stop], a[start::-2]), strict=True):
            row[: len(part)] = part


@case(1, np.asfortranarray(np.arange(24, dtype=np.int16).reshape(2, 3, 4)), zeros(8))
def views(cube, out):
    out[:] = 23, 17, cube[..., 1].sum(), 23 - 4, 12 - 12 + 2, 12, 7, 8
    cube[0, :, 1:3] = -1


@case(1, np.asfortranarray(np.arange(12).reshape(3, 4)), zeros(3, 12))
def flattened(a, out):
    """An index of a strided array's `.flat` is unsigned, and is taken modulo the size."""
    part = a[:, ::-2]
    out[0, :6], out[1], out[2, :2], out[2, 10] = part.flat, a.flat, (part.flat[(2**64 - 1) % 6], a[1, 1]), 7
    part.flat[3] += 100


WAVES = np.float32([[0.5, -1, 3], [4, 0.25, -6]])


@case(2, WAVES, 0 * WAVES, 0 * WAVES, zeros(2, 2, 3, dtype=float), np.arange(1, 28).reshape(3, 3, 3), rtol=1e-6)
def ufunc_outputs(x, rows, angles, clipped, shifted):
    """An integer beside a `float32` becomes one. Overlapping arrays are not copied first, as they are in NumPy."""
    rows[:], angles[:] = np.sin(x), np.arctan2(x[:, :1], x[1])
    rows[:, 0] += 1
    clipped[0], clipped[1] = 2**24, np.minimum(x, 2)
    shifted[0, 0] = shifted[0, :, 2] = 1
    for square in shifted[1:]:
        square[:] = np.triu(square) + np.triu(square, 1).T


@case(1, np.arange(300, 306, dtype=np.int32), np.array([1 + 2j, 3 + 4j], np.complex64), zeros(4))
def reinterpret(words, waves, out):
    out[:] = 304, 301 % 256, 0x3FC00000, 4
    waves[0] = 9 + 2j


@case(6, np.int32([7, -7, 7, -7, 5, -9]), np.int32([2, 2, -2, -2, 0, 3]), zeros(6, 5), zeros(6, 3, dtype=float))
def division(a, b, whole, real):
    for i, (x, y) in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
        whole[i] = *(divmod(x, y) if y else (0, 0)), x // 4, x % 8, y ** (i % 4)
        real[i] = (x / 4) // 0.75, (x / 4) % -0.75, round(x / 7, 2)


@case(4, zeros(4, 9))
def widths(out):
    for i in range(4):
        state = ((i + 3) * 6364136223846793005 + 1442695040888963407 + 2**63) % 2**64 - 2**63
        bits = (255 - i).bit_count() + 32 - (i + 1).bit_length() + 4 + i
        powers = (2 * i - 3) ** 33 + (i < 2)
        out[i] = state >> 33, state % 1000, 300 + i, 255 - i, 2**32 - i - 1, 64000000000, 1 << 60, bits, powers


@case(4, np.array([0, 3, 4, 8]), zeros(4, 7, dtype=float))
def control(limits, out):
    out[:, 6] = np.float32(0.1)
    out[:, :6] = (1, 0, 2, 2, 0, 0), (0, 3, 8, 2, 0, 11), (1, 100, 8, 2, 0, 10), (1, 100, 34, 2, 7, 10)


@case(1, zeros(1), np.arange(7))
def order(counter, out):
    counter[:] = 10
    out[:] = 1, 0, 21, 5, 5, 4, -2


@case(1, (np.int32(3), 0.5), 2, zeros(6, dtype=float))
def calls(pair, mode, out):
    out[:] = 15, np.float32(7 / 3), 4, 3.5, 2.5 + 5 + 3.5, 1


@case(4, np.array([1, -1, 2, 3]), np.array([1, 1, 0, 0.25j + 0.25]), zeros(4, 3))
def stops(a, z, out):
    out[:] = (0, 0, 0), (1, 0, 0), (1, 4, 0), (1, 6, 2)


@case(3, np.array([1.5, 12, 9]), zeros(3, 3))
def optionals(a, out):
    out[:] = (10, 0, 0), (-1, 0, 0), (2, 1, 10)


@case(3, np.array([1 + 2j, -3 - 0.5j, 0.25j + 2]), zeros(3, 4, dtype=complex))
def complexes(z, out):
    for w, row in zip(z, out, strict=True):
        row[:2] = (w * w - 2) / (w + 1j), cmath.exp(w) + cmath.sqrt(w) - cmath.log(w)
        row[2:] = w**3 + abs(w) * w.conjugate(), w + cmath.sin(w) * cmath.cosh(-w)


@case(1, np.array([[1, 2], [3, 4]]), zeros(4))
def other_loops(m, out):
    out[:] = 216, sum((i - j + k) << 11 - n for n, (i, j, k) in enumerate(np.ndindex(2, 3, 2))), 1425, 103


@case(1, 3 + 4j, np.array([1, 2, 2, 5, np.nan]), zeros(6, dtype=float))
def numpy_of_numbers(z, edges, out):
    out[:] = -1, np.angle(z), 2, 1, 3, 4


PARTICLES = np.array(
    [(kind, kind + 0.5, (1, 2, 3)) for kind in range(4)],
    np.dtype([("kind", np.int8), ("mass", np.float64), ("position", np.float32, 3)], align=True),
)


@case(3, PARTICLES, PARTICLES[1], 2.0)
def records(particles, origin, shift):
    particles["position"][:3, 1] += 2 * particles["mass"][:3] - 1.5
    particles["kind"][:3] += 1
    particles[3] = particles[2]


@case(64, np.arange(-10, 54, dtype=np.int32), zeros(64, 4), shared_mem=512)
def cooperation(a, out):
    out.T[:] = np.broadcast_arrays(a[::-1] + 128, a.sum(), -0x55555556, 53)


@case(7, np.float32([1, np.nan, -4, 6, 2, 0, 3]), np.float32([np.nan, 0, 0]), zeros(2, dtype=np.int32), np.uint32([0]))
def atomics(a, reals, wholes, wrapping):
    reals[:], wholes[:], wrapping[:] = (6, -4, -3.5), (-21, 127), 2


def advance(state):
    low, high = int(state["s0"]), int(state["s1"])
    mixed = low ^ high
    state["s0"] = ((low << 55 | low >> 9) ^ mixed ^ mixed << 14) % 2**64
    state["s1"] = (mixed << 36 | mixed >> 28) % 2**64
    return ((low + high) % 2**64 >> 11) / 2**53


@case(3, random_states(3, seed=5), zeros(3, 2, dtype=float), rtol=1e-5)
def draws(states, out):
    out[:, 0] = [advance(state) for state in states]
    states[:] = random_states(3, seed=5, subsequence_start=1)
    for state, row in zip(states, out, strict=True):
        _, u, v = advance(state), advance(state), advance(state)
        row[1] = math.sqrt(-2 * math.log(u)) * math.cos(np.float32(2 * math.pi) * np.float32(v))


@case(5, np.array([2, 0, 3, 3, 3]), np.array([-1, 0, 6, 1, -7]), zeros(5, 2))
def checks(steps, indices, out):
    """A step of 0 and an index outside a tuple stop the thread."""
    out[0], out[3, 0] = (6 + 13, 2), 3 + 3


@case(1, np.float32([1, 0.7]), zeros(5, dtype=float))
def dropped_branches(a, out):
    """A branch that Numba keeps makes a double of a float, though it never runs."""
    tenth = a[0] / np.float32(10)
    out[:] = tenth * tenth, float(tenth) * float(a[1]), a[0] / np.float32(3) * a[1], 1 / 3, 41


@case(1, np.float16([1.5, 6.25, -0.375]), zeros(3, dtype=np.float16))
def halves(a, out):
    out[:] = 9, 0.375, 2.5


@case(1, 5.25, zeros(6, dtype=float))
def maths(x, out):
    out[:] = 10.5, 0.25, 5, 1.25 + 180 + math.pi / 4, 7.25, x**-2 + 1 / x + 0.5


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", case.launches)
def test_port(name, target):
    case.assert_runs(case.port(target), name)


@pytest.mark.parametrize("name", sorted(case.launches.keys() - {"halves"}) if THOROUGH else ["cooperation"])
def test_original(name):
    """Numba takes seconds to compile each. Its CPU compiler has no `float16`."""
    case.assert_runs(case.original(name), name)
