"""Numba's devices, contexts, streams and events."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

from transpile.live import hardware, session


class CudaDriverError(Exception):
    pass


class CudaSupportError(ImportError):
    pass


class CudaAPIError(CudaDriverError):
    pass


class MemoryInfo(NamedTuple):
    free: int
    total: int


class Stream(hardware.Stream):
    @property
    def handle(self) -> int:
        return int(self)

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Self]:
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[[Self, int, Any], None], arg: Any = None) -> None:
        self.synchronize()
        callback(self, 0, arg)

    def async_done(self) -> "asyncio.Future[Self]":
        future = asyncio.get_running_loop().create_future()
        self.add_callback(lambda stream, status, arg: future.set_result(stream))
        return future


class Event(hardware.Event):
    def wait(self, stream: Any = 0) -> None:
        """Later work follows it anyway."""

    def elapsed_time(self, evtend: "Event") -> float:
        return self.milliseconds_until(evtend)


class Device:
    id = 0
    supports_float16 = True
    supports_bfloat16 = supports_fp8 = False

    def __init__(self, devnum: int = 0) -> None:
        hardware.require_only_device(devnum, IndexError)

    def __getattr__(self, name: str) -> int:
        return hardware.attribute(name)

    def __repr__(self) -> str:
        return f"<CUDA device 0 '{self.name}'>"

    def __enter__(self) -> None:
        """There is no other device to switch from."""

    def __exit__(self, *error: object) -> None:
        pass

    @property
    def name(self) -> str:
        return hardware.name()

    @property
    def compute_capability(self) -> tuple[int, int]:
        return hardware.compute_capability()

    def get_primary_context(self) -> "Context":
        return _context

    def reset(self) -> None:
        session.synchronize()


class _Deallocations:
    def __len__(self) -> int:
        return 0

    def clear(self) -> None:
        """Memory is freed as soon as its last array goes, so none is pending."""


class Context:
    device = Device()
    deallocations = _Deallocations()

    def synchronize(self) -> None:
        session.synchronize()

    def reset(self) -> None:
        session.synchronize()

    def get_memory_info(self) -> MemoryInfo:
        return MemoryInfo(*hardware.memory())

    def defer_cleanup(self) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()


class _Devices(list[Device]):
    current = Context.device

    def __str__(self) -> str:
        return "<Managed Device 0>"

    @property
    def lst(self) -> list[Device]:
        return list(self)


_context = Context()
gpus = _Devices([_context.device])


def current_context(devnum: int | None = None) -> Context:
    hardware.require_only_device(devnum or 0, IndexError)
    return _context


def detect() -> bool:
    print(f"Found 1 CUDA devices\nid 0 {hardware.name()} [SUPPORTED]\nSummary:\n\t1/1 devices are supported")
    return True


API: dict[str, Any] = {
    "gpus": gpus,
    "list_devices": lambda: gpus,
    "current_context": current_context,
    "select_device": lambda device_id: current_context(device_id).device,
    "get_current_device": lambda: _context.device,
    "detect": detect,
    "require_context": lambda fn: fn,
    "synchronize": session.synchronize,
    "close": session.synchronize,
    **dict.fromkeys(("is_available", "is_supported_version", "is_float16_supported"), lambda: True),
    **dict.fromkeys(("is_bfloat16_supported", "is_fp8_supported"), lambda: False),
    **dict.fromkeys(("cuda_error", "profile_start", "profile_stop"), lambda: None),
    **dict.fromkeys(("defer_cleanup", "profiling"), contextlib.nullcontext),
    "stream": lambda: Stream(),
    "default_stream": lambda: Stream(0),
    "legacy_default_stream": lambda: Stream(1),
    "per_thread_default_stream": lambda: Stream(2),
    "external_stream": lambda ptr: Stream(ptr),
    "event": lambda timing=True: Event(),
    "event_elapsed_time": lambda evtstart, evtend: evtstart.elapsed_time(evtend),
    "CudaSupportError": CudaSupportError,
    "MemoryInfo": MemoryInfo,
}
