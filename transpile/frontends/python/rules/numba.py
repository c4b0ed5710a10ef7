"""Numba's type rules: each operation has a list of signatures, and takes the one that its operands fit best."""

import itertools
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from transpile.frontends.python import types as t
from transpile.frontends.python.types import BOOL, C64, C128, F16, F32, F64, I32, I64, SIGNED, U64, UNSIGNED


class Case(NamedTuple):
    """The operands are converted to `operands`, and the operation gives `result`."""

    result: t.Number
    operands: tuple[t.Number, ...]


class Fit(IntEnum):
    EXACT = 0
    PROMOTION = 1
    SAFE = 2
    UNSAFE = 3


def _steps() -> Iterable[tuple[t.Number, t.Number, Fit]]:
    for family in (SIGNED, UNSIGNED, (F16, F32, F64), (C64, C128)):
        for narrow, wide in itertools.pairwise(family):
            yield from ((narrow, wide, Fit.PROMOTION), (wide, narrow, Fit.UNSAFE))
    safe = [(BOOL, t.I8), (BOOL, t.U8), *zip(UNSIGNED, SIGNED[1:], strict=False)]
    for narrow, wide in (*safe, (t.I8, F16), (t.I16, F32), (I32, F64), (I64, F64), (U64, F64)):
        yield from ((narrow, wide, Fit.SAFE), (wide, narrow, Fit.UNSAFE))
    yield from ((F32, C64, Fit.SAFE), (F64, C128, Fit.SAFE))


@cache
def _fits() -> dict[tuple[t.Number, t.Number], Fit]:
    """A chain of conversions is as good as its worst step. No chain leads from a complex number to a real one."""
    fits = {(source, target): fit for source, target, fit in _steps()} | {(n, n): Fit.EXACT for n in t.NUMBERS}
    for middle, source, target in itertools.product(t.NUMBERS, repeat=3):
        if (source, middle) in fits and (middle, target) in fits:
            through = max(fits[source, middle], fits[middle, target])
            fits[source, target] = min(fits.get((source, target), through), through)
    return fits


def can_convert(source: t.Number, target: t.Number) -> bool:
    return source.kind != "c" or target.kind == "c"


def _same(types: Iterable[t.Number], count: int, result: t.Number | None = None) -> list[Case]:
    return [Case(result or number, (number,) * count) for number in types]


_REAL, _COMPLEX = (F32, F64), (C64, C128)
_WIDE_PAIRS = list(itertools.product((I64, U64), repeat=2))
_INTEGER = [Case(U64 if pair == (U64, U64) else I64, pair) for pair in _WIDE_PAIRS]
_ARITHMETIC = [*_INTEGER, *_same(_REAL + _COMPLEX, 2)]
_WIDENED = [*_same(UNSIGNED, 1, U64), *_same(SIGNED, 1, I64)]
_SIGN = [*_WIDENED, *_same(_REAL + _COMPLEX, 1), Case(I64, (BOOL,))]
_ORDERED = _same((BOOL, *SIGNED, *UNSIGNED, *_REAL), 2, BOOL)
_SHIFT = [Case(I64 if n in SIGNED else U64, (n, count)) for n in SIGNED + UNSIGNED for count in (U64, I64)]
_EXPONENTS = [Case(base, (base, exponent)) for base in _REAL for exponent in (I32, I64, U64)]

