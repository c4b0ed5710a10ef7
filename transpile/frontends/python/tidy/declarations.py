"""Declares each variable in the innermost block that holds all its uses, at its first assignment where it can."""

from collections import Counter
from dataclasses import replace

from transpile import ir
from transpile.frontends.python.tidy.roles import Kind, Roles, blocks_of, own_parts
from transpile.ir.places import locals_in

Place = tuple[int, ...]
"""The way to a statement: its position in the function's body, which of its blocks, its position there, and so on."""


def declare_variables(module: ir.Module, roles: Roles) -> ir.Module:
    return replace(module, functions=tuple(_Declarer(function, roles).result() for function in module.functions))


class _Declarer:
    def __init__(self, function: ir.Function, roles: Roles) -> None:
        self._function, self._roles = function, roles
        self._homes: dict[str, Place] = {}
        self._locals: dict[str, ir.Local] = {}
        self._renamed: dict[str, str] = {}
        self._visible = {self._key(param.name, param.type): param.name for param in function.params}
        self._survey(function.body, ())
        params = {param.name for param in function.params}
        self._due: dict[Place, list[ir.Local]] = {}
        for name, home in self._homes.items():
            if name not in params and roles.kind(name) not in (None, Kind.COUNTER):
                self._due.setdefault(home, []).append(self._locals[name])

    def result(self) -> ir.Function:
        function = replace(self._function, body=self._declare(self._function.body, ()))
        function = ir.rewrite(function, self._rename)
        changed = Counter(
            node.target.name
            for node in ir.walk(function)
            if isinstance(node, ir.Write) and isinstance(node.target, ir.Local)
        )

        def constant(node: ir.Node) -> ir.Node:
            if isinstance(node, ir.Declare) and node.init and self._roles.kind(node.variable.name):
                fixed = not changed[node.variable.name] and not isinstance(node.variable.type, ir.Pointer)
                return replace(node, variable=replace(node.variable, const=fixed))
            return _without_last_return(node)

        return ir.rewrite(function, constant)

    def _key(self, name: str, type_: ir.Type) -> tuple[str, ir.Type]:
        return self._roles.variables[name].origin if name in self._roles.variables else name, type_

    def _survey(self, body: ir.Body, outer: Place) -> None:
        for position, statement in enumerate(body):
            here = (*outer, position)
            for node in ir.walk(*own_parts(statement)):
                if isinstance(node, ir.Local):
                    self._locals.setdefault(node.name, node)
                    self._homes[node.name] = _enclosing(self._homes.get(node.name, here), here)
            for number, block in enumerate(blocks_of(statement).values()):
                self._survey(block, (*here, number))

    def _declare(self, body: ir.Body, outer: Place) -> ir.Body:
        result: list[ir.Stmt] = []
        known = len(self._visible)
        for position, statement in enumerate(body):
            here, numbers = (*outer, position), iter(range(2))
            assignment = self._roles.assignment(statement)
            for local in self._due.get(here, ()):
                # A version of the same name and type that is still in scope is dead by now, and can be used again.
                owner = self._visible.setdefault(self._key(local.name, local.type), local.name)
                variable = ir.Variable(local.name, local.type, span=statement.span)
                if owner != local.name:
                    self._renamed[local.name] = owner
                elif assignment and assignment[0] == local and local.name not in locals_in(assignment[1]):
                    statement = ir.Declare(variable, assignment[1], span=statement.span)
                else:
                    result.append(ir.Declare(variable, span=statement.span))
            result.append(ir.map_bodies(statement, lambda block: self._declare(block, (*here, next(numbers)))))  # noqa: B023
        while len(self._visible) > known:
            self._visible.popitem()
        return tuple(result)

    def _rename(self, node: ir.Node) -> ir.Node:
        return (
            replace(node, name=self._renamed[node.name])
            if isinstance(node, ir.Local) and node.name in self._renamed
            else node
        )


def _enclosing(first: Place, later: Place) -> Place:
    """The statement that holds `first`, in the innermost block that holds both."""
    depth = 0
    while depth + 2 < min(len(first), len(later)) and first[depth : depth + 2] == later[depth : depth + 2]:
        depth += 2
    return first[: depth + 1]


def _without_last_return(node: ir.Node) -> ir.Node:
    if isinstance(node, ir.Function) and node.body and node.body[-1] == ir.Return():
        return replace(node, body=node.body[:-1])
    return node
