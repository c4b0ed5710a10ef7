"""The two devices that can stand for `cuda`: one of ours, and on a Mac PyTorch's own MPS."""

from functools import cached_property
from typing import Any

import torch

from transpile.programs.extensions.retargeting import TensorDevice

_SEED_MASK = 0x9E3779B97F4A7C15
"""So that one seed gives the device and the host different numbers, as on a GPU."""


class Mps:
    key: TensorDevice = "MPS"
    name = builtin_name = "mps"
    _peak = 0

    @cached_property
    def device(self) -> Any:
        return torch.device(self.name, 0)

    @property
    def generator(self) -> Any:
        return torch.mps._get_default_mps_generator()

    def new_generator(self) -> Any:
        return torch._C.Generator(self.name)

    def synchronize(self) -> None:
        torch.mps.synchronize()

    def empty_cache(self) -> None:
        torch.mps.empty_cache()

    def memory_use(self, *, resets_peak: bool = False) -> tuple[int, int]:
        """The bytes in use, and their peak. MPS keeps no peak, so it is that of the times when it was asked."""
        now = torch.mps.current_allocated_memory()
        self._peak = now if resets_peak else max(now, self._peak)
        return now, self._peak


class OurDevice:
    """templates/torch/device.cpp. A call on it returns when its work is done, and it caches no memory."""

    key: TensorDevice = "PrivateUse1"
    name, builtin_name = "transpile", "privateuseone"

    def __init__(self) -> None:
        self.generator = self.new_generator()
        self.generator.seed()

    @cached_property
    def device(self) -> Any:
        """It is registered only now, so that a script which never asks for it runs extensions on CPU tensors."""
        from transpile.programs.extensions import cuda_module
        from transpile.programs.extensions.installed import installed_pytorch
        from transpile.programs.extensions.support import device_library

        torch.ops.load_library(device_library(installed_pytorch()))
        torch.ops.transpile.use_generator(self.generator)
        torch.utils.rename_privateuse1_backend(self.name)
        torch._register_device_module(self.name, cuda_module)
        return torch.device(self.name, 0)

    def new_generator(self) -> Any:
        return _OurGenerator()

    def synchronize(self) -> None:
        pass

    def empty_cache(self) -> None:
        pass

    def memory_use(self, *, resets_peak: bool = False) -> tuple[int, int]:
        now, peak = torch.ops.transpile.memory_use(resets_peak) if is_in_use(self) else (0, 0)
        return now, peak


StandIn = Mps | OurDevice


def is_in_use(stand_in: StandIn) -> bool:
    """Whether the script has asked for `cuda`."""
    return "device" in vars(stand_in)


class _OurGenerator(torch._C.Generator):  # type: ignore[misc,unused-ignore]
    """The CPU's kind, since our device's operators are the CPU's."""

    device = torch.device("cuda", 0)

    def manual_seed(self, seed: int) -> Any:
        return super().manual_seed(int(seed) % 2**64 ^ _SEED_MASK)

    def initial_seed(self) -> int:
        return int(super().initial_seed()) ^ _SEED_MASK
