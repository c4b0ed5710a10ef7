"""Visiting and rebuilding nodes. A node's children are its fields that hold nodes, in the order declared."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from itertools import chain
from types import UnionType
from typing import Any, TypeVar, get_args

from transpile.ir.expressions import Expr, Node
from transpile.ir.statements import Block, Body, CompileTimeIf, DoWhile, For, Function, If, Module, Stmt, Switch, While
from transpile.ir.types import Array, Pointer, Type

N = TypeVar("N", bound=Node)

_TYPE_FIELDS = ("type", "of", "computed_in", "returns")
# A field holds nodes if its annotation names one of these. `Number` is the first member of `Expr`, spelled out.
_NODE_ANNOTATION = re.compile(r"\b(Expr|Stmt|Body|Variable|Constant|Case|Number)\b")


class _Shape:
    """Where one class of node keeps its children and types. Every pass runs on this, so it is worked out once."""

    def __init__(self, kind: type[Node]) -> None:
        annotations = {field.name: str(field.type) for field in fields(kind) if field.init}
        holding = [name for name, text in annotations.items() if _NODE_ANNOTATION.search(text)]
        self.children = tuple((name, annotations[name].startswith("tuple")) for name in holding)
        """Each field that holds nodes, and whether it is a tuple of them."""
        self.last_child_first = self.children[::-1]
        self.types = tuple(name for name in _TYPE_FIELDS if name in annotations)
        self.slots = {name: getattr(kind, name) for name in annotations}


class _Shapes(dict[type, _Shape]):
    def __missing__(self, kind: type[Node]) -> _Shape:
        self[kind] = _Shape(kind)
        return self[kind]


_SHAPES = _Shapes()


def _with(node: N, changes: dict[str, Any]) -> N:
    """`dataclasses.replace`, at a third of its cost."""
    if isinstance(node, Function):
        return replace(node, **changes)
    copy = object.__new__(type(node))
    for name, slot in _SHAPES[type(node)].slots.items():
        slot.__set__(copy, changes[name] if name in changes else getattr(node, name))
    return copy


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    for name, many in _SHAPES[type(node)].children:
        if (value := getattr(node, name)) is not None:
            found += value if many else (value,)
    return found


def walk(*roots: Node) -> Iterator[Node]:
    """Every node, each before its children."""
    return chain.from_iterable(map(_nodes_of, roots))


def _nodes_of(root: Node) -> Iterable[Node]:
    if not isinstance(root, Function):
        return _descend(root)
    if not root.walked:
        root.walked[:] = list(_descend(root))[1:]
    return chain((root,), root.walked)


def _descend(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        for name, many in _SHAPES[type(node)].last_child_first:
            if (value := getattr(node, name)) is not None:
                pending += value[::-1] if many else (value,)


def map_children(node: N, change: Callable[[Any], Any]) -> N:
    """Rebuild a node from `change(child)`. A child in a tuple may become a tuple, which is spliced in."""
    changes: dict[str, Any] = {}
    for name, many in _SHAPES[type(node)].children:
        if (old := getattr(node, name)) is None:
            continue
        if not many:
            if (new := change(old)) is not old:
                changes[name] = new
            continue
        items: list[Node] = []
        for item in old:
            if (new := change(item)) is not item:
                changes[name] = None
            items += new if isinstance(new, tuple) else (new,)
        if name in changes:
            changes[name] = tuple(items)
    return _with(node, changes) if changes else node


def map_bodies(statement: Stmt, change: Callable[[Body], Body]) -> Stmt:
    """Rebuild a statement from `change(body)` of each body that it has. The start of a `for` is none."""
    match statement:
        case Block(body) | For(body=body) | While(body=body) | DoWhile(body):
            return replace(statement, body=change(body))
        case If(_, then, otherwise) | CompileTimeIf(_, then, otherwise):
            return replace(statement, then=change(then), otherwise=change(otherwise))
        case Switch(_, cases):
            return replace(statement, cases=tuple(replace(case, body=change(case.body)) for case in cases))
        case _:
            return statement


def rewrite(node: N, change: Callable[[Any], Any], only: type | UnionType | None = None) -> N:
    """Apply `change` to every node, children first. Naming the `only` classes that it changes saves time."""
    wanted = {*get_args(only), only}
    if isinstance(node, Function) and only and wanted.isdisjoint(map(type, walk(node))):
        return node

    def visit(inner: Node) -> Any:
        kind = type(inner)
        if _SHAPES[kind].children:
            inner = map_children(inner, visit)
        return change(inner) if not only or kind in wanted else inner

    rewritten: N = visit(node)
    return rewritten


def rewrite_expressions(node: N, change: Callable[[Expr], Expr]) -> N:
    return rewrite(node, change, Expr)


def rewrite_statements(node: N, change: Callable[[Stmt], Stmt | Body]) -> N:
    def visit(inner: Node) -> Any:
        if isinstance(inner, Expr):
            return inner
        inner = map_children(inner, visit)
        return change(inner) if isinstance(inner, Stmt) else inner

    rewritten: N = visit(node)
    return rewritten


def rewrite_module(module: Module, change: Callable[[Any], Any], only: type | UnionType | None = None) -> Module:
    """Apply `change` to every node of every function and module variable, children first."""
    return replace(
        module,
        functions=tuple(rewrite(function, change, only) for function in module.functions),
        variables=tuple(rewrite(variable, change, only) for variable in module.variables),
    )


def walk_type(type_: Type) -> Iterator[Type]:
    """A type and those that it points to or is an array of. Vectors and structs are not entered."""
    yield type_
    while isinstance(type_, Pointer | Array):
        type_ = type_.pointee if isinstance(type_, Pointer) else type_.element
        yield type_


def types_in(nodes: Iterable[Node]) -> Iterator[Type]:
    """`walk_type` of every type that the nodes themselves mention, though not once for every mention."""
    seen: dict[int, Type] = {}
    for node in nodes:
        for name in _SHAPES[type(node)].types:
            if id(type_ := getattr(node, name)) not in seen:
                seen[id(type_)] = type_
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

    known: dict[int, tuple[Type, Type]] = {}

    def retype_node(node: Node) -> Node:
        for name in _SHAPES[type(node)].types:
            if id(old := getattr(node, name)) not in known:
                known[id(old)] = old, rewrite_type(old, change)
            if (new := known[id(old)][1]) is not old:
                node = _with(node, {name: new})
        return node

    structs = tuple(
        replace(struct, fields=tuple(replace(f, type=rewrite_type(f.type, change)) for f in struct.fields))
        for struct in module.structs
    )
    return rewrite_module(replace(module, structs=structs), retype_node)
