"""Lets a kernel's arrays overlap, as CUDA does unless they are `__restrict__`.

OpenCL's compilers assume that accesses of two types never meet, which nvcc does not. Metal's assumes that of any two
buffer arguments. Either lets them reorder accesses, so neither matters to a kernel that only stores as it ends.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.graph import reachable
from transpile.ir.places import changeable_places, holds, innermost, locals_in, pointer_to, written_place
from transpile.passes.context import Context
from transpile.passes.execution.effects import final_statements
from transpile.passes.punning import aliases_anything, may_meet


def let_buffers_overlap(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: no access whose order matters can be traced to a buffer argument, where that may overlap another."""

    def untrace(kernel: ir.Function) -> ir.Function:
        mentioned = set(locals_in(*kernel.body))
        used = replace(kernel, params=tuple(param for param in kernel.params if param.name in mentioned))
        if not (params := overlapping_parameters(used, module)) or not _order_matters(kernel, module):
            return kernel
        copies = (
            build.assign(pointer, ir.Native("tp_may_overlap", (pointer,), pointer.type, "may_overlap"))
            for pointer in map(build.local, params)
        )
        why = ir.Comment("CUDA lets these buffers overlap. If they never do, these lines can go.")
        changeable = tuple(replace(param, const=False) if param in params else param for param in kernel.params)
        return replace(kernel, params=changeable, body=(why, *copies, ir.Comment(""), *kernel.body))

    return replace(module, functions=tuple(untrace(f) if f.entry else f for f in module.functions))


def let_types_overlap(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: no compiler tells two accesses to global memory apart by their types, where their order matters.

    Requires: built-ins and vectors are lowered, so that every access has its last type.
    """
    structs = module.structs_by_name()
    marked: dict[str, set[ir.Type]] = {}
    for kernel in module.kernels:
        if overlapping_parameters(kernel, module) and _order_matters(kernel, module):
            functions = reachable(module, [kernel.name])
            if types := _types_to_mark(functions, structs):
                for function in functions:
                    marked.setdefault(function.name, set()).update(types)
    if not marked:
        return module
    functions = tuple(
        _marked(ir.Module((f,)), marked[f.name]).functions[0] if f.name in marked else f for f in module.functions
    )
    fields = _marked(ir.Module(structs=module.structs), set().union(*marked.values()))
    return replace(module, functions=functions, structs=fields.structs)


def overlapping_parameters(kernel: ir.Function, module: ir.Module) -> list[ir.Variable]:
    """The buffers that may overlap each other, or what a stored pointer reaches, if one of them may be written."""
    params = [
        param
        for param in kernel.params
        if param.origin and param.origin.kind in ("buffer", "variable") and _global_pointer(param.type)
    ]
    functions = reachable(module, [kernel.name])
    if makes_pointers(functions, module.structs_by_name()):
        return params
    written = drops_const(functions) or any(not p.type.const for p in params if isinstance(p.type, ir.Pointer))
    return params if written and len(params) > 1 else []


def _global_pointer(type_: ir.Type) -> ir.Pointer | None:
    """The type, if it points to global memory and is not `restrict`."""
    return type_ if isinstance(type_, ir.Pointer) and type_.space is ir.Space.GLOBAL and not type_.restrict else None


def makes_pointers(functions: tuple[ir.Function, ...], structs: ir.Structs) -> bool:
    """Whether they have a pointer that comes from no parameter."""
    nodes = ir.find(ir.PointerCast | ir.Deref | ir.Index | ir.Member, *functions)
    return any(_makes_pointer(node, structs) for node in nodes)


def _makes_pointer(node: ir.Expr, structs: ir.Structs) -> bool:
    if isinstance(node, ir.PointerCast):
        return isinstance(node.operand.type, ir.Int) and bool(_global_pointer(node.type))
    if not isinstance(node.type, ir.Scalar) and (pointer := pointer_to(node)):
        outside = isinstance(pointer.type, ir.Pointer) and pointer.type.space is not ir.Space.PRIVATE
        return outside and holds(node.type, ir.Pointer, structs)
    return False


def drops_const(functions: tuple[ir.Function, ...]) -> bool:
    return any(map(_drops_const, ir.find(ir.PointerCast, *functions)))


def _drops_const(node: ir.Node) -> bool:
    match node:
        case ir.PointerCast(operand, ir.Pointer(space=ir.Space.GLOBAL, const=False)):
            return isinstance(operand.type, ir.Pointer) and operand.type.const
    return False


def _order_matters(kernel: ir.Function, module: ir.Module) -> bool:
    """Whether a thread can do anything after it has stored to global memory, or waits for threads that may have."""
    last = {id(s.expr) for s in final_statements(kernel.body) if isinstance(s, ir.Evaluate)}
    return any(_is_ordered(node) and id(node) not in last for node in ir.walk(*reachable(module, [kernel.name])))


def _is_ordered(node: ir.Node) -> bool:
    if isinstance(node, ir.Native):
        return not node.pure
    pointer = pointer_to(place) if (place := written_place(node)) else None
    return pointer is not None and isinstance(pointer.type, ir.Pointer) and pointer.type.space is ir.Space.GLOBAL


def _types_to_mark(functions: tuple[ir.Function, ...], structs: ir.Structs) -> set[ir.Type]:
    """As few as leave no store that a compiler could tell apart from another access."""
    uses = Counter(_accessed_types(ir.find(ir.Deref | ir.Index, *functions)))
    changed = set(_accessed_types(changeable_places(*functions)))
    pairs = [(first, second) for first in changed for second in uses if not may_meet(first, second, structs)]
    rank = {type_: position for position, (type_, _) in enumerate(uses.most_common())}
    rarer = {max(pair, key=rank.__getitem__) for pair in pairs}
    return min(rarer, {first for first, _ in pairs}, key=len)


def _accessed_types(places: list[ir.Expr]) -> Iterator[ir.Type]:
    for place in places:
        pointer = _global_pointer(through.type) if (through := pointer_to(place)) else None
        if pointer and not pointer.may_alias and not aliases_anything(element := innermost(pointer.pointee)):
            yield ir.U64 if isinstance(element, ir.Pointer) else element


def _marked(module: ir.Module, types: set[ir.Type]) -> ir.Module:
    def mark(type_: ir.Type) -> ir.Type:
        pointer = _global_pointer(type_)
        return replace(pointer, may_alias=True) if pointer and innermost(pointer.pointee) in types else type_

    return ir.retype(module, mark)
