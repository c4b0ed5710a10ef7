"""The host's side of a kernel's status buffer: prints what the kernel printed, and raises its failure."""

import sys
from functools import cached_property

from transpile.core import status
from transpile.core.diagnostics import Diagnostic
from transpile.core.program import Kernel
from transpile.runtimes.base import Buffer, Device, LaunchFailed


class KernelFailed(LaunchFailed):
    failure: status.Failure


class StatusReader:
    def __init__(self, kernel: Kernel, device: Device) -> None:
        self._kernel, self._device = kernel, device

    @cached_property
    def buffer(self) -> Buffer:
        buffer = self._device.allocate(status.buffer_size(self._kernel.messages))
        buffer.write(memoryview(status.new_header(buffer.size)))
        return buffer

    def report(self) -> None:
        """Waits for the launches so far."""
        if not (size := status.bytes_in_use(self._read(status.HEADER_BYTES))):
            return
        found = status.read_status(self._read(size), self._kernel.messages)
        self.buffer.write(memoryview(status.new_header(self.buffer.size)))
        print(found.output.decode(errors="replace"), end="", flush=True)
        if found.truncated:
            print(f"`{self._kernel.name}` printed more than its buffer holds, and the rest is lost", file=sys.stderr)
        if failure := found.failure:
            what = "an assertion failed" if failure.message.kind == "assert" else "a trap was reached"
            text = f": {failure.message.text}" if failure.message.text else ""
            message = f"{what} in `{self._kernel.name}`, in block {failure.block}, thread {failure.thread}{text}"
            error = KernelFailed(Diagnostic("E0430", failure.message.span, message, "check the launch's arguments"))
            error.failure = failure
            raise error

    def _read(self, size: int) -> bytes:
        data = bytearray(size)
        self.buffer.read(memoryview(data))
        return bytes(data)
