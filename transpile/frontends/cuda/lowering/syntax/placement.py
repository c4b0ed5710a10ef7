"""The parts of a `new` expression. libclang lists its place, array size and initialiser without telling them apart."""

from typing import NamedTuple

from transpile.frontends.cuda.clang.text import Token, closing_index, split_at
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.clang.unit import Position


class Placement(NamedTuple):
    address: Node
    initialiser: Node | None
    """For a class, this is there even if the source writes none."""
    is_default: bool
    """Whether it is surely `new (p) T`, which unlike `T()` zeroes nothing."""


def placement(node: Node) -> Placement | None:
    """None unless it is the standard `new (pointer)`, of one object."""
    file, offset = node.spelled
    tokens, start = file.tokens, file.token_index(offset)
    is_global = tokens[start].text == "::"
    end = _past_one_argument(tokens, start + is_global + 1)
    stop = _past_type(tokens, end) if end else None
    if stop is None or tokens[stop].text == "[" or not node.operands:
        return None
    (address, *others), type_ = node.operands, node.type.pointee
    if not is_void_pointer(address.type) or (not is_global and _has_own_new(type_)):
        return None
    init = others[-1] if others and others[-1].type.plain is type_.plain else None
    looks_default = tokens[stop].text not in ("(", "{")
    if type_.is_class and init:
        is_bare = init.kind is Kind.CALL_EXPR and not init.arguments and node.spelled == node.written
        hides = any(Position(file, token.start) in node.tree.unit.macro_uses for token in tokens[end:stop])
        return Placement(address, init, looks_default and is_bare and not hides)
    # Where the text and the tree disagree, a macro or a typedef hides an initialiser or an array's size.
    return None if type_.is_class or looks_default != (init is None) else Placement(address, init, looks_default)


def is_void_pointer(type_: CType) -> bool:
    return type_.kind is TypeKind.POINTER and type_.pointee.kind is TypeKind.VOID


def _past_one_argument(tokens: list[Token], index: int) -> int | None:
    if index >= len(tokens) or tokens[index].text != "(" or not (end := closing_index(tokens, index)):
        return None
    return end + 1 if len(split_at(tokens[index + 1 : end], ",", "...")) == 1 else None


def _past_type(tokens: list[Token], start: int) -> int | None:
    """The index of the token that follows a type, or None if no type starts here."""
    index = start
    while index < len(tokens):
        token = tokens[index]
        if token.text == "<" or (token.text == "(" and tokens[index - 1].text == "decltype"):
            index = closing_index(tokens, index) or len(tokens)
        elif token.kind not in ("name", "comment") and token.text not in ("::", "*"):
            return index if index > start else None
        index += 1
    return None


def _has_own_new(type_: CType) -> bool:
    declared = (*type_.methods, *type_.declaration.children) if type_.is_class else ()
    return any(each.name == "operator new" for each in declared) or any(_has_own_new(b.type) for b in type_.bases)
