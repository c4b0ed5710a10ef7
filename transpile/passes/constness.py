"""Keeps `const` and the user's array lengths only where the target's compiler will agree with them."""

from dataclasses import replace

from transpile import ir
from transpile.ir.constants import value_of
from transpile.ir.places import addressed_place, declared_variables, root_of, written_place
from transpile.passes.context import Context
from transpile.passes.helpers import change_functions


def loosen_const(module: ir.Module, context: Context) -> ir.Module:
    """A `const` object is written by its constructor, and may have `mutable` members.

    Ensures: a const variable has an initialiser and never changes, and an array's extent is made of integers alone.
    """
    module = change_functions(module, lambda node: isinstance(node, ir.Variable) and node.const, _loosen, ir.Variable)
    return ir.retype(module, _plain_extent)


def _loosen(function: ir.Function) -> ir.Function:
    changed: set[str] = set()
    for node in ir.find(ir.AddressOf | ir.Decay | ir.Write | ir.Declare, function):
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
