"""A child process that runs kernels, so that a crash or an endless loop costs one launch and nothing else.

The child holds nothing that cannot be made again: buffers live in the parent and are lent to it for each launch.
"""

import atexit
import contextlib
import ctypes
import itertools
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

from transpile.core.diagnostics import Error
from transpile.runtimes.staging import Staging

MAX_RESIDENTS = 200
"""A child is replaced after making this many objects, since it cannot unload their code."""
HAS_PROCESSOR_LIMIT = hasattr(signal, "setitimer")

_START = "import sys; sys.path[:] = sys.argv[2:]; from transpile.runtimes.worker import serve; serve(sys.argv[1])"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _KEPT_BYTES = -1, -3, 1 << 30
_tokens = itertools.count()


class WorkerLost(Exception):
    """The child died. The text says how."""


class WorkerTimedOut(WorkerLost):
    pass


class _Child:
    def __init__(self, descriptors: Sequence[int]) -> None:
        self.parent = os.getpid()
        self.staging = Staging.create()
        self.residents: set[int] = set()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the child)
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, self.staging.name, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            pass_fds=(*self.staging.descriptors, *descriptors),
            start_new_session=True,
        )
        self.replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=_forward, args=(self.process.stdout, self.replies), daemon=True).start()

    def ask(self, request: object, timeout: float | None) -> Any:
        assert self.process.stdin
        with contextlib.suppress(OSError):  # A dead child is noticed below.
            _send(self.process.stdin, request)
        try:
            reply = self.replies.get(timeout=timeout)
        except queue.Empty:
            raise WorkerTimedOut from None
        if reply is None and HAS_PROCESSOR_LIMIT and self.process.wait() == -signal.SIGPROF:
            raise WorkerTimedOut
        if reply is None:
            raise WorkerLost(self._cause_of_death())
        return reply

    def _cause_of_death(self) -> str:
        status = self.process.wait()
        cause = (signal.strsignal(-status) if status < 0 else None) or f"exit status {status:#x}"
        self.log.seek(0)
        last_words = self.log.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([cause, *last_words])

    def close(self) -> None:
        assert self.process.stdin
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        self.log.close()
        self.staging.close()


class Worker:
    """Starts its child when first needed, and again after losing it. Hold `lock` from staging to reply."""

    def __init__(self, descriptors: Sequence[int] = ()) -> None:
        """Each child inherits these open files."""
        self._descriptors = descriptors
        self.lock = threading.RLock()
        self._child: _Child | None = None
        atexit.register(self.stop)

    def start(self) -> _Child:
        with self.lock:
            if self._child is None or self._child.parent != os.getpid():
                self._child = _Child(self._descriptors)
            return self._child

    def stop(self) -> None:
        child, self._child = self._child, None
        if child and child.parent == os.getpid():
            child.close()

    def ask(self, request: object, timeout: float | None) -> Any:
        try:
            result, error = self.start().ask(request, timeout)
        except BaseException:
            self.stop()
            raise
        if error:
            raise error
        return result


class Remote:
    """An object in a worker's child, made there by `make(staging, *arguments)` and made again in the next child."""

    def __init__(self, worker: Worker, make: Callable[..., object], *arguments: object) -> None:
        self.worker, self._recipe, self._token = worker, (make, arguments), next(_tokens)

    def renew(self) -> None:
        self._token = next(_tokens)

    def prepare(self, timeout: float | None = None) -> Staging:
        """Make sure that the object exists, and return the memory that its process shares with this one."""
        child = self.worker.start()
        full = self._token not in child.residents and len(child.residents) >= MAX_RESIDENTS
        if full or child.process.poll() is not None:
            self.worker.stop()
            child = self.worker.start()
        if self._token not in child.residents:
            self.worker.ask((self._token, *self._recipe), timeout)
            child.residents.add(self._token)
        return child.staging

    def call(self, method: str, *arguments: object, timeout: float | None = None) -> Any:
        with self.worker.lock:
            self.prepare(timeout)
            return self.worker.ask((self._token, method, arguments), timeout)


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _forward(stream: IO[bytes], messages: "queue.SimpleQueue[Any]") -> None:
    with stream, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(stream))
    messages.put(None)


@contextlib.contextmanager
def processor_limit(seconds: float) -> Iterator[None]:
    """Ends a child that computes for longer, however busy the machine is. Its parent gets `WorkerTimedOut`."""
    if HAS_PROCESSOR_LIMIT:
        signal.setitimer(signal.ITIMER_PROF, min(seconds, 1e8))
    yield
    if HAS_PROCESSOR_LIMIT:
        signal.setitimer(signal.ITIMER_PROF, 0)


def keep_freed_memory() -> None:
    """Or glibc returns each launch's memory to the system, and the next launch waits to get it back."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_M_TRIM_THRESHOLD, _KEPT_BYTES)
        set_option(_M_MMAP_THRESHOLD, _KEPT_BYTES)


def serve(staging_name: str) -> None:
    """The child's main function."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    keep_freed_memory()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a driver prints must not end up among the replies.
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        try:
            _forward(sys.stdin.buffer, requests)
        finally:
            os._exit(1)  # The parent is gone, however it went, and a kernel may be looping on the main thread.

    threading.Thread(target=listen, daemon=True).start()
    staging = Staging(staging_name)
    residents: dict[int, object] = {}
    for token, action, arguments in iter(requests.get, None):
        try:
            if isinstance(action, str):
                _send(replies, (getattr(residents[token], action)(*arguments), None))
            else:
                residents[token] = action(staging, *arguments)
                _send(replies, (None, None))
        except Error as error:
            _send(replies, (None, error))
