"""OpenCL drivers, through PyOpenCL."""

import contextlib
import ctypes
import os
import re
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pyopencl as cl

from transpile.core import cache as disk_cache
from transpile.core.diagnostics import Error
from transpile.core.program import Kernel, Program
from transpile.core.storage import cache_folder, write_atomically
from transpile.runtimes.base import (
    Address,
    Buffer,
    Device,
    Executable,
    Launch,
    Value,
    build_failed,
    cannot_launch,
    crashed,
    failed_earlier,
    out_of_memory,
    wrong_parameters,
)

_NVIDIA_DRIVER = "libnvidia-opencl.so.1"
_SHORT_NAMES = {"Portable": "pocl", "Intel(R)": "intel"}
_DELAY = """
kernel void delay(global uint *null) {
    uint x = get_global_id(0) + 1;
    for (int i = 0; i < 10000; i++) x = x * x + i;
    if (x == 1 && null) *null = x;
}
"""
"""About 40 µs, in which the host can queue the next command."""
_LEAST_BYTES = 16
"""OpenCL has no empty buffers."""


@cache
def devices() -> list["OpenClDevice"]:
    """GPUs come first."""
    _register_nvidia_driver()
    handles = []
    with contextlib.suppress(cl.Error):  # No platform, or no device on one, is an error to OpenCL.
        for platform in dict.fromkeys(cl.get_platforms()):  # Two ICD files may name one driver.
            with contextlib.suppress(cl.Error):
                handles += platform.get_devices()
    handles.sort(key=lambda handle: (not _is_gpu(handle), -handle.max_compute_units))
    seen: Counter[str] = Counter()
    found = []
    for handle in handles:
        vendor = handle.platform.name.split()[0]
        seen[name := _SHORT_NAMES.get(vendor, vendor.lower())] += 1
        found.append(OpenClDevice(handle, name if seen[name] == 1 else f"{name}-{seen[name]}"))
    return found


def _is_gpu(handle: Any) -> bool:
    """A simulator claims to be every type of device at once."""
    return bool(handle.type & cl.device_type.GPU and not handle.type & cl.device_type.CPU)


def _register_nvidia_driver() -> None:
    """Containers often get NVIDIA's driver without the file that tells the loader about it."""
    if sys.platform != "linux" or "OCL_ICD_VENDORS" in os.environ:
        return
    with contextlib.suppress(OSError):
        entries = {path.name: path.read_bytes() for path in sorted(Path("/etc/OpenCL/vendors").glob("*.icd"))}
        if not any(b"nvidia" in entry for entry in entries.values()):
            ctypes.CDLL(_NVIDIA_DRIVER)
            entries["nvidia.icd"] = _NVIDIA_DRIVER.encode() + b"\n"
            folder = cache_folder() / "opencl-vendors" / disk_cache.digest(*entries, *entries.values())[:16]
            for name, entry in entries.items():
                write_atomically(folder / name, entry)
            os.environ["OCL_ICD_VENDORS"] = str(folder)


