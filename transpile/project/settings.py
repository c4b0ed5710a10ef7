"""`transpile.toml`, or `[tool.transpile]` in `pyproject.toml`. Paths in it are relative to its folder."""

from collections.abc import Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from transpile.core.diagnostics import InputError, reject
from transpile.core.frozen import frozen
from transpile.core.paths import absolute
from transpile.core.storage import read_bytes, read_toml, span_of_key
from transpile.core.toml_keys import STRINGS, Schema, check_keys
from transpile.core.user_options import LIST_OPTIONS, PATH_OPTIONS, make_options, parse_targets
from transpile.options import TargetName

VERSION = 1

OptionValues = Mapping[str, Any]
"""Some of the fields of `Options`, by name."""

_OPTION_KEYS: Schema = {
    **dict.fromkeys((name.replace("_", "-") for name in LIST_OPTIONS), (STRINGS,)),
    **dict.fromkeys(("arch", "fp64", "std"), (str,)),
    **dict.fromkeys(("software-fp64", "fast-math", "overlap", "fmad"), (bool,)),
    **dict.fromkeys(("software-divide", "allow-locks", "status-buffer"), (bool,)),
    **dict.fromkeys(("flush-denormals", "keep-denormals"), (bool,)),
}
_KEYS: Schema = {
    **_OPTION_KEYS,
    **dict.fromkeys(("to", "exclude"), (STRINGS,)),
    **dict.fromkeys(("output", "compile-commands"), (str,)),
    "version": (int,),
    "files": (dict,),
}


@frozen
class Settings:
    folder: Path | None = None
    to: tuple[TargetName, ...] = ()
    output: Path | None = None
    exclude: tuple[str, ...] = ()
    compile_commands: Path | None = None
    options: OptionValues = field(default_factory=dict)
    files: Mapping[str, OptionValues] = field(default_factory=dict)
    """More options for the files that match a `.gitignore`-style pattern."""


def find_settings(start: Path) -> Settings:
    """The settings nearest above a file or folder, looking no further than its repository."""
    for folder in folders_above(start):
        if (path := folder / "transpile.toml").is_file():
            return _settings(path, read_toml(path))
        path = folder / "pyproject.toml"
        if path.is_file() and b"transpile" in read_bytes(path):
            match read_toml(path):
                case {"tool": {"transpile": table}}:
                    return _settings(path, table)
    return Settings()


def folders_above(start: Path) -> list[Path]:
    """A folder, or a file's folder, and its parents up to the top of the repository."""
    start = absolute(start)
    folders = [start, *start.parents] if start.is_dir() else list(start.parents)
    top = next((place for place, folder in enumerate(folders) if (folder / ".git").exists()), len(folders))
    return folders[: top + 1]


def combine(*layers: OptionValues) -> dict[str, Any]:
    """A later layer replaces single values and extends lists. Its macros count, and its folders come first."""
    combined: dict[str, Any] = {}
    for layer in layers:
        if defined := {define.partition("=")[0] for define in layer.get("defines", ())}:
            for name in {"defines", "undefines"} & combined.keys():
                combined[name] = tuple(each for each in combined[name] if each.partition("=")[0] not in defined)
        for name, value in layer.items():
            earlier = combined.get(name, ())
            if name == "includes":
                combined[name] = (*value, *earlier)
            elif name == "kernels":
                combined[name] = value
            else:
                combined[name] = (*earlier, *value) if name in LIST_OPTIONS else value
    return combined


def _settings(path: Path, table: Any) -> Settings:
    _check(path, "transpile", table, _KEYS)
    if table.get("version", VERSION) != VERSION:
        reject("E0003", span_of_key(path, "version"), "these settings are for a newer transpile", "upgrade transpile")
    for pattern, options in table.get("files", {}).items():
        _check(path, pattern, options, _OPTION_KEYS, span_of_key(path, pattern).line)
    folder = path.parent
    return Settings(
        folder,
        parse_targets(*table.get("to", ())),
        folder / table["output"] if "output" in table else None,
        tuple(table.get("exclude", ())),
        folder / table["compile-commands"] if "compile-commands" in table else None,
        _option_values(folder, table),
        {pattern: _option_values(folder, options) for pattern, options in table.get("files", {}).items()},
    )


def _check(path: Path, name: str, table: Any, keys: Schema, line: int = 0) -> None:
    if not isinstance(table, dict):
        reject("E0003", span_of_key(path, name), f"`{name}` must be a table")
    check_keys(table, keys, lambda key, message, hint: reject("E0003", span_of_key(path, key, line), message, hint))
    for key, value in table.items():
        try:
            parse_targets(*table["to"] if key == "to" else ())
            make_options(**_option_values(path.parent, {key: value}))
        except InputError as error:
            raise InputError(replace(error.diagnostics[0], code="E0003", span=span_of_key(path, key, line))) from None


def _option_values(folder: Path, table: Mapping[str, Any]) -> OptionValues:
    return {
        name: [folder / item for item in value] if name in PATH_OPTIONS else value
        for key, value in table.items()
        if key in _OPTION_KEYS and (name := key.replace("-", "_"))
    }
