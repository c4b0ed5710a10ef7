"""`cupy.cuda`: the device, streams, events and memory."""

import contextlib
import ctypes
import functools
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from transpile.core.diagnostics import NOWHERE, reject
from transpile.core.storage import data_folder
from transpile.live import hardware, session
from transpile.runtimes import memory
from transpile.runtimes.arrays import DeviceArray

_DIRECTIONS = ("HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default")


class CUDARuntimeError(RuntimeError):
    pass


def _camel(name: str) -> str:
    return name.title().replace("_", "").replace("Multiprocessor", "MultiProcessor")


class Device(contextlib.AbstractContextManager["Device"]):
    id = 0

    def __init__(self, device: Any = None) -> None:
        self.id = 0 if device is None else int(device)

    def __int__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and other.id == self.id

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<CUDA Device {self.id}>"

    def __enter__(self) -> Self:
        return self.use()

    def __exit__(self, *error: object) -> None:
        pass

    def use(self) -> Self:
        hardware.require_only_device(self.id, CUDARuntimeError)
        return self

    def synchronize(self) -> None:
        session.synchronize()

    @property
    def compute_capability(self) -> str:
        return "".join(map(str, hardware.compute_capability()))

    @property
    def mem_info(self) -> tuple[int, int]:
        return hardware.memory()

    @property
    def attributes(self) -> dict[str, int]:
        return {_camel(name): value for name, value in hardware.attributes().items()}


class Event(hardware.Event):
    done = True

    def __init__(self, block: bool = False, disable_timing: bool = False, interprocess: bool = False) -> None:
        super().__init__()


