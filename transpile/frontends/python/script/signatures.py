"""Reads the signatures in decorators and in `--instantiate`, in Numba's notation."""

from pathlib import Path

import libcst as cst

from transpile.core.diagnostics import Refused, Span
from transpile.frontends.python import types as t
from transpile.frontends.python.script import libraries
from transpile.frontends.python.script.evaluation import Evaluator
from transpile.frontends.python.script.objects import Found, Namespace, Signature, Symbol
from transpile.frontends.python.script.scopes import Scope
from transpile.frontends.python.script.syntax import File

_NARROW = {Symbol("builtins.int"): t.I32, Symbol("builtins.float"): t.F32, Symbol("builtins.complex"): t.C64}
_LIBRARIES = {"np": "numpy", "numpy": "numpy", "math": "math"}


class _TypeNames(Namespace):
    """Numba's names for types, the script's own, and then those of the modules beside it."""

    def __init__(self, script: Namespace | None) -> None:
        self._script = script

    def find(self, name: str, used_at: Span) -> Found | None:
        value = libraries.member("numba", name)
        if not isinstance(value, Symbol) or name in ("Array", "Tuple", "UniTuple"):
            return Found(value)
        if name in ("dtype", "int", "float", "complex"):
            return Found(Symbol("numpy.dtype" if name == "dtype" else f"builtins.{name}"))
        if name == "xoroshiro128p_state":
            return Found(libraries.XOROSHIRO_STATE)
        if self._script and (found := self._script.find(name, used_at)):
            return found
        if name in _LIBRARIES:
            return Found(Symbol(_LIBRARIES[name]))
        if isinstance(self._script, Scope):
            module = self._script.project.module(self._script.file.path, 0, name)
            return Found(module) if isinstance(module, Scope) else None
        return None


def evaluate(text: str, script: Namespace | None) -> object:
    try:
        file = File(Path("signature"), text.strip())
        match file.module.body:
            case [cst.SimpleStatementLine(body=[cst.Expr(value=expression)])]:
                return Evaluator(file, _TypeNames(script)).value(expression)
    except Refused as refused:
        raise TypeError(refused.diagnostics[0].message.removeprefix("this cannot be worked out: ")) from None
    raise TypeError("expected types with commas between them")


def parse(text: str) -> Signature:
    """`void(float32[:], int32)` or `(float32[:], int32)`. Raises TypeError for anything else."""
    value = evaluate(text, None)
    if isinstance(value, Signature):
        return value
    return Signature(tuple(map(libraries.as_type, value if isinstance(value, tuple) else (value,))))


def parse_types(text: str, script: Namespace, *, narrow: bool = False) -> tuple[t.Type, ...]:
    """`float32[:], int32`, where the script's own dtypes and device functions may be named too.

    `int`, `float` and `complex` are Python's numbers, which are `narrow` in `cupyx.jit`.
    """
    values = evaluate(f"[{text}]", script)
    if not isinstance(values, list):
        raise TypeError("expected types with commas between them")
    own = _NARROW if narrow else {}
    return tuple(libraries.as_type(own.get(value, value) if isinstance(value, Symbol) else value) for value in values)
