"""The kernels of one string of CUDA. They are built together, so that they share its device variables."""

import inspect
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from transpile.core import program
from transpile.core.diagnostics import Span, reject
from transpile.core.limits import MAX_THREADS
from transpile.frontends.python import foreign
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.script.objects import RawKernel, RawModule
from transpile.frontends.source import Source
from transpile.live import stored_pointers, tensors
from transpile.live.callables import Kernel
from transpile.live.definitions import BuiltDefinition
from transpile.live.site import Site, require_own_device
from transpile.options import Options
from transpile.runtimes.arrays import DeviceArray, as_array
from transpile.runtimes.dtypes import can_hold, dtype_of, pointer_offsets
from transpile.runtimes.function import Extents
from transpile.runtimes.memory import LOCK, Memory
from transpile.runtimes.module import Module
from transpile.runtimes.warm import WarmLaunches

_NUMBERS = ("int", "uint", "float", "complex")
_warned: dict[Any, Any] = {}


class TextModule:
    def __init__(self, text: RawModule, site: Site, *, is_shared: bool = True) -> None:
        """Equal texts are one module in CuPy. In PyCUDA each has device variables of its own."""
        self._text, self._site, self._modules = text, site, site.texts if is_shared else {}

    @property
    def built(self) -> Module:
        with LOCK:
            if self._text not in self._modules:
                self._modules[self._text] = self._site.build(self._read, repr(self._text))
            return self._modules[self._text]

    def get_function(self, name: str) -> Kernel:
        self.built.get_function(name)
        return Kernel(BuiltDefinition(self._text.span, RawKernel(self._text, name), self.built), self._site)

    def pointer_kernel(self, name: str) -> "PointerKernel":
        return PointerKernel(self.get_function(name), self.built.get_function(name).kernel)

    def variable(self, name: str) -> DeviceArray:
        """The bytes of a device variable."""
        memory = Memory.over(self._site.device, self.built.storage(name))
        return DeviceArray(memory, (memory.size,), np.dtype(np.uint8))

    def set_global(self, name: str, value: ArrayLike) -> None:
        self.built.set_global(name, value)

    def get_global(self, name: str) -> NDArray[Any]:
        return self.built.get_global(name)

    def _read(self, options: Options) -> Source:
        from transpile.frontends.python.instances import Instance
        from transpile.frontends.python.source import PythonSource

        path = Path(self._text.span.file or "kernel.py")
        return PythonSource(
            path, options, [Instance(path.stem, self._text.span, self._text)], Assumptions(offsets=True)
        )


class PointerKernel:
    """A kernel as CuPy and PyCUDA launch it: an array is a bare pointer, whatever its dtype and strides."""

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
    """Whether the parameter gets another number than the one passed. Python's own numbers have 64 bits a part."""
    if type_.kind not in _NUMBERS or not isinstance(value, int | float | complex | np.number):
        return False
    given, wanted = np.asarray(value).dtype, dtype_of(type_)
    is_bits = given.itemsize == wanted.itemsize == 2 and given.kind == "u"
    return given != wanted and not is_bits and not (given.kind in "biu" and wanted.kind in "iu")


def _as_read(parameter: program.Parameter, value: Any) -> Any:
    """Nothing converts a number: a kernel reads its first bytes."""
    type_ = parameter.type
    if type_.kind in ("int", "uint") and isinstance(value, int | np.integer):
        return np.uint64(int(value) % (1 << 64)).astype(dtype_of(type_))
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


def caller() -> Span:
    """The line of the program that has called into one of our libraries."""
    frame = inspect.currentframe()
    while frame and frame.f_back and foreign.is_library(frame.f_globals.get("__name__")):
        frame = frame.f_back
    assert frame
    return Span(frame.f_code.co_filename, frame.f_lineno)
