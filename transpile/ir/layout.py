"""Sizes, alignments and offsets, as CUDA has them."""

from collections.abc import Mapping
from typing import NamedTuple, assert_never

from transpile.ir import types as t

Structs = Mapping[str, t.StructDef]


class Layout(NamedTuple):
    size: int
    align: int
    offsets: tuple[int, ...] = ()
    """Of a struct's fields."""


def layout_of(type_: t.Type, structs: Structs) -> Layout:
    match type_:
        case t.Void() | t.Bool():
            return Layout(1, 1)
        case t.Int(bits) | t.Float(bits):
            return Layout(bits // 8, bits // 8)
        case t.Half():
            return Layout(2, 2)
        case t.Pointer():
            return Layout(8, 8)
        case t.Vector(element, count):
            size = layout_of(element, structs).size
            return Layout(size * count, size if count == 3 else min(size * count, 16))
        case t.Array(element, count):
            item = layout_of(element, structs)
            return Layout(item.size * (count or 0), item.align)
        case t.Struct(name):
            return _struct_layout(structs[name], structs)
        case t.NativeType(_, size, align):
            return Layout(size, align)
        case _:
            assert_never(type_)


def round_up(size: int, align: int) -> int:
    return -(-size // align) * align


def _struct_layout(struct: t.StructDef, structs: Structs) -> Layout:
    end, align, offsets = 0, max(struct.align, 1), []
    for field in struct.fields:
        own = layout_of(field.type, structs)
        field_align = max(1 if struct.packed else own.align, field.align)
        offset = 0 if struct.union else round_up(end, field_align)
        offsets.append(offset)
        end, align = max(end, offset + own.size), max(align, field_align)
    return Layout(round_up(max(end, 1), align), align, tuple(offsets))
