"""Lets the stages of a long port say how far they are, to whoever listens."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

SECONDS_BETWEEN = 5.0
_listeners: list[Callable[[str], None]] = []
_stages: list[str] = []
"""Those under way. Only the outermost is reported."""


def tracked(items: Sequence[T], what: str) -> Iterable[T]:
    """The items, each reported as it is begun: `kernel 3 of 40`."""
    if not _listeners or _stages:
        yield from items
        return
    _stages.append(what)
    try:
        for done, item in enumerate(items):
            _listeners[-1](f"{what} {done + 1:,} of {len(items):,}")
            yield item
    finally:
        _stages.clear()


@contextmanager
def listening(tell: Callable[[str], None]) -> Iterator[None]:
    """`tell` hears nothing of work that is soon done, and otherwise one report every few seconds."""
    due = time.monotonic() + SECONDS_BETWEEN

    def listener(report: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            tell(report)
            due = time.monotonic() + SECONDS_BETWEEN

    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
