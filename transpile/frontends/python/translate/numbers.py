"""Scalars in the IR: conversions, and the operations that both dialects do as C does."""

import math
from dataclasses import replace
from typing import Any

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import Items, Maybe, Scalar, Value
from transpile.ir import build

_COMPLEX_HELPERS = {"+": "add", "-": "subtract", "*": "multiply", "==": "equal"}


def literal(frame: Frame, value: Any, type_: t.Number, text: str = "") -> Scalar:
    return Scalar(frame.unit.number(value, type_, text), type_, value)


def scalar(frame: Frame, value: Value) -> Scalar:
    if isinstance(value, Maybe):
        frame.dialect.stop_unless(frame, value.is_set)
        return value.number
    if not isinstance(value, Scalar):
        frame.mistake(f"a number is needed here, not `{value.type}`", "a kernel works on one element at a time")
    return value


def integer_constant(frame: Frame, value: Value, what: str) -> int:
    if not (isinstance(value, Scalar) and isinstance(value.constant, int)):
        frame.mistake(f"{what} must be a constant integer", "write a number, or the name of a module's constant")
    return value.constant


def once(frame: Frame, value: Scalar, spelling: str = "value") -> Scalar:
    return value if isinstance(value.expr, ir.Construct) else replace(value, expr=frame.once(value.expr, spelling))


def convert(frame: Frame, value: Scalar, type_: t.Number, *, explicit: bool = False) -> Scalar:
    target, expr = frame.unit.ir_type(type_), value.expr
    if expr.type == target:
        return value if value.type == type_ else Scalar(expr, type_)
    if type_ == t.BOOL:
        return Scalar(truth(frame, value), type_)
    if value.type.kind == "c" and type_.kind != "c":
        frame.mistake(f"{value.type} cannot be converted to {type_}", "take its `.real`, or its `abs`")
    if (folded := _fold(expr, type_)) is not None:
        return Scalar(frame.unit.number(folded[0], type_, folded[1]), type_)
    if isinstance(expr, ir.Select) and _gains_from_arms(expr, target):
        then, otherwise = (convert(frame, Scalar(arm, value.type), type_).expr for arm in (expr.then, expr.otherwise))
        return Scalar(ir.Select(expr.condition, then, otherwise, target), type_)
    if type_.kind == "c":
        value = once(frame, value) if value.type.kind == "c" else value
        return make_complex(frame, part(frame, value, "real"), part(frame, value, "imag"), type_)
    if value.type == t.F16:
        return convert(frame, Scalar(frame.builtin("__half2float", ir.F32, expr), t.F32), type_, explicit=explicit)
    if type_ == t.F16:
        if value.type == t.F64:
            return Scalar(frame.builtin("__double2half", target, expr), type_)
        return Scalar(frame.builtin("__float2half", target, convert(frame, value, t.F32).expr), type_)
    if isinstance(expr, ir.Convert) and expr.operand.type == target == ir.F32 and expr.type == ir.F64:
        return Scalar(expr.operand, type_)
    if value.type.kind == "f" and type_.is_integer and type_.bits < 32:
        expr = frame.dialect.float_to_small_integer(frame, value, type_)
    return Scalar(ir.Convert(expr, target, not explicit, span=frame.span), type_)


def _fold(expr: ir.Expr, type_: t.Number) -> tuple[int | float, str] | None:
    """A literal's value in another type, with its spelling if that still serves."""
    if isinstance(expr, ir.Convert) and (expr.operand.type, expr.type) == (ir.I32, ir.I64):
        expr = expr.operand
    if not isinstance(expr, ir.Number):
        return None
    if not type_.is_integer:
        return (expr.value, "") if abs(expr.value) < 1 << 53 or isinstance(expr.value, float) else None
    lowest = -(1 << type_.bits - 1) if type_.kind == "i" else 0
    if isinstance(expr.value, float):
        fits = math.isfinite(expr.value) and lowest <= expr.value < lowest + (1 << type_.bits)
        return (int(expr.value), "") if fits else None
    wrapped = (expr.value - lowest) % (1 << type_.bits) + lowest
    return wrapped, expr.text if wrapped == expr.value else ""


def _gains_from_arms(select: ir.Select, target: ir.Type) -> bool:
    """Whether converting each arm undoes conversions, as when `a[i] if inside else 0` is stored as a float."""
    arms = (select.then, select.otherwise)
    undone = (isinstance(arm, ir.Convert) and arm.operand.type == target for arm in arms)
    return target == ir.F32 and all(back or isinstance(arm, ir.Number) for back, arm in zip(undone, arms, strict=True))


def part(frame: Frame, value: Scalar, name: str) -> Scalar:
    """`.real` or `.imag`."""
    if value.type.kind != "c":
        return value if name == "real" else Scalar(frame.unit.number(0, value.type), value.type)
    if isinstance(value.expr, ir.Construct) and value.expr.items:
        return Scalar(value.expr.items[name == "imag"], value.type.part)
    return Scalar(ir.Member(value.expr, name, frame.unit.ir_type(value.type.part)), value.type.part)


def make_complex(frame: Frame, real: Scalar, imag: Scalar, type_: t.Number) -> Scalar:
    parts = tuple(convert(frame, given, type_.part).expr for given in (real, imag))
    return Scalar(ir.Construct(parts, frame.unit.ir_type(type_)), type_)


