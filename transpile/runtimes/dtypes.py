"""NumPy's view of a parameter's type."""

from functools import cache
from typing import Any

import numpy as np

from transpile.core.program import DataType

_NUMBERS = {"bool": "b", "int": "i", "uint": "u", "float": "f", "complex": "c", "bfloat": "u", "pointer": "u"}


@cache
def dtype_of(type_: DataType) -> np.dtype[Any]:
    """Laid out byte for byte as the type is. A bfloat16 or a pointer is its bits, and `void` is a byte."""
    if type_.kind in _NUMBERS and (type_.size <= 8 or type_.kind == "complex"):
        return np.dtype(f"{_NUMBERS[type_.kind]}{type_.size}")
    if type_.kind == "array" and type_.element:
        item = dtype_of(type_.element)
        return np.dtype((item.base, (type_.count, *item.shape)))
    if type_.kind in ("struct", "union"):
        return np.dtype(
            {
                "names": [field.name or f"_{number}" for number, field in enumerate(type_.fields)],
                "formats": [dtype_of(field.type) for field in type_.fields],
                "offsets": [field.offset for field in type_.fields],
                "itemsize": type_.size,
            }
        )
    return np.dtype(np.uint8 if type_.size <= 1 else f"V{type_.size}")


def can_hold(dtype: np.dtype[Any], element: DataType) -> bool:
    """Whether an array of `dtype` may stand behind a pointer. Only a pointer to numbers is particular."""
    if dtype.hasobject or not dtype.isnative:
        return False
    if dtype.kind == "V" or element.kind not in ("bool", "int", "uint", "float", "complex"):
        return True
    kinds = {"float": "fu" if element.size == 2 else "f", "complex": "c"}.get(element.kind, "biu")
    return dtype.itemsize == element.size and dtype.kind in kinds


def pointer_offsets(type_: DataType) -> list[int]:
    if type_.kind == "array" and type_.element and (inner := pointer_offsets(type_.element)):
        return [index * type_.element.size + offset for index in range(type_.count) for offset in inner]
    if type_.kind == "struct":
        return [field.offset + offset for field in type_.fields for offset in pointer_offsets(field.type)]
    return [0] if type_.kind == "pointer" else []
