"""Gives arithmetic the meaning that a dialect asks for."""

import re
from collections.abc import Sequence

from transpile.runtimes.emulator.llvm import NAME, Module

_PREFIX = "@emu_op_"
_BINARY = re.compile(rf"(%{NAME}) = (\w+)(?: nuw| nsw)* (\w+) ([^ ,]+), ([^ ,]+)$")
_CONVERSION = re.compile(rf"(%{NAME}) = (\w+) (\w+) (\S+) to (\w+)$")


def replace_operators(module: Module, roots: Sequence[str]) -> None:
    """Call `emu_op_OPCODE_TYPE` in place of each instruction for which the dialect defines one."""
    done: set[str] = set()
    while pending := {name for name in module.reachable(roots) if name in module.functions} - done:
        done |= pending
        for name in pending:
            for instruction in () if name.startswith(_PREFIX) else module.functions[name].body:
                instruction.text = _replaced(instruction.text, module)


def _replaced(text: str, module: Module) -> str:
    if binary := _BINARY.match(text):
        result, opcode, type_, left, right = binary.groups()
        if (name := f"{_PREFIX}{opcode}_{type_}") in module.functions:
            return f"{result} = call {type_} {name}({type_} {left}, {type_} {right})"
    elif conversion := _CONVERSION.match(text):
        result, opcode, source, operand, target = conversion.groups()
        if (name := f"{_PREFIX}{opcode}_{source}_{target}") in module.functions:
            return f"{result} = call {target} {name}({source} {operand})"
    return text


def wrap_signed_overflow(module: Module) -> None:
    """GPUs wrap, and code that relies on it works there."""
    for function in module.functions.values():
        for instruction in function.body:
            instruction.text = instruction.text.replace(" nsw ", " ")
