"""Visiting and rebuilding nodes. A node's children are its fields that hold nodes, in the order declared."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from functools import cache
from itertools import chain, count
from operator import attrgetter
from types import UnionType
from typing import Any, TypeVar, get_args, overload

from transpile.core.frozen import tuple_getter
from transpile.ir.expressions import Expr, Expression, Node
from transpile.ir.statements import (
    Block,
    Body,
    Case,
    CompileTimeIf,
    DoWhile,
    For,
    Function,
    If,
    Module,
    Stmt,
    Switch,
    While,
)
from transpile.ir.types import Array, Pointer, Type

N = TypeVar("N", bound=Node)
Kinds = type | UnionType

_TYPE_FIELDS = ("type", "of", "computed_in", "returns")
_TYPES = 0
"""The key of a statement's types in its `found_`, where the others are sets of classes."""
# A field holds nodes if its annotation names one of these.
_NODE_ANNOTATION = re.compile(r"\b(Expr|Expression|Stmt|Statement|Body|Variable|Constant|Case)\b")


class _Shape:
    """Where one class of node keeps its children and types. Every pass runs on this, so it is worked out once."""

    __slots__ = ("bit", "get_children", "get_fields", "holders", "is_fixed", "positions", "types")

    def __init__(self, kind: type[Node]) -> None:
        annotations = {field.name: str(field.type) for field in fields(kind) if not field.kw_only}
        holding = {name: text for name, text in annotations.items() if _NODE_ANNOTATION.search(text)}
        self.bit = 1 << next(_numbers)
        """Stands for the class in a set of them."""
        self.positions = {name: position for position, name in enumerate(annotations)}
        self.get_fields = attrgetter(*annotations, "span")
        self.holders = tuple(self.positions[name] for name in holding)
        self.is_fixed = not any(text.startswith("tuple") or "None" in text for text in holding.values())
        """Whether each field that holds nodes holds just one."""
        self.get_children = tuple_getter(list(holding))
        self.types = tuple(name for name in _TYPE_FIELDS if name in annotations)


class _Shapes(dict[type, _Shape]):
    def __missing__(self, kind: type[Node]) -> _Shape:
        return self.setdefault(kind, _Shape(kind))


_numbers = count()
_SHAPES = _Shapes()
_BODIES = frozenset({Function, Block, If, CompileTimeIf, For, While, DoWhile, Switch, Case})
"""Those that keep what was found in them, since a pass leaves most of them as they are."""


@cache
def _classes(kinds: Kinds) -> frozenset[type]:
    """Those that `isinstance` accepts."""
    parts: Iterable[type] = get_args(kinds) or (kinds.__subclasses__() if isinstance(kinds, type) else ())
    return frozenset(chain.from_iterable(map(_classes, parts))) or frozenset({kinds})  # type: ignore[arg-type]


@cache
def _bits(kinds: Kinds) -> int:
    return sum(_SHAPES[kind].bit for kind in _classes(kinds))


def _with(node: N, name: str, value: Any) -> N:
    """`dataclasses.replace`, at a third of its cost."""
    shape = _SHAPES[type(node)]
    *values, span = shape.get_fields(node)
    values[shape.positions[name]] = value
    return type(node)(*values, span=span)


def _children(node: Node) -> tuple[Node, ...]:
    found: tuple[Any, ...] | None = node.children_
    if found is None:
        shape = _SHAPES[type(node)]
        found = shape.get_children(node)
        if not shape.is_fixed:
            held, found = found, ()
            for each in held:
                found += each if type(each) is tuple else () if each is None else (each,)
        node.children_ = found
    return found


def _with_children(node: N, new: list[Any]) -> N:
    """One for each old child. In a tuple, a child may have become a tuple, which is spliced in."""
    shape = _SHAPES[type(node)]
    *values, span = shape.get_fields(node)
    taken = 0
    for position in shape.holders:
        if type(old := values[position]) is tuple:
            items = new[taken : (taken := taken + len(old))]
            if tuple in map(type, items):
                items = [item for each in items for item in (each if type(each) is tuple else (each,))]
            values[position] = tuple(items)
        elif old is not None:
            values[position] = new[taken]
            taken += 1
    return type(node)(*values, span=span)


def _kinds(node: Node) -> int:
    """The bits of its class and of all below it. After this call, each of those has its `children_` and `kinds_`."""
    kinds: int | None = node.kinds_
    if kinds is None:
        shape = _SHAPES[type(node)]
        kinds = shape.bit
        if shape.holders:
            for child in _children(node):
                kinds |= child.kinds_ or _kinds(child)
        else:
            node.children_ = ()
        node.kinds_ = kinds
    return kinds


