"""Keeps CUDA's execution model on other devices: warps of 32, and barriers that finished threads do not hold up."""

from dataclasses import replace

from transpile import ir
from transpile.core.diagnostics import Diagnostic, Refused
from transpile.core.target import Target
from transpile.ir.graph import reachable
from transpile.options import Options
from transpile.passes.context import Context
from transpile.passes.execution.divergent_barriers import find_divergent_barriers
from transpile.passes.execution.lockstep import has_shared_memory, keep_lanes_in_step, racing_stores
from transpile.passes.execution.operations import waits_for_threads, with_masks
from transpile.passes.execution.progress import GRID_BARRIER, SPIN, spin_waits
from transpile.passes.execution.publishing import publish_volatiles
from transpile.passes.execution.spelling import spell_for_cuda, spell_operations
from transpile.passes.execution.split_barriers import SplitBarriers
from transpile.passes.execution.whole_rows import assert_whole_rows

__all__ = [
    "MAY_HANG",
    "assert_whole_rows",
    "check_scheduling",
    "is_allowed",
    "lower_execution",
    "needs_nvidia",
    "publish_volatiles",
    "racing_stores",
    "waits_for_threads",
]

MAY_HANG = "It may hang: it waits on a lock, and this target does not promise that the holder runs meanwhile."


def lower_execution(module: ir.Module, context: Context) -> ir.Module:
    """Requires: no `Goto` in a module that waits for threads. Ensures: no barrier, fence or warp `Builtin` remains."""
    if context.target.synchronization is None:
        return spell_for_cuda(module)
    module = keep_lanes_in_step(with_masks(SplitBarriers(module).arrivals_first()))
    waits = any(map(waits_for_threads, ir.find(ir.Builtin, *module.functions)))
    cooperates = waits or any(has_shared_memory(module, kernel) for kernel in module.kernels)
    if cooperates and (support := context.target.synchronization.cooperation_support):
        module = replace(module, support=(*module.support, support))
    if waits:
        from transpile.passes.execution.predication import predicate

        module = predicate(module, context.target)
    return spell_operations(module, context.target)


def needs_nvidia(module: ir.Module, target: Target, *, last_axis: int | None = 2) -> dict[str, list[Diagnostic]]:
    """The kernels that rely on how NVIDIA GPUs schedule threads, by the names that users call them, and where.

    `last_axis` is the last axis of `threadIdx` that may differ within a warp. With None, only waits are sought.
    """
    places = [*spin_waits(module), *(() if last_axis is None else find_divergent_barriers(module, target, last_axis))]
    places = [place for place in places if not (target.grid_barriers and place[1].code == GRID_BARRIER)]
    found = {}
    for kernel in module.kernels if places else ():
        assert kernel.entry
        reached = {function.name for function in reachable(module, [kernel.name])}
        found[kernel.entry.name] = [diagnostic for function, diagnostic in places if function in reached]
    return found


def is_allowed(reason: Diagnostic, options: Options) -> bool:
    return options.allow_locks and reason.code == SPIN


def check_scheduling(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: no kernel relies on how NVIDIA GPUs schedule threads, unless the options allow it."""
    if context.target.independent_threads:
        return module
    # `assert_whole_rows` has seen to the other axes.
    found = needs_nvidia(module, context.target, last_axis=None if context.meets_in_one_place else 0)
    if reasons := [reason for each in found.values() for reason in each if not is_allowed(reason, context.options)]:
        raise Refused(*reasons)

    def remarked(function: ir.Function) -> ir.Function:
        if not (entry := function.entry) or not found.get(entry.name):
            return function
        return replace(function, entry=replace(entry, remarks=(*entry.remarks, MAY_HANG)))

    return replace(module, functions=tuple(map(remarked, module.functions)))
