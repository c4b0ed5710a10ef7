"""Support code for atomics that CUDA lacks. As in Numba, a float's minimum and maximum return the value first read."""

import math

from transpile import machine


def raise_to(element, seen, value):
    while not seen >= value:
        seen = machine.swap_bits(element, seen, value)


def lower_to(element, seen, value):
    while not seen <= value:
        seen = machine.swap_bits(element, seen, value)


def atomic_max(element, value):
    """Stores nothing if either value is NaN."""
    first = element[()]
    if first < value:
        raise_to(element, first, value)
    return first


def atomic_min(element, value):
    """Stores nothing if either value is NaN."""
    first = element[()]
    if first > value:
        lower_to(element, first, value)
    return first


def atomic_nanmax(element, value):
    first = element[()]
    if not math.isnan(value):
        raise_to(element, first, value)
    return first


def atomic_nanmin(element, value):
    first = element[()]
    if not math.isnan(value):
        lower_to(element, first, value)
    return first


def atomic_inc(element, limit):
    zero, one = machine.like(limit, 0), machine.like(limit, 1)
    seen = element[()]
    while True:
        old, seen = seen, machine.swap_bits(element, seen, zero if seen >= limit else seen + one)
        if seen == old:
            return old


def atomic_dec(element, limit):
    zero, one = machine.like(limit, 0), machine.like(limit, 1)
    seen = element[()]
    while True:
        old, seen = seen, machine.swap_bits(element, seen, limit if seen == zero or seen > limit else seen - one)
        if seen == old:
            return old
