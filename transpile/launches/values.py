"""From the description of a launch to its arrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from transpile.core.diagnostics import Span, did_you_mean
from transpile.core.textures import Sampling
from transpile.launches import fills
from transpile.launches.array_files import read_array, require_room
from transpile.launches.description import Data, Fill, Launch
from transpile.launches.fills import Array
from transpile.launches.launch_file import DATA_KEYS, reject_key
from transpile.launches.memory import Values, alias, as_input, linkable
from transpile.launches.recorded import read_inputs
from transpile.launches.signature import BYTE, Input, Leaf
from transpile.runtimes.dtypes import can_hold, dtype_of
from transpile.runtimes.relocation import link
from transpile.runtimes.textures import Image


def is_complete(launch: Launch, inputs: Sequence[Input]) -> bool:
    """Whether nothing is left to guess."""

    targets = {data.into for data in launch.args.values()}

    def given(each: Input) -> bool:
        if each.is_buffer:
            is_optional = each.kind == "pointee" or "[" in each.name  # Stored pointers are null unless they are given.
            return launch.args.get(each.name, Data()).has_size or (is_optional and each.name not in targets)
        return each.kind == "variable" or all(contents_of(launch, leaf.name) for leaf in each.leaves)

    return bool(launch.inputs or (launch.grid and launch.block and all(map(given, inputs))))


def contents_of(launch: Launch, name: str) -> Data | None:
    """What a launch says of a leaf's contents, itself or as part of what holds it."""
    while name:
        data = launch.args.get(name, Data())
        if data.fill or data.value is not None or data.file or data.same_as or data.null:
            return data
        name = name.rpartition(".")[0]
    return None


def check_names(launch: Launch, inputs: Sequence[Input]) -> None:
    stored = [leaf.name for each in inputs for leaf in each.pointers]
    names = [name for each in inputs for name in (each.name, *(leaf.name for leaf in each.leaves))]
    names = list(dict.fromkeys((*names, *stored)))
    buffers = [each.name for each in inputs if each.is_buffer]
    pointees = {each.name: each.element for each in inputs if each.kind == "pointer" and each.element != BYTE}
    images = [each.name for each in inputs if each.image]
    for name, data in launch.args.items():
        holder, _, last = name.rpartition(".")
        if not any(known == name or known.startswith(f"{name}.") for known in names):
            hint = did_you_mean(last, list(DATA_KEYS)) if holder in buffers else ""
            hint = hint if "mean" in hint else did_you_mean(name, names)
            reject_key(launch.span, last, f"`{launch.kernel}` takes nothing called `{name}`", hint)
        if name not in buffers and (data.shape is not None or data.same_as or data.null):
            reject_key(launch.span, last, f"`{name}` is not an array whose size a launch chooses", "give its value")
        if data.sampling and name not in images:
            reject_key(launch.span, "sampling", f"`{name}` is not a texture or surface object", "leave `sampling` out")
        dtype = parse_dtype(launch, data.dtype) if data.dtype else None
        if dtype is not None and name in pointees and not can_hold(dtype, pointees[name]):
            message = f"`{name}` points to {dtype_of(pointees[name])}, not {dtype}"
            reject_key(launch.span, "dtype", message, "correct `dtype`, or leave it out")
        if data.into is not None and (name not in stored or data.into not in buffers):
            message = f"`into` makes stored pointers, and `{name}` has none" if name not in stored else ""
            hint = did_you_mean(name, stored) if message else did_you_mean(data.into, buffers)
            reject_key(launch.span, "into", message or f"`into` must name an array, which `{data.into}` is not", hint)
        if name in stored and name not in buffers and data.into is None and data.value != 0:
            reject_key(launch.span, last, f"`{name}` holds pointers", 'say where to with `into = "ARRAY"`')
        if data.same_as and (data.same_as not in buffers or launch.args.get(data.same_as, Data()).same_as):
            others = [other for other in buffers if other != name]
            message = f"`same_as` must name a parameter with an array of its own, which `{data.same_as}` is not"
            reject_key(launch.span, "same_as", message, did_you_mean(data.same_as, others))


