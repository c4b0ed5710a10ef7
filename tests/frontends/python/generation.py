"""Seeded random expressions and loops over arguments of every type, to hold against Numba."""

from random import Random

import numpy as np

ARGUMENTS = {
    "b": "bool", "i8": "int8", "u8": "uint8", "i16": "int16", "u16": "uint16", "i32": "int32", "u32": "uint32",
    "i64": "int64", "u64": "uint64", "f32": "float32", "f64": "float64", "c64": "complex64", "c128": "complex128",
}  # fmt: skip
HEADER = """import cmath, math
import numpy as np
from numba import cuda
N, HALF, SMALL, PAIR = 3, 0.5, np.int16(-7), (0, 1)
"""
HELPERS = """
ZERO, NOTHING = 0, None
@cuda.jit(device=True)
def optional(x, weight=None):
    if weight is None:
        return x
    return 0.5
@cuda.jit("float32(float32, int64)", device=True, inline="always")
def inlined(x, flag):
    if flag:
        return x
    return 0.5
@cuda.jit(device=True, inline="always")
def same(x):
    return x
"""
HEADER += HELPERS

LITERALS = (
    "0",
    "1",
    "2",
    "7",
    "-3",
    "255",
    "0.5",
    "-2.0",
    "True",
    "N",
    "HALF",
    "SMALL",
    "(1 << 40)",
    "0x8000000000000000",
)
OPERATORS = ("+", "-", "*", "+", "-", "*", "/", "//", "%", "&", "|", "^", "<", "<=", "==", "!=", "and", "or")
CASTS = tuple(f"np.{name}" for name in ARGUMENTS.values() if name != "bool")
EXACT_CALLS = ("abs", "int", "float", "bool", "round", "math.floor", "math.trunc", "math.fabs", "math.isnan", *CASTS)
INEXACT_CALLS = ("math.sqrt", "math.exp", "math.sin", "math.tanh", "complex", "np.cos", "cuda.popc", "cuda.cbrt")
EXACT_PAIRS = ("min", "max", "math.copysign")
INEXACT_PAIRS = ("math.pow", "pow", "math.atan2", "math.hypot", "math.fmod", "complex", "round")


