"""Drops the variables, and the parts of arrays and tuples passed as parameters, that nothing depends on."""

from collections import defaultdict
from dataclasses import replace

from transpile import ir
from transpile.core.reachability import closure
from transpile.frontends.python.tidy.roles import Kind, Roles, own_parts, statements_in
from transpile.ir.places import locals_in


def drop_unused(module: ir.Module, roles: Roles) -> ir.Module:
    """Requires: only the values of `EFFECT` variables have effects, and callees come before their callers."""
    kept: dict[str, list[bool]] = {}

    def without_arguments(node: ir.Node) -> ir.Node:
        if isinstance(node, ir.Call) and not all(kept[node.function]):
            return replace(
                node, args=tuple(arg for arg, keep in zip(node.args, kept[node.function], strict=True) if keep)
            )
        return node

    functions = []
    for function in module.functions:
        function = ir.rewrite(function, without_arguments)
        live = _live(function.body, roles)
        kept[function.name] = [param.name in live or _is_fixed(param, roles) for param in function.params]
        params = tuple(param for param, keep in zip(function.params, kept[function.name], strict=True) if keep)
        functions.append(replace(function, params=params, body=_sweep(function.body, live, roles)))
    return replace(module, functions=tuple(functions))


def _is_fixed(param: ir.Variable, roles: Roles) -> bool:
    """The user's own parameters stay, so that a port is called as its original is."""
    return roles.kind(param.name) is not Kind.PART or (param.origin is not None and param.origin.kind == "buffer")


def _live(body: ir.Body, roles: Roles) -> set[str]:
    sources: defaultdict[str, list[str]] = defaultdict(list)
    needed: list[str] = []
    for statement in statements_in(body):
        if assignment := roles.assignment(statement):
            target, value = assignment
            (needed if roles.kind(target.name) is Kind.EFFECT else sources[target.name]).extend(locals_in(value))
        else:
            needed.extend(locals_in(*own_parts(statement)))
    return closure(needed, sources)


def _sweep(body: ir.Body, live: set[str], roles: Roles) -> ir.Body:
    result: list[ir.Stmt] = []
    for statement in body:
        assignment = roles.assignment(statement)
        if assignment is None or assignment[0].name in live:
            result.append(ir.map_bodies(statement, lambda block: _sweep(block, live, roles)))
        elif roles.kind(assignment[0].name) is Kind.EFFECT:
            result.append(ir.Evaluate(assignment[1], span=statement.span))
    return tuple(result)
