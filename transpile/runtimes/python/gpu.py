"""Runs a Python kernel through Numba or CuPy, on the buffers of an NVIDIA device."""

import re
import struct
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from transpile.core.program import Program
from transpile.runtimes.base import Address, Buffer, Executable, Launch, Value, build_failed
from transpile.runtimes.python.unpacking import Unpacker, library_member

if TYPE_CHECKING:
    from transpile.runtimes.nvidia import NvidiaDevice

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class _Libraries(Unpacker):
    def imported(self, dotted: str) -> Any:
        return library_member(dotted)

    def decorated(self, function: Callable[..., Any], entry: dict[str, Any], is_kernel: bool) -> Any:
        if entry["dialect"] != "numba":
            from cupyx import jit

            return jit.rawkernel(mode="numpy" if entry["dialect"] == "cupyx-numpy" else "cuda", device=not is_kernel)(
                function
            )
        from numba import cuda

        signatures = None if is_kernel else self.signatures(entry) or None
        inline = self.inline(entry, is_kernel)
        return cuda.jit(signatures, device=not is_kernel, inline=inline, fastmath=entry["fast_math"])(function)


class LibraryExecutable(Executable):
    def __init__(self, device: "NvidiaDevice", program: Program) -> None:
        self._device, self._program, self._unpacker = device, program, _Libraries(program.source)
        self._kernel: Any = None

    def variable(self, name: str) -> Buffer:
        raise KeyError(name)

    def run(self, launch: Launch) -> float:
        with self._device.handle, warnings.catch_warnings(action="ignore"):
            try:
                start = self._prepare(launch)
            except Exception as error:  # Both libraries report a mistake in a kernel with any kind of exception.
                raise build_failed(
                    self._program, self._program.library, f"error: {_COLOURS.sub('', str(error))}"
                ) from None
            return self._device.time(launch.kernel, start)

    def _prepare(self, launch: Launch) -> Callable[[], object]:
        """Compile first, so that the timer sees only the kernel."""
        args, packed = self._arguments(launch), self._unpacker.document["kernel"]
        if "function" not in packed:
            return self._prepare_ufunc(packed, args)
        kernel = self._unpacker.value(packed)
        if self._program.library == "cupy":
            return partial(kernel, launch.grid, launch.block, tuple(args), launch.shared_mem)
        import numba

        kernel.compile(tuple(kernel.typeof_pyval(arg) or numba.typeof(arg) for arg in args))
        return partial(kernel[launch.grid, launch.block, 0, launch.shared_mem], *args)

    def _prepare_ufunc(self, packed: dict[str, Any], args: list[Any]) -> Callable[[], object]:
        ((kind, given),) = packed.items()
        options = given | {"options": tuple(given["options"])}
        cupy = self._device.cupy
        self._kernel = kernel = self._kernel or (
            cupy.ElementwiseKernel if kind == "Elementwise" else cupy.ReductionKernel
        )(**options)
        if kind == "Elementwise":
            return (
                partial(kernel, *args[:-1], size=int(args[-1])) if len(args) > kernel.nargs else partial(kernel, *args)
            )
        inputs, outputs = args[: kernel.nin], args[kernel.nin :]
        shape = np.broadcast_shapes(*(arg.shape for arg, p in zip(inputs, kernel.in_params, strict=True) if not p.raw))
        outputs = [output[(None,) * (len(shape) - output.ndim)] for output in outputs]
        axes = tuple(axis for axis, extent in enumerate(outputs[0].shape) if extent == 1)
        return partial(kernel, *inputs, *outputs, axis=axes, keepdims=True)

    def _arguments(self, launch: Launch) -> list[Any]:
        parts: list[list[Any]] = [[] for _ in launch.kernel.parameters]
        for binding, slot in zip(launch.kernel.bindings, launch.slots, strict=True):
            parts[binding.origin.argument].append(slot.data if isinstance(slot, Value) else slot)
        args = []
        for packed, slots in zip(self._unpacker.document["types"], parts, strict=True):
            if not slots:
                args.append(self._unpacker.value(packed))
            elif isinstance(slots[0], Address):
                array = self._array(
                    self._unpacker.dtype(packed), slots[0], [struct.unpack("q", s)[0] for s in slots[1:]]
                )
                args.append(array if "array_type" in packed else array.reshape(1)[0])  # A record that is written.
            else:
                args.append(
                    self._unpacker.argument(packed, np.frombuffer(slots[0], self._unpacker.dtype(packed)).copy()[0])
                )
        return args

    def _array(self, dtype: np.dtype[Any], address: Address, numbers: list[int]) -> Any:
        """`numbers` are its start, shape and strides."""
        start, *sizes = numbers
        shape, strides = tuple(sizes[: len(sizes) // 2]), tuple(s * dtype.itemsize for s in sizes[len(sizes) // 2 :])
        pointer, offset = vars(address.buffer)["pointer"], address.offset + start * dtype.itemsize
        if self._program.library == "numba":
            from numba import cuda

            described = {"shape": shape, "strides": strides, "typestr": dtype, "data": (pointer + offset, False)}
            return cuda.from_cuda_array_interface(described | {"version": 3}, sync=False)
        cupy = self._device.cupy
        memory = cupy.cuda.UnownedMemory(pointer, address.buffer.size, address.buffer)
        return cupy.ndarray(shape, dtype, cupy.cuda.MemoryPointer(memory, offset), strides)
