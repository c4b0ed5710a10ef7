"""Traces the lines of a CUDA string back to the Python file, however the string was put together."""

from collections import defaultdict
from dataclasses import replace

from transpile.core.diagnostics import Diagnostic, Span

_SHORTEST_FRAGMENT = 4


class LineMap:
    """Each line of the text belongs to the Python line that holds it, preferring the one after the previous line's.

    A line that Python built from pieces is placed just after its predecessor.
    """

    def __init__(self, text: str, python_lines: list[str], made_at: Span) -> None:
        self._made_at, self._python = made_at, python_lines
        self._lines = text.split("\n")
        whole: defaultdict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(python_lines, 1):
            whole[_plain(line)].append(number)
        self._numbers: list[int] = []
        previous = 0
        for line in map(_plain, self._lines):
            follows = 0 < previous < len(python_lines) and line in _plain(python_lines[previous])
            if not follows and len(line) >= _SHORTEST_FRAGMENT and (found := whole.get(line) or self._holding(line)):
                previous = min(found, key=lambda number: abs(number - (previous or made_at.line)))
            elif previous:
                previous = min(previous + 1, len(python_lines))
            self._numbers.append(previous or made_at.line)

    def _holding(self, line: str) -> list[int]:
        """The Python lines that hold this one, or failing that its start."""
        for fragment in (line, line[:16]):
            if found := [number for number, python in enumerate(self._python, 1) if fragment in _plain(python)]:
                return found
        return []

    def span(self, span: Span) -> Span:
        if span.file != self._made_at.file:
            return span
        if not 0 < span.line <= len(self._lines):
            return self._made_at
        number = self._numbers[span.line - 1]
        rest = self._lines[span.line - 1][max(span.column - 1, 0) :].rstrip()
        python = self._python[number - 1] if number <= len(self._python) else ""
        column = python.rfind(rest) + 1 or python.find(rest[: span.length]) + 1
        return Span(span.file, number, column, span.length if column else 1)

    def diagnostics(self, diagnostics: tuple[Diagnostic, ...]) -> tuple[Diagnostic, ...]:
        return tuple(replace(diagnostic, span=self.span(diagnostic.span)) for diagnostic in diagnostics)


def _plain(line: str) -> str:
    return line.strip().replace("{{", "{").replace("}}", "}").replace("%%", "%")
