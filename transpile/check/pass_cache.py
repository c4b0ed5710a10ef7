"""Remembers what passed on the emulator, where the same inputs always give the same verdict.

A pass is kept under a digest of all that it came from. Nothing else is kept: a failure may be a time-out, a GPU or
driver may answer otherwise next time, and a Python original depends on whatever its library does.
"""

import importlib.util
import pickle
import platform
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache as memoized
from functools import cached_property
from pathlib import Path

from transpile.check.ports import PortUnderTest
from transpile.check.results import CheckSettings, Result
from transpile.core import cache
from transpile.core.deep_stack import with_deep_stack
from transpile.frontends.source import Source
from transpile.launches.description import Launch
from transpile.runtimes import open_device
from transpile.runtimes.emulator.toolchain import toolchain
from transpile.runtimes.hip import find_compiler

_LIBRARIES = ("clang.cindex", "jinja2", "numpy", "pycparser")


class Passes:
    """Those of one source, as it was read in this run."""

    def __init__(self, source: Source, settings: CheckSettings) -> None:
        self._source, self._settings = source, settings
        self._ports: dict[PortUnderTest, str | None] = {}

    def recall_or(
        self, judge: Callable[[], Result], blank: Result, launches: Sequence[Launch], port: PortUnderTest
    ) -> Result:
        """`judge` fills in `blank`, by running `port` on the kernel's `launches`."""
        if port not in self._ports:
            self._ports[port] = self._port_digest(port)
        if (tested := self._ports[port]) is None:
            return judge()
        data = _data_digest(launches)
        key = cache.digest("pass", self._source_digest, tested, data, repr((blank, launches)))
        if not self._settings.rerun and (stored := cache.get(key)):
            remembered: Result = pickle.loads(stored)
            return replace(remembered, remembered=True)
        result = judge()
        if result.passed and result.diagnostics == blank.diagnostics and data == _data_digest(launches):
            cache.put(key, pickle.dumps(result))
        return result

    @cached_property
    def _source_digest(self) -> str:
        """This settles a fresh port too, so recalling a pass of one takes no porting."""
        source = self._source
        facts = (
            with_deep_stack(source.original, source.path),
            source.options,
            source.dependencies,
            replace(self._settings, kernels=(), rerun=False),
        )
        files = map(_content, (*source.dependencies, *source.options.rules))
        return cache.digest(_tools(), toolchain().stamp, repr(facts), *files)

    def _port_digest(self, port: PortUnderTest) -> str | None:
        """None if its passes are not to be remembered."""
        if self._source.path.suffix == ".py":
            return None
        if not port.is_emulated or open_device("cuda").kind != "emulator":
            return None
        if port.path and (not port.path.is_file() or port.program.includes_own_files):
            return None
        rocm = find_compiler() if port.target == "hip" else None
        on_disk = port.path and (port.program, port.edited)
        return cache.digest(repr(([device.name for device in port.devices], rocm and _stamp(rocm.library), on_disk)))


@memoized
def _tools() -> str:
    """Changes with our own code, the libraries that it uses, and the system's mathematical functions."""
    specs = map(importlib.util.find_spec, _LIBRARIES)
    libraries = (_stamp(Path(spec.origin)) for spec in specs if spec and spec.origin)
    return cache.digest(cache.tool_stamp(), *libraries, sys.version, platform.release(), *platform.libc_ver())


def _data_digest(launches: Sequence[Launch]) -> str:
    return cache.digest(*map(_content, _data_files(launches)))


def _data_files(launches: Sequence[Launch]) -> Iterator[Path]:
    for launch in launches:
        yield from filter(None, (launch.inputs, launch.expected, *(data.file for data in launch.args.values())))


def _content(path: Path) -> str:
    try:
        return cache.digest(path.read_bytes())
    except OSError:
        return ""  # Whatever needs the file says what is wrong.


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{path} {status.st_size} {status.st_mtime_ns}"
