"""A short cut for the launches of a hot loop, whose arguments are numbers and device arrays that were seen before."""

import struct
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from transpile.core.program import Kernel
from transpile.runtimes.arrays import DeviceArray
from transpile.runtimes.base import Address, Launch, Value

Slot = Address | Value | None

_NUMBERS = (int, float, np.integer, np.floating)
_FORMATS = {"int4": "i", "int8": "q", "uint4": "I", "uint8": "Q", "float4": "f", "float8": "d"}
_OF_NO_ARGUMENT = ("variable", "scratch", "status", "shared", "shared_size")


class WarmLaunches:
    """Learns from launches that were checked and bound in full, and declines whatever it has not learnt."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._shape: object = None
        self._template: Launch | None = None
        self._places = [
            [
                n
                for n, b in enumerate(kernel.bindings)
                if b.origin.argument == at and b.origin.kind not in _OF_NO_ARGUMENT
            ]
            for at in range(len(kernel.parameters))
        ]
        self._formats = [_FORMATS.get(f"{parameter.type.kind}{parameter.type.size}") for parameter in kernel.parameters]
        self._arrays: list[WeakKeyDictionary[DeviceArray, list[Slot]]] = [WeakKeyDictionary() for _ in self._places]

    def learn(self, shape: tuple[Any, Any, int], args: Sequence[Any], launch: Launch) -> None:
        """`shape` is the grid, block and shared memory as the caller wrote them."""
        if launch.kernel is not self._kernel or any(isinstance(part, list) for part in shape):
            return
        slots = list(launch.slots)
        for value, places, arrays in zip(args, self._places, self._arrays, strict=True):
            if isinstance(value, DeviceArray) and not value.memory.is_mapped:
                arrays[value] = [slots[place] for place in places]
            for place in places:
                slots[place] = None  # Or the template would keep the caller's buffers alive.
        self._shape, self._template = shape, Launch(launch.kernel, launch.grid, launch.block, slots, launch.shared_mem)

    def bind(self, shape: tuple[Any, Any, int], args: Sequence[Any]) -> Launch | None:
        template = self._template
        if template is None or type(args) is not tuple or len(args) != len(self._places) or shape != self._shape:
            return None
        slots = list(template.slots)
        try:
            for value, places, format_, arrays in zip(args, self._places, self._formats, self._arrays, strict=False):
                if format_ and isinstance(value, _NUMBERS):
                    for place in places:
                        slots[place] = Value(struct.pack(format_, value))
                elif isinstance(value, DeviceArray):
                    for place, slot in zip(places, arrays[value], strict=False):
                        slots[place] = slot
                    value.memory.for_kernel()
                else:
                    return None
        except (KeyError, OverflowError, struct.error):
            return None
        return Launch(template.kernel, template.grid, template.block, slots, template.shared_mem)