_CASES: dict[str, Sequence[Case]] = {
    **dict.fromkeys("+-*", _ARITHMETIC),
    **dict.fromkeys(("//", "%"), (*_INTEGER, *_same(_REAL, 2))),
    "/": [*(Case(F64, pair) for pair in _WIDE_PAIRS), *_same(_REAL + _COMPLEX, 2)],
    "**": [*_INTEGER, *_EXPONENTS, *_same(_REAL + _COMPLEX, 2)],
    **dict.fromkeys(("<<", ">>"), _SHIFT),
    **dict.fromkeys("&|^", (Case(BOOL, (BOOL, BOOL)), *_INTEGER)),
    **dict.fromkeys(("<", "<=", ">", ">="), _ORDERED),
    **dict.fromkeys(("==", "!="), (*_ORDERED, *_same(_COMPLEX, 2, BOOL))),
    **dict.fromkeys(("unary +", "unary -"), _SIGN),
    "unary ~": [Case(BOOL, (BOOL,)), *_WIDENED],
    "abs": [*_same((*SIGNED, *UNSIGNED, *_REAL), 1), Case(F32, (C64,)), Case(F64, (C128,))],
    "divmod": _same((I64, U64, *_REAL), 2),
    "round": [Case(I64, (F32,)), Case(I64, (F64,)), Case(F32, (F32, I64)), Case(F64, (F64, I64))],
    "range": [case for number in (I32, I64, U64) for count in (1, 2, 3) for case in _same([number], count)],
    "math": [case for count in (1, 2) for case in (*_same((I64, U64), count, F64), *_same(_REAL, count))],
    "real": [case for count in (1, 2, 3) for case in _same(_REAL, count)],
    "math.pow": [*_same(_REAL, 2), Case(F32, (F32, I32)), Case(F64, (F64, I32))],
    "math.ldexp": [Case(F32, (F32, I32)), Case(F64, (F64, I32))],
    "cmath": [*_same(_COMPLEX, 1), *_same(_COMPLEX, 2)],
    **dict.fromkeys(("popc", "clz", "ffs"), _same(SIGNED + UNSIGNED, 1)),
    "brev": _same((t.U32, U64), 1),
    "match": _same((I32, I64, *_REAL), 1),
}
_SAFE_ONLY = frozenset({"<<", ">>", "&", "|", "^", "unary ~"})
_HALF_RESULTS = {
    **dict.fromkeys(("+", "-", "*", "/", "unary -", "abs"), F16),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), BOOL),
}


@cache
def resolve(operation: str, operands: tuple[t.Number, ...]) -> Case | None:
    """The signature with the fewest unsafe conversions, then safe ones, then promotions; the first among equals."""
    fit_half = all(_fits().get((operand, F16), Fit.UNSAFE) < Fit.UNSAFE for operand in operands)
    if F16 in operands and fit_half and operation in _HALF_RESULTS:
        return Case(_HALF_RESULTS[operation], (F16,) * len(operands))
    rated = [(rating, case) for case in _CASES.get(operation, ()) if (rating := rate(operands, case.operands))]
    allowed = [entry for entry in rated if not (operation in _SAFE_ONLY and entry[0][0])]
    return min(allowed, key=lambda entry: entry[0])[1] if allowed else None


def rate(given: Sequence[t.Type], wanted: Sequence[t.Type]) -> tuple[int, ...] | None:
    """How many unsafe conversions, safe ones and promotions a call needs, if it can be made at all."""
    fits = list(map(_fit, given, wanted))
    if len(given) != len(wanted) or None in fits:
        return None
    return tuple(map(fits.count, (Fit.UNSAFE, Fit.SAFE, Fit.PROMOTION)))


def _fit(given: t.Type, wanted: t.Type) -> Fit | None:
    match given, wanted:
        case t.Number(), t.Number():
            return _fits().get((given, wanted))
        case t.Tuple(), t.Tuple() if given != wanted:
            return Fit.UNSAFE if rate(given.items, wanted.items) else None
    return Fit.EXACT if given == wanted else Fit.SAFE if unify(given, wanted) == wanted else None


def unify(left: t.Type, right: t.Type) -> t.Type | None:
    """The type of a name where two paths meet."""
    match left, right:
        case _ if left == right:
            return left
        case t.Number(), t.Number():
            return t.promote(left, right)
        case (t.Number() | t.Optional() | t.NONE, t.Number() | t.Optional() | t.NONE):
            first, *others = (
                side.number if isinstance(side, t.Optional) else side for side in (left, right) if side != t.NONE
            )
            assert isinstance(first, t.Number)
            return t.Optional(t.promote(first, others[0]) if others and isinstance(others[0], t.Number) else first)
        case t.Array(), t.Array() if (left.element, left.rank) == (right.element, right.rank):
            return t.Array(left.element, left.rank, "A")
        case t.Tuple(), t.Tuple() if len(left.items) == len(right.items) and left.names == right.names:
            items = tuple(filter(None, map(unify, left.items, right.items)))
            return t.Tuple(items, left.names) if len(items) == len(left.items) else None
    return None
