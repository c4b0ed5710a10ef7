"""Python functions that we write at run time, round the program's own."""

import linecache
import types
from typing import Any

from transpile.core import cache


def define(text: str, name: str, **names: Any) -> types.FunctionType:
    """The function `name` in `text`, with `names` for its globals. Its source can be found, as a kernel's must."""
    path = f"<{name} {cache.digest(text)[:12]}>"
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    scope = {"__name__": "generated", **names}
    exec(compile(text, path, "exec"), scope)
    function: types.FunctionType = scope[name]
    return function
