"""`cuda.jit`."""

import ast
import builtins
import functools
import inspect
import itertools
import operator
import pickle
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from importlib import import_module
from typing import Any

import numpy as np

from transpile.frontends.python import foreign
from transpile.frontends.python import types as t
from transpile.live import generated, session
from transpile.live.callables import Kernel
from transpile.live.definitions import LiveDefinition
from transpile.live.numba_cuda.devicearray import as_cuda_array, is_cuda_array
from transpile.live.numba_cuda.types import is_signature, read_signature
from transpile.live.snapshots import snapshot
from transpile.runtimes.arrays import DeviceArray, as_array
from transpile.runtimes.function import Extents
from transpile.runtimes.memory import Memory
from transpile.runtimes.status import KernelFailed
from transpile.runtimes.warm import Started

CUDA = foreign.LibraryName("numba.cuda")
"""For the globals of the kernels that we write."""
_NUMBERS = (int, float, complex, np.number, np.bool_)
_KNOWN = (DeviceArray, np.ndarray, *_NUMBERS)
_OPTIONS = frozenset(
    {*foreign.NUMBA_OPTIONS, "opt", "lineinfo", "cache", "lto", "shared_memory_carveout", "max_registers"}
    | {"boundscheck", "nopython", "nogil", "error_model", "target_backend", "_nrt"}
)


class ArgHint:
    def __init__(self, value: Any) -> None:
        self.value = value


class In(ArgHint):
    """What the kernel writes to it is not copied back."""


class Out(ArgHint):
    pass


class InOut(ArgHint):
    pass


