"""Makes old warp-synchronous code right: lanes that talk through shared memory with no barrier.

Such code takes a warp to run each statement in step, so that all lanes read before any writes, and all write before
any goes on. A `__syncwarp` on each side of every store says so: of every volatile one, and of those to a variable that
`handovers` finds to be used in this way.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Literal

from transpile import ir
from transpile.core.diagnostics import NOWHERE, Span
from transpile.ir import build
from transpile.ir.graph import reachable
from transpile.ir.places import declared_variables
from transpile.passes.execution import operations
from transpile.passes.execution.effects import is_volatile, mentions_volatile, reads, variables_of
from transpile.passes.execution.handovers import handed_over
from transpile.passes.execution.shared_places import SharedPlaces

Event = Literal["read", "write", "barrier"]
_Choice = Callable[[str, ir.Node], bool]
"""Whether a place in the named function is one of those to order."""

_SYNC = ir.Evaluate(ir.Builtin("__syncwarp", (operations.converged(),), ir.VOID))
_REMARK = ir.Comment(
    "The original may rely on a warp's lanes running in lockstep. The added warp barriers keep them so."
)
_BARRIERS = (_SYNC, ir.Evaluate(ir.Builtin("__syncwarp", (operations.FULL_MASK,), ir.VOID)), operations.BARRIER)


def keep_lanes_in_step(module: ir.Module) -> ir.Module:
    """Changes only the kernels that use shared memory, and in which a write and a read have no barrier between."""
    module = _with_volatiles_in_step(module)
    return _in_step(module, *_handovers(module))


def racing_stores(module: ir.Module) -> set[Span]:
    """The places of the plain stores that `keep_lanes_in_step` would order."""
    module = _with_volatiles_in_step(module)
    kernels, is_handed = _handovers(module)
    found = set()
    for function in reachable(module, (kernel.name for kernel in kernels)):
        variables = variables_of(module, function)
        places = (write.target for write in ir.find(ir.Write, function))
        found |= {each.span for each in places if is_handed(function.name, each) and not is_volatile(each, variables)}
    return found


def _with_volatiles_in_step(module: ir.Module) -> ir.Module:
    kernels = [kernel for kernel in module.kernels if has_shared_memory(module, kernel)]
    if not kernels or not mentions_volatile(module):
        return module
    variables = {function.name: variables_of(module, function) for function in module.functions}

    def volatile(function: str, place: ir.Node) -> bool:
        return is_volatile(place, variables[function])

    return _in_step(module, _unordered(module, kernels, volatile), volatile)


def _handovers(module: ir.Module) -> tuple[list[ir.Function], _Choice]:
    """The kernels that hand data over through plain shared memory, and the places to order in them."""
    if not (kernels := [kernel for kernel in module.kernels if has_shared_memory(module, kernel)]):
        return [], lambda *_: False
    places = SharedPlaces(module)
    found = handed_over(module, kernels, places)
    racy = {name for each in found.values() for name in each.variables}
    racing = {span for each in found.values() for span in each.racing}
    ordered = {span for each in found.values() for span in each.run} - racing - {NOWHERE}

    def handed(function: str, place: ir.Node) -> bool:
        return place.span not in ordered and any(build.spelling(name) in racy for _, name in places.of(function, place))

    return [kernel for kernel in kernels if found[kernel.span].variables], handed


def has_shared_memory(module: ir.Module, kernel: ir.Function) -> bool:
    functions = reachable(module, [kernel.name])
    used = {node.name for node in ir.find(ir.Global, *functions)}
    variables = (*ir.find(ir.Variable, *functions), *(v.variable for v in module.variables if v.variable.name in used))
    return any(variable.space is ir.Space.SHARED for variable in variables)


def _unordered(module: ir.Module, kernels: list[ir.Function], is_chosen: _Choice) -> list[ir.Function]:
    """Those of the kernels in which a write of a chosen place is next to a read."""
    events: dict[str, list[Event]] = {}
    names = {kernel.name for kernel in kernels}
    functions = reachable(module, names)
    for function in functions:
        events[function.name] = _Events(function, partial(is_chosen, function.name), events).of_function()
    return [each for each in functions if each.name in names and _clashes(events[each.name])]


def _clashes(events: list[Event]) -> bool:
    return any({first, second} == {"read", "write"} for first, second in pairwise(events))


def _stores(node: ir.Node, is_chosen: Callable[[ir.Node], bool]) -> bool:
    for part in ir.find(ir.Write | ir.Builtin, node):
        if isinstance(part, ir.Write) and is_chosen(part.target):
            return True
        if (
            isinstance(part, ir.Builtin)
            and part.name.startswith("atomic")
            and is_chosen(ir.Deref(part.args[0], part.type))
        ):
            return True
    return False


class _Events:
    """A function's accesses to chosen places and its barriers in the order written, with each loop gone round twice."""

    def __init__(
        self, function: ir.Function, is_chosen: Callable[[ir.Node], bool], callees: dict[str, list[Event]]
    ) -> None:
        self.function, self.is_chosen, self.callees = function, is_chosen, callees

    def of_function(self) -> list[Event]:
        return self.shortened(list(self.of(self.function)))

    def shortened(self, events: list[Event]) -> list[Event]:
        """The same first and last event, and a neighbouring read and write if there is one."""
        middle: list[Event] = ["read", "write"] if _clashes(events) else ["barrier"]
        return [events[0], *middle, events[-1]] if len(events) > 4 else events

    def of(self, node: ir.Node) -> Iterator[Event]:
        if not isinstance(node, ir.Expr):
            inner = self.shortened([event for child in ir.children(node) for event in self.of(child)])
            yield from inner * (2 if isinstance(node, ir.Loop) else 1)
            return
        if any(reads(node, self.is_chosen)):
            yield "read"
        for part in ir.find(operations.CALLS, node):
            if isinstance(part, ir.Call):
                yield from self.callees[part.function]
            elif isinstance(part, ir.Builtin) and (part.name in operations.BARRIERS or part.name == "__syncwarp"):
                yield "barrier"
        if _stores(node, self.is_chosen):
            yield "write"


