"""The constants that a function declares for itself, such as its template arguments."""

from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import extents_of, rewrite_with_extents, value_of, walk_with_extents
from transpile.passes.context import Context
from transpile.passes.helpers import change_functions


def promote_hidden_constants(module: ir.Module, context: Context) -> ir.Module:
    """A constant goes to file scope if it is used out of its declaration's sight, as by an array that was hoisted."""
    return change_functions(module, _declares_constant, _promote)


def _declares_constant(node: ir.Node) -> bool:
    return isinstance(node, ir.DeclareConstant)


def _promote(function: ir.Function) -> ir.Function:
    hidden: set[str] = set()

    def check(visible: set[str], *roots: ir.Node) -> None:
        for node in walk_with_extents(*roots):
            if isinstance(node, ir.Constant) and node.name not in visible:
                hidden.update(inner.name for inner in ir.walk(node) if isinstance(inner, ir.Constant))

    def scan(body: ir.Body, outer: set[str]) -> ir.Body:
        visible = set(outer)
        for statement in body:
            if isinstance(statement, ir.DeclareConstant):
                visible.add(statement.constant.name)
            check(visible, ir.map_bodies(statement, lambda _: ()))
            ir.map_bodies(statement, partial(scan, outer=visible))
        return body

    check(set(), replace(function, body=()))
    scan(function.body, set())
    return ir.rewrite(function, lambda node: () if node.constant.name in hidden else node, only=ir.DeclareConstant)


def make_enumerators(module: ir.Module, context: Context) -> ir.Module:
    """For C, where a function's constant can be an array's length or a case's label only if it is an `int`."""
    return change_functions(module, _declares_constant, _with_enumerators)


def _with_enumerators(function: ir.Function) -> ir.Function:
    own = [node.constant for node in ir.find(ir.DeclareConstant, function)]
    candidates = {
        c.name
        for c in own
        if isinstance(c.type, ir.Int | ir.Bool) and c.type != ir.I32 and abs(value_of(c) or 0) < 2**31
    }
    if not candidates:
        return function
    demanding = [constant.value for constant in own if constant.type == ir.I32]
    demanding += [node.label for node in ir.find(ir.Case, function) if node.label]
    demanding += [extent for node in ir.find(ir.Variable, function) for extent in extents_of(node.type)]
    needed = {node.name for node in ir.walk(*demanding) if isinstance(node, ir.Constant)}
    for constant in reversed(own):  # A use of a long one holds only its value.
        if constant.name in needed:
            needed.update(node.name for node in ir.walk(constant) if isinstance(node, ir.Constant))
    chosen = candidates & needed

    def change(node: ir.Node) -> ir.Node:
        match node:
            case ir.Constant(name, value, type_) if name in chosen:
                plain = value.operand if isinstance(value, ir.Convert) and value.operand.type == ir.I32 else value
                number = replace(plain, type=ir.I32) if isinstance(plain, ir.Number) else build.convert(plain, ir.I32)
                return ir.Convert(replace(node, value=number, type=ir.I32), type_, span=node.span)
            case ir.DeclareConstant():
                held = ir.children(node)[0]
                return (
                    replace(node, constant=held.operand)
                    if isinstance(held, ir.Convert) and isinstance(held.operand, ir.Constant)
                    else node
                )
        return node

    only = ir.Constant | ir.DeclareConstant
    return rewrite_with_extents(ir.Module((function,)), change, only).functions[0] if chosen else function
