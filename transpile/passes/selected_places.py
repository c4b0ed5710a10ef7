"""Turns `(c ? x : y) += b` into an `if`, since variables whose addresses are chosen between stay in slow memory."""

from dataclasses import replace

from transpile import ir
from transpile.passes.context import Context


def branch_on_selected_places(module: ir.Module, context: Context) -> ir.Module:
    candidates = {f.name for f in module.functions if ir.contains(ir.Select, f) and ir.contains(ir.AddressOf, f)}
    functions = (ir.rewrite_statements(f, _branched) if f.name in candidates else f for f in module.functions)
    return replace(module, functions=tuple(functions))


def _branched(statement: ir.Stmt) -> ir.Stmt:
    """A call stays where it is: it may wait for threads that take the other arm."""
    match statement:
        case ir.Evaluate(ir.Assign() | ir.Update() | ir.Step() as write):
            match write.target:
                case ir.Deref(ir.Select(condition, ir.AddressOf(first), ir.AddressOf(second))):
                    if not ir.contains(ir.Call | ir.Builtin, write):
                        then, otherwise = (replace(statement, expr=replace(write, target=p)) for p in (first, second))
                        return ir.If(condition, (then,), (otherwise,), span=statement.span)
    return statement
