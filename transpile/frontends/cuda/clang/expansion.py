"""Finds the macro or template that makes a small file huge, from the file's text alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.text import SourceFile, Token, closing_index, split_at

MAX_MACRO_TOKENS = 1_000_000
"""That one use of a macro may expand to."""


def oversized_macro(file: SourceFile) -> Token | None:
    """The first use of one of the file's own macros that passes the limit."""
    if b"define" not in file.data:
        return None
    sizes = _Sizes(file)
    ends = [0, *(offset for each in file.directives for offset in (each.start, each.end)), len(file.data)]
    with suppress(RecursionError):
        for start, end in zip(ends[::2], ends[1::2], strict=True):
            tokens = file.tokens_between(start, end)
            for at in (at for at, token in enumerate(tokens) if token.text in sizes.macros):
                if sizes.of_use(tokens, at, {})[0] > MAX_MACRO_TOKENS:
                    return tokens[at]
    return None


def branching_template(file: SourceFile) -> Span:
    """The name that one line instantiates most often, as a template does that calls itself twice."""
    uses = [name for name, after in pairwise(file.tokens) if name.kind == "name" and after.text == "<"]
    counts = Counter((name.text, file.line_of(name.start)) for name in uses if name.text != "template")
    worst = max(uses, key=lambda name: counts[name.text, file.line_of(name.start)], default=None)
    is_branching = worst and counts[worst.text, file.line_of(worst.start)] > 1
    return file.span(worst.start, worst.end) if worst and is_branching else Span(file.name)


class _Sizes:
    """A macro that has several definitions counts as its last, and one that is passed to another as one token."""

    def __init__(self, file: SourceFile) -> None:
        self.macros: dict[str, tuple[list[str] | None, Sequence[Token]]] = {}
        self._known: dict[tuple[str, tuple[int, ...]], int] = {}
        for name, *body in (each.operands for each in file.directives if each.name == "define" and each.operands):
            close = closing_index(body, 0) if body and body[0].text == "(" and body[0].start == name.end else None
            listed = split_at(body[1:close], ",") if close else ()
            parameters = [part[0].text.replace("...", "__VA_ARGS__") for part in listed if part]
            self.macros[name.text] = (parameters, body[close + 1 :]) if close else (None, body)

    def of(self, tokens: Sequence[Token], arguments: Mapping[str, int]) -> int:
        size = at = 0
        while at < len(tokens):
            more, at = self.of_use(tokens, at, arguments)
            size += more
        return size

    def of_use(self, tokens: Sequence[Token], at: int, arguments: Mapping[str, int]) -> tuple[int, int]:
        """The size of what starts at a token, and where that ends."""
        name = tokens[at].text
        if name in arguments or name not in self.macros:
            return arguments.get(name, 1), at + 1
        parameters, body = self.macros[name]
        given: tuple[int, ...] = ()
        if parameters is not None:
            is_call = at + 1 < len(tokens) and tokens[at + 1].text == "("
            if not is_call or (close := closing_index(tokens, at + 1)) is None:
                return 1, at + 1
            given, at = tuple(self.of(part, arguments) for part in split_at(list(tokens[at + 2 : close]), ",")), close
        if (name, given) not in self._known:
            del self.macros[name]  # A macro is not expanded within itself.
            size = self.of(body, dict(zip(parameters or (), given, strict=False)))
            self.macros[name] = parameters, body
            self._known[name, given] = min(size, MAX_MACRO_TOKENS + 1)
        return self._known[name, given], at + 1
