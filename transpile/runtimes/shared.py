"""A CPU's driver in a child process, for programs that launch often. An overrun there cannot harm the program.

Buffers are blocks of one file in memory, which this process reads and writes and the child maps, so a launch copies
nothing and arrays outlive a crash. Launches go to the child in batches, when something has to wait for them.
"""

import collections
import contextlib
import itertools
import mmap
import os
import sys
import threading
from collections import defaultdict
from functools import cached_property, lru_cache
from typing import Any

from transpile.core.diagnostics import Error
from transpile.core.program import Program
from transpile.runtimes.base import Address, Buffer, Device, Executable, Launch, Value, crashed, out_of_memory
from transpile.runtimes.hosted import largest_buffer
from transpile.runtimes.isolated import IsolatedDevice
from transpile.runtimes.memory import LOCK, forked
from transpile.runtimes.shared_child import Block, Runner, Step, crashed_among
from transpile.runtimes.staging import MARGIN, Extent, Staging
from transpile.runtimes.worker import Remote, Worker, WorkerLost

_BATCH = 256
_IDLE_BYTES = 256 << 20
"""How much memory that no buffer uses is kept for the next ones."""


class SharedDevice(IsolatedDevice):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.file = Staging.create().descriptors[0]
        self.heap = _Heap(self)
        self._runner = Remote(Worker((self.file,)), Runner, self.language, self.name, self.file)
        threading.Thread(target=self._wake, daemon=True).start()
        self._steps: list[Step] = []
        self._owners: list[_SharedExecutable] = []
        self.busy: set[int] = set()
        """The starts of the blocks that the steps refer to."""
        self._process, self._largest = os.getpid(), largest_buffer()
        self._child: object = None
        self._built: set[int] = set()

    def _wake(self) -> None:
        """The child loads its driver while the first kernel is ported. If it cannot, building that will tell."""
        with self._runner.worker.lock, contextlib.suppress(Error, WorkerLost):
            self._runner.prepare()

    def build(self, program: Program) -> Executable:
        executable = _SharedExecutable(self, program)
        with LOCK:
            self._load(executable)
        return executable

    def allocate(self, size: int) -> Buffer:
        self.require_parent()
        if size > self._largest:
            raise out_of_memory(size)
        with LOCK:
            return _SharedBuffer(self, self.heap.take(size))

    def add(self, owner: "_SharedExecutable", step: Step) -> None:
        self._steps.append(step)
        self._owners.append(owner)
        if len(self._steps) >= _BATCH:
            self.synchronize()

    def synchronize(self) -> None:
        self.finish()

    def finish(self) -> float:
        """Gives the seconds that it took, if there was one launch."""
        self.require_parent()
        with LOCK:
            steps, owners, self._steps, self._owners = self._steps, self._owners, [], []
            self.busy.clear()
            if not steps:
                return 0.0
            for owner in dict.fromkeys(owners):
                self._load(owner)
            try:
                seconds, printed = self._runner.call("run", steps)
            except WorkerLost as loss:
                kernels = (owner.program.kernels[step[1]] for owner, step in zip(owners, steps, strict=True))
                raise crashed_among(list({kernel.name: kernel for kernel in kernels}.values()), str(loss)) from None
        sys.stdout.write(printed)
        return float(seconds)

    def require_parent(self) -> None:
        """A forked process would write into the same file."""
        if os.getpid() != self._process:
            raise forked()

    def _load(self, executable: "_SharedExecutable") -> None:
        """Into the child, which may be a new one."""
        with self._runner.worker.lock:
            child = self._runner.prepare()
        if child is not self._child:
            self._child, self._built = child, set()
        if executable.number not in self._built:
            try:
                self._runner.call("build", executable.number, executable.program)
            except WorkerLost as loss:
                raise crashed(executable.program.kernels[0], f"its driver did, in building it: {loss}") from None
            self._built.add(executable.number)


