"""Finds the accesses to shared memory whose result may depend on the lanes of a warp running in step.

Such an access follows another to the same variable with no barrier or warp operation between, and one of the two
writes. Only an update in place is known to use one address, since a needless join costs nothing but time.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import NamedTuple

from transpile.core.reachability import closure
from transpile.runtimes.emulator.accesses import Mode, accesses_of
from transpile.runtimes.emulator.llvm import NAME, Function, Module, split_operands

_WAITS = {"@emu_barrier", "@emu_barrier_for", "@emu_exchange"}
"""Not `emu_exchange_active`, which the lanes that skip a branch do not wait for."""
_VALUE = re.compile(rf"[%@]{NAME}")
_TEMPORARY = re.compile(rf"%{NAME}")
_DEFINITION = re.compile(rf"(%{NAME}) = (\w+)")
_FIELD = re.compile(rf"getelementptr [a-z ]*(%{NAME}), ptr \S+, i32 0, i32 (\d+)$")
_TARGET = re.compile(rf"label %({NAME})")

Place = tuple[str, int]
"""A function's name and a position in its body."""


class Hazards(NamedTuple):
    accesses: set[Place]
    unsettled: set[Place]
    """The places that a lane can reach from one of those with no wait between."""


class _Use(NamedTuple):
    mode: Mode
    slot: Hashable
    """Uses have the same if they are in one basic block and compute their addresses alike, as in `s[t] += x`."""

    def conflicts_with(self, other: "_Use") -> bool:
        are_atomic = Mode.ATOMIC in self.mode & other.mode
        return self.slot != other.slot and Mode.WRITES in self.mode | other.mode and not are_atomic


def find_hazards(module: Module, shared: Collection[str]) -> Hazards:
    variables = _uses(module, shared) if shared else {}
    if not variables:
        return Hazards(set(), set())
    users = module.leading_to(lambda each: any(each.name == name for uses in variables.values() for name, _ in uses))
    successors = _control_flow(module, users)

    def after(places: Iterable[Place]) -> set[Place]:
        return closure((following for place in places for following in successors[place]), successors)

    found: set[Place] = set()
    for uses in variables.values():
        loads = {place for place, use in uses.items() if use.mode == Mode.READS}
        after_loads, racy = after(loads), set()
        for place in uses.keys() - loads:
            use = uses[place]
            racy |= {later for later in after([place]) & uses.keys() if use.conflicts_with(uses[later])}
            if place in after_loads and place in after(each for each in loads if use.conflicts_with(uses[each])):
                racy.add(place)
        found.update(_hoisted(module.functions[place[0]], place[1], uses, users) for place in racy)
    return Hazards(found, after(found))


def _hoisted(function: Function, position: int, uses: dict[Place, _Use], users: set[str]) -> Place:
    """One join before a loop serves for all its rounds, if nothing in it conflicts with this access."""
    use, best = uses[function.name, position], position
    for end, start in sorted(function.loops().items(), key=lambda loop: loop[0] - loop[1]):
        if start < position < end:
            inside = (uses.get((function.name, at)) for at in range(start, end))
            calls = any(each.callee in users for each in function.body[start:end])
            if calls or any(use.conflicts_with(other) for other in inside if other):
                break
            best = min(best, start - 1)
    return function.name, best


def _uses(module: Module, shared: Collection[str]) -> dict[str, dict[Place, _Use]]:
    """For each variable, the places that may access it. A copy within it counts as a write."""
    flows: dict[Hashable, list[Hashable]] = defaultdict(list)
    for function in module.functions.values():
        for source, destination in _pointer_flows(module, function):
            flows[source].append(destination)
    pointers = {variable: closure([variable], flows) for variable in shared}
    uses: dict[str, dict[Place, _Use]] = defaultdict(dict)
    for function in module.functions.values():
        accesses = [(at, access) for at, each in enumerate(function.body) for access in accesses_of(each)]
        # A join between the two halves of an atomic operation would let another lane in.
        first_atomic = next((at for at, access in accesses if Mode.ATOMIC in access.mode), None)
        for at, access in accesses:
            if Mode.ATOMIC not in access.mode or at == first_atomic:
                values = _values(function, access.pointer)
                for variable in (each for each in shared if not pointers[each].isdisjoint(values)):
                    mode = access.mode | Mode.WRITES if Mode.ATOMIC in access.mode else access.mode & ~Mode.VOLATILE
                    uses[variable][function.name, at] = _Use(mode, _slot(function, at, access.pointer))
    return uses


