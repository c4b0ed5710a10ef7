"""Metal: Apple's GPUs, and elsewhere a strict stand-in for Apple's compiler and the emulator."""

import sys
from collections.abc import Iterator

from transpile.runtimes.base import Device
from transpile.runtimes.metal.emulator import MetalEmulator
from transpile.runtimes.metal.stand_in import compile_only

__all__ = ["compile_only", "devices"]


def devices() -> Iterator[Device]:
    if sys.platform == "darwin":
        from transpile.runtimes.metal import gpu

        yield from gpu.devices()
    yield MetalEmulator()
