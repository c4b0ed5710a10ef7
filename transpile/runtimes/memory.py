"""One allocation on a device, with a mirror on the host. Bytes move only when the other side needs them."""

import itertools
import math
import os
import threading
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from transpile.core.diagnostics import NOWHERE, Diagnostic
from transpile.runtimes.base import Address, Buffer, Device, Unavailable

LOCK = threading.RLock()
"""Held for each launch and transfer, since a driver's kernel objects keep their arguments."""

_SPARE_BYTES, _LEAST_COUNTED = 512 << 20, 256 << 10
_ADDRESS_BITS = 38
_numbers = itertools.count(1 << 12)
_addressed: "WeakValueDictionary[int, Memory]" = WeakValueDictionary()


class _SpareBuffers:
    """A driver takes longer to make and free a buffer than to launch. Work runs in order, so one is free at once."""

    def __init__(self) -> None:
        self._buffers: dict[tuple[Device, int], list[Buffer]] = {}
        self._bytes = 0
        self._taken: set[Buffer] = set()
        """Or one that was collected in a cycle with its owner would be freed, and then kept all the same."""

    def keep(self, device: Device, buffer: Buffer) -> None:
        self._taken.discard(buffer)
        if self._bytes + max(buffer.size, _LEAST_COUNTED) <= _SPARE_BYTES:
            self._bytes += max(buffer.size, _LEAST_COUNTED)
            self._buffers.setdefault((device, buffer.size), []).append(buffer)

    def take(self, device: Device, size: int) -> Buffer:
        if spare := self._buffers.get((device, size)):
            self._bytes -= max(size, _LEAST_COUNTED)
        elif self._bytes + size > _SPARE_BYTES // 2:  # The program has moved on to other sizes.
            self._buffers, self._bytes = {}, 0
        self._taken.add(buffer := spare.pop() if spare else device.allocate(size))
        return buffer


