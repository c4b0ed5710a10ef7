"""The two devices that can stand for `cuda`: one of ours, and on a Mac PyTorch's own MPS."""

import ctypes
from functools import cached_property
from typing import Any

import torch

from transpile.programs.extensions.retargeting import TensorDevice

_SEED_MASK = 0x9E3779B97F4A7C15
"""So that one seed gives the device and the host different numbers, as on a GPU."""
uses_cuda = ctypes.c_bool()
"""Whether the script has asked for `cuda`. Extensions read it, and until then take CPU tensors for CUDA's."""


class Mps:
    key: TensorDevice = "MPS"
    name = builtin_name = "mps"
    _peak = 0

    @cached_property
    def device(self) -> Any:
        uses_cuda.value = True
        return torch.device(self.name, 0)

    @property
    def is_cuda(self) -> bool:
        """A script that says `mps` itself, and never `cuda`, is shown no disguise."""
        return uses_cuda.value

    def register(self) -> None:
        pass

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
    is_cuda = False
    """It is from when it is registered."""

    def __init__(self) -> None:
        self.generator = self.new_generator()
        self.generator.seed()

    @cached_property
    def device(self) -> Any:
        self.register()
        uses_cuda.value = True
        return torch.device(self.name, 0)

    def register(self) -> None:
        """Not before a script or an extension needs it, since it may have to be compiled."""
        if self.is_cuda:
            return
        from transpile.programs.extensions import cuda_module
        from transpile.programs.extensions.installed import installed_pytorch
        from transpile.programs.extensions.support import device_library

        torch.ops.load_library(device_library(installed_pytorch()))
        torch.ops.transpile.use_generator(self.generator)
        torch.utils.rename_privateuse1_backend(self.name)
        torch._register_device_module(self.name, cuda_module)
        self.is_cuda = True

    def new_generator(self) -> Any:
        return _OurGenerator()

    def synchronize(self) -> None:
        pass

    def empty_cache(self) -> None:
        pass

    def memory_use(self, *, resets_peak: bool = False) -> tuple[int, int]:
        now, peak = torch.ops.transpile.memory_use(resets_peak) if self.is_cuda else (0, 0)
        return now, peak


StandIn = Mps | OurDevice


class _OurGenerator(torch._C.Generator):  # type: ignore[misc,unused-ignore]
    """The CPU's kind, since our device's operators are the CPU's."""

    device = torch.device("cuda", 0)

    def manual_seed(self, seed: int) -> Any:
        return super().manual_seed(int(seed) % 2**64 ^ _SEED_MASK)

    def seed(self) -> int:
        return int(super().seed()) ^ _SEED_MASK

    def initial_seed(self) -> int:
        return int(super().initial_seed()) ^ _SEED_MASK
