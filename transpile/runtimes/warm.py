"""A short cut for the launches of a hot loop, whose arguments are numbers and device arrays like those seen before."""

import struct
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from transpile.core.program import Kernel
from transpile.runtimes.arrays import DeviceArray, HoldsArray
from transpile.runtimes.base import Address, Launch, Value
from transpile.runtimes.memory import LOCK

_MOST_PLANS = 256
_FORMATS = {
    **{"int1": "b", "int2": "h", "int4": "i", "int8": "q", "uint1": "B", "uint2": "H", "uint4": "I", "uint8": "Q"},
    **{"float4": "f", "float8": "d", "bool1": "?"},
}
_FLOATS = frozenset({float, np.float32, np.float64})
_NUMBERS = _FLOATS | {bool, np.bool_, *(np.dtype(code).type for code in np.typecodes["AllInteger"])}
_pack_start = struct.Struct("q").pack


class Started(NamedTuple):
    """A launch that was checked and bound in full."""

    launch: Launch
    args: Sequence[Any]
    enqueue: Callable[[Launch], None]


class _Plan(NamedTuple):
    template: Launch
    enqueue: Callable[[Launch], None]
    numbers: list[tuple[int, int, Callable[[Any], bytes]]]
    """For each, its place among the caller's arguments, its slot, and how it is packed."""
    arrays: list[tuple[int, int, int, int]]
    """For each, its place, its slot, and if it has a start, that one's slot and unit."""
    outputs: list[Callable[[], DeviceArray]]


class WarmLaunches:
    """Repeats what a caller did for arguments of the same types and geometry, and declines what it has not learnt.

    `how` is all else that the caller's work depends on, such as the grid.
    """

    def __init__(self) -> None:
        self._plans: dict[Hashable, _Plan] = {}

    def start(self, how: Any, args: Sequence[Any]) -> list[DeviceArray] | None:
        """Gives the outputs that it has made, or None if it has done nothing."""
        key, values = _described(how, args)
        try:
            template, enqueue, numbers, arrays, makers = self._plans[key]
            slots = list(template.slots)
            for position, slot, pack in numbers:
                slots[slot] = Value(pack(values[position]))
        except (KeyError, TypeError, OverflowError, struct.error):
            return None
        outputs = [make() for make in makers]
        values += outputs
        with LOCK:
            for position, slot, start, unit in arrays:
                array = values[position]
                if unit:
                    elements, rest = divmod(array.offset, unit)
                    slots[start] = Value(_pack_start(elements))
                    slots[slot] = Address(array.memory.for_kernel(), rest)
                else:
                    slots[slot] = Address(array.memory.for_kernel(), array.offset)
            enqueue(Launch(template.kernel, template.grid, template.block, slots, template.shared_mem))
        return outputs

    def learn(
        self,
        how: Any,
        args: Sequence[Any],
        started: Started | None,
        outputs: Sequence[DeviceArray] = (),
        positions: Sequence[int] | None = None,
    ) -> None:
        """`outputs` are new arrays that the caller made for the launch.

        `positions` say which of the kernel's parameters took `args` and `outputs`, or views that begin where they do.
        By default they are the first. The others' arguments must follow from `how` and the arrays' geometry.
        """
        key, values = _described(how, args)
        if key is None or started is None:
            return
        launch, values = started.launch, [*values, *outputs]
        plan = _Plan(launch, started.enqueue, [], [], [output.maker() for output in outputs])
        pairs = zip(values, positions or range(len(values)), strict=True)
        if not all(_add(plan, place, value, at, started.args[at]) for place, (value, at) in enumerate(pairs)):
            return
        if len(plan.arrays) != sum(isinstance(arg, DeviceArray | np.ndarray) for arg in started.args):
            return
        changing = {slot for _, slot, *_ in (*plan.numbers, *plan.arrays)}  # A plan must keep no buffer alive.
        slots = [None if number in changing else slot for number, slot in enumerate(launch.slots)]
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        try:
            self._plans[key] = plan._replace(
                template=Launch(launch.kernel, launch.grid, launch.block, slots, launch.shared_mem)
            )
        except TypeError:
            return  # The grid is a list.


def _described(how: Any, args: Sequence[Any]) -> tuple[Hashable, list[Any]]:
    """What makes two launches alike, or None if there is no short cut; and the arguments, unwrapped."""
    key, values, memories = [how], list(args), []
    for position, arg in enumerate(args):
        kind = type(arg)
        if kind in _NUMBERS or arg is None:
            key.append(kind)
        elif kind is int:
            key.append(kind if -0x80000000 <= arg <= 0x7FFFFFFF else arg >> 63)
        else:
            array = values[position] = arg._array if isinstance(arg, HoldsArray) else arg
            if not isinstance(array, DeviceArray) or array.memory.is_mapped:
                return None, values
            key.append(array.geometry)
            memories.append(array.memory)
    key.append(len(set(memories)) == len(memories))
    return tuple(key), values


def _add(plan: _Plan, place: int, value: Any, position: int, taken: Any) -> bool:
    """Whether the plan can bind `value`, of which the parameter at `position` was given `taken`."""
    kernel: Kernel = plan.template.kernel
    type_ = kernel.parameters[position].type
    slots = {each.origin.kind: slot for slot, each in enumerate(kernel.bindings) if each.origin.argument == position}
    if isinstance(value, DeviceArray):
        is_same = isinstance(taken, DeviceArray) and (taken.memory, taken.offset) == (value.memory, value.offset)
        if not is_same or type_.element is None or type_.kind not in ("pointer", "ndarray") or "buffer" not in slots:
            return False
        plan.arrays.append((place, slots["buffer"], slots.get("start", 0), type_.element.size * ("start" in slots)))
    elif value is not None:
        format_ = _FORMATS.get(f"{type_.kind}{type_.size}")
        if format_ is None or (type_.kind == "float" and isinstance(value, np.integer)):
            return False
        if "value" in slots:
            plan.numbers.append((place, slots["value"], struct.Struct(format_).pack))
    return True
