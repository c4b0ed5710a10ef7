"""Gives Metal back the source's templates and overloads, where that provably changes nothing.

The instances of a template become one template if their printed tokens differ only in types, in the values of integer
constants, and in which instance of another template they call. So instantiating it gives each one's text again.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from typing import NamedTuple

from transpile import ir
from transpile.backends.expressions import ExpressionPrinter
from transpile.backends.overloads import can_overload
from transpile.backends.wrapping import INDENT, WIDTH
from transpile.core.diagnostics import Span
from transpile.ir.constants import types_of
from transpile.rulebook.target_tables import reserved_in

_TOKEN = re.compile(r'//.*|"(?:\\.|[^"\\])*"|\w+|->|::|\S')
_CALLED = re.compile(r'//.*|"(?:\\.|[^"\\])*"|\w+(?=\()')
_BRACKETS = re.compile(r'//.*|"(?:\\.|[^"\\])*"|(?P<template>\w+)<[^<>(),]*,[^<>()]*>|(?P<opener>\w*)\(|\w+|\)')
_CONSTANT = re.compile(rf"{INDENT}constexpr (bool|u?int|u?long) (\w+) = (-?\w+);")
_FITS = re.compile(r"u?(int|long) \d{1,9}[uUL]*|(int|long) -\d{1,9}L?|bool (true|false)")
"""A type and a value that needs no narrowing, which a template argument does not get."""
_TYPE = "typename"
_ALIASING = "_may_alias"

Column = tuple[str, ...]
"""What each instance has in one place."""


class Printed(NamedTuple):
    function: ir.Function
    lines: list[str]
    spans: list[Span]


class _Parameter(NamedTuple):
    kind: str
    name: str
    arguments: Column


class _Instance(NamedTuple):
    template: str
    parameters: Sequence[_Parameter]
    number: int

    @property
    def arguments(self) -> list[str]:
        return [parameter.arguments[self.number] for parameter in self.parameters]

    def __str__(self) -> str:
        return f"{self.template}<{', '.join(self.arguments)}>"


class _Differ(Exception):
    pass


def has_families(module: ir.Module) -> bool:
    names = [function.family.name for function in module.functions if function.family]
    return len(set(names)) < len(names)


class Templates:
    def __init__(self, module: ir.Module, expressions: ExpressionPrinter, early: str, everything: str) -> None:
        """`early` is what precedes the user's functions."""
        self._module, self.reserved = module, reserved_in(expressions.dialect.target)
        named = (type_ for type_ in types_of(module) if isinstance(type_, ir.Scalar | ir.Vector | ir.Struct))
        self.types = set(map(expressions.type_name, named))
        self.taken = set(_TOKEN.findall(early))
        self._words = set(_TOKEN.findall(everything))
        self._macros = set(re.findall(r"#define (\w+)\(", everything))
        self.instances: dict[str, _Instance] = {}
        self._overloads: dict[str, str] = {}

    def restore(self, functions: list[Printed]) -> Iterator[Printed]:
        """Requires: each function comes after those that it calls."""
        families = defaultdict(list)
        for function, _, _ in functions:
            if function.family and not function.name.startswith("operator"):
                families[function.family.name].append(function)
        for name, run in groupby(functions, lambda printed: printed.function.family and printed.function.family.name):
            members, family = list(run), families.pop(name, []) if name else []
            if name and len(family) > 1 and self._is_free(name):
                if len(family) == len(members) and (template := self._as_template(name, members)):
                    yield template
                    continue
                if can_overload(family, self._module):
                    self._overloads |= {function.name: name for function in family}
            yield from (printed._replace(lines=self.renamed(printed.lines)) for printed in members)

    def renamed(self, lines: list[str]) -> list[str]:
        """With the functions that they call under their new names."""
        if not lines or not (self.instances or self._overloads):
            return lines
        return self._shielded(_CALLED.sub(lambda word: self.name_of(word[0]), "\n".join(lines))).split("\n")

    def _shielded(self, text: str) -> str:
        """A comma between template arguments would part a macro's arguments, unless it is in parentheses."""
        templates, opened = {instance.template for instance in self.instances.values()}, [""]

        def shield(found: re.Match[str]) -> str:
            if found["template"] in templates and opened[-1] in self._macros:
                return f"({found[0]})"
            if found["opener"] is not None:
                opened.append(found["opener"])
            elif found[0] == ")" and len(opened) > 1:
                opened.pop()
            return found[0]

        return _BRACKETS.sub(shield, text)

    def name_of(self, function: str) -> str:
        return str(self.instances.get(function) or self._overloads.get(function, function))

    def _is_free(self, name: str) -> bool:
        is_reserved = name in self.reserved.everywhere or name in self.reserved.at_file_scope
        return name.isascii() and name not in self._words and not is_reserved

    def _as_template(self, name: str, members: list[Printed]) -> Printed | None:
        try:
            unifier = _Unifier(self, name, members)
        except _Differ:
            return None
        first, parameters = members[0].function, unifier.parameters
        instances = {each.function.name: _Instance(name, parameters, n) for n, each in enumerate(members)}
        if len(set(map(str, instances.values()))) < len(members):
            return None
        self.instances |= instances
        lines, spans = self._shielded(unifier.text).split("\n"), unifier.spans
        head = next(number for number, line in enumerate(lines) if line and not line.startswith("//"))
        lines.insert(head, f"template <{', '.join(f'{each.kind} {each.name}' for each in parameters)}>")
        spans.insert(head, spans[head])
        for entry, instance in instances.items() if first.entry else ():
            parts = [f'template [[host_name("{entry}")]]', f"kernel decltype({instance}) {instance};"]
            lines += parts if len(" ".join(parts)) > WIDTH else [" ".join(parts)]
        return Printed(first, lines, [*spans, *[first.span] * (len(lines) - len(spans))])


