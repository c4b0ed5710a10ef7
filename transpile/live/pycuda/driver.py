"""`pycuda.compiler`, and the devices, streams and functions of `pycuda.driver`."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from transpile.core.diagnostics import Refused
from transpile.frontends.python.script import libraries
from transpile.live import hardware, session
from transpile.live.caller import caller
from transpile.live.pointer_kernels import PointerKernel
from transpile.live.pycuda import memory
from transpile.live.pycuda.memory import DeviceAllocation, LogicError, memcpy_dtoh, to_device
from transpile.live.texts import TextModule
from transpile.runtimes.arrays import as_array
from transpile.runtimes.base import LaunchFailed


class _Copied:
    """An argument that is copied to the device for one launch."""

    def __init__(self, ary: NDArray[Any]) -> None:
        self.array = ary


class In(_Copied):
    pass


class Out(_Copied):
    pass


class InOut(_Copied):
    pass


class Function:
    def __init__(self, kernel: PointerKernel) -> None:
        self._kernel = kernel
        self._converters: list[Callable[[Any], Any]] = []

    @property
    def max_threads_per_block(self) -> int:
        return self._kernel.max_threads

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"transpile does not provide `{name}` of PyCUDA's functions")

    def set_cache_config(self, config: int) -> None:
        """It changes only speed."""

    def __call__(
        self,
        *args: Any,
        block: Any,
        grid: Any = (1, 1),
        shared: int = 0,
        stream: Any = None,
        texrefs: Any = (),
        time_kernel: bool = False,
    ) -> float | None:
        given = [to_device(arg.array) if isinstance(arg, _Copied) else arg for arg in args]
        timer = _timed if time_kernel else operator.call
        seconds = timer(self._kernel.launch, grid, block, shared, given)
        for arg, allocation in zip(args, given, strict=True):
            if isinstance(arg, Out | InOut):
                memcpy_dtoh(arg.array, allocation)
        return seconds

    def call_converting(self, grid: Any, block: Any, *args: Any) -> None:
        """As if it had been prepared with its parameters' own types."""
        self._kernel.launch(grid, block, 0, self._kernel.converted(args))

    def prepare(self, arg_types: str | Sequence[Any], texrefs: Any = ()) -> Self:
        """The types are NumPy's, or letters as in the module `struct`."""
        formats = re.findall(r"(\d*)([A-Za-z?])", "".join(map(_format, arg_types)))
        letters = "".join(letter if letter == "s" else letter * int(count or 1) for count, letter in formats)
        self._converters = [as_array if letter in "Ps" else np.dtype(letter).type for letter in letters]
        return self

    def prepared_call(self, grid: Any, block: Any, *args: Any, shared_size: int = 0) -> None:
        converted = [convert(arg) for convert, arg in zip(self._converters, args, strict=True)]
        self._kernel.launch(grid, block, shared_size, converted)

    def prepared_timed_call(self, grid: Any, block: Any, *args: Any, shared_size: int = 0) -> Callable[[], float]:
        seconds = _timed(lambda: self.prepared_call(grid, block, *args, shared_size=shared_size))
        return lambda: seconds

    def prepared_async_call(self, grid: Any, block: Any, stream: Any, *args: Any, shared_size: int = 0) -> None:
        self.prepared_call(grid, block, *args, shared_size=shared_size)


def _format(type_: Any) -> str:
    if isinstance(type_, str):
        return type_
    is_numpys = isinstance(type_, np.dtype) or (isinstance(type_, type) and issubclass(type_, np.number))
    return np.dtype(type_).char.replace("V", "s") if is_numpys else "P"


def _timed(launch: Callable[..., None], *args: Any) -> float:
    """In seconds."""
    start = Event().record()
    launch(*args)
    return start.time_till(Event().record()) / 1e3


