"""Support code for complex numbers."""

import math

from transpile import machine

LOG_2 = 0.6931471805599453
LOG_10 = 2.302585092994046
FAR = 1e18
"""Beyond this, 1 is nothing beside a number, and its square may overflow a float."""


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
    return complex(length * math.cos(phase), length * math.sin(phase) if phase else phase)


def complex_phase(z):
    return math.atan2(z.imag, z.real)


def complex_polar(z):
    return abs(z), complex_phase(z)


def complex_rect(radius, angle):
    if math.isinf(radius) and not (angle and math.isfinite(angle)):
        return complex(radius, angle if angle else angle / radius)
    if not radius and not math.isfinite(angle):
        return machine.like(complex(radius, angle), 0)
    return complex(radius * math.cos(angle), radius * math.sin(angle))


def complex_exp(z):
    if not z.imag and not math.isfinite(z.real):
        return complex(math.exp(z.real), z.imag)
    if math.isinf(z.real) and not math.isfinite(z.imag):
        return complex(z.real, z.imag - z.imag) if z.real > machine.like(z.real, 0) else machine.like(z, 0)
    radius = math.exp(z.real)
    return complex(radius * math.cos(z.imag), radius * math.sin(z.imag))


def complex_log(z):
    return complex(math.log(abs(z)), complex_phase(z))


def complex_log10(z):
    """In doubles, as in Numba."""
    w = complex_log(z)
    return complex(w.real / LOG_10, w.imag / LOG_10)


def complex_sqrt(z):
    half = machine.like(z.real, 0.5)
    if math.isinf(z.imag) or not z:
        return complex(abs(z.imag), z.imag)
    # Scaled, so that the sum neither overflows nor loses the bits of a denormal.
    scale = machine.like(z.real, 0.25 if is_far(z) else 1073741824.0)
    x, y = z.real * scale * scale, z.imag * scale * scale
    larger = math.sqrt((abs(x) + math.hypot(x, y)) * half) / scale
    smaller = abs(z.imag) / larger * half
    if z.real >= machine.like(z.real, 0):
        return complex(larger, math.copysign(smaller, z.imag))
    return complex(smaller, math.copysign(larger, z.imag))


def complex_sinh(z):
    return complex(math.sinh(z.real) * math.cos(z.imag), math.cosh(z.real) * math.sin(z.imag))


def complex_cosh(z):
    return complex(math.cosh(z.real) * math.cos(z.imag), math.sinh(z.real) * math.sin(z.imag))


def times_i(z):
    return complex(-z.imag, z.real)


def over_i(z):
    return complex(z.imag, -z.real)


def cmath_sqrt(z):
    """Numba scales a number down if it is within 1 + sqrt(2) of overflow, and scales only the real part back."""
    root = complex_sqrt(z)
    size = max(abs(z.real), abs(z.imag))
    if math.isfinite(z.real) and math.isfinite(z.imag) and size >= machine.largest(size) / 2.414213562373095:
        return complex(root.real, root.imag * machine.like(size, 0.5))
    return root


def cmath_sinh(z):
    """Unlike NumPy's, it stays infinite where the angle is 0 or NaN."""
    return z if math.isinf(z.real) and (not z.imag or math.isnan(z.imag)) else complex_sinh(z)


def cmath_cosh(z):
    if not math.isinf(z.real):
        return complex_cosh(z)
    sign = math.copysign(machine.like(z.real, 1), z.real)
    if not z.imag or math.isnan(z.imag):
        return complex(abs(z.real), z.imag * sign)
    return complex(math.copysign(z.real, math.cos(z.imag)), math.copysign(z.real, math.sin(z.imag)) * sign)


def complex_sin(z):
    return over_i(cmath_sinh(times_i(z)))


def complex_cos(z):
    return cmath_cosh(times_i(z))


def complex_tanh(z):
    """The addition formula. As in Numba, it joins functions of the argument's precision in doubles."""
    rise, slope = math.tanh(z.real), math.tan(z.imag)
    if math.isinf(z.real):
        return complex(rise, math.copysign(0.0, slope if math.isfinite(slope) else 1.0))
    both = rise * slope
    scale = 1.0 + both * both
    secant = 1.0 / math.cosh(z.real)
    return complex(rise * (1.0 + slope * slope) / scale, slope / scale * secant * secant)


