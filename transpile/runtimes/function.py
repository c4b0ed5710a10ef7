"""A kernel that can be called with NumPy arrays and numbers."""

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar, assert_never

import numpy as np

from transpile.diagnostics import refuse, reject
from transpile.program import Kernel, Origin
from transpile.runtimes.arguments import Arguments, Array, Key
from transpile.runtimes.arrays import DeviceArray, Visit, overlap
from transpile.runtimes.base import Address, Device, Executable, Footprint, Launch, Observation, Value
from transpile.runtimes.shapes import launch_shape

T = TypeVar("T")
Extents = int | Sequence[int]


class Function:
    """Every way of calling it updates NumPy arrays in place. The keywords are the later fields of `Launch`."""

    def __init__(self, kernel: Kernel, executable: Executable, device: Device) -> None:
        self.kernel, self._executable, self._device = kernel, executable, device
        origins = [binding.origin for binding in kernel.bindings]
        self._origins = origins
        self._with_start = {origin.argument for origin in origins if origin.kind == "start"}

    def __call__(self, grid: Extents, block: Extents, args: Sequence[Any], shared_mem: int = 0, **how: Any) -> float:
        """Run the kernel, and return the seconds that the device's own timer measured."""
        return self._launch(self._executable.run, grid, block, args, shared_mem, how)[0]

    def enqueue(self, grid: Extents, block: Extents, args: Sequence[Any], shared_mem: int = 0, **how: Any) -> None:
        """Start the kernel. If all its arrays are on the device, this need not wait for it."""
        self._launch(self._executable.enqueue, grid, block, args, shared_mem, how)

    def watch(
        self, grid: Extents, block: Extents, args: Sequence[Any], shared_mem: int = 0, **how: Any
    ) -> tuple[Observation, dict[Key, Footprint]] | None:
        """Run the kernel watched, if the device can. Each footprint counts from its array's first element."""
        observation, addresses = self._launch(self._executable.watch, grid, block, args, shared_mem, how)
        if observation is None:
            return None
        seen = observation.footprints
        return observation, {
            key: _shifted(seen[address.buffer], -address.offset)
            for key, address in addresses.items()
            if address.buffer in seen
        }

    def _launch(
        self, run: Callable[[Launch], T], grid: Extents, block: Extents, args: Any, shared_mem: int, how: dict[str, Any]
    ) -> tuple[T, dict[Key, Address]]:
        blocks, threads, shared_mem = launch_shape(self.kernel, grid, block, shared_mem)
        arguments = Arguments(self.kernel, self._device, args)
        arrays = arguments.arrays
        if self.kernel.distinct:
            self._require_distinct(arrays)
        on_host = [array for array in arrays.values() if isinstance(array, np.ndarray)]
        visit = Visit(self._device, on_host) if on_host else None
        visiting = visit.addresses if visit else {}
        addresses = {
            key: array.address if isinstance(array, DeviceArray) else visiting[id(array)]
            for key, array in arrays.items()
        }
        slots = [self._slot(origin, arguments, addresses, shared_mem) for origin in self._origins]
        result = run(Launch(self.kernel, blocks, threads, slots, shared_mem, **how))
        for array in visit.copy_back() if visit else ():
            name = next(self.kernel.parameters[key[0]].name for key, given in arrays.items() if given is array)
            message = f"`{self.kernel.name}` wrote to `{name}`, which is a read-only array"
            reject("E0811", self.kernel.span, message, "pass a copy of it")
        return result, addresses

    def _slot(
        self, origin: Origin, arguments: Arguments, addresses: dict[Key, Address], shared_mem: int
    ) -> Address | Value | None:
        key = origin.argument, origin.offset
        match origin.kind:
            case "buffer":
                address = addresses.get(key)
                if address and address.offset and origin.argument in self._with_start:
                    return Address(address.buffer, address.offset % arguments.arrays[key].itemsize)
                return address
            case "shape":
                return _long(arguments.arrays[key].shape[origin.axis])
            case "value":
                if self.kernel.parameters[origin.argument].type.kind != "struct":
                    return Value(arguments.values[origin.argument])
                pointers = tuple((at, address) for (n, at), address in addresses.items() if n == origin.argument)
                return Value(arguments.values[origin.argument], pointers)
            case "stride":
                return _long(arguments.arrays[key].strides[origin.axis] // arguments.arrays[key].itemsize)
            case "start":
                return _long(addresses[key].offset // arguments.arrays[key].itemsize)
            case "variable":
                return Address(self._executable.variable(origin.name))
            case "shared":
                return None
            case "shared_size":
                return Value(struct.pack("I", shared_mem))
            case _:
                assert_never(origin.kind)

    def _require_distinct(self, arrays: dict[Key, Array]) -> None:
        pairs = set(self.kernel.distinct)
        for first, one in arrays.items():
            for second, other in arrays.items():
                if first != second and (first[0], second[0]) in pairs and overlap(one, other):
                    names = " and ".join(f"`{self.kernel.parameters[key[0]].name}`" for key in (first, second))
                    message = f"{names} overlap, which the {self._device.language} port of `{self.kernel.name}` forbids"
                    refuse("E0813", self.kernel.span, message, "pass a copy for the one that is only read")


@lru_cache(maxsize=4096)
def _long(value: int) -> Value:
    return Value(struct.pack("q", value))


def _shifted(footprint: Footprint, by: int) -> Footprint:
    read, written = (range(r.start + by, r.stop + by) if r else r for r in (footprint.read, footprint.written))
    return Footprint(read, written)