class SourceModule:
    def __init__(self, source: str, *args: Any, **keywords: Any) -> None:
        text = replace(libraries.source_module(source, *args, **keywords), span=caller())
        self._module = TextModule(text, session.site(), is_shared=False)
        self._module.built  # noqa: B018 (PyCUDA compiles at once)

    def get_function(self, name: str) -> Function:
        return Function(self._module.pointer_kernel(name))

    def get_texref(self, name: str) -> NoReturn:
        raise NotImplementedError("transpile does not provide PyCUDA's texture references, which CUDA 12 removed")

    def get_global(self, name: str) -> tuple[DeviceAllocation, int]:
        variable = self._module.variable(name)
        return DeviceAllocation(variable), variable.nbytes


class Stream(hardware.Stream):
    def __init__(self, flags: int = 0) -> None:
        super().__init__()

    def is_done(self) -> bool:
        self.synchronize()
        return True

    def wait_for_event(self, evt: "Event") -> None:
        """Later work follows it anyway."""


class Event(hardware.Event):
    def __init__(self, flags: int = 0) -> None:
        super().__init__()

    def record(self, stream: Any = None) -> Self:
        super().record()
        return self

    def synchronize(self) -> Self:
        return self

    def time_till(self, event: "Event") -> float:
        return self.milliseconds_until(event)

    def time_since(self, event: "Event") -> float:
        return event.milliseconds_until(self)


class Device:
    def __init__(self, number: int = 0) -> None:
        hardware.require_only_device(number, LogicError)

    def __getattr__(self, name: str) -> int:
        return hardware.attribute(name.upper())

    count = staticmethod(lambda: 1)
    name = staticmethod(hardware.name)
    compute_capability = staticmethod(hardware.compute_capability)
    total_memory = staticmethod(lambda: hardware.memory()[1])
    get_attribute = staticmethod(hardware.attribute)
    get_attributes = staticmethod(hardware.attributes)
    make_context = retain_primary_context = staticmethod(lambda flags=0: Context())


class Context:
    """There is one, which is always current."""

    synchronize = push = pop = detach = staticmethod(session.synchronize)
    get_device = staticmethod(Device)
    get_current = attach = staticmethod(lambda flags=0: Context())
    set_limit = set_cache_config = staticmethod(lambda *setting: None)


class _AttributeNames:
    def __getattr__(self, name: str) -> str:
        hardware.attribute(name)
        return name


def _flags(names: str) -> SimpleNamespace:
    """They choose among ways to do the same."""
    return SimpleNamespace(**dict.fromkeys(names.split(), 0))


API: dict[str, Any] = {
    **memory.API,
    **{kind.__name__: kind for kind in (In, Out, InOut, Function, Stream, Event, Device, Context)},
    **{"CompileError": Refused, "LaunchError": LaunchFailed, "MemoryError": MemoryError, "RuntimeError": memory.Error},
    "init": lambda flags=0: None,
    "get_version": lambda: (hardware.CUDA_VERSION // 1000, hardware.CUDA_VERSION % 1000 // 10, 0),
    "get_driver_version": lambda: hardware.CUDA_VERSION,
    **dict.fromkeys(("start_profiler", "stop_profiler"), lambda: None),
    "device_attribute": _AttributeNames(),
    "ctx_flags": _flags("SCHED_AUTO SCHED_SPIN SCHED_YIELD SCHED_BLOCKING_SYNC MAP_HOST LMEM_RESIZE_TO_MAX"),
    "event_flags": _flags("DEFAULT BLOCKING_SYNC DISABLE_TIMING"),
    "func_cache": _flags("PREFER_NONE PREFER_SHARED PREFER_L1 PREFER_EQUAL"),
    "host_alloc_flags": _flags("PORTABLE DEVICEMAP WRITECOMBINED"),
    "mem_attach_flags": _flags("GLOBAL HOST SINGLE"),
    "mem_host_register_flags": _flags("PORTABLE DEVICEMAP"),
    "limit": _flags("STACK_SIZE PRINTF_FIFO_SIZE MALLOC_HEAP_SIZE"),
}
