"""What the replaced libraries tell of the device, and their streams and events. All work runs in order on one queue."""

import itertools
import os
import time
from typing import Any

from transpile.core import limits
from transpile.live import session
from transpile.runtimes.memory import Memory

CUDA_VERSION = 12080
"""That whose language kernels are read in."""
_SHARED_BYTES = 48 << 10
"""What CUDA gives a block unless asked for more."""
_stream_numbers = itertools.count(0x100)


def attributes() -> dict[str, int]:
    """By their names in CUDA's driver, less `CU_DEVICE_ATTRIBUTE_`. The limits are those that launches are held to."""
    major, minor = compute_capability()
    processors = _processors()
    return {
        "WARP_SIZE": limits.WARP_SIZE,
        "MAX_THREADS_PER_BLOCK": limits.MAX_THREADS,
        **{f"MAX_BLOCK_DIM_{axis}": most for axis, most in zip("XYZ", limits.MAX_BLOCK, strict=True)},
        **{f"MAX_GRID_DIM_{axis}": most for axis, most in zip("XYZ", limits.MAX_GRID, strict=True)},
        "MAX_SHARED_MEMORY_PER_BLOCK": _SHARED_BYTES,
        "COMPUTE_CAPABILITY_MAJOR": major,
        "COMPUTE_CAPABILITY_MINOR": minor,
        "MAX_THREADS_PER_MULTIPROCESSOR": 2 * limits.MAX_THREADS,
        "MAX_THREADS_PER_MULTI_PROCESSOR": 2 * limits.MAX_THREADS,
        **dict.fromkeys(("MAX_REGISTERS_PER_BLOCK", "MAX_REGISTERS_PER_MULTIPROCESSOR"), 64 << 10),
        "MAX_BLOCKS_PER_MULTIPROCESSOR": 32,
        "UNIFIED_ADDRESSING": 1,
        "TOTAL_CONSTANT_MEMORY": 64 << 10,
        "CAN_MAP_HOST_MEMORY": 1,
        "MANAGED_MEMORY": 1,
        "COOPERATIVE_LAUNCH": 0,
        "CONCURRENT_KERNELS": 0,
        **({"MULTIPROCESSOR_COUNT": processors} if processors else {}),
    }


def attribute(name: str) -> int:
    if not name.isupper() or name not in (known := attributes()):
        raise AttributeError(f"transpile does not provide the device attribute `{name}`")
    return known[name]


def _processors() -> int | None:
    device = session.device()
    return device.processors or (None if device.kind == "gpu" else os.cpu_count())


def name() -> str:
    return session.device().description


def compute_capability() -> tuple[int, int]:
    """That for which kernels are read, which `--arch` sets."""
    return divmod(session.site().options.cuda_arch // 10, 10)


def memory() -> tuple[int, int]:
    """The bytes that this process's arrays leave free, and all the device's."""
    device = session.device()
    total = device.memory_bytes
    if total is None and device.kind != "gpu" and hasattr(os, "sysconf"):
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if total is None:
        raise NotImplementedError(f"transpile does not provide the memory size of {device.description}")
    return max(total - Memory.bytes_in_use, 0), total


def require_only_device(number: Any, error: type[Exception]) -> None:
    if number != 0:
        raise error(
            f"invalid device ordinal {number}: a program has one device under transpile, which `--device` names"
        )


class Stream:
    def __init__(self, number: int | None = None) -> None:
        self._number = next(_stream_numbers) if number is None else number

    def __int__(self) -> int:
        return self._number

    def synchronize(self) -> None:
        session.synchronize()


class Event:
    def __init__(self) -> None:
        self._time: float | None = None

    def record(self, stream: Any = None) -> Any:
        """Waits for the work before it, and reads the host's clock."""
        session.synchronize()
        self._time = time.perf_counter()

    def synchronize(self) -> Any:
        """`record` has waited already."""

    def query(self) -> bool:
        return True

    def milliseconds_until(self, end: "Event") -> float:
        if self._time is None or end._time is None:
            raise RuntimeError("both events must have been recorded")
        return (end._time - self._time) * 1e3
