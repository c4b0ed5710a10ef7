"""Makes old warp-synchronous code right: lanes that talk through `volatile` shared memory with no barrier.

Such code takes a warp to run each statement in step, so that all lanes read before any writes, and all write before
any goes on. A `__syncwarp` on each side of every volatile store says so.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Literal

from transpile import ir
from transpile.ir import build
from transpile.ir.graph import reachable
from transpile.passes.execution import operations
from transpile.passes.execution.effects import is_volatile, mentions_volatile, variables_of, volatile_reads
from transpile.passes.execution.uniformity import Uniformity

Event = Literal["read", "write", "barrier"]

_SYNC = ir.Evaluate(ir.Builtin("__syncwarp", (operations.converged(),), ir.VOID))
_BARRIERS = (_SYNC, ir.Evaluate(ir.Builtin("__syncwarp", (operations.FULL_MASK,), ir.VOID)), operations.BARRIER)


def order_volatile_accesses(module: ir.Module) -> ir.Module:
    """Changes only the kernels that use shared memory and have a volatile write and read with no barrier between."""
    if not mentions_volatile(module):
        return module
    events: dict[str, list[Event]] = {}
    for function in module.functions:
        events[function.name] = _Events(module, function, events).of_function()
    shared = {v.variable.name for v in module.variables if v.variable.space is ir.Space.SHARED}
    chosen: set[str] = set()
    for kernel in module.kernels:
        if any({first, second} == {"read", "write"} for first, second in pairwise(events[kernel.name])):
            functions = reachable(module, [kernel.name])
            if any(_is_shared(node, shared) for node in ir.walk(*functions)):
                chosen.update(function.name for function in functions)
    if not chosen:
        return module
    analysis = Uniformity(module)
    return replace(module, functions=tuple(_in_step(f, analysis) if f.name in chosen else f for f in module.functions))


def _is_shared(node: ir.Node, module_variables: set[str]) -> bool:
    if isinstance(node, ir.Variable):
        return node.space is ir.Space.SHARED
    return isinstance(node, ir.Global) and node.name in module_variables


class _Events:
    """A function's volatile accesses and barriers in the order written, with each loop gone round twice."""

    def __init__(self, module: ir.Module, function: ir.Function, callees: dict[str, list[Event]]) -> None:
        self.function, self.callees = function, callees
        self.variables = variables_of(module, function)

    def of_function(self) -> list[Event]:
        return self.shortened(list(self.of(self.function)))

    def shortened(self, events: list[Event]) -> list[Event]:
        """The same first and last event, and a neighbouring read and write if there is one."""
        clash = any({first, second} == {"read", "write"} for first, second in pairwise(events))
        middle: list[Event] = ["read", "write"] if clash else ["barrier"]
        return [events[0], *middle, events[-1]] if len(events) > 4 else events

    def of(self, node: ir.Node) -> Iterator[Event]:
        if not isinstance(node, ir.Expr):
            inner = self.shortened([event for child in ir.children(node) for event in self.of(child)])
            yield from inner * (2 if isinstance(node, ir.Loop) else 1)
            return
        if any(volatile_reads(node, self.variables)):
            yield "read"
        for part in ir.walk(node):
            if isinstance(part, ir.Call):
                yield from self.callees[part.function]
            elif isinstance(part, ir.Builtin) and (part.name in operations.BARRIERS or part.name == "__syncwarp"):
                yield "barrier"
        if any(isinstance(part, ir.Write) and is_volatile(part.target, self.variables) for part in ir.walk(node)):
            yield "write"


def _in_step(function: ir.Function, analysis: Uniformity) -> ir.Function:
    facts = analysis.facts(function.name)
    names = build.Names(name for kind, name in facts.variables if kind is ir.Local)

    def reads_first(node: ir.Node, before: list[ir.Stmt]) -> ir.Node:
        """Move the volatile reads of the value to store into `before`."""
        if not any(volatile_reads(node, facts.variables)):
            return node
        assert isinstance(node, ir.Expr)
        if isinstance(node, ir.Write) and is_volatile(node.target, facts.variables):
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
        if not any(isinstance(part, ir.Write) and is_volatile(part.target, facts.variables) for part in ir.walk(node)):
            return node
        before: list[ir.Stmt] = []
        store = ir.map_children(node, lambda part: reads_first(part, before))
        return (*before, _SYNC, store, _SYNC)

    ordered = ir.rewrite_statements(ir.map_children(function, order), lambda each: ir.map_bodies(each, _merged))
    return replace(ordered, body=_merged(ordered.body))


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
