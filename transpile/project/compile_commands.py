"""Include folders and macros from a `compile_commands.json`."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from transpile.core.diagnostics import Span, reject
from transpile.core.paths import absolute
from transpile.core.storage import read_text
from transpile.project.settings import OptionValues

NAME = "compile_commands.json"

_FLAGS = {
    "-isystem": "includes",
    "-iquote": "includes",
    "--include-path": "includes",
    "--system-include": "includes",
    "-I": "includes",
    "--define-macro": "defines",
    "-D": "defines",
    "--undefine-macro": "undefines",
    "-U": "undefines",
    "--options-file": "file",
    "-optf": "file",
    "@": "file",
}


def find_compile_commands(root: Path) -> Path | None:
    return next((path for path in (root / NAME, root / "build" / NAME) if path.is_file()), None)


def read_compile_commands(path: Path) -> dict[Path, OptionValues]:
    """The options of each file, by its absolute path. The first command for a file counts."""
    found: dict[Path, OptionValues] = {}
    try:
        for entry in json.loads(read_text(path)):
            folder = path.parent / entry["directory"]
            file = absolute(folder / entry["file"])
            if file not in found:
                found[file] = _options(entry.get("arguments") or _split(entry["command"]), folder)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        hint = "it should be a JSON list whose entries have `directory`, `file`, and `command` or `arguments`"
        reject("E0003", Span(str(path), getattr(error, "lineno", 0)), f"cannot use these commands: {error}", hint)
    return found


def _split(command: str) -> list[str]:
    return shlex.split(command.replace("\\", "/") if os.name == "nt" else command)


def _flags(words: list[str], folder: Path, *, nested: bool = False) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for word in remaining:
        if flag := next((flag for flag in _FLAGS if word.startswith(flag)), None):
            value = word.removeprefix(flag).removeprefix("=") or next(remaining, "")
            if _FLAGS[flag] != "file":
                yield _FLAGS[flag], value
            elif not nested:  # CMake puts nvcc's include folders in such a file.
                yield from _flags(_split(read_text(folder / value)), folder, nested=True)


def _options(words: list[str], folder: Path) -> OptionValues:
    includes: list[Path] = []
    defines: dict[str, str] = {}
    for kind, value in _flags(words[1:], folder):
        if kind == "includes":
            includes += [absolute(folder / part) for part in value.split(",")]
        elif kind == "defines":
            defines[value.partition("=")[0]] = value
        else:
            defines.pop(value, None)
    # The toolkit's own headers need nvcc; ours stand in for them.
    includes = [include for include in includes if not any(include.glob("crt/host_defines.h"))]
    return {"includes": includes, "defines": list(defines.values())}