def _in_step(module: ir.Module, kernels: list[ir.Function], is_chosen: _Choice) -> ir.Module:
    if not kernels:
        return module
    chosen = {function.name for function in reachable(module, (kernel.name for kernel in kernels))}
    ordered = (_ordered(f, partial(is_chosen, f.name)) if f.name in chosen else f for f in module.functions)
    return replace(module, functions=tuple(ordered))


def _ordered(function: ir.Function, is_chosen: Callable[[ir.Node], bool]) -> ir.Function:
    names = build.Names(declared_variables(function))

    def reads_first(node: ir.Node, before: list[ir.Stmt]) -> ir.Node:
        """Move the reads of chosen places in the value to store into `before`."""
        if not any(reads(node, is_chosen)):
            return node
        assert isinstance(node, ir.Expr)
        if isinstance(node, ir.Write) and is_chosen(node.target):
            return ir.map_children(node, lambda part: part if part is node.target else reads_first(part, before))
        value = ir.Variable(names.fresh("seen"), node.type, const=True, span=node.span)
        before.append(ir.Declare(value, node, span=node.span))
        return build.local(value)

    def order(node: ir.Node) -> ir.Node | ir.Body:
        if isinstance(node, ir.For):  # Its `init` takes no more statements.
            return replace(node, body=ir.map_children(ir.Block(node.body), order).body)
        if isinstance(node, ir.Expr):
            return node
        if not isinstance(node, ir.Evaluate | ir.Declare):
            return ir.map_children(node, order)
        if not _stores(node, is_chosen):
            return node
        before: list[ir.Stmt] = []
        store = ir.map_children(node, lambda part: reads_first(part, before))
        return (*before, _SYNC, store, _SYNC)

    ordered = ir.rewrite_statements(ir.map_children(function, order), lambda each: ir.map_bodies(each, _merged))
    body = _merged(ordered.body)
    is_first_time = _REMARK not in body and body != function.body
    return replace(ordered, body=(_REMARK, *body) if is_first_time else body)


def _merged(body: ir.Body) -> ir.Body:
    """Less each of our barriers that stands next to another, or to one of the user's."""
    kept: list[ir.Stmt] = []
    for position, statement in enumerate(body):
        if statement == _SYNC:
            sides = (reversed(kept), body[position + 1 :])
            if any(next((s for s in side if not isinstance(s, ir.Comment)), None) in _BARRIERS for side in sides):
                continue
        kept.append(statement)
    return tuple(kept)
