"""What reaches what in a module."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from transpile.ir.expressions import Builtin, Call, Global, Native, Node, PointerCast
from transpile.ir.places import innermost, stored_types
from transpile.ir.statements import Function, Module
from transpile.ir.traversal import find, types_below, walk_type
from transpile.ir.types import Pointer, Struct, StructDef, Type


def callees(function: Function) -> list[str]:
    return list(dict.fromkeys(call.function for call in find(Call, function)))


def reachable(module: Module, roots: Iterable[str]) -> tuple[Function, ...]:
    """The named functions and all that they call, in the module's order."""
    wanted = set(roots)
    for function in reversed(module.functions):
        if function.name in wanted:
            wanted.update(callees(function))
    return tuple(function for function in module.functions if function.name in wanted)


def functions_reaching(module: Module, matches: Callable[[Node], bool]) -> set[str]:
    """The functions that hold a matching `Builtin` or `Native`, or call one that does."""
    found: set[str] = set()
    for function in module.functions:
        if not found.isdisjoint(callees(function)) or any(map(matches, find(Builtin | Native, function))):
            found.add(function.name)
    return found


def pointer_casts(module: Module) -> list[PointerCast]:
    return find(PointerCast, *module.functions)


def recast_types(module: Module) -> list[set[Type]]:
    """For each cast of a pointer, what its two sides point to, less any array around that."""
    sides = ((cast.type, cast.operand.type) for cast in pointer_casts(module))
    return [{innermost(side.pointee) for side in pair if isinstance(side, Pointer)} for pair in sides]


def structs_in_order(module: Module) -> list[StructDef]:
    """The module's order, but that each struct comes after those that it holds."""
    by_name = module.structs_by_name()
    ordered: dict[str, StructDef] = {}

    def place(struct: StructDef) -> None:
        for field in struct.fields:
            if isinstance(part := innermost(field.type), Struct) and part.name not in ordered:
                place(by_name[part.name])
        ordered.setdefault(struct.name, struct)

    for struct in module.structs:
        place(struct)
    return list(ordered.values())


def structs_seen_by_host(module: Module) -> set[str]:
    """Those whose bytes the host and the kernels must agree on."""
    by_name = module.structs_by_name()
    given = (part for kernel in module.kernels for param in kernel.params for part in walk_type(param.type))
    return {part.name for type_ in given for part in stored_types(type_, by_name) if isinstance(part, Struct)}


def prune(module: Module, roots: Iterable[str] | None = None) -> Module:
    """Keep the named functions, by default the kernels, and only the functions, variables and structs they need.

    A variable that the host can set is kept unless `roots` is given, so that host code can still set it.
    """
    functions = reachable(module, (kernel.name for kernel in module.kernels) if roots is None else roots)
    used = {node.name for node in find(Global, *functions)}
    variables = tuple(v for v in module.variables if v.variable.name in used or (v.host_name and roots is None))

    by_name = module.structs_by_name()
    needed: set[str] = set()
    pending = list(types_below(*functions, *variables))
    while pending:
        type_ = pending.pop()
        if isinstance(type_, Struct) and type_.name in by_name and type_.name not in needed:
            needed.add(type_.name)
            pending.extend(inner for field in by_name[type_.name].fields for inner in walk_type(field.type))
    structs = tuple(struct for struct in module.structs if struct.name in needed)
    return replace(module, functions=functions, variables=variables, structs=structs)
