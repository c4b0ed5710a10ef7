"""Puts a temporary's value back into the one statement that uses it, and spells `x = x + y` as `x += y`."""

from collections import Counter
from dataclasses import replace

from transpile import ir
from transpile.frontends.python.tidy.roles import Kind, Roles
from transpile.ir.places import locals_in


def inline_temporaries(module: ir.Module, roles: Roles) -> ir.Module:
    def inlined(function: ir.Function) -> ir.Function:
        body = _inline(function.body, Counter(locals_in(function)), roles)
        return ir.rewrite(replace(function, body=body), _compound)

    return replace(module, functions=tuple(map(inlined, module.functions)))


def _inline(body: ir.Body, mentions: Counter[str], roles: Roles) -> ir.Body:
    result: list[ir.Stmt] = []
    for statement in body:
        statement = ir.map_bodies(statement, lambda block: _inline(block, mentions, roles))
        while result and (assignment := roles.assignment(result[-1])) and mentions[assignment[0].name] == 2:
            kind = roles.kind(assignment[0].name)
            if kind not in (Kind.TEMPORARY, Kind.EFFECT):
                break
            if (merged := _put(statement, *assignment, has_effects=kind is Kind.EFFECT)) is None:
                break
            statement = merged
            result.pop()
            if kind is Kind.EFFECT:
                break
        result.append(statement)
    return tuple(result)


def _put(statement: ir.Stmt, variable: ir.Local, value: ir.Expr, *, has_effects: bool) -> ir.Stmt | None:
    """An effect may move only to where it still always happens, and before anything else there touches memory."""
    root: ir.Expr
    match statement:
        case ir.Evaluate(root) | ir.If(root):
            pass
        case ir.Return(value=returned) if returned:
            root = returned
        case _:
            return None
    if variable.name not in locals_in(root):
        return None
    if has_effects:
        stored = root.target if isinstance(root, ir.Assign) else None
        for node in ir.walk(root):
            if isinstance(node, ir.Index | ir.Deref | ir.Call | ir.Builtin) and node is not stored:
                return None
            late: tuple[ir.Expr, ...] = (node.then, node.otherwise) if isinstance(node, ir.Select) else ()
            late = (node.right,) if isinstance(node, ir.Binary) and node.op in ir.LOGICAL else late
            if variable.name in locals_in(*late):
                return None
    merged = ir.rewrite_expressions(root, lambda expr: value if expr == variable else expr)
    if isinstance(statement, ir.If):
        return replace(statement, condition=merged)
    return type(statement)(merged, span=statement.span)


def _compound(node: ir.Node) -> ir.Node:
    if not isinstance(node, ir.Assign):
        return node
    target, value = node.target, node.value
    if (
        isinstance(value, ir.Convert)
        and value.implicit
        and isinstance(target.type, ir.Float) == isinstance(value.operand.type, ir.Float)
    ):
        value = value.operand
    if not isinstance(value, ir.Binary) or value.type == ir.BOOL or target.type == ir.BOOL:
        return node
    if (value.left.operand if isinstance(value.left, ir.Convert) else value.left) != target:
        return node
    amount = value.right.operand if isinstance(value.right, ir.Convert) else value.right
    counts = isinstance(target, ir.Local) and isinstance(target.type, ir.Int) and value.type == target.type
    if counts and isinstance(amount, ir.Number) and amount.value in (1, -1) and value.op in (ir.Op.ADD, ir.Op.SUB):
        delta = int(amount.value) * (1 if value.op is ir.Op.ADD else -1)
        return ir.Step(target, delta, False, target.type, span=node.span)
    return ir.Update(value.op, target, value.right, value.type, target.type, span=node.span)
