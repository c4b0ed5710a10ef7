"""Visiting and rebuilding nodes. A node's children are its fields that hold nodes, in the order declared."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from typing import Any, TypeVar

from transpile.ir.expressions import Expr, Node
from transpile.ir.statements import Body, Module, Stmt
from transpile.ir.types import Array, Pointer, Type

N = TypeVar("N", bound=Node)

_TYPE_FIELDS = ("type", "of", "computed_in", "returns")


class _FieldNames(dict[type, tuple[str, ...]]):
    def __missing__(self, kind: type) -> tuple[str, ...]:
        self[kind] = tuple(field.name for field in fields(kind) if field.name != "span")
        return self[kind]


_FIELDS = _FieldNames()


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    for name in _FIELDS[type(node)]:
        value = getattr(node, name)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple):
            found.extend(value)
    return found


def walk(*roots: Node) -> Iterator[Node]:
    """Every node, each before its children."""
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def map_children(node: N, change: Callable[[Any], Any]) -> N:
    """Rebuild a node from `change(child)`. A child in a tuple may become a tuple, which is spliced in."""
    changes: dict[str, Any] = {}
    for name in _FIELDS[type(node)]:
        old = getattr(node, name)
        if isinstance(old, Node):
            if (new := change(old)) is not old:
                changes[name] = new
        elif isinstance(old, tuple):
            items: list[Node] = []
            for item in old:
                new = change(item)
                items.extend(new) if isinstance(new, tuple) else items.append(new)
            if len(items) != len(old) or any(a is not b for a, b in zip(items, old, strict=True)):
                changes[name] = tuple(items)
    return replace(node, **changes) if changes else node


def rewrite(node: N, change: Callable[[Any], Any]) -> N:
    """Apply `change` to every node, children first."""

    def visit(inner: Node) -> Any:
        return change(map_children(inner, visit))

    rewritten: N = visit(node)
    return rewritten


def rewrite_expressions(node: N, change: Callable[[Expr], Expr]) -> N:
    return rewrite(node, lambda inner: change(inner) if isinstance(inner, Expr) else inner)


def rewrite_statements(node: N, change: Callable[[Stmt], Stmt | Body]) -> N:
    return rewrite(node, lambda inner: change(inner) if isinstance(inner, Stmt) else inner)


def rewrite_module(module: Module, change: Callable[[Any], Any]) -> Module:
    """Apply `change` to every node of every function and module variable, children first."""
    return replace(
        module,
        functions=tuple(rewrite(function, change) for function in module.functions),
        variables=tuple(rewrite(variable, change) for variable in module.variables),
    )


def walk_type(type_: Type) -> Iterator[Type]:
    """A type and those that it points to or is an array of. Vectors and structs are not entered."""
    yield type_
    while isinstance(type_, Pointer | Array):
        type_ = type_.pointee if isinstance(type_, Pointer) else type_.element
        yield type_


def types_in(nodes: Iterable[Node]) -> Iterator[Type]:
    """`walk_type` of every type that the nodes themselves mention."""
    for node in nodes:
        for name in _TYPE_FIELDS:
            if (type_ := getattr(node, name, None)) is not None:
                yield from walk_type(type_)


def rewrite_type(type_: Type, change: Callable[[Type], Type]) -> Type:
    """Apply `change` to all that `walk_type` gives, innermost first."""
    if isinstance(type_, Pointer) and (inner := rewrite_type(type_.pointee, change)) is not type_.pointee:
        type_ = replace(type_, pointee=inner)
    elif isinstance(type_, Array) and (inner := rewrite_type(type_.element, change)) is not type_.element:
        type_ = replace(type_, element=inner)
    return change(type_)


def retype(module: Module, change: Callable[[Type], Type]) -> Module:
    """Apply `rewrite_type` to every type in the module, struct fields included."""

    def retype_node(node: Node) -> Node:
        olds = ((name, getattr(node, name)) for name in _FIELDS[type(node)] if name in _TYPE_FIELDS)
        changes: dict[str, Any] = {name: new for name, old in olds if (new := rewrite_type(old, change)) is not old}
        return replace(node, **changes) if changes else node

    structs = tuple(
        replace(struct, fields=tuple(replace(f, type=rewrite_type(f.type, change)) for f in struct.fields))
        for struct in module.structs
    )
    return rewrite_module(replace(module, structs=structs), retype_node)
