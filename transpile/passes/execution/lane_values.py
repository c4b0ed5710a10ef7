"""The integers and pointers that the lanes of a warp hold, some of which are not known.

An unknown stands as a huge random number. Sums and products of such numbers are equal only if they are for every input,
and any other operation gives a new one that depends on its operands alone.
"""

from collections.abc import Callable
from operator import add, mul, sub
from zlib import crc32

from transpile import ir
from transpile.core.limits import WARP_SIZE
from transpile.ir.constants import converted, operate

# The units of unknown values. Those loaded from memory are smaller than the launch's, even in a product of two.
LOADED, LAUNCH = 1 << 64, 1 << 256
NUMBERS = ir.Int | ir.Bool | ir.Pointer
_PLAIN = {ir.Op.ADD: add, ir.Op.SUB: sub, ir.Op.MUL: mul}
LANES = range(WARP_SIZE)
ALL = frozenset(LANES)
ANYTHING = tuple((lane + 2) * LAUNCH for lane in LANES)
"""A value that is not followed, and that may differ between the lanes."""

Value = tuple[int, ...]
"""One number for each lane."""
Lanes = frozenset[int]


def unknown(unit: int, name: str, *numbers: int) -> int:
    """The same in every run, as the hash of a string is not."""
    return (hash((crc32(name.encode()), *numbers)) % 2**32 | 1) * unit


def is_known(number: int) -> bool:
    return abs(number) <= LOADED


def derived(operation: str, *operands: int) -> int:
    return unknown(LAUNCH if max(map(abs, operands)) > LAUNCH >> 1 else LOADED, operation, *operands)


def per_lane(compute: Callable[..., int], *values: Value) -> Value:
    if all(map(is_uniform, values)):
        return (compute(*(value[0] for value in values)),) * WARP_SIZE
    return tuple(map(compute, *values))


def is_uniform(value: Value) -> bool:
    return value.count(value[0]) == WARP_SIZE


def outcomes(condition: Value, lanes: Lanes) -> tuple[Lanes, Lanes]:
    """The lanes for which it may hold, and those for which it may fail."""
    if is_uniform(condition):
        return lanes if condition[0] else frozenset(), lanes if condition[0] != 1 else frozenset()
    return frozenset(n for n in lanes if condition[n]), frozenset(n for n in lanes if condition[n] != 1)


def combined(op: ir.Op, left: int, right: int, type_: ir.Type) -> int:
    if op in _PLAIN and 0 <= (result := _PLAIN[op](left, right)) < 2**31:
        return int(result)
    if is_known(left) and is_known(right) and (right or op not in (ir.Op.DIV, ir.Op.REM)):
        return _converted(int(operate(op, left, right)), type_)
    if op in (ir.Op.ADD, ir.Op.SUB, ir.Op.MUL) or (op is ir.Op.SHL and is_known(right)):
        return int(operate(op, left, right))
    return derived(op.value, left, right)


def _converted(number: int, type_: ir.Type) -> int:
    if not is_known(number) or not isinstance(type_, ir.Int | ir.Bool):
        return number
    return (
        number
        if isinstance(type_, ir.Int) and 0 <= number < 1 << type_.bits - 1
        else int(converted(number, type_) or 0)
    )


def of_parts(expr: ir.Expr, parts: list[Value]) -> Value:
    match expr:
        case ir.Sequence() | ir.PointerCast():
            return parts[-1]
        case ir.Convert(operand) if isinstance(operand.type, ir.Int | ir.Bool):
            return per_lane(lambda number: _converted(number, expr.type), *parts)
        case ir.Unary(op, operand) if isinstance(operand.type, ir.Int | ir.Bool):
            other, by = (ir.Op.MUL, -1) if op is ir.UnaryOp.NEGATE else (ir.Op.XOR, -1 if expr.type != ir.BOOL else 1)
            return per_lane(lambda number: combined(other, number, by, expr.type), *parts)
    if not isinstance(expr.type, NUMBERS):
        return ANYTHING
    name = expr.name if isinstance(expr, ir.Builtin) else type(expr).__name__
    return per_lane(lambda *numbers: derived(name, *numbers), *parts or [(0,) * WARP_SIZE])
