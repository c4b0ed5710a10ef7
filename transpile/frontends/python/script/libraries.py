"""What we know of the libraries that scripts import: their names, and which calls are safe to work out."""

import builtins
import cmath
import collections
import math
import string
import textwrap
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from transpile.frontends.python import types as t
from transpile.frontends.python.script.objects import (
    Elementwise,
    Function,
    Jit,
    Partial,
    RawKernel,
    RawModule,
    Reduction,
    Signature,
    Symbol,
)

MAX_ITEMS = 1 << 22
"""The longest string, sequence or array that a constant may be."""

XOROSHIRO_STATE = t.Record(np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True), "xoroshiro128p_state")

NUMBERS: dict[str, t.Number] = {
    **{str(number): number for number in t.NUMBERS},
    **{f"{number.kind}{number.bits // 8}": number for number in t.NUMBERS},
    **dict.fromkeys(("boolean", "bool_"), t.BOOL),
    **dict.fromkeys(("int_", "intp", "long_", "long", "longlong"), t.I64),
    **dict.fromkeys(("uint", "uintp", "ulong", "ulonglong"), t.U64),
    **{"intc": t.I32, "uintc": t.U32, "short": t.I16, "ushort": t.U16, "ubyte": t.U8},
    **{"half": t.F16, "single": t.F32, "double": t.F64, "csingle": t.C64, "cdouble": t.C128},
}
_ALIASES = {
    "numba_cuda_mlir": "numba",
    **dict.fromkeys(("cupy._core", "cupy.core", "cupy._core.core"), "cupy"),
    "pycuda.compiler.DynamicSourceModule": "pycuda.compiler.SourceModule",
    **{f"numba.cuda.{name}": f"numba.{name}" for name in ("literal_unroll", "Array", "Tuple", "UniTuple")},
    "numba.cuda.intrinsics": "numba.cuda",
    "numba.cuda.stubs": "numba.cuda",
    "numba.core.types": "numba.types",
    "numba.cuda.types": "numba.types",
    "numba.types": "numba",
    "numba.cuda.decorators": "numba.cuda",
    **dict.fromkeys(("numba.core.decorators", "numba.np.ufunc", "numba.np.ufunc.decorators"), "numba"),
    "numba.cuda.extending": "numba.extending",
    "numba.core.extending": "numba.extending",
    **dict.fromkeys(("numba.np.numpy_support", "numba.cuda.np.numpy_support"), "numba"),
    **dict.fromkeys(("numba.misc.special", "numba.cuda.misc.special"), "numba"),
}
BUILTINS = frozenset(vars(builtins))
_PYTHON_NUMBERS = {"builtins.bool": t.BOOL, "builtins.int": t.I64, "builtins.float": t.F64, "builtins.complex": t.C128}
_CONSTANTS = {"math": math, "cmath": cmath, "numpy": np, "cupy": np}

_NUMPY_CALLS = (
    "array asarray ascontiguousarray asfortranarray arange linspace zeros ones full eye identity outer sum cumsum prod "
    "concatenate stack vstack hstack round min max dtype finfo iinfo"
)
_BUILTIN_CALLS = "abs bool complex dict divmod enumerate float hex int len list max min range repr reversed round "
_PURE: dict[str, Callable[..., Any]] = {
    **{f"builtins.{name}": getattr(builtins, name) for name in (_BUILTIN_CALLS + "sorted str sum tuple zip").split()},
    **{f"numpy.{name}": getattr(np, name) for name in _NUMPY_CALLS.split()},
    **{f"numpy.{name}": value for name, value in vars(np).items() if isinstance(value, np.ufunc)},
    **{f"math.{name}": value for name, value in vars(math).items() if callable(value) and name[0] != "_"},
    "cupy.dtype": np.dtype,
    "collections.namedtuple": collections.namedtuple,
    "string.Template": string.Template,
    "textwrap.dedent": textwrap.dedent,
}
_GROWING = "numpy.arange numpy.linspace numpy.zeros numpy.ones numpy.full numpy.eye numpy.identity builtins.range"
_SLOW = frozenset({"math.factorial", "math.comb", "math.perm"})

