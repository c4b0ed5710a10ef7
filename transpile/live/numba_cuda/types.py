"""Numba's types and signatures. Numba's own objects are used where it is installed, and these where it is not."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from transpile.frontends.python import foreign
from transpile.frontends.python import types as t
from transpile.frontends.python.script import libraries


class Signature(NamedTuple):
    return_type: "Type | None"
    args: tuple["Type", ...]


@dataclass(frozen=True, repr=False)
class Type(foreign.TypeName):
    def __repr__(self) -> str:
        return str(self.type)

    @property
    def name(self) -> str:
        return str(self.type)

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy takes an object with this attribute for that dtype."""
        if not isinstance(self.type, t.Element):
            raise AttributeError(f"`{self}` is not the type of an element")
        return self.type.numpy

    def __getitem__(self, axes: Any) -> "Type":
        assert isinstance(self.type, t.Element)
        return Type(libraries.array_type(self.type, axes if isinstance(axes, tuple) else (axes,)))

    def __call__(self, *args: Any) -> Any:
        """A signature with this result, or a number converted."""
        return Signature(self, args) if all(isinstance(arg, Type) for arg in args) else self.dtype.type(*args)


def from_dtype(dtype: Any) -> Type:
    return Type(t.element_of(np.dtype(dtype)))


def typeof(value: Any) -> Type:
    return Type(t.type_of(value))


NAMES: dict[str, Any] = {
    **{name: Type(number) for name, number in libraries.NUMBERS.items()},
    **dict.fromkeys(("void", "none"), Type(t.NONE)),
    "Array": lambda dtype, ndim, layout, **_flags: Type(t.Array(dtype.type, ndim, layout)),
    "UniTuple": lambda dtype, count: Type(t.Tuple((dtype.type,) * count)),
    "Tuple": lambda items: Type(t.Tuple(tuple(item.type for item in items))),
}


def is_signature(value: Any) -> bool:
    return isinstance(value, str | tuple) or hasattr(value, "return_type")


def read_signature(given: Any) -> tuple[Any, ...]:
    """The result's type, or None where it is not given, and then the parameters' types."""
    if isinstance(given, str):
        given = eval(given, {"__builtins__": {}}, NAMES)  # As Numba does: the text is the program's own code.
    if hasattr(given, "return_type"):
        result, parameters = given.return_type, given.args
    else:
        result, parameters = None, given if isinstance(given, tuple) else (given,)
    return None if result is None else _own(result), *map(_own, parameters)


def _own(given: Any) -> t.Type:
    if (found := foreign.numba_type(given)) is None:
        raise TypeError(f"transpile does not provide the type `{given}` in a signature")
    return found
