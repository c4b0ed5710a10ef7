"""The constants that a function declares for itself, such as its template arguments."""

from collections import Counter
from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import extents_of, rewrite_with_extents, value_of, walk_with_extents
from transpile.passes.context import Context
from transpile.passes.helpers import change_functions

_SPELL_TYPES = ir.Variable | ir.PointerCast | ir.SizeOf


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
    # A template's argument that only chose a branch would look like a switch that still works.
    mentions = Counter(node.name for node in walk_with_extents(function) if isinstance(node, ir.Constant))
    implied = (node.constant.name for node in ir.find(ir.DeclareConstant, function) if not node.span.file)
    hidden.update(name for name in implied if mentions[name] == 1)
    return ir.rewrite(function, lambda node: () if node.constant.name in hidden else node, only=ir.DeclareConstant)


def make_enumerators(module: ir.Module, context: Context) -> ir.Module:
    """For C, where a function's constant can be an array's length or a case's label only if it is an `int`."""
    return change_functions(module, _declares_constant, _with_enumerators)


def _with_enumerators(function: ir.Function) -> ir.Function:
    own = [node.constant for node in ir.find(ir.DeclareConstant, function)]
    demanding = [node.label for node in ir.find(ir.Case, function) if node.label]
    demanding += [extent for type_ in ir.types_in(ir.find(_SPELL_TYPES, function)) for extent in extents_of(type_)]
    needed = {node.name for node in ir.find(ir.Constant, *demanding)}
    for constant in reversed(own):  # A use of a long one holds only its value.
        if constant.name in needed:
            needed.update(node.name for node in ir.find(ir.Constant, constant))
    chosen = {constant.name for constant in own if constant.name in needed and _fits_enumerator(constant)}

    def change(node: ir.Node) -> ir.Node:
        match node:
            case ir.Constant(name, value, type_) if name in chosen and type_ != ir.I32:
                plain = value.operand if isinstance(value, ir.Convert) and value.operand.type == ir.I32 else value
                number = replace(plain, type=ir.I32) if isinstance(plain, ir.Number) else build.convert(plain, ir.I32)
                return ir.Convert(replace(node, value=number, type=ir.I32), type_, span=node.span)
            case ir.Binary(op, ir.Convert(ir.Constant(name) as left, ir.U32), ir.Convert(ir.Number() as right)):
                if op in ir.COMPARISONS and name in chosen and _is_natural(left) and _is_natural(right):
                    return replace(node, left=left, right=right)
            case ir.DeclareConstant():
                held = ir.children(node)[0]
                constant = held.operand if isinstance(held, ir.Convert) else held
                assert isinstance(constant, ir.Constant)
                return replace(node, constant=constant, enumerator=True) if constant.name in chosen else node
        return node

    only = ir.Constant | ir.DeclareConstant | ir.Binary
    return rewrite_with_extents(ir.Module((function,)), change, only).functions[0] if chosen else function


def _is_natural(expr: ir.Expr) -> bool:
    """Whether it is an `int` that compares as it would if it were unsigned."""
    return expr.type == ir.I32 and (value := value_of(expr)) is not None and value >= 0


def _fits_enumerator(constant: ir.Constant) -> bool:
    value = value_of(constant)
    return isinstance(constant.type, ir.Int | ir.Bool) and value is not None and -(2**31) <= value < 2**31
