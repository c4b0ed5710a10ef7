"""Looks inside the live objects of Numba and CuPy, without importing either."""

import contextlib
import sys
import types
import weakref
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from transpile.core.diagnostics import NOWHERE, refuse
from transpile.frontends.python import types as t
from transpile.frontends.python.script.objects import Elementwise, RawKernel, RawModule, Reduction

_LIBRARIES = frozenset({"numba", "numpy", "cupy", "cupyx", "math", "cmath", "transpile", "numba_cuda_mlir", "pycuda"})
NUMBA_OPTIONS = ("device", "fastmath", "inline", "forceinline", "launch_bounds", "link", "extensions", "debug")
"""Those that change what a function computes."""

JITABLE: "weakref.WeakSet[types.FunctionType]" = weakref.WeakSet()
"""What our own `register_jitable` has been given."""

Decoration = tuple[str, dict[str, Any], list[tuple[Any, ...]]]
"""A decorator's library, its options, and the types of its signatures with the result, or None, first."""


class Decorated:
    """A function under one of the decorators that we provide."""

    def __init__(self, py_func: types.FunctionType, decoration: Decoration | None) -> None:
        self.py_func, self.decoration = py_func, decoration
        self.compiled: Decorated | None = None
        """A copy whose globals are as they were when the original would have compiled it."""


@dataclass(frozen=True)
class LibraryName:
    """What we provide for a library's object that has a meaning only inside kernels."""

    dotted: str


@dataclass(frozen=True)
class TypeName:
    """What we provide for one of Numba's types."""

    type: t.Type


def is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def has_attributes(value: Any) -> bool:
    """Whether a kernel may read constants from it: a module, a class, or one of the program's own objects."""
    if isinstance(value, types.ModuleType | type):
        return True
    return hasattr(value, "__dict__") and not callable(value) and not is_library(type(value).__module__)


def python_function(value: Any) -> types.FunctionType | None:
    """The function itself, or the one that a decorator wraps."""
    if isinstance(value, types.FunctionType):
        return value
    if isinstance(value, types.ModuleType | type) or not is_library(type(value).__module__):
        return None
    inner = getattr(value, "py_func", None) or getattr(value, "_func", None)
    return inner if isinstance(inner, types.FunctionType) else None


def decoration(value: Any) -> Decoration | None:
    module = type(value).__module__
    if module.startswith("transpile"):
        return getattr(value, "decoration", None)
    if isinstance(value, types.FunctionType):
        return ("numba", {}, []) if _is_jitable(value) else None
    if module.startswith("cupyx"):
        return "cupyx", {"mode": value._mode, "device": value._device}, []
    if not module.startswith("numba"):
        return None
    options = getattr(value, "targetoptions", {})
    declared = [] if getattr(value, "_can_compile", True) else value.overloads.values()
    signatures = [(found.signature.return_type, *found.signature.args) for found in declared]
    return (
        "numba.cuda" if module.startswith("numba.cuda") else "numba",
        {name: options[name] for name in NUMBA_OPTIONS if options.get(name)},
        [tuple(numba_type(type_) or t.NONE for type_ in signature) for signature in signatures],
    )


def _is_jitable(function: types.FunctionType) -> bool:
    """`register_jitable` leaves a function as it is, and gives Numba an overload that returns it."""
    if function in JITABLE:
        return True
    registry = getattr(sys.modules.get("numba.core.typing.templates"), "builtin_registry", None)
    typings = (type_ for known, type_ in getattr(registry, "globals", ()) if known is function)
    overloads = (getattr(each, "_overload_func", None) for type_ in typings for each in type_.templates)
    return any(getattr(overload, "__qualname__", "").startswith("register_jitable.") for overload in overloads)


def numba_type(value: Any) -> t.Type | None:
    if isinstance(value, TypeName):
        return value.type
    if not type(value).__module__.startswith("numba") or ".types" not in type(value).__module__:
        return None
    match type(value).__name__:
        case "Boolean" | "Integer" | "Float" | "Complex":
            return t.element_of(np.dtype(value.name))
        case "NoneType":
            return t.NONE
        case "EnumMember" | "IntEnumMember":
            return numba_type(value.dtype)
        case "Record":
            return t.element_of(value.dtype)
        case "Array" if isinstance(element := numba_type(value.dtype), t.Number | t.Record):
            return t.Array(element, value.ndim, value.layout)
        case "Tuple" | "UniTuple":
            return t.Tuple(tuple(numba_type(item) or t.NONE for item in value.types))
    return None


def cuda_text_kernel(value: Any) -> RawKernel | Elementwise | Reduction | None:
    if type(value).__module__.startswith("transpile"):
        return getattr(value, "cuda_text", None)
    if not type(value).__module__.startswith("cupy."):
        return None

    def spelled(parameters: Any) -> str:
        return ", ".join(
            f"{'raw ' * p.raw}{p.ctype if p.dtype is None else np.dtype(p.dtype)} {p.name}" for p in parameters
        )

    match type(value).__name__:
        case "RawKernel":
            if not value.code:
                refuse("E0613", NOWHERE, f"`{value.name}` was loaded from a binary", "give CuPy its CUDA text")
            expressions = (value.name,) if "<" in value.name else ()
            return RawKernel(RawModule(value.code, tuple(value.options), expressions), value.name)
        case "ElementwiseKernel" | "ReductionKernel" as name:
            kind = Elementwise if name == "ElementwiseKernel" else Reduction
            given: dict[str, Any] = {f.name: getattr(value, f.name) for f in fields(kind) if hasattr(value, f.name)}
            given |= {key: spelled(given[key]) for key in ("in_params", "out_params")}
            given |= {"identity": value.identity or None} if kind is Reduction else value.kwargs
            return kind(**given)
    return None


def visible_names(function: types.FunctionType) -> Mapping[str, Any]:
    """Its closure's variables, and then its globals."""
    enclosed = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable is not yet assigned.
            enclosed[name] = cell.cell_contents
    return ChainMap(enclosed, function.__globals__)


def words_in(code: types.CodeType) -> tuple[str, ...]:
    """The globals, attributes and enclosed variables that a function names."""
    return tuple(dict.fromkeys(name for inner in codes(code) for name in (*inner.co_names, *inner.co_freevars)))


def codes(code: types.CodeType) -> Iterator[types.CodeType]:
    """A code object and all those inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes(constant)
