"""Packs a kernel's own text for the library that it was written for, with the globals it uses and no top level.

The result is JSON, which `transpile.runtimes.python.unpacking` reads and describes.
"""

import base64
import io
import json
import symtable
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from enum import Enum
from pathlib import Path
from typing import Any

import libcst as cst
import numpy as np

from transpile.core.diagnostics import NOWHERE, Refused
from transpile.core.program import Binding, Kernel, Origin, Parameter, Program
from transpile.frontends.python import types as t
from transpile.frontends.python.instances import Instance
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.objects import (
    Elementwise,
    Function,
    Jit,
    KernelObject,
    Namespace,
    RawKernel,
    Reduction,
    Symbol,
)
from transpile.options import Options


def bindings(parameters: Sequence[Parameter]) -> tuple[Binding, ...]:
    """An original is told everything about each array."""
    origins = []
    for position, parameter in enumerate(parameters):
        if parameter.type.kind == "ndarray":
            origins += [Origin("buffer", position), Origin("start", position)]
            axes = range(parameter.type.count)
            origins += [Origin("shape", position, axis=axis) for axis in axes]
            origins += [Origin("stride", position, axis=axis) for axis in axes]
        elif parameter.type.kind != "void":
            origins.append(Origin("value", position))
    return tuple(Binding(parameters[origin.argument].name, origin, index) for index, origin in enumerate(origins))


def pack(instance: Instance, kernel: Kernel, path: Path, options: Options, reference: Program | None = None) -> Program:
    """`reference` is CUDA that can stand in for the library where there is no GPU."""
    packer = Packer()
    document = {
        "kernel": packer.value(instance.kernel),
        "types": [packer.value(type_) for type_ in instance.types],
        "in_memory": [parameter.type.kind == "ndarray" for parameter in kernel.parameters],
        "functions": packer.functions,
        "cuda": reference and reference.source,
    }
    numba = isinstance(instance.kernel, Function) and (instance.kernel.jit or Jit()).dialect == "numba"
    kernels = (replace(kernel, bindings=bindings(kernel.parameters)),)
    program = reference or Program("cuda", "", (), path=path, options=options)
    return replace(program, source=json.dumps(document), kernels=kernels, library="numba" if numba else "cupy")


def described(kernel: KernelObject) -> str:
    """Equal for two kernels with the same texts and globals. It holds `UNDESCRIBED` if it cannot tell of one."""
    packer = Packer()
    packed = packer.value(kernel)
    return json.dumps([packed, [entry | {"path": ""} for entry in packer.functions]], sort_keys=True)


UNDESCRIBED = '{"other": '


class Packer:
    def __init__(self) -> None:
        self.functions: list[dict[str, Any]] = []
        self._numbers: dict[Function, int] = {}

    def value(self, value: Any, words: frozenset[str] = frozenset(), depth: int = 0) -> Any:
        """Of a module or class, only the attributes among `words` are packed."""
        match value:
            case Enum():
                return self.value(value.value)
            case np.ndarray() | np.generic() if not value.dtype.hasobject:
                data = io.BytesIO()
                np.save(data, value, allow_pickle=False)
                return {
                    "scalar" if isinstance(value, np.generic) else "array": base64.b64encode(data.getvalue()).decode()
                }
            case None | bool() | int() | float() | str():
                return value
            case complex():
                return {"complex": [value.real, value.imag]}
            case tuple():
                return {"tuple": [self.value(item) for item in value], "fields": getattr(value, "_fields", None)}
            case type() if hasattr(value, "_fields"):
                return {"named_tuple": value._fields}
            case Symbol(name):
                return {"import": name}
            case t.Number():
                return {"dtype": str(value)}
            case t.Record():
                return {"dtype": self.value(np.zeros(0, value.numpy)), "name": value.name}
            case t.Array(element, rank, layout):
                return {"array_type": self.value(element), "rank": rank, "layout": layout}
            case t.Tuple(items, names):
                return {"tuple_type": [self.value(item) for item in items], "fields": names}
            case t.Known(inner):
                return {"known": self.value(inner)}
            case Function():
                return {"function": self._function(value)}
            case Elementwise() | Reduction():
                return {type(value).__name__: _fields(value)}
            case RawKernel(module, entry):
                return {"RawKernel": {"module": _fields(module), "entry": entry}}
            case Namespace() if depth < 4:
                return {"namespace": self._names(value, words, words, depth + 1)}
        return {"other": type(value).__name__}

    def _names(self, scope: Namespace, names: frozenset[str], words: frozenset[str], depth: int) -> dict[str, Any]:
        found = {}
        for name in sorted(names):
            try:
                entry = scope.find(name, NOWHERE)
            except Refused:
                continue  # The kernel does not need it, or is refused where it does.
            if entry and not (isinstance(entry.value, Symbol) and entry.value.name == f"builtins.{name}"):
                found[name] = self.value(entry.value, words, depth)
        return found

    def _function(self, function: Function) -> int:
        if function not in self._numbers:
            self._numbers[function] = len(self.functions)
            entry: dict[str, Any] = {}
            self.functions.append(entry)
            node, jit = function.node, function.jit or Jit(device=True)
            bare = (
                node.with_changes(decorators=(), leading_lines=(), lines_after_decorators=())
                if isinstance(node, cst.FunctionDef)
                else node
            )
            text = function.file.code(bare)
            entry.update(
                name=function.name,
                path=str(function.file.path),
                line=function.span.line,
                text=text,
                dialect=jit.dialect,
                inlined=jit.is_inlined,
                fast_math=jit.fast_math,
                signatures=[[self.value(type_) for type_ in (s.returns, *s.parameters)] for s in jit.signatures],
                options=function.jit and _fields(replace(jit, signatures=())),
                defaults={name: self.value(item) for name, item in (function.defaults or {}).items()},
                globals=self._names(function.scope, _free_names(text), syntax.names_in(bare), 0),
            )
        return self._numbers[function]


def _fields(value: Any) -> dict[str, Any]:
    return {key: item for key, item in asdict(value).items() if key != "span"}


def _free_names(function: str) -> frozenset[str]:
    """Those that the function takes from outside. A script's data often has the names of its kernel's parameters."""

    def names(table: symtable.SymbolTable) -> Iterator[str]:
        yield from (
            symbol.get_name() for symbol in table.get_symbols() if symbol.is_global() and symbol.is_referenced()
        )
        for inner in table.get_children():
            yield from names(inner)

    with warnings.catch_warnings(action="ignore"):
        text = function if function.startswith("def") else f"({function})"
        return frozenset(names(symtable.symtable(text, "kernel", "exec")))