def children(node: Node) -> list[Node]:
    return [*(node.children_ or _children(node))]


def walk(*roots: Node) -> Iterator[Node]:
    """Every node, each before its children."""
    return iter(find(Node, *roots))


@overload
def find(kinds: type[N], *roots: Node) -> list[N]: ...
@overload
def find(kinds: UnionType, *roots: Node) -> list[Any]: ...
def find(kinds: Kinds, *roots: Node) -> list[Any]:
    """The nodes of `walk` that are of these classes. It enters no node that holds none."""
    wanted, classes = _bits(kinds), _classes(kinds)
    found: list[Node] = []
    for root in roots:
        if (root.kinds_ or _kinds(root)) & wanted:
            _gather(root, wanted, classes, found)
    return found


def _gather(node: Any, wanted: int, classes: frozenset[type], found: list[Node]) -> None:
    if type(node) in classes:
        found.append(node)
    if keeps := type(node) in _BODIES:
        if node.found_ is None:
            node.found_ = {}
        elif wanted in node.found_:
            found += node.found_[wanted]
            return
        start = len(found)
    for child in node.children_:
        if child.kinds_ & wanted:
            if child.children_:
                _gather(child, wanted, classes, found)
            else:
                found.append(child)
    if keeps:
        node.found_[wanted] = found[start:]


def contains(kinds: Kinds, *roots: Node) -> bool:
    """Whether `find` would find anything. It takes no walk."""
    wanted = _bits(kinds)
    for root in roots:  # noqa: SIM110 (a generator would double the time)
        if (root.kinds_ or _kinds(root)) & wanted:
            return True
    return False


def map_children(node: N, change: Callable[[Any], Any]) -> N:
    """Rebuild a node from `change(child)`. A child in a tuple may become a tuple, which is spliced in."""
    new, is_changed = [], False
    for child in node.children_ or _children(node):
        new.append(changed := change(child))
        if changed is not child:
            is_changed = True
    return _with_children(node, new) if is_changed else node


def map_expressions(root: N, change: Callable[[Any], Any], near: Kinds) -> N:
    """Apply `change` to each whole expression, but for those of statements that contain no node of the kinds `near`."""
    wanted = _bits(near)

    def visit(node: Node) -> Any:
        if isinstance(node, Expression):
            return change(node)
        return map_children(node, visit) if _kinds(node) & wanted else node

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
    wanted, classes = _bits(only or Node), _classes(only or Node)

    def visit(inner: Any) -> Any:
        new, is_changed = [], False
        for child in inner.children_:
            if child.kinds_ & wanted:
                changed = visit(child) if child.children_ else change(child)
                if changed is not child:
                    child, is_changed = changed, True
            new.append(child)
        if is_changed:
            inner = _with_children(inner, new)
        return change(inner) if type(inner) in classes else inner

    rewritten: N = visit(node) if _kinds(node) & wanted else node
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
        _note_types(root, found)
    return found


def _note_types(node: Node, found: dict[int, Type]) -> None:
    if not isinstance(node, Expression):
        found |= _kept_types(node)
        return
    for name in _SHAPES[type(node)].types:
        type_ = getattr(node, name)
        found[id(type_)] = type_
    for child in node.children_ or _children(node):
        _note_types(child, found)


def _kept_types(root: Node) -> dict[int, Type]:
    if root.found_ is None:
        root.found_ = {}
    kept: dict[int, Type] | None = root.found_.get(_TYPES)
    if kept is None:
        kept = root.found_[_TYPES] = _mentioned((root,)) | _mentioned_below(_children(root))
    return kept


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
        if not isinstance(node, Expression) and changed.keys().isdisjoint(_kept_types(node)):
            return node
        node = map_children(node, visit)
        for name in _SHAPES[type(node)].types:
            if new := changed.get(id(getattr(node, name))):
                node = _with(node, name, new)
        return node

    structs = tuple(
        replace(struct, fields=tuple(replace(f, type=rewrite_type(f.type, change)) for f in struct.fields))
        for struct in module.structs
    )
    mentioned = _mentioned_below((*module.functions, *module.variables))
    changed = {key: new for key, old in mentioned.items() if (new := rewrite_type(old, change)) is not old}
    functions, variables = tuple(map(visit, module.functions)), tuple(map(visit, module.variables))
    return replace(module, structs=structs, functions=functions, variables=variables)
