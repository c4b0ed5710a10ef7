"""From the description of a launch to its arrays."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from transpile.core.diagnostics import Diagnostic, Error, InputError, Span, did_you_mean, reject
from transpile.launches import fills
from transpile.launches.description import GLOBAL, Data, Fill, Launch
from transpile.launches.fills import Array
from transpile.launches.launch_file import DATA_KEYS, reject_key
from transpile.launches.signature import BYTE, Input, Leaf
from transpile.runtimes.dtypes import can_hold, dtype_of

Values = dict[str, Array | None]
"""By the input's name. None is a null pointer, and a device variable that is absent keeps its initial value."""


class TooLarge(Error):
    """A launch needs more memory than a check may use."""


def is_complete(launch: Launch, inputs: Sequence[Input]) -> bool:
    """Whether nothing is left to guess."""

    def given(each: Input) -> bool:
        if each.is_buffer:
            return launch.args.get(each.name, Data()).has_size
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
    names = list(dict.fromkeys(name for each in inputs for name in (each.name, *(leaf.name for leaf in each.leaves))))
    buffers = [each.name for each in inputs if each.is_buffer]
    pointees = {each.name: each.element for each in inputs if each.kind == "pointer" and each.element != BYTE}
    for name, data in launch.args.items():
        holder, _, last = name.rpartition(".")
        if not any(known == name or known.startswith(f"{name}.") for known in names):
            hint = did_you_mean(last, list(DATA_KEYS)) if holder in buffers else ""
            hint = hint if "mean" in hint else did_you_mean(name, names)
            reject_key(launch.span, last, f"`{launch.kernel}` takes nothing called `{name}`", hint)
        if name not in buffers and (data.shape is not None or data.same_as or data.null):
            reject_key(launch.span, last, f"`{name}` is not an array whose size a launch chooses", "give its value")
        dtype = parse_dtype(launch, data.dtype) if data.dtype else None
        if dtype is not None and name in pointees and not can_hold(dtype, pointees[name]):
            message = f"`{name}` points to {dtype_of(pointees[name])}, not {dtype}"
            reject_key(launch.span, "dtype", message, "correct `dtype`, or leave it out")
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
    if launch.inputs:
        return _recorded(launch.inputs, inputs, memory)
    shapes = {each.name: launch.args.get(each.name, Data()).shape for each in inputs}
    sizes = [math.prod(shape) * each.element.size for each in inputs if (shape := shapes[each.name])]
    _require_room(sum(sizes), memory, launch.span)
    values: Values = {}
    for each in sorted(inputs, key=lambda each: bool(launch.args.get(each.name, Data()).same_as)):
        data = launch.args.get(each.name, Data())
        if data.null or data.same_as:
            other = values[data.same_as] if data.same_as else None
            values[each.name] = other if other is None else _as_input(other, each, launch.span, strict=False)
        elif data.file:
            values[each.name] = _as_input(read_array(data, each.name, memory), each, Span(str(data.file)), strict=True)
        elif each.kind != "variable" or any(contents_of(launch, leaf.name) for leaf in each.leaves):
            values[each.name] = _made(launch, each, data)
    return values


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


def _require_room(size: int, memory: int, span: Span) -> None:
    if size > memory:
        message = f"this launch needs {_amount(size)} of arrays, and a check may use {_amount(memory)}"
        raise TooLarge(Diagnostic("E0926", span, message, "make the launch smaller, or raise --memory"))


def _amount(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, 5)
    return f"{size / 1024**power:.4g} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB')[power]}"


