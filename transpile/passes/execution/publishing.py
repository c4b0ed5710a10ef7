"""OpenCL 1.2 promises that other work-groups see a store in the same launch only if it is atomic."""

from dataclasses import replace

from transpile import ir
from transpile.ir.graph import reachable
from transpile.ir.places import pointer_to
from transpile.passes.context import Context
from transpile.passes.execution.effects import address_parts


def publish_volatiles(module: ir.Module, context: Context) -> ir.Module:
    """Make the volatile 32-bit global loads and stores of kernels that fence the device atomic, off NVIDIA.

    Requires: memory spaces are known, and `lower_execution` has run.
    """
    chosen: set[str] = set()
    for kernel in module.kernels:
        functions = reachable(module, [kernel.name])
        if any(node.support == "threadfence" for node in ir.find(ir.Native, *functions)):
            chosen.update(function.name for function in functions)
    functions = tuple(ir.map_children(f, _publish) if f.name in chosen else f for f in module.functions)
    return replace(module, functions=functions)


def _is_published(node: ir.Node) -> bool:
    if not isinstance(node, ir.Deref | ir.Index | ir.Member) or node.type not in (ir.I32, ir.U32, ir.F32):
        return False
    pointer = pointer_to(node)
    through = pointer.type if pointer else None
    return isinstance(through, ir.Pointer) and through.volatile and through.space is ir.Space.GLOBAL


def _access(verb: str, place: ir.Expr, *values: ir.Expr) -> ir.Expr:
    kind = "float" if place.type == ir.F32 else "int" if place.type == ir.I32 else "uint"
    address = ir.AddressOf(_within(place), ir.Pointer(place.type, ir.Space.GLOBAL, volatile=True))
    return ir.Native(
        f"tp_{verb}_{kind}", (address, *values), place.type, f"publish:{verb}:{kind}", False, span=place.span
    )


def _within(place: ir.Expr) -> ir.Expr:
    """The place itself, with the loads that find it published."""
    parts = {id(part) for part in address_parts(place)}

    def visit(node: ir.Node) -> ir.Node:
        return _publish(node) if id(node) in parts else ir.map_children(node, visit)

    return ir.map_children(place, visit)


def _publish(node: ir.Node) -> ir.Node:
    match node:
        case ir.Assign(target, value) if _is_published(target):
            return _access("store", target, ir.map_children(ir.Evaluate(value), _publish).expr)
        case ir.Assign(place) | ir.Update(target=place) | ir.Step(place) | ir.AddressOf(place) | ir.Decay(place):
            return ir.map_children(node, lambda part: _within(place) if part is place else _publish(part))
        case ir.Deref() | ir.Index() | ir.Member() if _is_published(node):
            return _access("load", node)
    return ir.map_children(node, _publish)