class _Heap:
    """Blocks come in a few capacities, and keep their places in the file so that the child's maps of them stay good."""

    def __init__(self, device: SharedDevice) -> None:
        self._device, self._end = device, 0
        self._epochs = itertools.count()
        self._idle: defaultdict[int, list[Block]] = defaultdict(list)
        self._emptied: defaultdict[int, list[int]] = defaultdict(list)
        self._idle_bytes = 0
        self.dropped: collections.deque[Block] = collections.deque()
        """A buffer may be collected at any moment, so it only leaves its block here."""

    def take(self, size: int) -> Block:
        while self.dropped:
            block = self.dropped.popleft()
            self._idle[capacity := _capacity(block[1])].append(block)
            self._idle_bytes += capacity
        if self._idle[capacity := _capacity(size)]:
            self._idle_bytes -= capacity
            block = self._idle[capacity].pop()
            return block if block[1] == size else (block[0], size, next(self._epochs))
        if self._idle_bytes > _IDLE_BYTES:
            self._empty()
        if not self._emptied[capacity]:
            self._emptied[capacity].append(self._end)
            self._end += capacity
            os.ftruncate(self._device.file, self._end)
        return self._emptied[capacity].pop(), size, next(self._epochs)

    def _empty(self) -> None:
        self._device.synchronize()
        for capacity, blocks in self._idle.items():
            for start, _, _ in blocks:
                with mmap.mmap(self._device.file, capacity, offset=start) as pages:
                    pages.madvise(mmap.MADV_REMOVE)
                self._emptied[capacity].append(start)
        self._idle.clear()
        self._idle_bytes = 0


@lru_cache(maxsize=1024)
def _capacity(size: int) -> int:
    pages = Extent(MARGIN, size).pages().size
    step = max(1 << pages.bit_length() - 3, mmap.PAGESIZE)
    return -(-pages // step) * step


class _SharedBuffer(Buffer):
    def __init__(self, device: SharedDevice, block: Block) -> None:
        self.size, self._device, self.block = block[1], device, block

    def __del__(self) -> None:
        self._device.heap.dropped.append(self.block)

    def write(self, data: memoryview) -> None:
        self.write_at(0, data)

    def read(self, into: memoryview) -> None:
        self.read_at(0, into)

    def write_at(self, offset: int, data: memoryview) -> None:
        self._transfer(os.pwritev, offset, data)

    def read_at(self, offset: int, into: memoryview) -> None:
        self._transfer(os.preadv, offset, into)

    def _transfer(self, move: Any, offset: int, data: memoryview) -> None:
        self._device.require_parent()
        if offset + data.nbytes > self.size:
            raise ValueError("the transfer is longer than its buffer")
        with LOCK:
            if self.block[0] in self._device.busy:
                self._device.synchronize()
            done, start = 0, self.block[0] + MARGIN + offset
            try:
                while done < data.nbytes:
                    done += move(self._device.file, [data.cast("B")[done:]], start + done)
            except OSError:
                raise out_of_memory(self.size) from None


class _SharedExecutable(Executable):
    _numbers = itertools.count()

    def __init__(self, device: SharedDevice, program: Program) -> None:
        self._device, self.program, self.number = device, program, next(self._numbers)
        self._kernels = {kernel.name: index for index, kernel in enumerate(program.kernels)}
        self._accepted: set[object] = set()
        self._variables = {variable.name: device.allocate(variable.type.size) for variable in program.variables}
        for variable in program.variables:
            self._variables[variable.name].write(memoryview((variable.initial or b"").ljust(variable.type.size, b"\0")))

    def variable(self, name: str) -> Buffer:
        return self._variables[name]

    @cached_property
    def _staged(self) -> Executable:
        """For what only checks ask of a launch."""
        return IsolatedDevice.build(self._device, self.program)

    def run(self, launch: Launch) -> float:
        if launch.linked or launch.timeout:
            return self._staged.run(launch)
        with LOCK:
            self._device.synchronize()
            self._add(launch)
            return self._device.finish()

    def enqueue(self, launch: Launch) -> None:
        """A launch that the device may refuse runs at once, so that it is the one to raise."""
        if (shape := (launch.kernel.name, launch.block, launch.shared_mem)) in self._accepted and not launch.linked:
            with LOCK:
                self._add(launch)
        else:
            self.run(launch)
            self._accepted.add(shape)

    def _add(self, launch: Launch) -> None:
        slots = [
            (
                [slot.data, *((at, self._place(address)) for at, address in slot.pointers)]
                if slot.pointers
                else slot.data
            )
            if isinstance(slot, Value)
            else slot and self._place(slot)
            for slot in launch.slots
        ]
        kernel = self._kernels[launch.kernel.name]
        self._device.add(self, (self.number, kernel, launch.grid, launch.block, launch.shared_mem, slots))

    def _place(self, address: Address) -> tuple[Block, int]:
        assert isinstance(address.buffer, _SharedBuffer)
        self._device.busy.add(address.buffer.block[0])
        return address.buffer.block, address.offset
