"""The type rules of `cupyx.jit`: an operation is a ufunc, and takes the first loop that its operands can be cast to."""

from functools import cache

import numpy as np

from transpile.frontends.python import types as t
from transpile.frontends.python.rules.numba import Case
from transpile.frontends.python.types import BOOL, C64, C128, F16, F32, F64, I64, U64

_INTEGERS = tuple(number for number in t.NUMBERS if number.is_integer)
_REAL, _COMPLEX = (F16, F32, F64), (C64, C128)


def _loops(types: tuple[t.Number, ...], count: int, result: t.Number | None = None) -> tuple[Case, ...]:
    return tuple(Case(result or number, (number,) * count) for number in types)


_MIXED = ((I64, I64), (U64, U64), (I64, U64), (U64, I64))
_COMPARED = (Case(BOOL, (BOOL, BOOL)), *(Case(BOOL, pair) for pair in _MIXED), *_loops(_REAL + _COMPLEX, 2, BOOL))
_LOOPS: dict[str, tuple[Case, ...]] = {
    **dict.fromkeys(("+", "*", "min", "max"), _loops(t.NUMBERS, 2)),
    **dict.fromkeys(("-", "**"), _loops(t.NUMBERS[1:], 2)),
    **dict.fromkeys(("//", "%"), _loops(_INTEGERS + _REAL, 2)),
    "/": (*(Case(F64, pair) for pair in sorted(_MIXED, key=str)), *_loops(_REAL + _COMPLEX, 2)),
    **dict.fromkeys(("<<", ">>"), _loops(_INTEGERS, 2)),
    **dict.fromkeys("&|^", _loops((BOOL, *_INTEGERS), 2)),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), _COMPARED),
    "unary -": _loops(t.NUMBERS[1:], 1),
    "unary ~": _loops((BOOL, *_INTEGERS), 1),
    "abs": (*_loops((BOOL, *_INTEGERS, *_REAL), 1), Case(F32, (C64,)), Case(F64, (C128,))),
    "math": (*_loops(_REAL + _COMPLEX, 1), *_loops(_REAL, 2)),
}


@cache
def resolve(operation: str, operands: tuple[t.Number, ...], *, like_numpy: bool) -> Case | None:
    def fits(source: t.Number, target: t.Number) -> bool:
        if like_numpy:
            return np.can_cast(source.numpy, target.numpy)
        return t.NUMBERS.index(source) <= t.NUMBERS.index(target)

    loops = (case for case in _LOOPS.get(operation, ()) if len(case.operands) == len(operands))
    return next((case for case in loops if all(map(fits, operands, case.operands))), None)


def can_convert(source: t.Number, target: t.Number) -> bool:
    """Whether a value that is not a constant converts without a cast. Signed to unsigned does not."""
    return np.can_cast(source.numpy, target.numpy, "same_kind")
