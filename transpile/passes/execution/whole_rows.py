"""Kernels that are ported rightly only if each warp lies in one row of the block, which only the launch knows.

`if (threadIdx.y == 0) shuffle else shuffle` picks whole warps in a block of 32 x 2. In one of 16 x 2 the lanes of
one warp meet from two places. So the port asserts the block's shape.
"""

from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.core.limits import WARP_SIZE
from transpile.ir import build
from transpile.ir.graph import reachable
from transpile.passes.context import Context
from transpile.passes.execution.divergent_barriers import find_divergent_barriers

_SIZES = {1: "blockDim.x", 2: "blockDim.x * blockDim.y"}


def assert_whole_rows(module: ir.Module, context: Context) -> ir.Module:
    """Requires: `assert` is not yet lowered."""
    if context.target.independent_threads or not any(find_divergent_barriers(module, context.target, last_axis=2)):
        context.meets_in_one_place = True
        return module
    checks: dict[str, ir.Stmt] = {}
    for axis in _SIZES:
        places = dict(find_divergent_barriers(module, context.target, last_axis=axis))
        for kernel in module.kernels:
            if found := [places[f.name] for f in reachable(module, [kernel.name]) if f.name in places]:
                checks.setdefault(kernel.name, _check(axis, found[0].span))
    functions = (replace(f, body=(checks[f.name], *f.body)) if f.name in checks else f for f in module.functions)
    return replace(module, functions=tuple(functions))


def _check(axis: int, span: Span) -> ir.Stmt:
    """That no warp holds two values of `threadIdx` along this axis or a later one."""
    x, y, z = (ir.ThreadIndex("blockDim", each) for each in range(3))
    inner, outer = (x, build.binary(ir.Op.MUL, y, z)) if axis == 1 else (build.binary(ir.Op.MUL, x, y), z)
    spare = build.binary(ir.Op.REM, inner, ir.Number(WARP_SIZE, ir.U32))
    whole = ir.Binary(ir.Op.EQ, spare, ir.Number(0, ir.U32), ir.BOOL)
    single = ir.Binary(ir.Op.EQ, outer, ir.Number(1, ir.U32), ir.BOOL)
    text = ir.Text(f"{_SIZES[axis]} is a multiple of {WARP_SIZE}, so that no warp meets from two places (E0503)")
    holds = ir.Binary(ir.Op.LOGICAL_OR, whole, single, ir.BOOL)
    return ir.Evaluate(ir.Builtin("assert", (holds, text), ir.VOID, span=span), span=span)
