"""Numba kernels for `test_numba.py`, which holds what each must compute. This file is ported, never imported."""

import cmath
import math
from collections import namedtuple
from enum import IntEnum

import numba as nb
import numpy as np
from numba import cuda, float32, int32, uint8, uint32, uint64
from numba.cuda.random import xoroshiro128p_jump, xoroshiro128p_normal_float32, xoroshiro128p_uniform_float64

WEIGHTS = np.arange(6, dtype=np.float32).reshape(2, 3) / 2
PRIMES = (2, 3, 5, 7, 11, 13)
SHAPE = (2, 4)
Point = namedtuple("Point", "x y")


class Mode(IntEnum):
    ADD = 1
    SCALE = 2


@cuda.jit
def slices(a, bounds, out):
    i = cuda.grid(1)
    start, stop, step = bounds[i]
    for k, value in enumerate(a[start:stop:step]):
        out[i, 0, k] = value
    for k, value in enumerate(a[start:stop]):
        out[i, 1, k] = value
    for k, value in enumerate(a[start::-2]):
        out[i, 2, k] = value


@cuda.jit
def views(cube, out):
    plane = cube[1, :, ::-1]
    out[0] = plane[-1, 0]
    out[1] = plane.T[2, 1]
    out[2] = cube[..., 1].sum()
    out[3] = max(cube[1, 2]) - min(cube[0, 1])
    out[4] = plane.size + plane.strides[1] + plane.ndim
    row = plane[0]
    while len(row) > 1:
        row = row[1:]
    out[5] = row[0]
    out[6:8] = (7, 8)
    cube[0, :, 1:3] = -1


@cuda.jit
def flattened(a, out):
    part = a[:, ::-2]
    for k, value in enumerate(part.flat):
        out[0, k] = value
    for k in range(len(a.flat)):
        out[1, k] = a.flat[k]
    out[2, 0] = part.flat[-1]
    out[2, 1] = a[:, 1].flat[4]
    part.flat[int32(3)] += 100
    out.flat[-2 + out.size] = 7


@cuda.jit
def ufunc_outputs(x, rows, angles, clipped, shifted):
    i = cuda.grid(1)
    np.sin(x[i], rows[i])[0] += 1
    if i == 0:
        np.arctan2(x[:, :1], x[1], angles)
        np.maximum(x, 16777217, clipped[0])
        np.minimum(x, clipped[0, 0, 0] - 16777214, clipped[1])
        np.fmin(shifted[0, 0, 0], 50, shifted[0, :, 2])
        np.fmax(shifted[0, 0, :-1], 0, shifted[0, 0, 1:])
        np.fmax(shifted[1], 0, shifted[1].T)
        np.fmax(shifted[2].T, 0, shifted[2])


@cuda.jit
def reinterpret(words, waves, out):
    out[0] = words.reshape(2, -1)[1, 1]
    out[1] = words.view(uint8)[4]
    out[2] = float32(1.5).view(int32)
    out[3] = waves.imag[1]
    waves.real[0] = 9


@cuda.jit
def division(a, b, whole, real):
    i = cuda.grid(1)
    whole[i, 0], whole[i, 1] = divmod(a[i], b[i])
    whole[i, 2] = a[i] // 4
    whole[i, 3] = a[i] % 8
    whole[i, 4] = b[i] ** (i % 4)
    real[i, 0] = (a[i] / 4) // 0.75
    real[i, 1] = (a[i] / 4) % -0.75
    real[i, 2] = round(a[i] / 7, 2)


@cuda.jit
def widths(out):
    i = cuda.grid(1)
    state = (i + 3) * 6364136223846793005 + 1442695040888963407
    out[i, 0] = state >> 33
    out[i, 1] = state % 1000
    out[i, 2] = uint8(200) + uint8(100 + i)
    out[i, 3] = ~uint8(i)
    out[i, 4] = -uint32(i + 1)
    out[i, 5] = uint32(4000000000) << 4
    h = uint64(1 << 60) + uint64(1)
    for _ in range(i):
        h = h + 1  # uint64 meets int64, which makes it a double
    out[i, 6] = h
    out[i, 7] = cuda.popc(uint8(255 - i)) + cuda.clz(int32(i + 1)) + cuda.ffs(8 << i)
    out[i, 8] = (2 * i - 3) ** 33 + (2 * i - 1) ** -(i + 2)


