"""Our stand-ins for the headers of the CUDA toolkit and of C and C++, so that reading needs neither installed."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any

from transpile.core.cache import cached_toml
from transpile.core.storage import data_folder
from transpile.rulebook import Rulebook

FOLDER = data_folder("templates") / "cuda_headers"
STANDARD = FOLDER / "standard"
"""C and C++ headers in portable code, which also serve compilers that have none, such as NVRTC."""
TOOLKIT = FOLDER / "toolkit"
DEVICE = FOLDER.parent / "device"
"""The device library, which is ported like the user's own code."""
OPENING = FOLDER / "opening.h"
"""Exists only in memory: it includes the prelude and applies the settings."""
PRELUDE = FOLDER / "prelude.h"


@cache
def _table() -> dict[str, Any]:
    return cached_toml(FOLDER / "headers.toml")


@cache
def aliases() -> dict[str, str]:
    """Header names that have no file of their own, each with the stand-in that it means."""
    return {alias: name for name, others in _table()["aliases"].items() for alias in others}


def implied(errors: Collection[str], missing: Collection[str]) -> tuple[str, ...]:
    """The stand-ins that these errors call for, and that nvcc or one of the `missing` headers would have included."""
    return tuple(
        name
        for name, row in _table()["implied"].items()
        if any(re.search(row["error"], error) for error in errors)
        if "through" not in row or any(re.match(row["through"], header) for header in missing)
    )


@lru_cache(maxsize=4)
def generated(book: Rulebook) -> tuple[tuple[str, bytes], ...]:
    """The headers that exist only in memory, by path: the aliases, and the built-ins that the rules declare."""
    builtins = {STANDARD / "builtins" / (name or "common.h"): text for name, text in book.declarations.items()}
    forwards = {STANDARD / alias: f"#include <{name}>\n" for alias, name in aliases().items()}
    incomplete = {STANDARD / name: portable_include(name) for name in _table()["incomplete"]}
    return tuple((str(path), text.encode()) for path, text in {**builtins, **forwards, **incomplete}.items())


def portable_include(name: str) -> str:
    """One line that stands for an `#include` of ours, for a compiler that sees only the headers on disk."""
    if names := _table()["incomplete"].get(name):
        return f"namespace std {{ {names} }}"
    return "" if name == "cuda_runtime.h" else f"#include <{name}>"


@cache
def is_system_header(name: str) -> bool:
    """Whether a header that we lack belongs to the platform or a to a library that is always installed."""
    return any(fnmatchcase(name, pattern) for pattern in _table()["system"])


@cache
def may_hold_settings(name: str) -> bool:
    """Whether a header that we lack may be the project's own, and so may define what its conditionals test."""
    return not is_system_header(name) and not any(fnmatchcase(name, pattern) for pattern in _table()["vendored"])
