"""Describes the parameters of a Python kernel to the runtimes."""

from typing import Any

import numpy as np

from transpile.core.program import DataField, DataType
from transpile.frontends.python import types as t


def data_type(type_: t.Type, *, const: bool = False) -> DataType:
    """A tuple is a struct, and a value that is compiled in is `void`: the host passes something, and it is ignored."""
    match type_:
        case t.Number() | t.Record():
            return _from_numpy(type_.numpy, str(type_))
        case t.Array(element, rank, layout):
            held = data_type(element)
            return DataType("ndarray", 8, 8, str(type_), element=held, count=rank, const=const, order=layout)
        case t.Tuple():
            return _from_numpy(tuple_dtype(type_), str(type_))
        case t.Known() | t.Optional():
            return DataType("void", 0, 1, str(type_))


def tuple_dtype(type_: t.Tuple) -> np.dtype[Any]:
    """The struct in which a tuple of numbers is passed. Raises TypeError for any other tuple."""
    if not type_.items:
        raise TypeError("a tuple argument may not be empty")

    def dtype_of(item: t.Type) -> np.dtype[Any]:
        if not isinstance(item, t.Number | t.Tuple):
            raise TypeError(f"a tuple argument may hold only numbers, not {item}")
        return tuple_dtype(item) if isinstance(item, t.Tuple) else item.numpy

    return np.dtype(list(zip(item_names(type_), map(dtype_of, type_.items), strict=True)), align=True)


def item_names(type_: t.Tuple) -> tuple[str, ...]:
    return type_.names or tuple(f"item{position}" for position in range(len(type_.items)))


def _from_numpy(dtype: np.dtype[Any], name: str = "") -> DataType:
    if dtype.subdtype:
        base, shape = dtype.subdtype
        inner = _from_numpy(np.dtype((base, shape[1:])) if shape[1:] else base)
        return DataType("array", dtype.itemsize, inner.align, element=inner, count=shape[0])
    if dtype.fields is not None:
        fields = tuple(DataField(key, entry[1], _from_numpy(entry[0])) for key, entry in dtype.fields.items())
        return DataType("struct", dtype.itemsize, dtype.alignment, name, fields)
    kinds: dict[str, Any] = {"b": "bool", "i": "int", "u": "uint", "f": "float", "c": "complex"}
    return DataType(kinds[dtype.kind], dtype.itemsize, dtype.alignment, dtype.name)
