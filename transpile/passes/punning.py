"""Keeps code right that reads memory as another type than it was written as.

CUDA code does this freely, but the targets' compilers may assume that accesses of two types never meet, and need
memory to be aligned for the type that it is read as.
"""

from dataclasses import replace

from transpile import ir
from transpile.ir.graph import pointer_casts
from transpile.ir.places import ADDRESSES, addressed_place, innermost, root_of, stored_types, written_place
from transpile.passes.context import Context
from transpile.passes.vectors import is_native

Memory = tuple[ir.Space, ir.Type]


def allow_punning(module: ir.Module, context: Context) -> ir.Module:
    """Requires: spaces are known, on the targets that have them."""
    module = ir.rewrite_module(module, _across_fields, ir.Index | ir.Binary)
    if not any(map(_sides, pointer_casts(module))):
        return module
    module = replace(
        module, functions=tuple(ir.map_expressions(f, _read_as_bits, ir.PointerCast) for f in module.functions)
    )
    casts = list(filter(_sides, pointer_casts(module)))
    return _align(_mark(module, casts), casts)


def _across_fields(node: ir.Index | ir.Binary) -> ir.Expr:
    """Clang takes `(&v.x)[i]` to touch `x` alone, unless a cast stands between."""
    match node:
        case ir.Index(ir.AddressOf(ir.Member(whole)) as first) if not aliases_anything(whole.type):
            return replace(node, base=ir.PointerCast(first, first.type, span=first.span))
        case ir.Binary(ir.Op.ADD, ir.AddressOf(ir.Member(whole)) as first) if not aliases_anything(whole.type):
            return replace(node, left=ir.PointerCast(first, first.type, span=first.span))
    return node


def _sides(node: ir.Node) -> tuple[ir.Pointer, ir.Pointer] | None:
    """The types before and after a cast that changes what is pointed to."""
    match node:
        case ir.PointerCast(operand, ir.Pointer() as after) if isinstance(before := operand.type, ir.Pointer):
            return (before, after) if innermost(before.pointee) != innermost(after.pointee) else None
    return None


def _read_as_bits(node: ir.Node) -> ir.Node:
    """`*(int*)&x`, where it is only read, is a bit cast."""
    match node:
        case ir.Deref(ir.PointerCast(ir.AddressOf(place), ir.Pointer(volatile=False)), type_):
            scalars = all(isinstance(side, ir.Int | ir.Float | ir.Half) for side in (place.type, type_))
            if scalars and ir.layout_of(place.type, {}) == ir.layout_of(type_, {}):
                return ir.BitCast(ir.map_children(place, _read_as_bits), type_, span=node.span)
    kept = written_place(node) or addressed_place(node)

    def visit(part: ir.Node) -> ir.Node:
        return ir.map_children(part, _read_as_bits) if part is kept else _read_as_bits(part)

    return ir.map_children(node, visit)


def aliases_anything(type_: ir.Type) -> bool:
    """Clang takes the target's own vectors, like bytes, to overlap with every type."""
    return type_ in (ir.VOID, ir.I8, ir.U8) or (isinstance(type_, ir.Vector) and is_native(type_))


def may_meet(first: ir.Type, second: ir.Type, structs: ir.Structs) -> bool:
    """Whether a compiler already allows for the two overlapping."""

    def kinds(type_: ir.Type) -> set[ir.Type]:
        scalars = (part for part in stored_types(type_, structs) if isinstance(part, ir.Scalar | ir.Pointer))
        return {replace(part, signed=True) if isinstance(part, ir.Int) else part for part in scalars}

    one_is_scalar = isinstance(first, ir.Scalar) or isinstance(second, ir.Scalar)
    return first == second or (one_is_scalar and kinds(first) == kinds(second))


