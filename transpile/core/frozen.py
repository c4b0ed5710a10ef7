"""`@frozen`: a frozen dataclass with slots that costs little to define.

`dataclass` compiles six methods for each class, which for all of ours takes a fifth of the time that a small port does.
Here the methods are closures, and classes with as many fields share the compiled code of their constructors.
"""

from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from functools import cache
from operator import attrgetter
from types import CodeType, FunctionType
from typing import Any, NoReturn, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(declared: type[T]) -> type[T]:
    """As `dataclass(frozen=True, slots=True)`, but there is no `__post_init__`."""
    own = set(vars(declared))
    declared.__doc__ = declared.__doc__ or declared.__name__  # `dataclass` is slow to make one up
    declared.__init__ = lambda self: None  # type: ignore[method-assign]  # Python 3.14.1 fails on a class with none
    kind = dataclass(init=False, repr=False, eq=False, slots=True)(declared)
    members = fields(kind)  # type: ignore[arg-type]
    compared = _getter([each.name for each in members if each.compare])
    state = _getter([each.name for each in members])
    setters = [_setter(kind, each) for each in members]

    def equals(self: T, other: object) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    def restore(self: T, values: tuple[Any, ...]) -> None:
        for setter, value in zip(setters, values, strict=True):
            setter(self, value)

    methods = {
        "__init__": _constructor(kind, members),
        "__eq__": equals,
        "__hash__": lambda self: hash(compared(self)),
        "__repr__": _show,
        "__setattr__": _refuse_change,
        "__delattr__": _refuse_change,
        "__getstate__": lambda self: state(self),
        "__setstate__": restore,
    }
    for name in methods.keys() - own:
        setattr(kind, name, methods[name])
    return kind


def _getter(names: Sequence[str]) -> Callable[[Any], tuple[Any, ...]]:
    """`attrgetter` gives a tuple only for two names or more."""
    if len(names) > 1:
        return attrgetter(*names)
    return (lambda self: (getattr(self, names[0]),)) if names else lambda self: ()


def _setter(kind: type, member: Field[Any]) -> Callable[[Any, Any], None]:
    """Stores into the slot itself, past `__setattr__`."""
    store: Callable[[Any, Any], None] = getattr(kind, member.name).__set__
    if (make := member.default_factory) is MISSING:
        return store
    return lambda self, value: store(self, make() if value is MISSING else value)


def _constructor(kind: type, members: Sequence[Field[Any]]) -> FunctionType:
    positional = [each for each in members if each.init and not each.kw_only]
    keywords = {each.name if each.init else f"_{each.name}": each for each in members if each not in positional}
    code = _storing_code(len(members)).replace(
        co_qualname=f"{kind.__qualname__}.__init__",
        co_varnames=("self", *(each.name for each in positional), *keywords),
        co_argcount=1 + len(positional),
        co_kwonlyargcount=len(keywords),
    )
    setters = {f"set{n}": _setter(kind, each) for n, each in enumerate((*positional, *keywords.values()))}
    function = FunctionType(code, setters, argdefs=tuple(each.default for each in positional if _is_optional(each)))
    function.__kwdefaults__ = {name: each.default for name, each in keywords.items() if _is_optional(each)}
    return function


@cache
def _storing_code(count: int) -> CodeType:
    """Of a function that hands each of its arguments to the global `set0`, `set1` and so on."""
    parameters = "".join(f", value{n}" for n in range(count))
    body = "".join(f"set{n}(self, value{n}); " for n in range(count))
    scope: dict[str, FunctionType] = {}
    exec(f"def __init__(self{parameters}): {body}return", scope)
    return scope["__init__"].__code__


def _is_optional(member: Field[Any]) -> bool:
    return member.default is not MISSING or member.default_factory is not MISSING


def _show(self: Any) -> str:
    shown = ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({shown})"


def _refuse_change(self: object, name: str, *value: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change `{name}` of a {type(self).__name__}")
