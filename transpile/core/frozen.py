"""`@frozen`: a dataclass with slots whose fields are never assigned, which mypy enforces.

`dataclass(frozen=True)` compiles six methods for each class. For all of ours that adds a fifth to a small port's time,
and makes it slower than nvcc. Here only the constructor is compiled.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(declared: type[T]) -> type[T]:
    own = set(vars(declared))
    declared.__doc__ = declared.__doc__ or declared.__name__  # `dataclass` is slow to make one up
    kind = dataclass(repr=False, eq=False, slots=True)(declared)
    members = fields(kind)  # type: ignore[arg-type]
    names = [each.name for each in members]
    state, compared = _getter(names), _getter([each.name for each in members if each.compare])

    def restore(self: T, values: tuple[Any, ...]) -> None:
        for name, value in zip(names, values, strict=True):
            setattr(self, name, value)

    def equals(self: T, other: object) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    methods = {"__eq__": equals, "__hash__": lambda self: hash(compared(self)), "__repr__": _show}
    methods |= {"__getstate__": lambda self: state(self), "__setstate__": restore}
    for name in methods.keys() - own:
        setattr(kind, name, methods[name])
    return kind


def _getter(names: Sequence[str]) -> Callable[[Any], tuple[Any, ...]]:
    """`attrgetter` gives a tuple only for two names or more."""
    if len(names) > 1:
        return attrgetter(*names)
    return (lambda self: (getattr(self, names[0]),)) if names else lambda self: ()


def _show(self: Any) -> str:
    shown = ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({shown})"
