"""Turns each double into its 64 bits, and each operation on one into a call of the library."""

import struct
from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import NOWHERE
from transpile.ir import build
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


def use_software(module: ir.Module) -> ir.Module:
    """Requires: constants are folded, updates are spelled out, and no built-in takes or gives a double.

    Ensures: no double remains, and every size and alignment is as it was. The library is still to be linked.
    """
    declared = {node.constant.name for node in ir.walk(*module.functions) if isinstance(node, ir.DeclareConstant)}

    def lowered(node: ir.Node) -> ir.Node:
        return node if isinstance(node, ir.Constant) and node.name in declared else _lowered(node)

    module = ir.rewrite_module(module, lowered, only=ir.Number | ir.Constant | ir.Unary | ir.Binary | ir.Convert)
    return ir.rewrite_module(ir.retype(module, _as_bits), _simplified, only=ir.BitCast | ir.Convert)


def binary_call(prefix: str, node: ir.Binary, type_: ir.Type) -> ir.Expr:
    """The library's function for an operator, among those named `{prefix}add` and so on."""
    if node.op is ir.Op.NE:
        return build.logical_not(binary_call(prefix, replace(node, op=ir.Op.EQ), type_))
    return library_call(prefix + _OPERATION_NAMES[node.op], (node.left, node.right), type_, node.span)


def _lowered(node: ir.Node) -> ir.Node:
    """The results are still typed as doubles, which is how their parents know what they are."""
    match node:
        case ir.Number(value, ir.F64):
            return _literal(value, node.text or repr(value))
        case ir.Constant(name, ir.Native(args=(_, bits)) as literal, ir.F64) if node.defined_at == NOWHERE:
            return replace(literal, args=(ir.Native(build.spelling(name), None, ir.F32), bits))
        case ir.Unary(_, operand, ir.F64):
            return library_call("f64_negate", (operand,), node.type, node.span)
        case ir.Binary(_, left) if left.type == ir.F64:
            return binary_call("f64_", node, node.type)
        case ir.Convert(operand, type_) if operand.type == type_ == ir.F64:
            return operand
        case ir.Convert(operand, ir.F64):
            return _to_double(operand, node)
        case ir.Convert(operand, type_) if operand.type == ir.F64 and type_ != ir.VOID:
            return _from_double(operand, node)
    return node


def _literal(value: float, text: str) -> ir.Expr:
    bits = struct.unpack("<Q", struct.pack("<d", value))[0]
    args = (ir.Native(text, None, ir.F32), ir.Number(bits, ir.U64, f"0x{bits:016x}"))
    return ir.Native("TP_F64", args, ir.F64, support="f64_literal")


def _to_double(operand: ir.Expr, node: ir.Convert) -> ir.Expr:
    if operand.type == ir.F32:
        return library_call("f64_from_float", (operand,), node.type, node.span)
    if build.promoted(operand.type) == ir.I32:
        return library_call("f64_from_int", (build.convert(operand, ir.I32),), node.type, node.span)
    name, whole = ("f64_from_ulong", ir.U64) if operand.type == ir.U64 else ("f64_from_long", ir.I64)
    return library_call(name, (build.convert(operand, whole),), node.type, node.span)


def _from_double(operand: ir.Expr, node: ir.Convert) -> ir.Expr:
    if node.type == ir.F32:
        return library_call("f64_to_float", (operand,), node.type, node.span)
    if node.type == ir.BOOL:
        return build.convert(library_call("f64_abs", (operand,), ir.U64, node.span), ir.BOOL, implicit=False)
    return build.convert(library_call("f64_to_integer", (operand,), ir.U64, node.span), node.type, implicit=False)


def _as_bits(type_: ir.Type) -> ir.Type:
    match type_:
        case ir.Float(64, alias):
            return ir.Int(64, signed=False, alias=alias or "soft_f64")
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
