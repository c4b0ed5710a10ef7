"""What a build must know of the device that its program will find on this machine."""

import os
from dataclasses import replace
from pathlib import Path

from transpile.core import cache
from transpile.core.diagnostics import Error
from transpile.options import Options

_VARIABLES = ("TRANSPILE_DEVICE", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES")


def settings() -> str:
    """Changes when another device may be chosen."""
    drivers = sorted(Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors").glob("*.icd"))
    return repr((*map(os.environ.get, _VARIABLES), drivers))


def for_opencl_device(options: Options) -> Options:
    """With software for the doubles or the exact division that it lacks. Asking loads its driver, so that is cached."""

    def ask() -> tuple[bool, bool]:
        from transpile.runtimes.registry import find_device

        fitted = find_device("opencl").fitted(Options())
        return fitted.software_fp64, fitted.software_divide

    try:
        doubles, divide = cache.cached_object(cache.digest("OpenCL's arithmetic", settings()), ask)
    except Error:
        return options  # The program says that there is no such device, if it is run with these settings.
    return replace(
        options, software_fp64=options.software_fp64 or doubles, software_divide=options.software_divide or divide
    )