def _slot(function: Function, position: int, pointer: str) -> Hashable:
    """The basic block, and the instructions in it that compute the pointer, less their results' names."""
    wanted, steps = set(_VALUE.findall(pointer)), [_TEMPORARY.sub("%", pointer)]
    while position and not (text := function.body[position := position - 1].text).endswith(":"):
        if (definition := _DEFINITION.match(text)) and definition[1] in wanted and definition[2] != "alloca":
            wanted.update(_VALUE.findall(computed := text.partition(" = ")[2]))
            steps.append(computed if definition[2] == "load" else _TEMPORARY.sub("%", computed))
        elif text.startswith("store ") and any(f"ptr {name}," in text for name in wanted - {pointer}):
            steps.append(text)
    return function.name, position, *steps


def _values(function: Function, text: str) -> list[Hashable]:
    return [name if name[0] == "@" else (function.name, name) for name in _VALUE.findall(text)]


def _pointer_flows(module: Module, function: Function) -> Iterator[tuple[Hashable, Hashable]]:
    """From each pointer to the values and memory cells that it goes into.

    There is a cell for each variable and for each field of a struct type, and one for all other memory.
    """
    cells: dict[str, Hashable] = {}
    for instruction in (each for each in function.body if "ptr" in each.text):
        text, definition = instruction.text, _DEFINITION.match(instruction.text)
        name, opcode = definition.groups() if definition else ("", text.partition(" ")[0])
        result, operands = (function.name, name), text.partition(f"{opcode} ")[2]
        if opcode == "alloca":
            cells[name] = ("variable", result)
        elif opcode in ("load", "store"):
            value, address, *_ = split_operands(operands)
            cell = cells.get(address.removeprefix("ptr "), "memory")
            if value.startswith("ptr"):
                yield from [(cell, result)] if name else ((each, cell) for each in _values(function, value))
        elif opcode == "ret":
            yield from ((each, ("result", function.name)) for each in _values(function, operands))
        elif callee := module.functions.get(instruction.callee or ""):
            yield ("result", callee.name), result
            arguments = split_operands(text.partition(f"{callee.name}(")[2])
            for argument, parameter in zip(arguments, callee.parameters(), strict=False):
                if parameter.startswith("ptr") and "byval(" not in parameter:
                    given = (callee.name, parameter.rpartition(" ")[2])
                    yield from ((each, given) for each in _values(function, argument))
        elif opcode in ("getelementptr", "select", "phi"):
            yield from ((each, result) for each in _values(function, operands))
            if field := _FIELD.search(text):
                cells[name] = ("field", *field.groups())


def _control_flow(module: Module, users: set[str]) -> dict[Place, list[Place]]:
    """From each place to those that can come next. Nothing follows a wait, and a return goes to every caller."""
    entered = module.leading_to(lambda each: each.name in users or not _WAITS.isdisjoint(each.references()))
    successors: dict[Place, list[Place]] = defaultdict(list)
    for name in entered:
        body = module.functions[name].body
        labels = {each.text[:-1]: (name, at) for at, each in enumerate(body) if each.text.endswith(":")}
        for at, instruction in enumerate(body):
            callee, following = instruction.callee or "", (name, at + 1)
            if callee in entered:
                successors[name, at].append((callee, 0))
                successors[callee, -1].append(following)
            elif instruction.text.startswith(("br ", "switch ")):
                successors[name, at] += (labels[target] for target in _TARGET.findall(instruction.text))
            elif instruction.text.startswith("ret "):
                successors[name, at].append((name, -1))
            elif callee not in _WAITS and instruction.text != "unreachable":
                successors[name, at].append(following)
    return successors
