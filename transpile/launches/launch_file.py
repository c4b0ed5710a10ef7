"""Reading and writing `NAME.launch.toml`."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, get_args

from transpile.core.diagnostics import Span, did_you_mean, reject
from transpile.core.limits import MAX_BLOCK, MAX_GRID, MAX_THREADS
from transpile.core.program import Dim3
from transpile.core.storage import read_toml, span_of_key, table_lines
from transpile.core.textures import Sampling
from transpile.core.toml_keys import Schema, check_keys
from transpile.launches.description import Data, Distribution, Fill, Launch, Number

VERSION = 1

MAX_AXES = 32
MAX_RUN = 1 << 26
"""Of a `permutation`, which is shuffled whole however few of its elements are used."""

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
    "captured": (bool,),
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
    "offset": (int,),
    "strides": (list,),
    "into": (str,),
    "sampling": (dict,),
}
_SAMPLING_KEYS: Schema = {
    **dict.fromkeys(("layout", "filter", "read"), (str,)),
    **dict.fromkeys(("normalized", "seamless"), (bool,)),
    "channels": (int,),
    "address": (str, list),
    "border": (list,),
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
        for key, value in items.items():
            self.require_64_bits(key, value)

    def require_64_bits(self, key: str, value: Any) -> None:
        for each in value if isinstance(value, list) else ():
            self.require_64_bits(key, each)
        if isinstance(value, int) and not -(1 << 63) <= value <= 1 << 64:
            self.reject(key, f"`{key}` has a whole number of more than 64 bits")

    def reject(self, key: str, message: str, hint: str = "") -> NoReturn:
        reject_key(Span(str(self.path), self.line), key, message, hint)

    def file(self, key: str) -> Path | None:
        return self.path.parent / self.items[key] if key in self.items else None

    def sizes(self, key: str, least: float) -> tuple[int, ...] | None:
        if key not in self.items:
            return None
        sizes = self.items[key] if isinstance(self.items[key], list) else [self.items[key]]
        if not all(type(size) is int and size >= least for size in sizes):
            bound = f" of at least {least}" if math.isfinite(least) else ""
            self.reject(key, f"`{key}` must hold whole numbers{bound}")
        if len(sizes) > MAX_AXES:
            self.reject(key, f"`{key}` has {len(sizes)} axes, and the most is {MAX_AXES}")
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
    args = dict(_arguments(table, "", items.get("args", {})))
    if "inputs" in items and any(data != data.layout for data in args.values()):
        hint = "beside it, `args` can have only `same_as`, `offset` and `strides`"
        table.reject("args", "`inputs` already gives every argument", hint)
    if "inputs" not in items and any(data.strides is not None for data in args.values()):
        table.reject("strides", "`strides` lays out an array of `inputs`, which this launch lacks")
    return Launch(
        items["kernel"],
        table.dimensions("grid", MAX_GRID),
        table.dimensions("block", MAX_BLOCK),
        items.get("shared_mem"),
        args,
        items.get("seed", 0),
        items.get("rtol"),
        items.get("atol"),
        table.file("inputs"),
        table.file("expected"),
        items.get("recorded_on", ""),
        items.get("source", ""),
        Span(str(table.path), table.line),
        items.get("captured", False),
    )


def _arguments(launch: _Table, prefix: str, items: dict[str, Any]) -> Iterator[tuple[str, Data]]:
    for key, value in items.items():
        if isinstance(value, dict) and not _describes_data(value):
            yield from _arguments(launch, f"{prefix}{key}.", value)
        elif isinstance(value, dict):
            yield prefix + key, _data(_Table(launch.path, launch.line, value, DATA_KEYS), key)
        else:
            launch.require_64_bits(key, value)
            yield prefix + key, Data(value=_value(launch, key, value))


def _describes_data(table: dict[str, Any]) -> bool:
    """Or else a struct's fields. Those are often called `offset` or `strides`, so these keys alone decide nothing."""
    is_pointer = isinstance(table.get("into"), str)
    return is_pointer or bool(table.keys() & DATA_KEYS.keys() - {"offset", "strides", "into", "sampling"})


def _data(table: _Table, name: str) -> Data:
    items = table.items
    contents = [key for key in ("fill", "value", "file", "same_as") if key in items] + ["null"] * items.get("null", 0)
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
        items.get("offset", 0),
        table.sizes("strides", -math.inf),
        items.get("into"),
        _sampling(_Table(table.path, table.line, items["sampling"], _SAMPLING_KEYS)) if "sampling" in items else None,
    )


def _sampling(table: _Table) -> Sampling:
    lists = {key: value if isinstance(value, list) else [value] for key, value in table.items.items()}
    tuples: dict[str, Any] = {key: tuple(lists[key]) for key in ("address", "border") if key in lists}
    sampling = Sampling(**table.items | tuples)
    if mistake := sampling.mistake:
        table.reject("sampling", mistake)
    return sampling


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
    if kind == "permutation" and high and high > MAX_RUN:
        table.reject(name, f"`high` of the `permutation` of `{name}` can be {MAX_RUN:,} at most")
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
    import tomlkit

    def plain(value: Any) -> Any:
        if isinstance(value, Path):
            return Path(os.path.relpath(value, folder)).as_posix()
        if isinstance(value, tuple):
            return list(map(plain, value))
        return repr(value) if isinstance(value, complex) else value

    def present(items: Mapping[str, Any]) -> dict[str, Any]:
        return {key: plain(value) for key, value in items.items() if value is not None}

    def argument(data: Data) -> Any:
        if data == Data(value=data.value):
            return plain(data.value)
        items = {key: getattr(data, key) for key in ("shape", "dtype", "value", "file", "key", "same_as", "into")}
        items |= {"null": data.null or None, "offset": data.offset or None, "strides": data.strides}
        if fill := data.fill:
            items |= {"fill": fill.kind, "low": fill.low, "high": fill.high, "values": fill.values or None}
        if sampling := data.sampling:
            settings = {key: getattr(sampling, key) for key in _SAMPLING_KEYS}
            items["sampling"] = tomlkit.inline_table()
            items["sampling"].update({key: plain(v) for key, v in settings.items() if v != getattr(Sampling(), key)})
        table = tomlkit.inline_table()
        table.update(present(items))
        if not _describes_data(table):
            table["null"] = False
        return table

    tables = []
    for launch in launches:
        items = {key: getattr(launch, key) for key in _LAUNCH_KEYS if key != "args"}
        items |= {key: items[key] or None for key in ("seed", "recorded_on", "source", "captured")}
        arguments = tomlkit.table()
        arguments.update({name: argument(data) for name, data in launch.args.items() if data != Data()})
        tables.append(tomlkit.dumps({"launch": [present(items | {"args": arguments or None})]}))
    return "\n".join(tables)
