"""`memcpy` and `memset`, which neither OpenCL nor Metal has."""

import math
from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import address_of, addressed_place, innermost
from transpile.passes.context import Context
from transpile.passes.helpers import Helpers, calls_builtin, change_functions, counting_loop

_BYTES, _CONST_BYTES = ir.Pointer(ir.U8), ir.Pointer(ir.U8, const=True)


def lower_memory_functions(module: ir.Module, context: Context) -> ir.Module:
    """Make each an assignment where it covers one whole variable, and else a loop over bytes.

    Requires: spaces are not yet inferred, so that each loop is copied for the spaces that it is used with.
    """
    helpers, structs = Helpers(module), module.structs_by_name()

    def change(node: ir.Node) -> ir.Node:
        match node:
            case ir.Evaluate(ir.Builtin("memcpy", (to, source, size))) if copy := _copy(to, source, size, structs):
                node = replace(node, expr=copy)
        match node := ir.map_children(node, change):
            case ir.Builtin("memcpy" | "memset" as name, (to, source, size), type_):
                copies = name == "memcpy"
                given = _as(source, _CONST_BYTES) if copies else build.convert(source, ir.U8)
                call = helpers.call(_byte_loop(copies), _as(to, _BYTES), given, build.convert(size, ir.U64))
                return ir.Convert(call, type_) if type_ == ir.VOID else _as(call, type_)
        return node

    return helpers.add_to(
        change_functions(module, calls_builtin("memcpy", "memset"), lambda f: ir.map_children(f, change), ir.Builtin)
    )


def _uncast(pointer: ir.Expr) -> ir.Expr:
    while isinstance(pointer, ir.PointerCast) and isinstance(pointer.operand.type, ir.Pointer):
        pointer = pointer.operand
    return pointer


def _as(pointer: ir.Expr, type_: ir.Type) -> ir.Expr:
    pointer = _uncast(pointer)
    return pointer if pointer.type == type_ else ir.PointerCast(pointer, type_, span=pointer.span)


def _copy(to: ir.Expr, source: ir.Expr, size: ir.Expr, structs: ir.Structs) -> ir.Expr | None:
    """Only objects that are named count: a pointer given to `memcpy` is often not aligned for its type."""
    target, value = _object(to, size, structs), _object(source, size, structs)
    if not target or not value:
        return None
    if all(isinstance(side.type, ir.Int | ir.Float | ir.Half) for side in (target, value)):
        value = value if value.type == target.type else ir.BitCast(value, target.type, span=to.span)
    elif _can_be_seen_as(value, target.type, structs):
        value = _seen_as(value, target.type)
    elif _can_be_seen_as(target, value.type, structs):
        target = _seen_as(target, value.type)
    else:
        return None
    return ir.Assign(target, value, target.type, span=to.span)


def _object(pointer: ir.Expr, size: ir.Expr, structs: ir.Structs) -> ir.Expr | None:
    place = addressed_place(_uncast(pointer))
    return place if place and ir.layout_of(place.type, structs).size == value_of(size) else None


def _is_dense(type_: ir.Type, structs: ir.Structs) -> bool:
    """Whether an assignment copies every bit. It need not copy padding, or all of a `bool`."""
    type_ = innermost(type_)
    if not isinstance(type_, ir.Struct):
        return type_ != ir.BOOL
    parts = [field.type for field in structs[type_.name].fields]
    filled = sum(ir.layout_of(part, structs).size for part in parts) == ir.layout_of(type_, structs).size
    return filled and all(_is_dense(part, structs) for part in parts)


def _can_be_seen_as(place: ir.Expr, type_: ir.Type, structs: ir.Structs) -> bool:
    if isinstance(type_, ir.Array):
        return False
    aligned = _alignment(place, structs) >= ir.layout_of(type_, structs).align
    return place.type == type_ or (aligned and _is_dense(type_, structs))


def _alignment(place: ir.Expr, structs: ir.Structs) -> int:
    match place:
        case ir.Member(base, name) if isinstance(base.type, ir.Struct):
            struct = structs[base.type.name]
            offset = ir.layout_of(base.type, structs).offsets[struct.fields.index(struct.field_named(name))]
            return math.gcd(_alignment(base, structs), offset)
        case ir.Index(base) if isinstance(base.type, ir.Array):
            return math.gcd(_alignment(base, structs), ir.layout_of(place.type, structs).size)
    return ir.layout_of(place.type, structs).align


def _seen_as(place: ir.Expr, type_: ir.Type) -> ir.Expr:
    return place if place.type == type_ else build.deref(ir.PointerCast(address_of(place), ir.Pointer(type_)))


def _byte_loop(copies: bool) -> ir.Function:
    to, size, counter = ir.Variable("to", _BYTES), ir.Variable("size", ir.U64), ir.Variable("i", ir.U64)
    source = ir.Variable("from", _CONST_BYTES) if copies else ir.Variable("value", ir.U8)
    position = build.local(counter)
    byte = build.index(build.local(source), position) if copies else build.local(source)
    loop = counting_loop(counter, build.local(size), build.assign(build.index(build.local(to), position), byte))
    body = (loop, ir.Return(build.local(to)))
    return ir.Function("copy_bytes" if copies else "set_bytes", (to, source, size), _BYTES, body)
