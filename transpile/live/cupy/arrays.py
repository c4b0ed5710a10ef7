"""`cupy.ndarray`, and the calls of NumPy by which such arrays are computed with."""

import functools
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from transpile.live import session
from transpile.live.cupy import division, subnormals
from transpile.live.cupy.cuda import Device, MemoryPointer
from transpile.live.cupy.sums import accurately
from transpile.runtimes.arrays import DeviceArray, HoldsArray, as_array, as_view, castable
from transpile.runtimes.memory import LOCK, Memory, bytes_of

_VIEWS = frozenset(
    "reshape ravel transpose swapaxes moveaxis rollaxis squeeze expand_dims broadcast_to flip fliplr flipud rot90 "  # noqa: SIM905
    "atleast_1d atleast_2d atleast_3d diagonal view as_strided sliding_window_view real imag".split()
)
"""These are first tried on an array as it lies, and need its elements only if they turn out to copy."""
_NEED_NO_ELEMENTS = frozenset(
    "shape ndim size result_type can_cast common_type iscomplexobj isrealobj isscalar isfortran shares_memory "  # noqa: SIM905
    "may_share_memory empty_like zeros_like ones_like".split()
)
_IN_PLACE = frozenset(
    "copyto put putmask place fill_diagonal put_along_axis nan_to_num shuffle at fill sort partition setitem".split()  # noqa: SIM905
)
"""These may change their first argument. Any function may change its later ones."""
_KEEP_LAYOUT = frozenset({"array", "asfortranarray", "astype", "copy", "require", "pad", "roll"})
"""CuPy makes its other results in C's order, where NumPy follows the inputs. A kernel that gets a pointer can tell."""
_GIVE_ARRAYS = frozenset({"allclose", "array_equal", "array_equiv", "count_nonzero"})
"""NumPy's give Python's numbers."""


