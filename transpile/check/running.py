"""Running one kernel of one program on a launch's values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from transpile.core.frozen import frozen
from transpile.core.program import DataType, Kernel
from transpile.launches.description import GLOBAL, Launch
from transpile.launches.fills import Array
from transpile.launches.signature import Input, holds_pointers
from transpile.launches.values import Values, copy_values
from transpile.runtimes.base import Footprint, Observation
from transpile.runtimes.module import Module

T = TypeVar("T")


@frozen
class Watched:
    after: Values
    observation: Observation
    footprints: Mapping[str, Footprint]
    """By the buffer's name."""


class Runner:
    """Every run starts from the program's initial state, and leaves the values that it was given as they were."""

    def __init__(self, module: Module, kernel: Kernel, inputs: Sequence[Input], timeout: float) -> None:
        self._module, self._kernel, self._inputs, self._timeout = module, kernel, inputs, timeout
        self._function = module.get_function(kernel.name)
        present = {GLOBAL + variable.name for variable in module.program.variables}
        self._variables = [each for each in inputs if each.name in present]

    def with_initial_variables(self, values: Values) -> Values:
        self._module.reset()
        return {**self._read_variables(), **values}

    def run(self, launch: Launch, before: Values, schedule: int = 0) -> Values:
        return self._launch(self._function, launch, before, schedule=schedule)[0]

    def watch(
        self, launch: Launch, before: Values, max_steps: int, schedule: int = 0, jitter: int = 0
    ) -> Watched | None:
        """None where the device cannot watch."""
        how = {"max_steps": max_steps, "schedule": schedule, "jitter": jitter}
        after, seen = self._launch(self._function.watch, launch, before, **how)
        if not seen:
            return None
        observation, footprints = seen
        places = {each.name: (each.argument, each.offset) for each in self._inputs if each.is_buffer}
        return Watched(after, observation, {name: footprints[at] for name, at in places.items() if at in footprints})

    def _launch(self, call: Callable[..., T], launch: Launch, before: Values, **how: int) -> tuple[Values, T]:
        values = copy_values(before)
        self._module.reset()
        set_variables(self._module, {each.name: self._own(each, values.get(each.name)) for each in self._variables})
        arguments = arguments_of(self._kernel, self._inputs, values)
        how |= {"shared_mem": launch.shared_mem or 0, "quiet": True}  # What it prints would bury the verdicts.
        result = call(launch.grid, launch.block, arguments, timeout=self._timeout, **how)
        return values | self._read_variables(), result

    def _own(self, variable: Input, given: Array | None) -> Array | None:
        """A variable keeps the pointers that it starts with, since another program's mean nothing here."""
        if given is None or not holds_pointers(variable.element):
            return given
        own = self._module.get_global(variable.name.removeprefix(GLOBAL))
        for leaf in variable.leaves:
            leaf.stored(own)[...] = leaf.stored(given)
        return own

    def _read_variables(self) -> Values:
        return {each.name: self._module.get_global(each.name.removeprefix(GLOBAL)) for each in self._variables}


def set_variables(module: Module, values: Values) -> None:
    for name, array in values.items():
        if name.startswith(GLOBAL) and array is not None:
            module.set_global(name.removeprefix(GLOBAL), array)


def arguments_of(kernel: Kernel, inputs: Sequence[Input], values: Values) -> tuple[Any, ...]:
    """The values in the form that a loaded kernel is called with. The arrays are not copied."""

    def argument(name: str, type_: DataType, stored: Any) -> Any:
        if type_.kind in ("pointer", "ndarray"):
            return values[name]
        if type_.kind == "struct" and any(each.is_buffer and each.name.startswith(f"{name}.") for each in inputs):
            return {
                field.name: argument(f"{name}.{field.name}", field.type, stored[field.name]) for field in type_.fields
            }
        return stored if stored.dtype.names else stored[()]

    names = {each.argument: each.name for each in reversed(inputs)}
    return tuple(argument(names[at], p.type, values[names[at]]) for at, p in enumerate(kernel.parameters))
