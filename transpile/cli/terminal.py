"""Writing to the terminal or a log."""

import contextlib
import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import typer

from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.paths import shortened

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_EXCERPT_WIDTH = 120


def paint(text: str, colour: str | None = None, **style: Any) -> str:
    """Colour that `say` drops when it writes to a log."""
    return text if os.environ.get("NO_COLOR") else typer.style(text, fg=colour, **style)


def say(text: str = "", *, err: bool = False) -> None:
    typer.echo(text, err=err)


def printable(text: str) -> str:
    """Users' text with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else " " if c.isspace() else "\ufffd" for c in text)


def shown(path: Path | str) -> str:
    return printable(str(shortened(path)).replace("\n", " "))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        say(render(diagnostic), err=True)


def render(diagnostic: Diagnostic) -> str:
    span, colour = diagnostic.span, _COLOURS[diagnostic.severity]
    place = paint(f"{Span(shown(span.file), span.line, span.column)}: ", bold=True) if span.file else ""
    label = paint(f"{diagnostic.severity}[{diagnostic.code}]", colour, bold=True)
    lines = [f"{place}{label}: {printable(diagnostic.message)}"]
    source = _lines(span.file) if span.line else []
    if 0 < span.line <= len(source):
        text = source[span.line - 1]
        column = max(span.column - 1, 0)
        start = max(0, column - _EXCERPT_WIDTH // 2) if len(text) > _EXCERPT_WIDTH else 0
        excerpt = text[start : start + _EXCERPT_WIDTH]
        lines.append(f"{span.line:5} | {printable(excerpt.expandtabs(4))}")
        if span.column:
            before = excerpt[: column - start].expandtabs(4)
            indent = sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in before)
            length = min(span.length, len(excerpt) - column + start)
            lines.append(f"{'':5} | {' ' * indent}{paint('^'.ljust(length, '~'), colour, bold=True)}")
    if diagnostic.hint:
        lines.append(f"{'':5} = {paint('hint', bold=True)}: {printable(diagnostic.hint)}")
    return "\n".join(lines)


@cache
def _lines(file: str) -> list[str]:
    try:
        return Path(file).read_text(encoding="utf-8-sig", errors="replace").split("\n")
    except OSError:
        return []


def tell_progress(path: Path, report: str) -> None:
    """On a terminal it takes the place of the bar, which then goes on below it."""
    say("\r\x1b[K" * sys.stderr.isatty() + f"{shown(path)}: {report}", err=True)


@contextlib.contextmanager
def progress(total: int, doing: str) -> Iterator[Callable[[], None]]:
    """A bar on a terminal, with what is printed meanwhile above it. Yields the call that advances it."""
    if total < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(doing, total=total)
        yield lambda: bar.advance(task)
