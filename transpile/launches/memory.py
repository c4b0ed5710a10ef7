"""The arrays of a launch in memory: their types, the bytes that they share, and copies that keep that sharing."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.array_utils import byte_bounds

from transpile.core.diagnostics import Span, reject
from transpile.launches.fills import Array
from transpile.launches.signature import Input
from transpile.runtimes.dtypes import dtype_of
from transpile.runtimes.relocation import link, relocate

Values = dict[str, Array | None]
"""By the input's name. None is a null pointer, and a device variable that is absent keeps its initial value.

A stored pointer is a link, whose number is the place of its array in `linkable`.
"""


def linkable(inputs: Sequence[Input]) -> list[str]:
    return [each.name for each in inputs if each.is_buffer]


def raw_bytes(array: Array) -> Array:
    """A view, in the order of memory, if the array is contiguous."""
    return array.ravel("K").view(np.uint8)


def renumber_links(values: Values, sizes: Values, old: Sequence[str], new: Sequence[str]) -> None:
    """Make links count in the `new` order of arrays. `sizes` has those arrays. No two of `values` may overlap."""
    moved = {name: array.nbytes for name, array in sizes.items() if array is not None and name in old and name in new}
    ranges = [range(link(old.index(name)), link(old.index(name), size)) for name, size in moved.items()]
    memory = (raw_bytes(array) for array in values.values() if array is not None)
    relocate(memory, ranges, [link(new.index(name)) for name in moved])


def as_input(array: Array, each: Input, span: Span, *, strict: bool) -> Array:
    """The same bytes under the input's own type. Numbers of the wrong type are an error, for they would be garbage."""
    wanted = dtype_of(each.element)
    plain = wanted.base.kind in "iufc" and each.element.kind != "bfloat" and wanted.base.itemsize > 1
    alike = array.dtype.itemsize == wanted.base.itemsize and (array.dtype.kind in "iu") == (wanted.base.kind in "iu")
    name = f"`{each.name}` takes {each.element.name or wanted}"
    if not array.dtype.isnative or (strict and plain and not alike):
        reject("E0902", span, f"{name}, but is given {array.dtype}", f"convert it with .astype('{wanted.base}')")
    if each.kind == "ndarray":
        if array.ndim != each.rank or array.dtype.itemsize != wanted.itemsize:
            reject("E0902", span, f"{name} in {each.rank} dimensions, but is given {array.dtype} in {array.ndim}")
        return np.asarray(array, order=each.order).view(wanted)
    count, extra = divmod(array.nbytes, wanted.itemsize)
    if extra or (not each.is_buffer and count != 1):
        reject("E0902", span, f"{name}, of {wanted.itemsize} bytes, but is given {array.nbytes} bytes")
    shape = () if not each.is_buffer else array.shape if array.ndim and array.size == count else (count,)
    return np.ndarray(shape, wanted, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def alias(array: Array, each: Input, offset: int) -> Array:
    """All of `array` that can be seen as the elements of a pointer that is `offset` bytes into it."""
    size, data = each.element.size, raw_bytes(array)
    start = offset % size
    return np.ndarray(((data.size - start) // size,), dtype_of(each.element), data.data, start)


def overlapping(values: Values) -> Iterator[tuple[range, dict[str, Array]]]:
    """The addresses of each stretch of memory that some arrays share, or that one has to itself."""
    arrays = [(byte_bounds(array), name, array) for name, array in values.items() if array is not None and array.size]
    group: dict[str, Array] = {}
    start = stop = 0
    for (low, high), name, array in sorted(arrays, key=lambda each: each[0]):
        if group and low >= stop:
            yield range(start, stop), group
            group = {}
        start, stop = (start, max(stop, high)) if group else (low, high)
        group[name] = array
    if group:
        yield range(start, stop), group


def copy_values(values: Values) -> Values:
    """A copy in which arrays that shared their memory still do."""
    copies = dict(values)
    for addresses, group in overlapping(values):
        block = np.zeros(len(addresses), np.uint8)
        for name, array in group.items():
            copies[name] = place(array, block, array.ctypes.data - addresses.start, array.strides)
    return copies


def place(contents: Array, block: Array, offset: int, strides: tuple[int, ...]) -> Array:
    """A view of `block` that is filled with `contents`, padding and all."""
    view = np.ndarray(contents.shape, contents.dtype, block.data, offset, strides)
    whole = np.dtype((np.void, contents.itemsize)) if contents.dtype.names else contents.dtype
    view.view(whole)[...] = contents.view(whole)
    return view


def cut_like(values: Values, shorter: Values) -> Values | None:
    """Views in which each array has the shape that it has in `shorter`. None unless cutting off its end does that."""
    cut = dict(values)
    for name, model in shorter.items():
        array = values.get(name)
        if array is not None and model is not None and array.shape != model.shape:
            if array.ndim != 1 or model.ndim != 1 or len(array) < len(model):
                return None
            cut[name] = array[: len(model)]
    return cut


def same_bytes(some: Values, others: Values) -> bool:
    def is_same(one: Array | None, other: Array | None) -> bool:
        return one is other if one is None or other is None else np.array_equal(raw_bytes(one), raw_bytes(other))

    return all(is_same(array, others[name]) for name, array in some.items())
