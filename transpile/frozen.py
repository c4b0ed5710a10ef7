"""`@frozen`: a frozen dataclass with slots that costs little to define.

`dataclass` compiles six methods for each class as it is defined, which for all of ours takes a fifth of the time that
a small port does. This compiles only the constructor, and only once that is called.
"""

from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, NoReturn, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(declared: type[T]) -> type[T]:
    """As `dataclass(frozen=True, slots=True)`, but there is no `__post_init__`."""
    declared.__doc__ = declared.__doc__ or declared.__name__  # `dataclass` is slow to make one up
    kind: Any = dataclass(init=False, repr=False, eq=False, slots=True)(declared)
    compared = _getter([each.name for each in fields(kind) if each.compare])
    setters = [getattr(kind, each.name).__set__ for each in fields(kind)]
    state = _getter([each.name for each in fields(kind)])

    def construct_first(self: T, /, *args: Any, **kwargs: Any) -> None:
        kind.__init__ = _constructor(kind)
        kind.__init__(self, *args, **kwargs)

    def equals(self: T, other: object) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    def restore(self: T, values: tuple[Any, ...]) -> None:
        for setter, value in zip(setters, values, strict=True):
            setter(self, value)

    methods = {
        "__init__": construct_first,
        "__eq__": equals,
        "__hash__": lambda self: hash(compared(self)),
        "__repr__": _show,
        "__setattr__": _refuse_change,
        "__delattr__": _refuse_change,
        "__getstate__": lambda self: state(self),
        "__setstate__": restore,
    }
    for name in methods.keys() - vars(declared).keys():
        setattr(kind, name, methods[name])
    made: type[T] = kind
    return made


def _getter(names: Sequence[str]) -> Callable[[Any], tuple[Any, ...]]:
    """`attrgetter` gives a tuple only for two names or more."""
    if len(names) > 1:
        return attrgetter(*names)
    return (lambda self: (getattr(self, names[0]),)) if names else lambda self: ()


def _constructor(kind: type[Any]) -> Any:
    scope: dict[str, Any] = {"MISSING": MISSING}
    positional: list[str] = []
    keywords: list[str] = []
    body = []
    for each in fields(kind):
        name = each.name
        scope |= {f"_set_{name}": getattr(kind, name).__set__, f"_field_{name}": each}
        parameter, value = _parameter_and_value(each)
        if each.init:
            (keywords if each.kw_only else positional).append(parameter)
        body.append(f"_set_{name}(self, {value})")
    parameters = ", ".join(["self", *positional, *(["*", *keywords] if keywords else [])])
    exec(f"def __init__({parameters}): {'; '.join(body) or 'pass'}", scope)
    scope["__init__"].__qualname__ = f"{kind.__qualname__}.__init__"
    return scope["__init__"]


def _parameter_and_value(each: Field[Any]) -> tuple[str, str]:
    """How the constructor's source takes a field, and what it stores there."""
    name = each.name
    if each.default_factory is not MISSING:
        fresh = f"_field_{name}.default_factory()"
        return f"{name}=MISSING", f"{fresh} if {name} is MISSING else {name}" if each.init else fresh
    default = f"_field_{name}.default"
    return name if each.default is MISSING else f"{name}={default}", name if each.init else default


def _show(self: Any) -> str:
    shown = ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({shown})"


def _refuse_change(self: object, name: str, *value: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change `{name}` of a {type(self).__name__}")
