"""SciPy's objects, such as sparse matrices, as ones that take and give CuPy's arrays."""

import copy
import functools
import inspect
from typing import Any, ClassVar

import numpy as np

from transpile.live import session
from transpile.live.cupy.arrays import ARITHMETIC, COMPARISONS, HoldsHost, call, ndarray
from transpile.runtimes.arrays import DeviceArray

_OPERATORS = (*ARITHMETIC, *COMPARISONS, "neg", "abs", "getitem", "setitem", "repr", "str", "call")


class _HostedClass(type):
    kind: type

    def __instancecheck__(cls, value: Any) -> bool:
        return issubclass(type(value), Hosted) and isinstance(value._host, cls.kind)


class Hosted(HoldsHost, metaclass=_HostedClass):
    kind: ClassVar[type] = object
    __array_ufunc__ = None

    def __init__(self, *args: Any, **keywords: Any) -> None:
        made = call(lambda *given, **named: self.kind(*copy.deepcopy(given), **named), *args, **keywords)
        vars(self)["_host"] = made._host

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._host, name)
        if isinstance(value, np.ndarray):
            return ndarray.over(DeviceArray.mapping(session.device(), value))
        if inspect.isroutine(value):
            return lambda *args, **keywords: call(lambda *given, **named: value(*given, **named), *args, **keywords)
        return hosted(value)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._host, name, value.get() if isinstance(value, ndarray) else value)

    def get(self, stream: Any = None) -> Any:
        return copy.deepcopy(self._host)


def hosted(value: Any) -> Any:
    kind: type = type(value)
    if not is_hosted(kind):
        return value
    made: Hosted = object.__new__(hosted_class(kind))
    vars(made)["_host"] = value
    return made


def is_hosted(kind: type) -> bool:
    return kind.__module__.startswith("scipy.") and not issubclass(kind, tuple | dict | Exception)


@functools.cache
def hosted_class(kind: type) -> type:
    defined = {name for base in kind.__mro__[:-1] for name in vars(base)}
    operators = {f"__{form}{name}__" for name in _OPERATORS for form in ("", "r")} & defined
    methods = {name: functools.partialmethod(_call_method, name) for name in operators}
    return _HostedClass(kind.__name__, (Hosted,), {"kind": kind, **methods})


def _call_method(owner: Hosted, name: str, *args: Any, **keywords: Any) -> Any:
    return call(getattr(owner.kind, name), owner, *args, **keywords)
