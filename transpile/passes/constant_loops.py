"""Unrolls the loops that read constant memory a known number of times, as nvcc does.

Every address is then fixed, so loads join up, and move to where their values are needed. To an OpenCL compiler
a `__constant__` array is one more pointer, and it would keep the loop.
"""

from dataclasses import replace

from transpile import ir
from transpile.ir.constants import value_of
from transpile.ir.places import changeable_locals
from transpile.passes.context import Context

_FEWEST_TRIPS = 16
"""Compilers unroll shorter loops unasked."""
_MOST_NODES = 32_000


def unroll_constant_loops(module: ir.Module, context: Context) -> ir.Module:
    """Requires: spaces are known."""
    if not any(variable.constant for variable in module.host_variables):
        return module
    sizes: dict[str, int] = {}

    def unrolled(node: ir.Node) -> ir.Node:
        if not isinstance(node, ir.For) or not _reads_constants(node):
            return node if isinstance(node, ir.Expr) else ir.map_children(node, unrolled)
        if (trips := _trips(node)) and trips >= _FEWEST_TRIPS and _size(node, sizes) <= _MOST_NODES:
            return ir.rewrite(node, lambda loop: replace(loop, unroll=0), only=ir.For)
        return ir.map_children(node, unrolled)

    functions = []
    for function in module.functions:
        sizes[function.name] = _size(function, sizes)
        functions.append(function if function.support else ir.map_children(function, unrolled))
    return replace(module, functions=tuple(functions))


def _reads_constants(loop: ir.For) -> bool:
    bases = (node.base.type for node in ir.find(ir.Index, loop))
    return any(isinstance(base, ir.Pointer) and base.space is ir.Space.CONSTANT for base in bases)


def _size(node: ir.Node, sizes: dict[str, int]) -> int:
    """In nodes, with calls inlined and loops unrolled. A loop that cannot be unrolled is too large."""
    own = 1 + sum(_size(child, sizes) for child in ir.children(node))
    if isinstance(node, ir.Loop):
        return own * ((_own_trips(node) if isinstance(node, ir.For) else None) or _MOST_NODES)
    return own + (sizes.get(node.function, 0) if isinstance(node, ir.Call) else 0)


def _trips(node: ir.Node) -> int:
    """Of the longest nest of loops in it."""
    inner = max((_trips(child) for child in ir.children(node) if not isinstance(child, ir.Expr)), default=1)
    return inner * (_own_trips(node) or 0) if isinstance(node, ir.For) else inner


def _own_trips(loop: ir.For) -> int | None:
    """Of a loop that counts up from one constant to another, and has no pragma."""
    match loop:
        case ir.For((ir.Declare(counter, start),), ir.Binary(ir.Op.LT | ir.Op.LE as op, tested, end), step, body, None):
            stride = value_of(step.value) if isinstance(step, ir.Update) and step.op is ir.Op.ADD else None
            stride = step.delta if isinstance(step, ir.Step) else stride
            first, last = start and value_of(start), value_of(end)
            counts = {counter.name} == changeable_locals(*filter(None, [step])) - changeable_locals(*body)
            tests = [node.name for node in ir.find(ir.Local, tested)] == [counter.name]
            if counts and tests and isinstance(first, int) and isinstance(last, int) and isinstance(stride, int):
                return len(range(first, last + (op is ir.Op.LE), stride)) if stride > 0 else None
    return None
