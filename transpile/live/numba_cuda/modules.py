"""The names in `numba.cuda` and its submodules, and in as much of `numba` as GPU code needs where it is absent."""

import pkgutil
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from transpile.frontends.python import exec_sources, foreign
from transpile.frontends.python import types as t
from transpile.live import hardware, hook, random
from transpile.live.kernel_names import GROUPS, KernelName
from transpile.live.numba_cuda import devicearray, dispatcher, driver, types, ufuncs

_IN_KERNELS = (
    "grid gridsize laneid warpsize syncthreads syncthreads_and syncthreads_count syncthreads_or syncwarp threadfence "
    "threadfence_block threadfence_system shfl_sync shfl_up_sync shfl_down_sync shfl_xor_sync all_sync any_sync "
    "eq_sync ballot_sync match_any_sync match_all_sync activemask lanemask_lt selp popc brev clz ffs fma cbrt "
    "nanosleep literal_unroll"
)
_ARRAY_API = (
    "to_device device_array device_array_like pinned_array pinned_array_like mapped_array mapped_array_like "
    "managed_array pinned mapped as_cuda_array is_cuda_array from_cuda_array_interface"
)
_RANDOM = ("next", "jump", "uniform_float32", "uniform_float64", "normal_float32", "normal_float64")


class NumbaWarning(Warning):
    pass


class NumbaPerformanceWarning(NumbaWarning):
    pass


def _kernel_names(module: str, names: str) -> dict[str, Any]:
    return {name: KernelName(f"{module}.{name}") for name in names.split()}


def _any_kernel_name(module: str) -> hook.Contents:
    """A kernel that calls one that has no port is refused at that line."""
    return {"__getattr__": lambda name: None if name.startswith("_") else KernelName(f"{module}.{name}")}


def _has_numba() -> bool:
    return not hook.is_ours(import_module("numba"))


def _type_named(name: str) -> Any:
    return getattr(import_module("numba.core.types"), name, None) if _has_numba() else types.NAMES.get(name)


def _of_numba(name: str) -> hook.Contents:
    return {"__getattr__": lambda attribute: getattr(pkgutil.resolve_name(name), attribute, None)}


def _public(module: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__}


def create_xoroshiro128p_states(n: int, seed: int, subsequence_start: int = 0, stream: Any = 0) -> Any:
    return devicearray.to_device(random.random_states(int(n), int(seed), int(subsequence_start)), stream)


def init_xoroshiro128p_states(states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0) -> None:
    states.copy_to_device(random.random_states(len(states), int(seed), int(subsequence_start)))


def _transpose(a: Any, b: Any = None) -> Any:
    if b is None:
        return a.T
    b.store(a.on_host().T)
    return b


class _CpuFunction(foreign.Decorated):
    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise NotImplementedError(f"only kernels can call `{self.py_func.__name__}`, because Numba is not installed")


def _cpu_jit(func_or_sig: Any = None, **options: Any) -> Any:
    given = func_or_sig if isinstance(func_or_sig, list) else [func_or_sig] if types.is_signature(func_or_sig) else []
    decoration = "numba", {"inline": options.get("inline")}, list(map(types.read_signature, given))
    if callable(func_or_sig):
        return _CpuFunction(func_or_sig, decoration)
    return lambda function: _CpuFunction(function, decoration)


def _register_jitable(function: Any = None, **options: Any) -> Any:
    if function is None:
        return _register_jitable
    foreign.JITABLE.add(function)
    return function


def _cuda() -> hook.Contents:
    return {
        **driver.API,
        **{name: getattr(devicearray, name) for name in _ARRAY_API.split()},
        **_kernel_names("numba.cuda", " ".join((_IN_KERNELS, *GROUPS, *t.VECTORS))),
        **{name: getattr(dispatcher, name) for name in ("jit", "In", "Out", "InOut")},
        **{"vectorize": ufuncs.vectorize, "guvectorize": ufuncs.guvectorize},
        **dict.fromkeys(("reduce", "Reduce"), ufuncs.Reduce),
        "implementation": "transpile",
        "HAS_NUMBA": _has_numba(),
        "__getattr__": _type_named,
    }


