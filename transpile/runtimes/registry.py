"""Finds devices. A driver is imported only when the search gets as far as it."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from typing import assert_never

from transpile.core.diagnostics import NOWHERE, did_you_mean, reject
from transpile.core.target import SUFFIXES
from transpile.options import TargetName
from transpile.runtimes.base import Device


def open_device(language: TargetName, name: str | None = None, *, isolated: bool = False) -> Device:
    """The device of that name, or else the one that `TRANSPILE_DEVICE` names if there is such, or else the best.

    An `isolated` device runs in a child process, where a crash or an endless loop fails only that launch.
    """
    wanted = name or os.environ.get("TRANSPILE_DEVICE")
    candidates = _devices(language, only_emulators=wanted == "emulator")
    device = next((device for device in candidates if wanted in (None, "", device.name)), None)
    if device is None and name:
        names = [device.name for device in list_devices(language)]
        reject("E0807", NOWHERE, f"there is no {language} device named `{name}`", did_you_mean(name, names))
    device = device or next(iter(_devices(language)))
    return _isolate(language, device.name) if isolated and device.kind != "emulator" else device


def list_devices(language: TargetName | None = None) -> list[Device]:
    """The best of each language comes first."""
    return [device for each in ([language] if language else SUFFIXES) for device in _devices(each)]


@cache
def _isolate(language: TargetName, name: str) -> Device:
    from transpile.runtimes.isolated import IsolatedDevice

    return IsolatedDevice(open_device(language, name))


def _devices(language: TargetName, only_emulators: bool = False) -> Iterable[Device]:
    match language:
        case "cuda":
            return _cuda_devices(only_emulators)
        case "opencl":
            return _opencl_devices(only_emulators)
        case "hip":
            from transpile.runtimes.hip import devices as hip_devices

            return hip_devices()
        case "metal":
            from transpile.runtimes.metal import devices as metal_devices

            return metal_devices()
        case _:
            assert_never(language)


def _cuda_devices(only_emulators: bool) -> Iterator[Device]:
    if not only_emulators:
        from transpile.runtimes.nvidia import devices

        yield from devices()
    from transpile.runtimes.emulator.cuda import CudaEmulator

    yield CudaEmulator()


def _opencl_devices(only_emulators: bool) -> Iterator[Device]:
    if not only_emulators:
        from transpile.runtimes.opencl import devices

        yield from devices()
    from transpile.runtimes.emulator.opencl import OpenClEmulator

    yield OpenClEmulator()
