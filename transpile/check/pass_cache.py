"""Remembers what passed on the emulator, where the same inputs always give the same verdict.

A pass is kept under a digest of the files that it came from, which is quick to look up, and under one of the kernel's
compiled code, which outlasts edits to other kernels. Nothing else is kept: a failure may be a time-out, a GPU or driver
may answer otherwise next time, and a Python original depends on whatever its library does.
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

from transpile.check.original import Original
from transpile.check.ports import PortUnderTest
from transpile.check.results import CheckSettings, Result
from transpile.core import cache
from transpile.core.deep_stack import with_deep_stack
from transpile.core.diagnostics import NOWHERE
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
        if (tested := self._tested(port)) is None:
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

    def recall_code_or(
        self,
        judge: Callable[[], Result],
        blank: Result,
        original: Original,
        launches: Sequence[Launch],
        port: PortUnderTest,
    ) -> Result:
        """As `recall_or`, once both sides are compiled."""
        if not (key := self._code_key(original, launches, port)):
            return judge()
        if not self._settings.rerun and (stored := cache.get(key)):
            fingerprints, result = pickle.loads(stored)
            if fingerprints == port.fingerprints(original):
                _ = port.compiled_by  # The vendor's compiler must still take the whole file.
                own = {name: getattr(blank, name) for name in ("path", "span", "port", "reproduce", "diagnostics")}
                remembered: Result = replace(result, **own, remembered=True)
                return remembered
        result = judge()
        is_unchanged = key == self._code_key(original, launches, port)
        is_plain_pass = result.passed and result.diagnostics == blank.diagnostics
        if is_plain_pass and is_unchanged and all(fingerprints := port.fingerprints(original)):
            cache.put(key, pickle.dumps((fingerprints, result)))
        return result

    def may_recall(self, original: Original, launches: Sequence[Launch], port: PortUnderTest) -> bool:
        """This does not wait for the port to be compiled."""
        key = None if self._settings.rerun else self._code_key(original, launches, port)
        return bool(key and cache.get(key))

    def _code_key(self, original: Original, launches: Sequence[Launch], port: PortUnderTest) -> str | None:
        """An edited port is judged by its text too, and a recording by its source's."""
        if self._tested(port) is None or port.edited or any(launch.source for launch in launches):
            return None
        if not (code := original.sanitizer and original.sanitizer.fingerprint):
            return None
        sites = [replace(site, span=NOWHERE) for site in original.sites]
        facts = sites, launches, port.target, _places(port), self._source.options, self._general_settings
        return cache.digest("pass of code", _tools(), toolchain().stamp, code, repr(facts), _data_digest(launches))

    def _tested(self, port: PortUnderTest) -> str | None:
        if port not in self._ports:
            self._ports[port] = self._port_digest(port)
        return self._ports[port]

    @property
    def _general_settings(self) -> CheckSettings:
        return replace(self._settings, kernels=(), rerun=False)

    @cached_property
    def _source_digest(self) -> str:
        """This settles a fresh port too, so recalling a pass of one takes no porting."""
        source = self._source
        facts = (
            with_deep_stack(source.original, source.path),
            source.options,
            source.dependencies,
            self._general_settings,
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
        return cache.digest(repr((_places(port), port.path and (port.program, port.edited))))


def _places(port: PortUnderTest) -> list[str]:
    """Where it is compiled and run."""
    return [*(device.name for device in port.devices), _rocm() if port.target == "hip" else ""]


@memoized
def _rocm() -> str:
    return _stamp(rocm.library) if (rocm := find_compiler()) else ""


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
