"""Puts the versions of a name back into one variable wherever they flow into each other."""

from collections import defaultdict
from dataclasses import replace

from transpile import ir
from transpile.frontends.python.tidy.roles import Kind, Roles, own_parts, statements_in
from transpile.ir import build
from transpile.ir.places import locals_in


def merge_versions(module: ir.Module, roles: Roles) -> ir.Module:
    """Ensures: a copy remains between two versions only where the name changes type and both are used."""
    functions = (_skip_conversions(_merge_alike(function, roles), roles) for function in module.functions)
    return replace(module, functions=tuple(_forward_parts(function, roles) for function in functions))


def _are_versions(roles: Roles, first: str, second: str) -> bool:
    return second in roles.variables and roles.variables[first].origin == roles.variables[second].origin


def _merge_alike(function: ir.Function, roles: Roles) -> ir.Function:
    """One variable serves two versions of one type if one is computed from the other."""
    parents: dict[str, str] = {}
    params = {param.name for param in function.params}

    def root(name: str) -> str:
        while name in parents:
            parents[name] = name = parents.get(parents[name], parents[name])
        return name

    for target, value in filter(None, map(roles.assignment, statements_in(function.body))):
        for source in ir.walk(value):
            if (
                isinstance(source, ir.Local)
                and source.type == target.type
                and _are_versions(roles, target.name, source.name)
            ):
                first, second = sorted((root(source.name), root(target.name)), key=lambda name: name not in params)
                if first != second:
                    parents[second] = first

    def rename(node: ir.Node) -> ir.Node | ir.Body:
        if isinstance(node, ir.Local) and node.name in parents:
            return replace(node, name=root(node.name))
        assignment = roles.assignment(node)
        return () if assignment and assignment[0] == assignment[1] else node

    return ir.rewrite(function, rename)


def _skip_conversions(function: ir.Function, roles: Roles) -> ir.Function:
    """A version that is only ever converted into another is assigned to that other at once: `total = 0` as a double."""
    while True:
        readers: defaultdict[str, set[ir.Local | None]] = defaultdict(set)
        for statement in statements_in(function.body):
            match roles.assignment(statement):
                case (target, ir.Convert(ir.Local(source))) if _are_versions(roles, target.name, source):
                    readers[source].add(target)
                case (_, value):
                    for name in locals_in(value):
                        readers[name].add(None)
                case None:
                    for name in locals_in(*own_parts(statement)):
                        readers[name].add(None)
        for param in function.params:
            readers[param.name].add(None)
        found = {name: reader for name, (reader, *others) in readers.items() if reader and not others}
        moves = {name: reader for name, reader in found.items() if reader.name not in found}
        if not moves:
            return function
        function = _moved(function, moves, roles)


def _moved(function: ir.Function, moves: dict[str, ir.Local], roles: Roles) -> ir.Function:
    def move(node: ir.Node) -> ir.Node | ir.Body:
        match roles.assignment(node):
            case (_, ir.Convert(ir.Local(source))) if source in moves:
                return ()
            case (target, value) if target.name in moves:
                return replace(
                    build.assign(moves[target.name], _converted(value, moves[target.name].type)), span=node.span
                )
        return node

    return ir.rewrite(function, move)


def _converted(value: ir.Expr, type_: ir.Type) -> ir.Expr:
    inner = value.operand if isinstance(value, ir.Convert) and value.type == ir.I64 else value
    if isinstance(inner, ir.Number) and inner.type == ir.I32 and type_ == ir.F64:
        return ir.Number(float(inner.value), type_)
    return build.convert(value, type_)


def _forward_parts(function: ir.Function, roles: Roles) -> ir.Function:
    """A view's extent or stride that merely repeats a constant, or something that never changes, needs no variable."""
    writes: defaultdict[str, int] = defaultdict(int)
    assignments = list(filter(None, map(roles.assignment, statements_in(function.body))))
    for name in (*(param.name for param in function.params), *(target.name for target, _ in assignments)):
        writes[name] += 1
        writes[roles.variables[name].origin if name in roles.variables else ""] += 1
    values: dict[str, ir.Expr] = {}

    def substitute(node: ir.Node) -> ir.Node:
        return values.get(node.name, node) if isinstance(node, ir.Local) else node

    for target, value in assignments:
        role = roles.variables[target.name]
        if (
            role.kind is Kind.PART
            and writes[target.name] == 1
            and role.origin.rpartition("_")[2].startswith(("shape", "stride"))
        ):
            inner = value = ir.rewrite(value, substitute)
            while isinstance(inner, ir.Convert):
                inner = inner.operand
            source = roles.variables.get(inner.name) if isinstance(inner, ir.Local) else None
            if isinstance(inner, ir.Number | ir.Constant) or (source and writes[source.origin] == 1):
                values[target.name] = value

    def forward(node: ir.Node) -> ir.Node | ir.Body:
        assignment = roles.assignment(node)
        return () if assignment and assignment[0].name in values else ir.map_children(substitute(node), forward)

    return ir.map_children(function, forward) if values else function
