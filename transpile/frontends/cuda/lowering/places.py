"""Addresses of, parts of and stores into IR places."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from transpile import ir
from transpile.frontends.cuda.lowering import effects, sequencing
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.ir import build
from transpile.ir.validate import is_place

MAX_CONSTANT_DEPTH = 32
"""A longer chain counts as computed, so that asking at each of its operators takes linear time in all."""

NOTHING = ir.Convert(ir.Number(0, ir.I32), ir.VOID)
"""A `void` expression with no effect."""


def is_constant(expr: ir.Expr, depth: int = MAX_CONSTANT_DEPTH) -> bool:
    """Whether it is a scalar made of literals and named constants alone."""
    match expr:
        case ir.Number() | ir.Constant() | ir.SizeOf():
            return True
        case ir.Binary(_, left, right) if depth:
            return is_constant(right, depth - 1) and is_constant(left, depth - 1)
        case ir.Unary(_, operand) | ir.Convert(operand):
            return expr.type != ir.VOID and is_constant(operand, depth)
        case ir.Select(condition, then, otherwise) if depth:
            return all(is_constant(part, depth - 1) for part in (condition, then, otherwise))
        case _:
            return False


def is_simple(expr: ir.Expr) -> bool:
    """Whether it can be written twice or left out, at no cost in meaning, time or legibility."""
    match expr:
        case ir.Local() | ir.Global() | ir.ThreadIndex() | ir.Number() | ir.Constant() | ir.Text():
            return True
        case ir.Member(inner) | ir.AddressOf(inner) | ir.Decay(inner) | ir.Deref(inner) | ir.Convert(inner):
            return is_simple(inner)
        case ir.Index(base, index):
            return is_simple(base) and is_simple(index)
        case ir.Construct(items):
            return all(map(is_simple, items))
        case _:
            return is_constant(expr)


def member(frame: Frame, base: ir.Expr, name: str, type_: ir.Type) -> ir.Expr:
    """Of an object that is being written out, such as `threadIdx`, only that member is left."""
    union = isinstance(base.type, ir.Struct) and frame.types.structs[base.type.name].union
    if isinstance(base, ir.Construct) and not union and not isinstance(type_, ir.Array) and is_simple(base):
        position = list(frame.types.fields(base.type)).index(name)
        return base.items[position] if position < len(base.items) else build.zero(type_)
    return ir.Member(base, name, type_, span=base.span)


def element(array: ir.Expr, position: int) -> ir.Expr:
    return build.index(array, ir.Number(position, ir.I32))


def place_of(frame: Frame, expr: ir.Expr, name: str = "value") -> ir.Expr:
    """The object that a C++ glvalue denotes, where the IR has only a value. Any other value goes into a temporary."""
    match expr:
        case _ if is_place(expr):
            return expr
        case ir.Member(base) | ir.Index(base):
            return replace(expr, base=place_of(frame, base, name))
        case ir.Sequence(first, second):
            sequencing.discard(frame, first)
            return place_of(frame, second, name)
        case ir.Assign(target) | ir.Update(target=target) | ir.Step(target, prefix=True):
            target = pinned(frame, target)
            sequencing.discard(frame, replace(expr, target=target))
            return target
        case ir.Select(condition, then, otherwise) if is_object(expr):
            arms = (lambda: address(frame, then), lambda: address(frame, otherwise))
            return build.deref(sequencing.choose(frame, condition, *arms))
        case _:
            return frame.temporary(name, expr)


def is_object(expr: ir.Expr) -> bool:
    """Whether `place_of` would take it for an object that exists."""
    if isinstance(expr, ir.Select):
        return is_object(expr.then) and is_object(expr.otherwise)
    if isinstance(expr, ir.Member) and not is_place(expr):
        return is_object(expr.base)
    return is_place(expr) or isinstance(expr, ir.Write | ir.Sequence | ir.Constant)


def pinned(frame: Frame, place: ir.Expr) -> ir.Expr:
    """The same place in a form that can be used repeatedly, with stores into it in between."""
    location = frame.effects.of(locate(frame, place))
    stored = effects.Effects(writes=frozenset({effects.region(place)}))
    if location.writes or frame.effects.conflict(location, stored):
        return build.deref(frame.temporary("target", address(frame, place)))
    return place


def locate(frame: Frame, expr: ir.Expr) -> ir.Expr:
    """An address that only stands for its place until it is dereferenced, so does not expose it."""
    place = place_of(frame, expr)
    if isinstance(place, ir.Deref):
        return place.pointer
    return ir.AddressOf(place, pointer_into(frame, place, place.type), span=place.span)


def address(frame: Frame, expr: ir.Expr, name: str = "value") -> ir.Expr:
    place = place_of(frame, expr, name)
    frame.effects.exposed.add(effects.region(place))
    return locate(frame, place)


def decay(frame: Frame, expr: ir.Expr) -> ir.Expr:
    """An array as a pointer; anything else as it is."""
    if not isinstance(expr.type, ir.Array):
        return expr
    array = place_of(frame, expr, "items")
    frame.effects.exposed.add(effects.region(array))
    return ir.Decay(array, pointer_into(frame, array, expr.type.element), span=array.span)


def viewed_as(frame: Frame, expr: ir.Expr, type_: ir.Type, *, volatile: bool = False) -> ir.Expr:
    """The same storage as another type."""
    pointer = address(frame, expr)
    assert isinstance(pointer.type, ir.Pointer)
    view = ir.Pointer(type_, const=pointer.type.const, volatile=volatile or pointer.type.volatile)
    return build.deref(pointer if view == pointer.type else ir.PointerCast(pointer, view, span=pointer.span))


def pointer_into(frame: Frame, place: ir.Expr, pointee: ir.Type) -> ir.Pointer:
    """The type of a pointer into a place, with the place's qualifiers."""
    holder: ir.Variable | ir.Pointer
    match place:
        case ir.Local(name):
            holder = frame.variables[name]
        case ir.Global(name):
            holder = frame.module.variables[name].variable
        case ir.Deref(pointer) | ir.Index(pointer) if isinstance(pointer.type, ir.Pointer):
            holder = pointer.type
        case _:
            assert isinstance(place, ir.Index | ir.Member), place
            return pointer_into(frame, place.base, pointee)
    return ir.Pointer(pointee, const=holder.const, volatile=holder.volatile)


