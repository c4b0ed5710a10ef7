"""Launches on PyTorch's MPS tensors, through `torch.mps.compile_shader` and so in order with PyTorch's own work.

Written from PyTorch's source and tested against a stand-in for that function. It has not been run on a Mac.
"""

import math
import re
import sys
import time
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from transpile.core.limits import WARP_SIZE
from transpile.core.program import Kernel, Program
from transpile.runtimes.arrays import DeviceArray
from transpile.runtimes.base import Address, Buffer, Device, Executable, Launch, build_failed, cannot_launch
from transpile.runtimes.memory import Memory
from transpile.runtimes.metal import signatures
from transpile.runtimes.metal.signatures import MAX_INLINE_BYTES, THREADGROUP_GRANULE, buffer_slots, is_address

TENSOR_DEVICE = "mps"
_memories: "WeakValueDictionary[int, Memory]" = WeakValueDictionary()


def _torch() -> Any:
    return sys.modules["torch"]


def as_device_array(tensor: Any, dtype: np.dtype[Any]) -> DeviceArray:
    """Views of one storage share one `Memory`, by which a launch knows that they may overlap."""
    storage = tensor.untyped_storage()
    memory = _memories.get(storage.data_ptr())
    if memory is None or memory.size != storage.nbytes():
        buffer = _TensorBuffer(tensor.new_empty(0, dtype=_torch().uint8).set_(storage))
        memory = _memories[storage.data_ptr()] = Memory.over(_device(), buffer)
    strides = tuple(stride * dtype.itemsize for stride in tensor.stride())
    return DeviceArray(memory, tuple(tensor.shape), dtype, strides, tensor.storage_offset() * dtype.itemsize)


class MpsDevice(Device):
    language = "metal"
    name = "mps"
    description = hardware = "PyTorch's MPS device"
    kind = "gpu"
    has_fp64 = False
    is_guest = True

    def build(self, program: Program) -> Executable:
        return _Shaders(program)

    def allocate(self, size: int) -> "_TensorBuffer":
        return _TensorBuffer(_torch().empty(max(size, 1), dtype=_torch().uint8, device=TENSOR_DEVICE))


_device = cache(MpsDevice)


class _TensorBuffer(Buffer):
    def __init__(self, tensor: Any) -> None:
        self.tensor, self.size = tensor, tensor.numel()

    def write(self, data: memoryview) -> None:
        self.tensor[: data.nbytes] = _torch().from_numpy(np.frombuffer(data, np.uint8).copy())

    def read(self, into: memoryview) -> None:
        into.cast("B")[:] = self.tensor[: into.nbytes].cpu().numpy()


