"""Turns each operation on a double into a call of the library, which works on its 64 bits.

In C a double then becomes an integer. In C++ it stays a type of its own, whose operators make those calls.
"""

import re
import struct
from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.core.diagnostics import NOWHERE
from transpile.ir import build
from transpile.ir.constants import types_of
from transpile.ir.graph import recast_types
from transpile.passes.helpers import Helpers
from transpile.passes.lower_fp64.narrowing import is_float, is_named
from transpile.rulebook.library import library_call

_OPERATION_NAMES = {
    ir.Op.ADD: "add",
    ir.Op.SUB: "sub",
    ir.Op.MUL: "mul",
    ir.Op.DIV: "div",
    ir.Op.EQ: "equal",
    ir.Op.LT: "less",
    ir.Op.LE: "less_equal",
    ir.Op.GT: "greater",
    ir.Op.GE: "greater_equal",
}
_CONVERTED: dict[ir.Type, str] = {ir.F32: "float", ir.I32: "int", ir.I64: "long", ir.U64: "ulong"}
_LONGEST_NAMED = 8
_TYPE = "soft_f64"
_Operation = ir.Unary | ir.Binary | ir.Convert


def use_software(module: ir.Module, operators: bool) -> ir.Module:
    """Requires: constants are folded, updates are spelled out, and no built-in takes or gives a double.

    Ensures: doubles are only copied, and every size and alignment is as it was. The library is still to be linked.
    """
    if operators:
        overloads = _Overloads(module)
        module = overloads.helpers.add_to(ir.rewrite_module(module, overloads.call, only=_Operation))
    else:
        module = ir.rewrite_module(module, _on_bits, only=_Operation)
    module = replace(module, functions=tuple(f if f.support else _with_named_literals(f) for f in module.functions))
    module = ir.rewrite_module(module, _literal, only=ir.Number)
    if operators:
        return _as_own_type(module)
    return ir.rewrite_module(ir.retype(module, _as_integer), _simplified, only=ir.BitCast | ir.Convert)


def binary_call(prefix: str, node: ir.Binary, type_: ir.Type) -> ir.Expr:
    """The library's function for an operator, among those named `{prefix}add` and so on."""
    if node.op is ir.Op.NE:
        return build.logical_not(binary_call(prefix, replace(node, op=ir.Op.EQ), type_))
    return library_call(prefix + _OPERATION_NAMES[node.op], (node.left, node.right), type_, node.span)


def _on_bits(node: _Operation) -> ir.Expr:
    call = partial(library_call, span=node.span)
    match node:
        case ir.Unary(_, operand, ir.F64):
            return _double(call("f64_negate", (_bits(operand),), ir.U64), node.type)
        case ir.Binary(op, left, right) if left.type == ir.F64:
            on_bits = replace(node, left=_bits(left), right=_bits(right))
            if op in ir.COMPARISONS:
                return binary_call("f64_", on_bits, ir.BOOL)
            return _double(binary_call("f64_", on_bits, ir.U64), node.type)
        case ir.Convert(operand, type_) if operand.type == type_ == ir.F64:
            return operand
        case ir.Convert(operand, ir.F64):
            source = _widened(operand)
            return _double(call(f"f64_from_{_CONVERTED[source.type]}", (source,), ir.U64), node.type)
        case ir.Convert(operand, ir.F32) if operand.type == ir.F64:
            return call("f64_to_float", (_bits(operand),), node.type)
        case ir.Convert(operand, ir.Bool() | ir.Int() as type_) if operand.type == ir.F64:
            whole = call("f64_abs" if type_ == ir.BOOL else "f64_to_integer", (_bits(operand),), ir.U64)
            return build.convert(whole, type_, implicit=False)
    return node


def _bits(value: ir.Expr) -> ir.Expr:
    return (
        value.operand if isinstance(value, ir.BitCast) and value.operand.type == ir.U64 else ir.BitCast(value, ir.U64)
    )


def _double(bits: ir.Expr, type_: ir.Type = ir.F64) -> ir.Expr:
    return ir.BitCast(bits, type_, span=bits.span)


def _widened(value: ir.Expr) -> ir.Expr:
    """As one of the types that the library converts."""
    type_ = build.promoted(value.type)
    return build.convert(value, type_ if type_ in _CONVERTED else ir.I64)


class _Overloads:
    """Makes a function of each operator, for each pair of types that it is used on, and of each conversion."""

    def __init__(self, module: ir.Module) -> None:
        self.helpers = Helpers(module)
        self._conversions: set[str] = set()

    def call(self, node: _Operation) -> ir.Expr:
        match node:
            case ir.Unary(op, operand, ir.F64):
                return self._helper("double_negate", op.value, node, operand)
            case ir.Binary(op, left, right) if left.type == ir.F64:
                if narrow := self._unconverted(right):
                    right = narrow
                else:
                    left = self._unconverted(left) or left
                return self._helper(f"double_{op.name.lower()}", op.value, node, left, right)
            case ir.Convert(operand, ir.F64) if operand.type != ir.F64:
                source = _widened(operand)
                made = self._helper(f"double_from_{_CONVERTED[source.type]}", "", node, source)
                self._conversions.add(made.function)
                return made
            case ir.Convert(operand, ir.F32) if operand.type == ir.F64:
                return self._helper("float_from_double", "", node, operand)
        return _on_bits(node)

    def _unconverted(self, operand: ir.Expr) -> ir.Expr | None:
        """What C++ source would have here, and leave to an overload to convert."""
        match operand:
            case ir.Call(name, (source,)) if name in self._conversions:
                return source
            case ir.Number(value) if abs(value) < 2**24 and is_float(value) and value * 1024 % 1 == 0:
                return replace(operand, type=ir.F32)
        return None

    def _helper(self, name: str, operator: str, node: _Operation, *args: ir.Expr) -> ir.Call:
        params = tuple(ir.Variable(letter, _plain(arg.type)) for letter, arg in zip("ab", args, strict=False))
        operands = iter(
            _on_bits(ir.Convert(local, ir.F64)) if operator else local for local in map(build.local, params)
        )
        operation = replace(ir.map_children(node, lambda _: next(operands)), type=_plain(node.type), span=NOWHERE)
        helper = ir.Function(name, params, operation.type, (ir.Return(_on_bits(operation)),), operator=operator)
        call = self.helpers.call(helper, *args)
        assert isinstance(call, ir.Call)
        return replace(call, span=node.span)


