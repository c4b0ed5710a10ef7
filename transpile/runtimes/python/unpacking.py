"""Makes a live kernel from the JSON that the Python front end packs, without running the script that it came from.

The document has the `kernel`, its argument `types`, and `functions`: each with its `text` as the user wrote it, less
its decorators, and the `globals` that it names. A value is plain JSON, or an object whose first key says what it is.
`in_memory` says which arguments come in buffers, and `cuda` is a text that can stand in for CuPy, if there is one.
"""

import __future__

import base64
import collections
import io
import json
import linecache
import pkgutil
import types
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np


class Unpacker(ABC):
    def __init__(self, source: str) -> None:
        self.document = json.loads(source)
        self._functions: dict[int, Any] = {}

    @abstractmethod
    def imported(self, dotted: str) -> Any:
        """What a library calls this, or None."""

    @abstractmethod
    def decorated(self, function: Callable[..., Any], entry: dict[str, Any], is_kernel: bool) -> Any: ...

    def text(self, entry: dict[str, Any]) -> str:
        return str(entry["text"]) if entry["text"].startswith("def") else f"({entry['text']})"

    def builtins(self) -> dict[str, Any]:
        """What stands in for Python's own functions."""
        return {}

    def value(self, packed: Any) -> Any:
        match packed:
            case {"array": data}:
                return np.load(io.BytesIO(base64.b64decode(data)))
            case {"scalar": data}:
                return self.value({"array": data})[()]
            case {"complex": parts}:
                return complex(*parts)
            case {"tuple": items, "fields": fields}:
                return _tuple_class(*fields)._make(map(self.value, items)) if fields else tuple(map(self.value, items))
            case {"named_tuple": fields}:
                return _tuple_class(*fields)
            case {"import": dotted}:
                return self.imported(dotted)
            case {"dtype": _}:
                dtype = self.dtype(packed)
                return dtype if dtype.names else dtype.type
            case {"known": inner}:
                return self.value(inner)
            case {"function": number}:
                return self._function(number)
            case {"namespace": names}:
                module = types.ModuleType("namespace")
                vars(module).update({name: self.value(item) for name, item in names.items()})
                return module
        return packed

    def dtype(self, packed: Any) -> np.dtype[Any]:
        """Of a number, a record, an array's elements, or the struct in which a tuple is passed."""
        match packed:
            case {"array_type": element}:
                return self.dtype(element)
            case {"tuple_type": items}:
                return np.dtype([("", self.dtype(item)) for item in items], align=True)
            case {"dtype": str(number)}:
                return np.dtype(number)
        dtype: np.dtype[Any] = self.value(packed["dtype"]).dtype
        return dtype

    def argument(self, packed: Any, value: Any) -> Any:
        """A number, record or tuple, from a NumPy scalar of its `dtype`."""
        if "tuple_type" not in packed:
            return value
        items = map(self.argument, packed["tuple_type"], value)
        return _tuple_class(*packed["fields"])._make(items) if packed["fields"] else tuple(items)

    def numba_type(self, packed: Any) -> Any:
        import numba

        match packed:
            case {"array_type": element, "rank": rank, "layout": layout}:
                return numba.types.Array(self.numba_type(element), rank, layout)
            case {"tuple_type": items, "fields": fields}:
                return numba.types.BaseTuple.from_types(
                    list(map(self.numba_type, items)), _tuple_class(*fields) if fields else None
                )
            case {"dtype": _}:
                return numba.from_dtype(self.dtype(packed))
        return numba.typeof(self.value(packed))

    def signatures(self, entry: dict[str, Any]) -> list[Any]:
        found = []
        for result, *parameters in entry["signatures"]:
            given = tuple(map(self.numba_type, parameters))
            found.append(self.numba_type(result)(*given) if result else given)
        return found

    def inline(self, entry: dict[str, Any], is_kernel: bool) -> str:
        """Numba's option. It changes results, for an inlined function's signature converts nothing."""
        return "always" if entry["inlined"] and not is_kernel else "never"

    def _function(self, number: int) -> Any:
        if number not in self._functions:
            self._functions[number] = None
            entry = self.document["functions"][number]
            names = self.builtins() | {name: self.value(item) for name, item in entry["globals"].items()}
            text = "\n" * (entry["line"] - 1) + self.text(entry)
            # CuPy reads a function's source back, so it must be found under a name that no other text has.
            path = f"<{entry['path']}: {entry['name']} {id(text)}>"
            linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
            mode = "exec" if entry["text"].startswith("def") else "eval"
            defined: dict[str, Any] = {}
            with warnings.catch_warnings(action="ignore"):
                code = compile(text, path, mode, __future__.annotations.compiler_flag, dont_inherit=True)
            function = eval(code, names | {"__name__": "original"}, defined) or defined[entry["name"]]
            self._functions[number] = self.decorated(function, entry, self.document["kernel"] == {"function": number})
        return self._functions[number]


@cache
def _tuple_class(*fields: str) -> Any:
    """Numba tells named tuples apart by their class."""
    return collections.namedtuple("Fields", fields)


def library_member(dotted: str) -> Any:
    """Imports only the libraries that kernels can use."""
    if dotted.partition(".")[0] not in ("builtins", "math", "cmath", "operator", "numpy", "numba", "cupy", "cupyx"):
        return None
    try:
        return pkgutil.resolve_name(dotted)
    except (ImportError, AttributeError):
        return None
