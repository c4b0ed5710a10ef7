"""Built files in the cache, each remembered for as long as the files that it was made from stay the same."""

import contextlib
import os
import pickle
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from transpile.core import cache
from transpile.core.diagnostics import Span, reject
from transpile.core.storage import cache_folder

T = TypeVar("T")

MAX_BYTES = 1 << 30
_ENVIRONMENT = ("CXX", "PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "SDKROOT")
"""The variables that change what a compiler does."""
_Stamp = tuple[int, int, int] | None


class Artifact(NamedTuple, Generic[T]):
    path: Path
    dependencies: tuple[str, ...]
    facts: T


def folder() -> Path:
    path = cache_folder().absolute() / "programs"
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        reject(
            "E0006", Span(str(path)), f"cannot make this folder: {error.strerror}", "set `TRANSPILE_CACHE` to another"
        )
    return path


def key_for(*inputs: object) -> str:
    """For a build in this folder and environment, by this transpile."""
    return cache.digest(cache.tool_stamp(), str(Path.cwd()), repr([*map(os.environ.get, _ENVIRONMENT)]), repr(inputs))


def find(key: str) -> Artifact[T] | None:
    if not (record := cache.get(key)):
        return None
    name, stamps, facts = pickle.loads(record)
    if any(_stamp(file) != stamp for file, stamp in stamps.items()) or not _touch(path := folder() / name):
        return None
    return Artifact(path, tuple(stamps), facts)


def remembered(key: str, make: Callable[[], Artifact[T]]) -> Artifact[T]:
    found: Artifact[T] | None = find(key)
    if found:
        return found
    started = time.time_ns()
    made = make()
    stamps = {file: _stamp(file) for file in made.dependencies}
    # A file that was saved during the build may not be what was built.
    if all(stamp is None or stamp[2] < started for stamp in stamps.values()):
        cache.put(key, pickle.dumps((made.path.name, stamps, made.facts)))
    return made


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    """The file of a name that stands for its contents. `make` writes it at another path."""
    path = folder() / name
    if not _touch(path):
        partial = path.with_name(f".{os.urandom(8).hex()}.{name}")
        try:
            make(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        cache.trim(path.parent, MAX_BYTES, least_size=64 << 10)
    return path


@contextlib.contextmanager
def one_at_a_time(name: str) -> Iterator[None]:
    """So that the jobs of `make -j` wait for a slow file, and do not each make it."""
    import fcntl

    with (folder() / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def fresh_name(suffix: str = "") -> str:
    return os.urandom(16).hex() + suffix


def _touch(path: Path) -> bool:
    try:
        os.utime(path)
    except OSError:
        return path.exists()
    return True


def _stamp(file: str) -> _Stamp:
    try:
        status = os.stat(file)  # noqa: PTH116 (making a `Path` costs more than this)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
