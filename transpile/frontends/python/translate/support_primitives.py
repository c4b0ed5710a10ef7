"""The `machine` module of our support code, for what Numba's Python cannot say."""

from functools import partial

import numpy as np

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.translate import gpu, numbers
from transpile.frontends.python.translate.dialect import Intrinsic
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import Scalar, Value, View
from transpile.ir import build


def _like(frame: Frame, model: Scalar, value: Scalar) -> Value:
    """`value` in the type of `model`."""
    return Scalar(numbers.convert(frame, value, model.type).expr, model.type)


def _truncating(op: str, frame: Frame, left: Scalar, right: Scalar) -> Value:
    return numbers.convert(frame, numbers.operate(frame, op, left, right), left.type)


def _lowest(frame: Frame, model: Scalar) -> Value:
    return Scalar(frame.unit.number(-(1 << model.type.bits - 1), model.type), model.type)


def _largest(frame: Frame, model: Scalar) -> Value:
    return Scalar(frame.unit.number(np.finfo(model.type.numpy).max, model.type), model.type)


def _swap_bits(frame: Frame, element: View, expected: Scalar, new: Scalar) -> Value:
    """Compare and swap a float by its bits, and give what was found."""
    word = t.Number("u", new.type.bits)
    bits = frame.unit.ir_type(word)
    target = Scalar(build.deref(ir.PointerCast(element.data, ir.Pointer(bits))), word)
    found = gpu.atomic(frame, "atomicCAS", target, *(Scalar(ir.BitCast(x.expr, bits), word) for x in (expected, new)))
    return Scalar(ir.BitCast(found.expr, new.expr.type), new.type)


_FUNCTIONS: dict[str, Intrinsic] = {
    "like": _like,
    "divide": partial(_truncating, "/"),
    "remainder": partial(_truncating, "%"),
    "lowest": _lowest,
    "largest": _largest,
    "swap_bits": _swap_bits,
}
FUNCTIONS = {f"transpile.machine.{name}": function for name, function in _FUNCTIONS.items()}
