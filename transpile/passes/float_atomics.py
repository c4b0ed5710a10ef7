"""Gives OpenCL compilers that have one their own atomic add of floats, in place of the library's loop."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.passes.context import Context
from transpile.passes.link_library import variant_name
from transpile.rulebook.library import ir_name

_LOOPS = frozenset(ir_name(variant_name("atomic_add_float", space)) for space in (ir.Space.GLOBAL, ir.Space.SHARED))


def use_float_atomics(module: ir.Module, context: Context) -> ir.Module:
    """Requires: built-ins are replaced."""
    return replace(module, functions=tuple(_with_native(f) if f.name in _LOOPS else f for f in module.functions))


def _with_native(loop: ir.Function) -> ir.Function:
    args: tuple[ir.Expr, ...] = (*map(build.local, loop.params), ir.Native("__ATOMIC_RELAXED", None, ir.I32))
    native = ir.Return(ir.Native("__atomic_fetch_add", args, ir.F32, pure=False))
    return replace(loop, body=(ir.CompileTimeIf("TP_FLOAT_ATOMICS", (native,), loop.body, "float_atomics"),))
