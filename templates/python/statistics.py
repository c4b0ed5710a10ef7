"""Support code for NumPy's functions of a whole array, in the types that Numba's have."""

import math


def mean(array, total):
    for item in array.flat:
        total += item
    return total / array.size


def var(array, total):
    center = mean(array, total)
    squares = 0.0
    for item in array.flat:
        difference = item - center
        squares += difference.real * difference.real + difference.imag * difference.imag
    return squares / array.size


def std(array, total):
    return var(array, total) ** 0.5


def nanmean(array):
    total, count = 0.0, 0
    for item in array.flat:
        if item == item:
            total += item
            count += 1
    return total / count


def nansum(array, total):
    for item in array.flat:
        if item == item:
            total += item
    return total


def nanprod(array, total):
    for item in array.flat:
        if item == item:
            total *= item
    return total


def nanmin(array, best):
    for item in array.flat:
        if not math.isnan(item) and not best < item:
            best = item
    return best


def nanmax(array, best):
    for item in array.flat:
        if not math.isnan(item) and not best > item:
            best = item
    return best


def argmin(array, best):
    """The first NaN wins."""
    found = 0
    for position, item in enumerate(array.flat):
        if best == best and not item >= best:
            found, best = position, item
    return found


def argmax(array, best):
    """The first NaN wins."""
    found = 0
    for position, item in enumerate(array.flat):
        if best == best and not item <= best:
            found, best = position, item
    return found


def count_nonzero(array):
    count = 0
    for item in array.flat:
        if item:
            count += 1
    return count


def any_of(array):
    return count_nonzero(array) > 0


def all_of(array):
    return count_nonzero(array) == array.size
