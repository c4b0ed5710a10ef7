"""Drops the `true &&` and `false ?` that templates and predication leave in expressions."""

from transpile import ir
from transpile.passes.context import Context


def fold_literal_conditions(module: ir.Module, context: Context) -> ir.Module:
    """Named constants stay, since a reader may want to change them."""
    functions = (f for f in module.functions if any(_folded(n) is not n for n in ir.find(ir.Binary | ir.Select, f)))
    return ir.rewrite_module(module, _folded, only=ir.Binary | ir.Select) if any(functions) else module


def _folded(node: ir.Binary | ir.Select) -> ir.Expr:
    match node:
        case ir.Select(ir.Number(holds), then, otherwise) if not isinstance(node.type, ir.Pointer | ir.Struct):
            return then if holds else otherwise
        case ir.Binary(op, ir.Number(value) as literal, other) if op in ir.LOGICAL:
            return other if bool(value) == (op is ir.Op.LOGICAL_AND) else literal
        case ir.Binary(op, other, ir.Number(value)) if op in ir.LOGICAL and bool(value) == (op is ir.Op.LOGICAL_AND):
            return other
    return node
