"""Stops a parse whose macros or templates multiply without end. Clang has no limit of its own, and no way to cancel.

It does survive an allocation that fails. So a parse that has grown too large is denied memory until it returns.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

MAX_BYTES = 768 << 20
BYTES_PER_SOURCE_BYTE = 64
"""More, for a file that is large itself."""
_MIN_SECONDS = 1.5
"""Of the parse's own processor time. Before that, it is another thread that took the memory."""
_PERIOD = 0.1


@contextmanager
def memory_limit(limit: int) -> Iterator[threading.Event]:
    """For what this thread does meanwhile. The event tells whether it passed the limit. Only Linux enforces it."""
    passed, done = threading.Event(), threading.Event()
    if sys.platform != "linux":
        yield passed
        return
    clock = time.pthread_getcpuclockid(threading.get_ident())
    most_bytes, least_seconds = _resident_bytes() + limit, time.clock_gettime(clock) + _MIN_SECONDS

    def watch() -> None:
        while not done.wait(_PERIOD):
            if time.clock_gettime(clock) > least_seconds and _resident_bytes() > most_bytes:
                passed.set()
                _deny_memory(until=done)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield passed
    finally:
        done.set()
        watcher.join()


def _resident_bytes() -> int:
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


def _deny_memory(until: threading.Event) -> None:
    import resource

    usual = resource.getrlimit(resource.RLIMIT_AS)
    with ExitStack() as undo, Path(os.devnull).open("wb") as nowhere:
        with suppress(OSError):  # libclang reports the failure as a crash, at length.
            undo.callback(os.close, stderr := os.dup(2))
            undo.callback(os.dup2, stderr, 2)
            os.dup2(nowhere.fileno(), 2)
        undo.callback(resource.setrlimit, resource.RLIMIT_AS, usual)
        resource.setrlimit(resource.RLIMIT_AS, (0, usual[1]))
        until.wait()
