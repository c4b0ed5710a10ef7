"""Sorts a launch's arguments into those that one port can serve. This runs at every launch, so it must be quick."""

import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from transpile.frontends.python.assumptions import COMPACT_LIMIT
from transpile.runtimes.arrays import DeviceArray


def argument_key(arg: Any) -> object:
    """Equal for two arguments of one type in every dialect."""
    kind = type(arg)
    if isinstance(arg, DeviceArray):
        return (arg.dtype, "scalar") if arg.is_record else (arg.dtype, arg.ndim, arg.c_contiguous, arg.f_contiguous)
    if kind is float:
        return kind
    if isinstance(arg, int):
        return kind, -(1 << 31) <= arg < 1 << 31, arg >> 63
    if isinstance(arg, np.ndarray):
        return arg.dtype, arg.ndim, arg.flags.c_contiguous, arg.flags.f_contiguous
    if isinstance(arg, np.generic):
        return arg.dtype, "scalar"
    if isinstance(arg, tuple):
        return getattr(arg, "_fields", ()), *map(argument_key, arg)
    return arg if callable(arg) and isinstance(arg, Hashable) else kind


def launch_facts(args: Sequence[Any], threads: int) -> tuple[bool, bool, bool]:
    """The fields of `Assumptions`, given the most threads on one axis of the grid."""
    compact, offsets = threads <= COMPACT_LIMIT, False
    on_device, on_host = [], []
    for arg in args:
        if isinstance(arg, DeviceArray):
            on_device.append(arg.memory)
            compact = compact and 0 < arg.size <= COMPACT_LIMIT and arg.memory.size <= COMPACT_LIMIT * arg.itemsize
            offsets = offsets or arg.offset != 0
        elif isinstance(arg, np.void):
            on_host.append(np.asarray(arg))
        elif isinstance(arg, np.ndarray):
            on_host.append(arg)
            reach = sum(abs(stride) * extent for stride, extent in zip(arg.strides, arg.shape, strict=True))
            compact = compact and 0 < arg.size <= COMPACT_LIMIT and reach <= COMPACT_LIMIT * arg.itemsize
    shared = len(on_host) > 1 and any(itertools.starmap(np.may_share_memory, itertools.combinations(on_host, 2)))
    return compact, not shared and len(set(on_device)) == len(on_device), offsets or shared
