"""Pointers to fields. Each is one more than the field's offset, so that zero is null."""

from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import Node
from transpile.frontends.cuda.lowering import expressions, members, places, sequencing
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.types import FIELD_POSITION
from transpile.ir import build


def position_of(frame: Frame, field: Node, span: Span) -> ir.Expr:
    """`&Class::field`."""
    record = frame.types.record(field.parent.type, span)
    if field.parent.cursor.is_anonymous_record_decl() or not isinstance(record.type, ir.Struct | ir.Vector):
        Unsupported.CONSTRUCT.refuse(span, f"a pointer to the member `{field.name}` is not supported")
    names = list(frame.types.fields(record.type))
    index, layout = names.index(record.slots[field].name), frame.types.layout(record.type)
    offset = layout.offsets[index] if isinstance(record.type, ir.Struct) else index * field.type.size
    name = f"{frame.module.naming.of_class(field.parent)}_{field.name}_member"
    return frame.module.constant(name, ir.Number(offset + 1, FIELD_POSITION), defined_at=span)


def access(frame: Frame, node: Node) -> ir.Expr:
    """`object.*field` and `pointer->*field`."""
    (base, field), span = node.operands, frame.span(node)
    owner = field.type.owner
    pointer, position = sequencing.in_order(
        frame,
        (
            lambda: places.locate(frame, members.selected(frame, node, base, owner)),
            lambda: expressions.value(frame, field),
        ),
    )
    whole = build.deref(pointer)
    for known in owner.fields if isinstance(position, ir.Constant) else ():
        is_alike = known.type.plain is node.type.plain and not known.cursor.is_bitfield() and not node.type.volatile
        if is_alike and position == position_of(frame, known, span):
            return members.slot(frame, whole, owner, known, span)
    start = places.address(frame, whole)
    assert isinstance(start.type, ir.Pointer)
    first_byte = ir.PointerCast(start, replace(start.type, pointee=ir.I8, restrict=False), span=span)
    offset = build.binary(ir.Op.SUB, position, ir.Number(1, FIELD_POSITION))
    wanted = frame.types.pointer_to(node.type, span)
    found = ir.PointerCast(build.binary(ir.Op.ADD, first_byte, offset), wanted, span=span)
    return build.deref(found)
