"""Replacing ranges of a file's bytes."""

from collections.abc import Iterable

Change = tuple[int, int, bytes]
"""The start and end of some bytes, and those that take their place."""


def edited(data: bytes, changes: Iterable[Change]) -> bytes:
    """A change that starts inside an earlier one is dropped."""
    parts, offset = [], 0
    for start, end, text in sorted(changes):
        if start >= offset:
            parts += [data[offset:start], text]
            offset = end
    return b"".join((*parts, data[offset:]))