def parse_dtype(launch: Launch, name: str) -> np.dtype[Any]:
    try:
        return np.dtype(name)
    except (TypeError, ValueError, SyntaxError):
        reject_key(launch.span, "dtype", f"`{name}` is not a NumPy type", 'write one such as "float32"')


def make_values(launch: Launch, inputs: Sequence[Input], memory: int) -> Values:
    """The arguments of a complete launch."""
    values = read_inputs(launch, inputs, memory) if launch.inputs else _described(launch, inputs, memory)
    _require_offsets(launch, inputs, values)
    return values


def _described(launch: Launch, inputs: Sequence[Input], memory: int) -> Values:
    shapes = {each.name: launch.args.get(each.name, Data()).shape for each in inputs}
    sizes = [math.prod(filter(None, shape)) * each.element.size for each in inputs if (shape := shapes[each.name])]
    require_room(sum(sizes), memory, launch.span)
    linked = {name for name, data in launch.args.items() if data.into}
    values: Values = {}
    for each in sorted(inputs, key=lambda each: bool(launch.args.get(each.name, Data()).same_as)):
        data = launch.args.get(each.name, Data())
        if data.same_as and (other := values.get(data.same_as)) is not None:
            is_view = each.kind == "ndarray"
            values[each.name] = (
                as_input(other, each, launch.span, strict=False) if is_view else alias(other, each, data.offset)
            )
        elif data.null or data.same_as or (each.is_buffer and not data.has_size):
            values[each.name] = None
        elif each.image:
            values[each.name] = _image(launch, each, data, memory)
        elif data.file:
            values[each.name] = as_input(read_array(data, each.name, memory), each, Span(str(data.file)), strict=True)
        elif each.kind != "variable" or any(
            contents_of(launch, leaf.name) or leaf.name in linked for leaf in (*each.leaves, *each.pointers)
        ):
            values[each.name] = _made(launch, each, data)
    for each in inputs:
        for leaf in each.pointers:
            if leaf.name in linked and (array := values.get(each.name)) is not None:
                _link(launch, inputs, leaf, array, values)
    return values


def _image(launch: Launch, each: Input, data: Data, memory: int) -> Array:
    if data.file:
        texels = read_array(data, each.name, memory)
    else:
        dtype = parse_dtype(launch, data.dtype or "float32")
        given = data.value if isinstance(data.value, tuple) else (data.value,)
        count = math.prod(shape := data.shape or (len(given),))
        if dtype.kind not in "iuf" or len(given) not in (1, count):
            reject_key(launch.span, each.name, f"`{each.name}` needs {count} texels, of a float or integer type")
        drawn = fills.generate(data.fill or Fill(), count, dtype, launch.seed, each.name)
        texels = np.resize(drawn if data.value is None else fills.convert(given, dtype), shape)
    return Image(texels, data.sampling or Sampling(), is_surface=each.image == "surface", span=launch.span).packed


