"""From a capture's raw memory to a launch: typed arrays, offsets and aliases, and links in place of addresses."""

import bisect
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from transpile.launches.capture import Capture, Contents
from transpile.launches.description import GLOBAL, POINTEE, Data, Launch
from transpile.launches.fills import Array
from transpile.launches.memory import Values, alias, linkable
from transpile.launches.signature import BYTE, UNTYPED, Input
from transpile.launches.values import scalars_of
from transpile.runtimes.dtypes import dtype_of
from transpile.runtimes.relocation import link

_ALIGNMENT = 16


@dataclass(slots=True)
class _Part:
    """A region of the program's memory, and its place in the array of one input."""

    address: int
    data: Array
    owner: Input | None = None
    position: int = 0
    phase: int = 0
    """Where the first whole element of the owner's type starts."""


def launch_of(capture: Capture, inputs: Sequence[Input]) -> tuple[Launch, Values]:
    """The launch's `args` have the layout of its arrays, and for messages the values of its scalars."""
    contents = capture.contents()
    memory = _Memory(contents, inputs)
    raw = {each.name: _own_bytes(each, contents) for each in inputs if not each.is_buffer}
    held = {name: data for name, data in raw.items() if data is not None}
    values: Values = {}
    for each in inputs:
        if each.name in held:
            values[each.name] = array = np.ndarray((), dtype_of(each.element), held[each.name].data)
            memory.follow(each, array)
    args = scalars_of(inputs, values)
    memory.follow_all()
    has_links = memory.make_links(list(held.values()))
    arrays, layouts = memory.arrays(has_links)
    launch = Launch(capture.kernel, capture.grid, capture.block, capture.shared_mem, args | layouts, captured=True)
    return launch, values | arrays


def _own_bytes(each: Input, contents: Contents) -> Array | None:
    size = each.element.size
    data = contents.arguments[each.argument] if each.is_argument else contents.variables.get(each.name[len(GLOBAL) :])
    return None if data is None else np.frombuffer(bytearray(data[:size].ljust(size, b"\0")), np.uint8)


