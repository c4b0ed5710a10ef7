"""HIP: AMD's GPUs, ROCm's compiler without one, and the emulator with wavefronts of 32 and of 64."""

from collections.abc import Iterator

from transpile.runtimes.base import Device
from transpile.runtimes.hip import gpu
from transpile.runtimes.hip.compiler import compile_for_real, find_compiler
from transpile.runtimes.hip.emulator import HipEmulator

__all__ = ["compile_for_real", "devices", "find_compiler"]


def devices() -> Iterator[Device]:
    yield from gpu.devices()
    yield HipEmulator(32)
    yield HipEmulator(64)