def store(frame: Frame, place: ir.Expr, value: ir.Expr) -> None:
    """Also of arrays, which C cannot assign."""
    if value is place:
        return
    if not isinstance(place.type, ir.Array):
        frame.emit(build.assign(place, value))
        return
    zero = build.zero(place.type.element)
    if isinstance(value, ir.Construct):
        for position, item in enumerate(value.items):
            store(frame, element(place, position), item)
        each_element(frame, place, lambda i: store(frame, build.index(place, i), zero), start=len(value.items))
    else:
        each_element(frame, place, lambda i: store(frame, build.index(place, i), build.index(value, i)))


def each_element(frame: Frame, array: ir.Expr, act: Callable[[ir.Expr], object], start: int = 0) -> None:
    """Emit a loop over an array's indices, unless it would do nothing."""
    assert isinstance(array.type, ir.Array) and array.type.count is not None
    if start >= array.type.count:
        return
    counter = frame.invent("i", ir.I32, array.span)
    index = build.local(counter)
    with frame.capture() as body:
        act(index)
    if body:
        init = (ir.Declare(counter, ir.Number(start, ir.I32)),)
        more, step = build.binary(ir.Op.LT, index, length(array.type)), ir.Step(index, 1, True, ir.I32)
        frame.emit(ir.For(init, more, step, tuple(body), span=array.span))


def length(array: ir.Array) -> ir.Expr:
    return array.extent if array.extent and array.extent.type == ir.I32 else ir.Number(array.count or 0, ir.I32)


def as_items(array: ir.Expr) -> ir.Expr:
    """An array in the only form that can be part of a `Construct`."""
    if not isinstance(array.type, ir.Array) or isinstance(array, ir.Construct):
        return array
    items = (as_items(element(array, position)) for position in range(array.type.count or 0))
    return ir.Construct(tuple(items), array.type, span=array.span)


def mentions(name: str, *nodes: ir.Node) -> bool:
    return any(node.name == name for node in ir.find(ir.Local, *nodes))
