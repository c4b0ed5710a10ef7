"""The memory through which a launch's buffers pass to a child process and back."""

import mmap
import os
import secrets
import sys
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

GAP = 1 << 20
"""Untouched bytes around each buffer's pages, which the emulator turns into guard pages."""
MARGIN = 256
"""The least room between a buffer and the edge of its pages, and also its alignment."""


class Extent(NamedTuple):
    start: int
    size: int

    @property
    def stop(self) -> int:
        return self.start + self.size

    def pages(self) -> "Extent":
        return Extent(self.start - MARGIN, -(-(self.size + 2 * MARGIN) // mmap.PAGESIZE) * mmap.PAGESIZE)


class Layout(NamedTuple):
    capacity: int
    extents: tuple[Extent, ...]


class Staging:
    """Both processes open it by its name, and map it at the size that the parent's latest layout asks for."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.descriptors = [] if sys.platform == "win32" else [int(name)]
        self._memory = mmap.mmap(-1, 1)

    @classmethod
    def create(cls) -> "Staging":
        if sys.platform == "win32":
            return cls(f"transpile-{secrets.token_hex(8)}")
        if hasattr(os, "memfd_create"):
            return cls(str(os.memfd_create("transpile")))
        with tempfile.TemporaryFile() as file:
            return cls(str(os.dup(file.fileno())))

    def lay_out(self, sizes: Sequence[int]) -> Layout:
        extents, end = [], GAP
        for size in sizes:
            extents.append(Extent(end + MARGIN, size))
            end = extents[-1].pages().stop + GAP
        capacity = max(1 << end.bit_length(), 64 * GAP)
        if capacity <= len(self._memory) <= 8 * capacity:
            capacity = len(self._memory)
        elif sys.platform != "win32":
            os.ftruncate(self.descriptors[0], capacity)
        return Layout(capacity, tuple(extents))

    def memory(self, layout: Layout) -> mmap.mmap:
        if len(self._memory) != layout.capacity:
            if sys.platform == "win32":
                self._memory = mmap.mmap(-1, layout.capacity, tagname=f"{self.name}-{layout.capacity}")
            else:
                self._memory = mmap.mmap(self.descriptors[0], layout.capacity)
        return self._memory

    def views(self, layout: Layout) -> list[memoryview]:
        whole = memoryview(self.memory(layout))
        return [whole[extent.start : extent.stop] for extent in layout.extents]

    def close(self) -> None:
        for descriptor in self.descriptors:
            os.close(descriptor)
