"""Finds the kernels whose blocks pass data to each other within one launch."""

from collections.abc import Callable

from transpile import ir
from transpile.ir.graph import functions_reaching, reachable


def kernels_needing_coherence(module: ir.Module, placed: Callable[[], ir.Module]) -> set[str]:
    """In CUDA that takes a device-wide fence or `volatile` global memory. Metal needs the buffers marked as well.

    `placed` gives the module with its spaces inferred.

    Requires: fences have become support calls, and module variables have become parameters.
    """
    fenced = functions_reaching(module, lambda node: isinstance(node, ir.Native) and node.support == "threadfence")
    found = {kernel.name for kernel in module.kernels if kernel.name in fenced}
    if _volatile_spaces(*module.functions):
        module = placed()
        found |= {k.name for k in module.kernels if ir.Space.GLOBAL in _volatile_spaces(*reachable(module, [k.name]))}
    return found


def _volatile_spaces(*functions: ir.Function) -> set[ir.Space]:
    return {type_.space for type_ in ir.types_below(*functions) if isinstance(type_, ir.Pointer) and type_.volatile}