def complex_tan(z):
    return machine.like(z, over_i(complex_tanh(times_i(z))))


def is_far(z):
    far = machine.like(z.real, FAR)
    return abs(z.real) > far or abs(z.imag) > far


def halved(z):
    half = machine.like(z.real, 0.5)
    return complex(z.real * half, z.imag * half)


def log_twice_radius(z):
    return math.log(abs(halved(z))) + machine.like(z.real, 2 * LOG_2)


def roots_about_one(z):
    """Those of 1 - z and 1 + z, from which Kahan's formulas make the inverse functions with no cancellation."""
    one = machine.like(z.real, 1)
    return complex_sqrt(complex(one - z.real, -z.imag)), complex_sqrt(complex(one + z.real, z.imag))


def complex_asin(z):
    if is_far(z):
        return complex(math.atan2(z.real, abs(z.imag)), math.copysign(log_twice_radius(z), z.imag))
    below, above = roots_about_one(z)
    angle = math.atan2(z.real, below.real * above.real - below.imag * above.imag)
    return complex(angle, math.asinh(below.real * above.imag - below.imag * above.real))


def complex_acos(z):
    if is_far(z):
        return complex(math.atan2(abs(z.imag), z.real), math.copysign(log_twice_radius(z), -z.imag))
    below, above = roots_about_one(z)
    angle = math.atan2(below.real, above.real)
    return complex(angle + angle, math.asinh(below.imag * above.real - below.real * above.imag))


def complex_asinh(z):
    w = times_i(complex_asin(over_i(z)))
    return complex(math.copysign(w.real, z.real), w.imag)  # A GPU's minus may leave a NaN's sign as it was.


def complex_acosh(z):
    """In doubles, as in Numba."""
    w = complex_acos(machine.like(0j, z))
    return complex(abs(w.imag), math.copysign(w.real, z.imag))


def complex_atanh(z):
    """Half the logarithm of (1 + z) / (1 - z), worked out for the right half plane."""
    one, half = machine.like(z.real, 1), machine.like(z.real, 0.5)
    x, y = abs(z.real), z.imag
    if is_far(z):
        radius = abs(halved(z))
        real = machine.like(x, 0) if math.isinf(radius) else x * half * half / radius / radius
        imag = y if math.isnan(y) else math.copysign(machine.like(x, math.pi / 2), y)
        return complex(math.copysign(real, z.real), imag)
    gap = math.hypot(one - x, y)
    if gap < half:
        real = math.log(math.hypot(one + x, y)) - math.log(gap)
    else:
        real = math.log1p(machine.like(x, 4) * x / gap / gap) * half
    imag = math.atan2(y + y, (one - x) * (one + x) - y * y)
    if math.isnan(x):
        imag = y if math.isnan(y) else math.copysign(machine.like(x, math.pi), y)
    return complex(math.copysign(real * half, z.real), imag * half)


def complex_atan(z):
    return over_i(complex_atanh(times_i(z)))


def numpy_tanh(z):
    above, below = complex_sinh(z), complex_cosh(z)
    scale = machine.like(z.real, 1) / (below.real * below.real + below.imag * below.imag)
    product = above * below.conjugate()
    return complex(product.real * scale, product.imag * scale)


def numpy_acosh(z):
    one = machine.like(z, 1)
    return complex_log(z + complex_sqrt(z + one) * complex_sqrt(z - one))


def numpy_log2(z):
    w, factor = complex_log(z), machine.like(z.real, 1 / LOG_2)
    return complex(w.real * factor, w.imag * factor)


def numpy_log10(z):
    w, factor = complex_log(z), machine.like(z.real, 1 / LOG_10)
    return complex(w.real * factor, w.imag * factor)


def complex_exceeds(a, b, or_equals):
    """NumPy's order: by the real parts, and then by the imaginary ones."""
    if a.real == b.real:
        return a.imag > b.imag or (or_equals and a.imag == b.imag)
    return a.real > b.real and not math.isnan(a.imag) and not math.isnan(b.imag)


def complex_extreme(a, b, is_maximum, keeps_nan):
    if a != a or b != b:
        return a if (a != a if keeps_nan else b != b) else b
    return a if (complex_exceeds(a, b, True) if is_maximum else complex_exceeds(b, a, True)) else b
