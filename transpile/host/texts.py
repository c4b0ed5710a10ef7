"""The tokens of the text that is edited, and the place in the user's files that each came from."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from transpile.core.diagnostics import Span
from transpile.core.paths import absolute
from transpile.frontends.cuda.syntax import SourceFile, Token

SPECIFIERS = frozenset(("__global__", "__device__", "__host__", "__constant__", "__managed__"))
CAPTURE_LIST = "[]"
"""Counts among the specifiers of a macro that opens a lambda, as `[=] __device__` does."""

_LINE_MARKER = re.compile(rb'#(?<![^\n]#) (\d+) "((?:[^"\\\n]++|\\.)*+)"([ \d]*)$', re.MULTILINE)
"""It starts with a literal, and not with `^`, so that the search can skip ahead."""
_NEEDS_EDIT = re.compile(rb"__(?:global|device|host|constant|managed)__|<\s*<\s*<|\b(?:texture|surface)\s*<")
_DIRECTIVE = re.compile(rb"^[ \t]*#(?:\\\r?\n|[^\n])*", re.MULTILINE)
_CODE = ("pragma", "include")
"""Directives that belong to the code around them."""
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)")


class Text:
    """Code as it is written. `macros` gives the specifiers that each of the user's macros expands to."""

    keeps_specifiers = True
    is_macro = False
    """The tokens are the body of a `#define`."""

    def __init__(
        self, file: SourceFile, tokens: list[Token], macros: Mapping[str, frozenset[str]], *, is_macro: bool = False
    ) -> None:
        self.data, self.tokens, self.is_macro = file.data, tokens, is_macro
        self._file, self._macros = file, macros

    def specifiers(self, token: Token) -> frozenset[str]:
        return frozenset((token.text,)) if token.text in SPECIFIERS else self._macros.get(token.text, frozenset())

    def place(self, token: Token) -> Span:
        return self._file.span(token.start, token.end)

    def remains(self, start: int, end: int) -> str:
        """What must stay of a range whose code is removed."""
        directives = self._file.directives_between(start, end)
        kept = [self._file.text(d.start, d.end) for d in directives if d.start >= start and d.name not in _CODE]
        return "".join(f"\n{line}" for line in kept) + "\n" if kept else ""

    def joined(self, tokens: Sequence[Token]) -> str:
        """On one line."""
        gaps = (" " if before.end < after.start else "" for before, after in pairwise(tokens))
        return "".join(gap + token.text for gap, token in zip(("", *gaps), tokens, strict=False))


class Region(NamedTuple):
    start: int
    end: int
    file: str
    line: int


class PreprocessedText(Text):
    """A whole translation unit. Only the files that need an edit, and those that include them, have tokens."""

    keeps_specifiers = False

    def __init__(self, data: bytes) -> None:
        self.data, self._macros = data, {}
        self._regions, wanted = _regions(data)
        self.files = files_in(self._regions)
        self.tokens = [token for region in self._regions if region.file in wanted for token in self._code(region)]

    def _code(self, region: Region) -> list[Token]:
        code = _DIRECTIVE.sub(lambda line: b" " * len(line[0]), self.data[region.start : region.end])
        shift = region.start
        tokens = SourceFile("", code).tokens
        return [Token(kind, text, start + shift, end + shift) for kind, text, start, end in tokens if kind != "comment"]

    def place(self, token: Token) -> Span:
        region = self._regions[bisect_right(self._regions, token.start, key=lambda region: region.start) - 1]
        return Span(region.file, region.line + self.data.count(b"\n", region.start, token.start))

    def remains(self, start: int, end: int) -> str:
        """Lines keep their numbers."""
        _, *lines = self.data[start:end].split(b"\n")
        return "".join("\n" + (os.fsdecode(line) if _LINE_MARKER.fullmatch(line) else "") for line in lines)


def regions_of(data: bytes) -> list[Region]:
    """The runs of a preprocessor's output that come from one file."""
    return [region for region, _ in _nested_regions(data)]


def files_in(regions: Sequence[Region]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(region.file for region in regions if not region.file.startswith("<")))


def lines_in(data: bytes) -> dict[Path, set[int]]:
    """The lines of each file that a preprocessor's output has something of."""
    found: dict[Path, set[int]] = {}
    for region in regions_of(data):
        if not region.file.startswith("<") and not region.file.endswith("//"):
            lines = enumerate(data[region.start : region.end].split(b"\n"), region.line)
            found.setdefault(absolute(region.file), set()).update(number for number, text in lines if text.strip())
    return found


def _regions(data: bytes) -> tuple[list[Region], set[str]]:
    """With the files that need an edit, and those that include them."""
    regions: list[Region] = []
    wanted: set[str] = set()
    for region, includers in _nested_regions(data):
        regions.append(region)
        if region.file not in wanted and _NEEDS_EDIT.search(data, region.start, region.end):
            wanted.update(includers)
    return regions, wanted


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 8)]) if len(escape[1]) == 3 else escape[1]


def _nested_regions(data: bytes) -> Iterator[tuple[Region, list[str]]]:
    markers = list(_LINE_MARKER.finditer(data))
    includers = [""]
    for marker, following in zip(markers, [*markers[1:], None], strict=True):
        name = os.fsdecode(_ESCAPE.sub(_unescaped, marker[2]))
        flags = marker[3].split()
        if b"1" in flags:
            includers.append(name)
        elif b"2" in flags and len(includers) > 1:
            includers.pop()
        includers[-1] = name
        yield Region(marker.end() + 1, following.start() if following else len(data), name, int(marker[1])), includers
