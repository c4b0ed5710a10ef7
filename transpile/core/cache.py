"""A bounded cache in the user's cache folder that parallel runs can share.

An entry carries a digest of its contents, so a damaged one is a miss. The cache is never needed: where it cannot be
written, work is simply done again.
"""

import contextlib
import hashlib
import os
import pickle
import threading
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from transpile.core.storage import PACKAGE, cache_folder, data_folder, read_toml, write_atomically

T = TypeVar("T")

SHARDS = 256
"""Each is trimmed apart, which keeps the cost of a write small."""
MAX_BYTES = 2 << 30
MAX_FILES_BYTES = 512 << 20
_DIGEST_BYTES = 32
_making: "WeakValueDictionary[str, threading.Lock]" = WeakValueDictionary()


def digest(*parts: str | bytes) -> str:
    total = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="surrogateescape")
        total.update(len(data).to_bytes(8, "little") + data)
    return total.hexdigest()


@cache
def tool_stamp(*parts: str) -> str:
    """Changes whenever our own files do: those in the named folders of the repository, or else all of them.

    What our code makes holds the classes of `core`, so that folder counts with any other of the package.
    """
    if len(parts) != 1:
        return digest(*map(tool_stamp, parts or ("transpile", "rules", "templates")))
    top, _, inner = parts[0].partition("/")
    counts_core = top == "transpile" and inner.partition("/")[0] not in ("", "core")
    stamps = [tool_stamp("transpile/core")] if counts_core else []
    with os.scandir((PACKAGE if top == "transpile" else data_folder(top)) / inner) as entries:
        for entry in entries:
            if not entry.is_dir():
                status = entry.stat()
                stamps.append(f"{entry.name} {status.st_size} {status.st_mtime_ns}")
            elif entry.name != "__pycache__":  # Keys overlap, and this way each folder is listed once.
                stamps.append(tool_stamp(f"{parts[0]}/{entry.name}"))
    return digest("\n".join(sorted(stamps)))


def get(key: str) -> bytes | None:
    path = _path(key)
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):  # A cache that can only be read still serves.
        os.utime(path)
    data = stored[_DIGEST_BYTES:]
    return data if hashlib.sha256(data).digest() == stored[:_DIGEST_BYTES] else None


def put(key: str, data: bytes) -> None:
    with contextlib.suppress(OSError):
        write_atomically(_path(key), hashlib.sha256(data).digest() + data)
        trim(_path(key).parent, MAX_BYTES // SHARDS)


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    """The entry for a key from `digest`, made if it is missing and no other thread is making it."""
    with _making.setdefault(key, threading.Lock()):
        if (data := get(key)) is None:
            put(key, data := make())
    return data


def cached_object(key: str, make: Callable[[], T]) -> T:
    """`cached`, for anything that pickles."""
    found: T = pickle.loads(cached(key, lambda: pickle.dumps(make())))
    return found


def cached_file(key: str, make: Callable[[Path], bool]) -> Path | None:
    """An entry that another program must read from a file. `make` writes one, and says whether it could."""
    path = cache_folder() / "files" / key
    with contextlib.suppress(OSError):
        if get(key) == _checksum(path):
            with contextlib.suppress(OSError):
                os.utime(path)
            return path
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        if not make(partial):
            return None
        put(key, _checksum(partial))
        partial.replace(path)
    except OSError:
        return None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    trim(path.parent, MAX_FILES_BYTES)
    return path


def _checksum(path: Path) -> bytes:
    return zlib.crc32(path.read_bytes()).to_bytes(4, "little")


def cached_toml(path: Path) -> dict[str, Any]:
    """One of our own tables, which take longer to parse than a small file takes to port."""
    return cached_object(digest("toml", path.read_bytes()), lambda: read_toml(path))


def _path(key: str) -> Path:
    return cache_folder().joinpath("entries", key[:2], key[2:])


def trim(folder: Path, limit: int, least_size: int = 0) -> None:
    """Drop the files used longest ago, but never the newest. A `least_size` bounds their number too."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        files = sorted((entry for entry in entries if entry.is_file()), key=lambda entry: -entry.stat().st_mtime_ns)
        total = 0
        for entry in files[1:]:
            total += max(entry.stat().st_size, least_size)
            if total > limit:
                Path(entry).unlink(missing_ok=True)
