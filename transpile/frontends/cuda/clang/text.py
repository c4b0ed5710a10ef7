"""One source file's bytes, with the positions and tokens that libclang's byte offsets refer to."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from transpile.core.diagnostics import Span

TokenKind = Literal["comment", "string", "number", "name", "punctuation"]

# libclang tokenises too, but only files that it has parsed, and at some twenty times the cost from Python.
_TOKEN = re.compile(
    rb"""
      (?P<comment>//(?:\\\r?\n|[^\r\n])*|/\*.*?(?:\*/|\Z))
    | (?P<string>(?:u8|[uUL])?(?:R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"
        |"(?:\\\r\n|\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'))
    | (?P<number>\.?\d(?:[eEpP][+-]|'\w|[\w.])*)
    | (?P<name>(?!\A\xef\xbb\xbf)[A-Za-z_$\xc0-\xff][\w$\x80-\xff]*)
    | (?P<punctuation><<<|>>>|<<=|>>=|\.\.\.|->\*|::|->|\+\+|--|<<|>>|&&|\|\||\#\#|\.\*|[-+*/%&|^<>=!]=
        |(?!\\\r?\n)[!-~])
    """,
    re.VERBOSE | re.DOTALL,
)
BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_FILES_KEPT = 128
_ANGLES = {"<": 1, ">": -1, ">>": -2, ">>>": -3}
_LINE_END = re.compile(rb"(?<!\\)(?<!\\\r)\n")


class Token(NamedTuple):
    kind: TokenKind
    text: str
    start: int
    end: int


class Directive(NamedTuple):
    """A preprocessor line, from its `#` up to the line break that ends it."""

    name: str
    operands: tuple[Token, ...]
    start: int
    end: int


def decode(data: bytes) -> str:
    """Text with plain line breaks. Bytes that are not UTF-8, which compilers allow in comments, become U+FFFD."""
    return data.decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n")


def split_at(tokens: list[Token], *separators: str) -> list[list[Token]]:
    """The pieces between the separators that stand outside all brackets."""
    pieces: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += BRACKETS.get(token.text, 0)
        if token.text in separators and not depth:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces


def closing_index(tokens: Sequence[Token], index: int, step: int = 1) -> int | None:
    """The position of the bracket that matches `tokens[index]`. With a step of -1 it is sought backwards.

    Angle brackets count only when the search starts at one, and then only outside other brackets.
    """
    angles = tokens[index].text[0] in "<>"
    depth = angle_depth = 0
    for position in range(index, len(tokens) if step > 0 else -1, step):
        text = tokens[position].text
        depth += step * BRACKETS.get(text, 0)
        if angles and not depth:
            angle_depth += step * _ANGLES.get(text, 0)
        if depth < 0 or (angles and not depth and text == ";"):
            return None
        if not depth and angle_depth <= 0:
            return position
    return None


def tokens_of(text: str) -> list[Token]:
    return _tokens.__wrapped__(text.encode())


# A file may be parsed several times, and a header is shared by many.
@lru_cache(maxsize=_FILES_KEPT)
def _tokens(data: bytes) -> list[Token]:
    text = bytes.decode if data.isascii() and b"\r" not in data else decode
    new = tuple.__new__  # `Token(...)` would add a call in Python for each.
    return [new(Token, (match.lastgroup, text(match[0]), *match.span())) for match in _TOKEN.finditer(data)]


@lru_cache(maxsize=_FILES_KEPT)
def _directives(data: bytes) -> list[Directive]:
    return SourceFile("", data)._find_directives()


class SourceFile:
    """Offsets count the bytes of `data`, which is the file as it was saved, but for lines that end in a lone CR."""

    def __init__(self, name: str, data: bytes | Callable[[], bytes], *, ours: bool = False) -> None:
        self.name = name
        self._saved = data
        self.ours = ours
        """Whether it is a header that we supply, and not the user's."""

    @cached_property
    def data(self) -> bytes:
        return re.sub(rb"\r(?!\n)", b"\n", self._saved if isinstance(self._saved, bytes) else self._saved())

    def text(self, start: int = 0, end: int | None = None) -> str:
        return decode(self.data[start:end])

    def line_of(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def span(self, start: int, end: int | None = None) -> Span:
        """The place of these bytes, cut at the end of their first line."""
        start = min(start, len(self.data))
        line = self.line_of(start)
        line_start = self.line_starts[line - 1]
        line_end = self.line_starts[line] - 1 if line < len(self.line_starts) else len(self.data)
        end = min(line_end, start + 1 if end is None else end)
        if self._ascii:
            return Span(self.name, line, start - line_start + 1, max(end - start, 1))
        return Span(self.name, line, len(self.text(line_start, start)) + 1, max(len(self.text(start, end)), 1))

    def tokens_between(self, start: int, end: int) -> list[Token]:
        """The tokens that begin in this range, comments included."""
        return self.tokens[self.token_index(start) : self.token_index(end)]

    def directives_between(self, start: int, end: int) -> list[Directive]:
        """The directives that overlap this range, or end where it starts."""
        first = bisect_left(self.directives, start, key=lambda directive: directive.end)
        return self.directives[first : bisect_left(self.directives, end, key=lambda directive: directive.start)]

    def token_index(self, offset: int) -> int:
        """The position in `tokens` of the first one that begins at or after `offset`."""
        return bisect_left(self._token_starts, offset)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(rb"\n", self.data))]

    @cached_property
    def tokens(self) -> list[Token]:
        """Every token as written, before preprocessing: comments, directives and skipped regions included."""
        return _tokens(self.data)

    @cached_property
    def directives(self) -> list[Directive]:
        return _directives(self.data)

    def _find_directives(self) -> list[Directive]:
        found: list[Directive] = []
        for index, token in enumerate(self.tokens):
            if token.text == "#" and (not found or token.start > found[-1].end) and self._starts_line(index):
                found.append(self._directive_at(index))
        return found

    def _starts_line(self, index: int) -> bool:
        tokens = self.tokens
        while index and not _LINE_END.search(self.data, tokens[index - 1].end, tokens[index].start):
            index -= 1
            if tokens[index].kind != "comment":
                return False
        return True

    def _directive_at(self, index: int) -> Directive:
        tokens, last = self.tokens, index
        while last + 1 < len(tokens) and not _LINE_END.search(self.data, tokens[last].end, tokens[last + 1].start):
            last += 1
        words = [token for token in tokens[index + 1 : last + 1] if token.kind != "comment"]
        return Directive(words[0].text if words else "", tuple(words[1:]), tokens[index].start, tokens[last].end)

    @cached_property
    def _token_starts(self) -> list[int]:
        return [token.start for token in self.tokens]

    @cached_property
    def _ascii(self) -> bool:
        return self.data.isascii()
