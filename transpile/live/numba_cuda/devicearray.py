"""Numba's device arrays, and the functions that make and move them."""

import contextlib
import copy as copying
import ctypes
from collections.abc import Iterator
from importlib import import_module
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from transpile.live import session
from transpile.live.numba_cuda.driver import Stream
from transpile.runtimes.arrays import DeviceArray, as_array, as_view, is_cuda_tensor

errmsg_contiguous_buffer = (
    "the array has a non-contiguous buffer, and cannot be transferred: use `np.ascontiguousarray`"
)


class DeviceNDArrayBase(DeviceArray):
    """Work runs in order on one queue, so a `stream` is only remembered."""

    __cuda_ndarray__ = True
    stream: Any = 0

    def __init__(self, shape: Any, strides: Any, dtype: DTypeLike, stream: Any = 0, gpu_data: Any = None) -> None:
        strides = (strides,) if isinstance(strides, int) else strides
        start = self.empty(session.device(), shape, dtype, strides=strides) if gpu_data is None else gpu_data
        super().__init__(start.memory, _shape(shape), np.dtype(dtype), strides or None, start.offset)
        self.stream = stream

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self.interface() | {"stream": int(self.stream) or None}

    @property
    def gpu_data(self) -> DeviceArray:
        """What another array can be made over."""
        return self

    @property
    def device_ctypes_pointer(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.interface()["data"][0])

    @property
    def _numba_type_(self) -> Any:
        """What `numba.typeof` asks for."""
        return import_module("numba").typeof(self.unfetched()[()] if self.is_record else self.unfetched())

    @property
    def alloc_size(self) -> int:
        return len(self.span)

    @property
    def flags(self) -> dict[str, bool]:
        return {"C_CONTIGUOUS": self.c_contiguous, "F_CONTIGUOUS": self.f_contiguous}

    @property
    def T(self) -> Self:
        return self.transpose()

    def is_c_contiguous(self) -> bool:
        return self.c_contiguous

    def is_f_contiguous(self) -> bool:
        return self.f_contiguous

    def bind(self, stream: Any = 0) -> Self:
        clone = copying.copy(self)
        clone.stream = stream
        return clone

    def view_of(self, view: NDArray[Any]) -> Self | None:
        if (found := super().view_of(view)) is not None:
            found.stream = self.stream
        return found

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        if ary.size:
            sentry_contiguous(self)
            source = _geometry(ary)
            if not isinstance(ary, np.ndarray | np.void):
                sentry_contiguous(source)
            _require_compatible(self.unfetched(), source, same_strides=not isinstance(ary, np.ndarray))
            values = as_array(ary)
            if values.shape != self.shape:
                values = np.reshape(values.on_host() if isinstance(values, DeviceArray) else values, self.shape)
            self.store(values)

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> Any:
        if ary is None:
            return super().copy_to_host()
        _require_compatible(self.unfetched(), ary, same_strides=False)
        super().copy_to_host(np.asarray(ary).reshape(self.shape))
        return ary

    def transpose(self, axes: Any = None) -> Self:
        """A copy in C's order, as in Numba."""
        if axes and tuple(axes) == tuple(range(self.ndim)):
            return self
        if self.ndim != 2:
            raise NotImplementedError("transposing a non-2D DeviceNDArray isn't supported")
        if axes is not None and set(axes) != {0, 1}:
            raise ValueError(f"invalid axes list {axes!r}")
        result = self.empty(self.device, self.shape[::-1], self.dtype)
        result.store(self.on_host().T)
        return result

    def split(self, section: int, stream: Any = 0) -> Iterator[Self]:
        if self.ndim != 1 or not self.c_contiguous:
            raise ValueError("only a contiguous array of one dimension can be split")
        return (self[start : start + section] for start in range(0, self.size, section))

    def squeeze(self, axis: Any = None, stream: Any = 0) -> Self:
        return self._without_copy(lambda array: array.squeeze(axis))

    def view(self, dtype: DTypeLike) -> Self:
        if np.dtype(dtype).itemsize != self.itemsize and not self.c_contiguous:
            raise ValueError("To change to a dtype of a different size, the array must be C-contiguous")
        return self._without_copy(lambda array: array.view(dtype))

    def getitem(self, item: Any, stream: Any = 0) -> Any:
        return self[item]

    def setitem(self, key: Any, value: Any, stream: Any = 0) -> None:
        self[key] = value

    def _without_copy(self, make: Any) -> Self:
        if (view := self.view_by(make)) is None:
            raise NotImplementedError("operation requires copying")
        return view


