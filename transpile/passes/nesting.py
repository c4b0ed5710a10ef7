"""Keeps calls from nesting deeper than compilers allow.

A generated sum of a thousand doubles is flat in CUDA, but a thousand nested calls where doubles are made in software.
Clang stops at 256 brackets.
"""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.places import declared_variables
from transpile.passes.context import Context

_DEEPEST = 12


def limit_nesting(module: ir.Module, context: Context) -> ir.Module:
    """Give a deep call a variable of its own before the statement, where C leaves its order open."""
    return replace(module, functions=tuple(map(_limit, module.functions)))


def _is_crowded(node: ir.Node) -> bool:
    return len(ir.find(ir.Call | ir.Native, node)) >= _DEEPEST


def _limit(function: ir.Function) -> ir.Function:
    if not _is_crowded(function):
        return function
    names = build.Names(declared_variables(function))

    def split(node: ir.Node, before: list[ir.Stmt]) -> tuple[ir.Node, int]:
        """The node, and how deeply calls still nest in it."""
        if isinstance(node, ir.Select | ir.Sequence) or (isinstance(node, ir.Binary) and node.op in ir.LOGICAL):
            return node, 0
        depths = [0]

        def visit(child: ir.Node) -> ir.Node:
            child, depth = split(child, before)
            depths.append(depth)
            return child

        node = ir.map_children(node, visit)
        if not isinstance(node, ir.Call | ir.Native):
            return node, max(depths)
        if max(depths) < _DEEPEST or node.type == ir.VOID:
            return node, max(depths) + 1
        part = ir.Variable(names.fresh("part"), node.type, span=node.span)
        before.append(ir.Declare(part, node, span=node.span))
        return build.local(part), 0

    def in_body(body: ir.Body) -> ir.Body:
        result: list[ir.Stmt] = []
        for statement in body:
            if not _is_crowded(statement):
                result.append(statement)
                continue
            if isinstance(statement, ir.Evaluate | ir.Declare | ir.Return):
                statement = ir.map_children(statement, lambda part: split(part, result)[0])
            result.append(ir.map_bodies(statement, in_body))
        return tuple(result)

    body = in_body(function.body)
    return function if body == function.body else replace(function, body=body)
