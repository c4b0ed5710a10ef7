"""Apple's GPUs, through PyObjC.

Written from Metal's documentation and tested against a mock of its API. It has not been run on a Mac.
"""

import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

from transpile.core.limits import WARP_SIZE
from transpile.core.program import Binding, Kernel, Program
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
    out_of_memory,
)
from transpile.runtimes.metal.signatures import buffer_slots, dynamic_bytes, is_address, require_limits

_LEAST_BYTES = 16
"""Metal has no empty buffers."""
_MAX_INLINE_BYTES = 4096


@cache
def devices() -> tuple[Device, ...]:
    try:
        import Metal
    except ImportError:
        return ()
    return tuple(list_gpus(Metal))


def list_gpus(api: Any) -> Iterator[Device]:
    """Ports are Metal 3.2, whose compiler came with the `mathMode` option."""
    handles = api.MTLCopyAllDevices() if hasattr(api.MTLCompileOptions.new(), "setMathMode_") else ()
    return (
        MetalDevice(api, handle, f"apple-{index + 1}" if index else "apple") for index, handle in enumerate(handles)
    )


class MetalDevice(Device):
    language = "metal"
    kind = "gpu"
    has_fp64 = False

    def __init__(self, api: Any, handle: Any, name: str) -> None:
        self.api, self.handle, self.name = api, handle, name
        self.description = self.hardware = str(handle.name())
        self.queue = handle.newCommandQueue()

    def build(self, program: Program) -> Executable:
        return _MetalExecutable(self, program)

    def allocate(self, size: int) -> "_MetalBuffer":
        handle = self.handle.newBufferWithLength_options_(
            max(size, _LEAST_BYTES), self.api.MTLResourceStorageModeShared
        )
        if handle is None:
            raise out_of_memory(size)
        return _MetalBuffer(handle, size)


class _MetalBuffer(Buffer):
    def __init__(self, handle: Any, size: int) -> None:
        self.handle, self.size = handle, size
        self._view = memoryview(handle.contents().as_buffer(max(size, _LEAST_BYTES))).cast("B")

    def write(self, data: memoryview) -> None:
        self._view[: data.nbytes] = data.cast("B")

    def read(self, into: memoryview) -> None:
        into.cast("B")[:] = self._view[: into.nbytes]


class _MetalExecutable(Executable):
    def __init__(self, device: MetalDevice, program: Program) -> None:
        self._device, self._program, api = device, program, device.api
        options = api.MTLCompileOptions.new()
        options.setLanguageVersion_(api.MTLLanguageVersion3_2)
        # Without these, Metal takes fast math. A port that may have it names the fast functions itself.
        options.setMathMode_(api.MTLMathModeSafe)
        options.setMathFloatingPointFunctions_(api.MTLMathFloatingPointFunctionsPrecise)
        library = self._made(*device.handle.newLibraryWithSource_options_error_(program.source, options, None))
        self._pipelines = {kernel.name: self._pipeline(library, kernel) for kernel in program.kernels}
        self._variables = {variable.name: device.allocate(variable.type.size) for variable in program.variables}
        for variable in program.variables:
            self._variables[variable.name].write(memoryview(variable.initial or bytes(variable.type.size)))

    def _pipeline(self, library: Any, kernel: Kernel) -> Any:
        function = self._made(library.newFunctionWithName_(kernel.entry), f"error: there is no kernel `{kernel.entry}`")
        return self._made(*self._device.handle.newComputePipelineStateWithFunction_error_(function, None))

    def _made(self, result: Any, error: Any) -> Any:
        """Warnings also come as an error, so it is the result that tells."""
        if result is None:
            raise build_failed(self._program, "Apple's compiler", _describe(error))
        return result

    def variable(self, name: str) -> Buffer:
        return self._variables[name]

    def run(self, launch: Launch) -> float:
        device, kernel, pipeline = self._device, launch.kernel, self._pipelines[launch.kernel.name]
        if (width := pipeline.threadExecutionWidth()) != WARP_SIZE and "simd" in self._program.source:
            raise cannot_launch(kernel, f"its SIMD groups are {width} wide, and the port needs {WARP_SIZE}")
        limits = pipeline.maxTotalThreadsPerThreadgroup(), pipeline.staticThreadgroupMemoryLength()
        require_limits(launch, *limits, device.handle.maxThreadgroupMemoryLength())
        commands = device.queue.commandBuffer()
        encoder = commands.computeCommandEncoder()
        encoder.setComputePipelineState_(pipeline)
        for index, bound in buffer_slots(kernel).items():
            self._bind(encoder, index, [(binding, launch.slots[position]) for position, binding in bound])
        for binding in kernel.bindings:
            if binding.origin.kind == "shared":
                encoder.setThreadgroupMemoryLength_atIndex_(dynamic_bytes(launch), binding.index)
        sizes = (device.api.MTLSizeMake(*extents) for extents in (launch.grid, launch.block))
        encoder.dispatchThreadgroups_threadsPerThreadgroup_(*sizes)
        encoder.endEncoding()
        commands.commit()
        commands.waitUntilCompleted()
        if commands.status() != device.api.MTLCommandBufferStatusCompleted:
            raise crashed(kernel, _describe(commands.error()))
        return float(commands.GPUEndTime() - commands.GPUStartTime())

    def _bind(self, encoder: Any, index: int, bound: list[tuple[Binding, Address | Value | None]]) -> None:
        binding, slot = bound[0]
        if binding.offset is None and is_address(binding):
            if isinstance(slot, Address):
                encoder.setBuffer_offset_atIndex_(_handle(slot), slot.offset, index)
            else:
                encoder.setBuffer_offset_atIndex_(None, 0, index)
            return
        data = bytearray()
        for binding, slot in sorted(bound, key=lambda pair: pair[0].offset or 0):
            data = data.ljust(binding.offset or 0, b"\0") + self._bytes_of(encoder, slot)
        data += bytes(-len(data) % _LEAST_BYTES)
        if len(data) <= _MAX_INLINE_BYTES:
            encoder.setBytes_length_atIndex_(bytes(data), len(data), index)
        else:
            (buffer := self._device.allocate(len(data))).write(memoryview(data))
            encoder.setBuffer_offset_atIndex_(buffer.handle, 0, index)

    def _bytes_of(self, encoder: Any, slot: Address | Value | None) -> bytes:
        """Metal must be told of each buffer that a kernel reaches by its address alone."""
        if isinstance(slot, Address):
            api = self._device.api
            encoder.useResource_usage_(_handle(slot), api.MTLResourceUsageRead | api.MTLResourceUsageWrite)
            return struct.pack("Q", _handle(slot).gpuAddress() + slot.offset)
        return slot.data if slot else bytes(8)


def _handle(address: Address) -> Any:
    assert isinstance(address.buffer, _MetalBuffer)
    return address.buffer.handle


def _describe(error: Any) -> str:
    return error if isinstance(error, str) else str(error.localizedDescription())
