"""Support code for the atomic minimum and maximum of floats. As in Numba, each returns the value it first read."""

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
