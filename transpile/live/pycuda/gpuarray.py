"""`pycuda.gpuarray` and `pycuda.cumath`, on the host.

PyCUDA's operations are kernels that run along each operand's memory, whatever its layout, with C's arithmetic.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transpile.live import hook, session
from transpile.live.cupy.arrays import COMPARISONS, call, ndarray
from transpile.live.pycuda import memory
from transpile.live.pycuda.c_types import get_or_register_dtype
from transpile.runtimes.arrays import DeviceArray, as_array, castable, restrided

_VECTOR_ELEMENTS = {
    **{"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"},
    **{"long": "q", "ulong": "Q", "longlong": "q", "ulonglong": "Q", "float": "f", "double": "d"},
}
PROCESSORS = 132
"""An H100's."""
_MOST_BLOCKS = 32 * PROCESSORS
_UNARY_MATH = "fabs ceil floor exp log log10 sqrt sin cos tan asin acos atan sinh cosh tanh"


class GPUArray(ndarray):
    allocator = staticmethod(memory.mem_alloc)

    def __init__(
        self,
        shape: Any,
        dtype: Any,
        allocator: Any = None,
        base: Any = None,
        gpudata: Any = None,
        strides: Any = None,
        order: Any = "C",
    ) -> None:
        super().__init__(shape, dtype, strides=strides and tuple(strides), order=order)
        self.base = base
        if gpudata is not None:
            self.gpudata = gpudata

    @property
    def gpudata(self) -> Any:
        return memory.DeviceAllocation(self._array)

    @gpudata.setter
    def gpudata(self, pointer: Any) -> None:
        start = memory.device_bytes(pointer, 0)
        self._array = DeviceArray(
            start.memory, self.shape, self.dtype, self.strides, int(pointer) - start.memory.pointer
        )

    ptr = property(lambda self: int(self.gpudata))
    mem_size = ndarray.size
    real = property(lambda self: _mapped(np.real, self, dtype=_real(self.dtype)) if self.dtype.kind == "c" else self)
    imag = property(lambda self: _mapped(np.imag, self, dtype=_real(self.dtype)))

    def get(self, ary: Any = None, pagelocked: bool = False, async_: bool = False, stream: Any = None) -> Any:  # type: ignore[override]
        if ary is None:
            return super().get(order="K")
        ary = ary if ary.shape == self.shape else ary.reshape(self.shape)
        super().get(out=_laid_out_as(self, ary))
        return ary

    def set(self, ary: Any, async_: bool = False, stream: Any = None) -> None:  # type: ignore[override]
        if (ary.size, ary.dtype) != (self.size, self.dtype):
            raise ValueError("ary and self must have the same size and dtype")
        self._array.store(as_array(_laid_out_as(self, ary if ary.shape == self.shape else ary.reshape(self.shape))))

    def get_async(self, stream: Any = None, ary: Any = None) -> Any:
        return self.get(ary)

    def set_async(self, ary: Any, stream: Any = None) -> None:
        self.set(ary)

    def __setitem__(self, index: Any, value: Any) -> None:
        if np.isscalar(value):
            self[index].fill(value)
        else:
            self[index].set(value)

    def __reduce__(self) -> Any:
        return to_gpu, (self.get(),)

    def copy(self, order: Any = "K") -> Any:
        (made := _like(self))._array.store(self._array)
        return made

    def fill(self, value: Any, stream: Any = None) -> "GPUArray":
        self._array.store(value)
        return self

    def reshape(self, *shape: Any, order: Any = "C") -> Any:
        """The same memory under another shape, whatever order it had."""
        return call(np.ndarray.reshape, _flat(self), *shape, order=order)

    def transpose(self, axes: Any = None) -> Any:
        return call(np.transpose, self, axes)

    def ravel(self) -> Any:
        return _flat(self)

    def reverse(self, stream: Any = None) -> Any:
        return _mapped(np.flip, self)

    def astype(self, dtype: Any, stream: Any = None) -> Any:  # type: ignore[override]
        return _mapped(np.asarray, self, dtype=dtype)

    def conj(self, out: Any = None) -> Any:
        return _mapped(np.conj, self, out=out) if self.dtype.kind == "c" else self

    conjugate = conj

    def mul_add(
        self, selffac: Any, other: Any, otherfac: Any, add_timer: Any = None, stream: Any = None, out: Any = None
    ) -> Any:
        dtype = _common(self, other) if out is None else out.dtype
        return _mapped(
            lambda x, y: dtype.type(selffac) * x + dtype.type(otherfac) * y, self, other, dtype=dtype, out=out
        )

    def any(self, stream: Any = None, allocator: Any = None) -> Any:
        return call(np.any, self)

    def all(self, stream: Any = None, allocator: Any = None) -> Any:
        return call(np.all, self)

    def __abs__(self) -> Any:
        return _mapped(np.abs, self, dtype=_real(self.dtype))

    def __neg__(self) -> Any:
        """It is `-1 * x + 0`, so no zero is negative."""
        return _mapped(np.subtract, 0, self)


