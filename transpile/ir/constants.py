"""The values of expressions that use no variable, and the named constants that code mentions."""

import math
import operator
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import UnionType
from typing import Any

from transpile import ir

Value = int | float

_NAMING_CONSTANTS = ir.Constant | ir.Variable | ir.PointerCast | ir.SizeOf | ir.Function
_COMPOSED = ir.Array | ir.Pointer
_WIDEST = 64
_OPERATIONS: dict[ir.Op, Callable[[Any, Any], Value]] = {
    ir.Op.ADD: operator.add,
    ir.Op.SUB: operator.sub,
    ir.Op.MUL: operator.mul,
    ir.Op.DIV: lambda a, b: _divide(a, b),
    ir.Op.REM: lambda a, b: a - b * _divide(a, b),
    ir.Op.SHL: lambda a, b: a << _shift_count(b),
    ir.Op.SHR: lambda a, b: a >> _shift_count(b),
    ir.Op.AND: operator.and_,
    ir.Op.OR: operator.or_,
    ir.Op.XOR: operator.xor,
    ir.Op.EQ: operator.eq,
    ir.Op.NE: operator.ne,
    ir.Op.LT: operator.lt,
    ir.Op.LE: operator.le,
    ir.Op.GT: operator.gt,
    ir.Op.GE: operator.ge,
    ir.Op.LOGICAL_AND: lambda a, b: bool(a and b),
    ir.Op.LOGICAL_OR: lambda a, b: bool(a or b),
}


def limits(type_: ir.Bool | ir.Int) -> tuple[int, int]:
    """The least and the greatest value of a type."""
    if isinstance(type_, ir.Bool):
        return 0, 1
    low = -(1 << type_.bits - 1) if type_.signed else 0
    return low, low + (1 << type_.bits) - 1


def converted(value: Value, type_: ir.Type) -> Value | None:
    """What `Convert` makes of a value. A NaN has no one integer."""
    match type_:
        case ir.Bool():
            return int(value != 0)
        case ir.Int(bits, signed):
            if isinstance(value, float):
                if math.isnan(value):
                    return None
                low, high = limits(ir.Int(max(bits, 32), signed))
                value = int(min(max(value, low), high))
            low = limits(type_)[0]
            return (value - low) % (1 << bits) + low
        case ir.Float(64):
            return float(value)
        case ir.Float():
            return _nearest_float32(value)
        case _:
            return None


def _nearest_float32(value: Value) -> float:
    if isinstance(value, int) and (excess := value.bit_length() - 53) > 0:
        # Keep a sticky bit, so that going through a double does not round twice.
        value = (value >> excess | bool(value % (1 << excess))) << excess
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def value_of(expr: ir.Expr) -> Value | None:
    """The value of an arithmetic expression of literals and named constants, or else None."""
    value: Value | None = None
    match expr:
        case ir.Number(value) | ir.SizeOf(_, value):
            return value
        case ir.Constant(_, inner):
            return value_of(inner)
        case ir.Convert(operand):
            value = value_of(operand)
        case ir.Unary(op, operand) if (known := value_of(operand)) is not None:
            value = -known if op is ir.UnaryOp.NEGATE else not known if op is ir.UnaryOp.NOT else ~int(known)
        case ir.Select(condition, then, otherwise) if (known := value_of(condition)) is not None:
            value = value_of(then if known else otherwise)
        # The right operand goes first: a long sum leans left, and most fail at their last term.
        case ir.Binary(op, left, right) if (second := value_of(right)) is not None:
            if (first := value_of(left)) is not None:
                value = _combine(op, first, second, left.type)
    return None if value is None else converted(value, expr.type)


def operate(op: ir.Op, left: Value, right: Value) -> Value:
    """C's operator on numbers of no width. Where it has no value it raises `ArithmeticError` or `TypeError`."""
    return _OPERATIONS[op](left, right)


def _divide(left: Value, right: Value) -> Value:
    if isinstance(left + right, float):
        return left / right if right else left * math.copysign(math.inf, right)
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _shift_count(count: int) -> int:
    """One outside every width shifts every bit out."""
    return count if 0 <= count < _WIDEST else _WIDEST


def _combine(op: ir.Op, left: Value, right: Value, type_: ir.Type) -> Value | None:
    if isinstance(type_, ir.Float):
        return operate(op, float(left), float(right))
    return None if op in (ir.Op.DIV, ir.Op.REM) and right == 0 else operate(op, left, right)


def as_literal(expr: ir.Expr) -> ir.Expr:
    """A converted literal as a literal of the new type."""
    match expr:
        case ir.Convert(ir.Number(before, _, text) | ir.Unary(ir.UnaryOp.NEGATE, ir.Number(before, _, text)), type_):
            value = value_of(expr)
            if value is not None and (isinstance(type_, ir.Float) or abs(value) == abs(before)):
                return ir.Number(value, type_, text if isinstance(type_, ir.Float) or text[:1] != "'" else "")
    return expr


def walk_with_extents(*roots: ir.Node) -> Iterator[ir.Constant]:
    """The constants in these nodes, and in the array lengths that their types spell out."""
    for node in ir.find(_NAMING_CONSTANTS, *roots):
        if type(node) is ir.Constant:
            yield node
        elif type(node) is not ir.Variable or isinstance(node.type, _COMPOSED):
            extents = (type_.extent for type_ in ir.types_in((node,)) if isinstance(type_, ir.Array))
            yield from walk_with_extents(*filter(None, extents))


def extents_of(type_: ir.Type) -> list[ir.Expr]:
    return [part.extent for part in ir.walk_type(type_) if isinstance(part, ir.Array) and part.extent]


def file_constants(module: ir.Module) -> dict[str, ir.Constant]:
    """The constants that are used and that no function declares for itself."""
    extents = [extent for struct in module.structs for field in struct.fields for extent in extents_of(field.type)]
    found: dict[str, ir.Constant] = {}
    for root in (*extents, *module.variables, *module.functions):
        own = {node.constant.name for node in ir.find(ir.DeclareConstant, root)}
        found.update((node.name, node) for node in walk_with_extents(root) if node.name not in own)
    return found


def rewrite_with_extents(module: ir.Module, change: Callable[[Any], Any], only: UnionType | None = None) -> ir.Module:
    """`rewrite_module`, which also changes the array lengths that types spell out."""

    def in_extent(type_: ir.Type) -> ir.Type:
        if (
            isinstance(type_, ir.Array)
            and type_.extent
            and (new := ir.rewrite(type_.extent, change, only)) is not type_.extent
        ):
            return replace(type_, extent=new)
        return type_

    changed = ir.rewrite_module(module, change, only)
    return ir.retype(changed, in_extent) if any(in_extent(t) is not t for t in types_of(module)) else changed


def types_of(module: ir.Module) -> Iterator[ir.Type]:
    """`walk_type` of every type in a module, those of its fields and in its arrays' lengths included."""
    fields = (ir.Variable(field.name, field.type) for struct in module.structs for field in struct.fields)
    return _types_with_extents(*fields, *module.variables, *module.functions)


def _types_with_extents(*roots: ir.Node) -> Iterator[ir.Type]:
    for type_ in ir.types_below(*roots):
        yield type_
        if isinstance(type_, ir.Array) and type_.extent:
            yield from _types_with_extents(type_.extent)
