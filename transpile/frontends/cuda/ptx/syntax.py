"""The text of inline PTX, as declarations, labels, scopes and instructions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from transpile.frontends.cuda.ptx.values import Unsupported

MAX_REGISTERS = 256
"""In one declaration such as `.reg .b32 r<8>`."""

_NAME = r"[%\w$]+"
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_ITEM = re.compile(
    rf"""\s*(?:
        (?P<brace>[{{}}]) | ; | \.pragma\b[^;]*;
      | \.reg\s*\.(?P<type>\w+)\s+(?P<names>[^;]+);
      | (?P<label>{_NAME})\s*:(?!:)
      | (?:@\s*(?P<guard>!?\s*{_NAME})\s+)?(?P<opcode>[a-z]\w*(?:\s*\.[\w:]+)*)(?P<operands>[^;]*)(?:;|\Z)
    )""",
    re.VERBOSE,
)
_OPERAND = re.compile(r"\{[^{}]*\}|\[[^\[\]]*\]|[^,{}\[\]]+")


class Brace(NamedTuple):
    opens: bool


class Registers(NamedTuple):
    type: str
    names: tuple[str, ...]


class Label(NamedTuple):
    name: str


class Instruction(NamedTuple):
    name: str
    modifiers: tuple[str, ...]
    """The words after its name, types among them."""
    operands: tuple[str, ...]
    guard: str
    """A predicate, perhaps after `!`."""

    def __str__(self) -> str:
        return ".".join((self.name, *self.modifiers))

    @property
    def sets_carry(self) -> bool:
        return "cc" in self.modifiers

    @property
    def reads_carry(self) -> bool:
        return self.name in ("addc", "subc", "madc")


Item = Brace | Registers | Label | Instruction


def parse(text: str) -> list[Item]:
    return list(_items(_COMMENT.sub(" ", text).rstrip()))


def parts_of(operand: str) -> list[str]:
    """The elements of a vector operand, or else the operand alone."""
    return operand.strip("{}").split(",")


def _items(text: str) -> Iterator[Item]:
    position = 0
    while position < len(text):
        if not (found := _ITEM.match(text, position)):
            raise Unsupported
        position = found.end()
        if found["brace"]:
            yield Brace(found["brace"] == "{")
        elif found["type"]:
            yield Registers(found["type"], tuple(_declared(_unspaced(found["names"]))))
        elif found["label"]:
            yield Label(found["label"])
        elif found["opcode"]:
            name, *modifiers = _unspaced(found["opcode"]).split(".")
            operands = _OPERAND.findall(_unspaced(found["operands"]))
            yield Instruction(name, tuple(modifiers), tuple(operands), _unspaced(found["guard"] or ""))


def _declared(names: str) -> Iterator[str]:
    for name in names.split(","):
        found = re.fullmatch(rf"({_NAME})(?:<(\d+)>)?", name)
        if not found or int(found[2] or 0) > MAX_REGISTERS:
            raise Unsupported
        yield from (f"{found[1]}{index}" for index in range(int(found[2]))) if found[2] else (name,)


def _unspaced(text: str) -> str:
    return "".join(text.split())
