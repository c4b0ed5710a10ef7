"""The types of values in Python kernels. Both dialects share them, and differ in the rules that combine them."""

from dataclasses import field
from typing import Any, Literal

import numpy as np

from transpile.core.frozen import frozen

Layout = Literal["C", "F", "A"]


@frozen
class Number:
    """A scalar. `kind` is NumPy's letter for it: b, i, u, f or c."""

    kind: str
    bits: int

    @property
    def numpy(self) -> np.dtype[Any]:
        return np.dtype(f"{self.kind}{self.bits // 8}")

    @property
    def is_integer(self) -> bool:
        return self.kind in "iu"

    @property
    def part(self) -> "Number":
        """The type of `.real` and `.imag`."""
        return Number("f", self.bits // 2) if self.kind == "c" else self

    def __str__(self) -> str:
        return self.numpy.name


@frozen
class Record:
    """An element of a structured array. A value of this type refers to the element; it is not a copy."""

    numpy: np.dtype[Any]
    name: str = field(default="", compare=False)

    def __str__(self) -> str:
        return self.name or f"dtype({self.numpy})"


Element = Number | Record


@frozen
class Array:
    element: Element
    rank: int
    layout: Layout = "A"

    def __str__(self) -> str:
        axes = [":"] * self.rank
        if self.layout != "A" and axes:
            axes[-1 if self.layout == "C" else 0] = "::1"
        return f"{self.element}[{', '.join(axes) or '()'}]"


@frozen
class Tuple:
    items: tuple["Type", ...]
    names: tuple[str, ...] = ()
    """The fields of a named tuple."""

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.items))}{',' * (len(self.items) == 1)})"


@frozen
class Known:
    """Something that exists only while compiling, and so is its own type: None, a string, a function, a module."""

    value: object

    def __str__(self) -> str:
        return repr(self.value) if isinstance(self.value, str) else str(self.value)


@frozen
class Optional:
    """A number on one path and None on another."""

    number: Number

    def __str__(self) -> str:
        return f"{self.number} or None"


Type = Number | Record | Array | Tuple | Known | Optional

BOOL = Number("b", 8)
I8, I16, I32, I64 = SIGNED = tuple(Number("i", bits) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = UNSIGNED = tuple(Number("u", bits) for bits in (8, 16, 32, 64))
F16, F32, F64 = (Number("f", bits) for bits in (16, 32, 64))
C64, C128 = Number("c", 64), Number("c", 128)
NUMBERS = (BOOL, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64, C64, C128)
NONE = Known(None)

VECTORS = {
    f"{name}{count}": (number, count)
    for count in (1, 2, 3, 4)
    for number, alias in zip(
        (*SIGNED, *UNSIGNED, F32, F64),
        ("char", "short", "int", "longlong", "uchar", "ushort", "uint", "ulonglong", "float", "double"),
        strict=True,
    )
    for name in (f"{number}x", alias)
}
"""Numba's, such as `float32x3` and `float3`."""

_BY_DTYPE = {number.numpy: number for number in NUMBERS}


def element_of(dtype: np.dtype[Any], name: str = "") -> Element:
    """Raises TypeError for a dtype that no kernel can hold, such as strings, dates or the other byte order."""
    if dtype.names:
        for member in dtype.names:
            element_of(dtype[member].base)
        return Record(dtype, name)
    if dtype not in _BY_DTYPE:
        raise TypeError(f"a kernel cannot hold values of dtype {dtype.str if not dtype.isnative else dtype}")
    return _BY_DTYPE[dtype]


def promote(left: Number, right: Number) -> Number:
    """NumPy's smallest type for both."""
    return left if left == right else _BY_DTYPE[np.promote_types(left.numpy, right.numpy)]


def layout_of(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> Layout:
    """Axes of length 1 may have any stride, as in NumPy."""

    def dense(axes: range) -> bool:
        expected = itemsize
        for axis in axes:
            if shape[axis] != 1 and strides[axis] != expected:
                return False
            expected *= shape[axis]
        return True

    axes = range(len(shape))
    return "C" if 0 in shape or dense(axes[::-1]) else "F" if dense(axes) else "A"


def type_of(argument: Any, integer: Number = I64, real: Number = F64) -> Type:
    """The type of a launch's argument, given those of Python's own numbers. Raises TypeError if it has none."""
    if isinstance(argument, np.generic) or getattr(argument, "is_record", False):
        return element_of(argument.dtype)
    if hasattr(argument, "strides"):
        layout = layout_of(argument.shape, argument.strides, argument.dtype.itemsize)
        return Array(element_of(argument.dtype), len(argument.shape), layout)
    match argument:
        case bool():
            return BOOL
        case int():
            for candidate in (integer, I64, U64):
                lowest = -(1 << candidate.bits - 1) if candidate.kind == "i" else 0
                if lowest <= argument < lowest + (1 << candidate.bits):
                    return candidate
            raise TypeError("this integer does not fit in 64 bits")
        case float():
            return real
        case complex():
            return Number("c", 2 * real.bits)
        case tuple():
            return Tuple(tuple(type_of(item, integer, real) for item in argument), getattr(argument, "_fields", ()))
        case None:
            return NONE
    raise TypeError(f"a kernel cannot take a {type(argument).__name__}")
