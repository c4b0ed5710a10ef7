"""The names in `cupy`, `cupyx` and their submodules."""

import contextlib
import functools
import importlib.util
import math
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from transpile.core.diagnostics import Refused
from transpile.frontends.python import types as t
from transpile.frontends.python.ufunc_parameters import C_TYPES
from transpile.live import hook
from transpile.live.cupy import cuda, fft, kernels, numpy_functions, profiler, texture
from transpile.live.cupy.arrays import call, ndarray
from transpile.live.cupy.numpy_functions import lookup
from transpile.live.kernel_names import KernelName

VERSION = "14.0.0"
"""The CuPy whose behavior this follows."""
_KERNEL_CLASSES = ("RawKernel", "RawModule", "ElementwiseKernel", "ReductionKernel", "fuse", "memoize", "clear_memo")
_NUMPY = ("fft", "lib.stride_tricks", "linalg", "polynomial", "polynomial.polynomial", "polynomial.polyutils")
_SCIPY = (
    *("fft", "fftpack", "interpolate", "linalg", "ndimage", "signal", "signal.windows", "special", "stats"),
    *("sparse", "sparse.csgraph", "sparse.linalg", "spatial", "spatial.distance"),
)


def _module_for(host: str, device: str) -> Callable[..., Any]:
    return lambda *args: import_module(device if any(isinstance(arg, ndarray) for arg in args) else host)


def _normalize_axes(axes: Any, ndim: int, sort_axes: bool = True) -> tuple[int, ...]:
    found = np.lib.array_utils.normalize_axis_tuple(range(ndim) if axes is None else axes, ndim)
    return tuple(sorted(found) if sort_axes else found)


def _copy(source: Any, destination: ndarray) -> ndarray:
    destination[...] = source
    return destination


def _cuda() -> hook.Contents:
    """CuPy 13 dropped `compile_with_cache`, which much research code still calls."""

    def compile_with_cache(source: str, options: Any = (), **how: Any) -> kernels.RawModule:
        return kernels.RawModule(code=source, options=options)

    return cuda.CUDA | {"compile_with_cache": compile_with_cache}


def _core() -> dict[str, Any]:
    return {"ndarray": ndarray, "elementwise_copy": _copy, **{name: getattr(kernels, name) for name in _KERNEL_CLASSES}}


def _cupy() -> hook.Contents:
    pool = cuda.MemoryPool()
    return {
        **_core(),
        **numpy_functions.FUNCTIONS,
        "vectorize": kernels.vectorize,
        "__version__": VERSION,
        "is_available": lambda: True,
        "get_array_module": _module_for("numpy", "cupy"),
        **dict.fromkeys(("get_default_memory_pool", "get_default_pinned_memory_pool"), lambda: pool),
        "__getattr__": lookup(np, "cupy"),
    }


def _cupyx() -> hook.Contents:
    scatters = {"add": np.add, "max": np.maximum, "min": np.minimum}
    return {
        **{f"scatter_{name}": functools.partial(call, ufunc.at) for name, ufunc in scatters.items()},
        **{f"{name}_pinned": getattr(np, name) for name in ("empty", "zeros", "empty_like", "zeros_like")},
        "rsqrt": lambda x, out=None: call(np.divide, 1, call(np.sqrt, x), out=out),
    }


def _jit() -> hook.Contents:
    """A kernel that uses a name which has no port is refused at that line."""
    return {
        "rawkernel": kernels.rawkernel,
        "__getattr__": lambda name: None if name.startswith("_") else KernelName(f"cupyx.jit.{name}"),
    }


_MODULES: dict[str, Callable[[], hook.Contents]] = {
    "cupy": _cupy,
    "cupy._core": _core,
    "cupy._core.core": _core,
    "cupy._core.internal": lambda: {
        "prod": math.prod,
        "_normalize_axis_index": np.lib.array_utils.normalize_axis_index,
        "_normalize_axis_indices": _normalize_axes,
    },
    "cupy._core._scalar": lambda: {"get_typename": lambda dtype: C_TYPES[t.element_of(np.dtype(dtype))]},  # type: ignore[index]
    "cupy._util": _core,
    **{f"cupy.cuda{name}": _cuda for name in ("", ".device", ".stream", ".memory")},
    "cupy.cuda.runtime": lambda: cuda.RUNTIME | texture.CONSTANTS,
    "cupy.cuda.texture": lambda: texture.TEXTURE,
    "cupy.cuda.driver": lambda: {"CUDADriverError": cuda.CUDARuntimeError},
    # No profiler is listening.
    "cupy.cuda.nvtx": lambda: dict.fromkeys(
        ("RangePush", "RangePushC", "RangePop", "Mark", "MarkC"), lambda *args, **keywords: None
    ),
    "cupy.cuda.profiler": lambda: dict.fromkeys(("start", "stop"), lambda: None),
    "cupy.random": lambda: import_module("transpile.live.cupy.random").contents(),
    "cupy.testing": lambda: {"__getattr__": numpy_functions.testing},
    "cupy.lib": dict,
    "cupy.fft.config": fft.config,
    "cupyx.time": lambda: {"repeat": profiler.benchmark},
    "cupy.exceptions": lambda: {name: getattr(np.exceptions, name) for name in np.exceptions.__all__},
    "cupy.cuda.compiler": lambda: {"CompileException": Refused},
    "cupyx.profiler": lambda: {
        "benchmark": profiler.benchmark,
        "time_range": profiler.time_range,
        "profile": contextlib.nullcontext,
    },
    "cupyx": _cupyx,
    "cupyx.jit": _jit,
    "cupyx.scipy": lambda: {"get_array_module": _module_for("scipy", "cupyx.scipy")},
}


def contents(name: str) -> hook.Contents | None:
    if name in _MODULES:
        return _MODULES[name]()
    if name.removeprefix("cupy.") in _NUMPY:
        return {"__getattr__": lookup(import_module(name.replace("cupy", "numpy")), name)}
    part = name.removeprefix("cupyx.scipy.")
    if part not in _SCIPY or not importlib.util.find_spec("scipy"):
        return None
    if part in ("fft", "fftpack"):
        return fft.of_scipy(name)
    return {"__getattr__": lookup(import_module(f"scipy.{part}"), name)}
