"""The allocations and copies of `pycuda.driver`, and the pools of `pycuda.tools`."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transpile.live import hardware, session
from transpile.runtimes.arrays import DeviceArray, HoldsArray, restrided
from transpile.runtimes.memory import Memory, bytes_of

_PITCH_BYTES = 512
_HOST_ARRAYS = ("empty", "zeros", "empty_like", "zeros_like")


class Error(Exception):
    pass


class LogicError(Error):
    pass


class DeviceAllocation(HoldsArray):
    def __init__(self, array: DeviceArray) -> None:
        self._array = array

    def __index__(self) -> int:
        return self._array.memory.pointer + self._array.offset

    __int__ = __index__

    def free(self) -> None:
        del self._array


class PointerHolderBase:
    """A subclass has `get_pointer`."""

    def __index__(self) -> int:
        return int(self.get_pointer())  # type: ignore[attr-defined]


class _HostAllocation:
    """The `base` of a page-locked or managed array."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._values, self.__array_interface__ = values, values.__array_interface__

    @functools.cached_property
    def _mapped(self) -> DeviceAllocation:
        return DeviceAllocation(DeviceArray.mapping(session.device(), self._values))

    def get_device_pointer(self) -> int:
        return int(self._mapped)

    def free(self) -> None:
        """The memory goes with its last array."""

    unregister = free


def _host_array(maker: str) -> Any:
    def make(*args: Any, mem_flags: int = 0, alignment: int = 0, **keywords: Any) -> NDArray[Any]:
        values = getattr(np, maker)(*args[: 1 if maker.endswith("_like") else 3], **keywords)
        return np.asarray(_HostAllocation(values))

    return make


def mem_alloc(size: int) -> DeviceAllocation:
    return DeviceAllocation(DeviceArray.empty(session.device(), size, np.uint8))


def mem_alloc_pitch(width: int, height: int, access_size: int) -> tuple[DeviceAllocation, int]:
    pitch = -(-width // _PITCH_BYTES) * _PITCH_BYTES
    return mem_alloc(pitch * height), pitch


class DeviceMemoryPool:
    """Memory is freed as soon as its allocation goes, so a pool never holds any."""

    allocate: Any = staticmethod(mem_alloc)
    free_held = stop_holding = staticmethod(lambda: None)
    held_blocks = 0


class PageLockedMemoryPool(DeviceMemoryPool):
    allocate = staticmethod(_host_array("empty"))


def to_device(buffer: Any) -> DeviceAllocation:
    memcpy_htod(allocation := mem_alloc(_host_bytes(buffer).size), buffer)
    return allocation


def from_device(devptr: Any, shape: Any, dtype: Any, order: Any = "C") -> NDArray[Any]:
    memcpy_dtoh(result := np.empty(shape, dtype, order), devptr)
    return result


def memcpy_htod(dest: Any, src: Any, stream: Any = None) -> None:
    data = _host_bytes(src)
    device_bytes(dest, data.size).store(data)


def memcpy_dtoh(dest: Any, src: Any, stream: Any = None) -> None:
    data = _host_bytes(dest)
    device_bytes(src, data.size).copy_to_host(data)


def memcpy_dtod(dest: Any, src: Any, size: int, stream: Any = None) -> None:
    device_bytes(dest, size).store(device_bytes(src, size))


@dataclass
class Memcpy3D:
    """`Memcpy2D` is the same, one layer deep."""

    width_in_bytes: int = 0
    height: int = 0
    depth: int = 1
    src_pitch = src_height = src_x_in_bytes = src_y = src_z = 0
    dst_pitch = dst_height = dst_x_in_bytes = dst_y = dst_z = 0

    def set_src_host(self, buffer: Any) -> None:
        self._source: Any = _host_bytes(buffer)

    def set_dst_host(self, buffer: Any) -> None:
        self._destination: Any = _host_bytes(buffer)

    def set_src_device(self, devptr: Any) -> None:
        self._source = device_bytes(devptr)

    def set_dst_device(self, devptr: Any) -> None:
        self._destination = device_bytes(devptr)

    def __call__(self, stream: Any = None, aligned: bool = False) -> None:
        source = self._box(self._source, self.src_pitch, self.src_height, self.src_x_in_bytes, self.src_y, self.src_z)
        destination = self._box(
            self._destination, self.dst_pitch, self.dst_height, self.dst_x_in_bytes, self.dst_y, self.dst_z
        )
        destination[...] = source

    def _box(self, data: Any, pitch: int, height: int, x: int, y: int, z: int) -> Any:
        pitch = pitch or self.width_in_bytes
        layer = pitch * (height or self.height)
        start = z * layer + y * pitch + x
        if start + (self.depth - 1) * layer + (self.height - 1) * pitch + self.width_in_bytes > data.size:
            raise LogicError("invalid argument: the copy leaves its buffer")
        return restrided(data[start:], (self.depth, self.height, self.width_in_bytes), (layer, pitch, 1))


def _memset(dtype: Any) -> Any:
    def memset(dest: Any, data: int, count: int, stream: Any = None) -> None:
        place = device_bytes(dest, count * np.dtype(dtype).itemsize)
        DeviceArray(place.memory, (count,), np.dtype(dtype), None, place.offset).store(data)

    return memset


def _host_bytes(buffer: Any) -> NDArray[np.uint8]:
    array = buffer if isinstance(buffer, np.ndarray) else np.frombuffer(buffer, np.uint8)
    if not array.flags.forc:
        raise ValueError("ndarray is not contiguous")
    return bytes_of(array)


def device_bytes(pointer: Any, size: int | None = None) -> DeviceArray:
    """By default, all to the end of the allocation."""
    found = Memory.at(int(pointer))
    if not found or found[1] + (size or 0) > found[0].size:
        raise LogicError(f"invalid argument: {size or 'the'} bytes at this pointer do not lie in one allocation")
    memory, offset = found
    return DeviceArray(memory, (memory.size - offset if size is None else size,), np.dtype(np.uint8), None, offset)


_COPIES = {copy.__name__: copy for copy in (memcpy_htod, memcpy_dtoh, memcpy_dtod)}
_SETS = {f"memset_d{bits}": _memset(f"uint{bits}") for bits in (8, 16, 32)}
API: dict[str, Any] = {
    **{kind.__name__: kind for kind in (Error, LogicError, DeviceAllocation, PointerHolderBase)},
    **{function.__name__: function for function in (mem_alloc, mem_alloc_pitch, to_device, from_device)},
    **{name + suffix: function for name, function in (_COPIES | _SETS).items() for suffix in ("", "_async")},
    **dict.fromkeys(("Memcpy2D", "Memcpy3D"), Memcpy3D),
    **{
        f"{kind}_{maker}": _host_array(maker) for kind in ("pagelocked", "managed", "aligned") for maker in _HOST_ARRAYS
    },
    "register_host_memory": lambda ary, flags=0: np.asarray(_HostAllocation(ary)),
    "mem_alloc_like": lambda ary: mem_alloc(ary.nbytes),
    "from_device_like": lambda devptr, other: from_device(devptr, other.shape, other.dtype, "CF"[np.isfortran(other)]),
    "mem_get_info": hardware.memory,
}
