"""Compilers that run in the background, one on each core."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_unfinished: set[Future[Any]] = set()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(2, os.cpu_count() or 1))


if hasattr(os, "register_at_fork"):  # A child has none of the pool's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_unfinished.clear)


def start(work: Callable[[], T]) -> Future[T]:
    """Work begins in the order given."""
    _unfinished.add(future := _pool().submit(work))
    future.add_done_callback(_unfinished.discard)
    return future


@contextmanager
def sparing_a_core() -> Iterator[None]:
    """For a caller whose own work is the more urgent."""
    done = threading.Event()
    _pool().submit(done.wait)
    try:
        yield
    finally:
        done.set()


def is_busy() -> bool:
    return bool(_unfinished)


def cancel() -> None:
    """Drop what has not begun, which would otherwise keep the process from ending."""
    for future in _unfinished.copy():
        future.cancel()
