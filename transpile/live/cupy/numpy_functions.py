"""The rest of CuPy's array library, and `cupyx.scipy`, as NumPy and SciPy working on the host."""

import functools
import math
import types
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from transpile.live import session
from transpile.live.cupy.arrays import adopt, call, like, ndarray
from transpile.live.cupy.scipy_objects import hosted_class, is_hosted
from transpile.runtimes.arrays import DeviceArray, as_array, is_cuda_tensor

_SHARED = (
    *("dtype", "finfo", "iinfo", "errstate", "ndindex", "broadcast", "broadcast_shapes", "promote_types"),
    *("issubdtype", "isdtype", "mintypecode", "typename", "iterable", "printoptions", "set_printoptions"),
)
"""CuPy's are NumPy's own."""
_RENAMED = {
    **{"float_": "float64", "complex_": "complex128", "cfloat": "complex128", "singlecomplex": "complex64"},
    **{"alltrue": "all", "sometrue": "any", "product": "prod", "cumproduct": "cumprod", "round_": "round"},
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "inf"),
    **{"NAN": "nan", "NaN": "nan", "trapz": "trapezoid"},
}
"""The names that CuPy has kept from NumPy 1."""


class ufunc:
    def __init__(self, function: np.ufunc) -> None:
        self._function, self.name, self.__name__ = function, function.__name__, function.__name__

    def __repr__(self) -> str:
        return f"<ufunc 'cupy_{self.name}'>"

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return call(self._function, *args, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name in ("nin", "nout", "nargs", "types"):
            return getattr(self._function, name)
        if name in ("reduce", "accumulate", "reduceat", "outer", "at"):
            return functools.partial(call, getattr(self._function, name))
        raise AttributeError(f"transpile does not provide `{name}` of CuPy's ufuncs")


class _Indexed:
    def __init__(self, maker: Any) -> None:
        self._maker = maker

    def __getitem__(self, key: Any) -> Any:
        return call(lambda index: self._maker[index], key)


def lookup(library: types.ModuleType, module: str) -> Callable[[str], Any]:
    """What `module` has under a name, given the library that does its work."""

    def find(name: str) -> Any:
        value = None if name.startswith("_") else getattr(library, name, None)
        if library is np and name in _SHARED:
            return value
        if isinstance(value, np.ufunc):
            return ufunc(value)
        if isinstance(value, type):
            is_shared = issubclass(value, np.generic | Exception)
            return value if is_shared else hosted_class(value) if is_hosted(value) else None
        if callable(value):
            return _named(lambda *args, **keywords: call(value, *args, **keywords), module, name)
        return value if isinstance(value, float) else None

    return find


def _named(function: Any, module: str, name: str) -> Any:
    function.__module__, function.__name__, function.__qualname__ = module, name, name
    return function


def array(
    obj: Any,
    dtype: DTypeLike | None = None,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    blocking: bool = False,
) -> ndarray:
    obj = from_dlpack(obj) if is_cuda_tensor(obj) else obj
    order, inner = (order or "K").upper(), obj if isinstance(obj, ndarray) else as_array(obj)
    source = ndarray.over(inner) if isinstance(inner, DeviceArray) else inner
    if isinstance(source, ndarray) and not copy:
        in_order = {"C": source._c_contiguous, "F": source._f_contiguous}.get(order, True)
        if in_order and (dtype is None or source.dtype == dtype):
            return source if source.ndim >= ndmin else source[(None,) * (ndmin - source.ndim)]
    if isinstance(source, ndarray) and dtype is not None and source.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        source = source.astype(dtype)
    if not isinstance(source, ndarray) and order in "KA":
        # What comes from the host is contiguous in one order or the other.
        order = "F" if isinstance(source, np.ndarray) and np.isfortran(source) else "C"
    result: ndarray = call(np.array, source, dtype, order=order, ndmin=ndmin)
    return result


def asarray(
    a: Any, dtype: Any = None, order: Any = None, *, copy: bool | None = None, blocking: bool = False
) -> ndarray:
    return array(a, dtype, copy, order)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> ndarray:
    """Each element is one multiply-add. NumPy's step is the difference of its first two, whose error grows."""
    bounds = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = (1 if bound is None else asnumpy(bound).item() for bound in bounds)
    if dtype is None:
        dtype = float if any(isinstance(bound, float) for bound in (start, stop, step)) else int
    first, stride = np.array([start, step]).astype(dtype)
    positions = np.arange(math.ceil((stop - start) / step), dtype=np.uint64 if first.dtype.kind == "u" else None)
    return adopt((first + positions * stride).astype(dtype, copy=False))


def from_dlpack(x: Any, *, device: Any = None, copy: bool | None = None) -> ndarray:
    shared = ndarray.over(DeviceArray.sharing(session.device(), x))
    return shared.copy("K") if copy else shared


def asnumpy(a: Any, stream: Any = None, order: Any = "C", out: Any = None, *, blocking: bool = True) -> NDArray[Any]:
    if isinstance(inner := as_array(a), DeviceArray):
        return ndarray.over(inner).get(order=order, out=out)
    if out is None:
        return np.asarray(a, order=order)
    out[...] = a
    return np.asarray(out)


def copyto(dst: ndarray, src: Any, casting: str = "same_kind", where: Any = None) -> None:
    if where is None and isinstance(src, ndarray) and src.dtype == dst.dtype:
        dst[...] = src
    else:
        call(np.copyto, dst, src, casting, True if where is None else where)


def _through_host(function: Callable[..., Any]) -> Callable[..., Any]:
    """For functions whose results are no arrays of CuPy's."""

    def host(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(host, value))
        return value.get() if isinstance(value, ndarray) else value

    return lambda *args, **keywords: function(*map(host, args), **{key: host(v) for key, v in keywords.items()})


def testing(name: str) -> Any:
    return (
        _through_host(getattr(np.testing, name)) if name.startswith("assert_") and hasattr(np.testing, name) else None
    )


FUNCTIONS: dict[str, Any] = {
    **{"array": array, "asarray": asarray, "asanyarray": asarray, "asnumpy": asnumpy, "ufunc": ufunc},
    "ascontiguousarray": lambda a, dtype=None: array(a, dtype, False, "C", ndmin=1),
    "asfortranarray": lambda a, dtype=None: array(a, dtype, False, "F", ndmin=1),
    "empty": lambda shape, dtype=float, order="C": ndarray(shape, float if dtype is None else dtype, order=order),
    "zeros": lambda shape, dtype=float, order="C": ndarray.over(
        DeviceArray.empty(session.device(), shape, dtype, order or "C", zeroed=True)
    ),
    **{"empty_like": like, "zeros_like": functools.partial(like, zeroed=True), "copyto": copyto},
    **{"from_dlpack": from_dlpack, "arange": arange},
    "astype": lambda x, dtype, *, copy=True: x.astype(dtype, copy=copy),
    "take": lambda a, indices, axis=None, out=None: asarray(a).take(indices, axis, out),
    "diag": lambda v, k=0: call(np.diag, v, k).copy(),
    "copy": lambda a, order="K": asarray(a).copy(order),
    "argsort": lambda a, axis=-1, kind=None: asarray(a).argsort(axis),
    **{name: _through_host(getattr(np, name)) for name in ("save", "savez", "savez_compressed", "array_str")},
    **{name: _Indexed(getattr(np, name)) for name in ("mgrid", "ogrid", "r_", "c_")},
    **{name: getattr(np, name) for name in ("newaxis", "s_", "index_exp")},
    **{name: getattr(np.exceptions, name) for name in np.exceptions.__all__},
    **{old: lookup(np, "cupy")(new) for old, new in _RENAMED.items()},
    **{"NINF": -np.inf, "PZERO": 0.0, "NZERO": -0.0},
    "in1d": lambda ar1, ar2, **options: call(np.isin, ar1, ar2, **options).ravel(),
    "shares_memory": lambda a, b, max_work=None: call(
        np.may_share_memory if max_work == "MAY_SHARE_BOUNDS" else np.shares_memory, a, b
    ),
    "msort": lambda a: call(np.sort, a, axis=0),
}
