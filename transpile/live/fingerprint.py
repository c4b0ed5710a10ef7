"""A digest of a live function and of all that it refers to, which finds its port on disk without parsing it."""

import inspect
import types
from collections.abc import Iterator
from enum import Enum
from typing import Any

import numpy as np

from transpile.core import cache
from transpile.frontends.python import foreign


def fingerprint(kernel: Any) -> str:
    return cache.digest(*_describe(kernel, (), {}))


def _describe(value: Any, words: tuple[str, ...], seen: dict[object, int]) -> Iterator[str | bytes]:
    """`words` are the names in the function at hand, which are all that it can ask of a module or class."""
    function = foreign.python_function(value)
    if function and not foreign.is_library(function.__module__):
        code = function.__code__
        yield f"function {code.co_filename} {code.co_firstlineno} {seen.get(id(value))}"
        if id(value) not in seen:
            seen[id(value)] = len(seen)
            yield from _function(function, value, seen)
    elif isinstance(value, types.ModuleType | type):
        yield f"{getattr(value, '__module__', '')} {value.__name__} {getattr(value, '_fields', '')}"
        if not foreign.is_library(getattr(value, "__module__", value.__name__)) and (id(value), words) not in seen:
            yield from _attributes(value, words, seen)
    elif isinstance(value, np.ndarray | np.generic):
        yield from (f"{type(value)} {value.dtype!r} {value.shape}", value.tobytes())
    elif isinstance(value, tuple):
        yield f"tuple {len(value)} {getattr(value, '_fields', '')}"
        for item in value:
            yield from _describe(item, words, seen)
    elif function:
        yield f"{function.__module__} {function.__qualname__}"
    elif foreign.has_attributes(value) and not isinstance(value, Enum | int | float | str | list | dict):
        if (id(value), words) not in seen:
            yield from _attributes(value, words, seen)
        yield f"object {seen[id(value), words]}"
    else:
        yield f"{type(value)} {value!r}"


def _attributes(value: Any, words: tuple[str, ...], seen: dict[object, int]) -> Iterator[str | bytes]:
    seen[id(value), words] = len(seen)
    for word in (word for word in words if hasattr(value, word)):
        yield word
        yield from _describe(getattr(value, word), words, seen)


def _function(function: types.FunctionType, wrapper: Any, seen: dict[object, int]) -> Iterator[str | bytes]:
    for code in foreign.codes(function.__code__):
        constants = [constant for constant in code.co_consts if not isinstance(constant, types.CodeType)]
        yield from (code.co_code, repr((constants, code.co_names, code.co_varnames, code.co_freevars)))
    yield repr(foreign.decoration(wrapper))
    words = foreign.words_in(function.__code__)
    names = foreign.visible_names(function)
    for word in (word for word in words if word in names):
        yield word
        yield from _describe(names[word], words, seen)
    yield from _describe(tuple(p.default for p in inspect.signature(function).parameters.values()), (), seen)
