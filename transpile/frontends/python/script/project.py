"""A script and the modules of the user's that it imports."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

from transpile.core.diagnostics import Span
from transpile.core.storage import read_bytes
from transpile.frontends.python import types as t
from transpile.frontends.python.foreign import is_library
from transpile.frontends.python.script import libraries, signatures, syntax
from transpile.frontends.python.script.objects import Found, Symbol
from transpile.frontends.python.script.scopes import Scope
from transpile.frontends.python.script.syntax import File
from transpile.options import Options


class Project:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.defines = dict(map(_define, options.defines))
        self.calls = itertools.count()
        self.modules: dict[Path, Scope] = {}

    def read(self, path: Path, data: bytes | None = None) -> Scope:
        key = path.resolve()
        if key not in self.modules:
            file = File(path, syntax.decode(path, read_bytes(path) if data is None else data))
            kind = _Package if path.name == "__init__.py" else Scope
            self.modules[key] = kind(self, file, file.module)
        return self.modules[key]

    def module(self, importer: Path, level: int, name: str) -> Any:
        """One of the user's modules, or else a library's name."""
        if level or not is_library(name):
            for root in self._roots(importer, level):
                place = root.joinpath(*name.split("."))
                if (place / "__init__.py").is_file():
                    return self.read(place / "__init__.py")
                if name and (single := place.with_name(f"{place.name}.py")).is_file():
                    return self.read(single)
                if level and place.is_dir():
                    return self.read(place / "__init__.py", b"")
        return libraries.symbol(name) if not level else Symbol("." * level + name)

    def _roots(self, importer: Path, level: int) -> list[Path]:
        folder = importer.parent
        if level:
            return [folder if level == 1 else folder.resolve().joinpath(*[".."] * (level - 1)).resolve()]
        top = folder.resolve()
        while (top / "__init__.py").is_file() and top != top.parent:
            top = top.parent
        return [folder, top, *self.options.includes, *filter(None, [self.options.root])]


class _Package(Scope):
    """Its submodules are attributes too."""

    def find(self, name: str, used_at: Span) -> Found | None:
        if found := super().find(name, used_at):
            return found
        inner = self.project.module(self.file.path, 1, name)
        return Found(inner) if isinstance(inner, Scope) else None


def _define(text: str) -> tuple[str, Any]:
    """The value is Python's, with NumPy's and Numba's names. Where it is no such expression, it is the text itself."""
    name, given, value = text.partition("=")
    try:
        found = signatures.evaluate(value, None) if given else True
    except TypeError:
        return name, value
    if isinstance(found, t.Record):
        return name, replace(found, name=name)
    return name, value if isinstance(found, Symbol) else found
