"""Runs the user's program, and stops it early only while that can leave none of the user's files unfinished."""

import contextlib
import os
import signal
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from transpile.core.diagnostics import Span, reject
from transpile.core.storage import cache_folder

_POLL = 0.1
_LAST_LINES = 8


class Ending(NamedTuple):
    problem: str
    """Empty if it ended well, or had nothing more to show."""
    last_lines: list[str]


def supervise(
    words: Sequence[str], environment: dict[str, str], seconds: float, has_shown_all: Callable[[], bool]
) -> Ending:
    with tempfile.TemporaryFile() as log:
        started = os.fstat(log.fileno()).st_mtime_ns  # By the clock of files, which lags.
        try:
            process = subprocess.Popen(words, env=environment, stdout=log, stderr=log, start_new_session=True)
        except OSError as error:
            reject("E0001", Span(words[0]), f"cannot run this file: {error.strerror}")
        try:
            problem = _wait(process, seconds, has_shown_all, _UsersFiles(process.pid, words[1:], log, started))
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            process.wait()
        log.seek(max(log.seek(0, os.SEEK_END) - 2000, 0))
        return Ending(problem, log.read().decode(errors="replace").strip().splitlines()[-_LAST_LINES:])


def _wait(
    process: "subprocess.Popen[bytes]", seconds: float, has_shown_all: Callable[[], bool], files: "_UsersFiles"
) -> str:
    end, is_enough = time.monotonic() + seconds, False
    while process.poll() is None and not (is_enough := has_shown_all()) and time.monotonic() < end:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_POLL)
    if process.poll() is None and os.name == "posix":
        os.killpg(process.pid, signal.SIGSTOP)  # Or it could open a file after the search.
        if not (changed := next(files.changed(), None)):
            return "" if is_enough else f"was stopped after {seconds:g} s"
        os.killpg(process.pid, signal.SIGCONT)
        print(f"the program has begun to write {changed}, so it runs to its end", file=sys.stderr)
    status = process.wait()
    return f"exited with status {status}" if status > 0 else f"was ended by signal {-status}" if status else ""


class _UsersFiles:
    """Those in the working folder and in what the arguments name, and on Linux any that the program has open."""

    def __init__(self, process: int, arguments: Sequence[str], log: IO[bytes], started: int) -> None:
        self._process = process
        self._roots = [Path(), *(Path(word.rpartition("=")[2]) for word in arguments)]
        self._started = started
        self._ours = {(each.st_dev, each.st_ino) for each in map(os.fstat, (1, 2, log.fileno()))}

    def changed(self) -> Iterator[str]:
        yield from self._open_for_writing()
        for path in (path for root in self._roots for path in _tree(root)):
            with contextlib.suppress(OSError):
                if self._is_users(status := path.stat()) and status.st_mtime_ns > self._started:
                    yield str(path)

    def _open_for_writing(self) -> Iterator[str]:
        caches = cache_folder(), Path.home() / ".cache", Path("/dev")
        for descriptor in Path(f"/proc/{self._process}/fd").glob("*"):
            with contextlib.suppress(OSError):
                path, status = descriptor.readlink(), descriptor.stat()
                is_kept = status.st_nlink and self._is_users(status)
                is_scratch = path.parent.name.startswith("transpile-") or any(map(path.is_relative_to, caches))
                if descriptor.lstat().st_mode & stat.S_IWUSR and is_kept and not is_scratch:
                    yield str(path)

    def _is_users(self, status: os.stat_result) -> bool:
        return stat.S_ISREG(status.st_mode) and (status.st_dev, status.st_ino) not in self._ours


def _tree(root: Path) -> Iterator[Path]:
    """Without the folders in which tools keep caches."""
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__pycache__"))]
        yield from (Path(folder, name) for name in names)
    if not os.path.isdir(root):  # noqa: PTH112 (`Path` raises an error for an argument that is too long for a name)
        yield root
