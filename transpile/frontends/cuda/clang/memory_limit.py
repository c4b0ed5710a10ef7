"""Stops a parse whose macros or templates multiply without end. Clang has no limit of its own, and no way to cancel.

So the parse has a thread of its own. One that grows too large is denied memory, and sleeps for good in the handler of
the signal by which clang then gives up. There it holds no lock of the allocator's. Clang's own recovery is no use:
it destroys a half-built tree, which may crash.
"""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from transpile.core.deep_stack import Task

T = TypeVar("T")

MAX_BYTES = 768 << 20
BYTES_PER_SOURCE_BYTE = 64
"""More, for a file that is large itself."""
_MIN_SECONDS = 1.5
"""Of the parse's own processor time. Before that, it is another thread that took the memory."""
_PERIOD = 0.1
_SIGACTION_BYTES = 256
_stopping = threading.Lock()


def within(limit: int, parse: Callable[[], T]) -> T:
    """Raises `MemoryError` if the process grows by more than `limit` bytes meanwhile. Only Linux enforces it."""
    if sys.platform != "linux":
        return parse()

    def undisturbed() -> T:
        faults = {signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP}
        signal.pthread_sigmask(signal.SIG_BLOCK, set(signal.Signals) - faults)  # Any other would end the sleep.
        return parse()

    most_bytes = _resident_bytes() + limit
    task = Task(undisturbed)
    while not task.has_ended(_PERIOD):
        if _resident_bytes() > most_bytes and _status(task)[1] > _MIN_SECONDS:
            _stop(task)
            raise MemoryError
    return task.result()


def _resident_bytes() -> int:
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


def _status(thread: threading.Thread) -> tuple[bool, float]:
    """Whether it sleeps or has ended, and the processor time that it has taken."""
    try:
        fields = Path(f"/proc/self/task/{thread.native_id}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return not thread.is_alive(), 0
    return fields[0] == b"S", (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _stop(thread: threading.Thread) -> None:
    import resource

    libc, usual = ctypes.CDLL(None), resource.getrlimit(resource.RLIMIT_AS)
    with _stopping, ExitStack() as undo, Path(os.devnull).open("wb") as nowhere:
        with suppress(OSError):  # Clang reports the failure, at length.
            undo.callback(os.close, stderr := os.dup(2))
            undo.callback(os.dup2, stderr, 2)
            os.dup2(nowhere.fileno(), 2)
        for number in (signal.SIGABRT, signal.SIGSEGV):
            libc.sigaction(number, None, before := ctypes.create_string_buffer(_SIGACTION_BYTES))
            undo.callback(libc.sigaction, number, before, None)
            libc.signal(number, libc.pause)
        undo.callback(resource.setrlimit, resource.RLIMIT_AS, usual)
        resource.setrlimit(resource.RLIMIT_AS, (0, usual[1]))
        earlier = now = False, 0.0
        while not now[0] or now != earlier:
            with suppress(MemoryError):
                time.sleep(_PERIOD)
                earlier, now = now, _status(thread)
