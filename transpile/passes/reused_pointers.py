"""Gives a pointer variable a new name where the code plainly starts to use it for another memory space.

Inference gives a variable one type. Without this, such a pointer would be right but would carry a tag.
"""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.places import addressed_place, declared_variables, pointer_to, root_of
from transpile.passes.context import Context
from transpile.passes.helpers import change_functions


def split_reused_pointers(module: ir.Module, context: Context) -> ir.Module:
    """Requires: module variables are hoisted."""
    return change_functions(module, _assigns_pointer, lambda function: _Splitter(function).function(), ir.Assign)


def _assigns_pointer(node: ir.Node) -> bool:
    return isinstance(node, ir.Assign) and isinstance(node.type, ir.Pointer)


class _Splitter:
    def __init__(self, function: ir.Function) -> None:
        self.original, self.variables = function, declared_variables(function)
        self.names = build.Names(self.variables)
        self.spaces: dict[str, ir.Space] = {
            param.name: ir.Space.GLOBAL if param.type.space is ir.Space.GENERIC else param.type.space
            for param in function.params
            if function.entry and isinstance(param.type, ir.Pointer)
        }
        self.addressed = {p.name for node in ir.walk(function) if isinstance(p := addressed_place(node), ir.Local)}

    def function(self) -> ir.Function:
        if ir.contains(ir.Switch, self.original):
            return self.original  # a declaration in one case is seen by the next, which `_body` would not rename
        return replace(self.original, body=self._body(self.original.body))

    def _body(self, body: ir.Body) -> ir.Body:
        """An assignment beside the variable's declaration ends the old value's life, unless a jump passes it."""
        own: set[str] = set()
        renamed: dict[str, ir.Variable] = {}
        straight = not any(isinstance(statement, ir.Label) for statement in body)
        result: list[ir.Stmt] = []

        def rename(node: ir.Local) -> ir.Local:
            return replace(node, name=renamed[node.name].name) if node.name in renamed else node

        for original in body:
            statement = ir.rewrite(original, rename, only=ir.Local) if renamed else original
            match statement, original:
                case ir.Declare(ir.Variable(name, ir.Pointer()), init), _ if straight and name not in self.addressed:
                    own.add(name)
                    self._note(name, init)
                case ir.Evaluate(ir.Assign(ir.Local(now), value)), ir.Evaluate(ir.Assign(ir.Local(name))) if (
                    name in own
                ):
                    if (space := self._space_of(value)) and self.spaces.get(now, space) is not space:
                        renamed[name] = replace(self.variables[name], name=self.names.fresh(name))
                        statement, now = ir.Declare(renamed[name], value, span=original.span), renamed[name].name
                    self._note(now, value)
            result.append(ir.map_bodies(statement, self._body))
        return tuple(result)

    def _note(self, name: str, value: ir.Expr | None) -> None:
        if value and (space := self._space_of(value)):
            self.spaces[name] = space

    def _space_of(self, pointer: ir.Expr) -> ir.Space | None:
        """A guess. A wrong one costs a name, or leaves a tag."""
        match pointer:
            case ir.Local(name):
                return self.spaces.get(name)
            case ir.Binary(_, inner) | ir.PointerCast(inner):
                return self._space_of(inner)
            case ir.AddressOf(place) | ir.Decay(place):
                if through := pointer_to(place):
                    return self._space_of(through)
                root = root_of(place)
                return (
                    self.variables[root.name].space
                    if isinstance(root, ir.Local) and root.name in self.variables
                    else None
                )
        return None
