"""AMD's GPUs, through hiprtc and the module API of the HIP runtime.

Written from HIP's documentation and tested against a mock of its library. It has not been run on a GPU.
"""

import ctypes
import re
import struct
import sys
import weakref
from collections.abc import Iterator
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from transpile.core.diagnostics import NOWHERE, Diagnostic
from transpile.core.program import Kernel, Program
from transpile.runtimes.base import (
    Address,
    Buffer,
    Device,
    Executable,
    Launch,
    LaunchFailed,
    cannot_launch,
    crashed,
    out_of_memory,
    slot_bytes,
)
from transpile.runtimes.hip.compiler import Compiler, find_compiler, find_libraries

_OUT_OF_MEMORY = 2
_NAME_BYTES = 256
_TRAPPED = "__transpile_trapped"
"""The variable of `templates/hip/reading/hiprtc.h` that a trap sets."""
_MAY_TRAP = re.compile(r"\b(__builtin_trap|assert)\b")


class _Failed(LaunchFailed):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(Diagnostic("E0720", NOWHERE, f"the HIP runtime failed: {reason}", "try `--device emulator`"))
        self.status, self.reason = status, reason


class Runtime:
    """The library, with each function's status checked."""

    def __init__(self, library: Any) -> None:
        self.library = library
        library.hipGetErrorString.restype = ctypes.c_char_p

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise _Failed(status, f"{name}: {self.library.hipGetErrorString(status).decode()}")

    def create(self, name: str, *arguments: object) -> c_void_p:
        """For the functions whose first argument receives a handle."""
        self.call(name, byref(handle := c_void_p()), *arguments)
        return handle


def devices() -> Iterator[Device]:
    # Without the kernel's driver there is no GPU, and no need to load a large library to learn it.
    if sys.platform == "win32" or Path("/dev/kfd").exists():
        yield from _installed()


@cache
def _installed() -> list["HipDevice"]:
    compiler, path = find_compiler(), next(find_libraries("amdhip64"), None)
    try:
        return list_gpus(Runtime(ctypes.CDLL(str(path))), compiler) if compiler and path else []
    except (OSError, _Failed):
        return []


def list_gpus(runtime: Runtime, compiler: Compiler) -> list["HipDevice"]:
    runtime.call("hipGetDeviceCount", byref(count := c_int()))
    return [HipDevice(runtime, compiler, index) for index in range(count.value)]


class HipDevice(Device):
    language = "hip"
    kind = "gpu"

    def __init__(self, runtime: Runtime, compiler: Compiler, index: int) -> None:
        self._runtime, self._compiler, self._index = runtime, compiler, index
        runtime.call("hipDeviceGetName", name := ctypes.create_string_buffer(_NAME_BYTES), _NAME_BYTES, index)
        self.name = f"amd-{index + 1}" if index else "amd"
        self.hardware = name.value.decode(errors="replace")
        self.description = f"{self.hardware} (HIP {compiler.version})"

    @property
    def runtime(self) -> Runtime:
        """With this GPU made the current one, which HIP keeps for each thread."""
        self._runtime.call("hipSetDevice", self._index)
        return self._runtime

    def build(self, program: Program) -> Executable:
        return _HipExecutable(self, program, self._compiler, self._index)

    def allocate(self, size: int) -> Buffer:
        try:
            address = self.runtime.create("hipMalloc", c_size_t(max(size, 1)))
        except _Failed as failure:
            raise out_of_memory(size) if failure.status == _OUT_OF_MEMORY else failure from None
        buffer = _HipBuffer(self, address, size)
        weakref.finalize(buffer, self._runtime.library.hipFree, address)
        self.runtime.call("hipMemset", address, 0, c_size_t(size))
        return buffer


class _HipBuffer(Buffer):
    def __init__(self, device: HipDevice, address: c_void_p, size: int) -> None:
        self.device, self.address, self.size = device, address, size

    def device_address(self) -> int | None:
        return self.address.value

    def write(self, data: memoryview) -> None:
        self.device.runtime.call("hipMemcpyHtoD", self.address, bytes(data), c_size_t(data.nbytes))

    def read(self, into: memoryview) -> None:
        host = (ctypes.c_char * into.nbytes).from_buffer(into)
        self.device.runtime.call("hipMemcpyDtoH", host, self.address, c_size_t(into.nbytes))


class _HipExecutable(Executable):
    def __init__(self, device: HipDevice, program: Program, compiler: Compiler, index: int) -> None:
        self._device, self._code = device, compiler.compile(program, [], index)
        runtime = device.runtime
        self._module = runtime.create("hipModuleLoadData", self._code.data)
        self._start, self._stop = runtime.create("hipEventCreate"), runtime.create("hipEventCreate")
        weakref.finalize(self, runtime.library.hipModuleUnload, self._module)
        for event in (self._start, self._stop):
            weakref.finalize(self, runtime.library.hipEventDestroy, event)
        self._trapped = self._symbol(_TRAPPED) if _MAY_TRAP.search(program.source) else None

    def variable(self, name: str) -> Buffer:
        return self._symbol(self._code.variables[name])

    def _symbol(self, name: str) -> Buffer:
        size = c_size_t()
        address = self._device.runtime.create("hipModuleGetGlobal", byref(size), self._module, name.encode())
        return _HipBuffer(self._device, address, size.value)

    def run(self, launch: Launch) -> float:
        runtime, kernel = self._device.runtime, launch.kernel
        function = runtime.create("hipModuleGetFunction", self._module, self._code.kernels[kernel.name].encode())
        values = [ctypes.create_string_buffer(slot_bytes(slot, _pointer)) for slot in launch.slots]
        arguments = (c_void_p * len(values))(*map(ctypes.addressof, values))
        runtime.call("hipEventRecord", self._start, None)
        try:
            shape = (*launch.grid, *launch.block, launch.shared_mem)
            runtime.call("hipModuleLaunchKernel", function, *shape, None, arguments, None)
        except _Failed as failure:
            raise cannot_launch(kernel, failure.reason) from None
        try:
            runtime.call("hipEventRecord", self._stop, None)
            runtime.call("hipEventSynchronize", self._stop)
        except _Failed as failure:
            raise crashed(kernel, failure.reason) from None
        self._report_trap(kernel)
        runtime.call("hipEventElapsedTime", byref(milliseconds := c_float()), self._start, self._stop)
        return milliseconds.value / 1000

    def _report_trap(self, kernel: Kernel) -> None:
        if not self._trapped:
            return
        self._trapped.read(memoryview(mark := bytearray(self._trapped.size)))
        if any(mark):
            self._trapped.write(memoryview(bytes(len(mark))))
            message = f"an assertion failed or a trap was reached in `{kernel.name}`"
            failure = LaunchFailed(Diagnostic("E0430", kernel.span, message, "`--device emulator` finds the line"))
            failure.kind = "assert"
            raise failure


def _pointer(address: Address) -> bytes:
    assert isinstance(address.buffer, _HipBuffer)
    return struct.pack("Q", (address.buffer.address.value or 0) + address.offset)
