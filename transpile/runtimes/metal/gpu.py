"""Apple's GPUs, through PyObjC.

Written from Metal's documentation and tested against a mock of its API. It has not been run on a Mac.
"""

import math
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any

from transpile.core.limits import WARP_SIZE
from transpile.core.program import Binding, Kernel, Program
from transpile.runtimes.base import (
    Address,
    Buffer,
    Device,
    Executable,
    Launch,
    build_failed,
    crashed,
    out_of_memory,
    timed_out,
)
from transpile.runtimes.hosted import DEFAULT_TIMEOUT
from transpile.runtimes.metal.signatures import (
    MAX_INLINE_BYTES,
    buffer_slots,
    dynamic_bytes,
    is_address,
    packed,
    require_limits,
    require_simd_width,
)

_LEAST_BYTES = 16
"""Metal has no empty buffers."""

Pool = Callable[[], AbstractContextManager[object]]
"""Opens an autorelease pool. Python has none, so without it each command buffer would live for ever."""


@cache
def devices() -> tuple[Device, ...]:
    try:
        import Metal
        import objc
    except ImportError:
        return ()
    return tuple(list_gpus(Metal, objc.autorelease_pool))


def list_gpus(api: Any, pool: Pool) -> Iterator[Device]:
    """Ports are Metal 3.2, whose compiler came with the `mathMode` option."""
    handles = api.MTLCopyAllDevices() if hasattr(api.MTLCompileOptions.new(), "setMathMode_") else ()
    return (
        MetalDevice(api, pool, handle, f"apple-{index + 1}" if index else "apple")
        for index, handle in enumerate(handles)
    )


class MetalDevice(Device):
    language = "metal"
    kind = "gpu"
    has_fp64 = False
    binds_null = False

    def __init__(self, api: Any, pool: Pool, handle: Any, name: str) -> None:
        self.api, self.pool, self.handle, self.name = api, pool, handle, name
        self.description = self.hardware = str(handle.name())
        self.memory_bytes = handle.recommendedMaxWorkingSetSize()
        self.queue = handle.newCommandQueue()

    def build(self, program: Program) -> Executable:
        with self.pool():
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

    def device_address(self) -> int:
        return int(self.handle.gpuAddress())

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
        self._library = self._made(*device.handle.newLibraryWithSource_options_error_(program.source, options, None))
        self._pipelines: dict[str, Any] = {}
        self._variables = {variable.name: device.allocate(variable.type.size) for variable in program.variables}
        for variable in program.variables:
            self._variables[variable.name].write(memoryview((variable.initial or b"").ljust(variable.type.size, b"\0")))

    def _pipeline(self, kernel: Kernel, threads: int) -> Any:
        """Made at a kernel's first launch, so that one which this GPU does not support stops no other."""
        if kernel.name not in self._pipelines:
            self._pipelines[kernel.name] = self._new_pipeline(kernel, 0)
        # Metal allows fewer threads to a kernel with many registers, unless it is told how many it must allow.
        if self._pipelines[kernel.name].maxTotalThreadsPerThreadgroup() < threads and not kernel.max_threads:
            self._pipelines[kernel.name] = self._new_pipeline(kernel, threads + -threads % WARP_SIZE)
        return self._pipelines[kernel.name]

    def _new_pipeline(self, kernel: Kernel, threads: int) -> Any:
        function = self._library.newFunctionWithName_(kernel.entry)
        descriptor = self._device.api.MTLComputePipelineDescriptor.new()
        descriptor.setComputeFunction_(self._made(function, f"error: there is no kernel `{kernel.entry}`"))
        descriptor.setMaxTotalThreadsPerThreadgroup_(threads)
        make = self._device.handle.newComputePipelineStateWithDescriptor_options_reflection_error_
        pipeline, *_, error = make(descriptor, self._device.api.MTLPipelineOptionNone, None, None)
        return self._made(pipeline, error)

    def _made(self, result: Any, error: Any) -> Any:
        """Warnings also come as an error, so it is the result that tells."""
        if result is None:
            raise build_failed(self._program, "Apple's compiler", _describe(error))
        return result

    def variable(self, name: str) -> Buffer:
        return self._variables[name]

    def run(self, launch: Launch) -> float:
        with self._device.pool():
            return self._run(launch)

    def _run(self, launch: Launch) -> float:
        device, kernel = self._device, launch.kernel
        pipeline = self._pipeline(kernel, math.prod(launch.block))
        require_simd_width(self._program, kernel, pipeline.threadExecutionWidth())
        limits = pipeline.maxTotalThreadsPerThreadgroup(), pipeline.staticThreadgroupMemoryLength()
        require_limits(launch, *limits, device.handle.maxThreadgroupMemoryLength())
        commands = device.queue.commandBuffer()
        encoder = commands.computeCommandEncoder()
        encoder.setComputePipelineState_(pipeline)
        for index, bound in buffer_slots(kernel).items():
            self._bind(encoder, index, launch, bound)
        for array in launch.linked:
            self._reached(encoder, array)
        for binding in kernel.bindings:
            if binding.origin.kind == "shared":
                encoder.setThreadgroupMemoryLength_atIndex_(dynamic_bytes(launch), binding.index)
        sizes = (device.api.MTLSizeMake(*extents) for extents in (launch.grid, launch.block))
        encoder.dispatchThreadgroups_threadsPerThreadgroup_(*sizes)
        encoder.endEncoding()
        done = threading.Event()
        commands.addCompletedHandler_(lambda _: done.set())
        commands.commit()
        if not done.wait(limit := launch.timeout or DEFAULT_TIMEOUT):
            raise timed_out(kernel, limit)
        if commands.status() != device.api.MTLCommandBufferStatusCompleted:
            raise crashed(kernel, _describe(commands.error()))
        return float(commands.GPUEndTime() - commands.GPUStartTime())

    def _bind(self, encoder: Any, index: int, launch: Launch, bound: list[tuple[int, Binding]]) -> None:
        position, binding = bound[0]
        if binding.offset is None and is_address(binding):
            if isinstance(slot := launch.slots[position], Address):
                encoder.setBuffer_offset_atIndex_(_handle(slot), slot.offset, index)
            else:
                encoder.setBuffer_offset_atIndex_(None, 0, index)
        elif len(data := packed(launch, bound, partial(self._reached, encoder))) <= MAX_INLINE_BYTES:
            encoder.setBytes_length_atIndex_(data, len(data), index)
        else:
            (buffer := self._device.allocate(len(data))).write(memoryview(data))
            encoder.setBuffer_offset_atIndex_(buffer.handle, 0, index)

    def _reached(self, encoder: Any, address: Address) -> bytes:
        """Metal must be told of each buffer that a kernel reaches by its address alone."""
        api = self._device.api
        encoder.useResource_usage_(_handle(address), api.MTLResourceUsageRead | api.MTLResourceUsageWrite)
        return struct.pack("Q", _handle(address).gpuAddress() + address.offset)


def _handle(address: Address) -> Any:
    assert isinstance(address.buffer, _MetalBuffer)
    return address.buffer.handle


def _describe(error: Any) -> str:
    return error if isinstance(error, str) else str(error.localizedDescription())
