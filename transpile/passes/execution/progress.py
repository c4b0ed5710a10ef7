"""Finds kernels that wait for other threads without a barrier: spin locks, polled flags and grid-wide barriers.

Only NVIDIA promises that the awaited thread runs meanwhile. A loop waits if it ends on something that it polls, and
nothing that it ends on moves by the loop's own doing, as a counter or the value in a compare-and-swap retry does.
"""

from collections.abc import Iterator

from transpile import ir
from transpile.core.diagnostics import Diagnostic
from transpile.core.reachability import closure
from transpile.ir.places import root_of
from transpile.passes.execution import operations
from transpile.passes.execution.effects import (
    assignments,
    escaping_jumps,
    is_volatile,
    mentions_volatile,
    variables_of,
    volatile_reads,
)
from transpile.passes.execution.uniformity import small_value
from transpile.passes.scheduling_hints import POLLING

_POLLS, _MOVES = "#polls", "#moves"
_HINT = "only NVIDIA promises that the awaited thread runs meanwhile: use a barrier, an atomic or a second launch"


def spin_waits(module: ir.Module) -> Iterator[tuple[str, Diagnostic]]:
    """Each place that waits, with the name of the function that holds it."""
    names = {node.name for node in ir.walk(*module.functions) if isinstance(node, ir.Builtin)}
    if not mentions_volatile(module) and not any(name.startswith((*POLLING, operations.GRID_SYNC)) for name in names):
        return
    summaries: dict[str, set[str]] = {}
    for function in module.functions:
        finder = _Finder(module, function, summaries)
        summaries[function.name] = finder.sources(function, set()) & {_POLLS, _MOVES}
        yield from ((function.name, diagnostic) for diagnostic in finder.waits())


class _Finder:
    def __init__(self, module: ir.Module, function: ir.Function, summaries: dict[str, set[str]]) -> None:
        self.function, self.summaries = function, summaries
        self.variables = variables_of(module, function)

    def waits(self) -> Iterator[Diagnostic]:
        polls = _POLLS in self.summaries[self.function.name]
        for node in ir.walk(self.function):
            if isinstance(node, ir.Builtin) and node.name == operations.GRID_SYNC:
                hint = "end the kernel here, and launch the rest as a second kernel"
                yield Diagnostic("E0502", node.span, "this waits for every block of the grid", hint)
            elif polls and isinstance(node, ir.Loop) and self.is_wait(node):
                yield Diagnostic("E0501", node.span, "this loop spins until another thread lets it go on", _HINT)

    def is_wait(self, loop: ir.Loop) -> bool:
        body = ir.Block(loop.body)
        repeated = [part for part in ir.children(loop) if not isinstance(loop, ir.For) or part not in loop.init]
        steps = [step for part in repeated for step in assignments(part)]
        changed = {name for node, _ in steps if (name := _written(node))}
        if any(isinstance(n, ir.Builtin) and n.name in operations.BARRIERS for n in ir.walk(body)) and any(
            isinstance(node, ir.Write) and is_volatile(node.target, self.variables) for node, _ in steps
        ):
            return False  # The block sets the flag itself, between barriers.
        feeds: dict[str, set[str]] = {name: set() for name in changed}
        for node, controls in steps:
            if name := _written(node):
                value = node.value if isinstance(node, ir.Assign) else node
                feeds[name].update(*(self.sources(part, changed) for part in (value, *controls)))
        leaving = {id(jump) for jump in escaping_jumps(body) if not isinstance(jump, ir.Continue)}
        exits = [c for node, controls in steps if id(node) in leaving or isinstance(node, ir.Goto) for c in controls]
        tested = set().union(*(self.sources(part, changed) for part in (*exits, loop.condition) if part))
        behind = closure(tested, feeds)
        moves = _MOVES in behind or any(self.counts(name, steps, changed) for name in behind & changed)
        return _POLLS in behind and not moves

    def counts(self, name: str, steps: list[tuple[ir.Node, tuple[ir.Expr, ...]]], changed: set[str]) -> bool:
        """Whether a variable's next value is computed from its last."""
        values: dict[str, set[str]] = {written: set() for written in changed}
        for node, _ in steps:
            if written := _written(node):
                values[written] |= self.sources(node.value if isinstance(node, ir.Assign) else node, changed)
        return name in closure(values[name], values)

    def sources(self, node: ir.Node, changed: set[str]) -> set[str]:
        """The local variables that a node reads, and whether it polls memory or moves it on."""
        found = {_POLLS} if any(volatile_reads(node, self.variables)) else set()
        for inner in ir.walk(node):
            if isinstance(inner, ir.Local):
                found.add(inner.name)
            elif isinstance(inner, ir.Call):
                found |= self.summaries[inner.function]
                if any(isinstance(arg, ir.AddressOf) and isinstance(arg.place, ir.Local) for arg in inner.args):
                    found.add(_MOVES)
            elif isinstance(inner, ir.Builtin) and inner.name.startswith(POLLING):
                found.add(_POLLS if _only_looks(inner, changed) else _MOVES)
        return found


def _only_looks(call: ir.Builtin, changed: set[str]) -> bool:
    """Whether repeating an atomic can end differently only because of another thread."""
    if call.name.startswith("atomicCAS"):
        return not any(isinstance(node, ir.Local) and node.name in changed for node in ir.walk(call.args[1]))
    if call.name.startswith(("atomicAdd", "atomicSub", "atomicXor")):
        return small_value(call.args[1]) == 0
    return not call.name.startswith(("atomicInc", "atomicDec", "clock"))


def _written(node: ir.Node) -> str | None:
    if isinstance(node, ir.Declare):
        return node.variable.name
    whole = root_of(node.target) if isinstance(node, ir.Write) else None
    return whole.name if isinstance(whole, ir.Local) else None
