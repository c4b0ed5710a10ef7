"""CUDA on an NVIDIA GPU, through CuPy's bindings."""

import ctypes
import importlib.util
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

from transpile.core.program import DataType, Kernel, Program
from transpile.core.textures import objects_in
from transpile.runtimes import nvrtc
from transpile.runtimes.base import (
    Address,
    Buffer,
    Device,
    Executable,
    Launch,
    build_failed,
    cannot_launch,
    crashed,
    failed_earlier,
    out_of_memory,
    slot_bytes,
)

_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
"""Of `CUfunction_attribute`."""

_DELAY = """
extern "C" __global__ void delay() {
    const long long start = clock64();
    while (clock64() - start < 300000) {}
}
"""


@cache
def devices() -> tuple[Device, ...]:
    return tuple(_find()) if importlib.util.find_spec("cupy") else ()


def _find() -> Iterator[Device]:
    try:
        import cupy.cuda

        count = cupy.cuda.runtime.getDeviceCount()
        cupy.cuda.nvrtc.getVersion()
    except (ImportError, RuntimeError, OSError):  # CuPy is installed, but not the driver or the compiler.
        return
    yield from (NvidiaDevice(cupy, number) for number in range(count))


class NvidiaDevice(Device):
    language = "cuda"
    kind = "gpu"

    def __init__(self, cupy: Any, number: int) -> None:
        self.cupy, self.cuda, self.handle = cupy, cupy.cuda, cupy.cuda.Device(number)
        self.name = f"nvidia-{number + 1}" if number else "nvidia"
        self.hardware = self.cuda.runtime.getDeviceProperties(number)["name"].decode()
        self.description = "{} (NVRTC {}.{})".format(self.hardware, *self.cuda.nvrtc.getVersion())
        self.errors = (self.cuda.driver.CUDADriverError, self.cuda.runtime.CUDARuntimeError)

    @cached_property
    def delay(self) -> Any:
        return self.cupy.RawKernel(_DELAY, "delay")

    def time(self, kernel: Kernel, start: Callable[[], object]) -> float:
        """The seconds taken by the launch of `kernel` that `start` makes on the default stream."""
        with self.handle, self.cuda.Stream.null:
            before, after = self.cuda.Event(), self.cuda.Event()
            # With the GPU kept busy until all three are queued, the events time the kernel and not its launch.
            self.delay((1,), (1,), ())
            before.record()
            start()
            try:
                after.record()
                after.synchronize()
            except self.errors as error:
                raise crashed(kernel, str(error)) from None
            return float(self.cuda.get_elapsed_time(before, after)) * 1e-3

    def build(self, program: Program) -> Executable:
        if program.library:
            from transpile.runtimes.python.gpu import LibraryExecutable

            return LibraryExecutable(self, program)
        compiled = nvrtc.compile_program(program, f"sm_{self.handle.compute_capability}")
        try:
            with self.handle:
                return _Executable(self, program, compiled)
        except self.errors as error:
            raise build_failed(program, self.description, str(error)) from None

    def allocate(self, size: int) -> Buffer:
        try:
            with self.handle:
                memory = self.cuda.alloc(max(size, 1))
        except (MemoryError, OverflowError):
            raise out_of_memory(size) from None
        return _Buffer(self, memory.ptr, size, owner=memory)


class _Buffer(Buffer):
    def __init__(self, device: NvidiaDevice, pointer: int, size: int, owner: object) -> None:
        self._device, self.pointer, self.size, self._owner = device, pointer, size, owner

    def device_address(self) -> int:
        return self.pointer

    def write(self, data: memoryview) -> None:
        self.write_at(0, data)

    def read(self, into: memoryview) -> None:
        self.read_at(0, into)

    def write_at(self, offset: int, data: memoryview) -> None:
        self._copy(self.pointer + offset, _host_address(data), data.nbytes)

    def read_at(self, offset: int, into: memoryview) -> None:
        self._copy(_host_address(into), self.pointer + offset, into.nbytes)

    def _copy(self, destination: int, source: int, size: int) -> None:
        runtime = self._device.cuda.runtime
        try:
            with self._device.handle:
                runtime.memcpy(destination, source, size, runtime.memcpyDefault)
        except self._device.errors as error:
            raise failed_earlier(str(error)) from None


