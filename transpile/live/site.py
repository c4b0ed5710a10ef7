"""Where kernels run, and how one instance of a kernel gets there."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from transpile.frontends.source import Source
from transpile.options import Options, TargetName
from transpile.pipeline import loading
from transpile.runtimes import open_device
from transpile.runtimes.base import Device
from transpile.runtimes.function import Extents
from transpile.runtimes.memory import Memory, forked
from transpile.runtimes.module import Module

if TYPE_CHECKING:
    from transpile.live.definitions import Definition


class Call(NamedTuple):
    """One launch. Its arguments are those of the port's parameters: numbers, tuples, NumPy arrays and device arrays."""

    definition: "Definition"
    grid: Extents
    block: Extents
    shared_mem: int
    args: tuple[Any, ...]
    linked: Sequence[Memory] = ()
    """The allocations that hold pointers, or that those lead to."""


@dataclass(frozen=True)
class Site:
    target: TargetName
    device_name: str | None
    options: Options
    observers: list[Callable[[Call], None]] = field(default_factory=list, compare=False)
    """Each is called before every launch."""
    texts: dict[object, Module] = field(default_factory=dict, compare=False)
    """The strings of CUDA that are built."""

    @property
    def is_open(self) -> bool:
        return "device" in vars(self)

    @cached_property
    def device(self) -> Device:
        require_own_device()
        _openers.add(os.getpid())
        return open_device(self.target, self.device_name)

    def synchronize(self) -> None:
        require_own_device()
        self.device.synchronize()

    def build(self, read: Callable[[Options], Source], identity: str | None) -> Module:
        """`identity` covers all that the source depends on. With it, a port is kept on disk and `read` may not run."""
        return loading.build(read, identity, self.device, self.options)


_openers: set[int] = set()
"""The process that has opened a device, if any. A forked child inherits it."""


def require_own_device() -> None:
    if _openers and os.getpid() not in _openers:
        raise forked()
