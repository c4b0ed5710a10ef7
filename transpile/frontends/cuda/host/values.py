"""The values that host code is followed with, and C's arithmetic on them. None is a value known only at run time."""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from transpile.core.frozen import frozen
from transpile.frontends.cuda.clang import Type
from transpile.frontends.cuda.clang.describe import number_kind
from transpile.ir import Op
from transpile.ir.constants import operate

Place = tuple[Any, ...]
"""A variable's key, then the names of fields within it."""


class Usual(int):
    """A default that the command line may replace. It makes a likely launch, but decides no branch."""


@frozen
class Address:
    place: Place


@dataclass(frozen=True, eq=False)
class Allocation:
    """Memory that a pointer refers to. Two pointers are known to be equal if they have the very same one."""

    size: int | None = None


Value = int | float | Address | Allocation | Mapping[str, "Value"] | None

_SAME_NAMES = ("Add", "Sub", "Mul", "Div", "Rem", "Shl", "Shr", "And", "Or", "Xor", "LT", "GT", "LE", "GE", "EQ", "NE")
_C_OPERATORS = {name: Op[name.upper()] for name in _SAME_NAMES}
_C_OPERATORS |= {"LAnd": Op.LOGICAL_AND, "LOr": Op.LOGICAL_OR}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **{name: partial(operate, op) for name, op in _C_OPERATORS.items()},
    "min": min,
    "max": max,
    "pow": math.pow,
}
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "Minus": operator.neg,
    "Plus": operator.pos,
    "Not": operator.invert,
    "LNot": operator.not_,
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "log2": math.log2,
    "sqrt": math.sqrt,
}


def compute(name: str, *operands: Value) -> Value:
    """Apply an operator, named as libclang names it, or a math function."""
    table: Mapping[str, Callable[..., Any]] = _OPERATORS if len(operands) == 2 else _FUNCTIONS
    function = table.get(name) or table.get(name.removesuffix("f"))
    if function is None or not all(isinstance(operand, int | float) for operand in operands):
        return None
    try:
        result: int | float = function(*operands)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return Usual(result) if isinstance(result, int) and Usual in map(type, operands) else result


def converted(value: Value, type_: Type) -> Value:
    if not isinstance(value, int | float):
        return value
    type_ = type_.get_canonical()
    kind = number_kind(type_)
    if kind == "float":
        return float(value)
    if kind is None or not math.isfinite(value):
        return None
    half = 1 << (8 * type_.get_size() - 1)
    number = int(bool(value)) if kind == "bool" else int(value) % (2 * half)
    number -= 2 * half if kind == "int" and number >= half else 0
    return Usual(number) if isinstance(value, Usual) else number


def is_certain(value: Value) -> bool:
    return isinstance(value, int | float) and not isinstance(value, Usual)


def merged(before: Value, one: Value, other: Value) -> Value:
    """What a variable holds after two branches, of which either may have run."""
    if one is other or (one == other and type(one) is type(other)):
        return one
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        earlier = before if isinstance(before, Mapping) else {}
        return {name: merged(earlier.get(name), value, other.get(name)) for name, value in one.items()}
    sized = [value for value in (one, other) if isinstance(value, Allocation) and value.size]
    if sized and not (isinstance(before, Allocation) and before.size):
        return sized[0]
    if before is not one and before is not other:
        return None
    return Usual(before) if isinstance(before, int) else before


def with_field(whole: Value, path: Place, value: Value) -> Value:
    if not path:
        return value
    fields = whole if isinstance(whole, Mapping) else {}
    return {**fields, path[0]: with_field(fields.get(path[0]), path[1:], value)}
