"""What the devices that run in a child process share: buffers kept in this process, and launches sent to that one."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from transpile.core.diagnostics import NOWHERE, Diagnostic
from transpile.core.frozen import frozen
from transpile.core.program import Dim3, Program
from transpile.runtimes.base import Address, Buffer, BuildFailed, Executable, Launch, Value, out_of_memory, timed_out
from transpile.runtimes.relocation import Linker
from transpile.runtimes.staging import Layout
from transpile.runtimes.worker import Remote, WorkerLost, WorkerTimedOut

DEFAULT_TIMEOUT = 600.0


def largest_buffer() -> int:
    """A launch holds each buffer twice, and the caller has a third copy."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 3 if hasattr(os, "sysconf") else 8 << 30


class HostBuffer(Buffer):
    def __init__(self, size: int) -> None:
        if size > largest_buffer():
            raise out_of_memory(size)
        try:
            self.size, self.data = size, memoryview(bytearray(size))
        except MemoryError:
            raise out_of_memory(size) from None

    def write(self, data: memoryview) -> None:
        self.data[: data.nbytes] = data.cast("B")

    def read(self, into: memoryview) -> None:
        into.cast("B")[:] = self.data[: into.nbytes]

    def write_at(self, offset: int, data: memoryview) -> None:
        self.data[offset : offset + data.nbytes] = data

    def read_at(self, offset: int, into: memoryview) -> None:
        into[:] = self.data[offset : offset + into.nbytes]


class Place(NamedTuple):
    """An address in one of a request's buffers."""

    buffer: int
    offset: int


class Bytes(NamedTuple):
    data: bytes
    pointers: tuple[tuple[int, Place], ...]


@frozen
class Request:
    """A launch as the child gets it. Its first buffers hold the values of the program's symbols."""

    kernel: int
    grid: Dim3
    block: Dim3
    slots: tuple[Place | Bytes | None, ...]
    shared_mem: int
    layout: Layout
    linked: tuple[Place, ...] = ()

    def linker(self, addresses: Sequence[int]) -> Linker:
        """`addresses` are those of the request's buffers on the device."""
        extents = self.layout.extents
        return Linker([range(addresses[n] + offset, addresses[n] + extents[n].size) for n, offset in self.linked])


class HostedExecutable(Executable):
    """`symbols` are the variables that the program itself holds; `remote.initial_values()` gives their bytes."""

    patience = 1
    """How many times a launch's limit to wait, for a child that keeps to it in processor time by itself."""

    def __init__(self, program: Program, remote: Remote, symbols: Sequence[str]) -> None:
        self.program, self.remote = program, remote
        try:
            own = dict(zip(symbols, remote.call("initial_values", timeout=DEFAULT_TIMEOUT), strict=True))
        except WorkerLost as loss:
            message = f"the device failed while loading {program.path.name}: {str(loss) or 'it took too long'}"
            raise BuildFailed(Diagnostic("E0801", NOWHERE, message, "try another `--device`")) from None
        self._variables = {variable.name: HostBuffer(variable.type.size) for variable in program.variables}
        for variable in program.variables:
            if initial := variable.initial or own.get(variable.name):
                self._variables[variable.name].write(memoryview(initial))
        self.symbols = [self._variables[name] for name in symbols]
        self.kernel_numbers = {kernel.name: index for index, kernel in enumerate(program.kernels)}

    def variable(self, name: str) -> Buffer:
        return self._variables[name]

    def buffers_of(self, launch: Launch) -> list[Buffer]:
        """In the order in which a request numbers them."""
        addresses = [slot for slot in launch.slots if isinstance(slot, Address)]
        addresses += [address for slot in launch.slots if isinstance(slot, Value) for _, address in slot.pointers]
        return list(dict.fromkeys([*self.symbols, *(address.buffer for address in (*addresses, *launch.linked))]))

    def send(self, remote: Remote, launch: Launch, *settings: object) -> Any:
        """Call `remote.run(request, *settings)`, which returns a result and whether to keep what the buffers hold."""
        buffers = self.buffers_of(launch)
        numbers = {buffer: number for number, buffer in enumerate(buffers)}

        def place(address: Address) -> Place:
            return Place(numbers[address.buffer], address.offset)

        slots = tuple(
            Bytes(slot.data, tuple((at, place(address)) for at, address in slot.pointers))
            if isinstance(slot, Value)
            else (place(slot) if slot else None)
            for slot in launch.slots
        )
        timeout = launch.timeout or DEFAULT_TIMEOUT
        with remote.worker.lock:
            staging = remote.prepare(DEFAULT_TIMEOUT)
            try:
                layout = staging.lay_out([buffer.size for buffer in buffers])
                views = staging.views(layout)
            except OSError:
                raise out_of_memory(sum(buffer.size for buffer in buffers)) from None
            for buffer, view in zip(buffers, views, strict=True):
                buffer.read(view)
            kernel = self.kernel_numbers[launch.kernel.name]
            linked = tuple(map(place, launch.linked))
            request = Request(kernel, launch.grid, launch.block, slots, launch.shared_mem, layout, linked)
            try:
                result, keep = remote.call("run", request, *settings, timeout=timeout * self.patience)
            except WorkerTimedOut:
                raise timed_out(launch.kernel, timeout) from None
            for buffer, view in zip(buffers, views, strict=True) if keep else ():
                buffer.write(view)
            return result
