"""Decides what a runtime may build into a kernel once it knows the launch. See `core/variants.py`."""

from dataclasses import replace

from transpile import ir
from transpile.ir.graph import reachable
from transpile.ir.places import changeable_places, locals_in, root_of
from transpile.passes.context import Context
from transpile.passes.execution.effects import mentions_volatile
from transpile.passes.overlaps import drops_const, makes_pointers


def plan_variants(module: ir.Module, context: Context) -> ir.Module:
    """Requires: parameters are final and built-ins are replaced, but thread positions are not."""
    return replace(module, functions=tuple(_planned(f, module) if f.entry else f for f in module.functions))


def _planned(kernel: ir.Function, module: ir.Module) -> ir.Function:
    assert kernel.entry
    functions = reachable(module, [kernel.name])
    natives = ir.find(ir.Native, *functions)
    # A variant is tried on copies of the arguments, so the kernel must have no effect on anything else.
    if makes_pointers(functions, module.structs_by_name()) or any(node.spelling == "printf" for node in natives):
        return kernel
    buffers = {n: param for n, param in enumerate(kernel.params) if isinstance(param.type, ir.Pointer)}
    keeps_const = not drops_const(functions)
    read_only = {n for n, param in buffers.items() if _is_only_read(param, kernel, keeps_const)}
    # `restrict` lets a compiler keep a value in a register across a barrier, past another thread's store.
    communicates = any(not node.pure for node in natives)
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
        reads_grid=any(node.which == "gridDim" for node in ir.find(ir.ThreadIndex, *functions)),
    )
    return replace(kernel, entry=replace(kernel.entry, variants=plan))


def _is_only_read(param: ir.Variable, kernel: ir.Function, keeps_const: bool) -> bool:
    assert isinstance(param.type, ir.Pointer)
    if param.type.space is ir.Space.CONSTANT or (param.type.const and keeps_const):
        return True
    changed = {id(root_of(place)) for place in changeable_places(kernel)}
    reads = (ir.children(node)[0] for node in ir.find(ir.Index | ir.Deref, kernel) if id(node) not in changed)
    uses = locals_in(kernel).count(param.name)
    return uses == sum(isinstance(base, ir.Local) and base.name == param.name for base in reads)
