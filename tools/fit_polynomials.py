"""Derives the math library's constants and polynomials, and writes `templates/library/coefficients.toml`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mpmath
from mpmath import mp, mpf

OUTPUT = Path(__file__).parent.parent / "templates" / "library" / "coefficients.toml"
PRECISIONS = {"float": 24, "double": 53}
mp.prec = 400


class Series(NamedTuple):
    approximates: str
    function: Callable[[mpf], mpf]
    low: float
    high: float
    bits: dict[str, int]
    """For each type, the error is to be below 2 to the minus this."""


def erfcx_excess(t: mpf) -> mpf:
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


def erfinv_excess(t: mpf) -> mpf:
    x = mp.sqrt(t + mpf(9) / 32)
    return (mp.erfinv(x) / x - mp.sqrt(mp.pi) / 2) / x**2


def erfcinv_ratio(t: mpf) -> mpf:
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) + 1 / t**2, 1 / t) * t


def stirling_excess(t: mpf) -> mpf:
    z = 1 / mp.sqrt(t)
    return z * (mp.loggamma(z) - (z - 0.5) * mp.log(z) + z - mp.log(2 * mp.pi) / 2)


def of_square(function: Callable[[mpf], mpf]) -> Callable[[mpf], mpf]:
    return lambda t: function(mp.sqrt(t))


def both(extra: int) -> dict[str, int]:
    return {name: precision + extra for name, precision in PRECISIONS.items()}


SERIES = {
    "exp": Series("(e^t - 1 - t) / t^2", lambda t: (mp.expm1(t) - t) / t**2, -0.35, 0.3501, both(3)),
    "log": Series(
        "(2 atanh(f) - 2 f - 2 f^3 / 3) / f^5, where t = f^2",
        of_square(lambda f: 2 * (mp.atanh(f) - f - f**3 / 3) / f**5),
        0,
        0.0295,
        both(3),
    ),
    "sin": Series(
        "(sin(x) - x) / x^3, where t = x^2", of_square(lambda x: (mp.sin(x) - x) / x**3), 0, 0.62, {"double": 56}
    ),
    "cos": Series(
        "(cos(x) - 1 + x^2 / 2) / x^4, where t = x^2",
        of_square(lambda x: (mp.cos(x) - 1 + x**2 / 2) / x**4),
        0,
        0.62,
        {"double": 56},
    ),
    "atan": Series(
        "(atan(x) - x) / x^3, where t = x^2", of_square(lambda x: (mp.atan(x) - x) / x**3), 0, 0.172, {"double": 55}
    ),
    "erf": Series("erf(x) / x - 1, where t = x^2", of_square(lambda x: mp.erf(x) / x - 1), 0, 1, both(2)),
    "erfcx": Series("(1 + 2 x) erfcx(x) - 1, where t = (x - 3) / (x + 3)", erfcx_excess, -1, 1, both(2)),
    "erfinv": Series(
        "(erfinv(x) / x - sqrt(pi) / 2) / x^2, where t = x^2 - 9 / 32", erfinv_excess, -9 / 32, 9 / 32, both(2)
    ),
    "erfcinv": Series(
        "Roughly t erfcinv(q), where t = 1 / sqrt(-log(q))", erfcinv_ratio, 0.036, 0.85, {"float": 15, "double": 15}
    ),
    "stirling": Series(
        "z times what Stirling's formula leaves out, where t = 1 / z^2", stirling_excess, 0, 0.01, both(5)
    ),
    "lgamma_near_one": Series("lgamma(1 + t) / t", lambda t: mp.loggamma(1 + t) / t, -0.125, 0.1251, both(2)),
    "lgamma_near_two": Series("lgamma(2 + t) / t", lambda t: mp.loggamma(2 + t) / t, -0.125, 0.1251, both(3)),
}

CONSTANTS = {
    "ln_2": mp.log(2),
    "ln_10": mp.log(10),
    "log2_e": 1 / mp.log(2),
    "log10_e": 1 / mp.log(10),
    "two_thirds": mpf(2) / 3,
    "sqrt_2": mp.sqrt(2),
    "sqrt_half": mp.sqrt(0.5),
    "pi": +mp.pi,
    "half_pi": mp.pi / 2,
    "quarter_pi": mp.pi / 4,
    "two_over_pi": 2 / mp.pi,
    "half_sqrt_pi": mp.sqrt(mp.pi) / 2,
    "inverse_sqrt_pi": 1 / mp.sqrt(mp.pi),
    "euler_less_ln_2": mp.euler - mp.log(2),
    "half_ln_two_pi": mp.log(2 * mp.pi) / 2,
}


def rounded(value: mpf, precision: int) -> mpf:
    with mp.workprec(precision):
        return +value


def spelled(values: list[mpf], precision: int) -> str:
    digits = 9 if precision == PRECISIONS["float"] else 17
    return "[" + ", ".join(repr(float(f"{float(rounded(value, precision)):.{digits}g}")) for value in values) + "]"


def parts(value: mpf, precision: int) -> list[mpf]:
    """Three numbers of this precision, each holding what those before it left over."""
    found: list[mpf] = []
    for _ in range(3):
        found.append(rounded(value - sum(found), precision))
    return found


def fit(series: Series, bits: int) -> list[mpf]:
    """The shortest polynomial through Chebyshev's nodes that is close enough, lowest power first."""
    low, high = mpf(series.low) + 1e-20, mpf(series.high) - 1e-20  # some have no value at an end
    trials = [(t, series.function(t)) for t in mp.linspace(low, high, 100)]
    for terms in range(2, 40):
        coefficients = mpmath.chebyfit(series.function, [low, high], terms, asc=True)
        if all(abs(mpmath.polyval(coefficients, t, asc=True) - value) < mpf(2) ** -bits for t, value in trials):
            return list(coefficients)
    raise ArithmeticError(f"no polynomial is close enough to {series.approximates}")


def words_of_two_over_pi(count: int) -> list[str]:
    """The first word is the whole part."""
    with mp.workprec(64 * count + 64):
        bits = int(mp.floor(mp.ldexp(2 / mp.pi, 64 * (count - 1))))
    return [f"0x{bits >> 64 * place & (1 << 64) - 1:016x}" for place in reversed(range(count))]


def main() -> None:
    lines = [
        "# Written by tools/fit_polynomials.py.",
        "",
        f"two_over_pi = {words_of_two_over_pi(20)}".replace("'", '"'),
    ]
    for name, value in CONSTANTS.items():
        lines += ["", f"[constants.{name}]"]
        lines += [f"{real} = {spelled(parts(value, precision), precision)}" for real, precision in PRECISIONS.items()]
    for name, series in SERIES.items():
        lines += ["", f"[polynomials.{name}]", f'approximates = "{series.approximates}"']
        lines += [f"{real} = {spelled(fit(series, bits), PRECISIONS[real])}" for real, bits in series.bits.items()]
    OUTPUT.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