def _plain(type_: ir.Type) -> ir.Type:
    return replace(type_, alias="") if isinstance(type_, ir.Int | ir.Float) else type_


def _with_named_literals(function: ir.Function) -> ir.Function:
    """The bits of a literal would clutter the user's formulas. So `0.92` is `F64_0_92`, and `-1.0` is `F64_MINUS_1_0`.

    A long literal would make a name that nobody can read, and stays in its place.
    """
    declared = {node.constant.name for node in ir.walk(function) if isinstance(node, ir.DeclareConstant)}

    def named(node: ir.Node) -> ir.Node:
        match node:
            case ir.Number(value, ir.F64, text) if not is_named(node):
                text = text if re.fullmatch(r"[\d.]+([eE][-+]?\d+)?", text) and float(text) == value else repr(value)
                if len(text) > _LONGEST_NAMED or "e" in text.lower():
                    return node
                name = text.replace("-", "MINUS_").replace(".", "_").rstrip("_")
                return ir.Constant(f"F64_{name}#{_bits_of(value)}", node, ir.F64, span=node.span)
            case ir.Constant(name, type=ir.F64) if node.defined_at == NOWHERE and name not in declared:
                return replace(node, name=f"F64_{name}")
            case ir.Constant() | ir.DeclareConstant():
                return node
        return ir.map_children(node, named)

    return ir.map_children(function, named)


def _bits_of(value: float) -> int:
    return int.from_bytes(struct.pack("<d", value), "little")


def _literal(number: ir.Number) -> ir.Expr:
    if number.type != ir.F64:
        return number
    bits = _bits_of(number.value)
    written = f'"{number.text}"' if is_named(number) else number.text or repr(number.value)
    args = (ir.Native(written, None, ir.F32), ir.Number(bits, ir.U64, f"0x{bits:016x}"))
    return ir.Native("TP_F64", args, number.type, support="f64_literal")


def _as_integer(type_: ir.Type) -> ir.Type:
    match type_:
        case ir.Float(64, alias):
            return ir.Int(64, signed=False, alias=alias or _TYPE)
        case ir.Vector(ir.F64, count):
            return ir.Vector(ir.U64, count)
    return type_


def _simplified(node: ir.Node) -> ir.Node:
    """A double's bits are now the double itself."""
    match node:
        case ir.BitCast(operand, type_) if isinstance(operand.type, ir.Int) and isinstance(type_, ir.Int):
            return _simplified(build.convert(operand, type_, implicit=False)) if operand.type != type_ else operand
        case ir.Convert(ir.Convert(operand, ir.I64), ir.U64) if operand.type == ir.U64:
            return operand
    return node


def _as_own_type(module: ir.Module) -> ir.Module:
    """The type is an enumeration, which unlike a struct can be copied from any address space, and from `volatile`."""
    names, structs = build.Names(module.structs_by_name()), dict[ir.Type, ir.StructDef]()
    punned = {type_ for sides in recast_types(module) for type_ in sides}

    def without_vectors(type_: ir.Type) -> ir.Type:
        match type_:
            case ir.Vector(ir.F64, count):
                if type_ not in structs:
                    fields = tuple(ir.Field(name, ir.F64) for name in type_.components)
                    align = 0 if count % 2 else ir.layout_of(type_, {}).align
                    structs[type_] = ir.StructDef(names.fresh(f"cuda_double{count}"), fields, align=align)
                return ir.Struct(structs[type_].name)
            # A vector may overlap any type, and a struct only if it is marked.
            case ir.Pointer(ir.Struct(name)) if any(structs[v].name == name for v in punned & structs.keys()):
                return replace(type_, may_alias=True)
        return type_

    module = ir.rewrite_module(ir.retype(module, without_vectors), _as_cast, only=ir.BitCast | ir.Convert)
    module = replace(module, structs=(*structs.values(), *module.structs))
    return replace(module, support=(_TYPE, *module.support)) if ir.F64 in types_of(module) else module


def _as_cast(node: ir.BitCast | ir.Convert) -> ir.Expr:
    """An enumeration has no bit casts, but converts to and from its integer."""
    match node:
        case ir.BitCast(operand, ir.F64):
            bits = _simplified(ir.BitCast(operand, ir.U64))
            assert isinstance(bits, ir.Expr)
            return ir.Native(_TYPE, (bits,), node.type, span=node.span)
        case ir.BitCast(ir.Native(spelling, (bits,)), type_) if spelling == _TYPE:
            node = ir.BitCast(bits, type_)
        case ir.BitCast(operand, type_) if operand.type == ir.F64:
            node = ir.BitCast(ir.Native("ulong", (operand,), ir.U64, span=node.span), type_)
    simplified = _simplified(node)
    assert isinstance(simplified, ir.Expr)
    return simplified
