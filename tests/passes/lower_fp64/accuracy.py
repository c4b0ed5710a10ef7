"""Measures software doubles against hardware ones, and the math library against mpmath.

The tests take small samples, and `tools/measure_arithmetic.py` large ones.
"""

import math
from functools import partial

import mpmath
import numpy as np
from mpmath import mp

import transpile
from tests.support import run_kernel, write
from transpile import ir, rulebook
from transpile.rulebook.describe import describe

OPERATIONS = {
    "add": "a + b",
    "subtract": "a - b",
    "multiply": "a * b",
    "divide": "a / b",
    "sqrt": "sqrt(a)",
    "fma": "fma(a, b, c)",
    "compare": "(a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * (a > b) + 32 * (a >= b)",
    "to float": "(float)a",
    "from float": "__int_as_float(__double2hiint(a))",
    "to int": "__double2int_rz(a)",
    "to long": "__longlong_as_double(__double2ll_rz(a) >> 2)",
    "to unsigned long": "__longlong_as_double(__double2ull_rz(a) >> 2)",
    "from long": "__double_as_longlong(a) >> (__double2loint(b) & 63)",
    "from unsigned long": "(unsigned long long)__double_as_longlong(a) >> (__double2loint(b) & 63)",
}


def arithmetic_modules(folder, to, **options):
    """The original, which uses the machine's doubles, and its port."""
    stores = "".join(f"out[{row} * n + i] = {code};\n" for row, code in enumerate(OPERATIONS.values()))
    source = f"""__global__ void operate(const double* in, double* out, int n) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        double a = in[i], b = in[n + i], c = in[2 * n + i];
        {stores}}}"""
    path = write(folder, source)
    return transpile.load(path, to="cuda"), transpile.load(path, to=to, **options)


def operands(random, count):
    """Three rows of doubles, rich in the runs of bits, exponents and cancellations at which rounding goes wrong."""
    shape = (3, count)

    def below(limit):
        return random.integers(0, limit, shape, dtype=np.uint64)

    def mixed(*choices):
        return np.choose(random.integers(0, len(choices), shape), choices)

    ones = np.uint64((1 << 52) - 1)
    noise, run = below(1 << 52), (ones >> below(53)) ^ (ones >> below(53))
    fraction = mixed(noise, noise, run, run ^ ones, noise & run, below(3), noise & ~(ones >> below(27)))
    exponent = mixed(below(2048), below(3), 2045 + below(3), 1020 + below(7), 960 + below(130), 870 + below(30))
    values = (below(2) << np.uint64(63) | exponent << np.uint64(52) | fraction).view(np.float64)
    with np.errstate(all="ignore"):
        nearby = np.stack([values[1] * values[1], -values[0], -values[0] * values[1]])
    nearby = (nearby.view(np.uint64) + below(5) - np.uint64(2)).view(np.float64)
    return np.where(
        random.integers(0, 3, count) + 3 * random.integers(0, 2, count) == np.arange(3)[:, None], nearby, values
    )


