"""The tokens of printed code, and the parameters that stand for those in which instances differ."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from transpile import ir

POINTER = re.compile(
    r"((?:coherent\(device\) )?(?:(?:__(?:global|local|constant)|device|constant|threadgroup|thread) )?)"
    r"((?:const )?(?:volatile )?)(\w+)\*"
)
"""Its space, its qualifiers and its pointee."""
_TEXT = r'//.*|"(?:\\.|[^"\\])*"'
_POINTER = re.sub(r"(?<!\\)\((?!\?)", "(?:", POINTER.pattern)
TOKEN = re.compile(rf"{_TEXT}|{_POINTER}|\.?\d(?:[eEpP][-+]|[\w.])*|\w+|->|::|\S=?")
WORD = re.compile(r"\w+")
CALLED = re.compile(rf"{_TEXT}|\w+(?=\()")

ARGUMENTS, END = "\x0e", "\x0f"
"""Enclose a call's template arguments, until the language's own spelling is put in."""
TYPE = "typename"
TEXT = "text"
"""The kind of a parameter that only a macro can have."""

Column = tuple[str, ...]
"""What each instance has in one place."""


class Parameter(NamedTuple):
    kind: str
    """`TYPE`, `TEXT`, or the type of a value."""
    name: str
    arguments: Column
    constant: ir.Constant | None = None
    """What the first instance declared in its place."""


class Instance(NamedTuple):
    """How a function is called now that it shares its text."""

    template: str
    parameters: Sequence[Parameter]
    number: int
    family: ir.Family

    @property
    def arguments(self) -> list[str]:
        return [parameter.arguments[self.number] for parameter in self.parameters]


class Differ(Exception):
    """The instances have no common text."""


def shared_words(names: Iterable[str]) -> str:
    """`tp_shuffle_int` and `tp_shuffle_float` give `shuffle`."""
    first, *others = (name.removeprefix("tp_").split("_") for name in names)
    if not (words := [word for word in first if all(word in other for other in others)]):
        raise Differ
    return "_".join(words)
