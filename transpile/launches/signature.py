"""All that a launch gives a kernel, under the names that launch files use."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from transpile import ir
from transpile.core.frozen import frozen
from transpile.core.program import DataType, DeviceVariable, Kernel
from transpile.core.textures import object_kind
from transpile.launches.description import GLOBAL, POINTEE
from transpile.launches.fills import Array
from transpile.runtimes.dtypes import dtype_of, pointer_offsets

BYTE = DataType("uint", 1, 1, "unsigned char")
_IMAGES = {kind: replace(BYTE, name=f"{kind} object") for kind in ("texture", "surface")}
_MAX_POINTEES = 64
"""Stored pointers of further types refer to memory of no known type."""


@frozen
class Leaf:
    """A number or pointer that each element of an input holds, or a fixed array of them. Padding is in no leaf."""

    name: str
    """The input's name, and the path after it."""
    path: tuple[str, ...]
    type: DataType
    single: bool
    """A launch has just one of it."""
    target: str = ""
    """For a pointer, the input that holds elements of the type that it points to."""

    @property
    def is_float(self) -> bool:
        return self.type.kind in ("float", "bfloat", "complex")

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of what `read` gives."""
        return np.dtype(np.float32) if self.type.kind == "bfloat" else dtype_of(self.type)

    def stored(self, array: Array) -> Array:
        """A view of this leaf in an input's array."""
        for name in self.path:
            array = array[name]
        return array

    def read(self, array: Array) -> Array:
        stored = self.stored(array)
        if self.type.kind == "bfloat":
            return np.asarray(stored.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)
        return stored

    def write(self, array: Array, values: Array) -> None:
        stored = self.stored(array)
        if self.type.kind == "bfloat":
            stored, values = stored.view(np.uint16), values.view(np.uint32) >> np.uint32(16)
        stored[...] = values.reshape(stored.shape) if values.size == stored.size else values[0]


@frozen
class Input:
    """A parameter passed by value, the array behind a pointer, a Python kernel's array, or a device variable.

    A `pointee` is an array that only stored pointers lead to. A launch may leave it out.
    """

    name: str
    kind: Literal["value", "pointer", "ndarray", "variable", "pointee"]
    element: DataType
    leaves: tuple[Leaf, ...]
    argument: int = -1
    offset: int = 0
    """For a pointer inside a struct that is passed by value, its place there."""
    rank: int = 1
    order: Literal["C", "F"] = "C"
    holds: DataType | None = None
    """For bytes, the float type through which alone the kernel uses them, as in a pitched image."""
    pointers: tuple[Leaf, ...] = ()
    """Those that are stored in it. `leaves` has the numbers."""

    @property
    def is_buffer(self) -> bool:
        """Whether the launch chooses its size."""
        return self.kind in ("pointer", "ndarray", "pointee")

    @property
    def image(self) -> str | None:
        """`texture` or `surface`, if it is the bytes of one: see `transpile.runtimes.textures`."""
        return next((kind for kind, element in _IMAGES.items() if self.element is element), None)

    @property
    def is_argument(self) -> bool:
        return self.argument >= 0


UNTYPED = Input(POINTEE, "pointee", BYTE, (Leaf(POINTEE, (), BYTE, single=False),))
"""Memory that a program reaches through integers, or through pointers whose type says nothing."""


def inputs_of(kernel: Kernel, variables: Sequence[DeviceVariable]) -> tuple[Input, ...]:
    found: list[Input] = []
    for position, parameter in enumerate(kernel.parameters):
        name, type_ = parameter.name or f"arg{position}", parameter.type
        if type_.kind == "ndarray":
            assert type_.element
            leaves = tuple(_leaves(name, (), type_.element, single=False))
            order: Literal["C", "F"] = "F" if type_.order == "F" else "C"
            found.append(Input(name, "ndarray", type_.element, leaves, position, rank=type_.count, order=order))
            continue
        if type_.kind != "pointer":
            found.append(Input(name, "value", type_, tuple(_leaves(name, (), type_, single=True)), position))
        for inner, offset, element in _pointers(name, 0, type_):
            leaves = tuple(_leaves(inner, (), element, single=False))
            found.append(Input(inner, "pointer", element, leaves, position, offset))
    for variable in variables:
        if variable.name in kernel.variables:
            name = GLOBAL + variable.name
            found.append(Input(name, "variable", variable.type, tuple(_leaves(name, (), variable.type, single=True))))
    return tuple(_with_pointees(found))


