"""`@frozen`: a dataclass with slots whose fields are never assigned, which mypy enforces.

`dataclass(frozen=True)` compiles six methods for each class. For all of ours that adds a fifth to a small port's time,
and makes it slower than nvcc. Here nothing is compiled for most classes.

A base class may name slots of its own in `__caches__`. Each instance, a copy too, starts with None in them.
"""

from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
from itertools import zip_longest
from operator import attrgetter
from types import CodeType, FunctionType
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(declared: type[T]) -> type[T]:
    own = set(vars(declared))
    declared.__doc__ = declared.__doc__ or declared.__name__  # `dataclass` is slow to make one up
    declarations = (*vars(declared).values(), *getattr(declared, "__dataclass_fields__", {}).values())
    does_more = hasattr(declared, "__post_init__") or any(
        isinstance(each, Field) and not (each.init and each.default_factory is MISSING) for each in declarations
    )
    kind = dataclass(init=does_more, repr=False, eq=False, slots=True)(declared)
    members = fields(kind)  # type: ignore[arg-type]
    names = [each.name for each in members]
    caches = getattr(kind, "__caches__", ())
    assert not (caches and does_more)
    state, compared = tuple_getter(names), tuple_getter([each.name for each in members if each.compare])

    def restore(self: T, values: tuple[Any, ...]) -> None:
        for name, value in zip_longest((*names, *caches), values):
            setattr(self, name, value)

    def equals(self: T, other: object) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    methods: dict[str, Any] = {"__eq__": equals, "__hash__": lambda self: hash(compared(self)), "__repr__": _show}
    methods |= {"__getstate__": lambda self: state(self), "__setstate__": restore}
    if not does_more:
        methods["__init__"] = _constructor(kind.__qualname__, members, caches)
    for name in methods.keys() - own:
        setattr(kind, name, methods[name])
    return kind


def _constructor(owner: str, members: Sequence[Field[Any]], caches: tuple[str, ...]) -> FunctionType:
    """One that only stores its arguments. Those of as many fields differ in nothing but their names."""
    placed, named = ([each for each in members if each.kw_only == wanted] for wanted in (False, True))
    names = tuple(each.name for each in (*placed, *named))
    code = _storing(len(names), len(caches)).replace(
        co_argcount=1 + len(placed),
        co_kwonlyargcount=len(named),
        co_varnames=("self", *names),
        co_names=(*names, *caches),
        co_qualname=f"{owner}.__init__",
    )
    made = FunctionType(code, {}, argdefs=tuple(each.default for each in placed if each.default is not MISSING))
    made.__kwdefaults__ = {each.name: each.default for each in named if each.default is not MISSING}
    return made


@cache
def _storing(count: int, caches: int) -> CodeType:
    names = [f"field{index}" for index in range(count)]
    stores = "; ".join(
        [*(f"self.{name} = {name}" for name in names), *(f"self.cache{n} = None" for n in range(caches))]
    )
    module = compile(f"def __init__(self, {', '.join(names)}): {stores or 'pass'}", "<frozen>", "exec")
    return next(each for each in module.co_consts if isinstance(each, CodeType))


def tuple_getter(names: Sequence[str]) -> Callable[[Any], tuple[Any, ...]]:
    """`attrgetter` gives a tuple only for two names or more."""
    if len(names) > 1:
        return attrgetter(*names)
    only = "".join(names)
    return (lambda self: (getattr(self, only),)) if names else lambda self: ()


def _show(self: Any) -> str:
    shown = ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({shown})"
