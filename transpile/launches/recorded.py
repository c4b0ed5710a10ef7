"""The `.npz` files of a recording: a launch's inputs, and what the original made of them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from transpile.core.diagnostics import Span, reject
from transpile.launches.array_files import npz_bytes, read_arrays, require_room
from transpile.launches.description import GLOBAL, POINTEE, Data, Launch
from transpile.launches.fills import Array
from transpile.launches.launch_file import reject_key
from transpile.launches.memory import Values, alias, as_input, linkable, place, renumber_links
from transpile.launches.signature import Input


def recording_files(inputs: Sequence[Input], before: Values, after: Values) -> tuple[bytes, bytes]:
    """The contents of both files. An empty array is a null pointer, and links count the arrays of the first file."""
    kept = [each for each in inputs if each.kind != "pointee" or before.get(each.name) is not None]
    names = [each.name for each in kept]

    def file(values: Values, some: Sequence[Input]) -> bytes:
        own: Values = {each.name: _copy(array) for each in some if (array := values.get(each.name)) is not None}
        renumber_links(own, before, linkable(inputs), names)
        empty = np.zeros(0, np.uint8)
        return npz_bytes({each.name: empty if (array := own.get(each.name)) is None else array for each in some})

    return file(before, kept), file(after, [each for each in kept if each.kind != "value"])


def _copy(array: Array) -> Array:
    """Contiguous, and with the padding of its structs, which `copy` leaves undefined."""
    strides = array.strides if array.flags.forc else np.empty(array.shape, array.dtype).strides
    return place(array, np.zeros(array.nbytes, np.uint8), 0, strides) if array.size else array


def read_inputs(launch: Launch, inputs: Sequence[Input], memory: int) -> Values:
    assert launch.inputs
    arrays = read_arrays(launch.inputs, memory)
    named = dict(_pair(launch.inputs, arrays, inputs))
    values: Values = {each.name: None for each in inputs if each.kind == "pointer"}
    values |= {each.name: _stored(arrays[key], each, launch.inputs) for key, each in named.items()}
    renumber_links(values, values, _names(arrays, named), linkable(inputs))
    return lay_out(launch, inputs, values, memory)


def read_expected(launch: Launch, inputs: Sequence[Input], before: Values, memory: int) -> Values:
    """What a recording says that the arrays and variables hold after its launch."""
    assert launch.inputs and launch.expected
    span, arrays = Span(str(launch.expected)), read_arrays(launch.expected, memory)
    given = read_arrays(launch.inputs, memory)
    named = dict(_pair(launch.inputs, given, inputs)) | {each.name: each for each in inputs if each.kind == "variable"}
    expected = {each.name: _stored(arrays[key], each, launch.expected) for key, each in named.items() if key in arrays}
    for each in (each for each in inputs if each.is_buffer):
        old, new = before.get(each.name), expected.get(each.name)
        if old is not None and (new is None or new.size != old.size or (each.rank > 1 and new.shape != old.shape)):
            message = f"`{each.name}` is missing here, or has another size than in the inputs"
            reject("E0902", span, message, "record again")
    renumber_links(expected, before, _names(given, named), linkable(inputs))
    return {**before, **expected}


def lay_out(launch: Launch, inputs: Sequence[Input], values: Values, memory: int) -> Values:
    """The same values, with the sharing and the strides that the launch gives them."""
    placed = dict(values)
    views: dict[str, list[tuple[str, Array, Data]]] = {}
    for each in inputs:
        data, array = launch.args.get(each.name, Data()), values.get(each.name)
        if each.kind == "ndarray" and array is not None and array.size:
            views.setdefault(data.same_as or each.name, []).append((each.name, array, data))
        elif data.same_as:
            other = values.get(data.same_as)
            placed[each.name] = other if other is None else alias(other, each, data.offset)
    for group in views.values():
        if any(data != Data() for _, _, data in group):
            placed |= _views_of_one_block(launch, group, memory)
    return placed


def _views_of_one_block(launch: Launch, group: Sequence[tuple[str, Array, Data]], memory: int) -> Values:
    strides = {name: array.strides if data.strides is None else data.strides for name, array, data in group}
    ends = []
    for name, array, data in group:
        if len(strides[name]) != array.ndim:
            reject_key(launch.span, "strides", f"`{name}` has {array.ndim} dimensions, and needs a stride for each")
        reach = [stride * (extent - 1) for stride, extent in zip(strides[name], array.shape, strict=True)]
        ends.append(data.offset + sum(step for step in reach if step < 0))
        ends.append(data.offset + sum(step for step in reach if step > 0) + array.itemsize)
    require_room(max(ends) - min(ends), memory, launch.span)
    block = np.zeros(max(ends) - min(ends), np.uint8)
    return {name: place(array, block, data.offset - min(ends), strides[name]) for name, array, data in group}


def _stored(array: Array, each: Input, path: Path) -> Array | None:
    is_null = each.kind in ("pointer", "pointee") and not array.size
    return None if is_null else as_input(array, each, Span(str(path)), strict=True)


def _names(arrays: dict[str, Array], named: dict[str, Input]) -> list[str]:
    return [named[key].name if key in named else "" for key in arrays]


def _pair(path: Path, arrays: dict[str, Array], inputs: Sequence[Input]) -> Iterator[tuple[str, Input]]:
    """Arguments go by their order, and the rest by name. Variables that the kernel never reads are left out."""
    keys = [key for key in arrays if not key.startswith((GLOBAL, POINTEE))]
    # The pointers of an array in a struct are null unless they are named.
    parameters = [each for each in inputs if each.is_argument and ("[" not in each.name or each.name in keys)]
    if len(keys) != len(parameters):
        message = f"this holds {len(keys)} arguments, and the kernel takes {len(parameters)}"
        reject("E0902", Span(str(path)), message, "if the kernel has changed, record again")
    if set(keys) == {each.name for each in parameters}:
        keys = [each.name for each in parameters]
    yield from zip(keys, parameters, strict=True)
    yield from ((each.name, each) for each in inputs if not each.is_argument and each.name in arrays)
