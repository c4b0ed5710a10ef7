"""Makes one text of several instances', with a parameter for each thing in which they differ."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from itertools import count
from operator import eq
from typing import TYPE_CHECKING

from transpile import ir
from transpile.backends.layout import REMARK, Line
from transpile.backends.sharing.tokens import (
    ARGUMENTS,
    END,
    POINTER,
    TEXT,
    TOKEN,
    TYPE,
    WORD,
    Column,
    Differ,
    Instance,
    Parameter,
    shared_words,
)
from transpile.backends.statements import Printed
from transpile.backends.wrapping import CLOSE, INDENT, OPEN, RELUCTANT, SPACE
from transpile.ir.constants import as_literal, value_of
from transpile.ir.places import declared_variables

if TYPE_CHECKING:
    from transpile.backends.sharing.sharer import Sharer

_CONSTANT = re.compile(rf"{INDENT}(?:const(?:expr)? (\w+)|enum \{{) (\w+) = (-?\w+)(?: \}})?;({REMARK}.*)?")
_NUMBER = re.compile(r"(?P<digits>\d+(?P<fraction>\.\d*)?)(?P<suffix>f|u|L|UL|)")
_VECTOR = re.compile(r"\w*(?:char|short|int|long|float|double)([234])")
_INTEGERS = {"": "int", "u": "uint", "L": "long", "UL": "ulong"}
_SOFT_ZERO = {"F64_0_0": "0.0", "F64_0": "0.0"}
"""The one software double that a cast can make, since its bits are 0 too."""
_ALIASING = "_may_alias"


class Unifier:
    """Raises `Differ` if the instances have no common text."""

    def __init__(self, sharer: Sharer, members: Sequence[Printed], *, takes_constants: bool = True) -> None:
        self._sharer, self._functions = sharer, [member.function for member in members]
        texts = (text for member in members for text in (*member.head, *(line.text for line in member.body)))
        self._taken = sharer.early_words.union(*(WORD.findall(text.partition("//")[0]) for text in texts))
        self.parameters: list[Parameter] = []
        self._aliasing: dict[str, str] = {}
        self._variables = [set(declared_variables(function)) for function in self._functions]
        self._columns: set[Column] = set()
        self._renamed: dict[Column, str] = {}
        self._bodies = [list(member.body) for member in members]
        self._visible = [{**sharer.constants, **_constants_of(function)} for function in self._functions]
        if takes_constants:
            self._take_constants()

    def head(self, heads: Sequence[Sequence[str]], name: str) -> list[str]:
        own = (re.compile(rf"\b{function.name}(?=\()") for function in self._functions)
        lines = self._common_text([it.sub(name, "\n".join(head), 1) for it, head in zip(own, heads, strict=True)])
        if self._aliasing:
            raise Differ
        return lines

    def body(self) -> list[Line]:
        texts = self._common_text(["\n".join(line.text for line in body) for body in self._bodies])
        written = self._functions[0].family.parameters if self._functions[0].family else ()
        self.parameters.sort(key=lambda parameter: (*written, parameter.name).index(parameter.name))
        typedefs = (Line(text, self._functions[0].span) for text in self._aliasing.values())
        return [*typedefs, *(line._replace(text=text) for line, text in zip(self._bodies[0], texts, strict=False))]

    def _take_constants(self) -> None:
        """Template arguments become parameters, and any other literal constants that differ."""
        first, function = self._bodies[0], self._functions[0]
        declared = [{it[2]: it for line in body if (it := _CONSTANT.fullmatch(line.text))} for body in self._bodies]
        for name, constant in _constants_of(function).items():
            found = [each[name] for each in declared if name in each]
            known = (visible.get(name) for visible in self._visible)
            if len(found) < len(declared) or not all(each and _is_literal(each) for each in known):
                continue
            values, at = tuple(each[3] for each in found), [line.text for line in first].index(found[0][0])
            is_argument = function.family and name in function.family.parameters
            is_argument = is_argument and (not function.entry or len(self._functions) > 1)
            if len(set(values)) == 1 and not is_argument:
                continue
            if len({each[1] for each in found}) > 1 or any(name in WORD.findall(line.text) for line in first[:at]):
                raise Differ
            self.parameters.append(Parameter(found[0][1] or "int", name, values, constant))
            for body, declaration in zip(self._bodies, found, strict=True):
                _remove_line(body, declaration[0])

    def _common_text(self, texts: Sequence[str]) -> list[str]:
        tokens = [TOKEN.findall(text) for text in texts]
        if len(set(map(len, tokens))) > 1:
            raise Differ
        columns = list(zip(*tokens, strict=True))
        self._columns.update(columns)
        following = list(_preceding(columns[::-1]))[::-1]
        common = map(self._common, _preceding(columns), columns, following)
        text = TOKEN.sub(lambda _: next(common), texts[0])
        if any(other != column and any(map(eq, other, column)) for column in self._renamed for other in self._columns):
            raise Differ  # A variable must get its new name everywhere.
        return self._sharer.spelled(text).split("\n")

    def _common(self, before: str, column: Column, after: str) -> str:
        sharer = self._sharer
        if after == "(":
            if called := [sharer.instances[word] for word in column if word in sharer.instances]:
                return self._call(called)
            column = tuple(sharer.overloads.get(word, word) for word in column)
        if len(set(column)) == 1:
            return column[0]
        if before in (".", "->", "::"):
            raise Differ
        if (before, after) == ("[", "]") and (name := self._extent(column)):
            return name
        if len(pointers := list(filter(None, map(POINTER.fullmatch, column)))) == len(column):
            return self._pointer(*(tuple(pointer[part] for pointer in pointers) for part in (1, 2, 3)))
        numbers = [it for word in column if (it := _NUMBER.fullmatch(_SOFT_ZERO.get(word, word)))]
        if len(numbers) == len(column):
            return self._number(numbers, is_assigned=(before, after) == ("=", ";"))
        return self._word(column)

    def _extent(self, column: Column) -> str | None:
        """The parameter with these values, where the language takes one for the length of an array."""
        values = list(map(_integer, column))
        fitting = (each for each in self.parameters if each.constant and list(map(_integer, each.arguments)) == values)
        return None if self._sharer.has_text_parameters else next((each.name for each in fitting), None)

    def _word(self, column: Column) -> str:
        if len(set(column)) == 1:
            return column[0]
        if self._sharer.types.issuperset(column):
            return self._named(TYPE, column, self._authors_name(column))
        if all(word in variables for word, variables in zip(column, self._variables, strict=True)):
            return self._variable(column)
        is_aliasing = all(word.endswith(_ALIASING) for word in column)
        if self._sharer.has_text_parameters and is_aliasing:
            return f"{self._word(tuple(word.removesuffix(_ALIASING) for word in column))}##{_ALIASING}"
        if self._sharer.has_text_parameters and all(word.isidentifier() for word in column):
            return self._named(TEXT, column, self._sharer.written_name(column) or shared_words(column))
        if not is_aliasing:
            raise Differ
        # A template argument would lose the attribute.
        type_ = self._word(tuple(word.removesuffix(_ALIASING) for word in column))
        if (alias := type_ + _ALIASING) in self._taken:
            raise Differ
        self._aliasing[alias] = f"{INDENT}typedef {type_} __attribute__((may_alias)) {alias};"
        return alias

    def _variable(self, column: Column) -> str:
        """Such as the buffers for `table<float>` and `table<int>`. A macro's body cannot rename them."""
        if self._sharer.has_text_parameters:
            return self._named(TEXT, column, shared_words(column))
        if column not in self._renamed:
            stem = shared_words(column)
            is_own = stem in column and stem not in self._renamed.values()
            self._renamed[column] = stem if is_own else self._fresh(stem)
        return self._renamed[column]

    def _pointer(self, spaces: Column, qualifiers: Column, pointees: Column) -> str:
        if len(set(spaces)) == len(set(qualifiers)) == 1:
            return f"{spaces[0]}{qualifiers[0]}{self._word(pointees)}*"
        if any(pointee.endswith(_ALIASING) for pointee in pointees) or any("(" in space for space in spaces):
            raise Differ
        whole = tuple("".join(parts) + "*" for parts in zip(spaces, qualifiers, pointees, strict=True))
        return self._named(TYPE, whole, "Pointer")

    def _number(self, numbers: Sequence[re.Match[str]], *, is_assigned: bool) -> str:
        """One value, in each instance's own type. One that is only assigned can take any type that holds it."""
        value, *others = {float(number["digits"]) for number in numbers}
        if others or value >= 2**24 or struct.unpack("f", struct.pack("f", value)) != (value,):
            raise Differ
        floats = {"f": "float", "": self._sharer.printer.dialect.scalar(ir.F64).name}
        types = tuple((floats if number["fraction"] else _INTEGERS).get(number["suffix"], "") for number in numbers)
        if is_assigned and value.is_integer():
            held = (tuple(floats["f"] if type_ == "int" else type_ for type_ in types), types)
            types = next((each.arguments for each in self.parameters if each.arguments in held), types)
        return f"({self._word(types)}){int(value) if value.is_integer() else f'{value}f'}"

    def _call(self, called: Sequence[Instance]) -> str:
        if len(called) < len(self._functions) or len({instance.template for instance in called}) > 1:
            raise Differ
        arguments = []
        for parameter, *column in zip(called[0].parameters, *(each.arguments for each in called), strict=True):
            if parameter.kind != TYPE and (name := self._written(called, parameter, column)):
                arguments.append(name)
            elif len(set(column)) == 1:
                arguments.append(column[0])
            else:
                stem = self._authors_name(tuple(column)) if parameter.kind == TYPE else parameter.name
                arguments.append(self._named(parameter.kind, tuple(column), stem))
        return f"{called[0].template}{ARGUMENTS}{', '.join(arguments)}{END}"

    def _written(self, called: Sequence[Instance], parameter: Parameter, values: Sequence[str]) -> str | None:
        """The constant that the author gave for a template argument, if the port has it and it has that value."""
        caller, callee = self._functions[0].family, called[0].family
        if not caller or parameter.name not in callee.parameters:
            return None
        place = callee.written, callee.parameters.index(parameter.name)
        words = {each.word for each in caller.passed if (each.callee, each.position) == place}

        def fits(word: str) -> bool:
            pairs = zip(self._visible, map(_integer, values), strict=True)
            return all(value == (value_of(known[word]) if word in known else _integer(word)) for known, value in pairs)

        fitting = list(filter(fits, words))
        return fitting[0] if len(fitting) == 1 and fitting[0] in self._visible[0] else None

    def _authors_name(self, column: Column) -> str:
        families = filter(None, (function.family for function in self._functions))
        given = [dict(zip(family.parameters, family.arguments, strict=False)) for family in families]
        for name in given[0]:
            pairs = {(types.get(name), word) for types, word in zip(given, column, strict=True)}
            if len(pairs) == len(dict(pairs)) == len(set(column)) and any(own == word for own, word in pairs):
                return name
        lanes = {found[1] if (found := _VECTOR.fullmatch(word)) else "" for word in column}
        return "Pointer" if column[0].endswith("*") else f"Vector{min(lanes)}" if all(lanes) else "Type"

    def _named(self, kind: str, column: Column, stem: str) -> str:
        if found := next((each for each in self.parameters if (each.kind, each.arguments) == (kind, column)), None):
            return found.name
        self.parameters.append(Parameter(kind, self._fresh(stem), column))
        return self.parameters[-1].name

    def _fresh(self, stem: str) -> str:
        stem = stem if stem.isascii() and stem.isidentifier() and stem not in self._sharer.reserved.everywhere else "X"
        name = next(name for n in count(1) if (name := stem + str(n) * (n > 1)) not in self._taken)
        self._taken.add(name)
        return name