def truth(frame: Frame, value: Value) -> ir.Expr:
    if isinstance(value, Items):
        return ir.Number(bool(value.items), ir.BOOL)
    if isinstance(value, Maybe):
        return build.binary(ir.Op.LOGICAL_AND, value.is_set, truth(frame, value.number))
    value = scalar(frame, value)
    if value.type.kind == "c":
        value = once(frame, value)
        return build.binary(ir.Op.LOGICAL_OR, *(truth(frame, part(frame, value, name)) for name in ("real", "imag")))
    expr = convert(frame, value, t.F32).expr if value.type == t.F16 else value.expr
    return expr if expr.type == ir.BOOL else ir.Binary(ir.Op.NE, expr, build.zero(expr.type), ir.BOOL)


def operate(frame: Frame, op: str, left: Scalar, right: Scalar) -> Scalar:
    """One of C's operators on two numbers of one type. An integer below 32 bits gives an `int`, as in C."""
    type_, operator = left.type, ir.Op(op)
    if type_.kind == "c":
        if op == "!=":
            return Scalar(build.logical_not(operate(frame, "==", left, right).expr), t.BOOL)
        if op not in _COMPLEX_HELPERS:
            frame.mistake(f"`{op}` is not defined for complex numbers")
        return scalar(frame, frame.support(f"complexes.complex_{_COMPLEX_HELPERS[op]}", left, right))
    if type_ == t.F16:
        result = operate(frame, op, convert(frame, left, t.F32), convert(frame, right, t.F32))
        return result if result.type == t.BOOL else convert(frame, result, t.F16)
    if type_ == t.BOOL and op in "&|^":
        operator = {"&": ir.Op.LOGICAL_AND, "|": ir.Op.LOGICAL_OR, "^": ir.Op.NE}[op]
    expr = replace(build.binary(operator, left.expr, right.expr), span=frame.span)
    return Scalar(expr, t.BOOL if expr.type == ir.BOOL else type_)


def negate(frame: Frame, value: Scalar) -> Scalar:
    if value.type.kind == "c":
        value = once(frame, value)
        real, imag = (negate(frame, part(frame, value, name)) for name in ("real", "imag"))
        return make_complex(frame, real, imag, value.type)
    if value.type == t.F16:
        return convert(frame, negate(frame, convert(frame, value, t.F32)), t.F16)
    operand = build.convert(value.expr, build.promoted(value.expr.type))
    return Scalar(ir.Unary(ir.UnaryOp.NEGATE, operand, operand.type), value.type)


def invert(value: Scalar) -> Scalar:
    if value.type == t.BOOL:
        return Scalar(build.logical_not(value.expr), t.BOOL)
    operand = build.convert(value.expr, build.promoted(value.expr.type))
    return Scalar(ir.Unary(ir.UnaryOp.COMPLEMENT, operand, operand.type), value.type)


def absolute(frame: Frame, value: Scalar) -> Scalar:
    if value.type.kind == "c":
        value = once(frame, value)
        return real_function(frame, "hypot", part(frame, value, "real"), part(frame, value, "imag"))
    if value.type.kind == "f":
        return real_function(frame, "fabs", value)
    if value.type.kind != "i":
        return value
    operand = build.convert(value.expr, build.promoted(value.expr.type))
    return Scalar(frame.builtin("abs", operand.type, operand), value.type)


def extreme(frame: Frame, name: str, left: Scalar, right: Scalar) -> Scalar:
    """CUDA's `min` or `max` of two numbers of one type, in which a NaN loses."""
    if left.type.kind == "c":
        frame.mistake(f"`{name}` is not defined for complex numbers")
    if left.type.kind == "f":
        return real_function(frame, f"f{name}", left, right)
    wide = build.promoted(frame.unit.ir_type(left.type))
    result = frame.builtin(name, wide, build.convert(left.expr, wide), build.convert(right.expr, wide))
    return convert(frame, Scalar(result, left.type), left.type)


def real_function(frame: Frame, name: str, *args: Scalar) -> Scalar:
    """A function of C's maths library, in the precision of its first argument."""
    type_ = args[0].type
    if type_ == t.F16:
        singles = (convert(frame, arg, t.F32) if arg.type == t.F16 else arg for arg in args)
        return convert(frame, real_function(frame, name, *singles), t.F16)
    spelled = name + "f" * (type_ == t.F32)
    return Scalar(frame.builtin(spelled, args[0].expr.type, *(arg.expr for arg in args)), type_)


def select(frame: Frame, condition: ir.Expr, then: Scalar, otherwise: Scalar) -> Scalar:
    first, second = (convert(frame, arm, then.type).expr for arm in (then, otherwise))
    return Scalar(ir.Select(condition, first, second, first.type, span=frame.span), then.type)


def index_number(value: int) -> ir.Expr:
    return ir.Convert(ir.Number(value, ir.I32), ir.I64) if abs(value) < 1 << 31 else ir.Number(value, ir.I64)


def is_number(expr: ir.Expr, value: int) -> bool:
    inner = expr.operand if isinstance(expr, ir.Convert) else expr
    return isinstance(inner, ir.Number) and inner.value == value


def times(left: ir.Expr, right: ir.Expr) -> ir.Expr:
    if is_number(left, 1) or is_number(right, 0):
        return right
    return left if is_number(right, 1) or is_number(left, 0) else build.binary(ir.Op.MUL, left, right)


def plus(left: ir.Expr, right: ir.Expr) -> ir.Expr:
    return left if is_number(right, 0) else right if is_number(left, 0) else build.binary(ir.Op.ADD, left, right)
