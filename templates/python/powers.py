"""Support code for powers, rounding and the division of floats, which rounds at each step as the originals do."""

import math

from numba import cuda, float64, int64, uint64

from transpile import machine


def repeated_product(base, count):
    result = machine.like(base, 1)
    while count:
        if count & 1:
            result = machine.like(base, result * base)
        count = machine.like(count, count >> 1)
        base = machine.like(result, base * base)
    return result


def signed_power(base, exponent):
    result = repeated_product(base, abs(int64(exponent)))
    return machine.like(base, 1) / result if exponent < 0 else result


def float_power(base, exponent):
    if abs(exponent) > 65536:
        return machine.like(base, math.pow(float64(base), float64(exponent)))
    return signed_power(base, exponent)


def integer_power(base, exponent):
    """Numba's `**`. A negative power is 0, but of 0 it is the lowest integer."""
    if exponent < 0 and base != 1 and base != -1:
        return machine.like(base, machine.lowest(int64(0)) if base == 0 else 0)
    if abs(exponent) > 65536 and abs(base) > 1:
        return machine.like(base, math.copysign(math.inf, -1.0 if base < 0 and exponent & 1 else 1.0))
    return repeated_product(base, uint64(abs(exponent)))


def through_double(power):
    """Under Python 3.11, an integer power that Numba computes passes through a double."""
    return machine.like(power, float64(power)) if uint64(abs(power)) >> 53 else power


def wrapping_power(base, exponent):
    """CuPy's `**`."""
    if exponent < 0 and base != 1 and base != -1:
        return machine.like(base, 0)
    return repeated_product(base, uint64(abs(exponent)))


def truncated_remainder(a, b):
    """Not `fmod`, which is exact: this rounds the quotient first, as Numba does on a GPU."""
    rest = cuda.fma(-math.floor(abs(a) / abs(b)), abs(b), abs(a))
    return -rest if a < machine.like(a, 0) else rest


def float_modulo(a, b):
    """Python's `%`, which takes the sign of the divisor."""
    zero = machine.like(a, 0)
    rest = truncated_remainder(a, b)
    if rest == zero:
        return math.copysign(zero, b)
    return rest + b if (rest < zero) != (b < zero) else rest


def float_floor_divide(a, b):
    """Python's `//`."""
    zero = machine.like(a, 0)
    one = machine.like(a, 1)
    if b == zero:
        return a / b
    rest = truncated_remainder(a, b)
    quotient = (a - rest) / b
    if rest != zero and (rest < zero) != (b < zero):
        quotient -= one
    if not abs(quotient) > zero:
        return quotient * quotient * a / b
    whole = math.floor(quotient)
    return whole + one if quotient - whole > machine.like(a, 0.5) else whole


def round_to_digits(x, digits):
    if not math.isfinite(x):
        return x
    scale = 10.0 ** abs(digits - 22 if digits > 22 else digits)
    extra = 1e22 if digits > 22 else 1.0
    scaled = x * scale * extra if digits >= 0 else x / scale
    if math.isinf(scaled):
        return x
    whole = float64(round(scaled))
    return machine.like(x, whole / extra / scale if digits >= 0 else whole * scale)
