"""Classes as plain structs whose every field is where clang puts it."""

from collections import ChainMap
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from transpile import ir
from transpile.frontends.cuda.clang.tree import CType, Node
from transpile.frontends.cuda.lowering.bit_fields import Bits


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
