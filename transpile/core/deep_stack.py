"""Room to recurse, and a refusal where even that runs out."""

import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from transpile.core.diagnostics import Diagnostic, Refused, Span

T = TypeVar("T")

# Generated kernels have expressions of thousands of terms, and clang, the front ends and the passes all recurse.
STACK_BYTES = 255 << 20
MAX_DEPTH = 200_000
_starting = threading.Lock()
"""The size of a new thread's stack is one setting for the whole process."""


def _with_room(work: Callable[[], T]) -> T:
    """CPython keeps frames in chunks of 16 KB, and maps and unmaps one for each call that crosses a chunk's end.

    That was a tenth of a large port's time. A frame of just over 1 MB gets a chunk of 2 MB, and the calls the rest.
    """
    return work()


_with_room.__code__ = _with_room.__code__.replace(co_stacksize=1 << 17)


class Task(threading.Thread, Generic[T]):
    """Runs `work` at once, where it can recurse as deeply as any reasonable source needs."""

    def __init__(self, work: Callable[[], T]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self._error: BaseException | None = None
        sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_DEPTH))
        with _starting:
            usual = threading.stack_size(STACK_BYTES)
            try:
                self.start()
            finally:
                threading.stack_size(usual)

    def run(self) -> None:
        try:
            self._result = _with_room(self._work)
        except BaseException as error:
            self._error = error

    def has_ended(self, within_seconds: float) -> bool:
        self.join(within_seconds)
        return not self.is_alive()

    def result(self) -> T:
        self.join()
        if self._error:
            raise self._error
        return self._result


def with_deep_stack(work: Callable[[], T], path: Path) -> T:
    try:
        return Task(work).result()
    except RecursionError:
        hint = "split the longest expression into several statements"
        raise Refused(Diagnostic("E0010", Span(str(path)), "the code is nested too deeply", hint)) from None
