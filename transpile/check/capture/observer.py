"""Runs inside the user's Python program, and saves a few launches of each kernel."""

import contextlib
import ctypes
import itertools
import os
import pickle
import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from transpile.check.capture import snapshot
from transpile.check.capture.snapshot import Snapshot
from transpile.core import cache
from transpile.core.deep_stack import with_deep_stack
from transpile.core.diagnostics import Error
from transpile.core.program import Kernel, Program
from transpile.core.storage import write_atomically
from transpile.frontends.python import signature_of
from transpile.frontends.python.assumptions import Assumptions
from transpile.launches import capture
from transpile.launches.capture import Capture, Contents
from transpile.launches.memory import overlapping
from transpile.live.arguments import argument_key
from transpile.live.site import Call, Site
from transpile.runtimes.arguments import Arguments
from transpile.runtimes.arrays import DeviceArray
from transpile.runtimes.shapes import launch_shape

_MAX_SHAPES, _MAX_CAPTURES = 4, 8
_DISK_BYTES = 4 << 30
"""Beyond this, only the first launch of each kernel is saved."""
_LATER_LAUNCHES = (2, 8, 64, 512)


@dataclass(slots=True)
class _History:
    kernel: Kernel
    source: Path
    launches: int = 0
    captures: int = 0
    shapes: set[object] = field(default_factory=set)


def attach(site: Site) -> None:
    site.observers.append(_Observer(site).observe)


def _signature(call: Call) -> str:
    examples = [arg.unfetched() if isinstance(arg, DeviceArray) else arg for arg in call.args]
    try:
        return signature_of(call.definition.name, examples)
    except (Error, TypeError):
        return ""


class _Observer:
    def __init__(self, site: Site) -> None:
        self._site, self._numbers = site, itertools.count()
        self._folder, self._room = Path(os.environ[capture.FOLDER_VARIABLE]), int(os.environ[capture.BYTES_VARIABLE])
        self._saved = 0
        self._by_types: dict[object, _History] = {}
        self._by_identity: dict[str, _History] = {}

    def observe(self, call: Call) -> None:
        with contextlib.suppress(Error):  # The launch itself will tell the program what is wrong with it.
            history = self._history(call)
            history.launches += 1
            shape = launch_shape(history.kernel, call.grid, call.block, call.shared_mem)
            key = shape, tuple(np.shape(arg) for arg in call.args if isinstance(arg, np.ndarray | DeviceArray))
            is_new = key not in history.shapes and len(history.shapes) < _MAX_SHAPES
            is_wanted = (is_new or history.launches in _LATER_LAUNCHES) and history.captures < _MAX_CAPTURES
            is_wanted &= not history.captures or self._saved < _DISK_BYTES
            contents = self._contents(history.kernel, call) if is_wanted else None
            if is_wanted and not contents:
                (self._folder / f"{call.definition.name}{capture.TOO_LARGE}").touch()
            if contents:
                path = self._folder / f"{os.getpid()}-0-{next(self._numbers)}{capture.SUFFIX}"
                Capture(path, history.kernel.name, str(history.source), *shape).save(contents)
                self._saved += path.stat().st_size
                history.shapes.add(key)
                history.captures += 1

    def _history(self, call: Call) -> _History:
        definition = call.definition
        if (key := (definition, *map(argument_key, call.args))) not in self._by_types:
            instance = _signature(call)  # Not on the deep stack's thread, which cannot take this one's lock on arrays.
            source = with_deep_stack(lambda: self._snapshot(call, instance), Path())
            data = pickle.dumps(source)
            identity = cache.digest(repr((source.path, source.kernels, source.lowered.module)))
            path = self._folder / f"{identity}{snapshot.SUFFIX}"
            write_atomically(path, data)
            self._by_types[key] = self._by_identity.setdefault(identity, _History(source.kernels[0], path))
        return self._by_types[key]

    def _snapshot(self, call: Call, instance: str) -> Snapshot:
        source = call.definition.read(self._site.options, call.args, Assumptions())
        if not source.kernels:
            raise Error(*source.diagnostics)
        reference: Program | Error
        try:
            reference = source.original_of(source.kernels[0])
        except Error as error:
            reference = error
        path = source.path if source.path.suffix == ".py" else Path(f"{source.path}.py")
        facts = source.options, source.kernels, source.refusals, source.diagnostics, source.dependencies
        return Snapshot(path, *facts, source.lower(), reference, instance)

    def _contents(self, kernel: Kernel, call: Call) -> Contents | None:
        """None if the arrays are too large."""
        given = Arguments(kernel, self._site.device, call.args)
        if sum(array.nbytes for array in given.arrays.values()) > self._room:
            return None
        self._site.synchronize()
        arrays = {key: each.on_host() if isinstance(each, DeviceArray) else each for key, each in given.arrays.items()}
        arguments = [bytearray(given.values.get(position, bytes(8))) for position in range(len(kernel.parameters))]
        stored = {  # These are saved at the addresses that the program's stored pointers know them by.
            key: each.memory.pointer + each.offset
            for key, each in given.arrays.items()
            if isinstance(each, DeviceArray) and each.memory in call.linked
        }
        for (position, offset), array in arrays.items():
            arguments[position][offset : offset + 8] = struct.pack(
                "Q", stored.get((position, offset), array.ctypes.data)
            )
            if kernel.parameters[position].type.kind == "ndarray":
                arguments[position] += struct.pack(f"{2 * array.ndim}q", *array.shape, *array.strides)
        spans = [
            span for span, _ in overlapping({str(key): array for key, array in arrays.items() if key not in stored})
        ]
        if sum(map(len, spans)) + sum(memory.size for memory in call.linked) > self._room:
            return None
        regions = {span.start: np.frombuffer(ctypes.string_at(span.start, len(span)), np.uint8) for span in spans}
        for memory in call.linked:
            regions[memory.pointer] = DeviceArray(memory, (memory.size,), np.dtype(np.uint8)).on_host()
        return Contents(list(map(bytes, arguments)), {}, regions)