@cuda.jit
def control(limits, out):
    i = cuda.grid(1)
    n, k, late = limits[i], 0, 0
    for k in range(n, 0, -2):
        n = 0  # The range was fixed before.
        if k == 3:
            break
        k = 100
    else:
        out[i, 0] = 1
    out[i, 1] = k
    a, b = 0, 1
    while True:
        a, b = b, a + b
        if a % 2:
            continue
        if a > limits[i]:
            break
    out[i, 2] = a
    previous = False
    for step in range(3):
        out[i, 3] += previous
        previous = step + 0.5
    if limits[i] > 4:
        late = 7
    out[i, 4] = late
    out[i, 5] = (limits[i] and 9) + (0 < limits[i] < 5) + (limits[i] in (3, 8))
    last = 0.0
    turns = 0
    while turns < 2:  # It surely runs, so `last` ends as a float32.
        turns += 1
        last = float32(turns + 8)
    out[i, 6] = float32(1) / last


@cuda.jit(device=True)
def take(counter):
    counter[0] += 1
    return counter[0]


@cuda.jit
def order(counter, out):
    out[0] = counter[0] * 10 + take(counter)
    out[take(counter)] = counter[0] + 20
    counter[0] += take(counter)
    out[1] = counter[0] > 99 and take(counter) > 0
    while take(counter) < 8:
        out[3] += 1
    out[4], out[5] = out[5], out[4]
    out[6] = cuda.atomic.add(counter, 0, 2) - counter[0]


@nb.njit
def polar(x, y, scale=2):
    return Point(math.hypot(x, y) * scale, math.atan2(y, x))


@cuda.jit("float32(int32)", device=True)
def truncated(x):
    return x / 3


@cuda.jit(device=True)
def apply(function, *values):
    return function(values[0]) + len(values)


@cuda.jit
def calls(pair, mode, out):
    offset = pair[1]

    def shifted(x):
        return x + offset

    out[0] = polar(3, 4).x + polar(y=0, x=1, scale=5)[0]
    out[1] = truncated(7.9)
    out[2] = apply(truncated, 3, 0, 0)
    out[3] = shifted(pair[0])
    out[4] = WEIGHTS[mode - 1, -1] + PRIMES[mode] + (1.5, 2.5, 3.5)[mode]
    out[5] = mode == Mode.SCALE and pair == (3, 0.5)


@cuda.jit(device=True)
def checked(x):
    if x < 0:
        raise ValueError("negative")
    return x * 2


@cuda.jit
def stops(a, z, out):
    i = cuda.grid(1)
    assert a[i] != 1
    out[i, 0] = 1
    out[i, 1] = checked(a[i])
    out[i, 2] = (1 / z[i]).real


@cuda.jit(device=True)
def bin_of(x):
    if 0 <= x < 10:
        return int(x) // 4


@cuda.jit
def optionals(a, out):
    i = cuda.grid(1)
    found = bin_of(a[i])
    out[i, 0] = -1 if found is None else found
    out[i, 1] = found is not None and found > 0
    out[i, found + 0] += 10


@cuda.jit
def complexes(z, out):
    i = cuda.grid(1)
    w = z[i]
    out[i, 0] = (w * w - 2) / (w + 1j)
    out[i, 1] = cmath.exp(w) + cmath.sqrt(w) - cmath.log(w)
    out[i, 2] = w**3 + abs(w) * w.conjugate()
    out[i, 3] = cmath.rect(*cmath.polar(w)) + cmath.sin(w) * cmath.cosh(-w)


@cuda.jit
def other_loops(m, out):
    for dx in [-1, 0, 1]:
        for dy in [dx, dx + 2]:
            out[0] += dy * dy
    for i, j, k in np.ndindex(2, len("abc"), m.shape[0]):
        out[1] = out[1] * 2 + i - j + k
    for _ in np.ndindex((-1, 2)):
        out[0] += 100
    for index, value in np.ndenumerate(m.T):
        out[2] = out[2] * 10 + value + index[1]
    out[3] = sum((1, 2) * 2) + ord("a")


