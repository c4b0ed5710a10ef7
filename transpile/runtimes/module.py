"""A program built on a device, with the interface of CuPy's `RawModule`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from transpile.core.diagnostics import NOWHERE, Diagnostic, InputError, Refused, did_you_mean, reject
from transpile.core.program import DeviceVariable, Kernel, Program, unspaced
from transpile.runtimes.arrays import DeviceArray, to_device
from transpile.runtimes.base import Buffer, Device, Executable
from transpile.runtimes.dtypes import can_hold, dtype_of, pointer_offsets
from transpile.runtimes.function import Function
from transpile.runtimes.specialization import When, specializing
from transpile.runtimes.textures import Image


class Module:
    """`refused` gives the reasons for the file's kernels that the program lacks.

    `overlapping` makes the same program in a form whose buffers may overlap. It is called only if a launch needs that.
    `watched` saves time for a caller that will only watch.
    `specialize` says when kernels get variants that are built for their launches.
    """

    def __init__(
        self,
        program: Program,
        device: Device,
        refused: Mapping[str, Sequence[Diagnostic]] | None = None,
        overlapping: Callable[[], Program] | None = None,
        watched: bool = False,
        specialize: When = "never",
    ) -> None:
        self.program, self.device = program, device
        self._refused = refused or {}
        built = device.build_for_watching(program) if watched else device.build(program)
        self._executable = specializing(built, program, device, specialize)
        other = overlapping and cache(partial(_build, overlapping, device))
        on_guest = cache(lambda guest: guest.build(program))
        self._images = images = dict[str, Image]()
        self._functions = {
            kernel.name: Function(
                kernel, self._executable, device, other and partial(_kernel_of, other, kernel.name), on_guest, images
            )
            for kernel in program.kernels
        }
        self._variables = {variable.name: variable for variable in program.variables}
        self._initial = {name: self._read(variable) for name, variable in self._variables.items()}

    def get_function(self, name: str) -> Function:
        if found := _find(name, self._functions):
            return self._functions[found]
        if found := _find(name, self._refused) or _find(name.partition("<")[0], self._refused):
            raise Refused(*self._refused[found])
        hint = did_you_mean(name, [*self._functions, *self._refused])
        if "<" in name:
            hint += f"; another instance needs `instantiate=[{name!r}]`"
        raise InputError(Diagnostic("E0808", NOWHERE, f"{self.program.path.name} has no kernel named `{name}`", hint))

    def to_device(self, array: ArrayLike) -> DeviceArray:
        """A copy that stays on the device between launches."""
        return to_device(array, self.device)

    def set_global(self, name: str, value: ArrayLike) -> None:
        """Set a `__device__` or `__constant__` variable, or as much of its start as `value` covers.

        A texture or surface reference, or a variable that holds one object, takes a `Texture` or a `Surface`.
        """
        variable = self._variable(name)
        if isinstance(value, Image):
            if variable.type.size != 8 or pointer_offsets(variable.type) != [0]:
                reject("E0811", NOWHERE, f"`{variable.name}` is not a texture or surface", "pass an array")
            self._images[variable.name] = value
            return
        element = variable.type
        while element.kind == "array" and element.element:
            element = element.element
        array = np.asarray(value)
        if not isinstance(value, np.ndarray) and np.can_cast(array.dtype, _widest(dtype_of(element)), "same_kind"):
            array = array.astype(dtype_of(element))
        if not can_hold(array.dtype, element) and (array.dtype != np.uint8 or array.nbytes != variable.type.size):
            message = f"`{variable.name}` holds {dtype_of(element)}, not {array.dtype}"
            reject("E0811", NOWHERE, message, "convert the array with `.astype(...)`")
        if array.nbytes > variable.type.size:
            message = f"`{variable.name}` has {variable.type.size} bytes, and the value {array.nbytes}"
            reject("E0811", NOWHERE, message, "pass no more elements than it has")
        self._executable.variable(variable.name).write(memoryview(array.tobytes()))

    def get_global(self, name: str) -> NDArray[Any]:
        variable = self._variable(name)
        return np.ndarray((), dtype_of(variable.type), self._read(variable))

    def storage(self, name: str) -> Buffer:
        """Of a device variable."""
        return self._executable.variable(self._variable(name).name)

    def fingerprint(self, kernel: str) -> str | None:
        return self._executable.fingerprint(kernel)

    def reset(self) -> None:
        """Give every device variable its initial value again."""
        self._images.clear()
        for name, data in self._initial.items():
            self._executable.variable(name).write(memoryview(data))
        self._executable.forget()

    def _variable(self, name: str) -> DeviceVariable:
        if found := _find(name, self._variables):
            return self._variables[found]
        message = f"{self.program.path.name} has no device variable named `{name}`"
        raise InputError(Diagnostic("E0808", NOWHERE, message, did_you_mean(name, list(self._variables))))

    def _read(self, variable: DeviceVariable) -> bytearray:
        data = bytearray(variable.type.size)
        self._executable.variable(variable.name).read(memoryview(data))
        return data


def _build(make: Callable[[], Program], device: Device) -> tuple[Program, Executable]:
    program = make()
    return program, device.build(program)


def _kernel_of(build: Callable[[], tuple[Program, Executable]], name: str) -> tuple[Kernel, Executable]:
    program, executable = build()
    return next(kernel for kernel in program.kernels if kernel.name == name), executable


def _widest(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Python's integers are signed, and may still go into an unsigned variable."""
    return np.dtype(np.int64) if dtype.kind == "u" else dtype


def _find(name: str, names: Iterable[str]) -> str | None:
    """However it is spaced, and without its namespace if that leaves no doubt."""
    wanted = unspaced(name)
    squeezed = {unspaced(each): each for each in names}
    inner = [each for key, each in squeezed.items() if key.endswith(f"::{wanted}")]
    return squeezed.get(wanted) or (inner[0] if len(inner) == 1 else None)
