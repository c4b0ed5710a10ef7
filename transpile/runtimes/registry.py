"""Finds devices. A driver is imported only when the search gets as far as it."""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import assert_never

from transpile.core.diagnostics import NOWHERE, did_you_mean, reject
from transpile.core.target import SUFFIXES
from transpile.options import TargetName
from transpile.runtimes.base import Device


def open_device(language: TargetName, name: str | None = None, *, isolated: bool = False) -> Device:
    """The device of that name, or else the one that `TRANSPILE_DEVICE` names, or else the best.

    An `isolated` device runs in a child process, where a crash or an endless loop fails only that launch. A CPU's
    driver always does, since its kernels could otherwise overwrite this process's memory.
    """
    device = find_device(language, name)
    if device.kind == "cpu" and not isolated and sys.platform == "linux":
        return _share(language, device.name)
    in_child = device.kind == "cpu" or (isolated and device.kind == "gpu")
    return _isolate(language, device.name) if in_child else device


def find_device(language: TargetName, name: str | None = None) -> Device:
    """As `open_device`, but always in this process."""
    wanted = name or os.environ.get("TRANSPILE_DEVICE")
    for device in _devices(language, only_emulators=wanted == "emulator"):
        if device.name == wanted or not (wanted or device.fault):
            if device.fault:
                message = f"the {language} device `{wanted}` cannot build a program: {device.fault}"
                reject("E0807", NOWHERE, message, "repair its driver, or choose another device")
            return device
    # The variable serves every language at once, so it is enough that one has such a device.
    others = (device for each in SUFFIXES if not name and each != language for device in _devices(each))
    if any(device.name == wanted and not device.fault for device in others):
        return next(device for device in _devices(language) if not device.fault)
    names = list(dict.fromkeys(device.name for device in list_devices(language if name else None)))
    message = (
        f"there is no {language} device named `{name}`" if name else f"TRANSPILE_DEVICE names no device: `{wanted}`"
    )
    reject("E0807", NOWHERE, message, did_you_mean(wanted or "", names))


def list_devices(language: TargetName | None = None) -> list[Device]:
    """Those that work. The best of each language comes first."""
    return [device for each in ([language] if language else SUFFIXES) for device in _devices(each) if not device.fault]


@cache
def _share(language: TargetName, name: str) -> Device:
    from transpile.runtimes.shared import SharedDevice

    os.register_at_fork(after_in_child=_share.cache_clear)
    return SharedDevice(find_device(language, name))


@cache
def _isolate(language: TargetName, name: str) -> Device:
    from transpile.runtimes.isolated import IsolatedDevice

    return IsolatedDevice(find_device(language, name))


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