class Memory:
    __slots__ = (
        "__weakref__",
        "_buffer",
        "_is_borrowed",
        "_is_flushed",
        "_is_zero",
        "_mirror",
        "_number",
        "_on_device",
        "_on_host",
        "_process",
        "device",
        "is_mapped",
        "size",
    )

    bytes_in_use: ClassVar[int] = 0
    _spare: ClassVar = _SpareBuffers()

    def __init__(self, device: Device, size: int, *, zeroed: bool = False) -> None:
        self.device, self.size, self._process = device, size, os.getpid()
        self.is_mapped = False
        """The program writes to the mirror at will, so launches must take its arrays as they take NumPy's."""
        self._buffer: Buffer | None = None
        self._mirror: NDArray[np.uint8] | None = None
        self._on_host, self._on_device, self._is_zero = True, not zeroed, zeroed
        self._number, self._is_borrowed, self._is_flushed = 0, False, False
        Memory.bytes_in_use += size

    def __del__(self) -> None:
        type(self).bytes_in_use -= self.size
        self._release()

    def _release(self) -> None:
        buffer, self._buffer = self._buffer, None
        if buffer and not self._is_borrowed:
            self._spare.keep(self.device, buffer)

    @classmethod
    def holding(cls, device: Device, data: NDArray[np.uint8], *, is_mapped: bool = False) -> "Memory":
        """`data` becomes the mirror, without a copy."""
        memory = cls(device, data.size)
        memory._mirror, memory._on_device, memory.is_mapped = data, False, is_mapped
        return memory

    @classmethod
    def over(cls, device: Device, buffer: Buffer) -> "Memory":
        """A buffer that kernels reach without being given it, so that the mirror is never known to be up to date."""
        memory = cls(device, buffer.size)
        memory._buffer, memory._on_host, memory._is_borrowed = buffer, False, True
        return memory

    @property
    def mirror(self) -> NDArray[np.uint8]:
        """Only `fetch` makes its contents right. Until then the system gives it no pages."""
        with LOCK:
            if self._mirror is None:
                self._mirror = (np.zeros if self._is_zero else np.empty)(self.size, np.uint8)
            return self._mirror

    @property
    def pointer(self) -> int:
        """A number that stands for the allocation's address. No other allocation gets it, and `at` finds it again."""
        with LOCK:
            if not self._number:
                self._number = next(_numbers)
                _addressed[self._number] = self
        return self._number << _ADDRESS_BITS

    @staticmethod
    def pointers() -> range:
        """Where those of the live allocations lie. It is empty if the program has asked for none."""
        numbers = list(_addressed)
        return range(min(numbers) << _ADDRESS_BITS, max(numbers) + 1 << _ADDRESS_BITS) if numbers else range(0)

    @staticmethod
    def at(pointer: int) -> "tuple[Memory, int] | None":
        """The live allocation that a pointer is in, and its offset there."""
        number, offset = divmod(pointer, 1 << _ADDRESS_BITS)
        memory = _addressed.get(number)
        return (memory, offset) if memory is not None and offset <= memory.size else None

    @property
    def is_flushed(self) -> bool:
        """Whether the mirror is known to hold no subnormal floats. That is forgotten when its bytes may change."""
        return self._is_flushed and not self.is_mapped

    def mark_flushed(self) -> None:
        self._is_flushed = self._on_host

    def for_kernel(self) -> Buffer:
        """The buffer, up to date, for a launch that may write to it."""
        if self._on_host or self._buffer is None:
            with LOCK:
                self._buffer = self._buffer or self._spare.take(self.device, self.size)
                if self._is_zero and self.size:
                    self._buffer.fill_at(0, self.size, bytes(math.gcd(self.size, 4)))
                elif not self._on_device:
                    self._buffer.write(self.mirror.data)
                self._mirror, self._on_host, self._on_device, self._is_zero = None, False, True, False
                self._is_flushed = False
        return self._buffer

    def map(self) -> None:
        """From now on the mirror is the only lasting copy, so that another library can share it."""
        with LOCK:
            self.fetch(range(self.size))
            self._release()
            self.is_mapped, self._on_host, self._on_device, self._is_zero = True, True, False, False

    def _own_buffer(self) -> Buffer:
        """In a forked process, a call of the parent's driver would spoil the parent's work too."""
        assert self._buffer
        if self._process != os.getpid():
            raise forked()
        return self._buffer

    def fetch(self, span: range) -> None:
        """Bring these bytes of the mirror up to date, or all of them unless they are few."""
        with LOCK:
            if not self._on_host and span:
                span = span if len(span) * 4 < self.size else range(self.size)
                self._own_buffer().read_at(span.start, self.mirror[span.start : span.stop].data)
                self._on_host = len(span) == self.size and not self._is_borrowed

    def changed(self, span: range) -> None:
        """These bytes of the mirror were fetched, and then written."""
        with LOCK:
            if self._on_host:
                self._on_device = self._is_zero = self._is_flushed = False
            elif span:
                self._own_buffer().write_at(span.start, self.mirror[span.start : span.stop].data)

    def read(self, offset: int, into: NDArray[np.uint8]) -> None:
        with LOCK:
            if self._on_host:
                into[:] = self.mirror[offset : offset + into.size]
            elif into.size:
                self._own_buffer().read_at(offset, into.data)

    def write(self, offset: int, data: NDArray[np.uint8]) -> None:
        with LOCK:
            if self._on_device and data.size:
                self.for_kernel()
                self._own_buffer().write_at(offset, data.data)
            else:
                self.mirror[offset : offset + data.size] = data
                self._is_zero = self._is_flushed = False

    def copy(self, offset: int, source: "Memory", source_offset: int, size: int) -> bool:
        """Within the device, if that is where the source's bytes are. Says whether it has."""
        with LOCK:
            if source._on_host or source is self or source.device is not self.device or not self._takes(size):
                return False
            self._own_buffer().copy_at(offset, Address(source._own_buffer(), source_offset), size)
            return True

    def fill(self, offset: int, size: int, pattern: bytes) -> bool:
        """On the device, if that is where the bytes are. Says whether it has."""
        with LOCK:
            if self._on_host or len(pattern) not in (1, 2, 4, 8, 16) or offset % len(pattern) or not self._takes(size):
                return False
            self._own_buffer().fill_at(offset, size, pattern)
            return True

    def _takes(self, size: int) -> bool:
        """Get ready for so many bytes to be written on the device, if they can be."""
        if self.is_mapped or self.device.is_guest or not size:
            return False
        if size == self.size:
            self._on_device, self._is_zero = True, False
        self.for_kernel()
        return True


def forked() -> Unavailable:
    message = "this process was forked after its parent had opened the device, which it therefore cannot use"
    return Unavailable(Diagnostic("E0620", NOWHERE, message, "start it with multiprocessing's `spawn` method"))


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """The elements in the order in which they lie in memory. It is a view if there are no gaps between them."""
    return array.ravel(order="K").view(np.uint8)
