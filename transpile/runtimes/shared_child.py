"""The child's side of `shared`: maps each buffer between guard pages, and runs the launches."""

import ctypes
import mmap
from collections.abc import Sequence
from typing import Any

from transpile.core.program import Dim3, Kernel, Program
from transpile.options import TargetName
from transpile.runtimes.base import Address, Device, Executable, Launch, LaunchFailed, Value, crashed, out_of_memory
from transpile.runtimes.guards import CANARY, address_in, protect
from transpile.runtimes.isolated import take_printed
from transpile.runtimes.registry import find_device
from transpile.runtimes.staging import GAP, MARGIN, Extent, Staging

Block = tuple[int, int, int]
"""A buffer's place in the file, its size, and a number that tells it from what lay there before."""
Step = tuple[int, int, Dim3, Dim3, int, list[Any]]
"""The numbers of a program and of its kernel, the grid, block and shared memory, and the slots.

A slot is None, bytes, a block with an offset, or a list of bytes and of the pointers to put into them.
"""

_MOST_MAPS = 4096
_MAP_FIXED = 0x10
_mmap = ctypes.CDLL(None).mmap
_mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_int64)
_mmap.restype = ctypes.c_void_p


class _Map:
    def __init__(self, device: Device, file: int, block: Block) -> None:
        self.block, (start, size, _) = block, block
        pages = Extent(MARGIN, size).pages().size
        self._memory = mmap.mmap(-1, pages + 2 * GAP, mmap.MAP_PRIVATE)
        base = address_in(self._memory)
        protect(base, len(self._memory), usable=False)
        access = mmap.PROT_READ | mmap.PROT_WRITE
        if _mmap(base + GAP, pages, access, mmap.MAP_SHARED | _MAP_FIXED, file, start) != base + GAP:
            raise out_of_memory(size)
        self.address, self.view = base + GAP + MARGIN, memoryview(self._memory)[GAP + MARGIN :][:size]
        self._before, self._after = slice(GAP, GAP + MARGIN), slice(GAP + MARGIN + size, GAP + pages)
        self._canaries = CANARY * MARGIN, CANARY * (pages - MARGIN - size)
        self._memory[self._before], self._memory[self._after] = self._canaries
        self.buffer = device.lend(self.view)

    def is_overrun(self) -> bool:
        return (self._memory[self._before], self._memory[self._after]) != self._canaries


class Runner:
    def __init__(self, staging: Staging, language: TargetName, name: str, file: int) -> None:
        self._device, self._file = find_device(language, name), file
        self._programs: dict[int, tuple[Program, Executable]] = {}
        self._maps: dict[int, _Map] = {}
        self._users: dict[_Map, dict[str, Kernel]] = {}
        """The kernels that have been given each map since the last wait."""
        self._in_place: bool | None = None

    def build(self, number: int, program: Program) -> None:
        self._programs[number] = program, self._device.build(program)

    def run(self, steps: Sequence[Step]) -> tuple[float, str]:
        """Gives the seconds of a step that comes alone, and what the driver has printed."""
        take_printed()  # What building said.
        if len(self._maps) > _MOST_MAPS:
            self._maps.clear()
        seconds = 0.0
        try:
            for step in steps:
                executable, launch = self._launch(*step)
                if len(steps) == 1 or not self._in_place:
                    seconds = self._run_alone(executable, launch)
                else:
                    executable.enqueue(launch)
        finally:
            self._settle()
        return seconds, take_printed()

    def _launch(
        self, number: int, index: int, grid: Dim3, block: Dim3, shared_mem: int, given: list[Any]
    ) -> tuple[Executable, Launch]:
        program, executable = self._programs[number]
        maps: list[_Map] = []

        def address(place: tuple[Block, int]) -> Address:
            maps.append(self._map(place[0]))
            return Address(maps[-1].buffer, place[1])

        def slot(value: Any) -> Address | Value | None:
            if isinstance(value, list):
                return Value(value[0], tuple((at, address(place)) for at, place in value[1:]))
            return Value(value) if isinstance(value, bytes) else value and address(value)

        launch = Launch(program.kernels[index], grid, block, list(map(slot, given)), shared_mem)
        for each in maps:
            self._users.setdefault(each, {})[launch.kernel.name] = launch.kernel
        return executable, launch

    def _run_alone(self, executable: Executable, launch: Launch) -> float:
        copied = () if self._in_place else self._users
        for each in copied:
            each.buffer.write(each.view)
        seconds = executable.run(launch)
        for each in copied:
            each.buffer.read(each.view)
        self._settle()
        return seconds

    def _settle(self) -> None:
        """Wait for the launches so far, and see that they kept to their buffers."""
        users, self._users = self._users, {}
        if users:
            self._device.synchronize()
        for each, kernels in users.items():
            if each.is_overrun():
                self._maps.clear()
                raise crashed_among(list(kernels.values()), "it wrote outside its memory")

    def _map(self, block: Block) -> _Map:
        found = self._maps.get(block[0])
        if found is None or found.block != block:
            if found in self._users:
                self._settle()
            found = self._maps[block[0]] = _Map(self._device, self._file, block)
            if self._in_place is None and block[1]:  # A driver is free to work in a copy of what it is lent.
                self._in_place = found.buffer.device_address() == found.address
        return found


def crashed_among(kernels: Sequence[Kernel], cause: str) -> LaunchFailed:
    """For launches that were waited for together."""
    others = ", ".join(f"`{kernel.name}`" for kernel in kernels[1:])
    return crashed(kernels[0], f"{cause} (or else a later launch did, of {others})" if others else cause)
