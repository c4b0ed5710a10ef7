"""CuPy's kernel classes."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from transpile.frontends.python import foreign
from transpile.frontends.python import types as t
from transpile.frontends.python.script import libraries, objects
from transpile.frontends.python.ufunc_parameters import parameters_of
from transpile.live import generated, session, ufuncs
from transpile.live.callables import THREADS, Kernel
from transpile.live.caller import caller
from transpile.live.cupy.arrays import call, ndarray
from transpile.live.cupy.cuda import MemoryPointer
from transpile.live.cupy.numpy_functions import asarray
from transpile.live.definitions import LiveDefinition, ScriptDefinition
from transpile.live.pointer_kernels import PointerKernel
from transpile.live.site import Site
from transpile.live.texts import TextModule
from transpile.runtimes.arrays import DeviceArray


class RawModule:
    def __init__(
        self, *, code: str | None = None, path: Any = None, options: Any = (), name_expressions: Any = None, **how: Any
    ) -> None:
        if code is None:
            raise NotImplementedError(f"transpile cannot port the compiled module `{path}`: give its CUDA as `code`")
        self.code, self.options, self.name_expressions = code, tuple(options), name_expressions
        self.backend = how.get("backend", "nvrtc")
        text = libraries.raw_module(code=code, options=self.options, name_expressions=name_expressions)
        self._text = replace(text, span=caller())

    def compile(self, log_stream: Any = None) -> None:
        TextModule(self._text, session.site()).built  # noqa: B018

    def get_function(self, name: str) -> "RawKernel":
        kernel = RawKernel(self.code, name, self.options)
        kernel.cuda_text = objects.RawKernel(self._text, name)
        kernel.compile()
        return kernel

    def get_global(self, name: str) -> MemoryPointer:
        return MemoryPointer.to(TextModule(self._text, session.site()).variable(name))


class RawKernel:
    def __init__(self, code: str, name: str, options: Any = (), backend: str = "nvrtc", **how: Any) -> None:
        self.code, self.name, self.options, self.backend = code, name, tuple(options), backend
        text = libraries.raw_module(code=code, options=self.options)
        self.cuda_text = objects.RawKernel(replace(text, span=caller()), name)
        self.max_dynamic_shared_size_bytes = 48 << 10
        """A launch may ask for as much as the device has, whatever this says."""

    @functools.cached_property
    def _kernel(self) -> PointerKernel:
        return TextModule(self.cuda_text.module, session.site()).pointer_kernel(self.name)

    @property
    def max_threads_per_block(self) -> int:
        return self._kernel.max_threads

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"transpile does not provide `{name}` of CuPy's kernels")

    def compile(self, log_stream: Any = None) -> None:
        self._kernel  # noqa: B018

    def __call__(self, grid: Any, block: Any, args: Any, *, shared_mem: int = 0, stream: Any = None) -> None:
        given = [arg.ptr if isinstance(arg, MemoryPointer) else arg for arg in args]
        self._kernel.launch(grid, block, shared_mem, given)


class _Ufunc:
    def __init__(self, kernel: objects.Elementwise | objects.Reduction) -> None:
        self.cuda_text, self.name, self.__name__ = replace(kernel, span=caller()), kernel.name, kernel.name
        self.nin, self.nout = map(len, parameters_of(self.cuda_text))
        self.nargs = self.nin + self.nout

    @functools.cached_property
    def _launcher(self) -> Any:
        return _launcher(self.cuda_text, session.site())

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        for arg in args:
            if isinstance(arg, np.ndarray):
                raise TypeError(f"Unsupported type {type(arg)}")
        return _as_cupy(self._launcher(*args, **keywords, on_device=True))


class ElementwiseKernel(_Ufunc):
    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(libraries.elementwise(*args, **keywords))

    def __call__(self, *args: Any, size: int = -1, block_size: int = 128, stream: Any = None) -> Any:
        return super().__call__(*args, size=None if size == -1 else size, block_size=block_size)


class ReductionKernel(_Ufunc):
    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(libraries.reduction(*args, **keywords))


@functools.lru_cache(maxsize=1024)
def _launcher(kernel: objects.Elementwise | objects.Reduction, site: Site) -> Any:
    """Programs make equal kernels over and over, and CuPy compiles them once."""
    return ufuncs.wrap(ScriptDefinition(kernel.name, kernel.span, kernel), site)


def _as_cupy(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_as_cupy, result))
    return ndarray.over(result) if isinstance(result, DeviceArray) else result


class JitKernel(Kernel, foreign.Decorated):
    py_func: Any = None
    decoration: Any = None

    def __init__(self, function: Any, mode: str, device: bool) -> None:
        foreign.Decorated.__init__(self, function, ("cupyx", {"mode": mode, "device": device}, []))
        Kernel.__init__(self, LiveDefinition(self), session.site())
        functools.update_wrapper(self, function, updated=())


def rawkernel(*, mode: str = "cuda", device: bool = False) -> Callable[[Any], JitKernel]:
    return lambda function: JitKernel(function, mode, device)


class vectorize:
    """Compiles a function of numbers as `cupyx.jit` does under `mode="numpy"`, and calls it for each element."""

    def __init__(self, pyfunc: Any, otypes: Any = None, doc: Any = None, cache: bool = False) -> None:
        self.pyfunc, self.otypes, self.__doc__ = pyfunc, otypes, doc or pyfunc.__doc__
        self._core = JitKernel(pyfunc, "numpy", device=True)
        self._loops: dict[tuple[np.dtype[Any], ...], tuple[JitKernel, list[np.dtype[Any]]]] = {}

    def __call__(self, *args: Any) -> Any:
        inputs = call(np.broadcast_arrays, *map(asarray, args))
        if (dtypes := tuple(array.dtype for array in inputs)) not in self._loops:
            self._loops[dtypes] = self._loop(dtypes)
        kernel, results = self._loops[dtypes]
        outputs = [ndarray(inputs[0].shape, dtype) for dtype in results]
        if count := inputs[0].size:
            kernel[-(-count // THREADS), THREADS](*(call(np.ravel, array) for array in (*outputs, *inputs)))
        if self.otypes:
            outputs = [call(np.astype, output, dtype) for output, dtype in zip(outputs, self.otypes, strict=True)]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _loop(self, dtypes: Sequence[np.dtype[Any]]) -> tuple[JitKernel, list[np.dtype[Any]]]:
        from transpile.frontends.python.live import result_type

        result = result_type(self._core, list(map(t.element_of, dtypes)))
        results: list[Any] = list(result.items) if isinstance(result, t.Tuple) else [result]
        outputs, inputs = [f"out{n}" for n in range(len(results))], [f"in{n}" for n in range(len(dtypes))]
        stores, loads = (", ".join(f"{name}[i]" for name in names) for names in (outputs, inputs))
        text = f"def vectorized({', '.join((*outputs, *inputs))}):\n    i = jit.grid(1)\n    if i < out0.size:\n"
        names = {"jit": foreign.LibraryName("cupyx.jit"), "core": self._core}
        function = generated.define(f"{text}        {stores} = core({loads})\n", "vectorized", **names)
        return JitKernel(function, "numpy", device=False), [number.numpy for number in results]


def fuse(*args: Any, kernel_name: str | None = None) -> Any:
    """Fusing changes only speed, so the function runs as it stands."""
    return args[0] if args and callable(args[0]) else lambda function: function


_memos: list[dict[Any, Any]] = []


def memoize(for_each_device: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        _memos.append(memo := {})

        @functools.wraps(function)
        def remembered(*args: Any, **keywords: Any) -> Any:
            if (key := (args, frozenset(keywords.items()))) not in memo:
                memo[key] = function(*args, **keywords)
            return memo[key]

        return remembered

    return decorate


def clear_memo() -> None:
    for memo in _memos:
        memo.clear()
