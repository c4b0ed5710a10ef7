"""The part of `torch.cuda` that scripts call around their extensions. It is also PyTorch's module for our device."""

import os
import time
from collections.abc import Iterable
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

import torch

from transpile.programs.extensions import loaded
from transpile.programs.extensions.stand_ins import OurDevice, StandIn

FOR_SCRIPTS = (
    *("is_available", "is_initialized", "init", "device_count", "current_device", "set_device", "get_device_name"),
    *("get_device_capability", "get_device_properties", "is_bf16_supported", "synchronize", "current_stream"),
    *("default_stream", "stream", "empty_cache", "ipc_collect", "mem_get_info", "memory_allocated", "memory_reserved"),
    *("max_memory_allocated", "max_memory_reserved", "reset_peak_memory_stats", "reset_max_memory_allocated"),
    *("get_arch_list", "set_stream", "is_current_stream_capturing", "memory_stats", "memory_summary"),
    *("memory_cached", "max_memory_cached", "set_per_process_memory_fraction"),
)
FOR_ALL = (
    *("device", "device_of", "Event", "Stream", "manual_seed", "manual_seed_all", "seed", "seed_all", "initial_seed"),
    *("get_rng_state", "set_rng_state", "get_rng_state_all", "set_rng_state_all"),
)
TENSOR_TYPES = tuple(f"{name}Tensor" for name in "Double Float Half BFloat16 Long Int Short Char Byte Bool".split())  # noqa: SIM905

stand_in: StandIn = OurDevice()
capability = 8, 0
"""That for which kernels are read. `place_on` sets these two before any function is called."""


def is_available() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def set_device(device: object) -> None:
    """There is only one."""


def get_device_name(device: object = None) -> str:
    return "transpile"


def get_device_capability(device: object = None) -> tuple[int, int]:
    return capability


def get_arch_list() -> list[str]:
    return ["sm_{}{}".format(*capability)]


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return True


def get_device_properties(device: object = None) -> SimpleNamespace:
    major, minor = get_device_capability()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")  # Tensors are in the host's, as MPS's are.
    sizes = {"total_memory": memory, "multi_processor_count": os.cpu_count(), "warp_size": 32}
    sizes |= {
        "max_threads_per_multi_processor": 2048,
        "max_threads_per_block": 1024,
        "shared_memory_per_block": 48 << 10,
    }
    return SimpleNamespace(name=get_device_name(), major=major, minor=minor, **sizes)


def synchronize(device: object = None) -> None:
    stand_in.synchronize()
    loaded.raise_unchecked_error(waits=True)


def empty_cache() -> None:
    stand_in.empty_cache()


def memory_allocated(device: object = None) -> int:
    return stand_in.memory_use()[0]


def max_memory_allocated(device: object = None) -> int:
    return stand_in.memory_use()[1]


def reset_peak_memory_stats(device: object = None) -> None:
    stand_in.memory_use(resets_peak=True)


def memory_stats(device: object = None) -> dict[str, int]:
    sizes = dict(zip(("current", "peak"), stand_in.memory_use(), strict=True))
    return {f"{kind}_bytes.all.{when}": sizes[when] for kind in ("allocated", "active", "reserved") for when in sizes}


def memory_summary(device: object = None, abbreviated: bool = False) -> str:
    return "{} bytes are allocated, and the peak is {}".format(*stand_in.memory_use())


def set_per_process_memory_fraction(fraction: float, device: object = None) -> None:
    """No memory is set aside."""


def mem_get_info(device: object = None) -> tuple[int, int]:
    total = get_device_properties().total_memory
    return total - memory_allocated(), total


def manual_seed(seed: int) -> None:
    stand_in.generator.manual_seed(int(seed))


def seed() -> None:
    stand_in.generator.seed()


def initial_seed() -> int:
    return int(stand_in.generator.initial_seed())


def get_rng_state(device: object = None) -> Any:
    return stand_in.generator.get_state()


def set_rng_state(new_state: Any, device: object = None) -> None:
    stand_in.generator.set_state(new_state)


def get_rng_state_all() -> list[Any]:
    return [get_rng_state()]


def set_rng_state_all(new_states: Iterable[Any]) -> None:
    set_rng_state(next(iter(new_states)))


is_initialized, init, ipc_collect = is_available, synchronize, empty_cache
memory_reserved = memory_cached = memory_allocated
max_memory_reserved = max_memory_cached = max_memory_allocated
manual_seed_all, seed_all, reset_max_memory_allocated = manual_seed, seed, reset_peak_memory_stats


class device(nullcontext[None]):
    def __init__(self, which: object) -> None:
        super().__init__()


class device_of(device):
    pass


class Stream(nullcontext[None]):
    """All work runs in the order of its calls, which satisfies any wait between streams."""

    cuda_stream, device = 0, torch.device("cuda", 0)

    def __init__(self, *args: object, **keywords: object) -> None:
        super().__init__()
        self.synchronize = synchronize

    def query(self) -> bool:
        return True

    def wait_stream(self, other: "Stream | Event") -> None:
        pass

    wait_event = wait = wait_stream

    def record_event(self, event: "Event | None" = None) -> "Event":
        (event := event or Event()).record()
        return event


_DEFAULT_STREAM = Stream()


def current_stream(device: object = None) -> Stream:
    return _DEFAULT_STREAM


default_stream, set_stream = current_stream, set_device


def is_current_stream_capturing() -> bool:
    return False


def stream(which: Stream | None) -> device:
    return device(which)


class Event(Stream):
    def record(self, stream: Stream | None = None) -> None:
        synchronize()
        self._time = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end._time - self._time)


class TensorType(type):
    """`torch.cuda.FloatTensor` and its kin, which older code allocates with."""

    @property
    def dtype(cls) -> Any:
        return getattr(torch, cls.__name__).dtype

    def __call__(cls, *args: Any, **keywords: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], cls):
            return args[0].view_as(args[0])
        on_host = (arg.cpu() if isinstance(arg, torch.Tensor) else arg for arg in args)
        return getattr(torch, cls.__name__)(*on_host).cuda()

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and value.is_cuda and value.dtype == cls.dtype


def tensor_type(given: object) -> TensorType | None:
    """The one that this is or names."""
    if isinstance(given, str) and given.startswith("torch.cuda."):
        given = getattr(torch.cuda, given.removeprefix("torch.cuda."), None)
    return given if isinstance(given, TensorType) else None


# PyTorch asks the module of a device for these.

_initialized = True


def _is_in_bad_fork() -> bool:
    return False


def get_amp_supported_dtype() -> list[Any]:
    return [torch.float16, torch.bfloat16]
