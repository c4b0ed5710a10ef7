"""Support code for indices, slices and integer division.

The files here are never imported. They are Numba's Python, which our own front end translates for the types at hand.
"""

import math

from numba import cuda, uint64

from transpile import machine


def wrap_index(index, length):
    """A negative index counts from the end."""
    return index + length if index < 0 else index


def slice_bound(index, length):
    return max(index + length, 0) if index < 0 else min(index, length)


def stepped_slice_bound(index, length, step):
    lowest = -1 if step < 0 else 0
    return max(index + length, lowest) if index < 0 else min(index, length + lowest)


def reshaped_extent(extent, others, size):
    """A negative extent stands for whatever the others leave."""
    return extent if extent >= 0 else machine.divide(size, others) if others > 0 else 0


def range_length(start, stop, step):
    if step > 0 and start < stop:
        return machine.divide(stop - start - 1, step) + 1
    if step < 0 and start > stop:
        return machine.divide(stop - start + 1, step) + 1
    return 0


def range_contains(start, stop, step, value):
    inside = start <= value < stop if step > 0 else stop < value <= start
    return inside and (value - start) % step == 0


def floor_divide(a, b):
    """Python's `//`. It is 0 where the quotient does not exist."""
    if b == 0 or (b == -1 and a == machine.lowest(a)):
        return machine.like(a, 0)
    quotient = machine.divide(a, b)
    return machine.like(a, quotient - 1) if machine.remainder(a, b) != 0 and (a < 0) != (b < 0) else quotient


def floor_modulo(a, b):
    """Python's `%`, which takes the sign of the divisor."""
    if 0 <= a < b:
        return a
    if b == 0 or b == -1:
        return machine.like(a, 0)
    rest = machine.remainder(a, b)
    return machine.like(a, rest + b) if rest != 0 and (rest < 0) != (b < 0) else rest


def divide_or_zero(a, b):
    return machine.divide(a, b) if b else b


def modulo_or_zero(a, b):
    return machine.remainder(a, b) if b else b


def floor_of_quotient(a, b):
    return math.floor(a / b)


def rest_of_quotient(a, b):
    return cuda.fma(-math.floor(a / b), b, a)


def compare_integers(a, b):
    """The sign of `a - b`, exactly, where one is signed and the other is a `uint64`."""
    if a < 0 or b < 0:
        return -1 if a < 0 else 1
    return int(uint64(a) > uint64(b)) - int(uint64(a) < uint64(b))


def min_or_nan(a, b):
    return a if a < b or math.isnan(a) else b


def max_or_nan(a, b):
    return a if a > b or math.isnan(a) else b