def read_arrays(path: Path, memory: int) -> dict[str, Array]:
    """The arrays of an `.npz` file in order, or that of an `.npy` file. Pickles are never loaded."""
    try:
        if not zipfile.is_zipfile(path):
            if path.suffix == ".npz" and path.exists():
                raise ValueError("it is cut short, or is no .npz file")
            mapped = np.lib.format.open_memmap(path, mode="r")
            _require_room(mapped.nbytes, memory, Span(str(path)))
            return {"": np.array(mapped)}
        with np.load(path, allow_pickle=False) as archive:
            _require_room(sum(member.file_size for member in archive.zip.infolist()), memory, Span(str(path)))
            arrays = dict(archive)
        if all(isinstance(array, np.ndarray) for array in arrays.values()):
            return arrays
        raise ValueError("it holds other things than arrays")
    except (OSError, ValueError, EOFError, MemoryError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        hint = "save plain arrays with numpy.save or numpy.savez, or record again"
        raise InputError(Diagnostic("E0902", Span(str(path)), f"cannot read its arrays: {cause}", hint)) from None


def read_array(data: Data, name: str, memory: int) -> Array:
    assert data.file
    arrays = read_arrays(data.file, memory)
    key = data.key or (next(iter(arrays)) if len(arrays) == 1 else name)
    if key not in arrays:
        reject("E0902", Span(str(data.file)), f"there is no array `{key}` here", did_you_mean(key, list(arrays)))
    if data.shape is not None and math.prod(data.shape) != arrays[key].size:
        reject("E0902", Span(str(data.file)), f"`{name}` has the shape {arrays[key].shape} here, not {data.shape}")
    return arrays[key] if data.shape is None else arrays[key].reshape(data.shape)


def _recorded(path: Path, inputs: Sequence[Input], memory: int) -> Values:
    arrays = read_arrays(path, memory)
    return {each.name: _stored(arrays[key], each, path) for key, each in _pair(path, arrays, inputs)}


def _stored(array: Array, each: Input, path: Path) -> Array | None:
    """In a recording, an empty array stands for a null pointer."""
    return None if each.kind == "pointer" and not array.size else _as_input(array, each, Span(str(path)), strict=True)


def read_expected(launch: Launch, inputs: Sequence[Input], before: Values, memory: int) -> Values:
    """What a recording says that the arrays and variables hold after its launch."""
    assert launch.inputs and launch.expected
    span, arrays = Span(str(launch.expected)), read_arrays(launch.expected, memory)
    named = dict(_pair(launch.inputs, read_arrays(launch.inputs, memory), inputs))
    named |= {each.name: each for each in inputs if each.kind == "variable"}
    expected = {each.name: _stored(arrays[key], each, launch.expected) for key, each in named.items() if key in arrays}
    for each in (each for each in inputs if each.is_buffer):
        old, new = before[each.name], expected.get(each.name)
        if old is not None and (new is None or new.shape != old.shape):
            reject(
                "E0902", span, f"`{each.name}` is missing here, or has another size than in the inputs", "record again"
            )
    return {**before, **expected}


def _pair(path: Path, arrays: dict[str, Array], inputs: Sequence[Input]) -> Iterator[tuple[str, Input]]:
    """Arguments go by their order, and device variables by name. Variables that the kernel never reads are left out."""
    keys = [key for key in arrays if not key.startswith(GLOBAL)]
    parameters = [each for each in inputs if each.kind != "variable"]
    if len(keys) != len(parameters):
        message = f"this holds {len(keys)} arguments, and the kernel takes {len(parameters)}"
        reject("E0902", Span(str(path)), message, "if the kernel has changed, record again")
    if set(keys) == {each.name for each in parameters}:
        keys = [each.name for each in parameters]
    yield from zip(keys, parameters, strict=True)
    yield from ((each.name, each) for each in inputs if each.kind == "variable" and each.name in arrays)


def _as_input(array: Array, each: Input, span: Span, *, strict: bool) -> Array:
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


def copy_values(values: Values) -> Values:
    """A copy in which arrays that shared their memory still do."""
    copies: dict[tuple[int, int], Array] = {}

    def copy(array: Array) -> Array:
        order = "C" if array.flags.c_contiguous else "F"
        place = array.ctypes.data, array.nbytes
        if place not in copies:
            copies[place] = array.ravel("K").view(np.uint8).copy()
        return np.ndarray(array.shape, array.dtype, copies[place].data, order="C" if order == "C" else "F")

    return {name: array if array is None else copy(array) for name, array in values.items()}


def cut_like(values: Values, shorter: Values) -> Values | None:
    """A copy in which each array has the shape that it has in `shorter`. None unless cutting off its end does that."""
    cut = dict(values)
    for name, model in shorter.items():
        array = values[name]
        if array is not None and model is not None and array.shape != model.shape:
            if array.ndim != 1 or model.ndim != 1 or len(array) < len(model):
                return None
            cut[name] = array[: len(model)]
    return copy_values(cut)


def same_bytes(some: Values, others: Values) -> bool:
    def bytes_of(array: Array | None) -> bytes | None:
        return None if array is None else array.tobytes()

    return all(bytes_of(array) == bytes_of(others[name]) for name, array in some.items())
