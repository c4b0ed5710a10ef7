"""Compilers that run in the background, on the cores that the main thread leaves free."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_pool = ThreadPoolExecutor(max(1, (os.cpu_count() or 1) - 1))
_unfinished: set[Future[Any]] = set()


def start(work: Callable[[], T]) -> Future[T]:
    """Work begins in the order given."""
    _unfinished.add(future := _pool.submit(work))
    future.add_done_callback(_unfinished.discard)
    return future


def is_busy() -> bool:
    return bool(_unfinished)


def cancel() -> None:
    """Drop what has not begun, which would otherwise keep the process from ending."""
    for future in _unfinished.copy():
        future.cancel()
