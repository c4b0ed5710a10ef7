"""Decides what a runtime may build into a kernel once it knows the launch. See `core/variants.py`."""

from dataclasses import replace

from transpile import ir
from transpile.ir.graph import reachable
from transpile.ir.places import addressed_place, root_of, written_place
from transpile.passes.context import Context
from transpile.passes.execution.effects import mentions_volatile
from transpile.passes.overlaps import drops_const, makes_pointer


def plan_variants(module: ir.Module, context: Context) -> ir.Module:
    """Requires: parameters are final and built-ins are replaced, but thread positions are not."""
    return replace(module, functions=tuple(_planned(f, module) if f.entry else f for f in module.functions))


def _planned(kernel: ir.Function, module: ir.Module) -> ir.Function:
    assert kernel.entry
    functions = reachable(module, [kernel.name])
    nodes, structs = list(ir.walk(*functions)), module.structs_by_name()
    # A variant is tried on copies of the arguments, so the kernel must have no effect on anything else.
    if any(
        makes_pointer(node, structs) or (isinstance(node, ir.Native) and node.spelling == "printf") for node in nodes
    ):
        return kernel
    buffers = {n: param for n, param in enumerate(kernel.params) if isinstance(param.type, ir.Pointer)}
    keeps_const = not any(map(drops_const, nodes))
    read_only = {n for n, param in buffers.items() if _is_only_read(param, kernel, keeps_const)}
    # `restrict` lets a compiler keep a value in a register across a barrier, past another thread's store.
    communicates = any(isinstance(node, ir.Native) and not node.pure for node in nodes)
    communicates |= mentions_volatile(ir.Module(functions))
    restrictable = (
        n
        for n, param in buffers.items()
        if isinstance(param.type, ir.Pointer)
        and param.type.space is ir.Space.GLOBAL
        and not param.type.restrict
        and (n in read_only or not communicates)
    )
    integers = (n for n, param in enumerate(kernel.params) if isinstance(param.type, ir.Int))
    plan = ir.VariantPlan(
        integers=tuple(integers),
        restrictable=tuple(restrictable),
        written=tuple(n for n in buffers if n not in read_only),
        reads_grid=any(isinstance(node, ir.ThreadIndex) and node.which == "gridDim" for node in nodes),
    )
    return replace(kernel, entry=replace(kernel.entry, variants=plan))


def _is_only_read(param: ir.Variable, kernel: ir.Function, keeps_const: bool) -> bool:
    assert isinstance(param.type, ir.Pointer)
    if param.type.space is ir.Space.CONSTANT or (param.type.const and keeps_const):
        return True
    nodes = list(ir.walk(kernel))
    changed = {id(root_of(place)) for node in nodes if (place := written_place(node) or addressed_place(node))}
    reads = (
        ir.children(node)[0] for node in nodes if isinstance(node, ir.Index | ir.Deref) and id(node) not in changed
    )
    uses = sum(isinstance(node, ir.Local) and node.name == param.name for node in nodes)
    return uses == sum(isinstance(base, ir.Local) and base.name == param.name for base in reads)
