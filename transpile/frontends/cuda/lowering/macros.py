"""Recognises the expressions that are the whole expansion of an object-like macro, so that the port can name them.

A `Constant` always means its own value, so only the name is at stake here, never a result.
"""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from transpile.frontends.cuda.lowering import syntax
from transpile.frontends.cuda.lowering.tree import Kind, Node, Tree
from transpile.frontends.cuda.text import Token
from transpile.frontends.cuda.unit import Position

_OPERATORS = (Kind.BINARY_OPERATOR, Kind.UNARY_OPERATOR, Kind.CONDITIONAL_OPERATOR, Kind.CSTYLE_CAST_EXPR)
_STANDARD = re.compile(r"(FLT|DBL|M|CUDART)_\w+|\w+_(MAX|MIN|BIT)|INFINITY|NAN|HUGE_VALF?")


class Macro(NamedTuple):
    name: str
    definition: Node | None
    """None for one of the settings or of our headers."""


class Macros:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._unit = tree, tree.unit

    def expanding_to(self, node: Node) -> list[Macro]:
        """The macros that stand for exactly this expression, the innermost first."""
        last = _last_operand(node)
        if node.spelled == node.written or node.written != last.written:
            return []
        use = self._unit.macro_uses.get(node.written)
        used = self._tree.node(use).referenced if use else None
        composite = node is not last
        candidates = [] if composite and node.spelled == last.spelled else self._by_ends[node.spelled, last.spelled]
        originals = [definition for definition in candidates if not self._alias_of(definition)]
        chain = []
        definition = used if used in candidates else originals[0] if len(originals) == 1 else None
        while definition:
            chain.append(Macro(definition.name, definition))
            definition = self._alias_of(definition)
        if chain or not used or used in self._bodies or self._unit.text(use) != used.name:
            return chain[::-1]
        return [Macro(used.name, None)] if _STANDARD.fullmatch(used.name) or not used.written.file.name else []

    @cached_property
    def _bodies(self) -> dict[Node, list[Token]]:
        """The replacement of each of the user's object-like macros."""
        bodies = {}
        for cursor in self._unit.macro_definitions:
            tokens = [token for token in self._unit.tokens(cursor) if token.kind != "comment"]
            if len(tokens) > 1 and not (tokens[1].text == "(" and tokens[1].start == tokens[0].end):
                bodies[self._tree.node(cursor)] = tokens[1:]
        return bodies

    @cached_property
    def _by_name(self) -> dict[str, Node]:
        return {definition.name: definition for definition in self._bodies}

    @cached_property
    def _by_ends(self) -> dict[tuple[Position, Position], list[Node]]:
        """Macros by where the first and last operands of their full expansion are spelled."""
        found = defaultdict(list)
        for definition in self._bodies:
            found[self._end(definition, first=True), self._end(definition, first=False)].append(definition)
        return found

    def _end(self, definition: Node, *, first: bool, within: frozenset[Node] = frozenset()) -> Position:
        body = self._bodies[definition]
        token = body[0] if first else _last_operand_token(body)
        if (inner := self._by_name.get(token.text)) and inner not in within:
            return self._end(inner, first=first, within=within | {definition})
        return Position(definition.written.file, token.start)

    def _alias_of(self, definition: Node) -> Node | None:
        only, *rest = self._bodies[definition]
        inner = None if rest else self._by_name.get(only.text)
        return inner if inner is not definition else None


def _last_operand(node: Node) -> Node:
    while inner := node.operands[-1] if node.kind in _OPERATORS else syntax.implicit_operand(node):
        node = inner
    return node


def _last_operand_token(body: list[Token]) -> Token:
    """Where the last literal, name, parenthesis or `sizeof(...)` starts."""
    depth = 0
    for position in reversed(range(len(body))):
        depth += (body[position].text == ")") - (body[position].text == "(")
        if not depth:
            called = body[position].text == "(" and position and body[position - 1].kind == "name"
            return body[position - 1 if called else position]
    return body[-1]
