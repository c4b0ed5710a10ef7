"""nvcc's `--fmad=false`: no product fuses with a sum."""

from dataclasses import replace

from transpile import ir
from transpile.ir.constants import value_of
from transpile.passes.context import Context
from transpile.passes.updates import expand_updates


def keep_products_apart(module: ir.Module, context: Context) -> ir.Module:
    """Requires: built-ins are not yet replaced. The library's own products still fuse, as those of CUDA's do."""
    if context.options.fmad:
        return module

    def change(node: ir.Binary) -> ir.Expr:
        if node.op is not ir.Op.MUL or not isinstance(node.type, ir.Float) or value_of(node) is not None:
            return node
        name = "__fmul_rn" if node.type == ir.F32 else "__dmul_rn"
        return ir.Builtin(name, (node.left, node.right), node.type, span=node.span)

    def lower(function: ir.Function) -> ir.Function:
        return ir.rewrite(expand_updates(expand_updates(function, ir.F32), ir.F64), change, only=ir.Binary)

    return replace(module, functions=tuple(map(lower, module.functions)))
