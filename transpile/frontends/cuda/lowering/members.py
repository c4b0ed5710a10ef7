"""The way from an object to its bases and fields, bit-fields included."""

from __future__ import annotations

from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import CType, Kind, Node
from transpile.frontends.cuda.lowering import bit_fields, classes, expressions, objects, places, sequencing, syntax
from transpile.frontends.cuda.lowering.bit_fields import BitField
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.ir import build


def selected(frame: Frame, node: Node, base: Node | None, owner: CType) -> ir.Expr:
    """The object of class `owner` that `base.`, `base->` or an implicit `this->` selects from."""
    span = frame.span(node)
    if base is None:
        if frame.this is None:
            Unsupported.CONSTRUCT.refuse(span, "`this` cannot be reached here")
        return part_of(frame, *frame.this, owner, span)
    if base.type.is_class:
        return part_of(frame, objects.materialised(frame, base), base.type, owner, span)
    type_ = base.type.element if base.type.is_array else base.type.pointee
    return part_of(frame, build.deref(places.decay(frame, expressions.value(frame, base))), type_, owner, span)


def part_of(frame: Frame, whole: ir.Expr, outer: CType, inner: CType, span: Span) -> ir.Expr:
    """The base or anonymous member of an object that has the class `inner`."""
    for step in path(outer, inner, span):
        whole, outer = slot(frame, whole, outer, step, span), step.type
    return whole


def path(outer: CType, inner: CType, span: Span) -> list[Node]:
    found = list(classes.paths(outer, inner))
    if len(found) != 1:
        Unsupported.HIDDEN.refuse(
            span, f"cannot tell which `{inner.plain.spelling}` in `{outer.plain.spelling}` is meant"
        )
    return found[0]


def slot(frame: Frame, whole: ir.Expr, type_: CType, part: Node | None, span: Span) -> ir.Expr:
    """The storage of a base, field or capture. For a reference that is the pointer, and for a bit-field its unit.

    An empty base and the bits of a `__half` have no field, and are the same storage under another type.
    """
    if found := frame.types.record(type_, span).slots.get(part):
        return places.member(frame, whole, found.name, found.type)
    if part and classes.is_flexible(part):
        Unsupported.TYPE.refuse(span, f"the field `{part.name}` is an array of no fixed length")
    assert part is not None and (classes.is_empty(part.type) or isinstance(whole.type, ir.Half)), part
    return places.viewed_as(frame, whole, frame.types.of(part.type, span))


def access(frame: Frame, node: Node, field: Node) -> ir.Expr | BitField:
    owner, span = field.parent.type, frame.span(node)
    whole = selected(frame, node, syntax.member_base(node), owner)
    if classes.is_flexible(field):
        return _first_item(frame, whole, field, span)
    found = stored(frame, whole, owner, field, span)
    if isinstance(found, BitField):
        return found
    if field.type.is_reference:
        return build.deref(found)
    volatile = field.type.volatile or field.type.innermost.volatile
    return places.viewed_as(frame, found, found.type, volatile=True) if volatile else found


def _first_item(frame: Frame, whole: ir.Expr, field: Node, span: Span) -> ir.Expr:
    """A flexible array is lowered as a pointer, like a parameter that is written as an array."""
    frame.types.require_exact(field.parent.type, span)
    start = places.address(frame, whole)
    assert isinstance(start.type, ir.Pointer)
    first_byte = ir.PointerCast(start, ir.Pointer(ir.I8, const=start.type.const), span=span)
    items = build.binary(ir.Op.ADD, first_byte, ir.Number(field.cursor.get_field_offsetof() // 8, ir.I32))
    wanted = frame.types.pointer_to(field.type.element, span)
    const, volatile = wanted.const or start.type.const, wanted.volatile or start.type.volatile
    return ir.PointerCast(items, replace(wanted, const=const, volatile=volatile), span=span)


def stored(frame: Frame, whole: ir.Expr, owner: CType, part: Node, span: Span) -> ir.Expr | BitField:
    place = slot(frame, whole, owner, part, span)
    held = frame.types.record(owner, span).slots.get(part)
    return BitField(place, held.bits, frame.types.of(part.type, span)) if held and held.bits else place


def bit_field(frame: Frame, node: Node) -> BitField | None:
    """Lower `node` if it names a bit-field."""
    node = syntax.bare(node)
    field = node.referenced if node.kind is Kind.MEMBER_REF_EXPR else None
    if not (field and field.kind is Kind.FIELD_DECL and field.cursor.is_bitfield()):
        return None
    found = access(frame, node, field)
    assert isinstance(found, BitField)
    return found


def pinned(frame: Frame, field: BitField) -> BitField:
    return field._replace(unit=places.pinned(frame, field.unit))


def write_bits(frame: Frame, field: BitField, value: ir.Expr) -> ir.Expr:
    """`field` must be pinned."""
    return bit_fields.write(field, sequencing.saved(frame, value) if isinstance(field.unit.type, ir.Array) else value)
