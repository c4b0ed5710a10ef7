"""Changes to a file's bytes, and the text that results."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from transpile.core.diagnostics import Diagnostic
from transpile.core.splicing import Edit, Splicer, spliced
from transpile.frontends.cuda.syntax import Position, SourceFile, Token, closing_index, decode, split_at


class Gap(NamedTuple):
    """Something in a file that HIP has no equal for."""

    offset: int
    diagnostic: Diagnostic
    device_only: bool = False
    """Host code may have it, as it may inline assembly."""


class Changes(Splicer):
    """What porting does to one file."""

    def __init__(self, file: SourceFile) -> None:
        super().__init__(file.data)
        self.file = file
        self.gaps: list[Gap] = []
        self.notes: list[Diagnostic] = []
        self.words: set[str] = set()
        """The names that the result holds, and the headers and pieces of support that it asks for."""

    def write(self, first: Token, text: str, last: Token | None = None) -> None:
        """Replaces tokens with text that may name pieces of support."""
        self.words.update(re.findall(r"\w+", text))
        if text != first.text or last not in (None, first):
            self.replace(first, text, last)

    def wrap(self, start: int, end: int, function: str, *, has_brackets: bool = False) -> None:
        """Passes some text to a function, which may be a piece of support."""
        is_fold = len(split_at(self.file.tokens_between(start, end), "...")) > 1  # It needs brackets of its own.
        before, after = ("", "") if has_brackets else ("((", "))") if is_fold else ("(", ")")
        self.enclose(start, end, function + before, after)
        self.words.add(function)

    def gap(self, token: Token, code: str, message: str, hint: str, *, device_only: bool = False) -> None:
        diagnostic = Diagnostic(code, self.file.span(token.start, token.end), message, hint)
        self.gaps.append(Gap(token.start, diagnostic, device_only))

    def gap_at(self, offset: int, code: str, message: str, hint: str) -> None:
        self.gap(self.file.tokens[min(self.file.token_index(offset), len(self.file.tokens) - 1)], code, message, hint)


def apply(file: SourceFile, edits: Iterable[Edit]) -> str:
    return decode(spliced(file.data, edits))


def comment(line: str) -> str:
    """A line that may hold a user's file name, which must not end or continue the comment."""
    return "// " + "".join(each if each.isprintable() and each != "\\" else "?" for each in line)


def code_tokens(file: SourceFile) -> list[Token]:
    return [token for token in file.tokens if token.kind != "comment"]


def bracketed(tokens: list[Token], index: int) -> list[Token]:
    """What lies between the bracket at `index` and its partner, or nothing if there is no such pair."""
    closing = closing_index(tokens, index) if tokens[index].text in ("(", "{") else None
    return tokens[index + 1 : closing or 0]


def macro_parts(definition: Sequence[Token]) -> tuple[list[str], list[Token]]:
    """A macro's parameters and body, given its tokens from its name on."""
    name, *body = definition
    if not body or body[0].text != "(" or body[0].start != name.end:
        return [], body
    closing = closing_index(body, 0) or 0
    return [token.text for token in body[1:closing] if token.kind == "name"], body[closing + 1 :]


def qualified(tokens: list[Token], index: int) -> Token:
    """The first token of `std::name` or `cuda::std::name`, or else the name."""
    for namespace in ("std", "cuda"):
        if [token.text for token in tokens[max(index - 2, 0) : index]] != [namespace, "::"]:
            break
        index -= 2
    return tokens[index]


def gap_in(changes: Mapping[SourceFile, Changes], place: Position, code: str, message: str, hint: str) -> None:
    """A file that is not being ported has no gaps."""
    if place.file in changes:
        changes[place.file].gap_at(place.offset, code, message, hint)
