"""Drops the flag by which device functions say that they raised, where none of them turns out to."""

from dataclasses import replace

from transpile import ir
from transpile.frontends.python.tidy.roles import Roles
from transpile.ir.places import locals_in


def drop_idle_flags(module: ir.Module, roles: Roles) -> ir.Module:
    """Requires: callees come before their callers. Ensures: an idle flag is left only in calls, for `drop_unused`."""
    stopping: set[str] = set()

    def is_flag(expr: ir.Expr) -> bool:
        return not roles.stop_flags.isdisjoint(locals_in(expr))

    def stops(node: ir.Node) -> bool:
        if isinstance(node, ir.Call):
            return node.function in stopping
        return isinstance(node, ir.Assign) and is_flag(node.target)

    def is_about_flag(statement: ir.Stmt) -> bool:
        match statement:
            case ir.Declare(variable):
                return variable.name in roles.stop_flags
            case ir.If(ir.Local() | ir.Deref() as condition):
                return is_flag(condition)
        return False

    def sweep(body: ir.Body) -> ir.Body:
        return tuple(ir.map_bodies(statement, sweep) for statement in body if not is_about_flag(statement))

    if not roles.stop_flags:
        return module
    functions = []
    for function in module.functions:
        if any(map(stops, ir.walk(function))):
            stopping.add(function.name)
        functions.append(function if function.name in stopping else replace(function, body=sweep(function.body)))
    return replace(module, functions=tuple(functions))
