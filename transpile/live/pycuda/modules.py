"""The names in `pycuda` and its submodules."""

import functools
from collections.abc import Callable

import numpy as np

from transpile.live import hook
from transpile.live.cupy.numpy_functions import lookup
from transpile.live.pycuda import driver, gpuarray, kernels

_MATH = "fabs ceil floor exp log log10 sqrt sin cos tan asin acos atan sinh cosh tanh fmod frexp ldexp modf"
_MODULES: dict[str, Callable[[], hook.Contents]] = {
    "pycuda": dict,
    **dict.fromkeys(
        ("pycuda.autoinit", "pycuda.autoprimaryctx"), lambda: {"device": driver.Device(), "context": driver.Context()}
    ),
    "pycuda.driver": lambda: driver.API,
    "pycuda.compiler": lambda: {"SourceModule": driver.SourceModule},
    "pycuda.gpuarray": gpuarray.contents,
    "pycuda.elementwise": lambda: {"ElementwiseKernel": kernels.ElementwiseKernel},
    "pycuda.reduction": lambda: {"ReductionKernel": kernels.ReductionKernel},
    "pycuda.cumath": lambda: {name: lookup(np, "pycuda.cumath")(name) for name in _MATH.split()},
    "pycuda.curandom": lambda: {
        "rand": lambda shape, dtype=np.float32, stream=None: gpuarray.to_gpu(
            np.random.default_rng().random(shape, dtype)
        )
    },
    "pycuda.scan": lambda: {kind.__name__: kind for kind in (kernels.InclusiveScanKernel, kernels.ExclusiveScanKernel)},
    "pycuda.tools": lambda: {
        **{"make_default_context": driver.Context, "context_dependent_memoize": functools.cache},
        **{"DeviceMemoryPool": driver.DeviceMemoryPool, "PageLockedMemoryPool": driver.PageLockedMemoryPool},
        **{"dtype_to_ctype": kernels.dtype_to_ctype, "clear_context_caches": lambda: None},
    },
}


def contents(name: str) -> hook.Contents | None:
    return _MODULES[name]() if name in _MODULES else None
