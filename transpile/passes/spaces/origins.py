"""Where pointers lead, for passes that must know while they are still generic."""

from collections.abc import Iterator
from typing import Any

from transpile import ir
from transpile.ir.places import addressed_place, pointer_to, root_of
from transpile.passes.spaces.cells import Shapes, spread
from transpile.passes.spaces.flow import Flow, Program

Origins = frozenset[Any]
"""Memory spaces, and the positions among the kernel's pointers of those that lead there."""


class Instance:
    """A function with the pointers that one chain of calls from a kernel gives it."""

    def __init__(self, flow: Flow, given: tuple[Origins, ...], known: dict[Any, "Instance"]) -> None:
        self.function, self._flow, self._known = flow.function, flow, known
        own = ((cell, cell.sources) for cell in flow.cells if not cell.merged_into)
        self._reached = spread([*zip(flow.signature, given, strict=False), *own])

    def callee(self, call: ir.Call) -> "Instance":
        given = tuple(self._reached.get(cell.root, frozenset()) for cell in self._flow.calls[id(call)])
        if (key := (call.function, given)) not in self._known:
            self._known[key] = Instance(self._flow.program.flows[call.function], given, self._known)
        return self._known[key]

    def with_callees(self) -> Iterator["Instance"]:
        found, pending = {self}, [self]
        while pending:
            yield (instance := pending.pop())
            for call in (node for node in ir.walk(instance.function) if isinstance(node, ir.Call)):
                if (callee := instance.callee(call)) not in found:
                    found.add(callee)
                    pending.append(callee)

    def pointer_parameters(self) -> dict[Any, ir.Variable]:
        """By their positions among the function's pointers."""
        cells = {id(self._flow.of_variable[p.name]): p for p in self.function.params if isinstance(p.type, ir.Pointer)}
        return {at: cells[id(cell)] for at, cell in enumerate(self._flow.signature) if id(cell) in cells}

    def of_pointer(self, pointer: ir.Expr) -> Origins:
        if place := addressed_place(pointer):
            return self.of_place(place)
        return self._reached.get(cell.root, frozenset()) if (cell := self._flow.of(pointer)) else frozenset()

    def of_place(self, place: ir.Expr) -> Origins:
        """A variable that is named here gives its name too."""
        if pointer := pointer_to(place):
            return self.of_pointer(pointer)
        variable = self._flow.variable_of(root_of(place))
        return frozenset((variable.space, variable.name) if variable else (ir.Space.PRIVATE,))


def kernel_instances(module: ir.Module) -> list[Instance]:
    flows: dict[str, Flow] = {}
    variables = {entry.variable.name: entry.variable for entry in module.variables}
    program = Program(Shapes(module.structs_by_name()), variables, flows, has_untraced_address=False)
    for function in module.functions:
        flows[function.name] = Flow(function, program)
    kernels = (flows[kernel.name] for kernel in module.kernels)
    known: dict[Any, Instance] = {}
    return [
        Instance(flow, tuple(frozenset((ir.Space.GLOBAL, at)) for at in range(len(flow.signature))), known)
        for flow in kernels
    ]


def may_overlap(first: Origins, second: Origins) -> bool:
    """Whatever the kernel's arguments are. A pointer that comes from none of them may lead to any variable."""
    common = first & second
    if not any(isinstance(origin, ir.Space) for origin in common):
        return False
    if any(isinstance(origin, int) for origin in first | second):
        return not all(isinstance(origin, ir.Space) for origin in common)
    return first <= second or second <= first