class _Unifier:
    """Makes one text of the instances', or raises `_Differ`."""

    def __init__(self, templates: Templates, name: str, members: list[Printed]) -> None:
        self._templates, self._name = templates, name
        self._functions = [member.function for member in members]
        self._taken = templates.taken.union(*(_TOKEN.findall("\n".join(member.lines)) for member in members))
        self._types: list[_Parameter] = []
        self._values: list[_Parameter] = []
        self._aliasing: dict[str, str] = {}
        bodies, self.spans = [list(member.lines) for member in members], list(members[0].spans)
        self._take_constants(bodies)
        texts = ["\n".join(body) for body in bodies]
        tokens = [_TOKEN.findall(text) for text in texts]
        if len(set(map(len, tokens))) > 1:
            raise _Differ
        self._is_in_body, columns = False, list(zip(*tokens, strict=True))
        common = map(self._common, [("",), *columns], columns, [*columns[1:], ("",)])
        lines = _TOKEN.sub(lambda _: next(common), texts[0]).split("\n")
        start = lines.index("{") + 1
        self.text = "\n".join([*lines[:start], *self._aliasing.values(), *lines[start:]])
        self.spans[start:start] = [self.spans[start - 1]] * len(self._aliasing)
        self.parameters = [*self._types, *self._values]

    def _take_constants(self, bodies: list[list[str]]) -> None:
        """Those of the outermost scope that differ become parameters."""
        declared = [list(filter(None, map(_CONSTANT.fullmatch, body))) for body in bodies]
        for found in zip(*declared, strict=False):
            kind, name, values = found[0][1], found[0][2], tuple(each[3] for each in found)
            if len(set(values)) == 1:
                continue
            first, at = bodies[0], bodies[0].index(found[0][0])
            if any(each.group(1, 2) != (kind, name) for each in found) or name in _TOKEN.findall("\n".join(first[:at])):
                raise _Differ
            if not all(_FITS.fullmatch(f"{kind} {value}") for value in values):
                raise _Differ
            self._values.append(_Parameter(kind, name, values))
            end = at + 1 + (first[at - 1] in ("{", "") and not first[at + 1])
            del self.spans[at:end], first[at:end]
            for body, line in zip(bodies[1:], found[1:], strict=True):
                body.remove(line[0])

    def _common(self, before: Column, column: Column, after: Column) -> str:
        templates = self._templates
        self._is_in_body |= column[0] == "{"
        if after[0] == "(":
            if not self._is_in_body and column == tuple(function.name for function in self._functions):
                return self._name
            if any(function.name in column for function in self._functions):
                raise _Differ
            if len(set(column)) > 1 and all(word in templates.instances for word in column):
                return self._call([templates.instances[word] for word in column])
            column = tuple(map(templates.name_of, column))
        if len(set(column)) == 1:
            return column[0]
        if before[0] in (".", "->", "::"):
            raise _Differ
        if self._is_in_body and all(word.endswith(_ALIASING) for word in column):
            # A template argument would lose the attribute.
            type_ = self._type(tuple(word.removesuffix(_ALIASING) for word in column))
            if (alias := type_ + _ALIASING) in self._taken:
                raise _Differ
            self._aliasing[alias] = f"{INDENT}typedef {type_} __attribute__((may_alias)) {alias};"
            return alias
        return self._type(column)

    def _call(self, called: list[_Instance]) -> str:
        if len({instance.template for instance in called}) > 1:
            raise _Differ
        arguments = []
        for parameter, *column in zip(called[0].parameters, *(each.arguments for each in called), strict=True):
            if len(set(column)) == 1:
                arguments.append(column[0])
            elif parameter.kind == _TYPE:
                arguments.append(self._type(tuple(column)))
            else:
                arguments.append(self._named(self._values, parameter.kind, tuple(column), parameter.name))
        return f"{called[0].template}<{', '.join(arguments)}>"

    def _type(self, column: Column) -> str:
        if not self._templates.types.issuperset(column):
            raise _Differ
        return self._named(self._types, _TYPE, column, self._authors_name(column))

    def _authors_name(self, column: Column) -> str:
        given = [dict(function.family.types) for function in self._functions if function.family]
        for name in given[0]:
            pairs = {(types.get(name), word) for types, word in zip(given, column, strict=True)}
            if len(pairs) == len(dict(pairs)) == len(set(column)) and any(own == word for own, word in pairs):
                return name
        return "Type"

    def _named(self, known: list[_Parameter], kind: str, column: Column, stem: str) -> str:
        if found := next((each for each in known if (each.kind, each.arguments) == (kind, column)), None):
            return found.name
        stem = stem if stem.isascii() and stem not in self._templates.reserved.everywhere else "Type"
        name = next(name for n in count(1) if (name := stem + str(n) * (n > 1)) not in self._taken)
        self._taken.add(name)
        known.append(_Parameter(kind, name, column))
        return name