class CUDADispatcher(Kernel, foreign.Decorated):
    py_func: Any = None
    decoration: Any = None

    def __init__(self, function: types.FunctionType, signatures: list[Any], options: dict[str, Any]) -> None:
        kept = {name: options[name] for name in foreign.NUMBA_OPTIONS if options.get(name)}
        self.extensions = list(kept.pop("extensions", ()))
        foreign.Decorated.__init__(self, function, ("numba.cuda", kept, list(map(read_signature, signatures))))
        if not options.get("device") and any(found[0] not in (None, t.NONE) for found in self.decoration[2]):
            raise TypeError("CUDA kernel must have void return type.")
        if signatures:
            self.compiled = snapshot(self)
        Kernel.__init__(self, LiveDefinition(self), session.site())
        functools.update_wrapper(self, function, updated=())
        self.targetoptions, self._signatures, self.specialized = options, signatures, len(signatures) == 1
        self._has_star = bool(function.__code__.co_flags & inspect.CO_VARARGS)
        self._spreaders: dict[str, CUDADispatcher] = {}

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"transpile does not provide `{name}` of Numba's kernels")

    def __repr__(self) -> str:
        return f"CUDADispatcher({self.py_func!r})"

    def __reduce__(self) -> Any:
        """By name, as a function is. One that no name leads to goes by value, as Dask and Ray can send it."""
        name, module = self.py_func.__qualname__, self.py_func.__module__
        if getattr(sys.modules.get(module), name, None) is self and module != "__main__":
            return name
        if (pickler := sys.modules.get("numba.cloudpickle") or sys.modules.get("cloudpickle")) is None:
            return name
        return _rebuild, (pickler.dumps((self.py_func, self._signatures, self.targetoptions)),)

    def __get__(self, owner: Any, kind: Any = None) -> Any:
        return self

    def __call__(self, *args: Any, **keywords: Any) -> None:
        raise ValueError("Kernel launch configuration was not specified. Use the syntax `kernel[blocks, threads](...)`")

    def configure(
        self, griddim: Extents, blockdim: Extents, stream: Any = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        return self[griddim, blockdim, stream, sharedmem]

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Callable[..., None]:
        if ntasks < 0:
            raise ValueError(f"Can't create ForAll with negative task count: {ntasks}")
        return super().forall(ntasks, tpb, stream, sharedmem)

    def specialize(self, *args: Any) -> "CUDADispatcher":
        """A dispatcher for the types of these arguments alone."""
        if self.specialized:
            raise RuntimeError("Dispatcher already specialized")
        signature = tuple(foreign.TypeName(t.type_of(_plain(arg))) for arg in args)
        return CUDADispatcher(self.py_func, [signature], self.targetoptions)

    def start(
        self, grid: Extents, block: Extents, shared_mem: int, args: Sequence[Any], linked: Sequence[Memory] = ()
    ) -> Started | None:
        afterwards: list[Callable[[], object]] = []
        kernel, args = self._resolved(tuple(args), afterwards)
        try:
            started = Kernel.start(kernel, grid, block, shared_mem, args, linked)
        except KernelFailed as error:
            raise _as_raised(error, self.py_func) from None
        for retrieve in afterwards:
            retrieve()
        return None if self.extensions or self.targetoptions.get("debug") else started

    def _most_block_threads(self, args: tuple[Any, ...], threads: int) -> int | None:
        return Kernel._most_block_threads(*self._resolved(args, []), threads)

    def _resolved(self, args: tuple[Any, ...], afterwards: list[Any]) -> tuple[Kernel, tuple[Any, ...]]:
        """A port's parameters are flat. For `*args` and tuples of arrays, a kernel of ours puts them together again."""
        for extension in reversed(self.extensions):
            typeof = import_module("numba").typeof
            args = tuple(extension.prepare_args(typeof(_plain(arg)), arg, stream=0, retr=afterwards)[1] for arg in args)
        args = tuple(map(_plain, args))
        if self.specialized and len(args) == len(declared := self.decoration[2][0][1:]):
            args = tuple(map(_as_declared, args, declared))
        if not self._has_star and not any(isinstance(arg, tuple) and _needs_spreading(arg) for arg in args):
            return self, args
        classes: dict[str, type] = {}
        numbers = itertools.count()
        call = ", ".join(_spelled(arg, numbers, classes) for arg in args)
        if (key := f"{call} {list(map(id, classes.values()))}") not in self._spreaders:
            name, names = self._definition.name, ", ".join(f"arg{number}" for number in range(next(numbers)))
            text = f"def {name}({names}):\n    {name}_body({call})\n"
            function = generated.define(text, name, **{f"{name}_body": self}, **classes)
            self._spreaders[key] = CUDADispatcher(function, [], self.targetoptions)
        return self._spreaders[key], tuple(_leaves(args))


def _rebuild(pickled: bytes) -> CUDADispatcher:
    return CUDADispatcher(*pickle.loads(pickled))


def _plain(arg: Any) -> Any:
    if isinstance(arg, ArgHint):
        value = as_array(arg.value)
        return value.copy("K") if isinstance(arg, In) and isinstance(value, np.ndarray | np.void) else value
    arg = arg.value if isinstance(arg, Enum) else as_array(arg)
    return arg if isinstance(arg, _KNOWN) or not is_cuda_array(arg) else as_cuda_array(arg)


def _as_declared(arg: Any, type_: t.Type) -> Any:
    """With one signature Numba checks no argument, so an integer may have the other sign, or too many bits."""
    element = getattr(type_, "element", type_)
    if not (isinstance(element, t.Number) and element.is_integer):
        return arg
    if type_ is element and isinstance(arg, int | np.integer):
        return np.uint64(int(arg) % (1 << 64)).astype(element.numpy)
    if isinstance(arg, np.ndarray | DeviceArray) and arg.dtype.kind in "iu" and arg.dtype != element.numpy:
        view = operator.methodcaller("view", element.numpy)
        if arg.itemsize == element.numpy.itemsize:
            return view(arg) if isinstance(arg, np.ndarray) else arg.view_by(view)
    return arg


def _as_raised(error: KernelFailed, function: types.FunctionType) -> BaseException:
    """The exception that a kernel under `debug=True` raised, where the port tells which."""
    failure = error.failure
    try:
        raised = ast.parse(failure.message.text, mode="eval").body
        named, given = (raised.func, raised.args) if isinstance(raised, ast.Call) else (raised, [])
        first, *attributes = ast.unparse(named).split(".")
        kind = functools.reduce(getattr, attributes, {**vars(builtins), **foreign.visible_names(function)}[first])
        values = list(map(ast.literal_eval, given))
    except (SyntaxError, ValueError, LookupError, AttributeError):
        return error
    span = failure.message.span
    place = f"In function {function.__name__!r}, file {span.file}, line {span.line}, "
    place += f"tid={list(failure.thread[::-1])} ctaid={list(failure.block[::-1])}"
    made: BaseException = kind(f"{place}: {values[0]}" if values else place, *values[1:])
    return made


def wrap_arg(value: Any, default: type[ArgHint] = InOut) -> ArgHint:
    return value if isinstance(value, ArgHint) else default(value)


def _needs_spreading(items: tuple[Any, ...]) -> bool:
    """Whether a tuple holds what a struct of numbers cannot."""
    return not items or any(_needs_spreading(i) if isinstance(i, tuple) else not isinstance(i, _NUMBERS) for i in items)


def _leaves(items: tuple[Any, ...]) -> Iterator[Any]:
    for item in items:
        yield from _leaves(item) if isinstance(item, tuple) else (_plain(item),)


def _spelled(arg: Any, numbers: Iterator[int], classes: dict[str, type]) -> str:
    if not isinstance(arg, tuple):
        return f"arg{next(numbers)}"
    maker = f"Fields{len(classes)}" if hasattr(arg, "_fields") else ""
    if maker:
        classes[maker] = type(arg)
    return f"{maker}({''.join(f'{_spelled(item, numbers, classes)}, ' for item in arg)})"


def jit(func_or_sig: Any = None, device: bool = False, **options: Any) -> Any:
    if unknown := options.keys() - _OPTIONS:
        raise TypeError(f"transpile does not provide the option `{min(unknown)}` of `cuda.jit`")
    if options.get("boundscheck"):
        raise NotImplementedError("bounds checking is not supported for CUDA")
    signatures = func_or_sig if isinstance(func_or_sig, list) else [func_or_sig] if is_signature(func_or_sig) else []

    def decorate(function: Any) -> CUDADispatcher:
        if (plain := foreign.python_function(function)) is None:
            raise TypeError(f"`cuda.jit` takes a function or a signature, not a `{type(function).__name__}`")
        return CUDADispatcher(plain, signatures, options | {"device": device})

    return decorate if func_or_sig is None or signatures else decorate(func_or_sig)
