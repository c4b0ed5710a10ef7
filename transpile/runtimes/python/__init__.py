"""References for Python kernels that owe nothing to our front end: Numba and CuPy themselves."""

import importlib.util
import json
from typing import NoReturn

from transpile.core.diagnostics import Diagnostic
from transpile.core.program import Program
from transpile.runtimes import open_device
from transpile.runtimes.base import Device, Unavailable

RECORD_HINT = "record it with `transpile check --record` on a machine with an NVIDIA GPU, and commit the recording"


def reference_device(program: Program, *, isolated: bool = True) -> Device:
    """An NVIDIA GPU with the program's own library, or else the emulator with what can stand in for that."""
    device = open_device("cuda", isolated=isolated)
    if device.kind == "gpu" and (program.library == "cupy" or importlib.util.find_spec("numba_cuda")):
        return device
    if program.library == "cupy":
        if not json.loads(program.source)["cuda"]:
            no_reference(program, "CuPy needs an NVIDIA GPU")
        from transpile.runtimes.python.emulator import SnippetEmulator

        return SnippetEmulator()
    if not importlib.util.find_spec("numba"):
        no_reference(program, "Numba is not installed", f"install the `numba` extra, or {RECORD_HINT}")
    from transpile.runtimes.python.emulator import NumbaEmulator

    return NumbaEmulator()


def no_reference(program: Program, reason: str, hint: str = RECORD_HINT) -> NoReturn:
    kernel = program.kernels[0]
    message = f"only our own reading of `{kernel.name}` could serve as its reference, and that proves nothing: {reason}"
    raise Unavailable(Diagnostic("E0612", kernel.span, message, hint))