class OpenClDevice(Device):
    language = "opencl"

    def __init__(self, handle: Any, name: str) -> None:
        self.handle, self.name = handle, name
        self.hardware = handle.name.strip()
        self.description = f"{self.hardware} ({handle.platform.name}, driver {handle.driver_version})"
        self.kind = "gpu" if _is_gpu(handle) else "cpu"
        self.has_fp64 = "cl_khr_fp64" in handle.extensions.split()
        self.has_exact_divide = bool(handle.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT)
        self.processors, self.memory_bytes = handle.max_compute_units, handle.global_mem_size

    @cached_property
    def context(self) -> Any:
        """Held here because on Intel's driver a queue does not keep its context alive."""
        return cl.Context([self.handle])

    @cached_property
    def queue(self) -> Any:
        return cl.CommandQueue(self.context)

    @cached_property
    def _timing_queue(self) -> Any:
        """Apart from `queue`, because timestamps make every launch slower."""
        return cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)

    @cached_property
    def _delay(self) -> Any:
        kernel = cl.Kernel(self._compile(_DELAY, ()), "delay")
        kernel.set_arg(0, None)
        return kernel

    @cached_property
    def address_kernel(self) -> Any:
        source = "kernel void address(global char *buffer, global ulong *out) { *out = (ulong)buffer; }"
        return cl.Kernel(self._compile(source, ()), "address")

    def time(self, start: Callable[[Any], Any]) -> float:
        """The seconds taken by the command that `start` puts into the queue that it is given."""
        self.queue.finish()
        if self.handle.platform.name == "Apple":  # Its events count ticks of 42 ns, where they count at all.
            started = time.perf_counter()
            start(self.queue).wait()
            return time.perf_counter() - started
        if self.kind == "gpu":
            # An idle GPU stamps the start before it has the kernel. A busy one times the kernel alone, as for CUDA.
            cl.enqueue_nd_range_kernel(self._timing_queue, self._delay, (1,), (1,))
        event = start(self._timing_queue)
        event.wait()
        return float(event.profile.end - event.profile.start) * 1e-9

    @cached_property
    def fault(self) -> str:
        """Some drivers list a processor that their compiler does not know."""
        key = disk_cache.digest("OpenCL trial build", self.description, self.handle.platform.version)
        if not disk_cache.get(key):
            try:
                self._compile("kernel void trial(global int *out) { *out = 1; }", ())
            except cl.Error as error:
                return " ".join(str(error).split())
            disk_cache.put(key, b"passed")
        return ""

    def _compile(self, source: str, options: tuple[str, ...]) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            text = source.encode(errors="replace").decode()
            # Oclgrind cannot run all that its optimizer makes.
            own = ["-w", "-cl-opt-disable"] if self.name == "oclgrind" else ["-w"]
            return cl.Program(self.context, text).build([*options, *own], cache_dir=False)

    def build(self, program: Program) -> Executable:
        try:
            return _Executable(self, program, self._compile(program.source, program.build_options))
        except cl.Error as error:
            log = re.sub(r"\S*\.cl(?=:\d)", lambda _: program.path.name, str(error))  # PoCL names its own copy.
            raise build_failed(program, self.description, log) from None

    def synchronize(self) -> None:
        try:
            self.queue.finish()
        except cl.Error as error:
            raise failed_earlier(str(error)) from None

    def allocate(self, size: int) -> Buffer:
        return _Buffer(self, size)

    def lend(self, memory: memoryview) -> Buffer:
        return _Buffer(self, memory.nbytes, memory) if self.kind == "cpu" else super().lend(memory)


class _Buffer(Buffer):
    def __init__(self, device: OpenClDevice, size: int, storage: memoryview | None = None) -> None:
        self.size, self._queue, self._device = size, device.queue, device
        try:
            if storage:
                self.memory = cl.Buffer(device.context, cl.mem_flags.USE_HOST_PTR, hostbuf=storage)
            else:
                self.memory = cl.Buffer(device.context, cl.mem_flags.READ_WRITE, max(size, _LEAST_BYTES))
        except cl.Error:
            raise out_of_memory(size) from None

    def device_address(self) -> int:
        """OpenCL does not tell, so a kernel is asked. Drivers leave a buffer in place while there is room for it."""
        answer, found = _Buffer(self._device, 8), bytearray(8)
        self._device.address_kernel(self._queue, (1,), (1,), self.memory, answer.memory)
        answer.read(memoryview(found))
        return int.from_bytes(found, "little")

    def write(self, data: memoryview) -> None:
        self._copy(self.memory, data, data.nbytes)

    def read(self, into: memoryview) -> None:
        self._copy(into, self.memory, into.nbytes)

    def write_at(self, offset: int, data: memoryview) -> None:
        self._copy(self.memory, data, data.nbytes, dst_offset=offset)

    def read_at(self, offset: int, into: memoryview) -> None:
        self._copy(into, self.memory, into.nbytes, src_offset=offset)

    def copy_at(self, offset: int, source: Address, size: int) -> None:
        assert isinstance(source.buffer, _Buffer)
        self._copy(
            self.memory, source.buffer.memory, size, byte_count=size, src_offset=source.offset, dst_offset=offset
        )

    def fill_at(self, offset: int, size: int, pattern: bytes) -> None:
        try:
            cl.enqueue_fill_buffer(self._queue, self.memory, pattern, offset, size)
        except cl.MemoryError:
            raise out_of_memory(self.size) from None

    def _copy(self, destination: Any, source: Any, size: int, **offset: int) -> None:
        try:
            if size:
                cl.enqueue_copy(self._queue, destination, source, **offset)
        except cl.MemoryError:
            raise out_of_memory(self.size) from None
        except cl.Error as error:
            raise failed_earlier(str(error)) from None