def _numba() -> hook.Contents:
    def for_the_cpu_by_default(decorator: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, target="cpu", **options: decorator(*args, target=target, **options)

    return {
        **types.NAMES,
        **{"from_dtype": types.from_dtype, "typeof": types.typeof, "jit": _cpu_jit, "njit": _cpu_jit},
        **{name: for_the_cpu_by_default(getattr(ufuncs, name)) for name in ("vectorize", "guvectorize")},
        **_kernel_names("numba", "literal_unroll prange"),
        **_WARNINGS,
    }


_WARNINGS = {"NumbaWarning": NumbaWarning, "NumbaPerformanceWarning": NumbaPerformanceWarning}
_CONFIG: dict[str, Any] = dict.fromkeys(
    (
        *("ENABLE_CUDASIM", "CUDA_ENABLE_NRT", "DISABLE_PERFORMANCE_WARNINGS"),
        *("CUDA_LOW_OCCUPANCY_WARNINGS", "CUDA_WARN_ON_IMPLICIT_COPY"),
    ),
    0,
)
"""Programs set these. There is no simulator, no allocator for kernels and no such warning, whatever they say."""
_ERRORS = {name: getattr(driver, name) for name in ("CudaDriverError", "CudaSupportError", "CudaAPIError")}
_MODULES: dict[str, Callable[[], hook.Contents]] = {
    "numba": _numba,
    "numba.core": dict,
    **dict.fromkeys(("numba.extending", "numba.cuda.extending"), lambda: {"register_jitable": _register_jitable}),
    **dict.fromkeys(
        ("numba.cuda.runtime", "numba.cuda.cudadrv.runtime"),
        lambda: {"get_version": lambda: divmod(hardware.CUDA_VERSION // 10, 100)},
    ),
    "numba.core.errors": lambda: _WARNINGS,
    **dict.fromkeys(("numba.types", "numba.core.types"), lambda: types.NAMES),
    "numba.cuda": _cuda,
    **dict.fromkeys(("numba.cuda.api", "numba.cuda.stubs", "numba.cuda.intrinsics", "numba.cuda.decorators"), _cuda),
    **dict.fromkeys(
        (
            "numba.cuda.cudadrv",
            "numba.cuda.kernels",
            "numba.cuda.misc",
            "numba.cuda.core",
            "numba.cuda.np",
            "numba.cuda.typing",
        ),
        dict,
    ),
    "numba.cuda.types": lambda: {"__getattr__": _type_named},
    "numba.cuda.core.errors": lambda: _of_numba("numba.core.errors"),
    **dict.fromkeys(("numba.cuda.config", "numba.cuda.core.config"), lambda: {**_CONFIG, **_of_numba("numba.config")}),
    "numba.config": lambda: _CONFIG | {"DISABLE_JIT": 0},
    "numba.cuda.typing.typeof": lambda: _of_numba("numba"),
    "numba.cuda.np.numpy_support": lambda: _of_numba("numba.np.numpy_support" if _has_numba() else "numba"),
    "numba.cuda.kernels.transpose": lambda: {"transpose": _transpose},
    "numba.cuda.args": lambda: _public(dispatcher),
    "numba.cuda.dispatcher": lambda: _public(dispatcher),
    "numba.cuda.vectorizers": lambda: _public(ufuncs),
    "numba.cuda.kernels.reduction": lambda: {"Reduce": ufuncs.Reduce},
    "numba.cuda.misc.special": lambda: _kernel_names("numba", "literal_unroll"),
    **dict.fromkeys(
        ("numba.cuda.devicearray", "numba.cuda.cudadrv.devicearray"),
        lambda: _public(devicearray) | {"errmsg_contiguous_buffer": devicearray.errmsg_contiguous_buffer},
    ),
    **dict.fromkeys(
        ("numba.cuda.devices", "numba.cuda.cudadrv.devices"),
        lambda: driver.API | {"get_context": driver.current_context},
    ),
    "numba.cuda.cudadrv.driver": lambda: _public(driver),
    "numba.cuda.cudadrv.error": lambda: _ERRORS,
    "numba.cuda.libdevice": lambda: _any_kernel_name("numba.cuda.libdevice"),
    "numba.cuda.fp16": lambda: _any_kernel_name("numba.cuda.fp16"),
    "numba.cuda.random": lambda: {
        **_kernel_names("numba.cuda.random", " ".join(f"xoroshiro128p_{name}" for name in _RANDOM)),
        **_kernel_names("numba.cuda.random", "init_xoroshiro128p_state"),
        "create_xoroshiro128p_states": create_xoroshiro128p_states,
        "init_xoroshiro128p_states": init_xoroshiro128p_states,
        "xoroshiro128p_dtype": random.STATE,
        "xoroshiro128p_type": sys.modules["numba"].from_dtype(random.STATE),
    },
}


def contents(name: str) -> hook.Contents | None:
    exec_sources.start_keeping()
    top, dot, rest = name.partition(".")
    if top == "numba_cuda_mlir":
        import_module("numba")
    make = _MODULES.get(f"numba{dot}{rest}")
    return make() if make else None