def _host_address(view: memoryview) -> int:
    import numpy as np

    return np.frombuffer(view, np.uint8).ctypes.data


class _Executable(Executable):
    def __init__(self, device: NvidiaDevice, program: Program, compiled: nvrtc.Compiled) -> None:
        self._device, self._driver = device, device.cuda.driver
        self._program = program
        self._with_textures = {kernel.name for kernel in program.kernels if _has_textures(program, kernel)}
        self._module = device.cuda.Module()
        self._module.load(compiled.code)
        self._functions = {name: self._module.get_function(symbol).ptr for name, symbol in compiled.kernels.items()}
        self._shared_limits: dict[int, int] = {}
        self._variables: dict[str, Buffer] = {}
        for variable in program.variables:
            pointer = self._module.get_global_var(compiled.variables[variable.name])
            self._variables[variable.name] = _Buffer(device, pointer, variable.type.size, owner=self._module)
            if variable.initial:
                self._variables[variable.name].write(memoryview(variable.initial))

    def variable(self, name: str) -> Buffer:
        return self._variables[name]

    def run(self, launch: Launch) -> float:
        with self._device.handle, self._arguments(launch) as values:
            return self._device.time(launch.kernel, lambda: self._start(launch, values))

    def enqueue(self, launch: Launch) -> None:
        with self._device.handle, self._arguments(launch) as values:
            self._start(launch, values)

    @contextmanager
    def _arguments(self, launch: Launch) -> Iterator[list[bytes]]:
        values = [slot_bytes(slot, _pointer) for slot in launch.slots]
        if launch.kernel.name not in self._with_textures:
            yield values
            return
        from transpile.runtimes.nvidia_textures import DriverError, Objects

        try:
            with Objects() as objects:
                for type_, buffer, offset in self._holders(launch):
                    buffer.read_at(offset, memoryview(data := bytearray(buffer.size - offset)))
                    buffer.write_at(offset, memoryview(objects.put_in(data, type_)))
                    objects.callback(buffer.write_at, offset, memoryview(data))
                yield [objects.put_in(v, p.type) for v, p in zip(values, launch.kernel.parameters, strict=True)]
        except DriverError as error:
            raise cannot_launch(launch.kernel, str(error)) from None

    def _holders(self, launch: Launch) -> Iterator[tuple[DataType, Buffer, int]]:
        """The variables and arrays that hold texture or surface objects."""
        for variable in self._program.variables:
            if variable.name in launch.kernel.variables and any(objects_in(variable.type)):
                yield variable.type, self._variables[variable.name], 0
        for parameter, slot in zip(launch.kernel.parameters, launch.slots, strict=True):
            if isinstance(slot, Address) and (element := parameter.type.element) and any(objects_in(element)):
                yield element, slot.buffer, slot.offset

    def _start(self, launch: Launch, values: list[bytes]) -> None:
        function, shared = self._functions[launch.kernel.name], launch.shared_mem
        table = (ctypes.c_char_p * len(values))(*values)
        try:
            # Static and dynamic shared memory together may pass 48 KB only on request.
            if shared > self._shared_limits.get(function, 0):
                self._driver.funcSetAttribute(function, _MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
                self._shared_limits[function] = shared
            self._driver.launchKernel(function, *launch.grid, *launch.block, shared, 0, ctypes.addressof(table), 0)
        except self._device.errors as error:
            raise cannot_launch(launch.kernel, str(error)) from None


def _has_textures(program: Program, kernel: Kernel) -> bool:
    types = [variable.type for variable in program.variables if variable.name in kernel.variables]
    types += (each for parameter in kernel.parameters for each in (parameter.type, parameter.type.element) if each)
    return any(any(objects_in(type_)) for type_ in types)


def _pointer(address: Address) -> bytes:
    assert isinstance(address.buffer, _Buffer)
    return (address.buffer.pointer + address.offset).to_bytes(8, "little")
