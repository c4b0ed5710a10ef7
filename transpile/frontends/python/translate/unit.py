"""The module that one file's kernels are translated into: its functions, structs, constants and tables."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from transpile import ir
from transpile.core.diagnostics import NOWHERE, Refused, Span, refuse
from transpile.core.frozen import frozen
from transpile.frontends.python import types as t
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.data_types import item_names
from transpile.frontends.python.script.objects import Found, Function
from transpile.frontends.python.tidy.roles import Roles
from transpile.frontends.python.translate.values import Definition
from transpile.ir import build

CallKey = tuple[Function, tuple[t.Type, ...], tuple[Definition, ...]]


@frozen
class Compiled:
    """A device function, translated for one set of argument types."""

    name: str
    returns: t.Type
    has_effects: bool
    stops: bool
    """It can raise, which stops its thread, and takes a pointer to the flag that says so."""
    result: Definition
    """What its callers see of how the result was made."""


@dataclass(slots=True)
class Unit:
    assumptions: Assumptions
    names: build.Names = field(default_factory=build.Names)
    roles: Roles = field(default_factory=Roles)
    functions: list[ir.Function] = field(default_factory=list)
    compiled: dict[CallKey, Compiled | Refused] = field(default_factory=dict)
    variants: dict[object, Compiled] = field(default_factory=dict)
    """Calls that differ in their constants, but drop the same branches, share one translation."""
    open_calls: list[tuple[Function, tuple[t.Type, ...]]] = field(default_factory=list)
    """Those that are being translated."""
    structs: dict[object, ir.StructDef] = field(default_factory=dict)
    variables: dict[object, ir.ModuleVariable] = field(default_factory=dict)
    constants: dict[object, ir.Constant] = field(default_factory=dict)
    only_infers: bool = False
    """Only the types are wanted, so those of `cupyx.jit`'s halves must stay, though they are computed as floats."""
    widened_halves: bool = False

    def module(self) -> ir.Module:
        return ir.Module(tuple(self.functions), tuple(self.structs.values()), tuple(self.variables.values()))

    def ir_type(self, type_: t.Element, span: Span = NOWHERE) -> ir.Type:
        if isinstance(type_, t.Record):
            if type_ not in self.structs:
                self.structs[type_] = self._record(type_, span)
            return ir.Struct(self.structs[type_].name)
        match type_.kind:
            case "b":
                return ir.BOOL
            case "f":
                return ir.F16 if type_ == t.F16 else ir.Float(type_.bits)
            case "c":
                return self.struct(str(type_), dict.fromkeys(("real", "imag"), self.ir_type(type_.part)))
        return ir.Int(type_.bits, type_.kind == "i")

    def tuple_struct(self, type_: t.Tuple) -> ir.Struct:
        """For a tuple of numbers that the host passes."""
        types = (
            self.tuple_struct(item) if isinstance(item, t.Tuple) else self.ir_type(item)
            for item in type_.items
            if isinstance(item, t.Tuple | t.Number)
        )
        return self.struct(tuple_name(type_), dict(zip(item_names(type_), types, strict=True)))

    def struct(self, name: str, fields: dict[str, ir.Type]) -> ir.Struct:
        key = (name, *fields.items())
        if key not in self.structs:
            members = tuple(ir.Field(*entry) for entry in fields.items())
            self.structs[key] = ir.StructDef(self.names.fresh(name), members)
        return ir.Struct(self.structs[key].name)

    def number(self, value: Any, type_: t.Number, text: str = "") -> ir.Expr:
        """A literal. A 64-bit integer that is small is an `int` converted, which reads better and narrows freely."""
        target = self.ir_type(type_)
        if type_.kind == "c":
            parts = complex(value).real, complex(value).imag
            return ir.Construct(tuple(self.number(part, type_.part) for part in parts), target)
        if type_.kind == "f":
            with np.errstate(all="ignore"):
                rounded = type_.numpy.type(value)
            if type_ == t.F16:
                return ir.BitCast(ir.Number(int(rounded.view(np.uint16)), ir.U16), target)
            return ir.Number(float(rounded), target, str(rounded) if math.isfinite(rounded) and not text else text)
        if type_ == t.I64 and abs(int(value)) < 1 << 31:
            return ir.Convert(ir.Number(int(value), ir.I32, text), target)
        return ir.Number(int(value), target, text)

    def named_number(self, name: str, found: Found, type_: t.Number) -> ir.Expr:
        """A module's constant, which the port keeps by name."""
        literal = self.number(found.value, type_)
        inner = literal.operand if isinstance(literal, ir.Convert) else literal
        if not isinstance(inner, ir.Number):
            return literal
        key = (name, repr(inner.value), inner.type)
        if key not in self.constants:
            self.constants[key] = ir.Constant(self.names.fresh(name), inner, inner.type, found.comment, found.span)
        return build.convert(self.constants[key], literal.type)

    def table(self, name: str, found: Found) -> ir.Global:
        """A global array, as constant memory."""
        array = np.asarray(found.value)
        key = (name, array.dtype, array.shape, array.tobytes())
        if key not in self.variables:
            init = self._contents(array, found.span)
            variable = ir.Variable(self.names.fresh(name), init.type, ir.Space.CONSTANT, const=True, span=found.span)
            self.variables[key] = ir.ModuleVariable(variable, init, comment=found.comment, span=found.span)
        return ir.Global(self.variables[key].variable.name, self.variables[key].variable.type)

    def _contents(self, value: Any, span: Span) -> ir.Expr:
        if value.ndim:
            items = tuple(self._contents(item, span) for item in value)
            return ir.Construct(items, ir.Array(items[0].type, len(items)))
        element = t.element_of(value.dtype)
        if isinstance(element, t.Number):
            return self.number(value, element)
        struct = self.ir_type(element, span)
        fields = self.structs[element].fields
        given = {field_name(name): value[name] for name in value.dtype.names}
        parts = (self._contents(given[f.name], span) if f.name in given else build.zero(f.type) for f in fields)
        return ir.Construct(tuple(parts), struct)

    def _record(self, record: t.Record, span: Span) -> ir.StructDef:
        """A plain struct where C lays it out as NumPy does, or else a packed one with the gaps spelled out."""
        plain: list[ir.Field] = []
        padded: list[ir.Field] = []
        entries = sorted((record.numpy.fields or {}).items(), key=lambda entry: entry[1][1])
        end = 0

        def pad(offset: int) -> None:
            if offset < end:
                refuse("E0605", span, f"the fields of `{record}` overlap", "give each field bytes of its own")
            if offset > end:
                padded.append(ir.Field(f"padding{end}", ir.Array(ir.U8, offset - end)))

        for name, (dtype, offset, *_) in entries:
            type_ = self.ir_type(t.element_of(dtype.base, name), span)
            for count in reversed(dtype.shape):
                type_ = ir.Array(type_, count)
            pad(offset)
            plain.append(ir.Field(field_name(name), type_))
            padded.append(plain[-1])
            end = offset + dtype.itemsize
        pad(record.numpy.itemsize)
        struct = ir.StructDef(self.names.fresh(record.name or "record"), tuple(plain), span=span)
        known = {other.name: other for other in (*self.structs.values(), struct)}
        layout = ir.layout_of(ir.Struct(struct.name), known)
        if (layout.size, layout.offsets) == (record.numpy.itemsize, tuple(entry[1][1] for entry in entries)):
            return struct
        return ir.StructDef(struct.name, tuple(padded), packed=True, span=span)


def field_name(name: str) -> str:
    """NumPy lets a field have any name."""
    return name if name.isidentifier() else f"field_{name.encode().hex()}"


def tuple_name(type_: t.Type) -> str:
    """A type as part of an identifier."""
    match type_:
        case t.Tuple(items) if len(set(items)) == 1:
            return f"{tuple_name(items[0])}_tuple{len(items)}"
        case t.Tuple(items):
            return "_".join((*map(tuple_name, items), "tuple"))
        case t.Array(element, rank, layout):
            return f"{tuple_name(element)}_{rank}d{'_strided' * (layout == 'A')}"
        case t.Optional(number):
            return f"optional_{number}"
        case t.Record():
            return type_.name or "record"
    return str(type_) if str(type_).isidentifier() else "constant"
