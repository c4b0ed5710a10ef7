"""From a source to kernels that can be called. A port is kept on disk, so that a second start imports no front end."""

import contextlib
import pickle
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from transpile.core import cache
from transpile.core.deep_stack import with_deep_stack
from transpile.core.diagnostics import Refused
from transpile.frontends.port import Port
from transpile.frontends.source import Source
from transpile.options import Options, TargetName
from transpile.runtimes import open_device
from transpile.runtimes.base import Device
from transpile.runtimes.module import Module

Reader = Callable[[Options], Source]


def load(path: Path, target: TargetName, device_name: str | None, options: Options) -> Module:
    def read(options: Options) -> Source:
        from transpile.pipeline import porting

        return porting.read(path, options)

    # Any file of a project may come to give a header or an instance.
    identity = None if options.root else f"file {path} in {Path.cwd()}"
    return build(read, identity, open_device(target, device_name), options, own_file=True)


def build(read: Reader, identity: str | None, device: Device, options: Options, *, own_file: bool = False) -> Module:
    """`identity` covers all that the source depends on, but for the files that it includes and for its `own_file`."""
    options = replace(device.fitted(options), status_buffer=True)

    def ported(options: Options) -> Port:
        if identity is None:
            return _port(read, device.language, options)[0]
        key = cache.digest("loaded port", cache.tool_stamp(), device.language, repr(options), identity)
        if stored := cache.get(key):
            port, digests = pickle.loads(stored)
            if isinstance(port, Port) and digests == _digests(digests):
                return port
        started = time.time_ns()
        port, source = _port(read, device.language, options)
        inputs = (*source.dependencies[not own_file :], *options.rules)
        with contextlib.suppress(OSError):
            if all(path.stat().st_mtime_ns < started for path in inputs):  # Or it may not be what was read.
                cache.put(key, pickle.dumps((port, _digests(inputs) | dict.fromkeys(source.sought(), ""))))
        return port

    port = ported(options)
    refused = {refusal.kernel: refusal.diagnostics for refusal in port.refusals}
    return Module(
        port.program, device, refused, lambda: ported(replace(options, overlap=True)).program, specialize="hot"
    )


def _port(read: Reader, target: TargetName, options: Options) -> tuple[Port, Source]:
    from transpile.pipeline import porting

    programs_limit = sys.getrecursionlimit()
    try:
        source = with_deep_stack(lambda: read(options), Path())
        if target == "cuda" and source.path.suffix != ".py":
            program = with_deep_stack(source.original, source.path)
            port = Port(program.source, program, source.refusals, source.diagnostics)
        else:
            port = porting.port_source(source, target)
    finally:
        sys.setrecursionlimit(programs_limit)  # Under ours, its own endless recursion would overflow its stack.
    if port.errors and not port.program.kernels:
        raise Refused(*port.errors)
    return port, source


def _digests(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: cache.digest(path.read_bytes()) if path.is_file() else "" for path in paths}
