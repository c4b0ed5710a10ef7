"""Pointers that are stored in memory.

Outside a device such a pointer is a *link*: a 64-bit word that gives the number of an array and a byte offset in it. A
device turns the links in a launch's memory into its own addresses, and afterwards its addresses into links, so the
memory that two devices leave can be compared. Any aligned word in the range of an array is taken for a pointer,
whatever its type. Data is unlikely to be one, since the arrays cover about 2**-40 of all words.
"""

from collections.abc import Iterable, Sequence
from typing import Any

LINK_TAG = 0x6B
"""The top byte of every link."""
WATCHED_REACH = 1 << 30
"""How far past an array's start a watched run can tell that a pointer is still that array's."""


def link(array: int, offset: int = 0) -> int:
    return (LINK_TAG << 56) + (array << 40) + offset


def unlink(word: int) -> tuple[int, int] | None:
    """The array and the offset, if the word is a link."""
    return divmod(word - link(0), 1 << 40) if word >> 56 == LINK_TAG else None


def relocate(memory: Iterable[Any], old: Sequence[range], new: Sequence[int]) -> None:
    """Move each pointer into, or just past, one of the `old` ranges to the same offset from its `new` start.

    `memory` holds writable objects with the buffer protocol.
    """
    if not old:
        return
    import numpy as np

    lowest, highest = min(each.start for each in old), max(each.stop for each in old)
    for part in memory:
        words = np.frombuffer(part, np.uint64, memoryview(part).nbytes // 8)
        places = np.flatnonzero((words >= lowest) & (words <= highest))
        found = words[places]
        # Later writes win, so an array's first byte is not taken for the end of the one before it.
        for past_the_end in (True, False) if places.size else ():
            for source, start in reversed(list(zip(old, new, strict=True))):
                inside = found == source.stop if past_the_end else (found >= source.start) & (found < source.stop)
                words[places[inside]] = found[inside] - np.uint64(source.start) + np.uint64(start)


class Linker:
    """`extents` are the addresses on one device of the arrays that links refer to."""

    def __init__(self, extents: Sequence[range]) -> None:
        self._extents = extents
        self._links = [range(link(number), link(number, len(extent))) for number, extent in enumerate(extents)]
        self._lookalikes: list[tuple[Any, Any, Any]] = []
        """Data that happened to look like those addresses before the launch: its array, places and values."""

    def to_addresses(self, memory: Iterable[Any]) -> None:
        memory = list(memory)
        for part in memory if self._extents else ():
            import numpy as np

            words = np.frombuffer(part, np.uint64, memoryview(part).nbytes // 8)
            lowest, highest = min(each.start for each in self._extents), max(each.stop for each in self._extents)
            if (places := np.flatnonzero((words >= lowest) & (words <= highest))).size:
                self._lookalikes.append((words, places, words[places]))
        relocate(memory, self._links, [extent.start for extent in self._extents])

    def to_links(self, memory: Iterable[Any], reach: int = 0) -> None:
        """Where arrays are at least `reach` bytes apart, a pointer that far past the start of one is still its own."""
        extents = [range(extent.start, max(extent.stop, extent.start + reach)) for extent in self._extents]
        unchanged = [(words, places[words[places] == old]) for words, places, old in self._lookalikes]
        kept = [(words, places, words[places]) for words, places in unchanged]
        relocate(memory, extents, [extent.start for extent in self._links])
        for words, places, values in kept:
            words[places] = values

    def value(self, data: bytes) -> bytes:
        """An argument that is passed by value, with addresses for its links."""
        self.to_addresses([copy := bytearray(data)])
        return bytes(copy)
