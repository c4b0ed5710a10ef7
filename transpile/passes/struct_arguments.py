"""Copies a struct out of a thread's own array before it is passed by value.

NVIDIA's OpenCL compiler forgets the alignment of such an argument, and would load it byte by byte.
"""

from dataclasses import replace

from transpile import ir
from transpile.ir.constants import value_of
from transpile.ir.places import root_of
from transpile.passes.context import Context


def copy_struct_arguments(module: ir.Module, context: Context) -> ir.Module:
    """Requires: spaces are known. The copy is a cast to the struct's own type."""

    def change(call: ir.Call) -> ir.Call:
        if not any(map(_is_in_private_array, call.args)):
            return call
        args = (ir.Convert(arg, arg.type, implicit=False) if _is_in_private_array(arg) else arg for arg in call.args)
        return replace(call, args=tuple(args))

    return ir.rewrite_module(module, change, only=ir.Call)


def _is_in_private_array(arg: ir.Expr) -> bool:
    match arg.type, root_of(arg):
        case ir.Struct(), ir.Index(base, index) if isinstance(base.type, ir.Pointer):
            return base.type.space is ir.Space.PRIVATE and value_of(index) is None
    return False
