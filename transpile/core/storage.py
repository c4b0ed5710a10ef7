"""Files on disk: our packaged data and cache folder, reads that fail clearly, and writes that are never half done."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from transpile.core.diagnostics import Span, reject
from transpile.core.paths import real

PACKAGE = Path(__file__).parent.parent


@cache
def data_folder(name: str) -> Path:
    """The packaged `rules` or `templates` folder."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parent / name


def cache_folder() -> Path:
    return Path(os.environ.get("TRANSPILE_CACHE") or _usual_cache_folder())


@cache
def _usual_cache_folder() -> str:
    import platformdirs

    return platformdirs.user_cache_dir("transpile", appauthor=False)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        reject("E0001", Span(str(path)), f"cannot read this file: {error.strerror}")


def read_text(path: Path) -> str:
    """A settings, launch or rules file, which is UTF-8."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        place = Span(str(path), error.object.count(b"\n", 0, error.start) + 1)
        reject("E0001", place, "this file is not UTF-8; it may be UTF-16 or Latin-1", "save it as UTF-8")


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        place = re.search(r" \(at line (\d+), column (\d+)\)", str(error))
        span = Span(str(path), *map(int, place.groups() if place else ()))
        reject("E0003", span, f"this is not TOML: {str(error).partition(' (at line')[0]}")
    except (RecursionError, ValueError):
        reject("E0003", Span(str(path)), "this TOML is nested too deeply, or has a number that is too long")


def span_of_key(path: Path, key: str, after: int = 0) -> Span:
    """Where a TOML file first sets a key, from line `after` on, for messages about it."""
    for number, line in list(enumerate(read_text(path).split("\n"), 1))[max(after - 1, 0) :]:
        if found := re.search(rf"""(?:^|[\s{{,.\["'])({re.escape(key)})["']?\s*[=\].]""", line.partition("#")[0]):
            return Span(str(path), number, found.start(1) + 1, len(key))
    return Span(str(path))


def table_lines(path: Path, name: str) -> list[int]:
    """The line of each `[[name]]` in a TOML file."""
    header = re.compile(rf"\s*\[\[\s*{re.escape(name)}\s*]]")
    return [number for number, line in enumerate(read_text(path).split("\n"), 1) if header.match(line)]


def write_atomically(path: Path, data: bytes) -> None:
    """Leave `path` with all of the new contents or all of the old, whatever else is running."""
    path = real(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, data: bytes) -> None:
    """Write one of the user's files, or to their pipe or device."""
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
        else:
            write_atomically(path, data)
    except OSError as error:
        reject("E0006", Span(str(path)), f"cannot write this file: {error.strerror}", "choose another place for it")


def _is_stream(path: Path) -> bool:
    """`/dev/stdout` is one even where it leads to a file, which others are writing too."""
    return path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")))


def require_replaceable(path: Path | None, *marks: str) -> None:
    """A report replaces only an earlier one, which has all the `marks` near its start."""
    old = read_bytes(path)[:400] if path and path.is_file() and not _is_stream(path) else b""
    if old and not all(mark.encode() in old for mark in marks):
        message = "this file exists and is not an earlier report, so it was not overwritten"
        reject("E0004", Span(str(path)), message, "name another file for the report, or delete this one")


def remove_file(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        reject("E0006", Span(str(path)), f"cannot remove this file: {error.strerror}", "delete it yourself")
