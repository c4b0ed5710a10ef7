"""The kernels of one string of CUDA. They are built together, so that they share its device variables."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from transpile.core import program
from transpile.core.diagnostics import Span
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
        self._launcher, self._types = launcher, [parameter.type for parameter in kernel.parameters]
        self.max_threads = kernel.max_threads or MAX_THREADS
        self._warm = WarmLaunches()
        self._takes_pointers = any(type_.element and pointer_offsets(type_.element) for type_ in self._types)

    def launch(self, grid: Extents, block: Extents, shared_mem: int, args: Sequence[Any]) -> None:
        require_own_device()
        shape = grid, block, shared_mem
        if self._takes_pointers or self._warm.start(shape, args) is None:
            converted = [*map(_passed, self._types, args), *args[len(self._types) :]]
            tensors.release()
            with LOCK:
                linked = stored_pointers.reached(self._types, converted)
                self._warm.learn(shape, args, self._launcher.start(grid, block, shared_mem, converted, linked))


def _passed(type_: program.DataType, value: Any) -> Any:
    value = as_array(value)
    if type_.kind != "pointer":
        is_boxed = isinstance(value, np.ndarray) and value.size == 1 and type_.kind not in ("struct", "union", "array")
        return value.reshape(()) if is_boxed else value
    assert type_.element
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
