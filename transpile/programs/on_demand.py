"""Ports each instance of a file that has many when it is first launched, so that the others cost nothing."""

import os
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from transpile.core.frozen import frozen
from transpile.core.paths import absolute
from transpile.core.storage import read_bytes, write_atomically
from transpile.programs import images
from transpile.programs.images import Deferred, DeviceCode
from transpile.programs.linking import Unit

MAX_PORTED_AHEAD = 8
"""So few instances are ported sooner than the file is read a second time."""


@frozen
class Snapshot:
    """A unit, with its files as they were when its host code was compiled."""

    unit: Unit
    files: Mapping[Path, bytes]
    variables: frozenset[str]
    """Those that the host can name. The runtime shares them between the instances."""


def deferred(unit: Unit) -> DeviceCode:
    """Its variables and what is needed to port its instances later, or its whole port where that is no slower."""
    # A HIP port is an edit of the whole file, whichever instances are wanted.
    if len(unit.requests) <= MAX_PORTED_AHEAD or unit.target not in ("opencl", "metal"):
        return unit.port()
    code = unit.instances().port(only=())
    files = {absolute(path): read_bytes(path) for path in (*code.dependencies, *unit.options.rules) if path.is_file()}
    names = frozenset(variable.name for variable in code.program.variables)
    entries = {request.key: Deferred(request.qualified_name, number) for number, request in enumerate(unit.requests)}
    return replace(code, entries=entries, snapshot=images.packed(Snapshot(unit, files, names)))


def image(packed_snapshot: bytes, which: str) -> bytes:
    """The manifest, a zero and the code of the instance with that number, or of `all`.

    It is empty for an instance that has state which the host cannot name, and so must be ported with the others.
    """
    reading = _reading(packed_snapshot)
    code = reading.instances.port(only=None if which == "all" else (int(which),))
    written = {variable.name for variable in code.program.variables if not variable.constant}
    if which != "all" and (code.has_function_pointers or written - reading.variables):
        return b""
    for note in code.notes:
        print(str(note).replace(reading.root, ""), file=sys.stderr)
    return os.fsencode(f"{images.manifest(code).replace(reading.root, '')}\0{code.program.source}")


@lru_cache(maxsize=4)
def _reading(packed_snapshot: bytes) -> "_Reading":
    return _Reading(images.unpacked(packed_snapshot))


class _Reading:
    """Of the files where they are, or if they have changed since the build, of their copies under `root`."""

    def __init__(self, snapshot: Snapshot) -> None:
        unit, self.variables, self.root = snapshot.unit, snapshot.variables, ""
        if any(not path.is_file() or read_bytes(path) != text for path, text in snapshot.files.items()):
            self._scratch = tempfile.TemporaryDirectory()
            self.root = self._scratch.name
            for path, text in snapshot.files.items():
                write_atomically(self._moved(path), text)
            options = replace(
                unit.options,
                includes=(*map(self._moved, unit.options.includes), *unit.options.includes),
                forced_includes=tuple(map(self._moved, unit.options.forced_includes)),
                rules=tuple(map(self._moved, unit.options.rules)),
            )
            unit = replace(unit, path=self._moved(unit.path), options=options)
        self.instances = unit.instances()

    def _moved(self, path: Path) -> Path:
        return Path(f"{self.root}{path}") if path.is_absolute() else path
