"""A rule's PTX instruction, which an OpenCL port uses in place of its portable code on NVIDIA's GPUs."""

import re

from transpile import ir
from transpile.rulebook.expressions import bit_cast
from transpile.rulebook.rule import Rule, RuleSyntaxError, space_of

ON_NVIDIA = "defined(__NV_CL_C_VERSION)"
_INTEGERS = {2: "short", 4: "int", 8: "long"}


def instruction(rule: Rule, args: tuple[ir.Expr, ...]) -> ir.Expr:
    """A call of the support function that holds the instruction."""
    if not re.fullmatch(r"[\w.$]+( \w+)*", rule.ptx, re.ASCII):
        raise RuleSyntaxError("it must be the name of one instruction, such as `brev.b32`, and any last operands")
    text, returns = rule.ptx.replace("$space", space_of(args).value), rule.prototype.returns
    support = ":".join(("ptx", text, *map(_spelling, rule.prototype.types)))
    operands = tuple(
        ir.PointerCast(arg, ir.U64) if isinstance(arg.type, ir.Pointer) else bit_cast(arg, _register(arg.type))
        for arg in args
    )
    pure = not any(isinstance(arg.type, ir.Pointer) for arg in args)
    name = "tp_" + re.sub(r"\W", "_", text)
    return bit_cast(ir.Native(name, operands, _register(returns), support, pure), returns)


def has_ptx(architecture: int) -> ir.Expr:
    """Whether the GPU is NVIDIA's, and at least as new as this `__CUDA_ARCH__`. Its compiler settles that."""
    return ir.Native("TP_HAS_PTX", (ir.Number(architecture, ir.I32),), ir.BOOL, "has_ptx")


def _register(type_: ir.Type) -> ir.Int | ir.Float:
    """16-bit floats and vectors go in integer registers."""
    size = ir.layout_of(type_, {}).size
    if size not in _INTEGERS:
        raise RuleSyntaxError("its operands and its result must have 16, 32 or 64 bits")
    return type_ if isinstance(type_, ir.Int | ir.Float) else ir.Int(8 * size, signed=False)


def _spelling(type_: ir.Type) -> str:
    if isinstance(type_, ir.Pointer):
        return "address"
    if isinstance(register := _register(type_), ir.Float):
        return "float" if register == ir.F32 else "double"
    return ("" if register.signed else "u") + _INTEGERS[register.bits // 8]
