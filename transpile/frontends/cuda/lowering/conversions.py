"""Casts, the implicit conversions that clang shows, and those inside braces that it does not."""

from __future__ import annotations

from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import (
    classes,
    constants,
    expressions,
    members,
    objects,
    places,
    sequencing,
    syntax,
)
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.types import alike
from transpile.ir import build
from transpile.ir.build import unrestricted

_ADDRESSES = (TypeKind.LONG, TypeKind.ULONG, TypeKind.LONGLONG, TypeKind.ULONGLONG)
_NUMBERS = ir.Bool | ir.Int | ir.Float


def convert(frame: Frame, value: ir.Expr, type_: ir.Type, *, implicit: bool = True) -> ir.Expr:
    """Between the IR's own types."""
    if isinstance(type_, ir.Pointer | ir.Bool | ir.Int):
        value = places.decay(frame, value)
    source, span = value.type, value.span
    if isinstance(source, ir.Pointer) and isinstance(type_, ir.Pointer):
        if isinstance(value, ir.PointerCast) and source.pointee in frame.types.empty and not alike(source, type_):
            return convert(frame, value.operand, type_)
        requalified = not implicit and (source.const, source.volatile) != (type_.const, type_.volatile)
        if alike(source, type_) and not requalified:
            return value
    elif alike(source, type_):
        return value
    if (isinstance(type_, ir.Pointer) or isinstance(source, ir.Pointer)) and type_ != ir.VOID and _is_null(value):
        return ir.Number(0, unrestricted(type_), span=span)
    if isinstance(source, _NUMBERS) and isinstance(type_, _NUMBERS):
        return ir.Convert(value, type_, implicit, span=span)
    if type_ == ir.VOID or (type_ == ir.BOOL and isinstance(source, ir.Pointer)):
        return ir.Convert(value, type_, implicit, span=span)
    if isinstance(source, ir.Pointer | ir.Int) and isinstance(type_, ir.Pointer | ir.Int):
        return ir.PointerCast(value, unrestricted(type_), span=span)
    Unsupported.CONSTRUCT.refuse(span, "this conversion is not supported")


def _is_null(value: ir.Expr) -> bool:
    return _is_null(value.value) if isinstance(value, ir.Constant) else isinstance(value, ir.Number) and not value.value


def implicit(frame: Frame, node: Node, operand: Node) -> ir.Expr:
    source, target = operand.type, node.type
    if source.plain is target.plain:
        return expressions.value(frame, operand)
    if target.is_class:
        return _to_class(frame, node, operand)
    value = expressions.value(frame, operand)
    if target.is_array:
        # Either an array that gains `const`, or a pointer whose type was written as an array.
        return value
    return _between_values(frame, value, source, target, frame.span(node), implicit=True)


def explicit(frame: Frame, node: Node) -> ir.Expr:
    operand, target, span = node.operands[-1], node.type, frame.span(node)
    reinterprets = node.kind is Kind.CXX_REINTERPRET_CAST_EXPR
    if syntax.casts_reference(node):
        return _cast_object(frame, expressions.value(frame, operand), operand.type, target, span, reinterprets)
    if target.is_class:
        return (
            expressions.value(frame, operand) if operand.type.plain is target.plain else _to_class(frame, node, operand)
        )
    # The cast's own conversion shows as an implicit one inside it.
    while (
        (inner := syntax.implicit_operand(operand)) and operand.type.plain is target.plain and not inner.type.is_class
    ):
        operand = inner
    value = expressions.value(frame, operand)
    if reinterprets or not _classes_pointed_to(operand.type, target):
        _require_visible_bytes(frame, operand.type, target, span)
        wanted = constants.as_declared(frame, node, frame.types.of_parameter(target, span))
        return convert(frame, value, wanted, implicit=False)
    return _between_values(frame, value, operand.type, target, span, implicit=False)


def bit_cast(frame: Frame, node: Node) -> ir.Expr:
    value, type_ = expressions.value(frame, node.operands[-1]), frame.type(node)
    if all(isinstance(side, ir.Int | ir.Float | ir.Half | ir.Vector) for side in (value.type, type_)):
        return ir.BitCast(value, type_, span=frame.span(node))
    for side in (node, node.operands[-1]):
        frame.types.require_exact(side.type, frame.span(node))
    result = frame.storage("result", type_, frame.span(node))
    copy_bytes(frame, result, value)
    return result


def copy_bytes(frame: Frame, target: ir.Expr, source: ir.Expr) -> None:
    size = ir.SizeOf(target.type, frame.types.layout(target.type).size)
    pointers = places.address(frame, target), places.address(frame, source)
    sequencing.discard(frame, ir.Builtin("memcpy", (*pointers, size), ir.Pointer(ir.VOID), span=target.span))


