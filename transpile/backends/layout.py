"""Sets printed code on the page. Until then a statement is one line, however long, so that texts can be compared."""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from transpile.backends.wrapping import INDENT, WIDTH, flat, wrap
from transpile.core.diagnostics import NOWHERE, Span

REMARK = "\x06"
"""Precedes the comment that ends a line."""
PARAMETER = "\x07"
"""Opens a line that is joined to the one before, if the whole list of parameters fits there."""
_WIDEST_GAP = 24
"""A remark is not moved further than this to line up with its neighbours."""


class Line(NamedTuple):
    text: str
    span: Span = NOWHERE
    """Where in the user's source it came from."""


def lines_of(text: str) -> list[Line]:
    return [Line(line) for line in text.split("\n")]


def lay_out(lines: Iterable[Line]) -> list[Line]:
    """Joins parameters, breaks long lines, and lines up the remarks of neighbours."""
    joined = [*_with_joined_parameters(list(lines)), Line("")]
    wrapped = [part for line, following in pairwise(joined) for part in _wrapped(line, following)]
    runs = groupby(wrapped, lambda line: REMARK in line.text)
    return [line for has_remarks, run in runs for line in (_aligned(list(run)) if has_remarks else run)]


def as_text(lines: Iterable[Line]) -> str:
    return "\n".join(line.text for line in lines)


def _with_joined_parameters(lines: list[Line]) -> Iterator[Line]:
    end = 0
    while (start := end) < len(lines):
        end += 1
        while end < len(lines) and lines[end].text.startswith(PARAMETER):
            end += 1
        if end == start + 1:
            yield lines[start]
            continue
        first, *parameters = lines[start:end]
        whole = flat(first.text + " ".join(line.text[1:] for line in parameters))
        if len(whole) <= WIDTH and REMARK not in whole:
            yield first._replace(text=whole)
        else:
            yield first
            yield from (line._replace(text=INDENT + line.text[1:]) for line in parameters)


def _wrapped(line: Line, following: Line) -> list[Line]:
    """A remark that would run off the page goes above its statement, or into the body that it opens."""
    if line.text.isprintable():
        return [line]
    code, mark, remark = line.text.partition(REMARK)
    bare = code.lstrip()
    indent = code[: len(code) - len(bare)]
    *parts, last = wrap(bare, indent)
    if mark and len(last) + 2 + len(remark) > WIDTH and not following.text.startswith(REMARK):
        if last.endswith(";"):
            return [Line(part, line.span) for part in (indent + remark, *parts, last)]
        if last.endswith("{"):
            return [Line(part, line.span) for part in (*parts, last, indent + INDENT + remark)]
    return [Line(part, line.span) for part in (*parts, last + mark + remark)]


def _aligned(run: list[Line]) -> Iterator[Line]:
    """A remark with no code continues the one above it."""
    groups: list[list[tuple[str, str, Span]]] = []
    for text, span in run:
        code, _, remark = text.partition(REMARK)
        rows = [*groups[-1], (code, remark, span)] if groups else []
        widths = [len(code) for code, _, _ in rows if code.strip()]
        fits = widths and max(widths) + 2 + max(len(remark) for _, remark, _ in rows) <= WIDTH
        is_brace = code.strip() == "}"
        if rows and (not code.strip() or (fits and not is_brace and max(widths) - min(widths) <= _WIDEST_GAP)):
            groups[-1] = rows
        else:
            groups.append([(code, remark, span)])
    for rows in groups:
        column = max(len(code) for code, _, _ in rows) + 2
        yield from (Line(code.ljust(column) + remark, span) for code, remark, span in rows)
