"""What a run has taught about a script's kernels: their argument types, their globals and their texts.

A lesson is one kernel for one set of types, as `packing` describes it. The file beside the script holds its lessons,
and a digest of each source that they may depend on. When one of those changes, only the types are still believed.
"""

import base64
import collections
import io
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import libcst as cst
import numpy as np

from transpile.core import cache
from transpile.core.diagnostics import Span, reject
from transpile.core.paths import learned_path
from transpile.core.storage import read_bytes
from transpile.frontends.python import types as t
from transpile.frontends.python.instances import Instance
from transpile.frontends.python.packing import Packer, described
from transpile.frontends.python.script import libraries, syntax
from transpile.frontends.python.script.evaluation import Names
from transpile.frontends.python.script.objects import (
    Elementwise,
    Found,
    Function,
    Jit,
    KernelObject,
    Namespace,
    RawKernel,
    Signature,
    Symbol,
)
from transpile.frontends.python.script.scopes import Scope

FORMAT = 1
Json = dict[str, Any]


def lesson(instance: Instance, folder: Path) -> tuple[Path, Json] | None:
    """With the script that it belongs to: the first under `folder` that has a part in the kernel."""
    packer = Packer()
    kernel, types = packer.value(instance.kernel), list(map(packer.value, instance.types))
    places = [(entry["path"], entry["line"]) for entry in packer.functions] or [
        (instance.span.file, instance.span.line)
    ]
    own = {name: path for name, _ in places if (path := Path(name).resolve()).is_file() and folder in path.parents}
    if not own:
        return None
    name, line = next(place for place in places if place[0] in own)
    for entry in packer.functions:
        file = own.get(entry["path"])
        entry["path"] = _relative(file, own[name]) if file else f"<{Path(entry['path']).name.strip('<>')}>"
    return own[name], {
        "name": instance.name,
        "signature": f"({', '.join(map(str, instance.types))})",
        "line": line,
        "kernel": kernel,
        "types": types,
        "functions": packer.functions,
    }


def with_lesson(script: Path, new: Json, sources: Iterable[Path]) -> bytes:
    """What the script's file should now hold. Earlier lessons stay, unless their sources have changed since."""
    known = Lessons(script)
    digests, lessons = ({}, []) if known.changed else (known.digests, known.documents)
    digests |= {_relative(path, script): _digest(path) for path in (script, *sources)}
    texts = sorted({json.dumps(each, sort_keys=True) for each in (*lessons, new)})
    document = {"format": FORMAT, "lessons": list(map(json.loads, texts)), "sources": dict(sorted(digests.items()))}
    return json.dumps(document, indent=1).encode() + b"\n"


class Lessons:
    def __init__(self, script: Path) -> None:
        self.path, self._script = learned_path(script), script
        self.digests: dict[str, str] = {}
        self.documents: list[Json] = []
        if self.path.exists():
            try:
                document = json.loads(read_bytes(self.path))
                if document["format"] != FORMAT:
                    raise ValueError("it is of another version of transpile")
                self.digests, self.documents = dict(document["sources"]), list(document["lessons"])
            except _DAMAGE as error:
                self._reject(error)

    @property
    def dependencies(self) -> list[Path]:
        sources = (self._script.parent / name for name in self.digests)
        return [path for path in (self.path, *sources) if path.is_file()]

    @cached_property
    def changed(self) -> str | None:
        """A source that is not as it was."""
        return next((name for name, was in self.digests.items() if _digest(self._script.parent / name) != was), None)

    def read(self, script: Scope) -> list["Lesson"]:
        try:
            lessons = [Lesson(document, script, is_current=not self.changed) for document in self.documents]
        except _DAMAGE as error:
            self._reject(error)
        return sorted(lessons, key=lambda each: each.line)

    def _reject(self, error: Exception) -> Any:
        message = f"this is not what `transpile run --learn` wrote: {error!r}"
        reject("E0623", Span(str(self.path)), message, "delete it, and run the program with `--learn` again")


_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, StopIteration, EOFError)


