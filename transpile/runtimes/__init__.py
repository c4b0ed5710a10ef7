"""Compile and launch programs, on GPUs, CPU drivers and the emulator, behind the one interface in `base`."""

from transpile.runtimes.registry import list_devices, open_device

__all__ = ["list_devices", "open_device"]
