"""Keeps CUDA's execution model on other devices: warps of 32, and barriers that finished threads do not hold up."""

from transpile import ir
from transpile.core.diagnostics import Diagnostic, Refused
from transpile.core.target import Target
from transpile.ir.graph import reachable
from transpile.passes.context import Context
from transpile.passes.execution.divergent_barriers import find_divergent_barriers
from transpile.passes.execution.lockstep import order_volatile_accesses
from transpile.passes.execution.operations import waits_for_threads, with_masks
from transpile.passes.execution.predication import predicate
from transpile.passes.execution.progress import spin_waits
from transpile.passes.execution.publishing import publish_volatiles
from transpile.passes.execution.spelling import spell_for_cuda, spell_operations

__all__ = ["lower_execution", "needs_nvidia", "publish_volatiles", "waits_for_threads"]


def lower_execution(module: ir.Module, context: Context) -> ir.Module:
    """Requires: no `Goto` in a module that waits for threads. Ensures: no barrier, fence or warp `Builtin` remains."""
    if not context.target.independent_threads and (
        waits := [d for found in needs_nvidia(module, context.target).values() for d in found]
    ):
        raise Refused(*waits)
    if context.target.synchronization is None:
        return spell_for_cuda(module)
    module = order_volatile_accesses(with_masks(module))
    if any(map(waits_for_threads, ir.walk(*module.functions))):
        module = predicate(module, context.target)
    return spell_operations(module, context.target)


def needs_nvidia(module: ir.Module, target: Target) -> dict[str, list[Diagnostic]]:
    """The kernels that rely on how NVIDIA GPUs schedule threads, by the names that users call them, and where."""
    places = [*spin_waits(module), *find_divergent_barriers(module, target)]
    found = {}
    for kernel in module.kernels if places else ():
        assert kernel.entry
        reached = {function.name for function in reachable(module, [kernel.name])}
        found[kernel.entry.name] = [diagnostic for function, diagnostic in places if function in reached]
    return found
