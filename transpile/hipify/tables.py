"""The contents of `rules/hip/`."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from transpile.core.cache import cached_toml
from transpile.core.frozen import frozen
from transpile.core.storage import data_folder


@frozen
class Missing:
    what: str
    hint: str
    names: frozenset[str]
    pattern: re.Pattern[str]
    headers: tuple[str, ...]


@frozen
class Addition:
    piece: str
    when: tuple[frozenset[str], ...]


@dataclass(slots=True)
class Tables:
    renamed: dict[str, str] = field(default_factory=dict)
    pytorch: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    includes: dict[str, str] = field(default_factory=dict)
    missing: list[Missing] = field(default_factory=list)
    host: dict[str, re.Pattern[str]] = field(default_factory=dict)
    additions: list[Addition] = field(default_factory=list)
    same: dict[str, list[str]] = field(default_factory=dict)
    """By header. Compiling all these patterns would take longer than a small port does."""
    builtins: dict[str, re.Pattern[str]] = field(default_factory=dict)
    macros: dict[str, re.Pattern[str]] = field(default_factory=dict)
    expressions: dict[str, dict[str, str]] = field(default_factory=dict)

    def missing_name(self, name: str) -> Missing | None:
        return next((row for row in self.missing if name in row.names or row.pattern.fullmatch(name)), None)

    def missing_names(self) -> list[str]:
        return sorted(name for row in self.missing for name in row.names)

    def missing_header(self, name: str) -> Missing | None:
        return next((row for row in self.missing if any(fnmatchcase(name, glob) for glob in row.headers)), None)

    def is_same(self, header: str, name: str) -> bool:
        return any(re.fullmatch(pattern, name) for pattern in self.same[header])

    def is_builtin(self, kind: str, name: str) -> bool:
        """Whether a name is in one of the lists under `[builtins]`."""
        return bool(self.builtins[kind].fullmatch(name))

    def is_macro(self, kind: str, name: str) -> bool:
        """Whether a name is in one of the lists under `[macros]`."""
        return bool(self.macros[kind].fullmatch(name))

    def add(self, data: dict[str, Any]) -> None:
        for family in data.get("family", ()):
            self.renamed.update((family["cuda"] + name, family["hip"] + name) for name in family["names"])
        self.renamed.update(data.get("renamed", {}))
        self.pytorch.update(data.get("pytorch", {}))
        self.reasons.update(data.get("reasons", {}))
        self.includes.update(data.get("includes", {}))
        self.expressions.update(data.get("expressions", {}))
        self.same.update(data.get("same", {}))
        self.builtins.update((kind, _any_of(patterns)) for kind, patterns in data.get("builtins", {}).items())
        self.macros.update((kind, _any_of(patterns)) for kind, patterns in data.get("macros", {}).items())
        for row in data.get("missing", ()):
            names, pattern = frozenset(row.get("names", ())), _any_of(row.get("patterns", []))
            self.missing.append(Missing(row["what"], row["hint"], names, pattern, tuple(row.get("headers", ()))))
        self.host.update((piece, _any_of(patterns)) for piece, patterns in data.get("host", {}).items())
        for row in data.get("addition", ()):
            self.additions.append(Addition(row["piece"], tuple(map(frozenset, row["when"]))))


@cache
def load() -> Tables:
    tables = Tables()
    for path in sorted((data_folder("rules") / "hip").glob("*.toml")):
        tables.add(cached_toml(path))
    return tables


def _any_of(patterns: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns))
