"""The names in `pycuda` and its submodules."""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from transpile.live import hardware, hook
from transpile.live.pycuda import c_types, curandom, driver, gpuarray, kernels, memory

VERSION = (2026, 1)
"""The PyCUDA whose behavior this follows."""


def _named(*values: Any) -> dict[str, Any]:
    return {value.__name__: value for value in values}


def _device_data(dev: Any = None) -> SimpleNamespace:
    return SimpleNamespace(
        max_threads=hardware.attribute("MAX_THREADS_PER_BLOCK"),
        warp_size=hardware.attribute("WARP_SIZE"),
        shared_memory=hardware.attribute("MAX_SHARED_MEMORY_PER_BLOCK"),
        registers=hardware.attribute("MAX_REGISTERS_PER_BLOCK"),
    )


_MODULES: dict[str, Callable[[], hook.Contents]] = {
    "pycuda": lambda: {"VERSION": VERSION, "VERSION_STATUS": "", "VERSION_TEXT": ".".join(map(str, VERSION))},
    **dict.fromkeys(
        ("pycuda.autoinit", "pycuda.autoprimaryctx"), lambda: {"device": driver.Device(), "context": driver.Context()}
    ),
    "pycuda.driver": lambda: driver.API,
    "pycuda.compiler": lambda: dict.fromkeys(("SourceModule", "DynamicSourceModule"), driver.SourceModule),
    "pycuda.characterize": lambda: {
        **dict.fromkeys(("has_double_support", "has_stack"), lambda: True),
        **{"platform_bits": lambda: 64, "sizeof": kernels.sizeof},
    },
    "pycuda.gpuarray": gpuarray.contents,
    "pycuda.cumath": gpuarray.cumath,
    "pycuda.curandom": curandom.contents,
    "pycuda.elementwise": lambda: _named(kernels.ElementwiseKernel, c_types.ScalarArg, c_types.VectorArg),
    "pycuda.reduction": lambda: _named(kernels.ReductionKernel),
    "pycuda.scan": lambda: _named(kernels.InclusiveScanKernel, kernels.ExclusiveScanKernel),
    "pycuda.tools": lambda: {
        **_named(memory.DeviceMemoryPool, memory.PageLockedMemoryPool, c_types.ScalarArg, c_types.VectorArg),
        **_named(c_types.dtype_to_ctype, c_types.get_or_register_dtype),
        "register_dtype": lambda dtype, c_names: c_types.get_or_register_dtype(c_names, dtype),
        "make_default_context": driver.Context,
        "context_dependent_memoize": functools.cache,
        "clear_context_caches": lambda: None,
        "mark_cuda_test": lambda test: test,
        "DeviceData": _device_data,
    },
}


def contents(name: str) -> hook.Contents | None:
    return _MODULES[name]() if name in _MODULES else None
