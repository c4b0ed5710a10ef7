"""Where the user's macros stand for code or for a type, so that a port can keep them. Only text is at stake."""

import re
from bisect import bisect_left
from dataclasses import replace
from functools import cached_property

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.text import SourceFile, Token
from transpile.frontends.cuda.clang.tree import Kind, Node, Tree
from transpile.frontends.cuda.clang.unit import Position
from transpile.frontends.cuda.lowering import syntax
from transpile.frontends.cuda.lowering.comments import Comments

_TYPE_WORD = re.compile(r"(un)?signed|u?(char|short|int|long|longlong|float|double)[1-4]?|(u?int\d+|size)_t")
_OWN_NODES: dict[Kind, tuple[type, ...]] = {
    Kind.BINARY_OPERATOR: (ir.Binary, ir.Assign, ir.Sequence),
    Kind.COMPOUND_ASSIGNMENT_OPERATOR: (ir.Update,),
    Kind.UNARY_OPERATOR: (ir.Unary, ir.Step, ir.Deref, ir.AddressOf),
    Kind.CONDITIONAL_OPERATOR: (ir.Select,),
    Kind.ARRAY_SUBSCRIPT_EXPR: (ir.Index,),
    Kind.MEMBER_REF_EXPR: (ir.Member,),
}
"""What each kind of expression becomes, unless it folds into one of its operands."""
_CONVERSIONS = (ir.Convert, ir.PointerCast, ir.Builtin, ir.Call)


class MacroUses:
    def __init__(self, tree: Tree, comments: Comments) -> None:
        self._tree, self._unit, self._comments = tree, tree.unit, comments
        self._uses: dict[Node, list[ir.MacroUse]] = {}
        self._searched: set[Position] = set()
        self._lines: set[tuple[str, int]] = set()

    def search(self, body: Node) -> None:
        """Notes the uses in a function, before it is lowered."""
        if body.is_ours or body.written in self._searched or not self._unit.macro_uses:
            return
        self._searched.add(body.written)
        file, start, end = self._unit.extent(body.cursor)
        offsets = self._offsets.get(file, [])
        for offset in offsets[bisect_left(offsets, start) : bisect_left(offsets, end)]:
            definition = self._tree.node(self._unit.macro_uses[Position(file, offset)]).referenced
            if not definition or not (parsed := self._definition(definition)):
                continue
            use = _use(file, offset, has_arguments=parsed[0] is not None)
            if use and len(use.arguments) == len(parsed[0] or ()) and use not in self._uses.get(definition, ()):
                self._uses.setdefault(definition, []).append(use)
                self._lines.update((file.name, line) for line in range(use.start.line, use.end.line + 1))

    def located(self, node: Node, value: ir.Expr) -> ir.Expr:
        """Most nodes have the span of an operand. Near a macro each needs its own, to tell on which side it is."""
        if self._lines and (value.span.file, value.span.line) in self._lines and not node.is_ours:
            converts = node.kind in syntax.CASTS and syntax.bare(node.operands[-1]).type.plain is not node.type.plain
            if isinstance(value, _CONVERSIONS if converts else _OWN_NODES.get(node.kind, ())):
                return replace(value, span=node.span)
        return value

    def macros(self) -> tuple[ir.Macro, ...]:
        found = []
        for definition, uses in self._uses.items():
            params, text = self._definition(definition) or (None, ())
            comment = self._comments.of(definition)
            found.append(ir.Macro(definition.name, params, text, tuple(uses), comment, definition.span))
        return tuple(found)

    def type_name(self, declaration: Node) -> str:
        """The macro by which a declaration or a cast gives its type, as in `#define REAL float`."""
        if not self._type_macros or declaration.is_ours:
            return ""
        file, offset = declaration.spelled
        index = file.token_index(offset)
        if declaration.is_expression:
            tokens = file.tokens[index : index + 4]
            end = next((position for position, token in enumerate(tokens) if token.text in (")", ">")), 1)
            return next((token.text for token in tokens[:end] if token.text in self._type_macros), "")
        start = self._unit.extent(declaration.cursor).start if declaration.spelled == declaration.written else offset
        before = file.tokens[min(file.token_index(start), max(index - 1, 0)) : index]
        if before and before[-1].text == ",":  # The second name of `REAL a, b;`.
            before = file.tokens_between(file.line_starts[file.line_of(offset) - 1], offset)[:2]
        words = [token.text for token in before]
        return next((word for word in words if word in self._type_macros), "") if "<" not in words else ""

    @cached_property
    def _offsets(self) -> dict[SourceFile, list[int]]:
        found: dict[SourceFile, list[int]] = {}
        for file, offset in self._unit.macro_uses:
            found.setdefault(file, []).append(offset)
        return {file: sorted(offsets) for file, offsets in found.items()}

    @cached_property
    def _definitions(self) -> dict[Node, list[Token]]:
        return {self._tree.node(cursor): self._unit.tokens(cursor) for cursor in self._unit.macro_definitions}

    @cached_property
    def _type_macros(self) -> set[str]:
        names: set[str] = set()
        given = (define.replace("=", " ", 1).split() for define in self._unit.options.defines)
        written = ([token.text for token in tokens if token.kind != "comment"] for tokens in self._definitions.values())
        for name, *words in filter(None, (*given, *written)):
            if words and all(word in names or _TYPE_WORD.fullmatch(word) for word in words):
                names.add(name)
        return names

    def _definition(self, definition: Node) -> tuple[tuple[str, ...] | None, tuple[str, ...]] | None:
        """Its parameters, if it is function-like, and its text. None unless it is the user's, and more than a word."""
        tokens = [token for token in self._definitions.get(definition, ()) if token.kind != "comment"]
        words = tuple(token.text for token in tokens[1:])
        if len(words) < 2 or "..." in words or not all(word.isascii() for word in words):
            return None
        if words[0] != "(" or tokens[1].start != tokens[0].end:
            return None, words
        end = words.index(")")
        return (words[1:end:2], words[end + 1 :]) if words[end + 1 :] else None


def _use(file: SourceFile, offset: int, has_arguments: bool) -> ir.MacroUse | None:
    start = file.span(offset)
    if not has_arguments:
        return ir.MacroUse(start, start)
    arguments: list[list[Span]] = [[]]
    depth = 0
    for index in range(file.token_index(offset) + 1, len(file.tokens)):
        token = file.tokens[index]
        depth += (token.text == "(") - (token.text == ")")
        if token.kind == "comment" or (token.text, depth) == ("(", 1):
            continue
        if not depth:
            ranges = tuple((spans[0], spans[-1]) for spans in arguments if spans)
            return ir.MacroUse(start, file.span(token.start), ranges) if token.text == ")" else None
        if (token.text, depth) == (",", 1):
            arguments.append([])
        else:
            arguments[-1].append(file.span(token.start))
    return None
