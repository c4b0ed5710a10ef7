"""What `rules/types.toml`, `spaces.toml` and `reserved.toml` say about a target."""

import re
from functools import cache
from typing import Any

from transpile import ir
from transpile.core.cache import cached_toml
from transpile.core.diagnostics import NOWHERE
from transpile.core.frozen import frozen
from transpile.core.storage import data_folder
from transpile.core.target import TARGETS
from transpile.ir.build import spelling
from transpile.ir.text import dump
from transpile.options import TargetName


@frozen
class ScalarSpelling:
    name: str
    vector: str = ""
    suffix: str = ""
    header: str = ""


@frozen
class Spaces:
    keywords: dict[str, str]
    qualifies_pointers: bool
    shared_bytes: int
    constant_arguments: int | None = None
    buffer_slots: int | None = None


@frozen
class Words:
    listed: frozenset[str]
    pattern: re.Pattern[str]

    def __contains__(self, name: str) -> bool:
        return name in self.listed or bool(self.pattern.fullmatch(name))


@frozen
class Reserved:
    everywhere: Words
    at_file_scope: Words


@cache
def _load(name: str) -> dict[str, Any]:
    return cached_toml(data_folder("rules") / f"{name}.toml")


def _rows(name: str, target: TargetName) -> dict[str, Any]:
    rows: dict[str, Any] = _load(name)[TARGETS[target].dialect]
    return rows


@cache
def scalar_spelling(type_: ir.Scalar | ir.Void, target: TargetName) -> ScalarSpelling:
    return ScalarSpelling(**_rows("types", target)[dump(type_)])


def is_predefined(constant: ir.Constant, target: TargetName) -> bool:
    """Whether it is one of C's own macros, which the target defines with the same type."""
    macros = _rows("types", target)["macros"]
    return constant.defined_at == NOWHERE and spelling(constant.name) in macros.get(dump(constant.type), ())


@cache
def spaces_of(target: TargetName) -> Spaces:
    return Spaces(**_rows("spaces", target))


@cache
def reserved_in(target: TargetName) -> Reserved:
    tables = [_rows("reserved", target)]
    for table in tables:
        tables += [_load("reserved")[name] for name in table.get("includes", ())]

    def any_of(words: str, patterns: str) -> Words:
        listed = frozenset(word for table in tables for word in table.get(words, "").split())
        return Words(listed, re.compile("|".join(p for table in tables for p in table.get(patterns, ())), re.VERBOSE))

    return Reserved(any_of("words", "patterns"), any_of("library", "library_patterns"))
