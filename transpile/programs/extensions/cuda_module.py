"""The part of `torch.cuda` that scripts call around their extensions. It is also PyTorch's module for our device."""

import time
from contextlib import nullcontext
from typing import Any

import torch

FOR_SCRIPTS = (
    *("is_available", "device_count", "current_device", "set_device", "get_device_name", "get_device_capability"),
    *("is_bf16_supported", "synchronize", "current_stream", "default_stream", "stream", "empty_cache"),
)
CLASSES = ("device", "device_of", "Event", "Stream")
TENSOR_TYPES = tuple(f"{name}Tensor" for name in "Double Float Half BFloat16 Long Int Short Char Byte Bool".split())  # noqa: SIM905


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
    """That of the default `--arch`."""
    return 8, 0


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return True


def synchronize(device: object = None) -> None:
    """On our own device a call returns when its work is done."""
    if torch.backends.mps.is_available():
        torch.mps.synchronize()


def empty_cache() -> None:
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()


class device(nullcontext[None]):
    def __init__(self, which: object) -> None:
        super().__init__()


class device_of(device):
    pass


class Stream:
    """All work runs in the order of its calls, which satisfies any wait between streams."""

    cuda_stream = 0

    def __init__(self, *args: object, **keywords: object) -> None:
        self.synchronize = synchronize

    def wait_stream(self, other: "Stream | Event") -> None:
        pass

    wait_event = wait_stream


def current_stream(device: object = None) -> Stream:
    return Stream()


default_stream = current_stream


def stream(which: Stream | None) -> device:
    return device(which)


class Event(Stream):
    def record(self, stream: Stream | None = None) -> None:
        synchronize()
        self._time = time.perf_counter()

    def query(self) -> bool:
        return True

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end._time - self._time)


class TensorType(type):
    """`torch.cuda.FloatTensor` and its kin, which older code allocates with."""

    @property
    def dtype(cls) -> Any:
        return getattr(torch, cls.__name__).dtype

    def __call__(cls, *args: Any, **keywords: Any) -> Any:
        return getattr(torch, cls.__name__)(*args).cuda()

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and value.is_cuda and value.dtype == cls.dtype


# PyTorch asks the module of a device for these. Our device draws its random numbers from the CPU's generator.


def _is_in_bad_fork() -> bool:
    return False


def manual_seed_all(seed: int) -> None:
    """`torch.manual_seed`, which calls this, seeds that generator itself."""


def get_rng_state(device: object = None) -> Any:
    return torch.get_rng_state()


def set_rng_state(state: Any, device: object = None) -> None:
    torch.set_rng_state(state)


def get_amp_supported_dtype() -> list[Any]:
    return [torch.float16, torch.bfloat16]