class DeviceNDArray(DeviceNDArrayBase):
    def __getitem__(self, index: Any) -> Any:
        if self.dtype.names and not (view := super().__getitem__(as_view(index))).ndim:
            return DeviceRecord.over(view.memory, (), view.dtype, None, view.offset)
        return super().__getitem__(index)

    def reshape(self, *newshape: Any, order: Any = "C") -> Self:
        return self._without_copy(lambda array: array.reshape(*newshape, order=order))

    def ravel(self, order: Any = "C", stream: Any = 0) -> Self:
        return self._without_copy(lambda array: array.reshape(-1, order=order))


class DeviceRecord(DeviceNDArrayBase):
    is_record = True

    def __init__(self, dtype: DTypeLike, stream: Any = 0, gpu_data: Any = None) -> None:
        super().__init__((), (), dtype, stream, gpu_data)

    def __getitem__(self, name: str) -> Any:
        field = self._field(name)
        if field.ndim:
            return field
        return DeviceRecord(field.dtype, self.stream, field) if field.dtype.names else field.copy_to_host()[()]

    def __setitem__(self, name: str, value: Any) -> None:
        self._field(name).store(value)

    def _field(self, name: str) -> DeviceNDArray:
        assert self.dtype.fields
        dtype, offset = self.dtype.fields[name][:2]
        return DeviceNDArray.over(self.memory, dtype.shape, dtype.base, None, self.offset + offset)


class MappedNDArray(np.ndarray):  # type: ignore[type-arg,unused-ignore]
    """The host and kernels see the same elements, because each launch copies it in and out as any NumPy array."""

    __cuda_ndarray__ = True
    stream: Any = 0

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        # The pointer must stay valid for as long as this array lives.
        array = vars(self).setdefault("_device_view", _mapped(np.asarray(self)))
        return dict(array.bind(self.stream).__cuda_array_interface__)

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> Any:
        return _mapped(self).copy_to_host(ary)

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        _mapped(self).copy_to_device(ary)


class ManagedNDArray(MappedNDArray):
    pass


Streamed = TypeVar("Streamed", bound=DeviceNDArrayBase | MappedNDArray)


def is_cuda_ndarray(obj: Any) -> bool:
    return bool(getattr(obj, "__cuda_ndarray__", False))


def is_cuda_array(obj: Any) -> bool:
    return is_cuda_ndarray(obj) or is_cuda_tensor(obj) or hasattr(obj, "__cuda_array_interface__")


def require_cuda_ndarray(obj: Any) -> None:
    if not is_cuda_ndarray(obj):
        raise ValueError("a device array is required")


def from_cuda_array_interface(desc: Any, owner: Any = None, sync: bool = True) -> DeviceNDArray:
    return _on_stream(DeviceNDArray.described_by(desc, session.device()), Stream(n) if (n := desc.get("stream")) else 0)


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    if not is_cuda_array(obj):
        raise TypeError("*obj* doesn't implement the cuda array interface.")
    if is_cuda_tensor(obj):
        return DeviceNDArray.sharing(session.device(), obj)
    return from_cuda_array_interface(obj.__cuda_array_interface__)


def from_array_like(ary: Any, stream: Any = 0, gpu_data: Any = None) -> DeviceNDArray:
    return DeviceNDArray(ary.shape, ary.strides, ary.dtype, stream, gpu_data)


def from_record_like(rec: Any, stream: Any = 0, gpu_data: Any = None) -> DeviceRecord:
    return DeviceRecord(rec.dtype, stream, gpu_data)


