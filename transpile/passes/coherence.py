"""Finds the kernels whose blocks pass data to each other within one launch."""

from transpile import ir
from transpile.ir.graph import functions_reaching


def kernels_needing_coherence(module: ir.Module) -> set[str]:
    """In CUDA that takes a device-wide fence or a `volatile` buffer. Metal needs the buffers marked as well.

    Requires: fences have become support calls, and module variables have become parameters.
    """
    fenced = functions_reaching(module, lambda node: isinstance(node, ir.Native) and node.support == "threadfence")
    return {k.name for k in module.kernels if k.name in fenced or any(map(_is_volatile_buffer, k.params))}


def _is_volatile_buffer(param: ir.Variable) -> bool:
    return isinstance(param.type, ir.Pointer) and param.type.volatile and param.type.space is not ir.Space.SHARED