_METHODS: dict[type, frozenset[str]] = {
    str: frozenset({"format", "join", "replace", "strip", "lstrip", "rstrip", "upper", "lower", "split", "splitlines"}),
    string.Template: frozenset({"substitute", "safe_substitute"}),
    dict: frozenset({"get", "items", "keys", "values"}),
    int: frozenset({"bit_length"}),
    complex: frozenset({"real", "imag"}),
    np.ndarray: frozenset(
        {"T", "astype", "copy", "dtype", "flatten", "max", "min", "ndim", "ravel", "reshape", "shape", "size", "sum"}
    ),
    np.generic: frozenset({"astype", "dtype", "item", "real", "imag"}),
    np.dtype: frozenset({"itemsize", "name", "type"}),
    np.finfo: frozenset({"eps", "max", "min", "tiny", "smallest_normal"}),
    np.iinfo: frozenset({"max", "min", "bits"}),
}
READING_ATTRIBUTES = frozenset().union(*_METHODS.values()) - {"T", "ravel", "reshape"}
"""Those that neither change their object nor hand out a view of it."""


def member(owner: str, name: str) -> Any:
    """`owner.name`: a number type, a constant, or else just its name."""
    if owner in ("numba", "numba.cuda", "numpy", "cupy"):
        if name in NUMBERS:
            return NUMBERS[name]
        if name in ("void", "none") and owner.startswith("numba"):
            return t.NONE
    if owner == "numba.cuda.random" and name in ("xoroshiro128p_dtype", "xoroshiro128p_type"):
        return XOROSHIRO_STATE
    if owner in _CONSTANTS and isinstance(value := vars(_CONSTANTS[owner]).get(name), float | complex):
        return value
    if owner == "scipy.constants" and isinstance(value := _physical_constant(name), float):
        return value
    if owner == "numpy" and name == "newaxis":
        return None
    full = f"{owner}.{name}" if owner else name
    while full in _ALIASES:
        full = _ALIASES[full]
    return Symbol(full)


def _physical_constant(name: str) -> Any:
    """From the user's own SciPy, because its releases differ in them."""
    try:
        return getattr(import_module("scipy.constants"), name, None)
    except ImportError:
        return None


def symbol(dotted: str) -> Any:
    value: Any = Symbol("")
    for name in dotted.split("."):
        value = member(value.name, name) if isinstance(value, Symbol) else Symbol(dotted)
    return value


def exports(library: str, name: str) -> bool:
    """Whether `from library import *` is known to bring this name."""
    if library == "numba":
        return name in NUMBERS or name in ("void", "jit", "njit", "vectorize", "guvectorize", "from_dtype", "types")
    return library in _CONSTANTS and name[0] != "_" and name in vars(_CONSTANTS[library])


def attribute(owner: Any, name: str) -> Any:
    """An attribute of plain data. Raises AttributeError for those that we do not evaluate."""
    if isinstance(owner, t.Number | t.Record) and name in ("itemsize", "name", "type"):
        return owner if name == "type" else getattr(owner.numpy, name)
    allowed = any(isinstance(owner, kind) and name in names for kind, names in _METHODS.items())
    if not allowed and name not in getattr(owner, "_fields", ()):
        raise AttributeError(name)
    return from_numpy(getattr(owner, name))


def from_numpy(value: Any) -> Any:
    """Puts our own types in the place of NumPy's."""
    if isinstance(value, type) and issubclass(value, np.number | np.bool_):
        value = np.dtype(value)
    return t.element_of(value) if isinstance(value, np.dtype) else value


def to_numpy(value: Any) -> Any:
    """The reverse of `from_numpy`, for the arguments of a call."""
    if isinstance(value, t.Number | t.Record):
        return value.numpy
    if isinstance(value, Symbol) and value.name in _PYTHON_NUMBERS:
        return _PURE[value.name]
    if type(value) in (list, tuple):
        return type(value)(map(to_numpy, value))
    return {key: to_numpy(item) for key, item in value.items()} if isinstance(value, dict) else value


