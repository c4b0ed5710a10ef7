"""Reading and writing `NAME.launch.toml`."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, get_args

from transpile.core.diagnostics import Span, did_you_mean, reject
from transpile.core.limits import MAX_BLOCK, MAX_GRID, MAX_THREADS
from transpile.core.program import Dim3
from transpile.core.storage import read_toml, span_of_key, table_lines
from transpile.core.toml_keys import Schema, check_keys
from transpile.launches.description import Data, Distribution, Fill, Launch, Number

VERSION = 1

_NUMBER = (int, float)
_LAUNCH_KEYS: Schema = {
    "kernel": (str,),
    "grid": (int, list),
    "block": (int, list),
    "shared_mem": (int,),
    "seed": (int,),
    "rtol": _NUMBER,
    "atol": _NUMBER,
    "inputs": (str,),
    "expected": (str,),
    "recorded_on": (str,),
    "source": (str,),
    "args": (dict,),
}
DATA_KEYS: Schema = {
    "shape": (int, list),
    "fill": (str,),
    "low": _NUMBER,
    "high": _NUMBER,
    "values": (list,),
    "value": (*_NUMBER, bool, str, list),
    "file": (str,),
    "key": (str,),
    "dtype": (str,),
    "same_as": (str,),
    "null": (bool,),
}


def read_launches(path: Path) -> list[Launch]:
    if not path.exists():
        return []
    document = read_toml(path)
    top = _Table(path, 0, document, {"version": (int,), "launch": (list, dict)})
    if document.get("version", VERSION) != VERSION:
        top.reject("version", f"this transpile reads launch files of version {VERSION}", "upgrade transpile")
    headers = table_lines(path, "launch")
    entries = document.get("launch", [])
    if isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries):
        top.reject("launch", "`launch` must be a list of tables", "start each with a line `[[launch]]`")
    lines = headers if len(headers) == len(entries) else [0] * len(entries)
    return [_launch(_Table(path, line, entry, _LAUNCH_KEYS)) for line, entry in zip(lines, entries, strict=True)]


class _Table:
    """A TOML table whose keys and their types have been checked."""

    def __init__(self, path: Path, line: int, items: dict[str, Any], keys: Schema) -> None:
        self.path, self.line, self.items = path, line, items
        check_keys(items, keys, self.reject)

    def reject(self, key: str, message: str, hint: str = "") -> NoReturn:
        reject_key(Span(str(self.path), self.line), key, message, hint)

    def file(self, key: str) -> Path | None:
        return self.path.parent / self.items[key] if key in self.items else None

    def sizes(self, key: str, least: int) -> tuple[int, ...] | None:
        if key not in self.items:
            return None
        sizes = self.items[key] if isinstance(self.items[key], list) else [self.items[key]]
        if not all(type(size) is int and size >= least for size in sizes):
            self.reject(key, f"`{key}` must hold whole numbers of at least {least}")
        return tuple(sizes)

    def dimensions(self, key: str, limits: Dim3) -> Dim3 | None:
        if (sizes := self.sizes(key, 1)) is None:
            return None
        if not 1 <= len(sizes) <= 3:
            self.reject(key, f"`{key}` must have one, two or three sizes")
        x, y, z = (*sizes, 1, 1)[:3]
        if x > limits[0] or y > limits[1] or z > limits[2] or (key == "block" and x * y * z > MAX_THREADS):
            most = "1024 threads, and 64 along z" if key == "block" else " x ".join(map(str, limits))
            self.reject(key, f"a {key} of {x} x {y} x {z} is more than CUDA allows", f"the most is {most}")
        return x, y, z


def reject_key(launch: Span, key: str, message: str, hint: str = "") -> NoReturn:
    """Report a mistake at a key of the launch that starts at the given line."""
    found = span_of_key(Path(launch.file), key, launch.line) if launch.file else launch
    reject("E0901", found if found.line else launch, message, hint)


def _launch(table: _Table) -> Launch:
    items = table.items
    if "kernel" not in items:
        reject("E0901", Span(str(table.path), table.line), "this launch names no kernel", 'add `kernel = "NAME"`')
    for key in ("shared_mem", "seed", "rtol", "atol"):
        if not 0 <= items.get(key, 0) < math.inf:
            table.reject(key, f"`{key}` must be finite and not negative")
    for key, needed in (("expected", "inputs"), ("inputs", "grid"), ("inputs", "block")):
        if key in items and needed not in items:
            table.reject(key, f"a launch with `{key}` needs `{needed}` too")
    if "inputs" in items and "args" in items:
        table.reject("args", "`inputs` already gives every argument", "keep one of the two")
    return Launch(
        items["kernel"],
        table.dimensions("grid", MAX_GRID),
        table.dimensions("block", MAX_BLOCK),
        items.get("shared_mem"),
        dict(_arguments(table, "", items.get("args", {}))),
        items.get("seed", 0),
        items.get("rtol"),
        items.get("atol"),
        table.file("inputs"),
        table.file("expected"),
        items.get("recorded_on", ""),
        items.get("source", ""),
        Span(str(table.path), table.line),
    )


def _arguments(launch: _Table, prefix: str, items: dict[str, Any]) -> Iterator[tuple[str, Data]]:
    for key, value in items.items():
        if isinstance(value, dict) and not value.keys() & DATA_KEYS.keys():
            yield from _arguments(launch, f"{prefix}{key}.", value)
        elif isinstance(value, dict):
            yield prefix + key, _data(_Table(launch.path, launch.line, value, DATA_KEYS), key)
        else:
            yield prefix + key, Data(value=_value(launch, key, value))


def _data(table: _Table, name: str) -> Data:
    items = table.items
    contents = [key for key in ("fill", "value", "file", "same_as", "null") if key in items]
    if len(contents) > 1:
        table.reject(name, f"`{name}` has both `{contents[0]}` and `{contents[1]}`", "keep one of them")
    has_fill = bool(items.keys() & {"fill", "low", "high", "values"})
    if has_fill and contents not in ([], ["fill"]):
        table.reject(name, f"`low`, `high` and `values` describe a `fill`, but `{name}` has `{contents[0]}`")
    return Data(
        table.sizes("shape", 0),
        _fill(table, name) if has_fill else None,
        _value(table, name, items["value"]) if "value" in items else None,
        table.file("file"),
        items.get("key"),
        items.get("dtype"),
        items.get("same_as"),
        items.get("null", False),
    )


def _fill(table: _Table, name: str) -> Fill:
    items = table.items
    low, high, values = items.get("low"), items.get("high"), tuple(items.get("values", ()))
    kind = items.get("fill", "choice" if low is None and high is None else "uniform")
    if kind not in get_args(Distribution):
        table.reject(name, f"there is no fill `{kind}`", did_you_mean(kind, list(get_args(Distribution))))
    if not all(isinstance(value, _NUMBER) for value in values) or (kind == "choice" and not values):
        table.reject(name, f"`values` of `{name}` must list some numbers")
    if not all(math.isfinite(end) for end in (low, high) if end is not None):
        table.reject(name, f"`low` and `high` of `{name}` must be finite")
    if low is not None and (high is None or not low < high):
        table.reject(name, f"`{name}` needs a `high` above its `low`", "a range includes `low` and leaves out `high`")
    if low is None and high is not None and high <= 0:
        table.reject(name, f"`high` of `{name}` must be above 0, or have a `low` with it")
    if kind == "log" and not (low and high and abs(low) < high):
        table.reject(name, f"the `log` fill of `{name}` needs 0 < abs(low) < high")
    return Fill(kind, low, high, values)


def _value(table: _Table, name: str, value: Any) -> Number | tuple[Number, ...]:
    def numbers(item: Any) -> Iterator[Number]:
        if isinstance(item, list):
            for inner in item:
                yield from numbers(inner)
            return
        if isinstance(item, str) and "j" not in item:
            table.reject(
                name, f"the string `{item}` is not a number", 'write a number unquoted, a file as { file = "x.npy" }'
            )
        try:
            yield item if isinstance(item, _NUMBER) else complex(item)
        except (TypeError, ValueError):
            hint = 'write a complex number as "1+2j", and a file as { file = "x.npy" }'
            table.reject(name, f"`{item}` is not a number", hint)

    return tuple(numbers(value)) if isinstance(value, list) else next(numbers(value))


def format_launches(launches: Sequence[Launch], folder: Path) -> str:
    """`[[launch]]` tables for a file in `folder`."""

    def text(value: Any) -> str:
        if isinstance(value, Path):
            return text(Path(os.path.relpath(value, folder)).as_posix())
        if isinstance(value, str | bool):
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, tuple):
            return f"[{', '.join(map(text, value))}]"
        return text(repr(value)) if isinstance(value, complex) else repr(value)

    def assignments(items: Mapping[str, Any]) -> list[str]:
        return [f"{key} = {text(value)}" for key, value in items.items() if value is not None]

    def argument(name: str, data: Data) -> str:
        key = name if re.fullmatch(r"[A-Za-z0-9_]+", name) else text(name)
        if data == Data(value=data.value):
            return f"{key} = {text(data.value)}"
        items: dict[str, Any] = {"shape": data.shape, "dtype": data.dtype, "value": data.value, "file": data.file}
        items |= {"key": data.key, "same_as": data.same_as, "null": data.null or None}
        if fill := data.fill:
            items |= {"fill": fill.kind, "low": fill.low, "high": fill.high, "values": fill.values or None}
        return f"{key} = {{ {', '.join(assignments(items))} }}"

    tables = []
    for launch in launches:
        items = {key: getattr(launch, key) for key in _LAUNCH_KEYS if key != "args"}
        items |= {key: items[key] or None for key in ("seed", "recorded_on", "source")}
        arguments = [argument(name, data) for name, data in launch.args.items() if data != Data()]
        lines = ["[[launch]]", *assignments(items), *(["[launch.args]", *arguments] if arguments else [])]
        tables.append("".join(f"{line}\n" for line in lines))
    return "\n".join(tables)
