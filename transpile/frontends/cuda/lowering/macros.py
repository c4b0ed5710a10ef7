"""Recognises the expressions that are the whole expansion of an object-like macro, so that the port can name them.

An expression is a macro's expansion if their first and last operands are spelled in the same places. A `Constant`
always means its own value, so only the name is at stake here, never a result.
"""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from transpile.frontends.cuda.clang.text import Token
from transpile.frontends.cuda.clang.tree import Kind, Node, Tree
from transpile.frontends.cuda.clang.unit import Position
from transpile.frontends.cuda.lowering import syntax

_OPERATORS = (Kind.BINARY_OPERATOR, Kind.UNARY_OPERATOR, Kind.CONDITIONAL_OPERATOR, Kind.CSTYLE_CAST_EXPR)
_STANDARD = re.compile(r"(FLT|DBL|M|CUDART)_\w+|[A-Z\d_]+_(MAX|MIN|BIT)|INFINITY|NAN|HUGE_VALF?")


class Macro(NamedTuple):
    name: str
    definition: Node | None = None
    """None for one of the settings or of our headers."""


class Macros:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._unit = tree, tree.unit
        self._known: dict[tuple[int, int, bool], list[Macro]] = {}
        """By the places of an expression's ends, which the instances of a template share."""

    def expanding_to(self, node: Node) -> list[Macro]:
        """The macros that stand for this expression, the innermost first.

        Where a macro's text cannot be seen, as one of the settings' cannot, each part of it is reported as the whole.
        """
        if node.spelled == node.written or node.written != (last := _last_operand(node)).written:
            return []
        key = node.location.int_data, last.location.int_data, node is last
        if key not in self._known:
            self._known[key] = self._spelled_as(node, last)
        return self._known[key]

    def _spelled_as(self, node: Node, last: Node) -> list[Macro]:
        use = self._unit.macro_uses.get(node.written)
        used = self._tree.node(use).referenced if use else None
        if used in self._bodies and used and self._fits(used, node, last):
            return self._chain(used)
        alike = self._by_ends[node.spelled, last.spelled] if node is last or node.spelled != last.spelled else []
        originals = [found for found in alike if not self._alias_of(found) and self._fits(found, node, last)]
        if len(originals) == 1:
            return self._chain(originals[0])
        if used and used not in self._bodies and self._unit.text(use) == used.name:
            return [Macro(used.name)] if _STANDARD.fullmatch(used.name) or not used.written.file.name else []
        return [Macro(name)] if node is last and (name := _standard_name(node.spelled)) else []

    def _fits(self, definition: Node, node: Node, last: Node) -> bool:
        if inner := self._alias_of(definition):
            return self._fits(inner, node, last)
        body = self._bodies[definition]
        ends = self._end(definition, first=True), self._end(definition, first=False)
        single = _last_operand_token(body) is body[0]
        if single and ends[0] is None:
            return True
        matching = (end in (None, operand.spelled) for end, operand in zip(ends, (node, last), strict=True))
        return single == (node is last) and all(matching)

    def _chain(self, definition: Node) -> list[Macro]:
        body = self._bodies[definition]
        if inner := self._alias_of(definition):
            return [*self._chain(inner), Macro(definition.name, definition)]
        standard = [Macro(body[0].text)] if len(body) == 1 and _STANDARD.fullmatch(body[0].text) else []
        return [*standard, Macro(definition.name, definition)]

    @cached_property
    def _bodies(self) -> dict[Node, list[Token]]:
        """The replacement of each of the user's object-like macros, in order of definition."""
        bodies = {}
        for cursor in self._unit.macro_definitions:
            tokens = [token for token in self._unit.tokens(cursor) if token.kind != "comment"]
            if len(tokens) > 1 and not (tokens[1].text == "(" and tokens[1].start == tokens[0].end):
                bodies[self._tree.node(cursor)] = tokens[1:]
        return bodies

    @cached_property
    def _by_name(self) -> dict[str, Node]:
        """Less any that leads back to itself, as `#define size size` does."""
        found = {definition.name: definition for definition in self._bodies}

        def loops(name: str, seen: frozenset[str]) -> bool:
            ends = (self._bodies[found[name]][0], _last_operand_token(self._bodies[found[name]]))
            inner = {token.text for token in ends if token.text in found}
            return any(other in seen or loops(other, seen | {other}) for other in inner)

        return {name: definition for name, definition in found.items() if not loops(name, frozenset({name}))}

    @cached_property
    def _by_ends(self) -> dict[tuple[Position | None, Position | None], list[Node]]:
        found = defaultdict(list)
        for definition in self._bodies:
            found[self._end(definition, first=True), self._end(definition, first=False)].append(definition)
        return found

    @cached_property
    def _function_like(self) -> set[str]:
        definitions = map(self._tree.node, self._unit.macro_definitions)
        return {definition.name for definition in definitions if definition not in self._bodies}

    def _end(self, definition: Node, *, first: bool) -> Position | None:
        """Where the first or last operand of a full expansion is spelled, if the macros on the way can be seen."""
        body = self._bodies[definition]
        token = body[0] if first else _last_operand_token(body)
        if inner := self._by_name.get(token.text):
            return self._end(inner, first=first)
        settings = (define.partition("=")[0] for define in self._unit.options.defines)
        hidden = token.text in self._function_like or token.text in settings or _STANDARD.fullmatch(token.text)
        return None if hidden else Position(definition.written.file, token.start)

    def _alias_of(self, definition: Node) -> Node | None:
        only, *rest = self._bodies[definition]
        return None if rest else self._by_name.get(only.text)


def _standard_name(literal: Position) -> str | None:
    """The macro of our headers that is just this literal."""
    file, offset = literal
    if not file.ours or (index := file.token_index(offset)) < 2 or file.tokens[index].kind != "number":
        return None
    keyword, name, _, *after = file.tokens[index - 2 : index + 2]
    alone = all(token.kind == "comment" or file.line_of(token.start) > file.line_of(offset) for token in after)
    return name.text if keyword.text == "define" and alone and _STANDARD.fullmatch(name.text) else None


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