def _with_pointees(inputs: list[Input]) -> Iterator[Input]:
    """Give each input its stored pointers, and add the arrays that they lead to. A list or tree stays in one array."""
    waiting: list[tuple[Input, dict[str, str]]] = [(each, {}) for each in inputs]
    for each, outer in waiting:
        arrays = {**outer, _unqualified(each.element): each.name} if each.is_buffer else outer
        pointers = []
        for leaf in _leaves(each.name, (), each.element, single=False, pointers=True) if each.kind != "value" else ():
            element = _pointee(leaf.type)
            target = arrays.get(_unqualified(leaf.type.element or BYTE)) if element is BYTE else None
            if not target and len(waiting) < len(inputs) + _MAX_POINTEES:
                target = POINTEE + leaf.name
                numbers = tuple(_leaves(target, (), element, single=False))
                waiting.append((Input(target, "pointee", element, numbers), arrays))
            pointers.append(replace(leaf, target=target or POINTEE))
        yield replace(each, pointers=tuple(pointers))


def _unqualified(type_: DataType) -> str:
    return " ".join(word for word in type_.name.split() if word not in ("const", "volatile", "struct", "class"))


def _pointee(pointer: DataType) -> DataType:
    element = _IMAGES[kind] if (kind := object_kind(pointer)) else pointer.element
    return element if element and element.kind != "void" and element.size else BYTE


def seen_through_casts(each: Input, used_as: Collection[ir.Type]) -> Input:
    """`used_as` are the types of the kernel's accesses to the input."""
    numbers = {type_.element if isinstance(type_, ir.Vector) else type_ for type_ in used_as}
    if (
        each.kind not in ("pointer", "pointee")
        or each.element.kind not in ("int", "uint")
        or each.element.size > 1
        or len(numbers) != 1
    ):
        return each
    (number,) = numbers
    if isinstance(number, ir.Half):
        return replace(each, holds=DataType("bfloat" if number.brain else "float", 2, 2))
    if isinstance(number, ir.Float):
        return replace(each, holds=DataType("float", number.bits // 8, number.bits // 8))
    return each


def _leaves(
    name: str, path: tuple[str, ...], type_: DataType, *, single: bool, pointers: bool = False
) -> Iterator[Leaf]:
    """The numbers, or else the pointers."""
    if type_.kind == "array":
        assert type_.element
        yield from _leaves(name, path, type_.element, single=False, pointers=pointers)
    elif type_.kind in ("struct", "union"):
        fields = list(zip(dtype_of(type_).names or (), type_.fields, strict=True))
        if type_.kind == "union" and fields:  # Which member is live is not known, and the largest covers the others.
            fields = [max(fields, key=lambda named: named[1].type.size)]
        for key, field in fields:
            yield from _leaves(name, (*path, key), field.type, single=single, pointers=pointers)
    elif type_.kind != "void" and (type_.kind == "pointer") == pointers:
        yield Leaf(".".join((name, *path)), path, type_, single)


def _pointers(name: str, offset: int, type_: DataType) -> Iterator[tuple[str, int, DataType]]:
    if type_.kind == "pointer":
        yield name, offset, _pointee(type_)
    elif type_.kind == "struct":
        for field in type_.fields:
            yield from _pointers(f"{name}.{field.name}", offset + field.offset, field.type)
    elif type_.kind == "array" and (item := type_.element) and pointer_offsets(item):
        for index in range(type_.count):
            yield from _pointers(f"{name}[{index}]", offset + index * item.size, item)
