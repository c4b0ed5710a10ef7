"""Keeps the source of functions that `exec` defines. Numba compiles their bytecode, so programs generate kernels so."""

import contextlib
import functools
import sys
import types
import warnings
from collections import OrderedDict
from typing import Any

from transpile.frontends.python import foreign

_MOST_TEXTS = 4096
_texts: OrderedDict[tuple[str, str | bytes], None] = OrderedDict()


@functools.cache
def start_keeping() -> None:
    """Python offers no way to stop, so this is only for a program that runs under `install`."""
    sys.addaudithook(_audit)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event == "compile" and isinstance(args[0], str | bytes) and isinstance(args[1], str) and args[1].startswith("<"):
        _texts[args[1], args[0]] = None
        if len(_texts) > _MOST_TEXTS:
            _texts.popitem(last=False)


def source_of(code: types.CodeType) -> str | None:
    """The whole text that compiles to this very code."""
    command = [("<string>", text) for text in sys.orig_argv if "\n" in text]  # `python -c`
    for name, given in (*reversed(list(_texts)), *command):
        text = given.decode(errors="replace") if isinstance(given, bytes) else given
        if name == code.co_filename and code.co_name.strip("<>") in text:
            with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
                compiled = compile(text, name, "exec", dont_inherit=True)
                if any(inner.replace(co_flags=code.co_flags) == code for inner in foreign.codes(compiled)):
                    return text
    return None