class _Memory:
    """Each array is the region that its parameter points into, and then those that pointers of its type lead to."""

    def __init__(self, contents: Contents, inputs: Sequence[Input]) -> None:
        self._inputs = {each.name: each for each in inputs}
        self._arguments = contents.arguments
        self._parts = [_Part(address, data) for address, data in sorted(contents.regions.items())]
        self._sizes: dict[str, int] = {}
        self._waiting: list[_Part] = []
        buffers = [each for each in inputs if each.is_buffer and each.is_argument]
        self._addresses = {
            each.name: int.from_bytes(contents.arguments[each.argument][each.offset :][:8], "little")
            for each in buffers
        }
        pointers = [each for each in buffers if each.kind == "pointer"]
        self._split_arenas(pointers)
        for each in pointers:
            self._claim(self._addresses[each.name], each)

    def _find(self, address: int) -> _Part | None:
        index = bisect.bisect_right(self._parts, address, key=lambda part: part.address) - 1
        return (
            self._parts[index]
            if index >= 0 and address <= self._parts[index].address + self._parts[index].data.size
            else None
        )

    def _split_arenas(self, pointers: Sequence[Input]) -> None:
        """Arrays of different types in one allocation become separate, so that each is compared as its own type."""
        ordered = sorted(pointers, key=lambda each: self._addresses[each.name])
        whole = [self._find(self._addresses[each.name]) for each in ordered if each.element.size == BYTE.size]
        for before, each in pairwise(ordered):
            start, part = self._addresses[each.name], self._find(self._addresses[each.name])
            kinds = [{(leaf.type.kind, leaf.type.size) for leaf in one.leaves} for one in (before, each)]
            is_inside = part and part.address <= self._addresses[before.name] < start < part.address + part.data.size
            if part and is_inside and kinds[0] != kinds[1] and not any(part is other for other in whole):
                cut = start - part.address
                bisect.insort(self._parts, _Part(start, part.data[cut:]), key=lambda part: part.address)
                part.data = part.data[:cut]

    def _claim(self, address: int, owner: Input) -> None:
        """Append a region to an array, with its alignment kept and a whole element at `address`."""
        if not (part := self._find(address)) or part.owner:
            return
        size, end, offset = owner.element.size, self._sizes.get(owner.name, 0), address - part.address
        first = end + (part.address - end) % _ALIGNMENT
        aligned = (at for at in range(first, first + _ALIGNMENT * size, _ALIGNMENT) if (at + offset) % size == 0)
        part.owner, part.position, part.phase = owner, next(aligned, end + -(end + offset) % size), offset % size
        self._sizes[owner.name] = part.position + part.data.size
        self._waiting.append(part)

    def follow(self, each: Input, array: Array) -> None:
        for leaf in each.pointers:
            for address in np.unique(leaf.stored(array)).tolist():
                self._claim(address, self._inputs[leaf.target])

    def follow_all(self) -> None:
        for part in self._waiting:
            assert part.owner
            if part.owner.pointers:
                self.follow(part.owner, alias(part.data, part.owner, part.phase))
        viewed = [self._find(at) for name, at in self._addresses.items() if self._inputs[name].kind == "ndarray"]
        for part in self._parts:
            if not any(part is other for other in viewed):
                self._claim(part.address, UNTYPED)

    def make_links(self, values: Sequence[Array]) -> bool:
        """Replace addresses in the regions and in `values`, and say whether there were any."""
        parts, names = [part for part in self._parts if part.owner], linkable(list(self._inputs.values()))
        if not parts:
            return False
        starts, sizes = (
            np.array(each, np.uint64) for each in zip(*((p.address, p.data.size) for p in parts), strict=True)
        )
        links = np.array([link(names.index(part.owner.name), part.position) for part in parts if part.owner], np.uint64)
        self._clear_parameters(values)
        found = False
        for data in (*values, *(part.data[-part.address % 8 :] for part in parts)):
            words = data[: data.size // 8 * 8].view(np.uint64)
            places = np.flatnonzero((words >= starts[0]) & (words <= starts[-1] + sizes[-1]))
            index = np.searchsorted(starts, words[places], "right") - 1
            offsets = words[places] - starts[index]
            inside = offsets <= sizes[index]
            words[places[inside]] = (links[index] + offsets)[inside]
            found |= bool(inside.any())
        return found

    def _clear_parameters(self, values: Sequence[Array]) -> None:
        """A pointer in a struct that is passed by value is an input of its own."""
        structs = [each for each in self._inputs.values() if each.kind == "value"]
        for struct_, data in zip(structs, values, strict=False):
            for each in self._inputs.values():
                if each.kind == "pointer" and each.argument == struct_.argument:
                    data[each.offset : each.offset + 8] = 0

    def arrays(self, has_links: bool) -> tuple[Values, dict[str, Data]]:
        values: Values = {POINTEE: np.zeros(8, np.uint8)} if has_links else {}
        for name, size in self._sizes.items():
            each = self._inputs[name]
            data = np.zeros((size // each.element.size + 1) * each.element.size, np.uint8)  # A pointer may be the end.
            for part in (
                part for part in self._parts if part.owner is each or (part.owner and part.owner.name == name)
            ):
                data[part.position : part.position + part.data.size] = part.data
            values[name] = alias(data, each, 0)
        layouts: dict[str, Data] = {}
        for name, layout, array in (*self._pointers(values), *self._views()):
            values[name] = array
            layouts |= {name: layout} if layout != Data() else {}
        return values, layouts

    def _pointers(self, arrays: Values) -> Iterator[tuple[str, Data, Array | None]]:
        for name, address in self._addresses.items():
            each, part = self._inputs[name], self._find(address)
            if each.kind != "pointer":
                continue
            if not part or not part.owner or (array := arrays[part.owner.name]) is None:
                yield name, Data(), None
                continue
            offset, other = part.position + address - part.address, part.owner.name
            yield name, Data(same_as=None if other == name else other, offset=offset), alias(array, each, offset)

    def _views(self) -> Iterator[tuple[str, Data, Array]]:
        first: dict[int, str] = {}
        for each in (each for each in self._inputs.values() if each.kind == "ndarray"):
            address, *numbers = struct.unpack(f"Q{2 * each.rank}q", self._arguments[each.argument])
            shape, strides, dtype = tuple(numbers[: each.rank]), tuple(numbers[each.rank :]), dtype_of(each.element)
            if 0 in shape or not (part := self._find(address)):
                yield each.name, Data(), np.zeros(shape, dtype)
                continue
            view = np.ndarray(shape, dtype, part.data.data, address - part.address, strides)
            other = first.setdefault(part.address, each.name)
            is_plain = view.flags.f_contiguous if each.order == "F" else view.flags.c_contiguous
            same_as, offset = None if other == each.name else other, address - self._addresses[other]
            yield each.name, Data(same_as=same_as, offset=offset, strides=None if is_plain else strides), view
