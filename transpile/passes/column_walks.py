"""Gives a 64-bit index to a loop that only reads down columns of a constant width, as `sum += a[i * N + k]` does.

NVIDIA's compiler otherwise steps that index in 32 bits, in a form of loop that its assembler does not unroll further,
and has 4 loads in flight where it could have 16. `#pragma unroll 16` would also do that, but it slows short loops by
a third.
"""

from dataclasses import replace
from typing import TypeGuard

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.passes.context import Context


def widen_column_walks(module: ir.Module, context: Context) -> ir.Module:
    """Requires: spaces are inferred.

    Ensures: every index has the value that it had, for only signed arithmetic is widened, and that may not overflow.
    """
    return ir.rewrite_module(module, _widen_loop, only=ir.For)


def _widen_loop(loop: ir.For) -> ir.For:
    counter = _counter(loop)
    if not counter or loop.unroll is not None or not all(map(_lets_loads_overlap, ir.walk(*loop.body))):
        return loop
    subscripts = [node for node in ir.walk(*loop.body) if _reads_global(node) and _widened(node.index, counter)]
    # With any other use of the counter, the compiler finds the better form by itself.
    if len(subscripts) != sum(node == counter for node in ir.walk(*loop.body)):
        return loop

    def widen(subscript: ir.Index) -> ir.Index:
        return replace(subscript, index=_widened(subscript.index, counter) or subscript.index)

    return replace(loop, body=tuple(ir.rewrite(statement, widen, only=ir.Index) for statement in loop.body))


def _counter(loop: ir.For) -> ir.Local | None:
    """The `int` that counts up by one to a limit known only at run time."""
    match loop.condition, loop.step:
        case ir.Binary(ir.Op.LT | ir.Op.LE, ir.Local(type=ir.Int(32, True)) as counter, limit), ir.Step(stepped, 1):
            return counter if stepped == counter and value_of(limit) is None else None
    return None


def _lets_loads_overlap(node: ir.Node) -> bool:
    if isinstance(node, ir.Write):
        return isinstance(node.target, ir.Local)
    return not isinstance(node, ir.For | ir.While | ir.DoWhile | ir.Call)


def _reads_global(node: ir.Node) -> TypeGuard[ir.Index]:
    return (
        isinstance(node, ir.Index)
        and isinstance(node.base.type, ir.Pointer)
        and node.base.type.space is ir.Space.GLOBAL
    )


def _widened(index: ir.Expr, counter: ir.Local) -> ir.Expr | None:
    """A sum with the term `counter * constant`, in 64 bits from that term on. None for any other index."""
    match index:
        case ir.Binary(ir.Op.MUL, left, right) if counter in (left, right):
            wide = build.convert(counter, ir.I64, implicit=False)
            if value_of(right if left == counter else left) is not None:
                return build.binary(ir.Op.MUL, *((wide, right) if left == counter else (left, wide)))
        case ir.Binary(ir.Op.ADD | ir.Op.SUB as op, left, right, ir.Int(32, True)):
            if term := _widened(left, counter):
                return build.binary(op, term, right)
            if term := _widened(right, counter):
                return build.binary(op, left, term)
    return None
