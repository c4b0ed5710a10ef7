"""Support code for complex numbers."""

import math

from transpile import machine


def complex_add(a, b):
    return complex(a.real + b.real, a.imag + b.imag)


def complex_subtract(a, b):
    return complex(a.real - b.real, a.imag - b.imag)


def complex_multiply(a, b):
    return complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def complex_equal(a, b):
    return a.real == b.real and a.imag == b.imag


def complex_divide(a, b):
    """Smith's method. As in Numba, a zero divisor stops the thread."""
    if not b:
        raise ZeroDivisionError
    if abs(b.real) >= abs(b.imag):
        ratio = b.imag / b.real
        scale = b.real + b.imag * ratio
        return complex((a.real + a.imag * ratio) / scale, (a.imag - a.real * ratio) / scale)
    ratio = b.real / b.imag
    scale = b.real * ratio + b.imag
    return complex((a.real * ratio + a.imag) / scale, (a.imag * ratio - a.real) / scale)


def scaled_divide(a, b):
    """Both operands are scaled first, as in CuPy, so that the divisor's square cannot overflow."""
    one = machine.like(a.real, 1)
    scale = one / (abs(b.real) + abs(b.imag))
    a = complex(a.real * scale, a.imag * scale)
    b = complex(b.real * scale, b.imag * scale)
    scale = one / (b.real * b.real + b.imag * b.imag)
    return complex((a.real * b.real + a.imag * b.imag) * scale, (a.imag * b.real - a.real * b.imag) * scale)


def complex_power(a, b):
    if not b:
        return machine.like(a, 1)
    if not a.real and not b.real:
        return machine.like(a, 0)
    radius, angle = complex_polar(a)
    length = math.pow(radius, b.real)
    phase = angle * b.real
    if b.imag:
        length /= math.exp(angle * b.imag)
        phase += b.imag * math.log(radius)
    return complex_rect(length, phase)


def complex_phase(z):
    return math.atan2(z.imag, z.real)


def complex_polar(z):
    return abs(z), complex_phase(z)


def complex_rect(radius, angle):
    return complex(radius * math.cos(angle), radius * math.sin(angle) if angle else angle)


def complex_exp(z):
    return complex_rect(math.exp(z.real), z.imag)


def complex_log(z):
    return complex(math.log(abs(z)), complex_phase(z))


def complex_sqrt(z):
    half = machine.like(z.real, 0.5)
    if math.isinf(z.imag) or not z:
        return complex(abs(z.imag), z.imag)
    larger = math.sqrt(abs(z.real) * half + abs(z) * half)
    smaller = abs(z.imag) / larger * half
    if z.real >= machine.like(z.real, 0):
        return complex(larger, math.copysign(smaller, z.imag))
    return complex(smaller, math.copysign(larger, z.imag))


def complex_sinh(z):
    return complex(math.sinh(z.real) * math.cos(z.imag), math.cosh(z.real) * math.sin(z.imag))


def complex_cosh(z):
    return complex(math.cosh(z.real) * math.cos(z.imag), math.sinh(z.real) * math.sin(z.imag))


def complex_sin(z):
    return complex(math.sin(z.real) * math.cosh(z.imag), math.cos(z.real) * math.sinh(z.imag))


def complex_cos(z):
    return complex(math.cos(z.real) * math.cosh(z.imag), -math.sin(z.real) * math.sinh(z.imag))
