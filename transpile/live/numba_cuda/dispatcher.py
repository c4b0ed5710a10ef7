"""`cuda.jit`."""

import functools
import inspect
import itertools
import types
from collections.abc import Callable, Iterator, Sequence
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
        """By name, as a function is."""
        return self.py_func.__qualname__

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

    def start(self, grid: Extents, block: Extents, shared_mem: int, args: Sequence[Any]) -> Started | None:
        afterwards: list[Callable[[], object]] = []
        kernel, args = self._resolved(tuple(args), afterwards)
        started = Kernel.start(kernel, grid, block, shared_mem, args)
        for retrieve in afterwards:
            retrieve()
        return None if self.extensions else started

    def _most_block_threads(self, args: tuple[Any, ...], threads: int) -> int | None:
        return Kernel._most_block_threads(*self._resolved(args, []), threads)

    def _resolved(self, args: tuple[Any, ...], afterwards: list[Any]) -> tuple[Kernel, tuple[Any, ...]]:
        """A port's parameters are flat. For `*args` and tuples of arrays, a kernel of ours puts them together again."""
        for extension in reversed(self.extensions):
            typeof = import_module("numba").typeof
            args = tuple(extension.prepare_args(typeof(_plain(arg)), arg, stream=0, retr=afterwards)[1] for arg in args)
        args = tuple(map(_plain, args))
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


def _plain(arg: Any) -> Any:
    if isinstance(arg, ArgHint):
        value = as_array(arg.value)
        return value.copy("K") if isinstance(arg, In) and isinstance(value, np.ndarray | np.void) else value
    arg = as_array(arg)
    return arg if isinstance(arg, _KNOWN) or not is_cuda_array(arg) else as_cuda_array(arg)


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
