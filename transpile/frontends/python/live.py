"""Turns the objects of a running program into those that `script` finds in a file."""

import builtins
import dis
import inspect
import sys
import types
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Any

import libcst as cst
import numpy as np

from transpile.core.diagnostics import NOWHERE, Span, refuse
from transpile.frontends.python import exec_sources, foreign
from transpile.frontends.python import types as t
from transpile.frontends.python.script import libraries, syntax
from transpile.frontends.python.script.objects import Found, Function, Jit, Namespace, Signature, Symbol

_SEARCHED = (
    *("builtins", "math", "cmath", "operator", "numba.cuda", "numba.cuda.libdevice", "cupyx.jit"),
    *("numpy", "cupy", "numba"),
)
_STUBS = ("atomic", "shared", "local", "const", "fp16")


class Converter:
    """Converts each function once, so that all its callers share its instances."""

    def __init__(self) -> None:
        self._functions: dict[int, Function] = {}

    def convert(self, value: Any, name: str = "") -> Any:
        if kernel := foreign.cuda_text_kernel(value):
            return kernel
        if function := foreign.python_function(value):
            if foreign.is_library(function.__module__):
                return libraries.symbol(f"{function.__module__}.{function.__name__}")
            if id(value) not in self._functions:
                self._functions[id(value)] = self._function(function, _jit_of(value))
            return self._functions[id(value)]
        match value:
            case foreign.LibraryName(dotted):
                return libraries.symbol(dotted)
            case types.ModuleType() if foreign.is_library(value.__name__):
                return libraries.symbol(value.__name__.replace(".simulator", ""))
            case tuple():
                items = map(self.convert, value)
                return value._make(items) if hasattr(value, "_make") else tuple(items)
            case None | Enum() | int() | float() | complex() | str() | np.generic() | np.ndarray() | list() | dict():
                return value
            case type() if hasattr(value, "_fields"):
                return value
        try:
            if isinstance(type_ := foreign.numba_type(value) or libraries.from_numpy(value), t.Type):
                return replace(type_, name=name) if isinstance(type_, t.Record) else type_
        except TypeError:
            pass
        if symbol := _symbol_of(value):
            return symbol
        return _Attributes(value, self) if foreign.has_attributes(value) else Symbol(type(value).__name__)

    def _function(self, function: types.FunctionType, jit: Jit | None) -> Function:
        file, node = _parse(function)
        defaults = {
            name: self.convert(parameter.default)
            for name, parameter in inspect.signature(function).parameters.items()
            if parameter.default is not parameter.empty
        }
        name = function.__code__.co_name if isinstance(node, cst.FunctionDef) else "lambda_function"
        return Function(name, node, file, _Globals(function, self), jit, defaults)


def result_type(value: Any, types: Sequence[t.Type]) -> t.Type:
    """What a live device function returns for arguments of these types."""
    from transpile.frontends.python.translate.functions import infer_result

    return infer_result(Converter().convert(value), types)


class _Globals(Namespace):
    def __init__(self, function: types.FunctionType, converter: Converter) -> None:
        self._names, self._converter = foreign.visible_names(function), converter

    def find(self, name: str, used_at: Span) -> Found | None:
        if name in self._names:
            return Found(self._converter.convert(self._names[name], name))
        return Found(Symbol(f"builtins.{name}")) if hasattr(builtins, name) else None


class _Attributes(Namespace):
    def __init__(self, owner: object, converter: Converter) -> None:
        self._owner, self._converter = owner, converter

    def find(self, name: str, used_at: Span) -> Found | None:
        return Found(self._converter.convert(getattr(self._owner, name), name)) if hasattr(self._owner, name) else None


def _jit_of(value: Any) -> Jit | None:
    match foreign.decoration(value):
        case ("cupyx", options, _):
            return Jit("cupyx-numpy" if options["mode"] == "numpy" else "cupyx", options["device"])
        case ("transpile", _, _):
            return Jit(calls_plain_functions=True)
        case (library, options, signatures):
            jit = libraries.numba_options(on_host=library == "numba", **options)
            return replace(jit, signatures=tuple(Signature(given[1:], given[0]) for given in signatures))
    return None


def _symbol_of(value: Any) -> Any:
    """The name under which a library exports an object."""
    owners: dict[str, Any] = {name: sys.modules[name] for name in _SEARCHED if name in sys.modules}
    owners |= {f"numba.cuda.{stub}": getattr(owners.get("numba.cuda"), stub, type) for stub in _STUBS}
    for owner, members in owners.items():
        for name, member in vars(members).items():
            if member is value and name[0] != "_":
                return libraries.member(owner, name)
    return None


def _parse(function: types.FunctionType) -> tuple[syntax.File, syntax.Definition]:
    """Only the function's own lines are parsed, unless it is a lambda, which may stand anywhere in a statement."""
    code = function.__code__
    place = Span(code.co_filename, code.co_firstlineno)
    if whole := exec_sources.source_of(code):
        first = code.co_firstlineno
        lines = inspect.getblock(whole.splitlines(keepends=True)[first - 1 :])
    else:
        try:
            lines, first = inspect.getsourcelines(code)
            whole = "".join(inspect.findsource(code)[0])
        except (OSError, SyntaxError):
            hint = "define it in a file or a notebook; what `exec` defines is found only under `transpile run`"
            refuse("E0613", NOWHERE, f"the source of `{function.__name__}` cannot be found", hint)
    if not _is_current(code, whole):
        refuse("E0613", place, f"the file has changed since `{function.__name__}` was defined", "import it again")
    if code.co_name == "<lambda>":
        file = syntax.File(Path(code.co_filename), whole)
        nodes = (node for node in syntax.walk(file.module) if isinstance(node, cst.Lambda))
        found = [node for node in nodes if file.span(node).line == code.co_firstlineno]
        if len(found) != 1:
            refuse("E0613", place, "this lambda cannot be told from the others on its line", "write it with `def`")
        return file, found[0]
    opening = "if True:\n" if lines[0][:1].isspace() else ""
    file = syntax.File(Path(code.co_filename), opening + "\n" * (first - 1 - bool(opening)) + "".join(lines))
    return file, next(node for node in syntax.walk(file.module) if isinstance(node, cst.FunctionDef))


def _is_current(code: types.CodeType, source: str) -> bool:
    """Whether the text on disk still compiles to the running function, unless pytest has rewritten its asserts."""
    if any(name.startswith("@py") for name in code.co_varnames):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled = compile(source, code.co_filename, "exec", dont_inherit=True)
    except SyntaxError:
        return True  # A notebook's cell need not be plain Python.
    meaning = list(_meaning(code))
    return any(inner.co_name == code.co_name and list(_meaning(inner)) == meaning for inner in foreign.codes(compiled))


def _meaning(code: types.CodeType) -> Iterator[str]:
    """The names, constants and operators of a function, in order."""
    for inner in foreign.codes(code):
        for step in dis.get_instructions(inner):
            if step.opname in ("BINARY_OP", "COMPARE_OP") or isinstance(step.argval, str | float):
                yield step.argrepr if step.opname == "BINARY_OP" else str(step.argval)
            elif step.opname.startswith(("LOAD_CONST", "LOAD_SMALL_INT")) and isinstance(step.argval, int | tuple):
                yield str(step.argval)
