"""Drops the parts of statements that compute a value for nobody, of which compilers warn."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.places import has_effects
from transpile.passes.context import Context
from transpile.passes.helpers import in_order


def drop_unused_values(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: every value that is thrown away comes from an assignment or a call, or is cast to `void`."""
    return ir.rewrite_module(module, _change, only=ir.Sequence | ir.Evaluate | ir.For)


def _change(node: ir.Node) -> ir.Node | ir.Body:
    match node:
        case ir.Sequence(first, second):
            return in_order(_effects(first), second)
        case ir.Evaluate(ir.Assign() | ir.Update() | ir.Step() | ir.Call() | ir.Native(pure=False)):
            return node
        case ir.Evaluate(expr):
            return _statements(expr, node)
        case ir.For(init, _, step):
            steps = _effects(step) if step else []
            node = replace(node, step=in_order(steps[:-1], steps[-1]) if steps else None)
            if any(isinstance(part, ir.If) for part in init):
                return ir.Block((*init, replace(node, init=())), span=node.span)
    return node


def _statements(expr: ir.Expr, original: ir.Evaluate) -> ir.Body:
    body: list[ir.Stmt] = []
    for effect in _effects(expr):
        match effect:
            case ir.Convert(ir.Select(condition, then, otherwise)):
                arms = _statements(then, original), _statements(otherwise, original)
            case ir.Convert(ir.Binary(op, condition, right)):
                arms = (
                    (_statements(right, original), ())
                    if op is ir.Op.LOGICAL_AND
                    else ((), _statements(right, original))
                )
            case _:
                body.append(replace(original, expr=effect))
                continue
        if not arms[0]:
            condition, arms = build.logical_not(condition), arms[::-1]
        body.append(ir.If(condition, arms[0], arms[1], span=original.span))
    return tuple(body)


def _effects(expr: ir.Expr) -> list[ir.Expr]:
    """What must still be evaluated, in order, if the value is not wanted."""
    if not has_effects(expr):
        return []
    match expr:
        case ir.Assign() | ir.Update() | ir.Step() | ir.Call() | ir.Builtin() | ir.Native(pure=False):
            return [expr]
        case ir.Select() | ir.Binary(ir.Op.LOGICAL_AND | ir.Op.LOGICAL_OR):
            return [ir.Convert(expr, ir.VOID, span=expr.span)]
    return [effect for part in ir.children(expr) if isinstance(part, ir.Expr) for effect in _effects(part)]
