"""Classes as plain structs whose every field is where clang puts it."""

from collections import ChainMap
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from transpile import ir
from transpile.diagnostics import Span
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.frontends.cuda.lowering.tree import CType, Node

_UNIT_BYTES = (1, 2, 4, 8)


class Bits(NamedTuple):
    """Where a bit-field is in the unsigned field that stores it."""

    shift: int
    width: int


class Slot(NamedTuple):
    """The field that holds a base, a member or a capture."""

    name: str
    type: ir.Type
    bits: Bits | None = None


@dataclass
class Record:
    type: ir.Type
    slots: dict[Node | None, Slot] = field(default_factory=dict)
    """By base, field or captured variable; None is a closure's `this`. Empty bases have no slot."""
    exact: bool = True
    """Whether the layout is CUDA's. If not, the type works only for objects whose bytes nobody looks at."""


class Placed(NamedTuple):
    field: ir.Field
    offset: int


class BitUnit(NamedTuple):
    offset: int
    size: int
    members: list[Node]


def bit_units(type_: CType, *, union: bool, span: Span) -> list[BitUnit]:
    """Unsigned integers that hold the bit-fields and overlap no other field, which another thread may be writing."""
    taken: set[int] = set()
    for other in () if union else type_.fields:
        if not other.cursor.is_bitfield():
            start = other.cursor.get_field_offsetof() // 8
            taken.update(range(start, start + other.type.size))
    units: list[BitUnit] = []
    for member in type_.fields:
        if not (member.name and member.cursor.is_bitfield()):
            continue
        first = member.cursor.get_field_offsetof()
        start, end = first // 8, -(-(first + member.cursor.get_bitfield_width()) // 8)
        members = [member]
        while True:
            # The declared type is tried first, so that neighbours share one field.
            fits = (
                (offset, size)
                for size in (member.type.size, *_UNIT_BYTES)
                for offset in (start - start % size, start)
                if end <= offset + size <= type_.size and taken.isdisjoint(range(offset, offset + size))
            )
            offset, size = next(fits, None) or Unsupported.LAYOUT.refuse(
                span, f"the bit-field `{member.name}` fits in no integer of its own"
            )
            if not units or units[-1].offset + units[-1].size <= offset:
                break
            previous = units.pop()
            start, end = min(start, previous.offset), max(end, previous.offset + previous.size)
            members = previous.members + members
        units.append(BitUnit(offset, size, members))
    return units


def matching_layout(
    struct: ir.StructDef, placed: list[Placed], type_: CType, structs: dict[str, ir.StructDef]
) -> ir.StructDef | None:
    """The plainest form of `struct` that has the class's offsets, size and alignment, if there is one."""
    for packed in (False, True):
        fields: list[ir.Field] = []
        offsets: dict[int, int] = {}
        end = 0
        for member, offset in placed:
            size, align, _ = ir.layout_of(member.type, structs)
            if not struct.union and ir.round_up(end, 1 if packed else align) < offset:
                raised = min(offset & -offset, type_.align)
                if ir.round_up(end, raised) == offset:
                    member = replace(member, align=raised)
                else:
                    fields.append(_padding(end, offset))
            offsets[len(fields)] = offset
            fields.append(member)
            end = max(end, offset + size)
        if ir.round_up(end, type_.align) < type_.size:
            fields.append(_padding(0 if struct.union else end, type_.size))
        candidate = replace(struct, fields=tuple(fields), packed=packed)
        if _layout(candidate, structs).align < type_.align:
            candidate = replace(candidate, align=type_.align)
        layout = _layout(candidate, structs)
        if layout[:2] == (type_.size, type_.align) and all(layout.offsets[i] == at for i, at in offsets.items()):
            return candidate
    return None


def _padding(start: int, end: int) -> ir.Field:
    return ir.Field(f"padding_{start}", ir.Array(ir.U8, end - start))


def _layout(struct: ir.StructDef, structs: dict[str, ir.StructDef]) -> ir.Layout:
    return ir.layout_of(ir.Struct(struct.name), ChainMap({struct.name: struct}, structs))
