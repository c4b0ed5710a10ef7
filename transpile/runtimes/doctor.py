"""What this machine has for checking ports, and what would add to it."""

import importlib.util
import shutil
import sys

from transpile.core.diagnostics import Error
from transpile.core.frozen import frozen
from transpile.core.target import USUAL_TARGETS
from transpile.options import TargetName
from transpile.runtimes import list_devices
from transpile.runtimes.base import Device
from transpile.runtimes.emulator.toolchain import toolchain
from transpile.runtimes.hip import find_compiler
from transpile.runtimes.registry import find_device

_FROM_CLONE = "in the clone, run `pip install '.[{}]'`"


@frozen
class Tool:
    role: str
    found: str = ""
    remedy: str = ""
    """How to add it, if it is missing."""


@frozen
class Language:
    name: TargetName
    devices: tuple[Device, ...]
    chosen: str
    """The device that a check uses."""
    remedy: str
    """How to get a real device, if there is none."""


def tools() -> list[Tool]:
    try:
        emulator = Tool("The emulator's compiler", " ".join(toolchain().command))
    except Error as error:
        emulator = Tool("The emulator's compiler", remedy=error.diagnostics[0].hint)
    rocm = find_compiler()
    add_rocm = "install ROCm 6, or run `micromamba create -p DIR -c conda-forge hip-runtime-amd` and set ROCM_PATH=DIR"
    numba = "found" if importlib.util.find_spec("numba") else ""
    return [
        emulator,
        Tool("ROCm's compiler, for HIP ports", f"hiprtc {rocm.version} ({rocm.library})" if rocm else "", add_rocm),
        Tool("Numba, the reference for its own kernels", numba, _FROM_CLONE.format("numba")),
    ]


def languages() -> list[Language]:
    found = []
    names: tuple[TargetName, ...] = ("cuda", *USUAL_TARGETS)
    for name in names:
        devices = tuple(list_devices(name))
        real = any(device.kind != "emulator" for device in devices)
        found.append(Language(name, devices, find_device(name).name, "" if real else _remedy(name)))
    return found


def _remedy(language: TargetName) -> str:
    match language:
        case "cuda" if shutil.which("nvidia-smi"):
            older = "or `nvidia-cuda12` for a driver before 580 or a GPU before Turing"
            return f"to use this machine's NVIDIA GPU, {_FROM_CLONE.format('nvidia')}, {older}"
        case "cuda":
            return "to compare with a real NVIDIA GPU, run `transpile check --record` on one"
        case "opencl":
            return "install your GPU's OpenCL driver, or PoCL for the CPU: `apt install pocl-opencl-icd`"
        case "metal" if sys.platform == "darwin":
            return f"to use this Mac's GPU, {_FROM_CLONE.format('metal')}"
        case "metal":
            return "Apple's compiler and GPUs need a Mac"
        case _:
            return "a real run needs an AMD GPU with ROCm 6 or later"