def as_type(value: Any) -> t.Type:
    """The type that a value names in a signature or as a dtype. Raises TypeError if it names none."""
    if isinstance(value, t.Type):
        return value
    if isinstance(value, Symbol) and value.name in _PYTHON_NUMBERS:
        return _PYTHON_NUMBERS[value.name]
    if isinstance(value, tuple):
        return t.Tuple(tuple(map(as_type, value)))
    if isinstance(value, str):
        try:
            return t.element_of(np.dtype(value))
        except (SyntaxError, ValueError):
            pass
    if value is None or isinstance(value, Function):
        return t.Known(value)
    raise TypeError(f"`{value}` is not a type")


def array_type(element: t.Element, axes: tuple[Any, ...]) -> t.Array:
    """`float32[:, ::1]`."""
    if not all(axis in (slice(None), slice(None, None, 1)) for axis in axes):
        raise TypeError("the axes of an array type are `:` or `::1`")
    dense = [axis.step == 1 for axis in axes]
    return t.Array(element, len(axes), "C" if not axes or dense[-1] else "F" if dense[0] else "A")


def is_pure(callee: Any) -> bool:
    return isinstance(callee, Symbol) and callee.name in _PURE


def is_known(callee: Symbol) -> bool:
    return callee.name in _PURE or callee.name in _MAKERS


