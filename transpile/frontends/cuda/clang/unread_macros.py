"""The macros that nvcc's preprocessor may have and ours lacks, or the other way round.

A conditional on one of them may take another branch than it does under nvcc, and with no error.
"""

import re
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from transpile.core import device_library, system_headers
from transpile.core.cache import cached_toml
from transpile.frontends.cuda.clang import headers

DIFFERENCES = headers.FOLDER / "macro_differences.toml"
_OTHER_SYSTEMS = re.compile(r"(sys|mach|OpenGL|GLUT|sycl)/|hip|roc|[wW]indows|conio|direct|d3d|.*intrin\.h")
_VERSION = re.compile(r"VERSION|_VER(?:_|$)|MAJOR|MINOR")


@cache
def _recorded() -> dict[str, frozenset[str]]:
    table: dict[str, Any] = cached_toml(DIFFERENCES)
    return {key: frozenset(names.split()) for key, names in (*table.pop("header").items(), *table.items())}


def only_nvcc_defines(macro: str) -> bool:
    return macro in _recorded()["only_nvcc"]


def nvcc_defines_otherwise(macro: str) -> bool:
    """Of a macro that our compiler or headers define: whether nvcc's has another value, or does not exist."""
    return macro in _recorded()["otherwise"]


def stand_in_lacks(header: str, macro: str) -> bool:
    """Whether the real header of this name may define a macro that ours does not."""
    return macro in _recorded().get(header, ()) or is_of_library(header, macro)


def missing_may_define(header: str, macro: str) -> bool:
    """A library's macros begin with its name, or tell its version. A project's own may be called anything."""
    return headers.may_hold_settings(header) or is_named_after(header, macro) or bool(_VERSION.search(macro))


def is_named_after(header: str, macro: str) -> bool:
    return is_of_library(header, macro) or macro.lstrip("_").upper().startswith(_prefixes(header))


def may_be_installed(header: str) -> bool:
    """Whether a build may find a header of the toolkit or of a well-known library that we lack."""
    is_ours = header in headers.aliases() or device_library.file_of(header) or (headers.TOOLKIT / header).exists()
    is_known = not headers.may_hold_settings(header) and not _OTHER_SYSTEMS.match(header)
    return is_known and not is_ours and not system_headers.is_hosted(header)


def is_of_library(header: str, macro: str) -> bool:
    return any(pattern.match(macro) for pattern in _library_patterns(header))


@cache
def _library_patterns(header: str) -> tuple[re.Pattern[str], ...]:
    rows = headers.names_table()["library_macros"].items()
    return tuple(re.compile(pattern) for pattern, names in rows if any(fnmatchcase(header, each) for each in names))


def _prefixes(header: str) -> tuple[str, ...]:
    word = re.split(r"[^A-Za-z0-9]", header)[0].upper()
    return f"{word}_", f"{word.rstrip('0123456789')}_"


@cache
def defined_by_stand_ins() -> frozenset[str]:
    folders = (headers.FOLDER, headers.DEVICE)
    texts = (path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file())
    return frozenset(name.decode() for text in texts for name in re.findall(rb"#define (\w+)", text))
