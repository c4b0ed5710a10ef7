"""Arrays on a device: those that stay there, and NumPy arrays that visit for one launch."""

import ctypes
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import DTypeLike, NDArray

from transpile.core.diagnostics import NOWHERE, reject
from transpile.runtimes.base import Address, Buffer, Device
from transpile.runtimes.memory import LOCK, Memory, bytes_of

_DLPACK_CPU = 1


class DeviceArray:
    """An array that stays on a device between launches, or a view of one. Make one with `to_device`."""

    is_record = False
    """A kernel takes its one element for a record, not for an array of no dimensions."""

    def __init__(
        self, memory: Memory, shape: tuple[int, ...], dtype: np.dtype[Any], strides: Any = None, offset: int = 0
    ) -> None:
        """`offset` is the first element's, in bytes. Raises ValueError if the array would not lie in the memory."""
        self.memory, self.device, self.offset = memory, memory.device, offset if math.prod(shape) else 0
        view = np.ndarray(shape, dtype, memory.mirror, self.offset, strides)
        self.shape, self.strides, self.dtype, self.itemsize = view.shape, view.strides, view.dtype, view.itemsize
        self.ndim, self.size, self.nbytes = view.ndim, view.size, view.nbytes
        self.c_contiguous, self.f_contiguous = view.flags.c_contiguous, view.flags.f_contiguous

    @classmethod
    def empty(
        cls,
        device: Device,
        shape: Any,
        dtype: DTypeLike,
        order: Any = "C",
        strides: Any = None,
        *,
        zeroed: bool = False,
    ) -> Self:
        pattern = np.empty(shape, dtype, order)
        if pattern.dtype.hasobject:
            reject("E0811", NOWHERE, "an array of Python objects cannot go to a device", "give it a numeric dtype")
        strides = strides or pattern.strides
        reach = _reach(pattern.shape, strides, pattern.itemsize)
        return cls.over(Memory(device, len(reach), zeroed=zeroed), pattern.shape, pattern.dtype, strides, -reach.start)

    @classmethod
    def over(
        cls, memory: Memory, shape: tuple[int, ...], dtype: np.dtype[Any], strides: Any = None, offset: int = 0
    ) -> Self:
        """The constructor, for subclasses that have their library's."""
        array = cls.__new__(cls)
        DeviceArray.__init__(array, memory, shape, dtype, strides, offset)
        return array

    @classmethod
    def mapping(cls, device: Device, array: NDArray[Any]) -> Self:
        """The host and kernels see the same elements, because each launch copies them in and out."""
        data = host_bytes(array)
        memory = Memory.holding(device, data, is_mapped=True)
        return cls.over(memory, array.shape, array.dtype, array.strides, array.ctypes.data - data.ctypes.data)

    @classmethod
    def sharing(cls, device: Device, other: Any) -> Self:
        """Over the memory of another library's array."""
        array = as_array(other)
        if not isinstance(array, DeviceArray):
            return cls.mapping(device, array)
        return cls.over(array.memory, array.shape, array.dtype, array.strides, array.offset)

    @classmethod
    def described_by(cls, interface: Mapping[str, Any], device: Device) -> Self:
        """From a `__cuda_array_interface__`, which must lead back to one of our own arrays."""
        shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
        if dtype.kind == "V" and "descr" in interface:
            dtype = np.lib.format.descr_to_dtype(interface["descr"])
        if not math.prod(shape):
            return cls.empty(device, shape, dtype)
        if interface.get("mask") is not None:
            raise NotImplementedError("Masked arrays are not supported")
        if not (found := Memory.at(interface["data"][0])):
            message = "this array's memory has been freed, or belongs to a CUDA library that transpile does not replace"
            reject("E0811", NOWHERE, message, "copy it to a NumPy array first")
        return cls.over(found[0], shape, dtype, interface.get("strides"), found[1])

    @property
    def address(self) -> Address:
        """For a launch, after which the host must fetch the elements again."""
        return Address(self.memory.for_kernel(), self.offset)

    @cached_property
    def geometry(self) -> object:
        """Two arrays that have the same one differ only in their memory, and in where in it they begin."""
        memory, begins = self.memory, (self.offset > 0, self.offset % (self.itemsize or 1))
        facts = self.dtype, self.shape, self.strides, self.is_record, memory.size, self.device
        return _token(*facts, *begins)

    def maker(self) -> Callable[[], Self]:
        """A quick way to make empty arrays like this one, which does not keep it alive."""
        kind, device, size = type(self), self.device, self.memory.size
        fields = {**vars(self), "memory": None, "geometry": self.geometry}

        def make() -> Any:
            array = kind.__new__(kind)
            array.__dict__.update(fields, memory=Memory(device, size))
            return array

        return make

    @property
    def span(self) -> range:
        """The bytes of `memory` that it reaches."""
        reach = _reach(self.shape, self.strides, self.itemsize)
        return range(reach.start + self.offset, reach.stop + self.offset)

    def interface(self) -> dict[str, Any]:
        """A `__cuda_array_interface__`."""
        return {
            "shape": self.shape,
            "strides": None if self.c_contiguous else self.strides,
            "typestr": self.dtype.str,
            **({"descr": self.dtype.descr} if self.dtype.names else {}),
            "data": (self.memory.pointer + self.offset if self.size else 0, False),
            "stream": None,
            "version": 3,
        }

    def __len__(self) -> int:
        return len(self.unfetched())

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, dtype={self.dtype}, device={self.device.name!r})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("`copy=False` is not supported: a device array reaches the host only as a copy")
        return np.asarray(self.copy_to_host(), dtype)

    def __getitem__(self, index: Any) -> Any:
        """One element, which is copied to the host, or a view."""
        whole = as_view(index)
        if (view := self.view_by(lambda array: array[whole])) is None:
            raise IndexError("a device array can be indexed only by integers and slices")
        return view if view.ndim or whole is index else view.copy_to_host()[()]

    def __setitem__(self, index: Any, value: Any) -> None:
        DeviceArray.__getitem__(self, as_view(index)).store(value)

    def unfetched(self) -> NDArray[Any]:
        """A NumPy view of the mirror, whose elements may be out of date."""
        return np.ndarray(self.shape, self.dtype, self.memory.mirror, self.offset, self.strides)

    def on_host(self) -> NDArray[Any]:
        """A NumPy view that holds the elements until the next launch. Write only through `changing`."""
        with LOCK:
            self.memory.fetch(self.span)
            return self.unfetched()

    @contextmanager
    def changing(self) -> Iterator[NDArray[Any]]:
        with LOCK:
            try:
                yield self.on_host()
            finally:
                self.memory.changed(self.span)

    def view_of(self, view: NDArray[Any]) -> Self | None:
        """The device array for a NumPy view of the mirror, or None if it is no such view."""
        offset = view.ctypes.data - self.memory.mirror.ctypes.data
        if view.size and not 0 <= offset < self.memory.size:
            return None
        return self.over(self.memory, view.shape, view.dtype, view.strides if view.size else None, offset)

    def view_by(self, make: Callable[[NDArray[Any]], NDArray[Any]]) -> Self | None:
        """The view that a NumPy operation would make, or None if it would copy. Nothing is transferred."""
        with LOCK:
            return self.view_of(make(self.unfetched()))

    def store(self, value: Any) -> None:
        """`self[...] = value`, with NumPy's broadcasting and casts."""
        with LOCK, np.errstate(all="ignore"):
            value = as_array(value)
            if self._stores_on_device(value):
                return
            values = value.on_host() if isinstance(value, DeviceArray) else np.asarray(value)
            if self.c_contiguous or self.f_contiguous:
                if (values.shape, values.strides, values.dtype) != (self.shape, self.strides, self.dtype):
                    values, given = np.empty_like(self.unfetched()), values
                    values[...] = castable(given, self.dtype)
                self.memory.write(self.offset, bytes_of(values))
            else:
                with self.changing() as elements:
                    elements[...] = castable(values, self.dtype)

    def _stores_on_device(self, value: Any) -> bool:
        if not (self.c_contiguous or self.f_contiguous):
            return False
        if isinstance(value, DeviceArray):
            is_alike = (value.shape, value.strides, value.dtype) == (self.shape, self.strides, self.dtype)
            return is_alike and self.memory.copy(self.offset, value.memory, value.offset, self.nbytes)
        if not isinstance(value, int | float | complex | np.number) or self.size == 1:
            return False
        (element := np.empty((), self.dtype))[...] = value
        return self.memory.fill(self.offset, self.nbytes, element.tobytes())

    def copy_to_device(self, array: Any) -> None:
        array = as_array(array)
        values = array if isinstance(array, DeviceArray) else np.asarray(array)
        self._require_alike(values)
        self.store(values)

    def copy_to_host(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        if out is None:
            out = np.empty_like(self.unfetched())
        self._require_alike(out)
        if (self.c_contiguous or self.f_contiguous) and out.strides == self.strides and out.flags.writeable:
            self.memory.read(self.offset, bytes_of(np.asarray(out)))
        else:
            out[...] = self.on_host()
        return out

    def _require_alike(self, array: "NDArray[Any] | DeviceArray") -> None:
        if (array.shape, array.dtype) != (self.shape, self.dtype):
            message = f"cannot copy between {array.dtype}{list(array.shape)} and {self.dtype}{list(self.shape)}"
            reject("E0811", NOWHERE, message, "give both arrays one shape and dtype")


@lru_cache(maxsize=4096)
def _token(*facts: object) -> object:
    return object()


class HoldsArray:
    """An array of a library whose operators would get in the way of being a `DeviceArray`."""

    _array: DeviceArray


def to_device(array: Any, device: Device) -> DeviceArray:
    array = as_array(array)
    values = array if isinstance(array, DeviceArray) else np.asarray(array)
    c_order, f_order = contiguity(values)
    result = DeviceArray.empty(device, values.shape, values.dtype, "F" if f_order and not c_order else "C")
    result.store(values)
    return result


def castable(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """What NumPy casts to `dtype` as a GPU casts `values`. There a float saturates at the ends of 32 or 64 bits."""
    if values.dtype.kind not in "fc" or dtype.kind not in "iu":
        return values
    wide = np.dtype(f"{dtype.kind}{max(dtype.itemsize, 4)}")
    limits, floats = np.iinfo(wide), values.real.astype(np.promote_types(values.real.dtype, np.float32), copy=False)
    with np.errstate(all="ignore"):
        whole = floats.astype(wide)
    whole[floats >= float(limits.max + 1)] = limits.max
    whole[floats <= float(limits.min)] = limits.min
    is_wide = max(wide.itemsize, floats.itemsize) == 8
    whole[np.isnan(floats)] = (limits.min or limits.max // 2 + 1) if is_wide else 0
    return whole


def as_view(index: Any) -> Any:
    """The index with which NumPy gives a view even of one element."""
    parts = index if isinstance(index, tuple) else (index,)
    return index if isinstance(index, str) or any(part is Ellipsis for part in parts) else (*parts, ...)


def restrided(array: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    """A view of a NumPy or device array that begins at the same element."""
    if isinstance(array, DeviceArray):
        return array.over(array.memory, shape, array.dtype, strides, array.offset)
    return np.lib.stride_tricks.as_strided(array, shape, strides)


def contiguity(array: NDArray[Any] | DeviceArray) -> tuple[bool, bool]:
    """Whether it is in C's order, and whether in Fortran's."""
    if isinstance(array, DeviceArray):
        return array.c_contiguous, array.f_contiguous
    return array.flags.c_contiguous, array.flags.f_contiguous


def as_array(value: Any) -> Any:
    """An array of any library as a NumPy array or a `DeviceArray` that shares its memory. Anything else as it is."""
    if isinstance(value, HoldsArray):
        value = value._array
    if isinstance(value, DeviceArray):
        return value.unfetched() if value.memory.is_mapped else value
    if isinstance(value, _PLAIN):
        return value
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value)
    if (interface := getattr(value, "__cuda_array_interface__", None)) and (found := Memory.at(interface["data"][0])):
        return as_array(DeviceArray.described_by(interface, found[0].device))
    return value


def is_cuda_tensor(value: Any) -> bool:
    """One of PyTorch's, on the device that a program knows as `cuda`."""
    return getattr(value, "is_cuda", False) is True and hasattr(value, "__dlpack__")


_PLAIN = (int, float, np.ndarray, np.generic)


def _from_dlpack(value: Any) -> NDArray[Any] | DeviceArray:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor) and value.is_mps:
        from transpile.runtimes.metal.mps import as_device_array

        return as_device_array(value, _from_dlpack(torch.empty(0, dtype=value.dtype, device="cpu")).dtype)
    if value.__dlpack_device__()[0] != _DLPACK_CPU:
        message = f"this `{type(value).__name__}` is on another library's device, whose memory a port cannot reach"
        reject("E0811", NOWHERE, message, "move it to the CPU")
    try:
        if not (torch and isinstance(value, torch.Tensor)):
            return np.from_dlpack(value)
        # NumPy has no bfloat16, and takes what older versions of PyTorch export through DLPack for read-only.
        bits = value.detach().view(torch.uint16) if value.dtype == torch.bfloat16 else value.detach()
        return np.asarray((bits if bits.is_cpu else torch.from_dlpack(bits)).numpy())
    except (BufferError, RuntimeError, TypeError) as error:
        message = f"this `{type(value).__name__}` cannot share its memory: {error}"
        reject("E0811", NOWHERE, message, "pass a dense array of numbers")


def overlap(first: NDArray[Any] | DeviceArray, second: NDArray[Any] | DeviceArray) -> bool:
    if isinstance(first, DeviceArray) and isinstance(second, DeviceArray):
        one, other = first.span, second.span
        return first.memory is second.memory and max(one.start, other.start) < min(one.stop, other.stop)
    return isinstance(first, np.ndarray) and isinstance(second, np.ndarray) and np.shares_memory(first, second)


def _reach(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> range:
    """The bytes that an array spans, counted from its first element."""
    if 0 in shape:
        return range(0)
    ends = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return range(sum(end for end in ends if end < 0), sum(end for end in ends if end > 0) + itemsize)


def _bounds(array: NDArray[Any]) -> range:
    """The host addresses that an array spans."""
    return range(*byte_bounds(array)) if array.size else range(array.ctypes.data, array.ctypes.data)


def _span(addresses: range) -> memoryview:
    """Unlike the buffer protocol, this serves any strides and dtype. The caller keeps the array alive."""
    return memoryview((ctypes.c_ubyte * len(addresses)).from_address(addresses.start)).cast("B")


def host_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view of all the bytes that an array spans, which keeps the array alive."""
    addresses = _bounds(array)
    data = (ctypes.c_ubyte * len(addresses)).from_address(addresses.start)
    vars(data)["owner"] = array
    return np.frombuffer(memoryview(data), np.uint8)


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
