"""Running one kernel of one program on a launch's values."""

import contextlib
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from transpile.check.budget import Budget
from transpile.core import cache
from transpile.core.diagnostics import NOWHERE
from transpile.core.frozen import frozen
from transpile.core.program import DataType, Kernel
from transpile.launches.description import GLOBAL, POINTEE, Data, Launch
from transpile.launches.fills import Array
from transpile.launches.memory import Values, as_input, copy_values, linkable, raw_bytes
from transpile.launches.signature import Input
from transpile.runtimes.base import Footprint, Observation, TimedOut
from transpile.runtimes.function import LINKED
from transpile.runtimes.module import Module
from transpile.runtimes.relocation import LINK_TAG, WATCHED_REACH, link

T = TypeVar("T")
PRINTED = "#printed"
"""Among the values that a run leaves, the text that it printed, if any."""


@frozen
class Watched:
    after: Values
    observation: Observation
    footprints: Mapping[str, Footprint]
    """By the buffer's name, from the start of its array. A byte that a stored pointer refers to counts as read."""


class Runner:
    """Every run starts from the program's initial state, and leaves the values that it was given as they were.

    `addresses` says that the kernel may store or follow pointers in memory, whatever the types of its arrays say.
    """

    def __init__(
        self, module: Module, kernel: Kernel, inputs: Sequence[Input], timeout: float, budget: Budget, addresses: bool
    ) -> None:
        self._module, self._kernel, self._inputs, self._timeout, self._budget = module, kernel, inputs, timeout, budget
        self._function = module.get_function(kernel.name)
        present = {GLOBAL + variable.name for variable in module.program.variables}
        self._variables = [each for each in inputs if each.name in present]
        self._addresses = addresses or any(each.pointers for each in inputs)

    @property
    def fingerprint(self) -> str | None:
        """Of its code and of how that is called, which edits to the file's other kernels leave as they are."""
        kernel, variables = self._function.kernel, self._module.program.variables
        facts = replace(kernel, span=NOWHERE), [(each.name, each.type, each.initial) for each in variables]
        return (code := self._module.fingerprint(kernel.name)) and cache.digest(code, repr(facts))

    def with_initial_variables(self, values: Values) -> Values:
        self._module.reset()
        return {**self._read_variables(), **values}

    def run(self, launch: Launch, before: Values, schedule: int = 0) -> Values:
        after, seconds = self._launch(self._function, launch, before, schedule=schedule)
        self._budget.charge(seconds)
        return after

    def watch(self, launch: Launch, before: Values, max_steps: int, schedule: int = 0, **how: int) -> Watched | None:
        """None where the device cannot watch. The keywords are `jitter` and `in_step`, as in a runtime's launch."""
        after, seen = self._launch(self._function.watch, launch, before, max_steps=max_steps, schedule=schedule, **how)
        if not seen:
            return None
        observation, by_place = seen
        self._budget.charge(observation.seconds)
        is_linked = self._is_linked(launch, before)
        buffers = (each for each in self._inputs if each.is_buffer)
        places = {
            each.name: (LINKED, n) if is_linked else (each.argument, each.offset) for n, each in enumerate(buffers)
        }
        footprints = {
            name: by_place[at] for name, at in places.items() if after.get(name) is not None and at in by_place
        }
        return Watched(after, observation, _with_links(footprints, list(places), after) if is_linked else footprints)

    def _is_linked(self, launch: Launch, values: Values) -> bool:
        """Whether the arrays must go to the device whole, whatever part of them the arguments are."""
        offsets = (launch.args.get(each.name, Data()).offset for each in self._inputs if each.kind == "pointer")
        return self._addresses or values.get(POINTEE) is not None or any(offsets)

    def _launch(self, call: Callable[..., T], launch: Launch, before: Values, **how: Any) -> tuple[Values, T]:
        values = copy_values(before)
        self._module.reset()
        set_variables(self._module, {each.name: self._own(each, values.get(each.name)) for each in self._variables})
        arguments = arguments_of(self._kernel, self._inputs, values, launch)
        if self._is_linked(launch, values):
            arrays = map(values.get, linkable(self._inputs))
            how["linked"] = [np.zeros(1, np.uint8) if array is None else array for array in arrays]
        how |= {"blocks": launch.blocks} if launch.blocks else {}
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                result = call(
                    launch.grid, launch.block, arguments, launch.shared_mem or 0, timeout=self._timeout, **how
                )
        except TimedOut:
            self._budget.charge(self._timeout)
            raise
        if text := printed.getvalue():
            values[PRINTED] = np.frombuffer(bytearray(text, "utf-8"), np.uint8)
        return values | self._read_variables(), result

    def _own(self, variable: Input, given: Array | None) -> Array | None:
        """A variable keeps the pointers that it starts with, since another program's mean nothing here."""
        if given is None or not variable.pointers:
            return given
        own = self._read(variable)
        for leaf in variable.leaves:
            leaf.stored(own)[...] = leaf.stored(given)
        for leaf in variable.pointers:
            np.copyto(leaf.stored(own), leaf.stored(given), where=leaf.stored(given) >> 56 == LINK_TAG)
        return own

    def _read_variables(self) -> Values:
        return {each.name: self._read(each) for each in self._variables}

    def _read(self, variable: Input) -> Array:
        """Under the original's type, since a port may arrange the fields of a base class otherwise."""
        array = self._module.get_global(variable.name.removeprefix(GLOBAL))
        return as_input(array, variable, self._kernel.span, strict=False) if array.dtype.names else array