class Stream(hardware.Stream):
    null: "Stream"
    ptds: "Stream"

    def __init__(
        self, null: bool = False, non_blocking: bool = False, ptds: bool = False, priority: Any = None
    ) -> None:
        super().__init__(0 if null else None)

    def __enter__(self) -> Self:
        _current.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        _current.pop()

    @property
    def ptr(self) -> int:
        return int(self)

    @property
    def done(self) -> bool:
        self.synchronize()
        return True

    def use(self) -> Self:
        _current[-1] = self
        return self

    def record(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Later work follows it anyway."""

    def launch_host_func(self, callback: Any, arg: Any) -> None:
        self.synchronize()
        callback(arg)

    def add_callback(self, callback: Any, arg: Any) -> None:
        self.launch_host_func(functools.partial(callback, self, 0), arg)

    def is_capturing(self) -> bool:
        return False

    def begin_capture(self, mode: Any = None) -> NoReturn:
        raise NotImplementedError("transpile does not provide CuPy's graphs")


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)
_current = [Stream.null]


class UnownedMemory:
    def __init__(self, ptr: int, size: int, owner: Any = None, device_id: int = -1) -> None:
        self.ptr, self.size, self._owner = ptr, size, owner


class MemoryPointer:
    def __init__(self, mem: UnownedMemory, offset: int) -> None:
        self.mem, self.ptr, self.device, self.device_id = mem, mem.ptr + offset, Device(), 0

    @classmethod
    def to(cls, array: DeviceArray) -> Self:
        return cls(UnownedMemory(array.memory.pointer, array.memory.size, array.memory), array.offset)

    def __int__(self) -> int:
        return self.ptr

    def __add__(self, offset: int) -> "MemoryPointer":
        return MemoryPointer(self.mem, self.ptr - self.mem.ptr + offset)

    def place(self) -> tuple[memory.Memory, int]:
        if not (found := memory.Memory.at(self.ptr)):
            reject("E0811", NOWHERE, "this pointer is in no device array that is still alive", "keep the array")
        return found

    def memset(self, value: int, size: int, stream: Any = None) -> None:
        self._bytes(size).store(value & 0xFF)

    def copy_from_device(self, src: "MemoryPointer", size: int, stream: Any = None) -> None:
        self._bytes(size).store(src._bytes(size))

    def copy_from_host(self, mem: Any, size: int, stream: Any = None) -> None:
        self._bytes(size).store(_host_bytes(mem, size))

    def copy_to_host(self, mem: Any, size: int, stream: Any = None) -> None:
        self._bytes(size).copy_to_host(_host_bytes(mem, size))

    def copy_from(self, mem: Any, size: int, stream: Any = None) -> None:
        (self.copy_from_device if isinstance(mem, MemoryPointer) else self.copy_from_host)(mem, size)

    memset_async, copy_from_async, copy_to_host_async = memset, copy_from, copy_to_host
    copy_from_device_async, copy_from_host_async = copy_from_device, copy_from_host

    def _bytes(self, size: int) -> DeviceArray:
        found, offset = self.place()
        return DeviceArray(found, (size,), np.dtype(np.uint8), None, offset)


def _host_bytes(address: Any, size: int) -> NDArray[np.uint8]:
    return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_uint8)), (size,))


def _pointer(address: int) -> MemoryPointer:
    return MemoryPointer(UnownedMemory(address, 0), 0)


def _memcpy(dst: int, src: int, size: int, kind: int, stream: int = 0) -> None:
    """The addresses tell the direction, as they do under unified addressing."""
    match memory.Memory.at(dst) is not None, memory.Memory.at(src) is not None:
        case True, True:
            _pointer(dst).copy_from_device(_pointer(src), size)
        case _ if kind == _DIRECTIONS.index("DeviceToDevice"):
            raise CUDARuntimeError("cudaErrorInvalidValue: a pointer is in no device array that is still alive")
        case to_device, _ if to_device or kind == _DIRECTIONS.index("HostToDevice"):
            _pointer(dst).copy_from_host(src, size)
        case _, from_device if from_device or kind == _DIRECTIONS.index("DeviceToHost"):
            _pointer(src).copy_to_host(dst, size)
        case _:
            ctypes.memmove(dst, src, size)


class MemoryPool:
    """Memory is freed as soon as its last array goes, so a pool never holds any."""

    def __init__(self, allocator: Any = None) -> None:
        self._limit = 0

    def malloc(self, size: int) -> MemoryPointer:
        return alloc(size)

    def free_all_blocks(self, stream: Any = None) -> None:
        pass

    def set_limit(self, size: int | None = None, fraction: float | None = None) -> None:
        """It is only remembered."""
        self._limit = size or int((fraction or 0) * hardware.memory()[1])

    def get_limit(self) -> int:
        return self._limit

    def used_bytes(self) -> int:
        return memory.Memory.bytes_in_use

    total_bytes = used_bytes

    def free_bytes(self) -> int:
        return 0

    n_free_blocks = free_bytes


class PinnedMemoryPointer(bytearray):
    @property
    def ptr(self) -> int:
        return np.frombuffer(self, np.uint8).ctypes.data


class PinnedMemoryPool(MemoryPool):
    def malloc(self, size: int) -> Any:
        return PinnedMemoryPointer(size)


def alloc(size: int) -> MemoryPointer:
    return MemoryPointer.to(DeviceArray.empty(session.device(), size, np.uint8))


def _properties(device: int) -> dict[str, Any]:
    Device(device).use()
    known, (major, minor) = hardware.attributes(), hardware.compute_capability()
    renamed = {
        "MAX_SHARED_MEMORY_PER_BLOCK": "sharedMemPerBlock",
        "MAX_REGISTERS_PER_BLOCK": "regsPerBlock",
        "MAX_REGISTERS_PER_MULTIPROCESSOR": "regsPerMultiprocessor",
        "TOTAL_CONSTANT_MEMORY": "totalConstMem",
    }
    return {
        **{renamed.get(name, name[0].lower() + _camel(name)[1:]): value for name, value in known.items()},
        **{"name": hardware.name().encode(), "major": major, "minor": minor, "totalGlobalMem": hardware.memory()[1]},
        "maxThreadsDim": tuple(known[f"MAX_BLOCK_DIM_{axis}"] for axis in "XYZ"),
        "maxGridSize": tuple(known[f"MAX_GRID_DIM_{axis}"] for axis in "XYZ"),
    }


RUNTIME: dict[str, Any] = {
    "CUDARuntimeError": CUDARuntimeError,
    "is_hip": False,
    **dict.fromkeys(("runtimeGetVersion", "driverGetVersion"), lambda: hardware.CUDA_VERSION),
    "getDeviceCount": lambda: 1,
    "getDevice": lambda: 0,
    "setDevice": lambda device: Device(device).use() and None,
    "getDeviceProperties": _properties,
    "deviceSynchronize": session.synchronize,
    "streamSynchronize": lambda stream: session.synchronize(),
    "memGetInfo": hardware.memory,
    **{f"memcpy{direction}": kind for kind, direction in enumerate(_DIRECTIONS)},
    **dict.fromkeys(("memcpy", "memcpyAsync"), _memcpy),
    **dict.fromkeys(("memset", "memsetAsync"), lambda ptr, value, size, stream=0: _pointer(ptr).memset(value, size)),
}
CUDA: dict[str, Any] = {
    **{kind.__name__: kind for kind in (Device, Event, Stream, MemoryPointer, MemoryPool, UnownedMemory)},
    **{"PinnedMemoryPool": PinnedMemoryPool, "MemoryAsyncPool": MemoryPool, "Memory": lambda size: alloc(size).mem},
    # Where memory comes from changes only speed, since no array of ours lies in another library's.
    **dict.fromkeys(("set_allocator", "set_pinned_memory_allocator"), lambda allocator=None: None),
    "using_allocator": lambda allocator=None: contextlib.nullcontext(),
    **dict.fromkeys(("malloc_managed", "malloc_async"), alloc),
    "OutOfMemoryError": MemoryError,
    "alloc": alloc,
    "alloc_pinned_memory": PinnedMemoryPointer,
    "is_available": lambda: True,
    "get_compute_capability": lambda: Device().compute_capability,
    "ExternalStream": lambda ptr, device_id=-1: Stream(null=not ptr),
    "get_cuda_path": lambda: str(data_folder("templates") / "python" / "include"),
    "get_device_id": lambda: 0,
    "get_current_stream": lambda device_id=-1: _current[-1],
    "get_elapsed_time": lambda start_event, end_event: start_event.milliseconds_until(end_event),
}
