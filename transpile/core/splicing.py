"""Replacing ranges of a file's bytes. Every edit of source text goes through here."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Protocol


class Edit(NamedTuple):
    """The start and end of some bytes, and the text that takes their place."""

    start: int
    end: int
    text: str


Change = tuple[int, int, bytes]
"""An edit whose new text was cut from a file, and so need not be UTF-8."""


class Range(Protocol):
    """Some bytes of a file, such as a token."""

    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


def merged(edits: Iterable[Edit]) -> list[Edit]:
    """The edits in order of position, with no overlap.

    Insertions at one offset keep their order, and join the replacement that starts there. An edit that starts inside
    another is dropped.
    """
    result: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.start != edit.end, -edit.end)):
        if result and result[-1].start == result[-1].end == edit.start:
            result[-1] = edit._replace(text=result[-1].text + edit.text)
        elif not result or edit.start >= result[-1].end:
            result.append(edit)
    return result


def spliced(data: bytes, edits: Iterable[Edit]) -> bytes:
    parts, done = [], 0
    for start, end, text in merged(edits):
        parts += [data[done:start], text.encode(errors="surrogateescape")]
        done = end
    return b"".join((*parts, data[done:]))


def edited(data: bytes, changes: Iterable[Change]) -> bytes:
    """As `spliced`, for changes that come in no order."""
    edits = (Edit(start, end, text.decode(errors="surrogateescape")) for start, end, text in sorted(changes))
    return spliced(data, edits)


class Splicer:
    """Collects the edits to one file."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.edits: list[Edit] = []
        self._openings: dict[int, list[tuple[int, Edit]]] = defaultdict(list)
        """By where they start, the end and the first edit of each enclosure."""

    def replace(self, first: Range, text: str, last: Range | None = None) -> None:
        self.edits.append(Edit(first.start, (last or first).end, text))

    def insert(self, offset: int, text: str) -> None:
        self.edits.append(Edit(offset, offset, text))

    def insert_line(self, offset: int, text: str) -> None:
        """Puts text on lines of its own, with no more line breaks than that needs."""
        line_start = self.data.rfind(b"\n", 0, offset) + 1
        if not self.data[line_start:offset].strip():
            self.insert(line_start, f"{text}\n")
        else:
            self.insert(offset, f"\n{text}" if self.data.startswith((b"\n", b"\r\n"), offset) else f"\n{text}\n")

    def enclose(self, start: int, end: int, before: str, after: str) -> None:
        """Puts text on both sides of a range. Enclosures nest, in whatever order they come."""
        joins_a_word = self.data[start - 1 : start].isalnum() and before[:1].isidentifier()
        opening = Edit(start, start, f" {before}" if joins_a_word else before)
        inner = (self.edits.index(edit) for other_end, edit in self._openings[start] if other_end < end)
        self.edits.insert(min(inner, default=len(self.edits)), opening)
        self._openings[start].append((end, opening))
        if after:
            following = (index for index, edit in enumerate(self.edits) if edit.start == edit.end == end)
            self.edits.insert(next(following, len(self.edits)), Edit(end, end, after))

    def result(self) -> bytes:
        return spliced(self.data, self.edits)
