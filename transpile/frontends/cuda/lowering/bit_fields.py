"""Bit-fields, which OpenCL C lacks: the integers that store them, and the shifts and masks that reach them."""

from functools import reduce
from typing import NamedTuple

from transpile import ir
from transpile.frontends.cuda.clang.tree import CType, Node
from transpile.ir import build

_INTEGER_BYTES = (1, 2, 4, 8)


class Bits(NamedTuple):
    """Where a bit-field is in its unit."""

    shift: int
    width: int


class Unit(NamedTuple):
    """The storage of neighbouring bit-fields: an unsigned integer, or bytes where none fits."""

    offset: int
    size: int
    type: ir.Type
    members: list[Node]


class BitField(NamedTuple):
    unit: ir.Expr
    """A place, which reading and writing evaluate several times."""
    bits: Bits
    type: ir.Type


def units(type_: CType, *, union: bool) -> list[Unit]:
    """No unit overlaps another field, which another thread may be writing."""
    taken: list[range] = []
    for other in () if union else type_.fields:
        if not other.cursor.is_bitfield():
            start = other.cursor.get_field_offsetof() // 8
            taken.append(range(start, start + other.type.size))

    def covering(start: int, end: int, members: list[Node]) -> Unit:
        # The declared type is tried first, so that neighbours share one integer.
        for size in (members[-1].type.size, *_INTEGER_BYTES):
            offset = start - start % size
            is_free = not any(max(offset, field.start) < min(offset + size, field.stop) for field in taken)
            if end <= offset + size <= type_.size and is_free:
                return Unit(offset, size, ir.Int(size * 8, signed=False), members)
        return Unit(start, end - start, ir.Array(ir.U8, end - start), members)

    found: list[Unit] = []
    for member in type_.fields:
        if member.name and member.cursor.is_bitfield():
            first = member.cursor.get_field_offsetof()
            unit = covering(first // 8, -(-(first + member.cursor.get_bitfield_width()) // 8), [member])
            while found and (last := found[-1]).offset + last.size > unit.offset:
                end = max(last.offset + last.size, unit.offset + unit.size)
                unit = covering(min(last.offset, unit.offset), end, found.pop().members + unit.members)
            found.append(unit)
    return found


def read(field: BitField) -> ir.Expr:
    word = _word(field)
    parts = [
        _shifted(ir.Op.SHL, _masked(_shifted(ir.Op.SHR, build.convert(place, word), shift), (1 << width) - 1), position)
        for place, (shift, width), position in _pieces(field)
    ]
    value = reduce(lambda low, high: build.binary(ir.Op.OR, low, high), parts)
    if isinstance(field.type, ir.Int) and field.type.signed:
        # Flipping the sign bit and taking it away again extends it.
        sign = _pattern(1 << field.bits.width - 1, word)
        value = build.binary(ir.Op.SUB, build.binary(ir.Op.XOR, value, sign), sign)
    return build.convert(value, field.type, implicit=False)


def write(field: BitField, value: ir.Expr) -> ir.Expr:
    """Yields what the field then holds. A unit of bytes evaluates `value` once for each."""
    word, result = _word(field), read(field)
    value = build.convert(build.convert(value, field.type), word)
    for place, (shift, width), position in _pieces(field):
        ones = (1 << width) - 1
        kept = _masked(build.convert(place, word), ~(ones << shift) % (1 << word.bits))
        fresh = _shifted(ir.Op.SHL, _masked(_shifted(ir.Op.SHR, value, position), ones), shift)
        merged = build.convert(build.binary(ir.Op.OR, kept, fresh), place.type)
        result = ir.Sequence(
            ir.Assign(place, merged, place.type, span=place.span), result, result.type, span=place.span
        )
    return result


def _pieces(field: BitField) -> list[tuple[ir.Expr, Bits, int]]:
    """Each integer that holds some of the field, the bits of it that do, and where those go in the field's value."""
    if not isinstance(field.unit.type, ir.Array):
        return [(field.unit, field.bits, 0)]
    first, end = field.bits.shift, field.bits.shift + field.bits.width
    starts = [first, *range(first // 8 * 8 + 8, end, 8)]
    return [
        (build.index(field.unit, ir.Number(start // 8, ir.I32)), Bits(start % 8, stop - start), start - first)
        for start, stop in zip(starts, [*starts[1:], end], strict=True)
    ]


def _word(field: BitField) -> ir.Int:
    wide = any(isinstance(type_, ir.Int) and type_.bits == 64 for type_ in (field.unit.type, field.type))
    return ir.U64 if wide else ir.U32


def _pattern(bits: int, type_: ir.Type) -> ir.Number:
    return ir.Number(bits, type_, hex(bits))


def _masked(value: ir.Expr, bits: int) -> ir.Expr:
    return build.binary(ir.Op.AND, value, _pattern(bits, value.type))


def _shifted(op: ir.Op, value: ir.Expr, count: int) -> ir.Expr:
    return build.binary(op, value, ir.Number(count, ir.I32)) if count else value
