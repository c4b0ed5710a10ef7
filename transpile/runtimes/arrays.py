"""Arrays on a device: those that stay there, and NumPy arrays that visit for one launch."""

import ctypes
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import ArrayLike, NDArray

from transpile.core.diagnostics import NOWHERE, reject
from transpile.runtimes.base import Address, Buffer, Device


class DeviceArray:
    """A contiguous array that stays on a device between launches. Make one with `to_device`."""

    def __init__(
        self,
        device: Device,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        fortran: bool = False,
        at: Address | None = None,
    ) -> None:
        self.device, self.shape, self.dtype = device, shape, dtype
        self.ndim, self.size = len(shape), math.prod(shape)
        self.itemsize, self.nbytes = dtype.itemsize, self.size * dtype.itemsize
        self.strides = tuple(
            dtype.itemsize * math.prod(shape[:axis] if fortran else shape[axis + 1 :]) for axis in range(self.ndim)
        )
        flat = sum(extent > 1 for extent in shape) <= 1
        self.c_contiguous, self.f_contiguous = flat or not fortran, flat or fortran
        self.address = at or Address(device.allocate(self.nbytes))

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device.name!r})"

    def with_shape(self, shape: tuple[int, ...]) -> "DeviceArray":
        """The same memory, in the same order, with other extents."""
        if math.prod(shape) != self.size:
            reject("E0811", NOWHERE, f"an array of shape {self.shape} cannot take shape {shape}", "keep its size")
        return DeviceArray(self.device, shape, self.dtype, not self.c_contiguous, self.address)

    def copy_to_device(self, array: ArrayLike) -> None:
        values = np.asarray(array)
        self._require_alike(values)
        self.address.buffer.write(_memory(values if values.strides == self.strides else self._like(values)))

    def copy_to_host(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        values = self._like(None)
        self.address.buffer.read(_memory(values))
        if out is None:
            return values
        self._require_alike(out)
        out[...] = values
        return out

    def _like(self, contents: NDArray[Any] | None) -> NDArray[Any]:
        values = np.empty(self.shape, self.dtype, order="C" if self.c_contiguous else "F")
        if contents is not None:
            values[...] = contents
        return values

    def _require_alike(self, array: NDArray[Any]) -> None:
        if (array.shape, array.dtype) != (self.shape, self.dtype):
            message = f"cannot copy between {array.dtype}{list(array.shape)} and {self.dtype}{list(self.shape)}"
            reject("E0811", NOWHERE, message, "give both arrays one shape and dtype")


def to_device(array: ArrayLike, device: Device) -> DeviceArray:
    values = np.asarray(array)
    if values.dtype.hasobject:
        reject("E0811", NOWHERE, "an array of Python objects cannot go to a device", "give it a numeric dtype")
    result = DeviceArray(
        device, values.shape, values.dtype, values.flags.f_contiguous and not values.flags.c_contiguous
    )
    result.copy_to_device(values)
    return result


def _bounds(array: NDArray[Any]) -> range:
    """The host addresses that an array spans."""
    return range(*byte_bounds(array)) if array.size else range(array.ctypes.data, array.ctypes.data)


def _span(addresses: range) -> memoryview:
    """Unlike the buffer protocol, this serves any strides and dtype. The caller keeps the array alive."""
    return memoryview((ctypes.c_ubyte * len(addresses)).from_address(addresses.start)).cast("B")


def _memory(array: NDArray[Any]) -> memoryview:
    return _span(_bounds(array))


def overlap(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.may_share_memory(first, second)
    return isinstance(first, DeviceArray) and isinstance(second, DeviceArray) and first.address == second.address


@dataclass(slots=True)
class _Group:
    addresses: range
    members: list[tuple[NDArray[Any], range]] = field(default_factory=list)


class Visit:
    """NumPy arrays copied to a device. Those that overlap share a buffer, as they share memory on the host."""

    def __init__(self, device: Device, arrays: Iterable[NDArray[Any]]) -> None:
        groups: list[_Group] = []
        for array, bounds in sorted(((array, _bounds(array)) for array in arrays), key=lambda pair: pair[1].start):
            if not groups or bounds.start >= groups[-1].addresses.stop:
                groups.append(_Group(bounds))
            group = groups[-1]
            group.addresses = range(group.addresses.start, max(group.addresses.stop, bounds.stop))
            group.members.append((array, bounds))

        self._groups: dict[Buffer, _Group] = {device.allocate(len(group.addresses)): group for group in groups}
        self.addresses: dict[int, Address] = {}
        """Of each array's first element, by the array's `id`."""
        for buffer, group in self._groups.items():
            buffer.write(_span(group.addresses))
            for array, _ in group.members:
                self.addresses[id(array)] = Address(buffer, array.ctypes.data - group.addresses.start)

    def copy_back(self) -> list[NDArray[Any]]:
        """Update the arrays in place, and return the read-only ones that the kernel changed."""
        unwritable = []
        for buffer, group in self._groups.items():
            if all(array.flags.writeable for array, _ in group.members):
                buffer.read(_span(group.addresses))
                continue
            result = memoryview(bytearray(buffer.size))
            buffer.read(result)
            for array, bounds in sorted(group.members, key=lambda member: not member[0].flags.writeable):
                part = result[bounds.start - group.addresses.start :][: len(bounds)]
                if array.flags.writeable:
                    _span(bounds)[:] = part
                elif bytes(_span(bounds)) != bytes(part):
                    unwritable.append(array)
        return unwritable
