"""The edit of files as they are written, with their macros and comments, for host code that people keep."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping

from transpile.core.splicing import spliced
from transpile.frontends.cuda.syntax import SourceFile, Token, closing_index, tokens_of
from transpile.host.editing import Editor
from transpile.host.texts import CAPTURE_LIST, SPECIFIERS, Text

_DEFINITION = re.compile(rb"^#define (\w+)(?:\(.*?\))? (.*)$", re.MULTILINE)
_LAST_USE = re.compile(rb"\b(\w+)\s*(?:\([^()]*\))?$")
_CODE = ("{", ";", "<<<")


class Macros:
    """What the edit must know of them. Each text is a preprocessor's output, with definitions kept."""

    def __init__(self, texts: Iterable[bytes]) -> None:
        self._bodies = {name.decode(): body for text in texts for name, body in _DEFINITION.findall(text)}
        self.specifiers = {name: frozenset((name,)) for name in SPECIFIERS}
        """What each macro such as `HOST_DEVICE` stands for."""
        while (grown := self._with_their_users()) != self.specifiers:
            self.specifiers = grown

    def _with_their_users(self) -> dict[str, frozenset[str]]:
        known, grown = re.compile(rb"\b(?:%b)\b" % "|".join(self.specifiers).encode()), dict(self.specifiers)
        for name, body in self._bodies.items():
            if name not in SPECIFIERS and known.search(body):
                words = [token.text for token in tokens_of(body.decode(errors="replace"))]
                if not any(word in _CODE for word in words):
                    grown[name] = frozenset(each for word in words for each in self.specifiers.get(word, ()))
                    if words[0] == "[" and words[1] != "[":
                        grown[name] |= {CAPTURE_LIST}
        return grown

    def ends_a_statement(self, name: str, outer: tuple[str, ...] = ()) -> bool:
        body = self._bodies.get(name, b"").rstrip()
        if body.endswith((b";", b"{", b"}")):
            return True
        last = _LAST_USE.search(body) if name not in outer else None
        return last is not None and self.ends_a_statement(last[1].decode(), (*outer, name))


class WrittenFile:
    """`lines` are those that the preprocessor made something of. Branches that have none are left as they are."""

    def __init__(self, name: str, data: bytes, lines: Collection[int]) -> None:
        self._file, self._lines = SourceFile(name, data), sorted(lines)
        self._skipped = list(self._skipped_branches())

    def edited(self, editor: Editor, macros: Macros) -> bytes:
        file = self._file
        code = [
            token
            for token in file.tokens
            if token.kind != "comment"
            and self._is_active(token.start)
            and not file.directives_between(token.start, token.end)
        ]
        edits = editor.edits(Text(file, _with_statement_ends(code, macros), macros.specifiers))
        for body in self._macro_bodies(macros.specifiers):
            edits += editor.edits(Text(file, _with_statement_ends(body, macros), macros.specifiers, is_macro=True))
        return spliced(file.data, edits)

    def _is_active(self, offset: int) -> bool:
        return not any(offset in branch for branch in self._skipped)

    def _skipped_branches(self) -> Iterator[range]:
        starts: list[int] = []
        for directive in self._file.directives:
            if directive.name.startswith(("el", "endif")) and starts:
                start = starts.pop()
                first, last = (bisect_left(self._lines, self._file.line_of(at)) for at in (start, directive.start))
                if first == last:
                    yield range(start, directive.start)
            if directive.name.startswith(("el", "if")):
                starts.append(directive.end)

    def _macro_bodies(self, macros: Mapping[str, frozenset[str]]) -> Iterator[list[Token]]:
        """Each between two `;`, as if it were a statement."""
        for directive in self._file.directives:
            if directive.name != "define" or len(directive.operands) < 2 or not self._is_active(directive.start):
                continue
            name, *rest = directive.operands
            body = rest[(closing_index(rest, 0) or 0) + 1 :] if rest[0][1:3] == ("(", name.end) else rest
            if name.text not in macros and any(token.text in (*macros, "<<<", "<<") for token in body):
                edge = Token("punctuation", ";", directive.end, directive.end)
                yield [edge, *body, edge]


def _with_statement_ends(tokens: list[Token], macros: Macros) -> list[Token]:
    """With a `;` of no width after each use of a macro that needs none."""
    ends = set()
    for index, token in enumerate(tokens[:-1]):
        if token.kind == "name" and macros.ends_a_statement(token.text):
            last = (closing_index(tokens, index + 1) or index) if tokens[index + 1].text == "(" else index
            if last + 1 < len(tokens) and tokens[last + 1].kind == "name":
                ends.add(last)
    return [
        each
        for index, token in enumerate(tokens)
        for each in ((token, Token("punctuation", ";", token.end, token.end)) if index in ends else (token,))
    ]