def _preceding(columns: Sequence[Column]) -> Iterator[str]:
    """For each column, the first instance's token before it. Marks for wrapping do not count."""
    last = ""
    for token, *_ in columns:
        yield last
        last = last if token in (OPEN, CLOSE, SPACE, RELUCTANT) else token


def _remove_line(body: list[Line], text: str) -> None:
    """And a blank line that it would leave needless."""
    at = [line.text for line in body].index(text)
    is_alone = (not at or not body[at - 1].text) and at + 1 < len(body) and not body[at + 1].text
    del body[at : at + 1 + is_alone]


def _constants_of(function: ir.Function) -> dict[str, ir.Constant]:
    return {each.constant.name: each.constant for each in function.body if isinstance(each, ir.DeclareConstant)}


def _is_literal(constant: ir.Constant) -> bool:
    return isinstance(constant.type, ir.Int | ir.Bool) and isinstance(as_literal(constant.value), ir.Number)


def _integer(literal: str) -> int | str:
    """Other text stays as it is, and so equals no constant's value."""
    digits = {"true": "1", "false": "0"}.get(literal, literal.rstrip("uUlL"))
    return int(digits, 0) if re.fullmatch(r"-?(0|[1-9]\d*|0[xX][\da-fA-F]+)", digits) else literal
