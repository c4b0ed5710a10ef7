"""What a place is part of, and whether evaluating an expression changes anything."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import UnionType

from transpile import ir

ADDRESSES = ir.AddressOf | ir.Decay
_ACTIONS = ir.Write | ir.Call | ir.Builtin | ir.Native


def root_of(place: ir.Expr) -> ir.Expr:
    """The variable or value that a place is part of, or the `Deref` or `Index` by which a pointer reaches it."""
    while True:
        match place:
            case ir.Member(base) | ir.Index(base) if not isinstance(base.type, ir.Pointer):
                place = base
            case _:
                return place


def pointer_to(place: ir.Expr) -> ir.Expr | None:
    """The pointer through which a place is reached, unless it is part of a variable."""
    match root_of(place):
        case ir.Deref(pointer) | ir.Index(pointer):
            return pointer
        case _:
            return None


def written_place(node: ir.Node) -> ir.Expr | None:
    return node.target if isinstance(node, ir.Write) else None


def addressed_place(node: ir.Node) -> ir.Expr | None:
    return node.place if isinstance(node, ir.AddressOf) else node.array if isinstance(node, ir.Decay) else None


def locals_in(*roots: ir.Node) -> list[str]:
    """The name of a variable for each mention of it."""
    return [node.name for node in ir.find(ir.Local, *roots)]


def changeable_places(*roots: ir.Node) -> list[ir.Expr]:
    """Those that the code assigns to or takes the address of."""
    nodes = ir.find(ir.Write | ADDRESSES, *roots)
    return [place for node in nodes if (place := written_place(node) or addressed_place(node))]


def changeable_locals(*roots: ir.Node) -> set[str]:
    """The variables that the code assigns to or takes the address of, in whole or in part."""
    return {root.name for place in changeable_places(*roots) if isinstance(root := root_of(place), ir.Local)}


def declared_variables(function: ir.Function) -> dict[str, ir.Variable]:
    """A function's parameters and variables."""
    return {node.name: node for node in ir.find(ir.Variable, function)}


def has_effects(expr: ir.Expr) -> bool:
    """Whether it may matter how often the expression is evaluated."""
    return any(not (isinstance(node, ir.Native) and node.pure) for node in ir.find(_ACTIONS, expr))


def stored_types(type_: ir.Type, structs: ir.Structs) -> Iterator[ir.Type]:
    """A type, and those of all that is stored in it. Pointers are not followed, and each struct comes once."""
    pending, seen = [type_], set()
    while pending:
        type_ = pending.pop()
        if isinstance(type_, ir.Struct):
            if type_ in seen:
                continue
            seen.add(type_)
            pending += [field.type for field in structs[type_.name].fields]
        elif isinstance(type_, ir.Array | ir.Vector):
            pending.append(type_.element)
        yield type_


def holds(type_: ir.Type, kind: type | UnionType, structs: ir.Structs) -> bool:
    return any(isinstance(part, kind) for part in stored_types(type_, structs))


def innermost(type_: ir.Type) -> ir.Type:
    """What an array of any rank is made of. Another type is itself."""
    return innermost(type_.element) if isinstance(type_, ir.Array) else type_


def address_of(place: ir.Expr, like: ir.Pointer | None = None) -> ir.Expr:
    """A pointer to a place, with the space and qualifiers of `like`."""
    type_ = replace(like or ir.Pointer(ir.VOID), pointee=place.type, restrict=False)
    return place.pointer if isinstance(place, ir.Deref) else ir.AddressOf(place, type_, span=place.span)


def pointer_like(place: ir.Expr, variables: Mapping[str, ir.Variable], tables: Mapping[str, ir.Variable]) -> ir.Pointer:
    """The type of a place's address, given the function's variables and the module's. Spaces must be known."""
    pointer, root = pointer_to(place), root_of(place)
    if pointer and isinstance(pointer.type, ir.Pointer):
        return replace(pointer.type, pointee=place.type, restrict=False)
    scope = variables if isinstance(root, ir.Local) else tables
    holder = scope[root.name] if isinstance(root, ir.Local | ir.Global) else ir.Variable("", root.type)
    return ir.Pointer(place.type, holder.space, holder.const or holder.space is ir.Space.CONSTANT, holder.volatile)
