"""`@frozen`: a dataclass with slots whose fields are never assigned, which mypy enforces.

`dataclass(frozen=True)` compiles six methods for each class. For all of ours that adds a fifth to a small port's time,
and makes it slower than nvcc. Here nothing is compiled for most classes.
"""

from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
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
    state, compared = _getter(names), _getter([each.name for each in members if each.compare])

    def restore(self: T, values: tuple[Any, ...]) -> None:
        for name, value in zip(names, values, strict=True):
            setattr(self, name, value)

    def equals(self: T, other: object) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    methods: dict[str, Any] = {"__eq__": equals, "__hash__": lambda self: hash(compared(self)), "__repr__": _show}
    methods |= {"__getstate__": lambda self: state(self), "__setstate__": restore}
    if not does_more:
        methods["__init__"] = _constructor(kind.__qualname__, members)
    for name in methods.keys() - own:
        setattr(kind, name, methods[name])
    return kind


def _constructor(owner: str, members: Sequence[Field[Any]]) -> FunctionType:
    """One that only stores its arguments. Those of as many fields differ in nothing but their names."""
    placed, named = ([each for each in members if each.kw_only == wanted] for wanted in (False, True))
    names = tuple(each.name for each in (*placed, *named))
    code = _storing(len(names)).replace(
        co_argcount=1 + len(placed),
        co_kwonlyargcount=len(named),
        co_varnames=("self", *names),
        co_names=names,
        co_qualname=f"{owner}.__init__",
    )
    made = FunctionType(code, {}, argdefs=tuple(each.default for each in placed if each.default is not MISSING))
    made.__kwdefaults__ = {each.name: each.default for each in named if each.default is not MISSING}
    return made


@cache
def _storing(count: int) -> CodeType:
    names = [f"field{index}" for index in range(count)]
    stores = "; ".join(f"self.{name} = {name}" for name in names)
    module = compile(f"def __init__(self, {', '.join(names)}): {stores or 'pass'}", "<frozen>", "exec")
    return next(each for each in module.co_consts if isinstance(each, CodeType))


def _getter(names: Sequence[str]) -> Callable[[Any], tuple[Any, ...]]:
    """`attrgetter` gives a tuple only for two names or more."""
    if len(names) > 1:
        return attrgetter(*names)
    return (lambda self: (getattr(self, names[0]),)) if names else lambda self: ()


def _show(self: Any) -> str:
    shown = ", ".join(f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({shown})"