def arithmetic_mismatches(modules, random, count):
    """For each operation, how many of `count` results differ in any bit. One NaN is as good as another."""
    args = [operands(random, count), np.zeros((len(OPERATIONS), count)), np.int32(count)]
    wanted, got = (run_kernel(module, "operate", (count // 64,), (64,), args)[1] for module in modules)
    wrong = (wanted.view(np.uint64) != got.view(np.uint64)) & ~(np.isnan(wanted) & np.isnan(got))
    return dict(zip(OPERATIONS, wrong.sum(axis=1).tolist(), strict=True))


def _erfcinv(q):
    if q > 1e-5:
        return mp.erfinv(1 - q)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / q), mp.sqrt(-mp.log(q)))


def _norm(*parts):
    return mp.sqrt(sum(part * part for part in parts))


def _cbrt(x):
    return mp.sign(x) * mp.cbrt(abs(x))


# A range is sampled evenly. The words stand for magnitudes from the whole range of the type.
ANY, POSITIVE, SMALL, UNIT = "any", "positive", "small", "unit"
FUNCTIONS = {
    "exp": (mp.exp, [SMALL, (-2, 2), (-750, 712)]),
    "exp2": (lambda x: 2**x, [SMALL, (-2, 2), (-1080, 1030)]),
    "exp10": (lambda x: 10**x, [SMALL, (-2, 2), (-330, 310)]),
    "expm1": (mp.expm1, [SMALL, (-2, 2), (-90, 90)]),
    "log": (mp.log, [POSITIVE, (0.5, 2)]),
    "log2": (lambda x: mp.log(x, 2), [POSITIVE, (0.5, 2)]),
    "log10": (mp.log10, [POSITIVE, (0.5, 2)]),
    "log1p": (mp.log1p, [POSITIVE, SMALL, (-1, 2)]),
    "pow": (mp.power, [(0, 4), (0, 140), ((0.6, 1.5), (-2000, 2000)), (POSITIVE, (-1, 1))]),
    "rsqrt": (lambda x: 1 / mp.sqrt(x), [POSITIVE, (1, 4)]),
    "cbrt": (_cbrt, [ANY]),
    "rcbrt": (lambda x: 1 / _cbrt(x), [ANY]),
    **dict.fromkeys(("hypot", "norm3d", "norm4d"), (_norm, (ANY, (-2, 2)))),
    **dict.fromkeys(("rhypot", "rnorm3d", "rnorm4d"), (lambda *parts: 1 / _norm(*parts), (ANY, (-2, 2)))),
    **{name: (getattr(mp, name), [ANY, (-4, 4), (-2e9, 2e9)]) for name in ("sin", "cos", "tan", "sinpi", "cospi")},
    **{name: (getattr(mp, name), [SMALL, (-1, 1), (0.999, 1)]) for name in ("asin", "acos", "atanh", "erfinv")},
    **{name: (getattr(mp, name), [ANY, (-3, 3)]) for name in ("atan", "atan2", "asinh", "erf")},
    **{name: (getattr(mp, name), [SMALL, (-3, 3), (-712, 712)]) for name in ("sinh", "cosh", "tanh")},
    "acosh": (mp.acosh, [(1, 1.001), (1, 4), (1, 1e12)]),
    "erfc": (mp.erfc, [SMALL, (-3, 10), (0, 28)]),
    "erfcx": (lambda x: mp.exp(x * x) * mp.erfc(x), [SMALL, (-9, 9), (-26, 1000), (0, 1e13)]),
    "erfcinv": (_erfcinv, [UNIT, (0, 2)]),
    "normcdf": (mp.ncdf, [SMALL, (-13, 5), (-39, 0)]),
    "normcdfinv": (lambda p: -mp.sqrt(2) * _erfcinv(2 * p), [UNIT, (0, 1)]),
    **{f"j{order}": (partial(mp.besselj, order), [SMALL, (-8, 8)]) for order in (0, 1)},
    **{f"y{order}": (partial(mp.bessely, order), [UNIT, (0, 8)]) for order in (0, 1)},
    **{f"cyl_bessel_i{order}": (partial(mp.besseli, order), [SMALL, (-30, 30), (0, 720)]) for order in (0, 1)},
    "tgamma": (mp.gamma, [SMALL, (-12, 12), (-36, 36), (-180, 172)]),
    "lgamma": (lambda x: mp.log(abs(mp.gamma(x))), [POSITIVE, (-2, 4), (0, 30), (-200, -11)]),
}


def library_functions(real, to):
    """The rules that the target has no function of its own for."""
    book = rulebook.load()
    rules = {
        name: next(rule for rule in book.overloads(name + "f" * (real == ir.F32)) if rule.prototype.returns == real)
        for name in FUNCTIONS
    }
    return {name: rule for name, rule in rules.items() if real == ir.F64 or describe(rule, to).kind == "supplied"}


def _sample(random, kind, dtype, count):
    if isinstance(kind, tuple):
        return random.uniform(*kind, count).astype(dtype)
    limits = np.finfo(dtype)
    low = -70 if kind == SMALL else limits.minexp - limits.nmant
    magnitudes = np.exp2(random.uniform(low, 0 if kind in (SMALL, UNIT) else limits.maxexp - 1, count))
    return (magnitudes * (1 if kind in (POSITIVE, UNIT) else random.choice((-1, 1), count))).astype(dtype)


def _samples(random, kinds, dtype, count):
    """Four rows of arguments. A pair of kinds gives the first argument's and the others'."""
    pairs = [kind if isinstance(kind[1], tuple) else (kind, kind) for kind in kinds]
    rows = [[_sample(random, pair[row > 0], dtype, count) for pair in pairs] for row in range(4)]
    return np.array([np.stack(row, axis=1).ravel()[:count] for row in rows])


def ulps_from(true, got):
    """As CUDA counts an error: the steps from the correctly rounded result."""
    with np.errstate(over="ignore"):
        wanted = got.dtype.type(float(true))
    if np.isnan(got) or np.isinf(got) != np.isinf(wanted):
        return math.inf
    ranks = [int(abs(value).view(f"u{got.itemsize}")) * (-1 if value < 0 else 1) for value in (wanted, got)]
    return abs(ranks[0] - ranks[1])


def math_errors(folder, real, to, random, count, **options):
    """For each function, its worst error in ulps, the arguments that gave it, and CUDA's documented bound."""
    rules, dtype = library_functions(real, to), np.dtype(f"f{real.bits // 8}")
    arities = [len(rule.prototype.params) for rule in rules.values()]
    inputs = [f"in[{row} * n + i]" for row in range(4 * len(rules))]
    calls = "".join(
        f"out[{row} * n + i] = {rule.prototype.name}({', '.join(inputs[4 * row :][: arities[row]])});\n"
        for row, rule in enumerate(rules.values())
    )
    type_name = "float" if real == ir.F32 else "double"
    source = f"""__global__ void evaluate(const {type_name}* in, {type_name}* out, int n) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        {calls}}}"""
    module = transpile.load(write(folder, source), to=to, **options)
    given = np.array([_samples(random, FUNCTIONS[name][1], dtype, count) for name in rules])
    args = [given, np.zeros((len(rules), count), dtype), np.int32(count)]
    results = run_kernel(module, "evaluate", (count // 32,), (32,), args)[1]
    errors = {}
    for name, arity, points, outputs in zip(rules, arities, given, results, strict=True):
        with mp.workprec(160):
            worst = max(
                (ulps_from(FUNCTIONS[name][0](*map(mpmath.mpf, point)), got), point)
                for point, got in zip(points[:arity].T.tolist(), outputs, strict=True)
            )
        errors[name] = (*worst, rules[name].accuracy.ulps)
    return errors
