"""What is read ahead of a file: the prelude, and the headers of the C++ library that the file includes.

It is precompiled once and kept in the cache, since a file is parsed several times and most files share theirs.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from clang.cindex import Diagnostic, Index, TranslationUnit

from transpile.core import cache, device_library, system_headers
from transpile.core.paths import absolute
from transpile.frontends.cuda.clang import headers

PATH = headers.FOLDER / "preamble.h"
"""Exists only in memory."""
_INCLUDE = re.compile(rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*(["<])([^">\r\n]+)[">]', re.MULTILINE)
_NAMES_STD = re.compile(rb"\bstd\s*(?:::|;)")
_PTX = re.compile(rb'asm\w*\s*\w*\(\s*"[^"]*[a-z]\.[a-z]')
_FOR_SERIALIZATION = 0x10
_FLAGS = TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD | TranslationUnit.PARSE_INCOMPLETE | _FOR_SERIALIZATION


class IncludedTexts(NamedTuple):
    """What a text and the headers that it includes hold, whatever their conditionals say."""

    library: frozenset[str]
    """The C++ library's headers. One that this misses, such as one that a macro names, is read where it is included."""
    ptx_statements: int
    """About how many."""


def scan_includes(path: Path, text: bytes, folders: Sequence[Path]) -> IncludedTexts:
    found: set[str] = set()
    ptx_statements = 0
    pending, seen = [(path, _scan(text))], {absolute(path)}
    while pending:
        includer, (includes, names_std, statements) = pending.pop()
        ptx_statements += statements
        found.update(headers.IMPLICIT if names_std else ())
        for is_quoted, written in includes:
            name = device_library.file_of(written) or headers.aliases().get(written, written)
            places = (folder / name for folder in ((includer.parent, *folders) if is_quoted else folders))
            if file := next((place for place in places if _is_file(place)), None):
                if absolute(file) not in seen:
                    seen.add(absolute(file))
                    pending.append((file, _scan_file(file)))
            elif headers.is_cpp_header(name):
                found.add(name)
    return IncludedTexts(frozenset(found), ptx_statements)


def library_text(names: Collection[str]) -> Iterator[str]:
    """Lines that include these headers as device code."""
    if names:
        yield f'#include "{(headers.FOLDER / "library_start.h").as_posix()}"'
        yield from (f"#include <{name}>" for name in sorted(names))
        yield f'#include "{(headers.FOLDER / "library_end.h").as_posix()}"'


def arguments_for(text: str, arguments: Sequence[str], in_memory: Sequence[tuple[str, bytes]]) -> list[str]:
    """What makes clang read `text` first. `arguments` and the headers `in_memory` are those that it needs."""

    def precompile(destination: Path) -> bool:
        files = [(str(PATH), text.encode()), *in_memory]
        unit = Index.create().parse(str(PATH), list(arguments), files, _FLAGS)
        # Errors in a precompiled header are not reported again, and the file's kernels may depend on them.
        if is_sound := all(error.severity < Diagnostic.Error for error in unit.diagnostics):
            unit.save(destination)
        return is_sound

    contents = (part for name, data in in_memory for part in (name, data))
    key = cache.digest("preamble", cache.tool_stamp("templates"), system_headers.stamp(), text, *arguments, *contents)
    if precompiled := cache.cached_file(key, precompile):
        return ["-include-pch", str(precompiled), "-Xclang", "-fno-validate-pch"]
    return [f"-include{PATH}"]


_Scan = tuple[tuple[tuple[bool, str], ...], bool, int]


def _scan(text: bytes) -> _Scan:
    """Each `#include`, with whether its name is in quotes, whether the text names `std`, and its PTX."""
    includes = tuple((mark == b'"', name.decode(errors="replace")) for mark, name in _INCLUDE.findall(text))
    return includes, _NAMES_STD.search(text) is not None, len(_PTX.findall(text))


def _scan_file(path: Path) -> _Scan:
    try:
        return _scan_saved(path, path.stat().st_mtime_ns)
    except OSError:
        return (), False, 0


@lru_cache(maxsize=4096)
def _scan_saved(path: Path, _saved: int) -> _Scan:
    return _scan(path.read_bytes())


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False