class Generator:
    """With `exact`, nothing is used whose last bits a maths library may choose."""

    def __init__(self, seed, *, exact=False):
        self.random, self.exact = Random(seed), exact
        self.names = [name for name in ARGUMENTS if not (exact and name[0] == "c")]

    def expression(self, depth, variables=()):
        pick = self.random.choice
        if depth == 0 or self.random.random() < 0.1:
            return pick(pick((self.names, self.names, variables or self.names, LITERALS)))
        a, b, c = (self.expression(depth - 1, variables) for _ in range(3))
        return pick(
            (
                *[f"({a} {pick(OPERATORS)} {b})"] * 6,
                f"({a} {pick(('<<', '>>'))} {pick(('1', '5', 'N', '(u8 & 31)'))})",
                f"(({a}) ** {pick(('2', '3', '5', '(u8 & 3)') if self.exact else (b, '2', '-1', '0.5'))})",
                f"({pick(('-', '~', '+', 'not '))}{a})",
                f"({a} if {pick(self.names)} > 1 else {c})",
                *[f"{pick(EXACT_CALLS + INEXACT_CALLS * (not self.exact))}({a})"] * 2,
                f"{pick(EXACT_PAIRS + INEXACT_PAIRS * (not self.exact))}({a}, {b})",
            )
        )

    def case(self, number):
        """Statements that leave their result in `r<number>`."""
        r, s, k = (f"{letter}{number}" for letter in "rsk")
        pick, first, second = self.random.choice, self.expression(1), self.expression(1)
        if self.random.random() < 0.7:
            return [f"{r} = {self.expression(pick((1, 2, 2, 3)))}"]
        update, other = (self.expression(pick((1, 2)), (r, s, k)) for _ in range(2))
        bounds = pick(("3", "u8 & 3", "np.int32(i8 & 3)", "np.uint32(u8 & 3)", "2, -2, -1", "1, 9, (u8 & 3) + 1"))
        head = pick(([f"{r} = {first}", f"{s} = {second}"], [f"{r}, {s} = {first}, {second}"]))
        loop = f"for {k} in range({bounds}):"
        return head + pick(
            (
                [loop, f"    {r} {pick('+-*^|')}= {update}"],
                [loop, f"    {r}, {s} = {update}, {other}"],
                [
                    loop,
                    f"    if {k} == 1:",
                    f"        {r} = {other}",
                    f"        {pick(('break', 'continue'))}",
                    f"    {s} = {update}",
                    f"    {r} = {s}",
                ],
                [
                    f"{k} = {pick(('0', 'u8 & 3'))}",
                    f"while {k} < 3:",
                    f"    {k} += 1",
                    f"    {s} = {r}",
                    f"    {r} = {update}",
                ],
                [
                    f"{k} = {first}",
                    f"if {pick(('i16 > 0', 'i16 > 0', 'N > 2', 'N & 4', 'PAIR[0]', 'math.pi < 3', s))}:",
                    f"    {r} = {update}",
                    "elif u8 > 9:",
                    f"    {r} = {s}",
                ],
            )
        )

    def constant_case(self, number):
        """Branches on constants and on names made from them. Whether Numba drops them decides the result's type."""
        r, *names = (f"{letter}{number}" for letter in "rabc")
        pick, known = self.random.choice, ["0", "1", "N", "ZERO", "u8", "PAIR[1]"]

        def value():
            a, b = pick(known), pick(known)
            operation, choice = f"{a} {pick(('>', '==', '&', '+'))} {b}", f"({a} if {pick(known)} else {b})"
            return pick((*[a] * 6, operation, f"(not {a})", f"({a} or {b})", f"same({a})", choice))

        def test():
            a, b = pick(known[-3:]), value()
            return pick((a, a, b, f"not {a}", f"{a} < 2", f"0 < {a} < N", f"{a} and {b}", f"{b} or {a}",
                         f"{pick((a, 'NOTHING'))} is {pick(('', 'not '))}None"))  # fmt: skip

        lines = []
        for name in names:
            others = [f"other{name}{n}" for n in range(pick((1, 2, 3)))]
            lines += pick(
                (
                    [f"{name} = {value()}"],
                    [f"{', '.join((name, *others))} = {', '.join(value() for _ in (name, *others))}"],
                    [f"{name} = {value()}", f"if {test()}:", f"    {name} = {value()}"],
                    [f"if {test()}:", f"    {name} = {value()}", "else:", f"    {name} = {value()}"],
                )
            )
            known.append(name)
        counting = [f"{r} = 0.5", f"while {names[2]} < 2:", f"    {r} = f32", f"    {names[2]} += 1"]
        return lines + pick(
            (
                [f"{r} = f32", f"if {test()}:", f"    {r} = 0.5"],
                [f"if {test()}:", f"    {r} = f32", "else:", f"    {r} = 0.5"],
                [f"{r} = f32 if {test()} else 0.5"],
                [f"{r} = {pick(('optional', 'inlined'))}(f32, {value()})"],
                [f"{r} = f32", f"while {test()}:", f"    {r} = 0.5", "    break"],
                counting,
                [*counting, "else:", f"    {r} = -{r}"],
            )
        )


def function(name, cases):
    """A function of every argument that returns the result of each case. `cases` are by number."""
    lines = [line for statements in cases.values() for line in statements]
    results = "".join(f"r{number}, " for number in cases)
    return "\n    ".join((f"def {name}({', '.join(ARGUMENTS)}):", *lines, f"return ({results})")) + "\n"


def inputs(count, seed):
    """For each argument an array of values. Sums of 64-bit ones do not overflow, which Numba leaves undefined."""
    random = np.random.default_rng(seed)
    arrays = []
    for dtype in map(np.dtype, ARGUMENTS.values()):
        values = random.integers(-12, 13, count).astype(np.float64 if dtype.kind in "fc" else np.int64)
        if dtype.kind in "iu":
            bits = min(8 * dtype.itemsize, 40)
            values[count // 2 :] = random.integers(-(1 << bits - 1), 1 << bits - 1, count - count // 2)
        arrays.append((values / 4 if dtype.kind in "fc" else values).astype(dtype))
    return arrays