class _Executable(Executable):
    def __init__(self, device: OpenClDevice, program: Program, built: Any) -> None:
        self._device, self._program = device, program
        self._kernels = {kernel.name: cl.Kernel(built, kernel.entry) for kernel in program.kernels}
        self._values: dict[str, dict[int, Value]] = {name: {} for name in self._kernels}
        """The arguments that each still has from its last launch."""
        query = cl.kernel_work_group_info.LOCAL_MEM_SIZE
        self._room = {
            name: device.handle.local_mem_size - kernel.get_work_group_info(query, device.handle)
            for name, kernel in self._kernels.items()
        }
        self._variables = {variable.name: device.allocate(variable.type.size) for variable in program.variables}
        for variable in program.variables:
            self._variables[variable.name].write(memoryview((variable.initial or b"").ljust(variable.type.size, b"\0")))

    def variable(self, name: str) -> Buffer:
        return self._variables[name]

    def run(self, launch: Launch) -> float:
        handle, _parts = self._bind(launch)
        try:
            return self._device.time(lambda queue: self._start(queue, handle, launch))
        except cl.Error as error:
            raise crashed(launch.kernel, str(error)) from None

    def enqueue(self, launch: Launch) -> None:
        handle, _parts = self._bind(launch)
        self._start(self._device.queue, handle, launch)

    def _bind(self, launch: Launch) -> tuple[Any, list[Any]]:
        """Also returns the memory objects, since a sub-buffer must live until its kernel is in the queue."""
        kernel = launch.kernel
        handle, values, parts = self._kernels[kernel.name], self._values[kernel.name], []
        # A GPU's driver refuses for itself, and may count a few bytes of its own. A CPU's may crash.
        if launch.shared_mem > self._room[kernel.name] and self._device.kind != "gpu":
            raise cannot_launch(kernel, f"the device has {self._device.handle.local_mem_size} bytes of local memory")
        try:
            for binding, slot in zip(kernel.bindings, launch.slots, strict=True):
                # `set_arg` finds what kind of value it has by trial and error, which costs more than the launch.
                if isinstance(slot, Value):
                    if values.get(binding.index) is not slot:
                        handle._set_arg_buf(binding.index, slot.data)
                        values[binding.index] = slot
                elif slot is not None:
                    parts.append(self._memory_at(kernel, slot))
                    handle.set_arg(binding.index, parts[-1])
                elif binding.origin.kind == "shared":
                    handle.set_arg(binding.index, cl.LocalMemory(launch.shared_mem or 1))
                else:
                    handle.set_arg(binding.index, None)
        except cl.Error as error:
            raise self._refusal(kernel, error) from None
        return handle, parts

    def _start(self, queue: Any, handle: Any, launch: Launch) -> Any:
        grid, block = launch.grid, launch.block
        size = grid[0] * block[0], grid[1] * block[1], grid[2] * block[2]
        try:
            return cl.enqueue_nd_range_kernel(queue, handle, size, block)
        except cl.Error as error:
            raise self._refusal(launch.kernel, error) from None

    def _refusal(self, kernel: Kernel, error: Any) -> Error:
        status = cl.status_code
        if error.code in (status.INVALID_ARG_SIZE, status.INVALID_ARG_INDEX, status.INVALID_KERNEL_ARGS):
            return wrong_parameters(self._program, kernel, str(error))
        return cannot_launch(kernel, str(error))

    def _memory_at(self, kernel: Kernel, address: Address) -> Any:
        buffer = address.buffer
        assert isinstance(buffer, _Buffer)
        if not address.offset:
            return buffer.memory
        if address.offset % (align := self._device.handle.mem_base_addr_align // 8):
            raise cannot_launch(kernel, f"arrays that overlap must start a multiple of {align} bytes apart")
        return buffer.memory.get_sub_region(address.offset, buffer.size - address.offset)
