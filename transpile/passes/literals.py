"""Literals that a target would read otherwise than CUDA does."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import as_literal
from transpile.passes.context import Context
from transpile.passes.helpers import change_functions


def narrow_literals(module: ir.Module, context: Context) -> ir.Module:
    """Keep the `0.5` in `float x = 0.5` from making a port need doubles."""

    def narrow(node: ir.Convert) -> ir.Expr:
        return (
            replace(as_literal(node), span=node.span) if node.operand.type == ir.F64 and node.type == ir.F32 else node
        )

    return ir.rewrite_module(module, narrow, only=ir.Convert)


def strings_to_tables(module: ir.Module, context: Context) -> ir.Module:
    """For Metal, whose specification gives a string literal no address space. A built-in's own strings stay."""
    names, tables = build.Names(entry.variable.name for entry in module.variables), dict[str, ir.ModuleVariable]()

    def change(node: ir.Node) -> ir.Node:
        if isinstance(node, ir.Builtin | ir.Native):
            return ir.map_children(node, lambda arg: arg if isinstance(arg, ir.Text) else change(arg))
        if not isinstance(node, ir.Text):
            return ir.map_children(node, change)
        if node.value not in tables:
            tables[node.value] = _table(names.fresh("text"), node.value)
        table = tables[node.value].variable
        return ir.Decay(ir.Global(table.name, table.type), node.type, span=node.span)

    module = change_functions(
        module, lambda node: isinstance(node, ir.Text), lambda f: ir.map_children(f, change), ir.Text
    )
    return replace(module, variables=(*module.variables, *tables.values()))


def _table(name: str, text: str) -> ir.ModuleVariable:
    data = memoryview(text.encode("utf-8", "surrogateescape") + b"\0").cast("b")
    letters = tuple(ir.Number(byte, ir.I8, f"'{chr(byte)}'" if byte > 0 else "") for byte in data)
    type_ = ir.Array(ir.I8, len(letters))
    return ir.ModuleVariable(ir.Variable(name, type_, ir.Space.CONSTANT, const=True), ir.Construct(letters, type_))
