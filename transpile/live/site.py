"""Where kernels run, and how one instance of a kernel gets there."""

from collections.abc import Callable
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

    @property
    def is_open(self) -> bool:
        return "device" in vars(self)

    @cached_property
    def device(self) -> Device:
        return open_device(self.target, self.device_name)

    def build(self, read: Callable[[Options], Source], identity: str | None) -> Module:
        """`identity` covers all that the source depends on. With it, a port is kept on disk and `read` may not run."""
        options = replace(self.options, software_fp64=self.options.software_fp64 or not self.device.has_fp64)

        def ported(options: Options) -> Port:
            if identity is None:
                return self._port(read, options)
            rules = (path.read_bytes() for path in options.rules if path.is_file())
            key = cache.digest("live kernel", cache.tool_stamp(), self.target, repr(options), identity, *rules)
            return cache.cached_object(key, lambda: self._port(read, options))

        port = ported(options)
        refused = {refusal.kernel: refusal.diagnostics for refusal in port.refusals}
        return Module(port.program, self.device, refused, lambda: ported(replace(options, overlap=True)).program)

    def _port(self, read: Callable[[Options], Source], options: Options) -> Port:
        from transpile.pipeline import porting

        port = porting.port_source(with_deep_stack(lambda: read(options), Path()), self.target)
        if not port.program.kernels:
            raise Refused(*port.errors)
        return port
