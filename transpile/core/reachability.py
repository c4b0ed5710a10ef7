"""Following the edges of a graph as far as they go."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def closure(start: Iterable[T], edges: Mapping[T, Iterable[T]]) -> set[T]:
    """The starting points, and all that can be reached from them."""
    reached: set[T] = set()
    pending = list(start)
    while pending:
        if (item := pending.pop()) not in reached:
            reached.add(item)
            pending += edges.get(item, ())
    return reached
