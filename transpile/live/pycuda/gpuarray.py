"""`pycuda.gpuarray`. A `GPUArray` is our CuPy array, with PyCUDA's names, layouts and result types."""

import itertools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from transpile.live import hook
from transpile.live.cupy.arrays import call, ndarray
from transpile.live.pycuda import driver

_VECTOR_ELEMENTS = {
    **{"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"},
    **{"long": "q", "ulong": "Q", "longlong": "q", "ulonglong": "Q", "float": "f", "double": "d"},
}


def _comparison(compare: np.ufunc) -> Any:
    return lambda array, other: call(compare, array, other).astype(array.dtype)


class GPUArray(ndarray):
    _keeps_layout, _flushes_subnormals = True, False
    __eq__, __ne__, __lt__ = map(_comparison, (np.equal, np.not_equal, np.less))
    __le__, __gt__, __ge__ = map(_comparison, (np.less_equal, np.greater, np.greater_equal))

    def __init__(self, shape: Any, dtype: Any, allocator: Any = None, order: Any = "C") -> None:
        super().__init__(shape, dtype, order=order)

    gpudata = property(lambda self: driver.DeviceAllocation(self._array))
    ptr = property(lambda self: int(self.gpudata))

    def get(self, ary: Any = None, pagelocked: bool = False, stream: Any = None) -> Any:  # type: ignore[override]
        return super().get(order="K", out=ary)

    def get_async(self, stream: Any = None, ary: Any = None) -> Any:
        return self.get(ary)

    def set_async(self, ary: Any, stream: Any = None) -> None:
        self.set(ary)

    def copy(self, order: Any = "K") -> Any:
        return to_gpu(self.get())

    def reshape(self, *shape: Any, order: Any = "C") -> Any:
        """The same memory under another shape, whatever order it had."""
        if not self.flags.forc:
            raise RuntimeError("only contiguous arrays may be used as arguments to this operation")
        view = self._array.view_of(self._array.unfetched().ravel("K").reshape(*shape, order=order))
        assert view is not None
        return self.over(view, self)

    def fill(self, value: Any, stream: Any = None) -> "GPUArray":
        self[...] = value
        return self


def to_gpu(ary: Any, allocator: Any = None, stream: Any = None) -> GPUArray:
    array = GPUArray(ary.shape, ary.dtype, order="CF"[np.isfortran(ary)])
    array.set(ary)
    return array


def _like(other: Any, dtype: Any = None) -> GPUArray:
    return GPUArray(other.shape, dtype or other.dtype, order="CF"[other.flags.fnc])


def _sum(a: Any, dtype: Any = None, stream: Any = None, allocator: Any = None) -> Any:
    return call(np.sum, a, dtype=dtype or a.dtype)


def _dot(a: Any, b: Any, dtype: Any = None, stream: Any = None, allocator: Any = None) -> Any:
    return _sum(a.reshape(-1) * b.reshape(-1), dtype)


def _vector_types() -> SimpleNamespace:
    vec = SimpleNamespace()
    for (element, letter), count in itertools.product(_VECTOR_ELEMENTS.items(), range(1, 5)):
        dtype = np.dtype([(field, letter) for field in "xyzw"[:count]])
        setattr(vec, f"{element}{count}", dtype)
        setattr(vec, f"make_{element}{count}", lambda *parts, dtype=dtype: np.array(parts, dtype))
    return vec


def contents() -> hook.Contents:
    def reduction(function: Any) -> Callable[..., Any]:
        return lambda *arrays, stream=None, **keywords: call(function, *arrays, **keywords)

    return {
        **dict.fromkeys(("GPUArray", "empty"), GPUArray),
        **dict.fromkeys(("to_gpu", "to_gpu_async"), to_gpu),
        "zeros": lambda shape, dtype=np.float64, allocator=None, order="C": GPUArray(shape, dtype, order=order).fill(0),
        "ones": lambda shape, dtype=np.float64, allocator=None, order="C": GPUArray(shape, dtype, order=order).fill(1),
        "empty_like": _like,
        "zeros_like": lambda other, dtype=None: _like(other, dtype).fill(0),
        "ones_like": lambda other, dtype=None: _like(other, dtype).fill(1),
        "arange": lambda *args, dtype=None: to_gpu(np.arange(*args, dtype=dtype)),
        **{name: reduction(getattr(np, name)) for name in ("max", "min", "maximum", "minimum")},
        "sum": _sum,
        "dot": _dot,
        "take": lambda a, indices, out=None, stream=None: call(np.take, a, indices, None, out),
        "if_positive": lambda criterion, then_, else_, stream=None: call(np.where, criterion > 0, then_, else_),
        "vec": _vector_types(),
    }
