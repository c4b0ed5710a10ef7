"""Correctly rounded `/` and `sqrt` on floats, for OpenCL devices that cannot be built to have them."""

from dataclasses import replace

from transpile import ir
from transpile.ir.constants import value_of
from transpile.passes.apply_rules import expand_builtins
from transpile.passes.context import Context
from transpile.passes.updates import expand_updates
from transpile.rulebook.library import library_call


def divide_in_software(module: ir.Module, context: Context) -> ir.Module:
    """Requires: built-ins are replaced. Ensures: only the library's own corrections use the device's operations."""
    if not context.options.software_divide or context.options.fast_math:
        return module

    def change(node: ir.Binary | ir.Native) -> ir.Expr:
        match node:
            case ir.Binary(ir.Op.DIV, left, right, ir.F32) if value_of(node) is None:
                return library_call("exact_divide", (left, right), ir.F32, node.span)
            case ir.Native("sqrt", (operand,), ir.F32):
                return library_call("exact_sqrt", (operand,), ir.F32, node.span)
        return node

    def lower(function: ir.Function) -> ir.Function:
        return ir.rewrite(expand_updates(function, ir.F32), change, only=ir.Binary | ir.Native)

    return expand_builtins(replace(module, functions=tuple(map(lower, module.functions))), context)
