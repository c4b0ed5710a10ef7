"""Numba's operators and conversions."""

import sys
from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.rules import numba as rules
from transpile.frontends.python.translate import (
    numba_builtins,
    numba_cuda,
    numba_math,
    numbers,
    support_primitives,
)
from transpile.frontends.python.translate.dialect import Dialect, Intrinsic
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.numba_math import resolved
from transpile.frontends.python.translate.values import Scalar, Value
from transpile.ir import build

_DIVISIONS = {
    "//": {"i": "floor_divide", "u": "divide_or_zero", "f": "powers.float_floor_divide"},
    "%": {"i": "floor_modulo", "u": "modulo_or_zero", "f": "powers.float_modulo"},
}
_ROUNDS_POWERS = sys.version_info < (3, 12)
_DOUBLE_BITS = 53
_LONGEST_PRODUCT = 4
"""A constant power up to this is written out."""


class NumbaDialect(Dialect):
    integer, real = t.I64, t.F64
    wraps_indices = has_slices = retypes_names = True
    functions = numba_builtins.FUNCTIONS | numba_math.FUNCTIONS | numba_cuda.FUNCTIONS | support_primitives.FUNCTIONS
    values = numba_cuda.VALUES

    def function_named(self, name: str) -> Intrinsic | None:
        library, _, function = name.rpartition(".")
        if library == "numba.cuda.libdevice":
            return partial(numba_math.libdevice, function)
        return self.functions.get(name)

    def binary(self, frame: Frame, op: str, left: Scalar, right: Scalar) -> Scalar:
        case = resolved(frame, op, left, right)
        if op == "**":
            power = _power(frame, case, left, right)
            is_small = isinstance(right.constant, int) and 0 <= left.type.bits * right.constant <= _DOUBLE_BITS
            if _ROUNDS_POWERS and case.result.is_integer and not is_small and not frame.jit.is_support:
                return numbers.scalar(frame, frame.support("powers.through_double", power))
            return power
        if op in ("<<", ">>"):
            count = right if right.type.is_integer else numbers.convert(frame, right, t.I64)
            return numbers.operate(frame, op, numbers.convert(frame, left, case.result), count)
        common = case.operands[0] if case.result == t.BOOL else case.result
        left, right = numbers.convert(frame, left, common), numbers.convert(frame, right, common)
        if frame.jit.debug and op in ("/", *_DIVISIONS):
            right = numbers.once(frame, right, "divisor")
            self.stop_unless(frame, numbers.truth(frame, right), "ZeroDivisionError('division by zero')")
        if op in _DIVISIONS:
            return numbers.scalar(frame, frame.support(_DIVISIONS[op][common.kind], left, right))
        if op == "/" and common.kind == "c":
            return numbers.scalar(frame, frame.support("complexes.complex_divide", left, right))
        if op == "/" and common == t.F32 and frame.jit.fast_math:
            return Scalar(frame.builtin("__fdividef", ir.F32, left.expr, right.expr), common)
        return numbers.operate(frame, op, left, right)

    def unary(self, frame: Frame, op: str, operand: Scalar) -> Scalar:
        """The operation is done at the operand's own width, and then widened."""
        case = resolved(frame, f"unary {op}", operand)
        own = case.result if operand.type == t.BOOL else case.operands[0]
        value = numbers.convert(frame, operand, own)
        if op != "+":
            value = numbers.negate(frame, value) if op == "-" else numbers.invert(value)
        return numbers.convert(frame, numbers.convert(frame, replace(value, constant=None), own), case.result)

    def implicit(self, frame: Frame, value: Scalar, type_: t.Number) -> Scalar:
        return numbers.convert(frame, value, type_)

    def cast(self, frame: Frame, value: Scalar, type_: t.Number) -> Scalar:
        return replace(numbers.convert(frame, value, type_, explicit=True), constant=None)

    def assigned(self, frame: Frame, name: str, value: Value) -> Value:
        return value

    def common_type(self, frame: Frame, then: Value, otherwise: Value) -> t.Type:
        return rules.unify(then.type, otherwise.type) or frame.mistake(
            f"this is `{then.type}` on one path and `{otherwise.type}` on the other", "give both one kind of value"
        )

    def counter_type(self, type_: t.Number, step: int | None) -> t.Number:
        """Numba counts the steps beforehand, so its last step cannot overflow; ours must not either."""
        return t.I64 if type_ == t.I32 and step not in (1, -1) else type_

    def float_to_small_integer(self, frame: Frame, value: Scalar, type_: t.Number) -> ir.Expr:
        """The GPU saturates to 16 bits, even for an 8-bit result."""
        wide = ir.Int(32, type_.kind == "i")
        whole = build.convert(value.expr, wide)
        if not wide.signed:
            return frame.builtin("min", wide, whole, ir.Number(65535, wide))
        return frame.builtin(
            "max", wide, frame.builtin("min", wide, whole, ir.Number(32767, wide)), ir.Number(-32768, wide)
        )


def _power(frame: Frame, case: rules.Case, base: Scalar, exponent: Scalar) -> Scalar:
    known = exponent.constant
    base = numbers.convert(frame, base, case.result)
    if case.operands[1].is_integer:
        if isinstance(known, int) and 0 < known <= _LONGEST_PRODUCT:
            return _product(frame, base, known)
        exponent = numbers.convert(frame, exponent, case.operands[1])
        helper = "powers.integer_power" if case.result.is_integer else "powers.float_power"
        if isinstance(known, int) and 0 <= known <= 1 << 16:
            helper = "powers.repeated_product"
        return numbers.scalar(frame, frame.support(helper, base, exponent))
    exponent = numbers.convert(frame, exponent, case.result)
    if case.result.kind == "c":
        return numbers.scalar(frame, frame.support("complexes.complex_power", base, exponent))
    return numba_math.real_call(frame, "pow", base, exponent)


def _product(frame: Frame, base: Scalar, count: int) -> Scalar:
    """By repeated squaring, in Numba's order."""
    if count == 1:
        return replace(base, constant=None)
    base = numbers.once(frame, base, "base")
    squares = _product(frame, numbers.operate(frame, "*", base, base), count // 2)
    return numbers.operate(frame, "*", base, squares) if count % 2 else squares
