"""Changes to a file's bytes, and the text that results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from transpile.core.diagnostics import Diagnostic
from transpile.frontends.cuda.clang.text import SourceFile, Token, closing_index
from transpile.frontends.cuda.clang.unit import Position
from transpile.frontends.cuda.original import Edit


class Gap(NamedTuple):
    """Something in a file that HIP has no equal for."""

    offset: int
    diagnostic: Diagnostic
    device_only: bool = False
    """Host code may have it, as it may inline assembly."""


@dataclass(slots=True)
class Changes:
    """What porting does to one file."""

    file: SourceFile
    edits: list[Edit] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    notes: list[Diagnostic] = field(default_factory=list)
    words: set[str] = field(default_factory=set)
    """The names that the result holds, and the headers and pieces of support that it asks for."""
    _openings: dict[int, list[tuple[int, Edit]]] = field(default_factory=lambda: defaultdict(list))
    """By where they start, the end and the first edit of each wrap."""

    def replace(self, first: Token, text: str, last: Token | None = None) -> None:
        self.edits.append(Edit(first.start, (last or first).end, text))

    def insert(self, offset: int, text: str) -> None:
        self.edits.append(Edit(offset, offset, text))

    def wrap(self, start: int, end: int, function: str, *, has_brackets: bool = False) -> None:
        """Passes some text to a function, which may be a piece of support. Wraps nest, in whatever order they come."""
        space = " " * self.file.data[start - 1 : start].isalnum()
        opening = Edit(start, start, f"{space}{function}{'' if has_brackets else '('}")
        inner = (self.edits.index(edit) for other_end, edit in self._openings[start] if other_end < end)
        self.edits.insert(min(inner, default=len(self.edits)), opening)
        self._openings[start].append((end, opening))
        if not has_brackets:
            after = (index for index, edit in enumerate(self.edits) if edit.start == edit.end == end)
            self.edits.insert(next(after, len(self.edits)), Edit(end, end, ")"))
        self.words.add(function)

    def gap(self, token: Token, code: str, message: str, hint: str, *, device_only: bool = False) -> None:
        diagnostic = Diagnostic(code, self.file.span(token.start, token.end), message, hint)
        self.gaps.append(Gap(token.start, diagnostic, device_only))

    def gap_at(self, offset: int, code: str, message: str, hint: str) -> None:
        self.gap(self.file.tokens[min(self.file.token_index(offset), len(self.file.tokens) - 1)], code, message, hint)


def merged(edits: Iterable[Edit]) -> list[Edit]:
    """In order, with insertions joined to the edit that follows them. One that starts inside another is dropped."""
    result: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.start != edit.end, -edit.end)):
        if result and result[-1].start == result[-1].end == edit.start:
            result[-1] = edit._replace(text=result[-1].text + edit.text)
        elif not result or edit.start >= result[-1].end:
            result.append(edit)
    return result


def apply(file: SourceFile, edits: Iterable[Edit]) -> str:
    parts, done = [], 0
    for start, end, text in merged(edits):
        parts += [file.text(done, start), text]
        done = end
    return "".join((*parts, file.text(done)))


def code_tokens(file: SourceFile) -> list[Token]:
    return [token for token in file.tokens if token.kind != "comment"]


def bracketed(tokens: list[Token], index: int) -> list[Token]:
    """What lies between the bracket at `index` and its partner, or nothing if there is no such pair."""
    closing = closing_index(tokens, index) if tokens[index].text in ("(", "{") else None
    return tokens[index + 1 : closing or 0]


def gap_in(changes: Mapping[SourceFile, Changes], place: Position, code: str, message: str, hint: str) -> None:
    """A file that is not being ported has no gaps."""
    if place.file in changes:
        changes[place.file].gap_at(place.offset, code, message, hint)