class ndarray(HoldsArray):
    __module__ = "cupy"  # Libraries tell a CuPy array by this.
    __array_priority__ = 100
    __hash__ = None  # type: ignore[assignment]
    __class_getitem__ = classmethod(types.GenericAlias)  # type: ignore[var-annotated]
    base: "ndarray | None" = None

    def __init__(
        self, shape: Any, dtype: DTypeLike = float, memptr: Any = None, strides: Any = None, order: Any = "C"
    ) -> None:
        if memptr is None:
            self._array = DeviceArray.empty(session.device(), shape, dtype, order or "C", strides)
        else:
            pattern = np.empty(shape, dtype, order or "C")
            memory, offset = memptr.place()
            self._array = DeviceArray(memory, pattern.shape, pattern.dtype, strides or pattern.strides, offset)

    @classmethod
    def over(cls, array: DeviceArray, base: "ndarray | None" = None) -> Self:
        made = object.__new__(cls)
        made._array, made.base = array, base if base is None or base.base is None else base.base
        return made

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        if (view := self._array.view_by(lambda array: array.reshape(shape))) is None:
            raise AttributeError("incompatible shape for a change in place")
        self._array = view

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._array.interface()

    dtype = property(operator.attrgetter("_array.dtype"))
    ndim = property(operator.attrgetter("_array.ndim"))
    size = property(operator.attrgetter("_array.size"))
    nbytes = property(operator.attrgetter("_array.nbytes"))
    itemsize = property(operator.attrgetter("_array.itemsize"))
    strides = property(operator.attrgetter("_array.strides"))
    _c_contiguous = property(operator.attrgetter("_array.c_contiguous"))
    _f_contiguous = property(operator.attrgetter("_array.f_contiguous"))
    flags = property(lambda self: self._array.unfetched().flags)
    data = property(lambda self: MemoryPointer.to(self._array))
    device = property(lambda self: Device())
    T = property(lambda self: call(np.transpose, self))
    mT = property(lambda self: call(np.swapaxes, self, -1, -2))
    real = property(lambda self: call(np.real, self), lambda self, value: self.real.__setitem__(..., value))
    imag = property(lambda self: call(np.imag, self), lambda self, value: _set_imaginary(self, value))
    flat = property(lambda self: _Flat(self), lambda self, value: _Flat(self).__setitem__(..., value))

    def get(self, stream: Any = None, order: Any = "C", out: Any = None, blocking: bool = True) -> NDArray[Any]:
        if out is None:
            out = np.empty_like(self._array.unfetched(), order=order)
        self._require_like(out)
        return self._array.copy_to_host(out)

    def set(self, arr: NDArray[Any], stream: Any = None) -> None:
        self._require_like(arr)
        self._array.store(arr)

    def _require_like(self, host: Any) -> None:
        if not isinstance(host, np.ndarray) or host.dtype != self.dtype:
            raise TypeError(f"a NumPy array of {self.dtype} is needed")
        if host.shape != self.shape:
            raise ValueError(f"Shape mismatch: {host.shape} and {self.shape}")

    def copy(self, order: Any = "C") -> "ndarray":
        made = like(self, order=order)
        made._array.store(self._array)
        return made

    def astype(self, dtype: Any, order: Any = "K", casting: Any = None, subok: Any = None, copy: bool = True) -> Any:
        def astype(values: NDArray[Any]) -> NDArray[Any]:
            return castable(values, np.dtype(dtype)).astype(dtype, order or "K", copy=copy)

        return call(astype, self)

    def take(self, indices: Any, axis: Any = None, out: Any = None) -> Any:
        return call(np.take, self, indices, axis, out, "wrap")

    def fill(self, value: Any) -> Any:
        self._array.store(value)

    def ptp(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        return call(np.ptp, self, axis, out, keepdims)

    def argsort(self, axis: Any = -1) -> Any:
        return call(np.argsort, self, axis, kind="stable")

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()` to make one.")

    def __dlpack__(self, *, stream: Any = None, **keywords: Any) -> Any:
        self._array.memory.map()
        return self._array.unfetched().__dlpack__(**keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        """The host, where the elements stay once they are exported."""
        return self._array.unfetched().__dlpack_device__()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if any(map(_takes_over, inputs)):
            return NotImplemented
        return call(ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **keywords)

    def __array_function__(self, function: Any, kinds: Any, args: Any, keywords: Any) -> Any:
        if not all(issubclass(kind, ndarray | np.ndarray) for kind in kinds):
            return NotImplemented
        return call(function, *args, **keywords)

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator["ndarray"]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if _is_basic(index):
            return self.over(self._array[as_view(index)], self)
        return call(operator.getitem, self, _wrapped_round(index, self.shape))

    def __setitem__(self, index: Any, value: Any) -> None:
        if _is_basic(index):
            self._array[index] = call(np.asarray, value) if isinstance(value, list | tuple) else value
        else:
            value = value.astype(self.dtype, copy=False) if isinstance(value, ndarray) else value
            call(operator.setitem, self, _wrapped_round(index, self.shape), value)

    def __reduce__(self) -> Any:
        return adopt, (self.get(order="A"), True)

    def __copy__(self) -> "ndarray":
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> "ndarray":
        return self.copy("K")


class HoldsHost:
    """An object of ours that stands for one of SciPy's."""

    _host: Any


class _Flat:
    def __init__(self, array: ndarray) -> None:
        self.base = array

    def __len__(self) -> int:
        return int(self.base.size)

    def __iter__(self) -> Iterator[ndarray]:
        yield from call(np.ravel, self.base)

    def __getitem__(self, index: Any) -> Any:
        return call(lambda array, at: array.flat[at], self.base, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        call(lambda at, given, array: operator.setitem(array.flat, at, given), index, value, self.base)


def like(
    a: ndarray, dtype: Any = None, order: Any = "K", subok: Any = None, shape: Any = None, zeroed: bool = False
) -> ndarray:
    pattern = np.empty_like(a._array.unfetched() if isinstance(a, ndarray) else a, dtype, order or "K", shape=shape)
    strides = pattern.strides if pattern.size else None
    return ndarray.over(DeviceArray.empty(session.device(), pattern.shape, pattern.dtype, "C", strides, zeroed=zeroed))


def adopt(values: NDArray[Any], keeps_layout: bool = False) -> ndarray:
    """A CuPy array that takes over a NumPy array, which nothing else may refer to."""
    if values.dtype.kind not in "biufcV" or values.dtype.hasobject:
        raise ValueError(f"Unsupported dtype {values.dtype}")
    if not (values.flags.owndata and values.flags.writeable and values.dtype.isnative):
        values = values.astype(values.dtype.newbyteorder("="), order="K" if keeps_layout else "C")
    values = np.asarray(values, order="K" if keeps_layout else "C")
    memory = Memory.holding(session.device(), bytes_of(values))
    return ndarray.over(DeviceArray(memory, values.shape, values.dtype, values.strides if values.size else None))


def call(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """Call a function of NumPy's on the host's copies of the arrays, and give what CuPy's would."""
    if isinstance(function, np.ufunc) and not function.signature:
        return _call_ufunc(function, args, keywords)
    name = getattr(function, "__name__", "")
    if isinstance(keywords.get("axis"), list):
        keywords["axis"] = tuple(keywords["axis"])
    with LOCK, np.errstate(all="ignore"):
        if name in _NEED_NO_ELEMENTS or (name in _VIEWS and args and isinstance(args[0], ndarray)):
            trial = _Call(fetches=False)
            given = trial.unwrap(args)
            result = function(*given, **{key: trial.unwrap(value) for key, value in keywords.items()})
            if name in _NEED_NO_ELEMENTS or (len(trial.arrays) == 1 and trial.view(result) is not None):
                return trial.wrap(result, keeps_layout=True)
        made = _Call(fetches=True)
        read_only = function.nin if isinstance(function, np.ufunc) else int(not _may_change_first(function, keywords))
        given = [made.unwrap(arg, position >= read_only) for position, arg in enumerate(args)]
        named = {key: made.unwrap(value, writes=True) for key, value in keywords.items()}
        with made:
            result = accurately(function, given, named)
        if name in _GIVE_ARRAYS:
            result = np.array(result)
        return made.wrap(result, name in _KEEP_LAYOUT or name.endswith("_like") or _asks_for_order(args, keywords))


def _call_ufunc(ufunc: np.ufunc, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    with LOCK, np.errstate(all="ignore"), _Call(fetches=True) as made:
        inputs = [
            subnormals.as_input(made.unwrap(arg), arg._array if isinstance(arg, ndarray) else None)
            for arg in args[: ufunc.nin]
        ]
        outputs = [made.unwrap(arg, writes=True) for arg in args[ufunc.nin :]]
        named = {key: made.unwrap(value, writes=key == "out") for key, value in keywords.items()}
        result = subnormals.as_output(division.apply(ufunc, inputs, outputs, {"order": "C"} | named))
    if made.written or type(result) is not np.ndarray:
        result = made.wrap(result, "order" in keywords)
    else:
        result = made.in_kind(adopt(result, "order" in keywords))
    if isinstance(result, ndarray):
        subnormals.note_flushed(result._array)
    return result


class _Call:
    """Leaving its context tells the arrays that may have been written."""

    def __init__(self, *, fetches: bool) -> None:
        self._fetches = fetches
        self.arrays: list[tuple[NDArray[Any], ndarray]] = []
        self.written: list[DeviceArray] = []
        self._hosts: list[NDArray[Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for array in self.written:
            array.memory.changed(array.span)

    def unwrap(self, value: Any, writes: bool = False) -> Any:
        """An array that should not be written is read-only, so that a function which does write fails aloud."""
        if isinstance(value, HoldsHost):
            return value._host
        if isinstance(value, DeviceArray):
            value = ndarray.over(value)
        if isinstance(value, ndarray):
            view = value._array.on_host() if self._fetches else value._array.unfetched()
            self.arrays.append((view, value))
            if writes:
                self.written.append(value._array)
            else:
                view.flags.writeable = not view.size
            return view
        if type(value) in (list, tuple):
            return type(value)(self.unwrap(item, writes) for item in value)
        if isinstance(value, slice):
            return slice(
                *(part._array.on_host().item() if isinstance(part, ndarray) else part for part in _parts_of(value))
            )
        if isinstance(value, np.ndarray):
            self._hosts.append(value)
        if isinstance(value, types.FunctionType | functools.partial):
            return functools.partial(_call_back, value)
        return value

    def view(self, result: Any) -> ndarray | None:
        """The result as one of the arguments or a view of one, if it is."""
        if not isinstance(result, np.ndarray):
            return None
        for given, owner in self.arrays:
            if result is given:
                return owner
        for _, owner in self.arrays if result.size and not result.flags.owndata else ():
            if (found := owner._array.view_of(result)) is not None:
                return owner.over(found, owner)
        return None

    def in_kind(self, result: ndarray) -> ndarray:
        """Of the first argument's class, which may be PyCUDA's."""
        kind = type(self.arrays[0][1]) if self.arrays else ndarray
        return result if kind is ndarray else kind.over(result._array)

    def wrap(self, result: Any, keeps_layout: bool) -> Any:
        if isinstance(result, np.ndarray):
            if (found := self.view(result)) is not None:
                return found
            is_hosts = any(result is host for host in self._hosts)
            return self.in_kind(adopt(np.array(result) if is_hosts else result, keeps_layout))
        if isinstance(result, np.number | np.bool_):
            return self.in_kind(adopt(np.array(result)))
        if isinstance(result, list | tuple):
            items = [self.wrap(item, keeps_layout) for item in result]
            return result._make(items) if hasattr(result, "_make") else type(result)(items)
        if type(result).__module__.startswith("scipy."):
            from transpile.live.cupy.scipy_objects import hosted

            return hosted(result)
        return result


def _call_back(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """The program's own function, such as `apply_along_axis` takes, works on CuPy's arrays."""
    given = (adopt(np.array(arg)) if isinstance(arg, np.ndarray) else arg for arg in args)
    result = function(*given, **keywords)
    return result.get() if isinstance(result, ndarray) else result


def _may_change_first(function: Callable[..., Any], keywords: dict[str, Any]) -> bool:
    """SciPy's compiled functions take no read-only arrays, even to read them."""
    is_scipys = (getattr(function, "__module__", None) or "").startswith("scipy")
    in_place = getattr(function, "__name__", "") in _IN_PLACE and function not in (np.sort, np.partition)
    return is_scipys or in_place or bool(keywords.get("overwrite_input"))


def _asks_for_order(args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    return "order" in keywords or any(isinstance(arg, str) and arg == "F" for arg in args)


def _parts_of(part: slice) -> tuple[Any, ...]:
    return part.start, part.stop, part.step


def _is_basic(index: Any) -> bool:
    parts = index if isinstance(index, tuple) else (index,)
    return all(
        part is None
        or part is Ellipsis
        or (isinstance(part, int | np.integer | slice | str) and type(part) is not bool)
        for part in parts
    )


def _wrapped_round(index: Any, shape: tuple[int, ...]) -> Any:
    """In CuPy an array of integers wraps round its axis, where NumPy's raises."""
    parts = [
        call(np.asarray, part) if isinstance(part, list) and part else part
        for part in (index if isinstance(index, tuple) else (index,))
    ]

    def axes(part: Any) -> int:
        is_mask = isinstance(part, bool) or getattr(part, "dtype", None) == np.bool_
        return getattr(part, "ndim", 0) if is_mask else int(part is not None and part is not Ellipsis)

    axis, skipped = 0, len(shape) - sum(map(axes, parts))
    for position, part in enumerate(parts):
        is_integers = isinstance(part, ndarray | np.ndarray) and part.dtype.kind in "iu"
        if is_integers and axis < len(shape) and shape[axis]:
            parts[position] = call(np.remainder, part, np.int64(shape[axis]), dtype=np.int64, casting="unsafe")
        axis += skipped if part is Ellipsis else axes(part)
    return tuple(parts)


def _set_imaginary(array: ndarray, value: Any) -> None:
    if array.dtype.kind != "c":
        raise TypeError("cupy.ndarray does not have imaginary part to set")
    array.imag[...] = value


def _takes_over(other: Any) -> bool:
    """Whether another library's array, such as xarray's, should do an operation that it shares with ours."""
    return hasattr(type(other), "__array_ufunc__") and not isinstance(as_array(other), DeviceArray | np.ndarray)


def _method(name: str) -> Callable[..., Any]:
    function = getattr(np.ndarray, name)
    return lambda self, *args, **keywords: call(function, self, *args, **keywords)


def _conversion(name: str) -> Callable[..., Any]:
    return lambda self, *args, **keywords: getattr(self._array.on_host(), name)(*args, **keywords)


def _to_number(kind: type) -> Callable[[ndarray], Any]:
    def convert(self: ndarray) -> Any:
        if self.size != 1:
            raise TypeError("only an array of one element can be converted to a Python number")
        return kind(self._array.on_host().item())

    return convert


def _operator(ufunc: Any, form: str) -> Callable[..., Any]:
    def operate(self: ndarray, other: Any) -> Any:
        if _takes_over(other):
            return NotImplemented
        if form == "i":
            return call(ufunc, self, other, out=self)
        return call(ufunc, other, self) if form == "r" else call(ufunc, self, other)

    return operate


_METHODS = (
    "all any argmax argmin argpartition choose clip compress conj conjugate cumprod cumsum diagonal dot "
    "flatten max mean min nonzero partition prod put ravel repeat reshape round searchsorted sort squeeze std sum "
    "swapaxes trace transpose var view __neg__ __pos__ __abs__ __invert__"
)
_CONVERSIONS = "item tolist tobytes tofile __bool__ __index__ __str__ __repr__ __format__"
ARITHMETIC = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide},
    **{"mod": np.remainder, "pow": np.power, "matmul": np.matmul, "lshift": np.left_shift, "rshift": np.right_shift},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "divmod": np.divmod},
}
COMPARISONS = {
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal},
    **{"gt": np.greater, "ge": np.greater_equal},
}
for _name, _function in {
    **{name: _method(name) for name in _METHODS.split()},
    **{name: _conversion(name) for name in _CONVERSIONS.split()},
    **{f"__{kind.__name__}__": _to_number(kind) for kind in (int, float, complex)},
    **{f"__{form}{name}__": _operator(ufunc, form) for name, ufunc in ARITHMETIC.items() for form in ("", "r", "i")},
    **{f"__{name}__": _operator(ufunc, "") for name, ufunc in COMPARISONS.items()},
}.items():
    setattr(ndarray, _name, _function)
