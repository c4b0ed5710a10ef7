"""Catches a kernel on the CPU that leaves its buffers: by unusable pages far from them, and by canaries close by."""

import ctypes
import mmap
import sys
from ctypes import c_size_t, c_uint, c_void_p
from functools import lru_cache

from transpile.runtimes.staging import Layout, Staging

CANARY = b"\xc5"


class Guards:
    """Set around the buffers of one launch."""

    def __init__(self, staging: Staging, layout: Layout) -> None:
        self._memory = staging.memory(layout)
        self.base = address_in(self._memory)
        _guard(self.base, layout)
        self._margins = [(extent.pages().start, extent.start) for extent in layout.extents]
        self._margins += [(extent.stop, extent.pages().stop) for extent in layout.extents]
        for start, stop in self._margins:
            self._memory[start:stop] = CANARY * (stop - start)

    def are_overwritten(self) -> bool:
        return any(self._memory[start:stop].strip(CANARY) for start, stop in self._margins)


def address_in(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


_system = ctypes.WinDLL("kernel32") if sys.platform == "win32" else ctypes.CDLL(None)  # type: ignore[attr-defined,unused-ignore]


def protect(address: int, size: int, usable: bool) -> None:
    if sys.platform == "win32":
        _system.VirtualProtect(c_void_p(address), c_size_t(size), 4 if usable else 1, ctypes.byref(c_uint()))
    else:
        _system.mprotect(c_void_p(address), c_size_t(size), mmap.PROT_READ | mmap.PROT_WRITE if usable else 0)


@lru_cache(maxsize=1)
def _guard(base: int, layout: Layout) -> None:
    """Leave only the buffers' own pages usable. They stay so while launches keep their layout."""
    protect(base, layout.capacity, usable=False)
    for extent in layout.extents:
        protect(base + extent.pages().start, extent.pages().size, usable=True)
