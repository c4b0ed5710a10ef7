"""How a lowered function takes its arguments. References are pointers, unless nothing could tell a copy apart."""

from dataclasses import replace
from enum import Enum, auto

from transpile import ir
from transpile.core.frozen import frozen
from transpile.frontends.cuda.lowering.types import Types
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import innermost

MAX_COPIED_BYTES = 32

Known = tuple[tuple[int, int], ...]
"""The position and value of each parameter that is constant in one level of a recursion."""


class Passing(Enum):
    VALUE = auto()
    POINTER = auto()
    COPY = auto()
    """A reference to something small that cannot change during the call, passed as its value."""
    OMITTED = auto()
    """An object of an empty class that the function never looks at, or a value that it knows."""


@frozen
class Callee:
    name: str
    passing: tuple[Passing, ...]
    """For a method's object, and then for each of the source's parameters."""
    returns: ir.Type
    function: ir.Function | None = None
    """None for a built-in."""
    expands: bool = False
    """Whether it is ours, so is better written out than called."""
    in_place: bool = False
    """Whether it is a constructor that keeps its object's address, so takes that instead of returning a value."""


def is_cheap_to_copy(type_: ir.Type, types: Types, user: ir.Function | None = None) -> bool:
    """A copy of an array that is indexed at run time would go to slow memory, so `user` must do nothing of the kind."""
    if isinstance(type_, ir.Struct):
        parts = (field.type for field in types.structs[type_.name].fields)
        if user and not any(map(_may_index_freely, ir.walk(user))):
            parts = (innermost(part) for part in parts)
        small = types.layout(type_).size <= MAX_COPIED_BYTES
        return small and all(is_cheap_to_copy(part, types, user) for part in parts)
    return not isinstance(type_, ir.Array)


def _may_index_freely(node: ir.Node) -> bool:
    if isinstance(node, ir.Index):
        return value_of(node.index) is None
    return isinstance(node, ir.Decay) or (isinstance(node, ir.Call) and isinstance(node.type, ir.Pointer))


def with_real_class(function: ir.Function) -> ir.Function:
    """A method of an empty base that only ever casts `this` to one derived class takes a pointer to that instead."""
    this, *others = function.params
    nodes = list(ir.walk(*function.body))
    casts = [node.type for node in nodes if isinstance(node, ir.PointerCast) and node.operand == build.local(this)]
    pointees = {cast.pointee if isinstance(cast, ir.Pointer) else None for cast in casts}
    real = pointees.pop() if len(pointees) == 1 else None
    if not isinstance(real, ir.Struct) or len(casts) < nodes.count(build.local(this)):
        return function
    assert isinstance(this.type, ir.Pointer)
    retyped = replace(this, type=replace(this.type, pointee=real))

    def change(expr: ir.Expr) -> ir.Expr:
        return build.local(retyped) if isinstance(expr, ir.PointerCast) and expr.operand == build.local(this) else expr

    return ir.rewrite_expressions(replace(function, params=(retyped, *others)), change)


def as_value(pointer: ir.Variable) -> ir.Variable:
    assert isinstance(pointer.type, ir.Pointer)
    return replace(pointer, type=pointer.type.pointee, const=False)


def with_values(body: ir.Body, pointers: list[ir.Variable]) -> ir.Body:
    """The same code once these variables hold objects rather than their addresses."""
    objects = {pointer.name: as_value(pointer) for pointer in pointers}

    def change(expr: ir.Expr) -> ir.Expr:
        if isinstance(expr, ir.Local) and expr.name in objects:
            return ir.AddressOf(replace(expr, type=objects[expr.name].type), expr.type, span=expr.span)
        return build.deref(expr.pointer) if isinstance(expr, ir.Deref) else expr

    return ir.rewrite_expressions(ir.Block(body), change).body if objects else body
