"""LLVM IR as clang prints it, split just far enough to be edited line by line.

Metadata is read for the source line of each instruction and then dropped.
"""

import os
import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from transpile.core.diagnostics import Span
from transpile.core.reachability import closure

NAME = r'(?:[-\w$.]+|"[^"]*")'
SYMBOL = re.compile(rf"@{NAME}")

_ATTACHMENT = re.compile(r",? ![\w.]+ !\d+")
_LOCATION = re.compile(r"!dbg (!\d+)")
_DEBUG_LOCATION = re.compile(r"line: (\d+)(?:, column: (\d+))?, scope: (!\d+)")
_NODE_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_OPERAND_PART = re.compile(r'"[^"]*"|[][(){}<>,]')
_CALLEE = re.compile(rf"(?:%{NAME} = )?(?:\w+ )?call [^@]*?([@%]{NAME})\(")
_VARIABLE = re.compile(rf"(@{NAME}) = ((?:[\w()]+ )*?)(global|constant) (.*)", re.DOTALL)


@dataclass(slots=True)
class Instruction:
    """Also a label, whose text ends in a colon."""

    text: str
    span: Span | None = None
    """Where it is in the user's code. None is a dialect's code, or ours."""
    is_filler: bool = False
    """Whether clang added it to zero a variable that has no initialiser."""

    @property
    def callee(self) -> str | None:
        """`@name`, or `%name` for a call through a pointer."""
        call = _CALLEE.match(self.text) if "call " in self.text else None
        return call[1] if call else None


class Function:
    """`body` is consumed when first needed, since most functions of a dialect are never looked at."""

    def __init__(self, name: str, header: str, body: Iterable[Instruction]) -> None:
        self.name, self.header, self._unread = name, header, body

    @cached_property
    def body(self) -> list[Instruction]:
        return list(self._unread)

    def references(self) -> list[str]:
        return [name for instruction in self.body for name in SYMBOL.findall(instruction.text)]

    def parameters(self) -> list[str]:
        return split_operands(self.header.partition(f"{self.name}(")[2])

    def loops(self) -> dict[int, int]:
        """From the position of each branch that goes backwards to that of its target.

        Clang prints blocks in the order of the source, so these are the loops.
        """
        labels: dict[str, int] = {}
        loops = {}
        for position, instruction in enumerate(self.body):
            if instruction.text.endswith(":"):
                labels[instruction.text[:-1]] = position
            elif instruction.text.startswith(("br ", "switch ")):
                targets = re.findall(rf"label %({NAME})", instruction.text)
                if earlier := [labels[target] for target in targets if target in labels]:
                    loops[position] = min(earlier)
        return loops


@dataclass(slots=True)
class Variable:
    name: str
    linkage: list[str]
    constant: bool
    type: str
    initial: str
    """Empty if it is defined elsewhere."""
    align: str

    def __str__(self) -> str:
        kind = "constant" if self.constant else "global"
        return f"{self.name} = {' '.join(self.linkage)} {kind} {self.type} {self.initial}{self.align}"


class Module:
    def __init__(self, text: str, is_users: Callable[[str], bool]) -> None:
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, Variable] = {}
        self.declarations: dict[str, str] = {}
        self.other: list[str] = []
        """Types and attributes."""
        lines = text.split("\n")
        locations = _Locations(lines, is_users)
        rest = iter(lines)
        for line in rest:
            if line.startswith("define "):
                name = symbol_in(line)
                body = list(iter(rest.__next__, "}"))
                self.functions[name] = Function(name, _ATTACHMENT.sub("", line), _body(iter(body), locations))
            elif line.startswith("declare "):
                self.declarations[symbol_in(line)] = _ATTACHMENT.sub("", line)
            elif variable := _VARIABLE.match(line):
                self.variables[variable[1]] = _variable(*variable.groups())
            elif line.startswith(("%", "attributes ")):
                self.other.append(line)

    def declare(self, *declarations: str) -> None:
        self.declarations.update((symbol_in(line), f"declare {line}") for line in declarations)

    def reachable(self, roots: Iterable[str]) -> list[str]:
        """The functions and variables that the roots can lead to, each after those that it refers to."""
        order: dict[str, None] = {}
        seen = set()
        stack = [(root, False) for root in roots]
        while stack:
            name, finished = stack.pop()
            if finished:
                order[name] = None
            elif name not in seen and (name in self.functions or name in self.variables):
                seen.add(name)
                stack.append((name, True))
                if name in self.functions:
                    stack += [(other, False) for other in self.functions[name].references()]
                else:
                    stack += [(other, False) for other in SYMBOL.findall(self.variables[name].initial)]
        return list(order)

    def leading_to(self, wanted: Callable[[Function], bool]) -> set[str]:
        """The functions that are wanted, and those that call one of them, however indirectly."""
        callers: dict[str, set[str]] = {}
        for function in self.functions.values():
            for instruction in function.body:
                callers.setdefault(instruction.callee or "", set()).add(function.name)
        return closure((name for name, function in self.functions.items() if wanted(function)), callers)

    def text_of(self, names: Container[str]) -> str:
        """With the types and attributes, but only some of the definitions."""
        lines = [*self.other, *(str(each) for name, each in self.variables.items() if name in names)]
        for function in (each for name, each in self.functions.items() if name in names):
            lines += [function.header, *(instruction.text for instruction in function.body), "}"]
        return "\n".join(lines) + "\n"

    def __str__(self) -> str:
        return self.text_of({*self.variables, *self.functions}) + "".join(f"{d}\n" for d in self.declarations.values())


