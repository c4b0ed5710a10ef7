"""Runs a driver's device in a child process."""

import os
import sys
import tempfile
from functools import cache, partial
from typing import IO

from transpile.core.program import Program
from transpile.options import TargetName
from transpile.runtimes import background
from transpile.runtimes.base import (
    Address,
    Buffer,
    Device,
    Executable,
    Launch,
    LaunchFailed,
    Value,
    cannot_launch,
    crashed,
)
from transpile.runtimes.guards import Guards
from transpile.runtimes.hosted import DEFAULT_TIMEOUT, Bytes, HostBuffer, HostedExecutable, Place, Request
from transpile.runtimes.registry import find_device
from transpile.runtimes.staging import Staging
from transpile.runtimes.worker import Remote, Worker, WorkerLost


class IsolatedDevice(Device):
    def __init__(self, device: Device) -> None:
        self.language, self.name, self.description = device.language, device.name, device.description
        self.kind, self.hardware, self.has_fp64 = device.kind, device.hardware, device.has_fp64
        self.has_exact_divide = device.has_exact_divide
        self.binds_null, self.processors, self.memory_bytes = device.binds_null, device.processors, device.memory_bytes
        self._worker = Worker()
        self._ahead: tuple[Program, Remote] | None = None

    def build(self, program: Program) -> Executable:
        ahead, self._ahead = self._ahead, None
        remote = ahead[1] if ahead and ahead[0] is program else self._remote(program)
        return _IsolatedExecutable(program, remote, _symbols(program))

    def build_ahead(self, program: Program, watched: bool = False) -> None:
        """A driver takes seconds to start. What goes wrong here goes wrong again in `build`."""
        if not (self._ahead and self._ahead[0] is program):
            self._ahead = program, (remote := self._remote(program))
            background.start(partial(remote.call, "initial_values", timeout=DEFAULT_TIMEOUT))

    def _remote(self, program: Program) -> Remote:
        return Remote(self._worker, _Resident, self.language, self.name, program)

    def allocate(self, size: int) -> Buffer:
        return HostBuffer(size)


class _IsolatedExecutable(HostedExecutable):
    def run(self, launch: Launch) -> float:
        try:
            seconds, printed = self.send(self.remote, launch)
        except WorkerLost as loss:
            raise crashed(launch.kernel, str(loss)) from None
        except LaunchFailed:
            self.remote.worker.stop()  # A fault on a GPU spoils everything else in its context.
            raise
        sys.stdout.write(printed)
        return float(seconds)


def _symbols(program: Program) -> list[str]:
    return [variable.name for variable in program.variables] if program.language in ("cuda", "hip") else []


class _Resident:
    """The program as it is built in the child."""

    def __init__(self, staging: Staging, language: TargetName, name: str, program: Program) -> None:
        self._staging, self._program = staging, program
        self._device = find_device(language, name)
        self._executable = self._device.build(program)
        self._symbols = [self._executable.variable(name) for name in _symbols(program)]

    def initial_values(self) -> list[bytes]:
        values = [bytearray(symbol.size) for symbol in self._symbols]
        for symbol, value in zip(self._symbols, values, strict=True):
            symbol.read(memoryview(value))
        return list(map(bytes, values))

    def run(self, request: Request) -> tuple[tuple[float, str], bool]:
        guards, views = Guards(self._staging, request.layout), self._staging.views(request.layout)
        buffers = self._symbols + [self._device.lend(view) for view in views[len(self._symbols) :]]

        def address(place: Place) -> Address:
            return Address(buffers[place.buffer], place.offset)

        kernel = self._program.kernels[request.kernel]
        starts = {place.buffer: buffers[place.buffer].device_address() for place in request.linked}
        if None in starts.values():
            raise cannot_launch(kernel, "pointers cannot be stored in its memory")
        linker = request.linker([starts.get(number) or 0 for number in range(len(buffers))])
        slots = [
            Value(linker.value(slot.data), tuple((at, address(place)) for at, place in slot.pointers))
            if isinstance(slot, Bytes)
            else (address(slot) if slot else None)
            for slot in request.slots
        ]
        linker.to_addresses(views)
        for buffer, view in zip(buffers if request.linked else self._symbols, views, strict=False):
            buffer.write(view)
        linked = list(map(address, request.linked))
        take_printed()  # What building said.
        seconds = self._executable.run(
            Launch(kernel, request.grid, request.block, slots, request.shared_mem, linked=linked)
        )
        if guards.are_overwritten():
            raise crashed(kernel, "it wrote outside its memory")
        for buffer, view in zip(buffers, views, strict=True):
            buffer.read(view)
        linker.to_links(views)
        return (seconds, take_printed()), True


@cache
def _printed() -> IO[bytes]:
    """Where this child's standard output goes. Drivers write a kernel's `printf` there themselves."""
    file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (open for as long as the process runs)
    os.dup2(file.fileno(), 1)
    return file


def take_printed() -> str:
    (file := _printed()).seek(0)
    if text := file.read():
        file.truncate(0)
    return text.decode(errors="replace")
