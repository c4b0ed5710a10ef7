"""Describes a module variable to the host: its bytes' layout, and what they hold at first."""

import struct

from transpile import ir
from transpile.core.diagnostics import refuse
from transpile.core.program import DataField, DataType
from transpile.ir.constants import value_of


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
        case ir.Array(element, count):
            return DataType("array", size, align, element=data_type(element, structs), count=count or 0)
        case ir.Vector() | ir.Struct():
            union = isinstance(type_, ir.Struct) and structs[type_.name].union
            fields = tuple(DataField(name, at, data_type(part, structs)) for name, at, part in _parts(type_, structs))
            return DataType("union" if union else "struct", size, align, fields=fields)
        case _:
            return DataType("pointer", size, align, element=DataType("void", 1, 1))


def initial_bytes(init: ir.Expr, structs: ir.Structs) -> bytes:
    size = ir.layout_of(init.type, structs).size
    match init:
        case ir.Construct(items, ir.Array()):
            return b"".join(initial_bytes(item, structs) for item in items).ljust(size, b"\0")
        case ir.Construct(items, ir.Vector() | ir.Struct() as type_):
            data = b""
            for item, (_, offset, _) in zip(items, _parts(type_, structs), strict=False):
                data = data.ljust(offset, b"\0") + initial_bytes(item, structs)
            return data.ljust(size, b"\0")
        case ir.BitCast(operand):
            return initial_bytes(operand, structs)
    value = value_of(init)
    if value is None:
        hint = "give it a number, or set it from the host"
        refuse("E0410", init.span, "this initial value cannot be put in a buffer", hint)
    if isinstance(init.type, ir.Float):
        return struct.pack("<f" if size == 4 else "<d", value)
    return int(value).to_bytes(size, "little", signed=value < 0)


def _parts(type_: ir.Vector | ir.Struct, structs: ir.Structs) -> list[tuple[str, int, ir.Type]]:
    if isinstance(type_, ir.Vector):
        step = ir.layout_of(type_.element, structs).size
        return [(name, i * step, type_.element) for i, name in enumerate(type_.components)]
    placed = zip(structs[type_.name].fields, ir.layout_of(type_, structs).offsets, strict=True)
    return [(field.name, offset, field.type) for field, offset in placed]
