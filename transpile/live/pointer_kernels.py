"""Launches of a kernel in CUDA with its arguments as the driver takes them: bare pointers and unconverted bytes."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from transpile.core import program
from transpile.core.diagnostics import reject
from transpile.core.limits import MAX_THREADS
from transpile.live import stored_pointers, tensors
from transpile.live.callables import Kernel
from transpile.live.caller import caller
from transpile.live.site import require_own_device
from transpile.runtimes.arrays import DeviceArray, as_array
from transpile.runtimes.dtypes import can_hold, dtype_of, pointer_offsets
from transpile.runtimes.function import Extents
from transpile.runtimes.memory import LOCK, Memory
from transpile.runtimes.warm import WarmLaunches

_NUMBERS = ("int", "uint", "float", "complex")
_warned: dict[Any, Any] = {}


class PointerKernel:
    def __init__(self, launcher: Kernel, kernel: program.Kernel) -> None:
        self._launcher, self._kernel = launcher, kernel
        self._types = [parameter.type for parameter in kernel.parameters]
        self.max_threads = kernel.max_threads or MAX_THREADS
        self._warm = WarmLaunches()
        self._takes_pointers = any(type_.element and pointer_offsets(type_.element) for type_ in self._types)

    def launch(self, grid: Extents, block: Extents, shared_mem: int, args: Sequence[Any]) -> None:
        require_own_device()
        shape, args = (grid, block, shared_mem), args[: len(self._types)]  # The driver reads no further.
        if self._takes_pointers or self._warm.start(shape, args) is None:
            passed = list(map(_passed, self._types, args))
            read = list(map(_as_read, self._kernel.parameters, passed))
            tensors.release()
            with LOCK:
                started = self._launcher.start(
                    grid, block, shared_mem, read, stored_pointers.reached(self._types, read)
                )
                if not any(map(_is_misread, self._types, passed)):
                    self._warm.learn(shape, args, started)

    def converted(self, args: Sequence[Any]) -> list[Any]:
        """With each number in its parameter's type."""
        return [
            dtype_of(type_).type(arg) if type_.kind in _NUMBERS and np.isscalar(arg) else arg
            for type_, arg in zip(self._types, args, strict=True)
        ]


def _is_misread(type_: program.DataType, value: Any) -> bool:
    """Whether the parameter may get another number than the one passed. Python's own numbers have 64 bits a part."""
    if type_.kind not in _NUMBERS or not isinstance(value, int | float | complex | np.number):
        return False
    given, wanted = np.asarray(value).dtype, dtype_of(type_)
    is_bits = given.itemsize == wanted.itemsize == 2 and given.kind == "u"
    if given.kind in "biu" and wanted.kind in "iu":
        return given.kind == wanted.kind == "i" and given.itemsize < wanted.itemsize  # Its sign is not extended.
    return given != wanted and not is_bits


def _as_read(parameter: program.Parameter, value: Any) -> Any:
    """Nothing converts a number: a kernel reads its first bytes."""
    type_ = parameter.type
    if type_.kind in ("int", "uint") and isinstance(value, int | np.integer):
        return np.uint64(int(value) % (1 << 8 * getattr(value, "itemsize", 8))).astype(dtype_of(type_))
    if not _is_misread(type_, value):
        return value
    if not value:
        return dtype_of(type_).type(0)
    given, wanted, place = np.asarray(value), dtype_of(type_), caller()
    message, hint = f"`{parameter.name}` is a {wanted}, and is passed a {given.dtype}", f"pass `np.{wanted}(...)`"
    if given.itemsize < wanted.itemsize:
        reject("E0811", place, f"{message}, which leaves some of its bytes undefined", hint)
    warnings.warn_explicit(
        f"{message}: as on a GPU, it reads the bytes as they are; {hint}",
        RuntimeWarning,
        place.file,
        place.line,
        registry=_warned,
    )
    return np.frombuffer(given.tobytes(), wanted, 1)[0]


def _passed(type_: program.DataType, value: Any) -> Any:
    value = as_array(value)
    if type_.kind != "pointer":
        is_boxed = isinstance(value, np.ndarray) and value.size == 1 and type_.kind not in ("struct", "union", "array")
        return value.flat[0] if is_boxed else value
    assert type_.element
    if hasattr(value, "gpudata") or hasattr(value, "get_pointer"):  # A program's own holder of PyCUDA's memory.
        value = int(getattr(value, "gpudata", value))
    if isinstance(value, int | np.integer) and value and not Memory.at(int(value)):
        if (data := tensors.bytes_from(int(value))) is None:
            return value
        if isinstance(value := data, np.ndarray):
            dtype = dtype_of(type_.element).base
            return data[: data.size - data.size % dtype.itemsize].view(dtype)
    if isinstance(value, DeviceArray):
        if value.c_contiguous and can_hold(value.dtype, type_.element):
            return value
        memory, offset = value.memory, value.offset
    elif isinstance(value, int | np.integer) and (found := Memory.at(int(value))):
        memory, offset = found
    else:
        return None if isinstance(value, int | np.integer) and not value else value
    dtype = dtype_of(type_.element).base
    return DeviceArray(memory, ((memory.size - offset) // dtype.itemsize,), dtype, None, offset)