def _mark(module: ir.Module, casts: list[ir.PointerCast]) -> ir.Module:
    """A cast that is used on the spot is marked by itself. Once it is stored, any pointer of its type may be it."""
    structs = module.structs_by_name()
    pairs = {id(cast): tuple(innermost(side.pointee) for side in _sides(cast) or ()) for cast in casts}
    seen_as_bytes: dict[ir.Space, set[ir.Type]] = {}
    for cast in casts:
        if isinstance(cast.type, ir.Pointer) and any(map(aliases_anything, pairs[id(cast)])):
            seen_as_bytes.setdefault(cast.type.space, set()).update(
                t for t in pairs[id(cast)] if not aliases_anything(t)
            )

    on_the_spot = _used_on_the_spot(module)
    marked: set[int] = set()
    stored: set[Memory] = set()
    for cast in casts:
        assert isinstance(cast.type, ir.Pointer)
        before, after = pairs[id(cast)]
        others = seen_as_bytes[cast.type.space] if aliases_anything(before) else {before}
        # Compilers keep all pointers in one class, so a cast to a pointer to one needs no mark.
        if aliases_anything(after) or isinstance(after, ir.Pointer) or all(may_meet(after, t, structs) for t in others):
            continue
        if _returns_to_its_type(cast):
            continue
        if id(cast) in on_the_spot:
            marked.add(id(cast))
        else:
            stored.add((cast.type.space, after))

    def mark_cast(node: ir.Node) -> ir.Node:
        changed = ir.map_children(node, mark_cast)
        if id(node) in marked and isinstance(changed, ir.PointerCast) and isinstance(changed.type, ir.Pointer):
            return replace(changed, type=replace(changed.type, may_alias=True))
        return changed

    def mark_type(type_: ir.Type) -> ir.Type:
        punned = isinstance(type_, ir.Pointer) and (type_.space, innermost(type_.pointee)) in stored
        return replace(type_, may_alias=True) if punned and isinstance(type_, ir.Pointer) else type_

    module = replace(
        module, functions=tuple(ir.map_expressions(f, mark_cast, ir.PointerCast) for f in module.functions)
    )
    return ir.retype(module, mark_type) if stored else module


def _returns_to_its_type(cast: ir.PointerCast) -> bool:
    """As `(float*)((char*)floats + row * pitch)` does."""
    start = cast.operand
    while isinstance(start, ir.Binary) and isinstance(start.left.type, ir.Pointer):
        start = start.left
    inner, outer = _sides(start), _sides(cast)
    return bool(inner and outer and inner[0].pointee == outer[1].pointee)


def _used_on_the_spot(module: ir.Module) -> set[int]:
    """The `id` of each pointer that is only read or written through."""
    addressed = {id(root_of(p)) for node in ir.find(ADDRESSES, *module.functions) if (p := addressed_place(node))}
    accesses = (node for node in ir.find(ir.Deref | ir.Index, *module.functions) if id(node) not in addressed)
    atomics = (node for node in ir.find(ir.Builtin, *module.functions) if node.name.startswith("atomic"))
    return {id(ir.children(node)[0]) for node in (*accesses, *atomics)}


def _align(module: ir.Module, casts: list[ir.PointerCast]) -> ir.Module:
    """Align each variable that a cast may reach. nvcc keeps most such arrays in registers, where nothing is askew."""
    structs = module.structs_by_name()
    needed: dict[ir.Space, int] = {}
    for before, after in filter(None, map(_sides, casts)):
        if (align := ir.layout_of(after.pointee, structs).align) > ir.layout_of(before.pointee, structs).align:
            needed[after.space] = max(align, needed.get(after.space, 0))

    def aligned(variable: ir.Variable) -> ir.Variable:
        size, own, _ = ir.layout_of(variable.type, structs)
        align = min(needed.get(variable.space, needed.get(ir.Space.GENERIC, 0)), 1 << max(size, 1).bit_length() - 1)
        return replace(variable, align=align) if align > max(own, variable.align) else variable

    def in_function(function: ir.Function) -> ir.Function:
        roots = (root_of(place) for node in ir.find(ADDRESSES, function) if (place := addressed_place(node)))
        reached = {root.name for root in roots if isinstance(root, ir.Local)}

        def change(node: ir.Declare) -> ir.Declare:
            return replace(node, variable=aligned(node.variable)) if node.variable.name in reached else node

        return ir.rewrite(function, change, only=ir.Declare)

    if not needed:
        return module
    variables = tuple(replace(entry, variable=aligned(entry.variable)) for entry in module.variables)
    return replace(module, functions=tuple(map(in_function, module.functions)), variables=variables)
