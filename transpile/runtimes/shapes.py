"""Checks a launch's grid, block and shared memory against CUDA's limits, which every device keeps to."""

import math
import operator
from typing import Any, NoReturn

from transpile.core.diagnostics import reject
from transpile.core.limits import MAX_BLOCK, MAX_GRID, MAX_SHARED_BYTES, MAX_THREADS
from transpile.core.program import Dim3, Kernel


def launch_shape(kernel: Kernel, grid: Any, block: Any, shared_mem: Any) -> tuple[Dim3, Dim3, int]:
    blocks, threads = _extents(kernel, "grid", grid, MAX_GRID), _extents(kernel, "block", block, MAX_BLOCK)
    limit = min(kernel.max_threads or MAX_THREADS, MAX_THREADS)
    if math.prod(threads) > limit:
        by = "its `__launch_bounds__` allow" if limit < MAX_THREADS else "CUDA allows"
        _reject(kernel, f"a block of {math.prod(threads)} threads", f"{by} at most {limit}")
    if not hasattr(shared_mem, "__index__") or not 0 <= shared_mem <= MAX_SHARED_BYTES:
        _reject(kernel, f"shared_mem={shared_mem!r}", f"give a number of bytes from 0 to {MAX_SHARED_BYTES}")
    return blocks, threads, int(shared_mem)


def _extents(kernel: Kernel, name: str, given: Any, limits: Dim3) -> Dim3:
    try:
        extents = [operator.index(extent) for extent in (given if isinstance(given, tuple | list) else [given])]
    except TypeError:
        extents = []
    x, y, z, *_ = *extents, 1, 1, 1
    if not (1 <= len(extents) <= 3 and 0 < x <= limits[0] and 0 < y <= limits[1] and 0 < z <= limits[2]):
        _reject(kernel, f"{name}={given!r}", f"give one to three whole numbers, from 1 up to {limits}")
    return x, y, z


def _reject(kernel: Kernel, what: str, hint: str) -> NoReturn:
    reject("E0812", kernel.span, f"`{kernel.name}` cannot be launched with {what}", hint)
