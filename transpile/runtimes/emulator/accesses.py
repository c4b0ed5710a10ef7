"""Finds the memory accesses of an LLVM function, and tells those that can only touch its own variables."""

import re
from collections.abc import Iterator
from enum import IntFlag
from typing import NamedTuple

from transpile.runtimes.emulator.llvm import NAME, Function, Instruction, leading_type, size_of, split_operands

_INSTRUCTION = re.compile(rf"(?:%{NAME} = )?(load|store|atomicrmw|cmpxchg) (atomic |weak )?(volatile )?")
_POINTER = re.compile(r"(?<![(\w])(?:[%@]|getelementptr |inttoptr |null\b|undef\b|poison\b).*")
_ORDERING = re.compile(r'( syncscope\("\w*"\))? (unordered|monotonic|acquire|release|acq_rel|seq_cst)$')
_DEFINITION = re.compile(rf"(%{NAME}) = (alloca|getelementptr)(?: inbounds| nusw| nuw)* ")
_COPIES = ("@llvm.memcpy.", "@llvm.memmove.", "@memcpy(", "@memmove(")
_FILLS = ("@llvm.memset.", "@memset(")


class Mode(IntFlag):
    """As `Mode` in the core's races.h."""

    READS = 1
    WRITES = 2
    ATOMIC = 4
    VOLATILE = 8
    COMPARES = 16


class Access(NamedTuple):
    operand: str
    """The whole operand, `ptr` and attributes included."""
    pointer: str
    size: str
    align: int
    mode: Mode


class Local(NamedTuple):
    """A pointer into one of the function's own variables."""

    variable: str
    type: str
    indexed: bool
    """Whether it was moved by an amount known only at run time."""


def accesses_of(instruction: Instruction) -> Iterator[Access]:
    text = instruction.text
    if found := _INSTRUCTION.match(text):
        yield _plain_access(found[1], found[2] == "atomic ", bool(found[3]), split_operands(text[found.end() :]))
    elif callee := instruction.callee:
        arguments = split_operands(text.partition(f"{callee}(")[2])
        if f"{callee}(".startswith(_COPIES + _FILLS):
            size = arguments[2].rpartition(" ")[2]
            if f"{callee}(".startswith(_COPIES):
                yield _access(arguments[1], size, arguments[1], Mode.READS)
            yield _access(arguments[0], size, arguments[0], Mode.WRITES)
        for argument in arguments:
            if "byval(" in argument:
                yield _access(argument, size_of(leading_type(argument.partition("byval(")[2])), "", Mode.READS)


def _plain_access(opcode: str, atomic: bool, volatile: bool, operands: list[str]) -> Access:
    if opcode in ("load", "store"):
        value, pointer = operands[0], _ORDERING.sub("", operands[1])
        mode = (Mode.READS if opcode == "load" else Mode.WRITES) | (Mode.ATOMIC if atomic else 0)
    else:
        value, pointer = operands[1], operands[0][operands[0].index("ptr ") :]
        mode = Mode.READS | Mode.WRITES | Mode.ATOMIC | (Mode.COMPARES if opcode == "cmpxchg" else 0)
    return _access(pointer, size_of(leading_type(value)), operands[-1], mode | (Mode.VOLATILE if volatile else 0))


def _access(operand: str, size: str, alignment: str, mode: Mode) -> Access:
    pointer, align = _POINTER.search(operand), re.search(r"\balign (\d+)", alignment)
    assert pointer, operand
    return Access(operand, pointer[0], size, int(align[1]) if align else 1, mode)


def locals_of(function: Function, *, copies: bool = False) -> dict[str, Local]:
    """`copies` adds the structs that it takes by value."""
    found = {}
    for parameter in function.parameters() if copies else ():
        if copied := parameter.partition("byval(")[2]:
            name = parameter.rpartition(" ")[2]
            found[name] = Local(name, leading_type(copied), indexed=False)
    for instruction in function.body:
        if definition := _DEFINITION.match(instruction.text):
            name, (type_, *operands) = definition[1], split_operands(instruction.text[definition.end() :])
            if definition[2] == "alloca":
                found[name] = Local(name, type_, indexed=False)
            elif base := found.get(operands[0].removeprefix("ptr ")):
                found[name] = base._replace(indexed=base.indexed or any("%" in index for index in operands[1:]))
    return found
