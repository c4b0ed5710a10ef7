"""Keeps `const` and the user's array lengths only where the target's compiler will agree with them."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import extents_of, rewrite_with_extents, types_of, value_of
from transpile.ir.places import addressed_place, declared_variables, root_of, written_place
from transpile.passes.context import Context
from transpile.passes.helpers import change_functions


def loosen_const(module: ir.Module, context: Context) -> ir.Module:
    """A `const` object is written by its constructor, and may have `mutable` members.

    Ensures: a const variable has an initialiser and never changes, and an array's extent is made of integers alone.
    """
    module = change_functions(module, lambda node: isinstance(node, ir.Variable) and node.const, _loosen)
    return ir.retype(module, _plain_extent) if any(_plain_extent(t) is not t for t in types_of(module)) else module


def _loosen(function: ir.Function) -> ir.Function:
    changed: set[str] = set()
    for node in ir.walk(function):
        lends = isinstance(node, ir.AddressOf | ir.Decay) and isinstance(node.type, ir.Pointer) and not node.type.const
        place = addressed_place(node) if lends else written_place(node)
        if place and isinstance(root := root_of(place), ir.Local):
            changed.add(root.name)
        elif isinstance(node, ir.Declare) and not node.init:
            changed.add(node.variable.name)

    loosened = {name for name, variable in declared_variables(function).items() if variable.const and name in changed}
    if not loosened:
        return function
    return ir.rewrite(function, lambda v: replace(v, const=False) if v.name in loosened else v, only=ir.Variable)


def _plain_extent(type_: ir.Type) -> ir.Type:
    if not isinstance(type_, ir.Array) or not type_.extent:
        return type_
    types = ir.types_in(ir.walk(type_.extent))
    plain = all(isinstance(part, ir.Int | ir.Bool) for part in types) and value_of(type_.extent) == type_.count
    return type_ if plain else replace(type_, extent=None)


def make_enumerators(module: ir.Module, context: Context) -> ir.Module:
    """For C, where a function's constant can be an array's length or a case's label only if it is an `int`."""
    return replace(module, functions=tuple(map(_with_enumerators, module.functions)))


def _with_enumerators(function: ir.Function) -> ir.Function:
    nodes = list(ir.walk(function))
    own = [node.constant for node in nodes if isinstance(node, ir.DeclareConstant)]
    candidates = {
        c.name
        for c in own
        if isinstance(c.type, ir.Int | ir.Bool) and c.type != ir.I32 and abs(value_of(c) or 0) < 2**31
    }
    if not candidates:
        return function
    demanding = [constant.value for constant in own if constant.type == ir.I32]
    demanding += [node.label for node in nodes if isinstance(node, ir.Case) and node.label]
    demanding += [extent for node in nodes if isinstance(node, ir.Variable) for extent in extents_of(node.type)]
    chosen = candidates & {node.name for node in ir.walk(*demanding) if isinstance(node, ir.Constant)}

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

    return rewrite_with_extents(ir.Module((function,)), change).functions[0] if chosen else function
