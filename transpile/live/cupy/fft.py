"""What CuPy's FFT modules have beyond NumPy's and SciPy's: cuFFT's plans, which change only speed."""

import contextlib
from collections.abc import Callable
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from transpile.live import hook
from transpile.live.cupy.arrays import call, ndarray
from transpile.live.cupy.numpy_functions import lookup


def _ignore(*args: Any, **keywords: Any) -> None:
    pass


def _as_backend(function: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """SciPy calls this after `scipy.fft.set_backend(cupyx.scipy.fft)`."""
    return call(function, *args, **keywords | {"plan": None}) if isinstance(args[0], ndarray) else NotImplemented


def config() -> hook.Contents:
    cache = SimpleNamespace(clear=_ignore, set_size=_ignore, set_memsize=_ignore)
    return {
        "get_plan_cache": lambda: cache,
        **dict.fromkeys(("clear_plan_cache", "set_plan_cache_size", "set_plan_cache_max_memsize"), _ignore),
        **{"enable_nd_planning": True, "use_multi_gpus": False},
    }


def of_scipy(name: str) -> hook.Contents:
    find = lookup(import_module(name.removeprefix("cupyx.")), name)

    def without_plan(attribute: str) -> Any:
        function = find(attribute)
        return function and (lambda *args, plan=None, **keywords: function(*args, **keywords))

    return {
        "get_fft_plan": lambda *args, **keywords: contextlib.nullcontext(),
        **{"__ua_domain__": "numpy.scipy.fft", "__ua_function__": _as_backend, "__getattr__": without_plan},
    }
