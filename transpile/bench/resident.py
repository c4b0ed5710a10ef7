"""A launch whose arrays stay on the device, so that it can be timed again and again."""

import copy
from collections.abc import Collection
from typing import Self

from numpy.lib.array_utils import byte_bounds

from transpile.check.original import Original
from transpile.check.running import arguments_of, set_variables
from transpile.core.diagnostics import refuse
from transpile.launches.description import GLOBAL, POINTEE, Data, Launch
from transpile.launches.fills import Array
from transpile.launches.memory import Values, copy_values, linkable, overlapping
from transpile.runtimes.arrays import DeviceArray, host_bytes
from transpile.runtimes.memory import Memory
from transpile.runtimes.module import Module
from transpile.runtimes.relocation import Linker

_ALIGNMENT = 512
"""OpenCL's drivers take a pointer into the middle of a buffer at least at multiples of this."""


class Resident:
    """Stored pointers become the device's addresses.

    Arrays that share memory do so there too, unless OpenCL could not be given their offsets. Then each gets a copy.
    """

    def __init__(self, module: Module, original: Original, launch: Launch, before: Values) -> None:
        self._module, self._original, self._launch = module, original, launch
        self._function = module.get_function(original.kernel.name)
        self._has_links = before.get(POINTEE) is not None or any(data.into for data in launch.args.values())
        self._start = copy_values(before) if self._has_links else before
        buffers = {name: self._start.get(name) for name in linkable(original.inputs)}
        self._arrays = {name: module.to_device(a) for name, a in buffers.items() if a is not None and not a.size}
        for addresses, group in overlapping(buffers):
            if self._can_share(addresses, group):
                self._arrays |= self._allocate(addresses, group)
                continue
            for name, array in group.items():
                self._arrays |= self._allocate(range(*byte_bounds(array)), {name: array})
        self._linker = Linker(self._extents() if self._has_links else ())
        self._linker.to_addresses(self._memory_of(self._start))
        self.restore(self._start.keys())

    def for_module(self, module: Module) -> Self:
        """The same arrays under another build of the kernel. Where they lie can change an atomic's time by half."""
        other = copy.copy(self)
        other._module, other._function = module, module.get_function(self._original.kernel.name)
        other._set_variables(self._start.keys())
        return other

    def arguments(self) -> tuple[object, ...]:
        original, values = self._original, dict(self._start) | self._arrays
        for each in original.inputs:
            if each.kind == "pointer" and (array := self._arrays.get(each.name)) is not None:
                first = self._launch.args.get(each.name, Data()).offset // array.itemsize
                values[each.name] = array[first:] if first else array
        return arguments_of(original.kernel, original.inputs, values, Launch(""))  # type: ignore[arg-type]

    def run(self) -> float:
        """The seconds that the device's timer measured."""
        launch = self._launch
        assert launch.grid and launch.block
        return self._function(launch.grid, launch.block, self.arguments(), launch.shared_mem or 0)

    def restore(self, names: Collection[str]) -> None:
        for name in self._arrays.keys() & names:
            self._arrays[name].store(self._start[name])
        self._set_variables(names)

    def _set_variables(self, names: Collection[str]) -> None:
        present = {GLOBAL + variable.name for variable in self._module.program.variables}
        set_variables(self._module, {name: self._start[name] for name in present & self._start.keys() & set(names)})

    def results(self) -> Values:
        variables = {GLOBAL + variable.name: variable.name for variable in self._module.program.variables}
        values = self._start | {name: array.copy_to_host() for name, array in self._arrays.items()}
        values |= {name: self._module.get_global(variables[name]) for name in variables.keys() & values.keys()}
        if self._has_links:
            self._linker.to_links(self._memory_of(values := copy_values(values)))
        return values

    def _offsets(self, addresses: range, group: dict[str, Array]) -> set[int]:
        """Where the parameters point, past a multiple of the alignment."""
        pointers = (array.ctypes.data + self._launch.args.get(name, Data()).offset for name, array in group.items())
        return {(pointer - addresses.start) % _ALIGNMENT for pointer in pointers}

    def _can_share(self, addresses: range, group: dict[str, Array]) -> bool:
        return self._has_links or bool(self._original.program.library) or len(self._offsets(addresses, group)) == 1

    def _allocate(self, addresses: range, group: dict[str, Array]) -> dict[str, DeviceArray]:
        lead = 0 if self._has_links else -min(self._offsets(addresses, group)) % _ALIGNMENT
        memory = Memory(self._module.device, lead + len(addresses))
        return {
            name: DeviceArray(memory, a.shape, a.dtype, a.strides, lead + a.ctypes.data - addresses.start)
            for name, a in group.items()
        }

    def _extents(self) -> list[range]:
        extents = []
        for array in map(self._arrays.get, linkable(self._original.inputs)):
            if array is None:
                extents.append(range(-2, -2))
            elif (base := array.address.buffer.device_address()) is not None:
                extents.append(range(base + array.offset, base + array.offset + array.nbytes))
            else:
                message = f"this launch has pointers stored in memory, which {array.device.description} cannot take"
                refuse("E0020", self._original.kernel.span, message)
        return extents

    def _memory_of(self, values: Values) -> list[Array]:
        return [host_bytes(array) for array in values.values() if array is not None and self._has_links]
