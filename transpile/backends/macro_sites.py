"""Finds the nodes that a use of a macro has become, by their spans.

A node from the macro's own text has the span of the use's name, and one from an argument has its place in that.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.ir.constants import value_of

Place = tuple[str, int, int]
_LINE = attrgetter("span.file", "span.line")
_STATEMENT_WORDS = frozenset({";", "for", "if", "while", "do", "return"})
_OPERATORS = {ir.AddressOf: ("&",), ir.Step: ("++", "--")}
"""These have the span of their operand, so they are the macro's only if its text has them."""


class Extent(NamedTuple):
    first: Place
    last: Place

    def within(self, first: Span, last: Span) -> bool:
        return _place(first) <= self.first and self.last <= _place(last)


class Site(NamedTuple):
    macro: ir.Macro
    use: ir.MacroUse
    kind: Literal["expression", "statements", "loop head"]
    length: int = 1
    """How many statements it is."""


class Sites:
    """Of one function. A use that the passes have torn into several parts has no site."""

    def __init__(self, uses: dict[tuple[str, int], list[Site]], function: ir.Function) -> None:
        self._uses, self._parameters = uses, {param.span for param in function.params}
        self._extents: dict[int, Extent | None] = {}
        self._parts: dict[tuple[ir.MacroUse, int], list[tuple[ir.Node, Site]]] = defaultdict(list)
        if self._touches_a_use(function):
            self._search(function, (), 0)
        self.starting_at = {id(parts[0][0]): parts[0][1] for parts in self._parts.values() if len(parts) == 1}

    def argument_of(self, node: ir.Node, use: ir.MacroUse) -> int | None:
        """The position of the argument that all of a node comes from."""
        extent = self._extents.get(id(node))
        return next((n for n, (first, last) in enumerate(use.arguments) if extent and extent.within(first, last)), None)

    def _touches_a_use(self, code: ir.Node) -> bool:
        return not self._uses.keys().isdisjoint(map(_LINE, ir.walk(code)))

    def _extent(self, *nodes: ir.Node) -> Extent | None:
        for node in nodes:
            if id(node) not in self._extents:
                inner = None if isinstance(node, ir.Constant) else self._extent(*ir.children(node))
                # The pointer that stands for a reference has the span of its declaration.
                is_placed = node.span.file and not (isinstance(node, ir.Local) and node.span in self._parameters)
                own = Extent(_place(node.span), _place(node.span)) if is_placed else None
                self._extents[id(node)] = _union((own, inner))
        return _union(self._extents[id(node)] for node in nodes)

    def _search(self, parent: ir.Node, entered: tuple[ir.MacroUse, ...], copy: int) -> None:
        """`copy` tells apart the copies of an argument, in each of which the uses inside it have a site."""
        run: list[tuple[ir.Node, Site]] = []
        for node in () if isinstance(parent, ir.Constant) else ir.children(parent):
            is_copy = bool(entered) and self.argument_of(node, entered[-1]) is not None
            around, own_copy = ((), id(node)) if is_copy else (entered, copy)
            if not (site := None if around else self._site(node)):
                run = []
                if around or isinstance(node, ir.Expr) or self._touches_a_use(node):
                    self._search(node, around, own_copy)
                continue
            parts = self._parts[site.use, own_copy]
            if site.kind == "statements" and run is parts:
                parts[-1] = parts[-1][0], site._replace(length=parts[-1][1].length + 1)
            else:
                parts.append((node, site))
            run = parts
            self._search(node, () if site.kind == "loop head" else (site.use,), own_copy)

    def _site(self, node: ir.Node) -> Site | None:
        if node.span.file and _LINE(node) not in self._uses:
            return None
        head = (*node.init, *filter(None, (node.condition, node.step))) if isinstance(node, ir.For) else ()
        if not (extent := self._extent(node)):
            return None
        for site in self._uses.get(extent.first[:2], ()):
            covered = self._extent(*head) if site.kind == "loop head" else extent
            inside = covered and covered.within(site.use.start, site.use.end)
            if inside and self.argument_of(node, site.use) is None and _can_be(site, node):
                return site
        return None


def uses_by_line(macros: Sequence[ir.Macro]) -> dict[tuple[str, int], list[Site]]:
    """On each line, outer uses come before those in their arguments."""
    found = defaultdict(list)
    sites = (Site(macro, use, _kind(macro.text)) for macro in macros for use in macro.uses)
    for site in sorted(sites, key=lambda site: site.use.start):
        for line in range(site.use.start.line, site.use.end.line + 1):
            found[site.use.start.file, line].append(site)
    return dict(found)


def _kind(text: tuple[str, ...]) -> Literal["expression", "statements", "loop head"]:
    if text[0] == "for" and text.count(";") == 2 and "{" not in text and text[-1] == ")":
        return "loop head"
    return "expression" if _STATEMENT_WORDS.isdisjoint(text) else "statements"


def _can_be(site: Site, node: ir.Node) -> bool:
    if site.kind != "expression":
        return isinstance(node, ir.Stmt if site.kind == "statements" else ir.For)
    if not isinstance(node, ir.Expr) or isinstance(node, ir.Decay) or (isinstance(node, ir.Convert) and node.implicit):
        return False
    if site.macro.params is None and (isinstance(node, ir.Constant) or value_of(node) is not None):
        return False  # It is a constant, and has its name already.
    return any(sign in site.macro.text for sign in _OPERATORS.get(type(node), site.macro.text))


def _place(span: Span) -> Place:
    return span.file, span.line, span.column


def _union(extents: Iterable[Extent | None]) -> Extent | None:
    known = [extent for extent in extents if extent]
    return Extent(min(each.first for each in known), max(each.last for each in known)) if known else None
