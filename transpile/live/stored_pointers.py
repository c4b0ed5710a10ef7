"""Pointers that a program has put into its arrays, as in a table of `x.data.ptr` or a struct of PyCUDA's.

The program's pointers are only numbers that stand for allocations. For one launch they become the device's own.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from transpile.core.program import DataType
from transpile.runtimes.arrays import DeviceArray
from transpile.runtimes.dtypes import pointer_offsets
from transpile.runtimes.memory import Memory
from transpile.runtimes.relocation import link, relocate

_GLANCE = 4096
"""The bytes in which pointers are looked for, where the kernel's types do not say that there are any."""


def reached(types: Sequence[DataType], args: Sequence[Any]) -> list[Memory]:
    """The allocations that hold pointers or are pointed to, if any argument holds one."""
    known = Memory.pointers()
    pending: list[Memory] = []
    for type_, arg in zip(types, args, strict=False):
        if known and isinstance(arg, DeviceArray) and (element := type_.element):
            is_word = element.size == 8 and element.kind in ("int", "uint")
            size = arg.memory.size if pointer_offsets(element) else _GLANCE * is_word
            if next(_pointed_to(arg.memory, arg.offset - arg.offset % 8, size, known), None):
                pending.append(arg.memory)
    found = dict.fromkeys(pending)
    while pending:
        memory = pending.pop()
        new = [each for each in _pointed_to(memory, 0, memory.size, known) if each not in found]
        found |= dict.fromkeys(new)
        pending += new
    return list(found)


@contextlib.contextmanager
def translated(memories: Sequence[Memory]) -> Iterator[list[DeviceArray]]:
    """Gives what the launch must take as `linked`."""
    arrays = [DeviceArray(memory, (memory.size,), np.dtype(np.uint8)) for memory in memories]
    ours = [memory.pointer for memory in memories]
    devices = [memory.for_kernel().device_address() or link(number) for number, memory in enumerate(memories)]
    _move(arrays, ours, devices)
    try:
        yield arrays
    finally:
        _move(arrays, devices, ours)


def _move(arrays: Sequence[DeviceArray], old: Iterable[int], new: Sequence[int]) -> None:
    extents = [range(start, start + array.size) for start, array in zip(old, arrays, strict=True)]
    for array in arrays:
        with array.changing() as data:
            relocate([data], extents, new)


def _pointed_to(memory: Memory, start: int, size: int, known: range) -> Iterator[Memory]:
    count = min(size, memory.size - start) // 8
    words = DeviceArray(memory, (count,), np.dtype(np.uint64), None, start).on_host()
    for word in np.unique(words[(words >= known.start) & (words < known.stop)]):
        if place := Memory.at(int(word)):
            yield place[0]