def call(callee: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
    """Work out a call that has no effects. Gives NotImplemented for any other, and raises what the call raises."""
    match callee:
        case t.Number() | t.Record() | t.Tuple() | t.Array() | t.Known() if all(map(_names_a_type, args)):
            return Signature(tuple(map(as_type, args)), callee)
        case t.Number():
            return callee.numpy.type(*args)
        case Jit() if len(args) == 1 and isinstance(args[0], Function):
            return replace(args[0], jit=callee)
        case Symbol(name) if name in _MAKERS:
            return _MAKERS[name](*args, **keywords)
        case Symbol(name) if name in _PURE:
            _check_size(name, args, keywords)
            if "out" in keywords or len(args) > getattr(_PURE[name], "nin", len(args)):
                return NotImplemented
            return from_numpy(_PURE[name](*to_numpy(args), **to_numpy(keywords)))
        case _ if callable(callee):
            return from_numpy(callee(*to_numpy(args), **to_numpy(keywords)))
    return NotImplemented


def _names_a_type(value: Any) -> bool:
    return isinstance(value, t.Type | Symbol | tuple)


def _check_size(name: str, args: list[Any], keywords: dict[str, Any]) -> None:
    sizes = [np.prod(arg, dtype=float) for arg in (*args, *keywords.values()) if isinstance(arg, int | tuple)]
    limit = 1000 if name in (*_SLOW, "numpy.eye", "numpy.identity") else MAX_ITEMS
    if (name in _GROWING.split() or name in _SLOW) and max(map(abs, sizes), default=0) > limit:
        raise ValueError("the result is too large for a constant")


_HARMLESS_OPTIONS = frozenset(
    {"cache", "lineinfo", "opt", "max_registers", "lto", "nopython", "nogil", "error_model", "boundscheck"}
    | {"shared_memory_carveout"}
)


def numba_options(signatures: Any = None, *, on_host: bool = False, **options: Any) -> Jit:
    """`signatures` may hold strings, which `signatures.parse` has yet to read."""
    listed = signatures if isinstance(signatures, list) else [] if signatures is None else [signatures]
    device = options.pop("device", False) or on_host
    fast_math = bool(options.pop("fastmath", False)) and not on_host
    is_inlined, forced = options.pop("inline", None) in (True, "always"), options.pop("forceinline", False)
    bounds = options.pop("launch_bounds", None)
    return Jit(
        device=bool(device),
        signatures=tuple(map(_signature, listed)),
        fast_math=fast_math,
        debug=bool(options.pop("debug", False)) and not on_host,
        inline=True if is_inlined or forced else None,
        is_inlined=is_inlined,
        max_threads=bounds[0] if isinstance(bounds, tuple) else bounds,
        unsupported=tuple(name for name, value in options.items() if value and name not in _HARMLESS_OPTIONS),
    )


def _signature(given: Any) -> Signature:
    if isinstance(given, str):
        from transpile.frontends.python.script.signatures import parse

        return parse(given)
    return given if isinstance(given, Signature) else Signature(tuple(map(as_type, given)))


def _numba_decorator(*, on_host: bool) -> Callable[..., Any]:
    def decorate(func_or_sig: Any = None, **options: Any) -> Jit | Function:
        if isinstance(func_or_sig, Function):
            return replace(func_or_sig, jit=numba_options(on_host=on_host, **options))
        return numba_options(func_or_sig, on_host=on_host, **options)

    return decorate


def _rawkernel(*, mode: str = "cuda", device: bool = False) -> Jit:
    return Jit("cupyx-numpy" if mode == "numpy" else "cupyx", device)


def raw_module(
    *, code: str, options: tuple[str, ...] = (), name_expressions: Any = None, **_for_the_build: Any
) -> RawModule:
    return RawModule(_text(code), tuple(map(_text, options)), tuple(map(_text, name_expressions or ())))


def source_module(
    source: str,
    nvcc: str = "nvcc",
    options: Any = None,
    keep: bool = False,
    no_extern_c: bool = False,
    arch: Any = None,
    code: Any = None,
    cache_dir: Any = None,
    include_dirs: Any = (),
) -> RawModule:
    """PyCUDA's. The `extern "C"` in which it wraps the text changes only the names in the binary."""
    given = (*map(_text, options or ()), *(f"-I{folder}" for folder in include_dirs))
    return RawModule(_text(source), given, library="pycuda")


def _raw_kernel(
    code: str, name: str, options: tuple[str, ...] = (), *_backend: Any, **_for_the_build: Any
) -> RawKernel:
    return RawKernel(raw_module(code=code, options=options), _text(name))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a string, not `{value}`")
    return value


def elementwise(*args: Any, **keywords: Any) -> Elementwise:
    made = Elementwise(*args, **keywords)
    for text in (made.in_params, made.out_params, made.operation, made.preamble, made.loop_prep, made.after_loop):
        _text(text)
    return replace(made, options=tuple(map(_text, made.options)))


def reduction(*args: Any, **keywords: Any) -> Reduction:
    made = Reduction(*args, **keywords)
    for text in (made.in_params, made.out_params, made.map_expr, made.reduce_expr, made.post_map_expr, made.preamble):
        _text(text)
    identity = None if made.identity is None else str(made.identity)
    return replace(made, identity=identity, options=tuple(map(_text, made.options)))


def _memoize(function: Any = None, **_how_many: Any) -> Any:
    """A function that we can work out has no effects, so remembering its results changes nothing."""
    return function if isinstance(function, Function) else Symbol("functools.cache")


def _live(kernel: Any = None, *_target: Any, device: Any = None, **_how_to_run: Any) -> Any:
    """`transpile.jit`, in a script that has moved over."""
    jit = Jit(device=device is True, calls_plain_functions=True)
    if isinstance(kernel, Function) and kernel.jit is None:
        return replace(kernel, jit=jit)
    if kernel is None:
        return jit if jit.device else Symbol("transpile.jit")
    return kernel


_MAKERS: dict[str, Callable[..., Any]] = {
    "functools.partial": lambda callee, /, *args, **keywords: Partial(callee, args, keywords),
    "builtins.staticmethod": lambda function: function,
    # The original ran where there was a GPU.
    **dict.fromkeys(("numba.cuda.is_available", "cupy.is_available", "cupy.cuda.is_available"), lambda: True),
    "numba.cuda.jit": _numba_decorator(on_host=False),
    "numba.jit": _numba_decorator(on_host=True),
    "numba.njit": _numba_decorator(on_host=True),
    "numba.extending.register_jitable": _numba_decorator(on_host=True),
    "numba.from_dtype": as_type,
    "numba.Array": lambda dtype, ndim, layout, **_flags: t.Array(dtype, int(ndim), layout),
    "numba.UniTuple": lambda dtype, count: t.Tuple((as_type(dtype),) * min(count, 1000)),
    "numba.Tuple": lambda items: as_type(tuple(items)),
    "cupyx.jit.rawkernel": _rawkernel,
    "cupy.RawKernel": _raw_kernel,
    "cupy.RawModule": raw_module,
    "cupy.ElementwiseKernel": elementwise,
    "cupy.ReductionKernel": reduction,
    "pycuda.compiler.SourceModule": source_module,
    **dict.fromkeys(("cupy.memoize", "cupy._util.memoize", "functools.lru_cache", "functools.cache"), _memoize),
    "transpile.jit": _live,
}
