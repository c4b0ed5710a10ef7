"""Keeps CUDA's execution model on other devices: warps of 32, and barriers that finished threads do not hold up."""

from transpile import ir
from transpile.diagnostics import Refused
from transpile.passes.context import Context
from transpile.passes.execution.lockstep import order_volatile_accesses
from transpile.passes.execution.operations import waits_for_threads, with_masks
from transpile.passes.execution.predication import predicate
from transpile.passes.execution.progress import spin_waits
from transpile.passes.execution.publishing import publish_volatiles
from transpile.passes.execution.spelling import spell_for_cuda, spell_operations

__all__ = ["lower_execution", "publish_volatiles", "spin_waits", "waits_for_threads"]


def lower_execution(module: ir.Module, context: Context) -> ir.Module:
    """Requires: no `Goto` in a module that waits for threads. Ensures: no barrier, fence or warp `Builtin` remains."""
    if context.target != "cuda" and (waits := [diagnostic for _, diagnostic in spin_waits(module)]):
        raise Refused(*waits)
    if context.target in ("cuda", "hip"):
        return spell_for_cuda(module)
    module = order_volatile_accesses(with_masks(module))
    if any(map(waits_for_threads, ir.walk(*module.functions))):
        module = predicate(module, context.target)
    return spell_operations(module, context.target)