def _made(launch: Launch, each: Input, data: Data) -> Array:
    listed = data.value if isinstance(data.value, tuple) else None
    per_element = np.zeros(1, dtype_of(each.element))
    numbers = sum(leaf.stored(per_element).size for leaf in each.leaves) or 1
    shape = data.shape if data.shape is not None else (len(listed or ()) // numbers,) if each.is_buffer else ()
    if each.kind == "ndarray" and len(shape) != each.rank:
        reject_key(launch.span, each.name, f"`{each.name}` has {each.rank} dimensions, and its shape {len(shape)}")
    array = np.zeros(shape, dtype_of(each.element), order=each.order)
    if listed is not None and len(listed) != math.prod(shape) * numbers:
        reject_key(
            launch.span, each.name, f"`{each.name}` needs {math.prod(shape) * numbers} numbers, not {len(listed)}"
        )
    start = 0
    for leaf in each.leaves:
        count, width = leaf.stored(array).size, leaf.stored(per_element).size
        own = contents_of(launch, leaf.name) or Data(value=0 if each.kind == "variable" else None)
        if own.value is None:
            leaf.write(array, fills.generate(own.fill or Fill(), count, leaf.dtype, launch.seed, leaf.name))
        else:
            given = own.value if isinstance(own.value, tuple) else (own.value,)
            if own is data and listed is not None:  # The list runs through every field of each element in turn.
                given = tuple(n for at in range(start, len(listed), numbers) for n in listed[at : at + width])
            elif len(given) not in (1, count):
                reject_key(launch.span, leaf.name, f"`{leaf.name}` needs {count} numbers, not {len(given)}")
            _require_fit(launch, leaf, given)
            leaf.write(array, fills.convert(given, leaf.dtype))
        start += width
    return array


def _require_fit(launch: Launch, leaf: Leaf, numbers: Sequence[Any]) -> None:
    def fits(number: Any) -> bool:
        if leaf.is_float:
            return leaf.type.kind == "complex" or not isinstance(number, complex)
        least, most = (0, 1) if leaf.type.kind == "bool" else (np.iinfo(leaf.dtype).min, np.iinfo(leaf.dtype).max)
        return not isinstance(number, complex) and least <= number <= most and number == int(number)

    for number in numbers:
        if not fits(number):
            key = leaf.name.rpartition(".")[2]
            reject_key(launch.span, key, f"`{leaf.name}` is {leaf.type.name or leaf.dtype}, which cannot hold {number}")


def _link(launch: Launch, inputs: Sequence[Input], leaf: Leaf, array: Array, values: Values) -> None:
    """Fill in one kind of stored pointer from indices."""
    data = launch.args[leaf.name]
    target, key = next(each for each in inputs if each.name == data.into), leaf.name.rpartition(".")[2]
    if (pointee := values.get(target.name)) is None or not pointee.size:
        reject_key(
            launch.span, key, f"`{leaf.name}` points into `{target.name}`, which has no elements", "give it a `shape`"
        )
    count, length = leaf.stored(array).size, pointee.nbytes // target.element.size
    if data.value is None:
        indices = fills.generate(
            data.fill or Fill("ascending", 1, 2), count, np.dtype(np.int64), launch.seed, leaf.name
        )
        indices = np.where(indices < 0, -1, indices % length)
    else:
        given = data.value if isinstance(data.value, tuple) else (data.value,)
        if len(given) not in (1, count) or not all(isinstance(n, int) and -1 <= n <= length for n in given):
            message = f"`{leaf.name}` needs {count} indices in `{target.name}`, from 0 to {length}, or -1 for null"
            reject_key(launch.span, key, message)
        indices = np.array(given, np.int64)
    indices = np.minimum(indices, 0) if target.image else indices
    start = link(linkable(inputs).index(target.name))
    leaf.write(array, np.where(indices < 0, 0, start + indices * target.element.size).astype(np.uint64))


def _require_offsets(launch: Launch, inputs: Sequence[Input], values: Values) -> None:
    for each in inputs:
        data = launch.args.get(each.name, Data())
        if not data.offset or (each.kind == "ndarray" and launch.inputs):
            continue
        array, size = values.get(each.name), each.element.size
        if each.kind != "pointer" or array is None or not 0 <= data.offset < array.nbytes:
            reject_key(
                launch.span, "offset", f"the `offset` of `{each.name}` must be that of a byte in a pointer's array"
            )
        if data.offset % (each.element.align if data.same_as else size):
            reject_key(launch.span, "offset", f"`offset` counts bytes, and the elements of `{each.name}` have {size}")


def scalars_of(inputs: Sequence[Input], values: Values) -> dict[str, Data]:
    """The single numbers among the parameters that are passed by value."""
    held = ((each, array) for each in inputs if each.kind == "value" and (array := values.get(each.name)) is not None)
    return {
        leaf.name: Data(value=leaf.read(array).item()) for each, array in held for leaf in each.leaves if leaf.single
    }