def auto_device(obj: Any, stream: Any = 0, copy: bool = True, user_explicit: bool = False) -> tuple[Any, bool]:
    """The array on the device, and whether it had to be made."""
    if is_cuda_array(obj):
        return obj if is_cuda_ndarray(obj) else as_cuda_array(obj), False
    values = np.asarray(as_array(obj))
    sentry_contiguous(values)
    array = from_record_like(obj, stream) if isinstance(obj, np.void) else from_array_like(values, stream)
    if copy:
        array.store(values)
    return array, True


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Any = None) -> Any:
    if to is None:
        return auto_device(obj, stream, copy)[0]
    if copy:
        to.copy_to_device(obj, stream)
    return to


def device_array(
    shape: Any, dtype: DTypeLike = np.float64, strides: Any = None, order: str = "C", stream: Any = 0
) -> DeviceNDArray:
    strides = (strides,) if isinstance(strides, int) else strides
    return _on_stream(DeviceNDArray.empty(session.device(), _shape(shape), dtype, order, strides), stream)


def device_array_like(ary: Any, stream: Any = 0) -> DeviceNDArray:
    return device_array(ary.shape, ary.dtype, np.empty_like(_geometry(ary)).strides, stream=stream)


def pinned_array(shape: Any, dtype: DTypeLike = np.float64, strides: Any = None, order: str = "C") -> NDArray[Any]:
    return device_array(shape, dtype, strides, order).unfetched()


def pinned_array_like(ary: Any) -> NDArray[Any]:
    return np.empty_like(_geometry(ary))


def mapped_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: Any = 0,
    portable: bool = False,
    wc: bool = False,
) -> MappedNDArray:
    return _on_stream(pinned_array(shape, dtype, strides, order).view(MappedNDArray), stream)


def mapped_array_like(ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False) -> MappedNDArray:
    return _on_stream(pinned_array_like(ary).view(MappedNDArray), stream)


def managed_array(
    shape: Any,
    dtype: DTypeLike = np.float64,
    strides: Any = None,
    order: str = "C",
    stream: Any = 0,
    attach_global: bool = True,
) -> ManagedNDArray:
    return _on_stream(pinned_array(shape, dtype, strides, order).view(ManagedNDArray), stream)


@contextlib.contextmanager
def pinned(*arylist: Any) -> Iterator[None]:
    """Pinning changes only the speed of transfers."""
    yield


@contextlib.contextmanager
def mapped(*arylist: Any, stream: Any = 0) -> Iterator[Any]:
    arrays = list(map(_mapped, arylist))
    yield arrays[0] if len(arrays) == 1 else arrays


def array_core(ary: Any) -> NDArray[Any]:
    """Without the repeats along the axes that are broadcast, which take no memory."""
    geometry = _geometry(ary)
    return geometry[(*(slice(None) if stride else slice(1) for stride in geometry.strides), ...)]


def is_contiguous(ary: Any) -> bool:
    return array_core(ary).flags.c_contiguous


def sentry_contiguous(ary: Any) -> None:
    if not array_core(ary).flags.forc:
        raise ValueError(errmsg_contiguous_buffer)


def _on_stream(array: Streamed, stream: Any) -> Streamed:
    array.stream = stream
    return array


def _mapped(array: NDArray[Any]) -> DeviceNDArray:
    return DeviceNDArray.mapping(session.device(), array)


def _geometry(array: Any) -> NDArray[Any]:
    """A NumPy array with the same shape, strides and dtype."""
    array = as_array(array)
    return array.unfetched() if isinstance(array, DeviceArray) else np.asarray(array)


def _require_compatible(first: NDArray[Any], second: NDArray[Any], *, same_strides: bool) -> None:
    if first.dtype != second.dtype:
        raise TypeError(f"incompatible dtype: {first.dtype} and {second.dtype}")
    if first.squeeze().shape != second.squeeze().shape:
        raise ValueError(f"incompatible shape: {first.shape} and {second.shape}")
    if same_strides and first.size and first.squeeze().strides != second.squeeze().strides:
        raise ValueError(f"incompatible strides: {first.strides} vs. {second.strides}")


def _shape(shape: Any) -> tuple[int, ...]:
    extents = tuple(shape) if np.iterable(shape) else (shape,)
    if not all(isinstance(extent, int | np.integer) for extent in extents):
        raise TypeError("shape must be an integer or tuple of integers")
    return tuple(map(int, extents))
