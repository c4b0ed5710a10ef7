"""The headers that a file is read with in place of the CUDA toolkit's, so that reading needs none installed."""

import os
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any

from transpile.core import device_library, system_headers
from transpile.core.cache import cached_toml
from transpile.rulebook import Rulebook

FOLDER, STANDARD = system_headers.FOLDER, system_headers.STANDARD
TOOLKIT = FOLDER / "toolkit"
DEVICE = device_library.FOLDER
"""The device library, which is ported like the user's own code."""
OPENING = FOLDER / "opening.h"
"""Exists only in memory: it follows the preamble, and applies the settings."""
PRELUDE = FOLDER / "prelude.h"
HOST_COMPILER = FOLDER / "host_compiler.h"
PROGRAMS = device_library.PROGRAMS
_RUNTIME_LIBRARIES = f"{PROGRAMS}{os.sep}"
IMPLICIT = ("implicit_library.h",)
"""What nvcc's own headers bring of the C++ library."""


@cache
def _table() -> dict[str, Any]:
    return cached_toml(FOLDER / "headers.toml")


@cache
def names_table() -> dict[str, Any]:
    return cached_toml(FOLDER / "names.toml")


@cache
def aliases() -> dict[str, str]:
    """Header names that have no file of their own, each with the stand-in that it means."""
    return {alias: name for name, others in _table()["aliases"].items() for alias in others}


def implied(unknown: Collection[str], included: Collection[str]) -> tuple[str, ...]:
    """The stand-ins that have these names, and that nvcc or one of the `included` headers would have brought."""
    return device_library.implied_by(" ".join(unknown)) + tuple(
        name
        for name, row in names_table()["implied"].items()
        if any(re.match(row["names"], each) for each in unknown)
        if "through" not in row or any(re.match(row["through"], header) for header in included)
    )


@lru_cache(maxsize=4)
def generated(book: Rulebook) -> tuple[tuple[str, bytes], ...]:
    """The headers that exist only in memory, by path: the aliases, and the built-ins that the rules declare."""
    groups = (
        (STANDARD / "builtins", {name or "common.h": text for name, text in book.declarations.items()}),
        (STANDARD, {alias: f"#include <{name}>\n" for alias, name in aliases().items()}),
        (DEVICE, device_library.forwarders()),
        (PROGRAMS, device_library.program_forwarders()),
    )
    # There are hundreds, and a `Path` for each costs more than all else here.
    files = {os.path.normpath(f"{folder}/{name}"): text for folder, texts in groups for name, text in texts.items()}
    return tuple((path, text.encode()) for path, text in files.items())


def is_ours(path: str) -> bool:
    """Whether we supply a file. The runtime's libraries count as the user's, since their kernels are ported."""
    return path.startswith(_supplied()) and not path.startswith(_RUNTIME_LIBRARIES)


def is_system(path: str) -> bool:
    """Whether a file belongs to the C or C++ library that we supply."""
    return path.startswith(_supplied()[1:])


def is_cpp_library(path: str) -> bool:
    return path.startswith(_supplied()[-1])


@cache
def _supplied() -> tuple[str, ...]:
    libraries = (*system_headers.c_library(), system_headers.compiler_headers(), system_headers.cpp_library())
    return tuple(f"{folder}{os.sep}" for folder in (FOLDER.parent, *libraries))


def is_cpp_header(name: str) -> bool:
    return name in system_headers.cpp_header_names() or name in _table()["made_of_cpp"]


def needs_cpp20(names: Collection[str]) -> bool:
    return any(name in names for name in _table()["cpp20"])


@cache
def is_system_header(name: str) -> bool:
    """Whether a header that we lack belongs to the platform or a to a library that is always installed."""
    return any(fnmatchcase(name, pattern) for pattern in _table()["system"])


@cache
def may_hold_settings(name: str) -> bool:
    """Whether a header that we lack may be the project's own, and so may define what its conditionals test."""
    return not is_system_header(name) and not any(fnmatchcase(name, pattern) for pattern in _table()["vendored"])
