"""Gives arithmetic the meaning that a dialect asks for."""

import re

from transpile.runtimes.emulator.llvm import NAME, Module

_PREFIX = "@emu_op_"
_BINARY = re.compile(rf"(%{NAME}) = (\w+)(?: nuw| nsw)* (\w+) ([^ ,]+), ([^ ,]+)$")
_CONVERSION = re.compile(rf"(%{NAME}) = (\w+) (\w+) (\S+) to (\w+)$")


def replace_operators(module: Module) -> None:
    """Call `emu_op_OPCODE_TYPE` in place of each instruction for which the dialect defines one."""
    for function in module.functions.values():
        for instruction in () if function.name.startswith(_PREFIX) else function.body:
            if binary := _BINARY.match(instruction.text):
                result, opcode, type_, left, right = binary.groups()
                if (name := f"{_PREFIX}{opcode}_{type_}") in module.functions:
                    instruction.text = f"{result} = call {type_} {name}({type_} {left}, {type_} {right})"
            elif conversion := _CONVERSION.match(instruction.text):
                result, opcode, source, operand, target = conversion.groups()
                if (name := f"{_PREFIX}{opcode}_{source}_{target}") in module.functions:
                    instruction.text = f"{result} = call {target} {name}({source} {operand})"


def wrap_signed_overflow(module: Module) -> None:
    """GPUs wrap, and code that relies on it works there."""
    for function in module.functions.values():
        for instruction in function.body:
            instruction.text = instruction.text.replace(" nsw ", " ")