def symbol_in(text: str) -> str:
    symbol = SYMBOL.search(text)
    assert symbol
    return symbol[0]


def split_operands(text: str) -> list[str]:
    """Split at the commas outside brackets, as far as the first bracket that closes nothing."""
    operands, depth, start, stop = [], 0, 0, len(text)
    for part in _OPERAND_PART.finditer(text):
        if part[0] == "," and not depth:
            operands.append(text[start : part.start()].strip())
            start = part.end()
        depth += (part[0] in "[({<") - (part[0] in "])}>")
        if depth < 0:
            stop = part.start()
            break
    return [operand for operand in (*operands, text[start:stop].strip()) if operand]


def leading_type(operand: str) -> str:
    if named := re.match(rf"%?{NAME}", operand):
        return named[0]
    depth = 0
    for part in _OPERAND_PART.finditer(operand):
        depth += (part[0] in "[({<") - (part[0] in "])}>")
        if not depth:
            return operand[: part.end()]
    return operand


def size_of(type_: str) -> str:
    return f"ptrtoint (ptr getelementptr ({type_}, ptr null, i32 1) to i64)"


def _variable(name: str, linkage: str, kind: str, rest: str) -> Variable:
    value, *properties = split_operands(rest)
    type_ = leading_type(value)
    align = "".join(f", {text}" for text in properties if text.startswith("align "))
    return Variable(name, linkage.split(), kind == "constant", type_, value[len(type_) :].strip(), align)


def _body(lines: Iterator[str], locations: "_Locations") -> Iterator[Instruction]:
    for line in lines:
        if line.startswith("  switch "):
            while "]" not in line:
                line += next(lines)
        if label := re.match(rf"{NAME}:", line):
            yield Instruction(label[0])
        elif line and "metadata !" not in line and "#dbg_" not in line:
            location = _LOCATION.search(line)
            span = locations.span(location[1]) if location else None
            yield Instruction(_ATTACHMENT.sub("", line).strip(), span, is_filler="!annotation" in line)


class _Locations:
    def __init__(self, lines: list[str], is_users: Callable[[str], bool]) -> None:
        self._nodes = {line.partition(" ")[0]: line for line in lines if line.startswith("!")}
        self._is_users = is_users
        self._files: dict[str, str | None] = {}

    def span(self, node: str) -> Span | None:
        location = _DEBUG_LOCATION.search(self._nodes[node])
        assert location
        line, column, scope = location.groups("0")
        if scope not in self._files:
            quoted = self._fields(self._fields(scope)["file"])["filename"][1:-1].encode()
            escape = re.compile(rb"\\(\\|\w\w)")
            name = os.fsdecode(escape.sub(lambda m: m[1] if m[1] == b"\\" else bytes.fromhex(m[1].decode()), quoted))
            self._files[scope] = name if self._is_users(name) else None
        file = self._files[scope]
        return None if file is None else Span(file, int(line), int(column))

    def _fields(self, node: str) -> dict[str, str]:
        return dict(_NODE_FIELD.findall(self._nodes[node]))