class _Shaders(Executable):
    """Buffers of the module's own device, such as its variables, are copied here for each launch and back after it."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._shader = cache(self._compile)

    def variable(self, name: str) -> Buffer:
        raise NotImplementedError("the module's own device holds its variables")

    def run(self, launch: Launch) -> float:
        _torch().mps.synchronize()
        started = time.perf_counter()
        self.enqueue(launch)
        _torch().mps.synchronize()
        return time.perf_counter() - started

    def enqueue(self, launch: Launch) -> None:
        kernel, threads, dynamic = launch.kernel, math.prod(launch.block), signatures.dynamic_bytes(launch)
        if launch.linked or any(is_address(each) and each.offset is not None for each in kernel.bindings):
            raise cannot_launch(kernel, "it takes addresses in a buffer, and PyTorch cannot bind those")
        if not hasattr(_torch().mps, "compile_shader"):
            raise cannot_launch(kernel, "MPS tensors need PyTorch 2.7 or later")
        bound = zip(kernel.bindings, launch.slots, strict=True)
        nulls = frozenset(binding.index for binding, slot in bound if is_address(binding) and slot is None)
        shader = self._shader(kernel.name, nulls, dynamic, 0)
        if shader.max_threads_per_threadgroup < threads <= signatures.MAX_THREADS and not kernel.max_threads:
            shader = self._shader(kernel.name, nulls, dynamic, threads + -threads % WARP_SIZE)
        signatures.require_simd_width(self._program, kernel, shader.thread_execution_width)
        static = shader.static_thread_group_memory_length - dynamic
        signatures.require_limits(launch, shader.max_threads_per_threadgroup, static)
        copies: dict[Buffer, _TensorBuffer] = {}
        arguments = [self._argument(launch, index, copies) for index in range(len(buffer_slots(kernel)))]
        size = [blocks * extent for blocks, extent in zip(launch.grid, launch.block, strict=True)]
        shader(*arguments, threads=size, group_size=list(launch.block))
        for buffer, copy in copies.items():
            _copy(copy, buffer)

    def _argument(self, launch: Launch, index: int, copies: dict[Buffer, _TensorBuffer]) -> Any:
        """A tensor, which PyTorch binds at its storage offset, or a list of the 64-bit integers that it copies."""
        bound = buffer_slots(launch.kernel)[index]
        if isinstance(slot := launch.slots[bound[0][0]], Address):
            if isinstance(slot.buffer, _TensorBuffer) and slot.offset < slot.buffer.size:
                return slot.buffer.tensor[slot.offset :]
            if slot.offset < slot.buffer.size:
                if slot.buffer not in copies:
                    _copy(slot.buffer, copies.setdefault(slot.buffer, _device().allocate(slot.buffer.size)))
                return copies[slot.buffer].tensor[slot.offset :]
        data = signatures.packed(launch, bound, lambda address: bytes(8))
        if len(data) <= MAX_INLINE_BYTES:
            return memoryview(data).cast("q").tolist()
        (buffer := _device().allocate(len(data))).write(memoryview(data))
        return buffer.tensor

    def _compile(self, name: str, nulls: frozenset[int], dynamic_bytes: int, max_threads: int) -> Any:
        kernel = next(kernel for kernel in self._program.kernels if kernel.name == name)
        text = _fixed(self._program.source, kernel, nulls, dynamic_bytes, max_threads)
        ascii_text = re.sub(r"[^\0-\x7f]", lambda found: f"\\U{ord(found[0]):08x}", text)
        try:
            return getattr(_torch().mps.compile_shader(ascii_text), kernel.entry)
        except (RuntimeError, SyntaxError) as error:
            raise build_failed(self._program, "Apple's compiler", str(error)) from None


def _copy(source: Buffer, destination: Buffer) -> None:
    source.read(data := memoryview(bytearray(min(source.size, destination.size))))
    destination.write(data)


def _fixed(source: str, kernel: Kernel, nulls: frozenset[int], dynamic_bytes: int, max_threads: int) -> str:
    """The port with what PyTorch cannot set at a launch written into the kernel."""
    instance = re.search(rf'host_name\("{kernel.entry}"\)\]\]\s*kernel .* (\w+)<[^<>]*>;', source)
    function = instance[1] if instance else kernel.entry
    entry = re.search(rf"^kernel void {function}\((.*?)\)\n\{{", source, re.MULTILINE | re.DOTALL)
    assert entry
    parameters, locals_ = [], []
    for parameter in re.split(r"(?<=\]\]),", entry[1]):
        declaration, _, attribute = parameter.partition("[[")
        if attribute.startswith("threadgroup("):
            type_, name = declaration.rsplit(maxsplit=1)
            locals_.append(f"threadgroup uint4 tp_dynamic[{dynamic_bytes // THREADGROUP_GRANULE}];")
            locals_.append(f"{type_} {name} = ({type_})tp_dynamic;")
        elif any(attribute == f"buffer({index})]]" for index in nulls):
            locals_.append(f"{declaration} = nullptr;")
        else:
            parameters.append(parameter)
    bound = f"[[max_total_threads_per_threadgroup({max_threads})]] " if max_threads else ""
    head = f"{bound}kernel void {function}({','.join(parameters)})\n{{"
    return source[: entry.start()] + head + "".join(locals_) + source[entry.end() :]
