"""What becomes of each of CUDA's built-in functions in HIP: kept, defined by the port, or refused."""

import re
from functools import cache, lru_cache
from pathlib import Path
from string import Template
from typing import NamedTuple

from transpile import ir, rulebook
from transpile.core.storage import data_folder
from transpile.hipify import tables
from transpile.rulebook import Rule, Rulebook

PREFIX = "compat_"


class Piece(NamedTuple):
    text: str
    needs: tuple[str, ...] = ()
    """Pieces that it needs without mentioning them."""


class Definition(NamedTuple):
    head: str
    expression: str
    is_hip: bool
    """Otherwise the expression is CUDA, and its own built-ins need porting."""
    device_only: bool = False


@cache
def written_pieces() -> dict[str, Piece]:
    """The support code in `templates/hip/`, by name."""
    pieces = {}
    for path in sorted((data_folder("templates") / "hip").glob("*.h")):
        for section in path.read_text(encoding="utf-8").split("\n//@ ")[1:]:
            heading, _, text = section.partition("\n")
            name, *needs = heading.split()
            pieces[name] = Piece(text.strip(), tuple(needs))
    return pieces


@lru_cache(maxsize=8)
def _builtins_of(book: Rulebook) -> "Builtins":
    return Builtins(book)


def load(rules: tuple[Path, ...]) -> "Builtins":
    return _builtins_of(rulebook.load(rules))


class Builtins:
    def __init__(self, book: Rulebook) -> None:
        self._book = book
        self._tables = tables.load()

    def overloads(self, name: str) -> list[Rule]:
        """The overloads that CUDA code can call. Of two rules for one, the later is the user's."""
        is_private = name.startswith("__")  # Other rules are written in terms of these.
        callable_ = (rule for rule in self._book.overloads(name) if rule.declared and (is_private or not rule.internal))
        return list({_parameter_types(rule): rule for rule in callable_}.values())

    def names(self) -> list[str]:
        """Every built-in that a port may rename."""
        written = (f"__{name.removeprefix(PREFIX)}" for name in written_pieces() if name.startswith(PREFIX))
        return [*self._book.all_names(), *filter(self.is_written, written)]

    def is_added(self, name: str) -> bool:
        """Whether only the user's rules know it, so that the source may have a function of its own by this name."""
        return not self.is_written(name) and not any(rule.packaged for rule in self._book.overloads(name))

    def is_written(self, name: str) -> bool:
        """Whether a piece of `templates/hip/` takes this built-in's place."""
        return self._tables.is_builtin("written", name) and _compat(name) in written_pieces()

    def spelling(self, name: str) -> str:
        """A built-in's name in the port. Overloads for our own bfloat16 clash with nothing, so need no new name."""
        differs = (not self.is_same(name, rule) and not _takes_bfloat16(rule) for rule in self.overloads(name))
        return _compat(name) if self.is_written(name) or any(differs) else name

    def is_same(self, name: str, rule: Rule) -> bool:
        return "hip" not in rule.translations and self._tables.is_same(rule.header, name)

    def refusal(self, name: str) -> tuple[str, str] | None:
        """Why HIP cannot have a built-in, and a hint."""
        if self.is_written(name):
            return None
        for rule in self.overloads(name):
            if (own := rule.translations.get("hip")) and own.refuse:
                return own.refuse, own.hint
            if not self.is_same(name, rule) and self.definition(name, rule) is None:
                return "ROCm has nothing that computes the same", "write it out with other functions"
        return None

    def definition(self, name: str, rule: Rule) -> Definition | None:
        """What the port defines for an overload, unless ROCm's own serves."""
        spelling = self.spelling(name)
        is_lacking = name in rule.aliases and self._tables.is_builtin("double_only", name)
        if self.is_same(name, rule) and spelling == name and not is_lacking:
            return None
        head = str(rule.named(spelling))
        if own := rule.translations.get("hip"):
            return None if own.refuse else Definition(head, own.code, is_hip=True, device_only=True)
        arguments = ", ".join(parameter.name for parameter in rule.prototype.params)
        if self.is_same(name, rule) or self._tables.is_builtin("retyped", name):
            call = f"{rule.prototype.name if is_lacking else name}({arguments})"
            return Definition(head, call, is_hip=True, device_only=is_lacking)
        for pattern, expression in self._tables.expressions[rule.header].items():
            if any(re.fullmatch(pattern, each) for each in (name, " ".join((name, *_parameter_types(rule)[:1])))):
                return Definition(
                    head, Template(expression).substitute(result=rule.prototype.returns_spelling), is_hip=True
                )
        if not (portable := rule.translations.get("portable")) or portable.refuse:
            return None
        code = portable.code.replace("library::", PREFIX)
        code = re.sub(r"\(([\w ]+)\)bit_cast\(", r"compat_bit_cast<\1>(", code)
        return Definition(head, _on_each_lane(rule, code, arguments) if rule.lanes else code, is_hip=False)


def _compat(name: str) -> str:
    return PREFIX + name.lstrip("_")


def _parameter_types(rule: Rule) -> tuple[str, ...]:
    return tuple(parameter.spelling for parameter in rule.prototype.params)


def _takes_bfloat16(rule: Rule) -> bool:
    return any("bfloat16" in spelling for spelling in _parameter_types(rule))


def _on_each_lane(rule: Rule, code: str, arguments: str) -> str:
    assert rule.lanes
    word = rule.prototype.returns_spelling
    if rule.header:
        lane = word.removesuffix("2")
    else:
        sign = "signed" if rule.lanes.element in (ir.I8, ir.I16) else "unsigned"
        lane = f"{sign} {'char' if rule.lanes.count == 4 else 'short'}"
    parameters = ", ".join(f"{lane} {parameter.name}" for parameter in rule.prototype.params)
    return f"compat_each_lane<{lane}, {word}>([]({parameters}) {{ return {code}; }}, {arguments})"
