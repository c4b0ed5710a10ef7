"""What a build must know of the device that its program will find on this machine."""

import os
from dataclasses import replace
from pathlib import Path

from transpile.core import cache
from transpile.core.diagnostics import Error
from transpile.options import Options

FOR_NVIDIA = "TRANSPILE_FOR_NVIDIA"
"""The macro that marks a build whose locks were allowed only because its device is NVIDIA's."""
_VARIABLES = ("TRANSPILE_DEVICE", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES")


def settings() -> str:
    """Changes when another device may be chosen."""
    drivers = sorted(Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors").glob("*.icd"))
    return repr((*map(os.environ.get, _VARIABLES), drivers))


def for_opencl_device(options: Options) -> Options:
    """With software for the arithmetic that it lacks, and with locks if it lets their holders run."""

    def ask() -> tuple[str, bool, bool, bool]:
        from transpile.runtimes.registry import find_device

        device = find_device("opencl")
        return device.name, device.has_fp64, device.has_exact_divide, device.flush_spares_doubles

    key = cache.digest("OpenCL's device and its arithmetic", settings())
    try:
        name, has_fp64, has_exact_divide, spares_doubles = cache.cached_object(key, ask)
    except Error:
        return options  # The program says that there is no such device, if it is run with these settings.
    if name.startswith("nvidia") and not options.allow_locks:
        options = replace(options, allow_locks=True, defines=(*options.defines, FOR_NVIDIA))
    return replace(
        options,
        software_fp64=options.software_fp64 or not has_fp64,
        software_divide=options.software_divide or not has_exact_divide,
        flush_spares_doubles=spares_doubles,
    )
