"""Describes a module variable to the host: its bytes' layout, and what they hold at first."""

import struct
from collections.abc import Iterable
from itertools import count

from transpile import ir
from transpile.core.diagnostics import refuse
from transpile.core.program import DataField, DataType
from transpile.ir.constants import value_of

_MOST_PADDING = 64 << 10
_MOST_BYTES = 16 << 20


def data_type(type_: ir.Type, structs: ir.Structs) -> DataType:
    size, align, _ = ir.layout_of(type_, structs)
    match type_:
        case ir.Bool():
            return DataType("bool", size, align)
        case ir.Int(_, signed):
            return DataType("int" if signed else "uint", size, align)
        case ir.Half(brain=True):
            return DataType("bfloat", size, align)
        case ir.Float() | ir.Half():
            return DataType("float", size, align)
        case ir.Array(element, length):
            return DataType("array", size, align, element=data_type(element, structs), count=length or 0)
        case ir.Vector() | ir.Struct():
            union = isinstance(type_, ir.Struct) and structs[type_.name].union
            fields = tuple(DataField(name, at, data_type(part, structs)) for name, at, part in _parts(type_, structs))
            return DataType("union" if union else "struct", size, align, fields=fields)
        case _:
            return DataType("pointer", size, align, element=DataType("void", 1, 1))


def initial_bytes(init: ir.Expr, structs: ir.Structs) -> bytes | None:
    """As `DeviceVariable.initial` has them."""
    data, size = _leading_bytes(init, structs), ir.layout_of(init.type, structs).size
    if not data:
        return None
    return data.ljust(size, b"\0") if size - len(data) <= _MOST_PADDING else data


def _leading_bytes(init: ir.Expr, structs: ir.Structs) -> bytes:
    """Up to the last that is not zero."""
    size = ir.layout_of(init.type, structs).size
    match init:
        case ir.Construct(items, ir.Array() | ir.Vector() | ir.Struct() as type_):
            data = bytearray()
            for item, offset in zip(items, _offsets(type_, structs), strict=False):
                if part := _leading_bytes(item, structs):
                    if offset > _MOST_BYTES:
                        message = f"this initializer sets bytes past the first {_MOST_BYTES >> 20} MiB of its variable"
                        refuse("E0410", init.span, message, "set it from the host")
                    data += bytes(offset - len(data)) + part
            return bytes(data)
        case ir.BitCast(operand):
            return _leading_bytes(operand, structs)
    value = value_of(init)
    if value is None:
        hint = "give it a number, or set it from the host"
        refuse("E0410", init.span, "this initial value cannot be put in a buffer", hint)
    if isinstance(init.type, ir.Float):
        return struct.pack("<f" if size == 4 else "<d", value).rstrip(b"\0")
    return int(value).to_bytes(size, "little", signed=value < 0).rstrip(b"\0")


def _offsets(type_: ir.Array | ir.Vector | ir.Struct, structs: ir.Structs) -> Iterable[int]:
    if isinstance(type_, ir.Array):
        return count(0, ir.layout_of(type_.element, structs).size)
    return [offset for _, offset, _ in _parts(type_, structs)]


def _parts(type_: ir.Vector | ir.Struct, structs: ir.Structs) -> list[tuple[str, int, ir.Type]]:
    if isinstance(type_, ir.Vector):
        step = ir.layout_of(type_.element, structs).size
        return [(name, i * step, type_.element) for i, name in enumerate(type_.components)]
    placed = zip(structs[type_.name].fields, ir.layout_of(type_, structs).offsets, strict=True)
    return [(field.name, offset, field.type) for field, offset in placed]
