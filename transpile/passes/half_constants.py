"""Converts constants to `__half` and bfloat16 by way of `float`, for which every target has a short way."""

import re
import struct
from dataclasses import replace

from transpile import ir
from transpile.ir.constants import converted, value_of
from transpile.passes.context import Context

_CONVERSION = re.compile(r"__(?:double|u?short|u?int|u?ll)2(half|bfloat16)(?:_rn)?")


def convert_half_constants(module: ir.Module, context: Context) -> ir.Module:
    """`half(0.1)` becomes `half(0.1f)`, unless rounding twice could change it."""
    return ir.rewrite_module(module, _by_way_of_float, only=ir.Builtin)


def _by_way_of_float(call: ir.Builtin) -> ir.Expr:
    if not (named := _CONVERSION.fullmatch(call.name)) or (value := value_of(call.args[0])) is None:
        return call
    rounded = converted(value, ir.F32)
    # A float that is halfway between two 16-bit values has none of its last 12 bits set.
    if rounded is None or (rounded != value and struct.unpack("<I", struct.pack("<f", rounded))[0] % (1 << 12) == 0):
        return call
    return replace(call, name=f"__float2{named[1]}", args=(ir.Number(rounded, ir.F32, span=call.span),))
