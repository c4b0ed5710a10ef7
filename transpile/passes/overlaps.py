"""Which of a kernel's arrays a port needs not to overlap, although CUDA lets any of them.

Metal takes no two buffers to overlap. OpenCL's compilers take that of two with different types, which nvcc does not.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import TypeGuard

from transpile import ir
from transpile.ir.constants import types_of
from transpile.ir.graph import functions_reaching
from transpile.ir.places import addressed_place, innermost, pointer_to, written_place
from transpile.passes.context import Context
from transpile.passes.punning import aliases_anything, may_meet

Pairs = tuple[tuple[int, int], ...]


def require_distinct_buffers(module: ir.Module, context: Context) -> ir.Module:
    """Record which arguments must not overlap, so that such a launch is refused. Two that are only read may."""
    writers = functions_dropping_const(module)
    remark = "A buffer that it writes must not overlap another, unless it is ported with --overlap."
    return _require(module, lambda kernel: clashes(kernel, writers), remark)


def require_distinct_types(module: ir.Module, context: Context) -> ir.Module:
    """As `require_distinct_buffers`, for the arguments that a compiler tells apart by their types."""
    suspects = [kernel for kernel in module.kernels if len(set(map(_element, _shareable(kernel)))) > 1]
    if context.options.overlap or not suspects:
        return module
    structs, writers = module.structs_by_name(), functions_dropping_const(module)
    views = _views(module) if any(aliases_anything(_element(p)) for k in suspects for p in _shareable(k)) else {}

    def types(param: ir.Variable) -> set[ir.Type]:
        element = _element(param)
        return views.get(element, set()) if aliases_anything(element) else {element}

    def pairs(kernel: ir.Function) -> Pairs:
        def differ(first: ir.Variable, second: ir.Variable) -> bool:
            both = first in shareable and second in shareable
            return both and not all(may_meet(a, b, structs) for a in types(first) for b in types(second))

        shareable = _shareable(kernel)
        return clashes(kernel, writers, differ) if any(kernel is each for each in suspects) else ()

    remark = "A buffer that it writes must not overlap one of another type, unless it is ported with --overlap."
    return _require(module, pairs, remark)


def let_types_overlap(module: ir.Module, context: Context) -> ir.Module:
    """Under `--overlap`, ensures that no compiler tells two accesses to global memory apart by their types."""
    if not context.options.overlap:
        return module
    structs = module.structs_by_name()
    typed = {innermost(type_.pointee) for type_ in types_of(module) if _is_typed(type_)}
    if all(may_meet(first, second, structs) for first, second in combinations(typed, 2)):
        return module
    return ir.retype(module, lambda type_: replace(type_, may_alias=True) if _is_typed(type_) else type_)


def _is_typed(type_: ir.Type) -> TypeGuard[ir.Pointer]:
    if not isinstance(type_, ir.Pointer) or type_.space is not ir.Space.GLOBAL:
        return False
    return not aliases_anything(element := innermost(type_.pointee)) and not isinstance(element, ir.Pointer)


def _shareable(kernel: ir.Function) -> list[ir.Variable]:
    return [p for p in kernel.params if _is_buffer(p) and isinstance(p.type, ir.Pointer) and not p.type.restrict]


def _element(param: ir.Variable) -> ir.Type:
    assert isinstance(param.type, ir.Pointer)
    return innermost(param.type.pointee)


def _views(module: ir.Module) -> dict[ir.Type, set[ir.Type]]:
    """The types that global memory of each type is cast to, and the elements by which its vectors are written."""
    found: dict[ir.Type, set[ir.Type]] = {}
    for node in ir.walk(*module.functions):
        if isinstance(node, ir.PointerCast) and isinstance(node.operand.type, ir.Pointer) and _is_typed(node.type):
            found.setdefault(innermost(node.operand.type.pointee), set()).add(innermost(node.type.pointee))
        place = written_place(node) or addressed_place(node)
        if isinstance(place, ir.Member) and aliases_anything(place.base.type) and not aliases_anything(place.type):
            pointer = pointer_to(place)
            if pointer and isinstance(pointer.type, ir.Pointer) and pointer.type.space is ir.Space.GLOBAL:
                found.setdefault(place.base.type, set()).add(place.type)
    return found


def _require(module: ir.Module, find: Callable[[ir.Function], Pairs], remark: str) -> ir.Module:
    def require(kernel: ir.Function) -> ir.Function:
        assert kernel.entry
        if not (pairs := find(kernel)):
            return kernel
        return replace(kernel, entry=replace(kernel.entry, distinct=pairs, remarks=(*kernel.entry.remarks, remark)))

    return replace(module, functions=tuple(require(f) if f.entry else f for f in module.functions))


def functions_dropping_const(module: ir.Module) -> set[str]:
    return functions_reaching(module, _drops_const)


def clashes(
    kernel: ir.Function, writers: set[str], matters: Callable[[ir.Variable, ir.Variable], bool] = lambda *_: True
) -> Pairs:
    """The pairs of arguments that are bound as buffers, and of which one may be written.

    `writers` are the functions that cast `const` away.
    """
    written = _maybe_written(kernel, trusts_const=kernel.name not in writers)
    buffers = [(p.origin.argument, p) for p in kernel.params if _is_buffer(p) and p.origin]
    pairs = {
        (min(a, b), max(a, b))
        for (a, first), (b, second) in combinations(buffers, 2)
        if (first.name in written or second.name in written) and matters(first, second)
    }
    return tuple(sorted(pairs))


def _is_buffer(param: ir.Variable) -> bool:
    return isinstance(param.type, ir.Pointer) and param.origin is not None and param.origin.kind == "buffer"


def _drops_const(node: ir.Node) -> bool:
    match node:
        case ir.PointerCast(operand, ir.Pointer(space=ir.Space.GLOBAL, const=False)):
            return isinstance(operand.type, ir.Pointer) and operand.type.const
    return False


def _maybe_written(kernel: ir.Function, trusts_const: bool) -> set[str]:
    """The pointer parameters that are neither const nor only ever read through."""
    nodes = list(ir.walk(*kernel.body))
    read = {id(pointer_to(node)) for node in nodes if isinstance(node, ir.Deref | ir.Index)}
    read -= {id(pointer_to(place)) for node in nodes if (place := written_place(node) or addressed_place(node))}
    changed = {node.name for node in nodes if isinstance(node, ir.Local) and id(node) not in read}
    const = {p.name for p in kernel.params if isinstance(p.type, ir.Pointer) and p.type.const}
    return changed - const if trusts_const else changed
