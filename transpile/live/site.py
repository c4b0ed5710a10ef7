"""Where kernels run, and how one instance of a kernel gets there."""

import os
import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from transpile.core import cache
from transpile.core.deep_stack import with_deep_stack
from transpile.core.diagnostics import Refused
from transpile.frontends.port import Port
from transpile.frontends.source import Source
from transpile.options import Options, TargetName
from transpile.runtimes import open_device
from transpile.runtimes.base import Device
from transpile.runtimes.function import Extents
from transpile.runtimes.memory import forked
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
        options = replace(self.device.fitted(self.options), status_buffer=True)

        def ported(options: Options) -> Port:
            if identity is None:
                return self._port(read, options)[0]
            rules = (path.read_bytes() for path in options.rules if path.is_file())
            key = cache.digest("live kernel", cache.tool_stamp(), self.target, repr(options), identity, *rules)
            stored = cache.get(key)
            port, headers = pickle.loads(stored) if stored else (None, {})
            if port is None or headers != _digests(headers):
                port, paths = self._port(read, options)
                cache.put(key, pickle.dumps((port, _digests(paths))))
            return port

        port = ported(options)
        refused = {refusal.kernel: refusal.diagnostics for refusal in port.refusals}
        return Module(port.program, self.device, refused, lambda: ported(replace(options, overlap=True)).program)

    def _port(self, read: Callable[[Options], Source], options: Options) -> tuple[Port, Sequence[Path]]:
        """Also gives the files that were included."""
        from transpile.pipeline import porting

        source = with_deep_stack(lambda: read(options), Path())
        port = porting.port_source(source, self.target)
        if not port.program.kernels:
            raise Refused(*port.errors)
        return port, source.dependencies[1:]


def _digests(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: cache.digest(path.read_bytes()) if path.is_file() else "" for path in paths}


_openers: set[int] = set()
"""The process that has opened a device, if any. A forked child inherits it."""


def require_own_device() -> None:
    if _openers and os.getpid() not in _openers:
        raise forked()
