"""Messages about the user's source, and the exceptions that carry them.

Each code is described in `rules/diagnostics/`, which is what `transpile explain` prints.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NoReturn

from transpile.core.frozen import frozen


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """A place in a file. Lines and columns count from 1, columns in characters; 0 means unknown."""

    file: str = ""
    line: int = 0
    column: int = 0
    length: int = 1

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.line and self.column) if part)


NOWHERE = Span()


@frozen
class Diagnostic:
    """One message. The code's letter is its severity: E for an error, W a warning, N a note."""

    code: str
    span: Span
    message: str
    hint: str = ""

    @property
    def severity(self) -> Literal["error", "warning", "note"]:
        return "error" if self.code[0] == "E" else "warning" if self.code[0] == "W" else "note"

    def __str__(self) -> str:
        place = f"{self.span}: " if self.span.file else ""
        return f"{place}{self.severity}[{self.code}]: {self.message}"

    def as_json(self, name_file: Callable[[str], str]) -> dict[str, str | int]:
        span = self.span
        place: dict[str, str | int] = {
            "file": span.file and name_file(span.file),
            "line": span.line,
            "column": span.column,
        }
        return {"code": self.code, **place, "message": self.message, "hint": self.hint}


class Error(Exception):
    """A failure that the user can act on. Commands print its diagnostics, never a traceback."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(f"{d}\n  hint: {d.hint}" if d.hint else str(d) for d in self.diagnostics)


class Refused(Error):
    """The source has an error, or something in it cannot be ported or run faithfully. Exit status 1."""


class InputError(Error):
    """Wrong usage, or a file that cannot be read or written. Exit status 2."""


def refuse(code: str, span: Span, message: str, hint: str = "") -> NoReturn:
    raise Refused(Diagnostic(code, span, message, hint))


def reject(code: str, span: Span, message: str, hint: str = "") -> NoReturn:
    raise InputError(Diagnostic(code, span, message, hint))


def internal_error(error: Exception, span: Span = NOWHERE) -> Diagnostic:
    """Our own bug as a message, so that the other kernels and files go on. TRANSPILE_DEBUG=1 raises it instead."""
    if os.environ.get("TRANSPILE_DEBUG"):
        raise error
    hint = "this is a bug in transpile: please report it, with what TRANSPILE_DEBUG=1 prints"
    return Diagnostic("E0099", span, f"internal error: {type(error).__name__}: {error}", hint)


def did_you_mean(word: str, choices: list[str]) -> str:
    """A hint for a mistyped name: the nearest choice, or else all of them."""
    import difflib

    if near := difflib.get_close_matches(word, choices, n=1):
        return f"did you mean `{near[0]}`?"
    return f"choose from {', '.join(f'`{choice}`' for choice in choices)}" if choices else ""