def _to_class(frame: Frame, node: Node, operand: Node) -> ir.Expr:
    span = frame.span(node)
    if operand.type.is_array and node.type.declaration.name == "initializer_list":
        if classes.needs_destruction(operand.type):
            Unsupported.LIFETIME.refuse(span, "an `initializer_list` holds objects that have destructors")
        first = places.decay(frame, expressions.value(frame, operand))
        count = ir.Number(operand.type.count or 0, frame.type(node.type.fields[1]))
        return ir.Construct((first, count), frame.type(node), span=span)
    return members.part_of(frame, objects.materialised(frame, operand), operand.type, node.type, span)


def _between_values(
    frame: Frame, value: ir.Expr, source: CType, target: CType, span: Span, *, implicit: bool
) -> ir.Expr:
    if pair := _classes_pointed_to(source, target):
        pointer = places.decay(frame, value)
        if _offset(frame, *pair, span) and not isinstance(pointer, ir.AddressOf | ir.Decay):
            # A null pointer stays null.
            pointer = pointer if places.is_simple(pointer) else sequencing.saved(frame, pointer)
            moved = places.address(frame, _cast_object(frame, build.deref(pointer), *pair, span))
            return ir.Select(build.convert(pointer, ir.BOOL), moved, build.zero(moved.type), moved.type, span=span)
        return places.address(frame, _cast_object(frame, build.deref(pointer), *pair, span))
    if implicit:
        _require_visible_bytes(frame, source, target, span)
    return convert(frame, value, frame.types.of(target, span), implicit=implicit)


def _classes_pointed_to(source: CType, target: CType) -> tuple[CType, CType] | None:
    """The two classes, if these are pointers to a base and to a class derived from it."""
    if target.kind is not TypeKind.POINTER or not (source.kind is TypeKind.POINTER or source.is_array):
        return None
    pair = source.element if source.is_array else source.pointee, target.pointee
    return pair if pair[0].plain is not pair[1].plain and _are_related(*pair) else None


def _are_related(one: CType, other: CType) -> bool:
    return classes.derives_from(one, other) or classes.derives_from(other, one)


def _require_visible_bytes(frame: Frame, source: CType, target: CType, span: Span) -> None:
    if source.kind is target.kind is TypeKind.MEMBERPOINTER and source.owner is not target.owner:
        Unsupported.CONSTRUCT.refuse(span, "a pointer to a member cannot be converted to one of another class")
    if target.kind is TypeKind.POINTER and source.kind in _ADDRESSES and classes.is_polymorphic(target.pointee):
        frame.types.require_exact(target.pointee, span)
    if source.kind is target.kind is TypeKind.POINTER and source.pointee.plain is not target.pointee.plain:
        frame.types.require_exact(source.pointee, span)
        frame.types.require_exact(target.pointee, span)


def _cast_object(
    frame: Frame, whole: ir.Expr, source: CType, target: CType, span: Span, reinterprets: bool = False
) -> ir.Expr:
    """An object as another type: one of its bases, the class derived from it, or just its bytes."""
    type_ = frame.types.of(target, span)
    if source.plain is target.plain and source.const <= target.const and source.volatile == target.volatile:
        return whole
    related = source.plain is not target.plain and not reinterprets and _are_related(source, target)
    if related and classes.derives_from(source, target):
        return members.part_of(frame, whole, source, target, span)
    pointer = places.address(frame, whole)
    assert isinstance(pointer.type, ir.Pointer)
    view = frame.types.pointer_to(target, span)
    if source.plain is not target.plain:
        view = replace(view, const=view.const or pointer.type.const)
        if not related:
            frame.types.require_exact(source, span)
            frame.types.require_exact(target, span)
        elif offset := _offset(frame, source, target, span):
            first_byte = ir.PointerCast(pointer, replace(view, pointee=ir.I8), span=span)
            pointer = build.binary(ir.Op.SUB, first_byte, ir.Number(offset, ir.I32))
    return ir.Deref(ir.PointerCast(pointer, view, span=span), type_, span=span)


def _offset(frame: Frame, one: CType, other: CType, span: Span) -> int:
    """Where the base of the two starts in the port's struct for the derived class."""
    outer, inner = (one, other) if classes.derives_from(one, other) else (other, one)
    total = 0
    for step in members.path(outer, inner, span):
        record = frame.types.record(outer, span)
        if step in record.slots:
            names = list(frame.types.fields(record.type))
            total += frame.types.layout(record.type).offsets[names.index(record.slots[step].name)]
        outer = step.type
    return total


def standard(frame: Frame, value: ir.Expr, source: CType, target: CType, span: Span) -> ir.Expr:
    """An implicit conversion between types that are not classes."""
    if target.is_array:
        return convert(frame, value, frame.types.of_parameter(target, span))
    return _between_values(frame, value, source, target, span, implicit=True)