def _flat(array: Any) -> GPUArray:
    if not array.flags.forc:
        raise RuntimeError("only contiguous arrays may be used as arguments to this operation")
    return GPUArray.over(restrided(array._array, (array.size,), (array.itemsize,)), array)


def _laid_out_as(array: GPUArray, other: Any) -> Any:
    """Between two contiguous arrays PyCUDA copies the bytes as they lie."""
    if array.flags.forc and other.flags.forc:
        return restrided(as_array(other), array.shape, array.strides)
    return other


def _like(other_ary: Any, dtype: Any = None, order: Any = "K") -> GPUArray:
    order = "CF"[other_ary.flags.fnc] if order in "KA" else order
    return GPUArray(other_ary.shape, other_ary.dtype if dtype is None else dtype, order=order)


def _real(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def _common(*operands: Any) -> np.dtype[Any]:
    return np.result_type(*(getattr(operand, "dtype", operand) for operand in operands))


def _mapped(function: Callable[..., Any], *operands: Any, dtype: Any = None, out: Any = None) -> GPUArray:
    """The result has the first array's dtype and layout. With another dtype, it is said to be in C's order."""
    arrays = [operand for operand in operands if isinstance(operand, ndarray)]
    first = next((array for array in arrays if array.shape), arrays[0])
    if any(array.size != first.size for array in arrays if array.shape):
        raise NotImplementedError(f"PyCUDA does not broadcast the shapes {', '.join(str(a.shape) for a in arrays)}")
    dtype = np.dtype(out.dtype if out is not None else first.dtype if dtype is None else dtype)

    def compute() -> NDArray[Any]:
        given = [_flat(each)._array.on_host() if isinstance(each, ndarray) else each for each in operands]
        result = np.asarray(function(*given))
        return castable(result, dtype).astype(dtype, copy=result.base is not None or any(result is g for g in given))

    values = call(compute)._array
    if out is None:
        strides = first.strides if dtype == first.dtype else np.empty(first.shape, dtype).strides
        return GPUArray.over(restrided(values, first.shape, strides))
    _flat(out)._array.store(values)
    assert isinstance(out, GPUArray)
    return out


def _divide(x: Any, y: Any) -> Any:
    return (x - np.fmod(x, y)) // y if _common(x, y).kind in "biu" else x / y


def _operator(function: Callable[..., Any], form: str, *, promotes: bool = True) -> Callable[..., Any]:
    def operate(self: GPUArray, other: Any) -> Any:
        if not isinstance(other, ndarray | int | float | complex | np.number):
            return NotImplemented
        dtype = _common(self, other) if promotes or isinstance(other, ndarray) else self.dtype
        out = self if form == "i" else None
        if function is _divide and form != "r" and not isinstance(other, ndarray):
            if dtype.kind in "iu" and other != 1:
                raise TypeError("PyCUDA cannot divide an array of integers by an integer")
            return _mapped(np.multiply, self, dtype.type(1 / other), dtype=dtype, out=out)
        return _mapped(function, *((other, self) if form == "r" else (self, other)), dtype=dtype, out=out)

    return operate


_ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": _divide, "pow": np.power}
for _name, _function in _ARITHMETIC.items():
    for _form in ("", "r", "i"):
        setattr(GPUArray, f"__{_form}{_name}__", _operator(_function, _form))  # type: ignore[arg-type]
for _name, _function in COMPARISONS.items():
    setattr(GPUArray, f"__{_name}__", _operator(_function, "", promotes=False))


def to_gpu(ary: Any, allocator: Any = None, stream: Any = None) -> GPUArray:
    array = GPUArray(ary.shape, ary.dtype, strides=np.empty_like(ary).strides)
    array.set(ary)
    return array


def zeros(shape: Any, dtype: Any = np.float64, allocator: Any = None, order: Any = "C") -> GPUArray:
    return GPUArray.over(DeviceArray.empty(session.device(), shape, dtype, order, zeroed=True))


def ones(shape: Any, dtype: Any = np.float64, allocator: Any = None, order: Any = "C") -> GPUArray:
    return GPUArray(shape, dtype, order=order).fill(1)


def arange(*args: Any, dtype: Any = None, stream: Any = None, **named: Any) -> GPUArray:
    """The bounds are converted before the elements are counted, and each element is one multiply-add."""
    if isinstance(args[-1], np.dtype):
        dtype, args = args[-1], args[:-1]
    given = dict(zip(("stop",) if len(args) == 1 else ("start", "stop", "step"), args, strict=False))
    bounds = {"start": 0, "stop": None, "step": 1} | given | named
    start, stop, step = typed = np.array(list(bounds.values()), dtype)
    return to_gpu((start + np.arange(math.ceil((stop - start) / step)) * step).astype(typed.dtype))


def _sum(a: Any, dtype: Any = None, stream: Any = None, allocator: Any = None) -> Any:
    return call(np.sum, a, dtype=dtype or a.dtype)


def _dot(a: Any, b: Any, dtype: Any = None, stream: Any = None, allocator: Any = None) -> Any:
    return _sum(a * b, dtype)


def _take(a: Any, indices: Any, out: Any = None, stream: Any = None) -> Any:
    return call(np.take, _flat(a), indices, None, out)


def _selection(holds: np.ufunc) -> Callable[..., Any]:
    def select(criterion: Any, then_: Any, else_: Any, out: Any = None, stream: Any = None) -> Any:
        return _mapped(lambda x, y, tested: np.where(holds(tested, 0), x, y), then_, else_, criterion, out=out)

    return select


def _on_subset(reduce: Callable[..., Any]) -> Callable[..., Any]:
    def reduce_subset(subset: Any, *args: Any, **keywords: Any) -> Any:
        return reduce(*(_take(arg, subset) if isinstance(arg, ndarray) else arg for arg in args), **keywords)

    return reduce_subset


def _elementwise(function: Callable[..., Any], count: int, dtype: Any = None) -> Callable[..., Any]:
    """`out` or a stream may follow the `count` operands."""

    def apply(*args: Any, out: Any = None, stream: Any = None, allocator: Any = None) -> Any:
        out = next((arg for arg in args[count:] if isinstance(arg, ndarray)), out)
        return _mapped(function, *args[:count], dtype=dtype, out=out)

    return apply


def _with_two_results(function: np.ufunc) -> Callable[..., Any]:
    return lambda arg, stream=None: tuple(_mapped(lambda x, n=n: function(x)[n], arg) for n in range(2))


def _stack(arrays: Sequence[Any], axis: int = 0, allocator: Any = None) -> Any:
    return to_gpu(np.asarray(np.stack([array.get() for array in arrays], axis), order="F" if axis else "C"))


def _vector_types() -> SimpleNamespace:
    vec = SimpleNamespace()
    for (element, letter), count in itertools.product(_VECTOR_ELEMENTS.items(), range(1, 5)):
        dtype = np.dtype([(field, letter) for field in "xyzw"[:count]])
        setattr(vec, f"{element}{count}", get_or_register_dtype(f"{element}{count}", dtype))
        setattr(vec, f"make_{element}{count}", lambda *parts, dtype=dtype: np.array(parts, dtype))
    return vec


def contents() -> hook.Contents:
    reductions: dict[str, Callable[..., Any]] = {
        "sum": _sum,
        "dot": _dot,
        "min": lambda a, stream=None: call(np.fmin.reduce, _flat(a)),
        "max": lambda a, stream=None: call(np.fmax.reduce, _flat(a)),
    }
    return {
        **dict.fromkeys(("GPUArray", "empty"), GPUArray),
        **dict.fromkeys(("to_gpu", "to_gpu_async"), to_gpu),
        **{"zeros": zeros, "ones": ones, "arange": arange, "take": _take, "stack": _stack, "empty_like": _like},
        "zeros_like": lambda *args, **keywords: _like(*args, **keywords).fill(0),
        "ones_like": lambda *args, **keywords: _like(*args, **keywords).fill(1),
        **reductions,
        **{f"subset_{name}": _on_subset(reduce) for name, reduce in reductions.items()},
        **{name: getattr(GPUArray, name) for name in ("any", "all", "reshape", "transpose")},
        **{"minimum": _elementwise(np.fmin, 2), "maximum": _elementwise(np.fmax, 2)},
        **{f.__name__: _elementwise(f, f.nin, bool) for f in (np.logical_and, np.logical_or, np.logical_not)},
        **{"if_positive": _selection(np.greater), "where": _selection(np.not_equal)},
        "concatenate": lambda arrays, axis=0, allocator=None: call(np.concatenate, arrays, axis),
        "multi_take": lambda arrays, indices, out=None, stream=None: list(
            map(_take, arrays, itertools.repeat(indices), out or itertools.repeat(None))
        ),
        "splay": splay,
        "vec": _vector_types(),
    }


def splay(n: int, dev: Any = None) -> tuple[tuple[int, int], tuple[int, int, int]]:
    """The grid and the block on which PyCUDA maps `n` elements on an H100. Its random numbers depend on them."""
    warps = max(-(-n // 32), 1)
    return (min(warps, _MOST_BLOCKS), 1), (32 * min(-(-warps // _MOST_BLOCKS), 4), 1, 1)


def cumath() -> hook.Contents:
    return {
        **{name: _elementwise(getattr(np, name), 1) for name in _UNARY_MATH.split()},
        **{"frexp": _with_two_results(np.frexp), "modf": _with_two_results(np.modf)},
        "fmod": _elementwise(np.fmod, 2),
        "ldexp": _elementwise(lambda x, exponent: np.ldexp(x, exponent.astype(np.int32)), 2),
    }