def _with_links(footprints: dict[str, Footprint], names: Sequence[str], after: Values) -> dict[str, Footprint]:
    """A link past the end of its array, which no other run could make, is also reduced to "not null"."""
    widened = dict(footprints)
    for array in (array for array in after.values() if array is not None and array.flags.forc):
        words = raw_bytes(array)[: array.nbytes // 8 * 8].view(np.uint64)
        places = np.flatnonzero(words >> 56 == LINK_TAG)
        for number, name in enumerate(names) if places.size else ():
            own = places[words[places] - np.uint64(link(number)) <= WATCHED_REACH]
            if own.size and (target := after.get(name)) is not None and name in widened:
                offsets, read = words[own] - np.uint64(link(number)), widened[name].read
                widened[name] = replace(widened[name], read=range(read.start, max(read.stop, int(offsets.max()))))
                words[own[offsets > target.nbytes]] = 1
    return widened


def set_variables(module: Module, values: Values) -> None:
    for name, array in values.items():
        if name.startswith(GLOBAL) and array is not None:
            module.set_global(name.removeprefix(GLOBAL), array)


def arguments_of(kernel: Kernel, inputs: Sequence[Input], values: Values, launch: Launch) -> tuple[Any, ...]:
    """The values in the form that a loaded kernel is called with. The arrays are not copied."""
    pointers = [each.name for each in inputs if each.kind == "pointer"]

    def argument(name: str, type_: DataType, stored: Any) -> Any:
        if type_.kind in ("pointer", "ndarray"):
            array, offset = values[name], launch.args.get(name, Data()).offset
            if array is not None and offset and type_.kind == "pointer":
                return array.reshape(-1)[offset // array.itemsize :]
            return array
        if type_.kind == "struct" and any(pointer.startswith(f"{name}.") for pointer in pointers):
            return {
                field.name: argument(f"{name}.{field.name}", field.type, stored[key])
                for key, field in zip(stored.dtype.names, type_.fields, strict=True)
            }
        if type_.element and any(pointer.startswith(f"{name}[") for pointer in pointers):
            return [argument(f"{name}[{index}]", type_.element, stored[index]) for index in range(type_.count)]
        return stored if stored.dtype.names else stored[()]

    names = {each.argument: each.name for each in reversed(inputs)}
    return tuple(argument(names[at], p.type, values[names[at]]) for at, p in enumerate(kernel.parameters))
