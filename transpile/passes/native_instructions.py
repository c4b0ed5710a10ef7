"""Gives NVIDIA's GPUs the PTX instruction that a function of the device library stands for."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.passes.context import Context
from transpile.rulebook.ptx import has_ptx

_SPELLINGS: dict[ir.Type, str] = {ir.U16: "ushort", ir.I32: "int", ir.U32: "uint", ir.F32: "float", ir.F64: "double"}


def use_native_instructions(module: ir.Module, context: Context) -> ir.Module:
    """Requires: such functions still have the library's parameters. Ensures: their own code is what other GPUs run."""
    if not context.target.inline_ptx or not any(function.instruction for function in module.functions):
        return module
    return replace(module, functions=tuple(map(_with_instruction, module.functions)))


def _with_instruction(function: ir.Function) -> ir.Function:
    if not (instruction := function.instruction):
        return function
    kinds: list[str] = []
    args: list[ir.Expr] = []
    for position, parameter in enumerate(function.params):
        value = build.local(parameter)
        if not isinstance(value.type, ir.Pointer):
            kinds.append(_spelling(value.type))
            args.append(value)
        elif ".shared" not in instruction.text:
            kinds.append("any")
            args.append(value)
        elif position == 0:
            kinds.append("shared")
            args.append(build.convert(ir.PointerCast(value, ir.U64), ir.U32))
        else:
            kinds.append("global")
            args.append(ir.PointerCast(value, ir.U64))
    # Immediate operands follow the addresses, or else all the operands.
    place = kinds.index("global") + 1 if "global" in kinds else len(kinds)
    kinds[place:place] = map(str, instruction.immediates)
    suffixes = (*map(str, instruction.immediates), *(["sized"] if "global" in kinds[:-2] else []))
    name = "_".join(("tp_asm", instruction.text.replace(".", "_"), *suffixes)).replace("-", "m")
    support = ":".join(("instruction", name, instruction.text, _spelling(function.returns), *kinds))
    is_pure = function.returns != ir.VOID and ".sync" not in instruction.text
    call = ir.Native(name, tuple(args), function.returns, support, is_pure)
    native = ir.Evaluate(call) if function.returns == ir.VOID else ir.Return(call)
    return replace(
        function, body=(ir.If(has_ptx(instruction.architecture), (native,), function.body),), instruction=None
    )


def _spelling(type_: ir.Type) -> str:
    if isinstance(type_, ir.Vector):
        return f"{_SPELLINGS[type_.element]}{type_.count}"
    return "void" if type_ == ir.VOID else _SPELLINGS[type_]