@cuda.jit
def numpy_of_numbers(z, edges, out):
    out[0], out[1] = np.real(z) + np.imag(np.conj(z)), np.angle(z)
    out[2] = np.round(edges[0] + 1.5)
    out[3], out[4] = np.searchsorted(edges, 2), np.searchsorted(edges, 2, side="right")
    out[5] = np.searchsorted(edges, np.nan)


@cuda.jit
def records(particles, origin, shift):
    p = particles[cuda.grid(1)]
    p.position[1] += shift * p["mass"] - origin[-2]
    p.kind = p.kind + 1
    if p.kind == 3:
        particles[-1] = p


@cuda.jit(device=True)
def block_sum(value):
    partial = cuda.shared.array(2, int32)
    for offset in (16, 8, 4, 2, 1):
        value = int32(value + cuda.shfl_down_sync(0xFFFFFFFF, value, offset))
    if cuda.laneid == 0:
        partial[cuda.threadIdx.x // cuda.warpsize] = value
    cuda.syncthreads()
    return partial[0] + partial[1]


@cuda.jit
def cooperation(a, out):
    i = cuda.threadIdx.x
    everything = cuda.shared.array(0, int32)
    first, second = everything[:64], everything[64:]
    scratch = cuda.local.array(SHAPE, a.dtype)
    scratch[1][-1] = a[i]
    first[i] = scratch[1, 3]
    second[i] = len(everything)
    cuda.syncthreads()
    out[i, 0] = first[-1 - i] + second[0]
    out[i, 1] = block_sum(a[i])
    out[i, 2] = cuda.ballot_sync(0xFFFFFFFF, i % 2)
    out[i, 3] = cuda.syncthreads_count(int32(a[i] > 0))


@cuda.jit
def atomics(a, reals, wholes, wrapping):
    x = a[cuda.grid(1)]
    cuda.atomic.nanmax(reals, 0, x)
    cuda.atomic.min(reals, 1, x)
    cuda.atomic.sub(reals, -1, 0.5)
    cuda.atomic.sub(wholes, 0, 3)
    cuda.atomic.or_(wholes, 1, 1 << cuda.grid(1))
    cuda.atomic.inc(wrapping, 0, 4)


@cuda.jit
def draws(states, out):
    i = cuda.grid(1)
    out[i, 0] = xoroshiro128p_uniform_float64(states, i)
    xoroshiro128p_jump(states, i)
    out[i, 1] = xoroshiro128p_normal_float32(states, i)


@cuda.jit(device=True)
def stepped_sum(step, index):
    total = 0
    for k in range(0, 6, step):
        total += k
    return total + PRIMES[index]


@cuda.jit
def checks(steps, indices, out):
    i = cuda.grid(1)
    out[i, 0] = stepped_sum(steps[i], indices[i])
    out[i, 1] = len(steps[:: i - 3])


@cuda.jit(device=True)
def scaled(x, weights=None):
    return x * (1.0 if weights is None else weights[0])


@cuda.jit("float32(float32, boolean)", device=True, inline=True)
def third(x, single):
    if single:
        return x / float32(3)
    return x / 3


@cuda.jit
def dropped_branches(a, out):
    x, single = a[0], 1
    tenth = x / float32(10) if single else 0.0
    out[0] = tenth * tenth
    out[1] = scaled(tenth, a[1:])
    out[2] = third(x, True) * a[1]
    out[3] = third(x, False)
    for prime in nb.literal_unroll(PRIMES):
        out[4] += prime


@cuda.jit
def halves(a, out):
    out[0] = cuda.fp16.hfma(a[0], a[1], a[2])
    out[1] = cuda.fp16.hmax(cuda.fp16.hneg(a[0]), cuda.fp16.habs(a[2]))
    out[2] = cuda.fp16.hmin(cuda.fp16.hsqrt(a[1]), cuda.fp16.hfloor(a[1]))


@cuda.jit
def maths(x, out):
    fraction, exponent = math.frexp(x)
    out[0] = math.ldexp(fraction, exponent + 1)
    out[1], out[2] = math.modf(x)
    out[3] = math.floor(x) / 4 + math.degrees(math.pi) + np.arctan2(x, x)
    out[4] = max(math.nan, x) + min(x, 2, 9.5)
    out[5] = math.pow(x, int32(-2)) + x**-1 + 2**-1
