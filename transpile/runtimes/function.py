"""A kernel that can be called with NumPy arrays and numbers."""

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar, assert_never

import numpy as np

from transpile.core.diagnostics import reject
from transpile.core.program import Dim3, Kernel, Origin
from transpile.runtimes.arguments import Arguments, Array, Key
from transpile.runtimes.arrays import DeviceArray, Visit, overlap
from transpile.runtimes.base import Address, Device, Executable, Footprint, Launch, Observation, Value
from transpile.runtimes.relocation import link
from transpile.runtimes.shapes import launch_shape
from transpile.runtimes.status import StatusReader
from transpile.runtimes.textures import Image
from transpile.runtimes.warm import Started, WarmLaunches

T = TypeVar("T")
Extents = int | Sequence[int]
LINKED = -1
"""Stands for an argument's position in the key of an array that is given as `linked`. Its number is the offset."""


class Function:
    """Every way of calling it updates NumPy arrays in place. The keywords are the later fields of `Launch`.

    Of those, `linked` takes NumPy arrays, which go to the device with the arguments.

    `for_overlap` gives another build of the kernel, which can take null pointers on any device, and `on_guest` gives
    the program built on a guest device. `images` has the textures and surfaces that device variables stand for.
    """

    def __init__(
        self,
        kernel: Kernel,
        executable: Executable,
        device: Device,
        for_overlap: Callable[[], tuple[Kernel, Executable]] | None,
        on_guest: Callable[[Device], Executable],
        images: Mapping[str, Image],
    ) -> None:
        self._on_guest, self._images = on_guest, images
        self.kernel, self._executable, self._device, self._for_overlap = kernel, executable, device, for_overlap
        self._warm = WarmLaunches()
        self._status = StatusReader(kernel, device) if kernel.messages else None
        self._bound_alone = {
            (each.origin.argument, each.origin.offset)
            for each in kernel.bindings
            if each.origin.kind == "buffer" and each.offset is None
        }
        self._with_start = {binding.origin.argument for binding in kernel.bindings if binding.origin.kind == "start"}

    def __call__(self, grid: Extents, block: Extents, args: Sequence[Any], shared_mem: int = 0, **how: Any) -> float:
        """Run the kernel, and return the seconds that the device's own timer measured."""
        return self._launch(lambda built, launch: built.run(launch), grid, block, args, shared_mem, how)[0]

    def enqueue(self, grid: Extents, block: Extents, args: Sequence[Any], shared_mem: int = 0, **how: Any) -> None:
        """Start the kernel. If all its arrays are on the device, this need not wait for it."""
        shape = grid, block, shared_mem
        if how or self._images or not isinstance(args, tuple | list):
            self._launch(lambda built, launch: built.enqueue(launch), grid, block, args, shared_mem, how)
        elif self._warm.start(shape, args) is None:
            self._warm.learn(shape, args, self.start(grid, block, args, shared_mem))

    def start(self, grid: Extents, block: Extents, args: Sequence[Any], shared_mem: int = 0) -> Started | None:
        """As `enqueue`, for a caller that has its own `WarmLaunches`."""

        def enqueue(built: Executable, launch: Launch) -> Started | None:
            built.enqueue(launch)
            if launch.kernel.distinct:  # A warm launch would not compare its arrays.
                return None
            return Started(launch, args, partial(self._enqueue_and_report, built) if self._status else built.enqueue)

        return self._launch(enqueue, grid, block, args, shared_mem, {})[0]

    def _enqueue_and_report(self, built: Executable, launch: Launch) -> None:
        assert self._status
        built.enqueue(launch)
        self._status.report()

    def watch(
        self, grid: Extents, block: Extents, args: Sequence[Any], shared_mem: int = 0, **how: Any
    ) -> tuple[Observation, dict[Key, Footprint]] | None:
        """Run the kernel watched, if the device can. Each footprint counts from its array's first element."""
        observation, addresses = self._launch(
            lambda built, launch: built.watch(launch), grid, block, args, shared_mem, how
        )
        if observation is None:
            return None
        seen = observation.footprints
        return observation, {
            key: _shifted(seen[address.buffer], -address.offset)
            for key, address in addresses.items()
            if address.buffer in seen
        }

    def _launch(
        self,
        run: Callable[[Executable, Launch], T],
        grid: Extents,
        block: Extents,
        args: Any,
        shared_mem: int,
        how: dict[str, Any],
    ) -> tuple[T, dict[Key, Address]]:
        blocks, threads, shared_mem = launch_shape(self.kernel, grid, block, shared_mem)
        arguments = Arguments(self.kernel, self._device, args)
        arrays = arguments.arrays
        kernel, executable = self._build_for(arrays)
        _require_distinct(kernel, arrays)
        images = {name: image.for_launch() for name, image in self._images.items() if name in kernel.variables}
        linked = {(LINKED, n): array for n, array in enumerate((*images.values(), *how.pop("linked", ())))}
        arrays = {**arrays, **linked}
        on_host = [array for array in arrays.values() if isinstance(array, np.ndarray)]
        visit = Visit(self._device, on_host) if on_host else None
        visiting = visit.addresses if visit else {}
        addresses = {
            key: array.address if isinstance(array, DeviceArray) else visiting[id(array)]
            for key, array in arrays.items()
        }
        slots = [self._slot(binding.origin, arguments, addresses, blocks, shared_mem) for binding in kernel.bindings]
        how["linked"] = [addresses[key] for key in linked]
        for number, (name, address) in enumerate(zip(images, how["linked"], strict=False)):
            start = address.buffer.device_address()
            pointer = link(number) if start is None else start + address.offset
            executable.variable(name).write(memoryview(struct.pack("Q", pointer)))
        result = run(executable, Launch(kernel, blocks, threads, slots, shared_mem, **how))
        for array in visit.copy_back() if visit else ():
            name = next(self.kernel.parameters[key[0]].name for key, given in arrays.items() if given is array)
            message = f"`{self.kernel.name}` wrote to `{name}`, which is a read-only array"
            reject("E0811", self.kernel.span, message, "pass a copy of it")
        if self._status:
            self._status.report()
        return result, addresses

    def _slot(
        self, origin: Origin, arguments: Arguments, addresses: dict[Key, Address], grid: Dim3, shared_mem: int
    ) -> Address | Value | None:
        key = origin.argument, origin.offset
        match origin.kind:
            case "buffer":
                address = addresses.get(key)
                if address and address.offset and origin.argument in self._with_start:
                    return Address(address.buffer, address.offset % self._unit(origin))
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
                return _long(addresses[key].offset // self._unit(origin) if key in addresses else 0)
            case "variable":
                return Address(self._executable.variable(origin.name))
            case "scratch":
                return Address(self._device.allocate(origin.offset * math.prod(grid)))
            case "status":
                return Address(self._status.buffer) if self._status else None
            case "shared":
                return None
            case "shared_size":
                return Value(struct.pack("I", shared_mem))
            case _:
                assert_never(origin.kind)

    def _unit(self, origin: Origin) -> int:
        """The bytes by which a `start` counts."""
        element = self.kernel.parameters[origin.argument].type.element
        assert element
        return element.size

    def _build_for(self, arrays: dict[Key, Array]) -> tuple[Kernel, Executable]:
        for array in arrays.values():
            if isinstance(array, DeviceArray) and array.device.is_guest:
                return self.kernel, self._on_guest(array.device)
        if self._for_overlap and not self._device.binds_null and not self._bound_alone <= arrays.keys():
            return self._for_overlap()  # Its argument buffer can hold a null pointer.
        return self.kernel, self._executable


def _require_distinct(kernel: Kernel, arrays: dict[Key, Array]) -> None:
    for pair in kernel.distinct:
        first, second = (arrays.get((position, 0)) for position in pair)
        if first is not None and second is not None and overlap(first, second):
            names = " and ".join(f"`{kernel.parameters[position].name}`" for position in pair)
            message = f"{names} overlap, which the 64-bit atomics of `{kernel.name}` cannot allow on this target"
            reject("E0813", kernel.span, message, "pass a copy for one of them")


@lru_cache(maxsize=4096)
def _long(value: int) -> Value:
    return Value(struct.pack("q", value))


def _shifted(footprint: Footprint, by: int) -> Footprint:
    read, written = (range(r.start + by, r.stop + by) if r else r for r in (footprint.read, footprint.written))
    return Footprint(read, written)
