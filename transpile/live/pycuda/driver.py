"""`pycuda.driver` and `pycuda.compiler`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from transpile.frontends.python.script import libraries
from transpile.live import hardware, session
from transpile.live.texts import PointerKernel, TextModule, caller
from transpile.runtimes.arrays import DeviceArray, HoldsArray
from transpile.runtimes.memory import Memory, bytes_of


class Error(Exception):
    pass


class LogicError(Error):
    pass


class DeviceAllocation(HoldsArray):
    def __init__(self, array: DeviceArray) -> None:
        self._array = array

    def __index__(self) -> int:
        return self._array.memory.pointer + self._array.offset

    __int__ = __index__

    def free(self) -> None:
        del self._array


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
        self._kernel, self._formats = kernel, ""

    @property
    def max_threads_per_block(self) -> int:
        return self._kernel.max_threads

    def __call__(
        self, *args: Any, block: Any, grid: Any = (1, 1), shared: int = 0, stream: Any = None, time_kernel: bool = False
    ) -> float | None:
        given = [to_device(arg.array) if isinstance(arg, _Copied) else arg for arg in args]
        timer = Event().record() if time_kernel else None
        self._kernel.launch(grid, block, shared, given)
        seconds = timer.time_till(Event().record()) / 1e3 if timer else None
        for arg, allocation in zip(args, given, strict=True):
            if isinstance(arg, Out | InOut):
                memcpy_dtoh(arg.array, allocation)
        return seconds

    def prepare(self, arg_types: str | Sequence[Any], texrefs: Any = ()) -> Self:
        letters = (
            "P" if type_ is None else type_ if isinstance(type_, str) else np.dtype(type_).char for type_ in arg_types
        )
        self._formats = "".join(letters)
        return self

    def prepared_call(self, grid: Any, block: Any, *args: Any, shared_size: int = 0) -> None:
        letters = "".join(letter * int(count or 1) for count, letter in re.findall(r"(\d*)([A-Za-z?])", self._formats))
        pairs = zip(letters, args, strict=True)
        self._kernel.launch(
            grid, block, shared_size, [arg if kind == "P" else np.dtype(kind).type(arg) for kind, arg in pairs]
        )

    def prepared_async_call(self, grid: Any, block: Any, stream: Any, *args: Any, shared_size: int = 0) -> None:
        self.prepared_call(grid, block, *args, shared_size=shared_size)


class SourceModule:
    def __init__(self, source: str, *args: Any, **keywords: Any) -> None:
        text = replace(libraries.source_module(source, *args, **keywords), span=caller())
        self._module = TextModule(text, session.site(), is_shared=False)
        self._module.built  # noqa: B018 (PyCUDA compiles at once)

    def get_function(self, name: str) -> Function:
        return Function(self._module.pointer_kernel(name))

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
    get_current = staticmethod(lambda: Context())


class _AttributeNames:
    def __getattr__(self, name: str) -> str:
        hardware.attribute(name)
        return name


def mem_alloc(size: int) -> DeviceAllocation:
    return DeviceAllocation(DeviceArray.empty(session.device(), size, np.uint8))


class DeviceMemoryPool:
    """Memory is freed as soon as its allocation goes, so a pool never holds any."""

    allocate: Any = staticmethod(mem_alloc)
    free_held = stop_holding = staticmethod(lambda: None)
    held_blocks = 0


class PageLockedMemoryPool(DeviceMemoryPool):
    allocate = staticmethod(np.empty)


def to_device(buffer: Any) -> DeviceAllocation:
    memcpy_htod(allocation := mem_alloc(_host_bytes(buffer).size), buffer)
    return allocation


def from_device(devptr: Any, shape: Any, dtype: Any, order: Any = "C") -> NDArray[Any]:
    memcpy_dtoh(result := np.empty(shape, dtype, order), devptr)
    return result


def memcpy_htod(dest: Any, src: Any, stream: Any = None) -> None:
    data = _host_bytes(src)
    _device_bytes(dest, data.size).store(data)


def memcpy_dtoh(dest: Any, src: Any, stream: Any = None) -> None:
    data = _host_bytes(dest)
    _device_bytes(src, data.size).copy_to_host(data)


def memcpy_dtod(dest: Any, src: Any, size: int, stream: Any = None) -> None:
    _device_bytes(dest, size).store(_device_bytes(src, size))


def _memset(dtype: Any) -> Any:
    return lambda dest, data, count, stream=None: memcpy_htod(dest, np.full(count, data, dtype))


def _host_bytes(buffer: Any) -> NDArray[np.uint8]:
    array = buffer if isinstance(buffer, np.ndarray) else np.frombuffer(buffer, np.uint8)
    if not array.flags.forc:
        raise ValueError("ndarray is not contiguous")
    return bytes_of(array)


def _device_bytes(pointer: Any, size: int) -> DeviceArray:
    found = Memory.at(int(pointer))
    if not found or found[1] + size > found[0].size:
        raise LogicError(f"invalid argument: {size} bytes at this pointer do not lie in one allocation")
    return DeviceArray(found[0], (size,), np.dtype(np.uint8), None, found[1])


_COPIES = {copy.__name__: copy for copy in (memcpy_htod, memcpy_dtoh, memcpy_dtod)}
_SETS = {f"memset_d{bits}": _memset(f"uint{bits}") for bits in (8, 16, 32)}
API: dict[str, Any] = {
    **{kind.__name__: kind for kind in (Error, LogicError, DeviceAllocation, In, Out, InOut, Function)},
    **{kind.__name__: kind for kind in (Stream, Event, Device, Context)},
    **{name + suffix: function for name, function in (_COPIES | _SETS).items() for suffix in ("", "_async")},
    **{function.__name__: function for function in (mem_alloc, to_device, from_device)},
    **{f"pagelocked_{name}": getattr(np, name) for name in ("empty", "zeros", "empty_like", "zeros_like")},
    "init": lambda flags=0: None,
    "get_version": lambda: (hardware.CUDA_VERSION // 1000, hardware.CUDA_VERSION % 1000 // 10, 0),
    "get_driver_version": lambda: hardware.CUDA_VERSION,
    **dict.fromkeys(("start_profiler", "stop_profiler"), lambda: None),
    "device_attribute": _AttributeNames(),
    "mem_alloc_like": lambda ary: mem_alloc(ary.nbytes),
    "from_device_like": lambda devptr, other: from_device(devptr, other.shape, other.dtype, "CF"[np.isfortran(other)]),
    "mem_get_info": hardware.memory,
}
