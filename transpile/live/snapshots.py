"""Numba compiles in the values that a function's globals have at that moment. A snapshot keeps them as they were.

We may port a kernel again, for another layout of the same types, after the program has changed those globals.
"""

import types
from typing import Any

import numpy as np

from transpile.frontends.python import foreign


def snapshot(kernel: Any) -> Any:
    return _copy(kernel, (), {}, is_kernel=True)


def _copy(value: Any, words: tuple[str, ...], made: dict[object, Any], is_kernel: bool = False) -> Any:
    """`words` are the names in the function at hand, which are all that it can ask of a module."""
    if isinstance(value, foreign.Decorated) and value.compiled:
        return value.compiled
    if id(value) in made:
        return made[id(value)]
    function = foreign.python_function(value)
    if function and not foreign.is_library(function.__module__):
        copy = _function(function, value, made)
        if isinstance(value, foreign.Decorated) and not is_kernel:
            value.compiled = copy
        return copy
    if type(value) is types.ModuleType and not foreign.is_library(value.__name__):
        if (id(value), words) not in made:
            module = made[id(value), words] = types.ModuleType(value.__name__)
            own = vars(value)
            vars(module).update(
                {word: _copy(own[word], words, made) for word in (*words, "__getattr__") if word in own}
            )
        return made[id(value), words]
    return value.copy("K") if isinstance(value, np.ndarray) else value


def _function(function: types.FunctionType, wrapper: Any, made: dict[object, Any]) -> Any:
    code = function.__code__
    cells = {name: types.CellType() for name in code.co_freevars}
    scope = {"__name__": function.__module__}
    copy = types.FunctionType(code, scope, function.__name__, function.__defaults__, tuple(cells.values()))
    copy.__kwdefaults__ = function.__kwdefaults__
    made[id(wrapper)] = foreign.Decorated(copy, foreign.decoration(wrapper))
    words, names = foreign.words_in(code), foreign.visible_names(function)
    for word in (word for word in words if word in names):
        if word in cells:
            cells[word].cell_contents = _copy(names[word], words, made)
        else:
            scope[word] = _copy(names[word], words, made)
    return made[id(wrapper)]