class Lesson:
    def __init__(self, document: Json, script: Scope, *, is_current: bool) -> None:
        self._document, self._script, self._is_current = document, script, is_current
        self._functions: dict[int, Function] = {}
        self.name, self.line = str(document["name"]), int(document["line"])
        self.span = Span(str(script.file.path), self.line)
        self.types: tuple[t.Type, ...] = tuple(map(self._value, document["types"]))
        self.kernel: KernelObject | None = self._value(document["kernel"]) if is_current else None
        self.identity = _identity(self.kernel) if self.kernel else ""

    def is_about(self, kernel: object) -> bool:
        """Whether reading the script has given this very kernel, with the same values for its globals."""
        return isinstance(kernel, KernelObject) and _identity(kernel) == self.identity

    def _value(self, packed: Any) -> Any:
        match packed:
            case {"array": data}:
                return np.load(io.BytesIO(base64.b64decode(data)))
            case {"scalar": data}:
                return self._value({"array": data})[()]
            case {"complex": parts}:
                return complex(*parts)
            case {"tuple": items, "fields": fields}:
                values = tuple(map(self._value, items))
                return self._value({"named_tuple": fields})._make(values) if fields else values
            case {"named_tuple": fields}:
                return collections.namedtuple("Fields", fields)
            case {"import": dotted}:
                return Symbol(dotted)
            case {"dtype": str(number)}:
                return t.element_of(np.dtype(number))
            case {"dtype": empty, "name": name}:
                return t.element_of(self._value(empty).dtype, name)
            case {"array_type": element, "rank": rank, "layout": layout}:
                return t.Array(self._value(element), rank, layout)
            case {"tuple_type": items, "fields": fields}:
                return t.Tuple(tuple(map(self._value, items)), tuple(fields))
            case {"known": inner}:
                return t.Known(self._value(inner))
            case {"function": number}:
                return self._function(number)
            case {"namespace": names}:
                return Names({name: self._value(item) for name, item in names.items()}, _Globals(None, {}))
            case {"Elementwise": fields}:
                return replace(libraries.elementwise(**fields), span=self.span)
            case {"Reduction": fields}:
                return replace(libraries.reduction(**fields), span=self.span)
            case {"RawKernel": {"module": fields, "entry": entry}}:
                module = replace(libraries.raw_module(**fields), span=self.span, library=fields["library"])
                return RawKernel(module, entry)
            case {"other": kind}:
                return Symbol(kind)
        return packed

    def _function(self, number: int) -> Function:
        if number not in self._functions:
            entry, values = self._document["functions"][number], dict[str, Any]()
            if self._is_current and not entry["path"].startswith("<"):
                module = self._script.project.read(self._script.file.path.parent / entry["path"])
                file = module.file
            else:
                text = entry["text"] if entry["text"].startswith("def") else f"({entry['text']})"
                module, file = None, syntax.File(Path(entry["path"]), "\n" * (entry["line"] - 1) + text)
            nodes = (node for node in syntax.walk(file.module) if isinstance(node, cst.FunctionDef | cst.Lambda))
            node = next(node for node in nodes if file.span(getattr(node, "name", node)).line == entry["line"])
            defaults = {name: self._value(item) for name, item in entry["defaults"].items()}
            self._functions[number] = Function(
                entry["name"], node, file, _Globals(module, values), self._jit(entry), defaults
            )
            values.update((name, self._value(item)) for name, item in entry["globals"].items())
        return self._functions[number]

    def _jit(self, entry: Json) -> Jit | None:
        if (options := entry["options"]) is None:
            return None
        listed = (list(map(self._value, signature)) for signature in entry["signatures"])
        signatures = tuple(Signature(tuple(parameters), result) for result, *parameters in listed)
        return Jit(**options | {"signatures": signatures, "unsupported": tuple(options["unsupported"])})


class _Globals(Namespace):
    """The run's values, with the place and the comment that the script gives them."""

    def __init__(self, module: Scope | None, values: Mapping[str, Any]) -> None:
        self._module, self._values = module, values

    def find(self, name: str, used_at: Span) -> Found | None:
        if name not in self._values:
            return Found(Symbol(f"builtins.{name}")) if name in libraries.BUILTINS else None
        if self._module and name in self._module.project.defines:
            return Found(self._module.project.defines[name])
        if self._module and (bindings := self._module.bindings.get(name)):
            return Found(self._values[name], self._module.file.span(bindings[-1].statement), bindings[-1].comment)
        return Found(self._values[name])


def _identity(kernel: KernelObject) -> str:
    return described(replace(kernel, reduce_dims=False) if isinstance(kernel, Elementwise) else kernel)


def _relative(path: Path, script: Path) -> str:
    return Path(os.path.relpath(path, script.parent)).as_posix()


def _digest(path: Path) -> str:
    """The same whichever line ends a checkout has."""
    try:
        return cache.digest(*path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines())[:16]
    except OSError:
        return ""
