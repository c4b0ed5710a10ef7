"""What both ways of sharing have in common: finding the instances, and calling those that now share a text."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import ClassVar

from transpile import ir
from transpile.backends.sharing.tokens import ARGUMENTS, CALLED, END, TOKEN, WORD, Column, Instance
from transpile.backends.sharing.unifier import Unifier
from transpile.backends.statements import FunctionPrinter, Printed
from transpile.ir.constants import file_constants, types_of
from transpile.rulebook.target_tables import reserved_in

_CONSTANT = re.compile(r" +(const|constexpr|enum) .*")


def has_instances(module: ir.Module) -> bool:
    families = [function.family for function in module.functions if function.family and not function.support]
    return len({family.name for family in families}) < len(families) or any(family.passed for family in families)


class Sharer(ABC):
    has_text_parameters: ClassVar[bool]

    def __init__(self, module: ir.Module, printer: FunctionPrinter, early: str, everything: str) -> None:
        """`early` is what precedes the user's functions."""
        self.module, self.printer, self.reserved = module, printer, reserved_in(printer.dialect.target)
        named = (type_ for type_ in types_of(module) if isinstance(type_, ir.Scalar | ir.Vector | ir.Struct))
        self.types = set(map(printer.expressions.type_name, named))
        self.early_words, self.words = set(WORD.findall(_code(early))), set(WORD.findall(_code(everything)))
        self.constants = {name: value for name, value in file_constants(module).items() if name in self.early_words}
        self.instances: dict[str, Instance] = {}
        self.overloads: dict[str, str] = {}
        self.families: dict[str, list[ir.Function]] = defaultdict(list)
        own = [(function, function.family) for function in module.functions if function.family and not function.support]
        for function, family in own:
            self.families[family.name].append(function)
        self._given_names = {call.callee for _, family in own for call in family.passed if call.word.isidentifier()}

    def share(self, functions: Sequence[Printed]) -> Iterator[Printed]:
        """Requires: each function comes after those that it calls."""
        for name, run in groupby(functions, _family_name):
            members = list(run)
            called = {call.function for call in ir.find(ir.Call, *(member.function for member in members))}
            if name and called.isdisjoint(member.function.name for member in members):
                yield from self._share_family(members)
            else:
                yield from map(self._alone, members)

    def renamed(self, text: str) -> str:
        """With the functions that it calls under their new names."""

        def rename(word: re.Match[str]) -> str:
            if instance := self.instances.get(word[0]):
                return f"{instance.template}{ARGUMENTS}{', '.join(instance.arguments)}{END}"
            return self.overloads.get(word[0], word[0])

        return self.spelled(CALLED.sub(rename, text)) if self.instances or self.overloads else text

    def written_name(self, names: Column) -> str | None:
        """What the source calls these functions, if they are of one family."""
        families = (family for family in self.families.values() if {each.name for each in family}.issuperset(names))
        return next((first.family.written for first, *_ in families if first.family), None)

    def _name_for(self, members: Sequence[Printed]) -> str | None:
        """The template's own, or for some of its instances the words that their names share."""
        names, family = [member.function.name for member in members], members[0].function.family
        assert family
        columns = zip(*(name.split("_") for name in names), strict=False)
        name = "_".join(words[0] for words in columns if len(set(words)) == 1)
        name = family.name if len(members) == len(self.families[family.name]) else name
        is_kernels = any(member.function.entry and member.function.name == name for member in members)
        return name if name in names and not is_kernels else next(filter(self._is_free, (name, f"{name}_")), None)

    def _is_free(self, name: str) -> bool:
        is_reserved = name in self.reserved.everywhere or name in self.reserved.at_file_scope
        return name.isascii() and name.isidentifier() and name not in self.words and not is_reserved

    def _is_worth_sharing(self, members: Sequence[Printed]) -> bool:
        """A helper's only instance keeps its parameters if a caller passes a named constant, which links them."""
        function = members[0].function
        is_named = function.family and function.family.written in self._given_names
        return len(members) > 1 or bool(is_named and not function.entry)

    def _alone(self, member: Printed) -> Printed:
        called = {call.function for call in ir.find(ir.Call, member.function)}
        if called.isdisjoint(self.instances) and called.isdisjoint(self.overloads):
            return member
        return member._replace(body=Unifier(self, [member], takes_constants=False).body())

    @abstractmethod
    def _share_family(self, members: list[Printed]) -> list[Printed]: ...

    @abstractmethod
    def spelled(self, text: str) -> str:
        """With template arguments as the language passes them."""


def alike(members: Sequence[Printed]) -> list[list[Printed]]:
    """Those of one definition and as many tokens, but for their constants."""
    groups = defaultdict(list)
    for member in members:
        code = (line.text for line in member.body if line.text and not _CONSTANT.fullmatch(line.text))
        groups[member.function.span, len(TOKEN.findall("\n".join(code)))].append(member)
    return list(groups.values())


def _family_name(printed: Printed) -> str | None:
    family = printed.function.family
    return family.name if family and not printed.function.name.startswith("operator") else None


def _code(text: str) -> str:
    return re.sub(r"//.*", "", text)
