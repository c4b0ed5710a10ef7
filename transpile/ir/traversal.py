"""Visiting and rebuilding nodes. A node's children are its fields that hold nodes, in the order declared."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from functools import cache
from itertools import chain
from operator import attrgetter
from types import UnionType
from typing import Any, TypeVar, get_args, overload

from transpile.ir.expressions import Expr, Node
from transpile.ir.statements import Block, Body, CompileTimeIf, DoWhile, For, If, Module, Stmt, Switch, While
from transpile.ir.types import Array, Pointer, Type

N = TypeVar("N", bound=Node)
Kinds = type | UnionType

_TYPE_FIELDS = ("type", "of", "computed_in", "returns")
# A field holds nodes if its annotation names one of these.
_NODE_ANNOTATION = re.compile(r"\b(Expr|Expression|Stmt|Statement|Body|Variable|Constant|Case)\b")


class _Shape:
    """Where one class of node keeps its children and types. Every pass runs on this, so it is worked out once."""

    __slots__ = ("children", "fields", "get_children", "get_fields", "is_expression", "only_child", "types")

    def __init__(self, kind: type[Node]) -> None:
        annotations = {field.name: str(field.type) for field in fields(kind) if not field.kw_only}
        holding = {name: text for name, text in annotations.items() if _NODE_ANNOTATION.search(text)}
        self.fields = {name: position for position, name in enumerate(annotations)}
        self.get_fields = attrgetter(*annotations, "span")
        self.children = tuple((name, text.startswith("tuple")) for name, text in holding.items())
        """Each field that holds nodes, and whether it is a tuple of them."""
        is_fixed = not any(text.startswith("tuple") or "None" in text for text in holding.values())
        self.only_child = next(iter(holding)) if is_fixed and len(holding) == 1 else ""
        self.get_children = attrgetter(*holding) if is_fixed and len(holding) > 1 else None
        self.types = tuple(name for name in _TYPE_FIELDS if name in annotations)
        self.is_expression = issubclass(kind, Expr)


class _Shapes(dict[type, _Shape]):
    def __missing__(self, kind: type[Node]) -> _Shape:
        self[kind] = _Shape(kind)
        return self[kind]


_SHAPES = _Shapes()


@cache
def _classes(kinds: Kinds) -> frozenset[type]:
    """Those that `isinstance` accepts."""
    parts: Iterable[type] = get_args(kinds) or (kinds.__subclasses__() if isinstance(kinds, type) else ())
    return frozenset(chain.from_iterable(map(_classes, parts))) or frozenset({kinds})  # type: ignore[arg-type]


def _with(node: N, changes: dict[str, Any]) -> N:
    """`dataclasses.replace`, at a third of its cost."""
    shape = _SHAPES[type(node)]
    *values, span = shape.get_fields(node)
    for name, value in changes.items():
        values[shape.fields[name]] = value
    return type(node)(*values, span=span)


def children(node: Node) -> list[Node]:
    shape = _SHAPES[type(node)]
    if shape.only_child:
        return [getattr(node, shape.only_child)]
    if shape.get_children:
        return [*shape.get_children(node)]
    found: list[Node] = []
    for name, many in shape.children:
        if (value := getattr(node, name)) is not None:
            found += value if many else (value,)
    return found


class _Contents:
    """What a statement or function keeps of the nodes below it, since most passes only look at most code."""

    __slots__ = ("found", "kinds", "nodes", "types")

    def __init__(self, root: Node) -> None:
        self.nodes = _nodes(children(root))
        self.kinds = {type(root), *map(type, self.nodes)}
        self.found: dict[frozenset[type], list[Node]] = {}
        self.types: dict[int, Type] | None = None


def _contents(root: Node) -> _Contents:
    if (found := getattr(root, "contents", None)) is None:
        found = root.contents = _Contents(root)
    return found


def _nodes(roots: Iterable[Node]) -> list[Node]:
    found: list[Node] = []
    pending = [*roots][::-1]
    while pending:
        found.append(node := pending.pop())
        shape = _SHAPES[type(node)]
        if not shape.children:
            continue
        if not shape.is_expression:
            found += _contents(node).nodes
        elif shape.only_child:
            pending.append(getattr(node, shape.only_child))
        else:
            pending += (shape.get_children or children)(node)[::-1]
    return found


def walk(*roots: Node) -> Iterator[Node]:
    """Every node, each before its children."""
    return iter(_nodes(roots))


@overload
def find(kinds: type[N], *roots: Node) -> list[N]: ...
@overload
def find(kinds: UnionType, *roots: Node) -> list[Any]: ...
def find(kinds: Kinds, *roots: Node) -> list[Any]:
    """The nodes of `walk` that are of these classes. It is several times faster than `isinstance` on each."""
    wanted = _classes(kinds)
    found: list[Node] = []
    for root in roots:
        if isinstance(root, Expr):
            found += [node for node in _nodes((root,)) if type(node) in wanted]
        elif not wanted.isdisjoint((kept := _contents(root)).kinds):
            if wanted not in kept.found:
                kept.found[wanted] = [node for node in kept.nodes if type(node) in wanted]
            found += (root, *kept.found[wanted]) if type(root) in wanted else kept.found[wanted]
    return found


def contains(kinds: Kinds, *roots: Node) -> bool:
    """Whether `find` would find anything. For statements and functions it takes no walk."""
    wanted = _classes(kinds)
    for root in roots:
        if not wanted.isdisjoint(map(type, _nodes((root,))) if isinstance(root, Expr) else _contents(root).kinds):
            return True
    return False


def map_children(node: N, change: Callable[[Any], Any]) -> N:
    """Rebuild a node from `change(child)`. A child in a tuple may become a tuple, which is spliced in."""
    shape = _SHAPES[type(node)]
    if name := shape.only_child:
        new = change(old := getattr(node, name))
        return node if new is old else _with(node, {name: new})
    changes: dict[str, Any] = {}
    for name, many in shape.children:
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
            items += new if type(new) is tuple else (new,)
        if name in changes:
            changes[name] = tuple(items)
    return _with(node, changes) if changes else node


def map_expressions(root: N, change: Callable[[Any], Any], near: Kinds) -> N:
    """Apply `change` to each whole expression, but for those of statements that contain no node of the kinds `near`."""
    wanted = _classes(near)

    def visit(node: Node) -> Any:
        if isinstance(node, Expr):
            return change(node)
        return node if wanted.isdisjoint(_contents(node).kinds) else map_children(node, visit)

    changed: N = visit(root)
    return changed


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


def rewrite(node: N, change: Callable[[Any], Any], only: Kinds | None = None) -> N:
    """Apply `change` to every node, children first. Naming the `only` classes that it changes saves time."""
    wanted = _classes(only or Node)
    enters_expressions = not wanted.isdisjoint(_classes(Expr))
    skips = only not in (None, Expr, Stmt)

    def visit(inner: Node) -> Any:
        kind = type(inner)
        shape = _SHAPES[kind]
        if not shape.children:
            pass
        elif enters_expressions if shape.is_expression else not (skips and wanted.isdisjoint(_contents(inner).kinds)):
            inner = map_children(inner, visit)
        return change(inner) if kind in wanted else inner

    rewritten: N = visit(node)
    return rewritten


def rewrite_expressions(node: N, change: Callable[[Expr], Expr]) -> N:
    return rewrite(node, change, Expr)


def rewrite_statements(node: N, change: Callable[[Stmt], Stmt | Body]) -> N:
    return rewrite(node, change, Stmt)


def rewrite_module(module: Module, change: Callable[[Any], Any], only: Kinds | None = None) -> Module:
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
    return chain.from_iterable(map(walk_type, _mentioned(nodes).values()))


def types_below(*roots: Node) -> Iterator[Type]:
    """`types_in(walk(*roots))`, which is kept with each statement."""
    return chain.from_iterable(map(walk_type, _mentioned_below(roots).values()))


def _mentioned(nodes: Iterable[Node]) -> dict[int, Type]:
    return {id(type_ := getattr(node, name)): type_ for node in nodes for name in _SHAPES[type(node)].types}


def _mentioned_below(roots: Iterable[Node]) -> dict[int, Type]:
    found: dict[int, Type] = {}
    for root in roots:
        found |= _mentioned(_nodes((root,))) if isinstance(root, Expr) else _kept_types(root)
    return found


def _kept_types(root: Node) -> dict[int, Type]:
    if (kept := _contents(root)).types is None:
        kept.types = _mentioned((root,)) | _mentioned_below(children(root))
    return kept.types


def rewrite_type(type_: Type, change: Callable[[Type], Type]) -> Type:
    """Apply `change` to all that `walk_type` gives, innermost first."""
    if isinstance(type_, Pointer) and (inner := rewrite_type(type_.pointee, change)) is not type_.pointee:
        type_ = replace(type_, pointee=inner)
    elif isinstance(type_, Array) and (inner := rewrite_type(type_.element, change)) is not type_.element:
        type_ = replace(type_, element=inner)
    return change(type_)


def retype(module: Module, change: Callable[[Type], Type]) -> Module:
    """Apply `rewrite_type` to every type in the module, struct fields included."""

    def visit(node: N) -> N:
        shape = _SHAPES[type(node)]
        if not shape.is_expression and changed.keys().isdisjoint(_kept_types(node)):
            return node
        node = map_children(node, visit) if shape.children else node
        for name in shape.types:
            if new := changed.get(id(getattr(node, name))):
                node = _with(node, {name: new})
        return node

    structs = tuple(
        replace(struct, fields=tuple(replace(f, type=rewrite_type(f.type, change)) for f in struct.fields))
        for struct in module.structs
    )
    mentioned = _mentioned_below((*module.functions, *module.variables))
    changed = {key: new for key, old in mentioned.items() if (new := rewrite_type(old, change)) is not old}
    functions, variables = tuple(map(visit, module.functions)), tuple(map(visit, module.variables))
    return replace(module, structs=structs, functions=functions, variables=variables)
