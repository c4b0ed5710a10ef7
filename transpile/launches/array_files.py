"""Reading and writing `.npy` and `.npz` files, within a limit on memory."""

import io
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from transpile.core.diagnostics import Diagnostic, Error, InputError, Span, did_you_mean, reject
from transpile.launches.description import Data
from transpile.launches.fills import Array


class TooLarge(Error):
    """A launch needs more memory than a check may use."""


def require_room(size: int, memory: int, span: Span) -> None:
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
                raise ValueError("it is cut short, or is no .npz file, as when Git LFS has not fetched it")
            mapped = np.lib.format.open_memmap(path, mode="r")
            require_room(mapped.nbytes, memory, Span(str(path)))
            return {"": _with_padding(mapped, path.read_bytes) if mapped.dtype.names else np.array(mapped)}
        with np.load(path, allow_pickle=False) as archive:
            require_room(sum(member.file_size for member in archive.zip.infolist()), memory, Span(str(path)))
            arrays = dict(archive)
            if all(isinstance(array, np.ndarray) for array in arrays.values()):
                return {
                    key: _with_padding(array, partial(archive.zip.read, member)) if array.dtype.names else array
                    for (key, array), member in zip(arrays.items(), archive.zip.namelist(), strict=True)
                }
        raise ValueError("it holds other things than arrays")
    except (OSError, ValueError, EOFError, MemoryError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        hint = "save plain arrays with numpy.save or numpy.savez, or record again"
        raise InputError(Diagnostic("E0902", Span(str(path)), f"cannot read its arrays: {cause}", hint)) from None


def _with_padding(array: Array, read_file: Callable[[], bytes]) -> Array:
    """NumPy leaves garbage between the fields of the structs that it reads, which may look like a stored pointer."""
    data = read_file()
    order: Literal["C", "F"] = "C" if array.flags.c_contiguous else "F"
    return np.ndarray(array.shape, array.dtype, bytearray(data[len(data) - array.nbytes :]), order=order)


def read_array(data: Data, name: str, memory: int) -> Array:
    assert data.file
    arrays = read_arrays(data.file, memory)
    key = data.key or (next(iter(arrays)) if len(arrays) == 1 else name)
    if key not in arrays:
        reject("E0902", Span(str(data.file)), f"there is no array `{key}` here", did_you_mean(key, list(arrays)))
    if data.shape is not None and math.prod(data.shape) != arrays[key].size:
        reject("E0902", Span(str(data.file)), f"`{name}` has the shape {arrays[key].shape} here, not {data.shape}")
    return arrays[key] if data.shape is None else arrays[key].reshape(data.shape)


def npz_bytes(arrays: Mapping[str, Array]) -> bytes:
    """As `numpy.savez_compressed`, but with the same bytes each time, and for any names."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            member = io.BytesIO()
            np.save(member, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED)
    return stream.getvalue()
