"""Narrows what a kernel reaches by name to the overloads that clang chose, so that a broken namesake stops nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from transpile.frontends.cuda.clang import Cursor, CursorKind, libclang
from transpile.frontends.cuda.index.declarations import FUNCTIONS, Declaration
from transpile.frontends.cuda.index.reachable import COMPILE_TIME_WORDS, Graph, head_of


class Overloads:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.outline = graph, graph.outline
        self._called: dict[Declaration, set[Declaration]] = {}
        self._functions: dict[Declaration | None, list[Cursor]] = defaultdict(list)
        self._declarations: dict[Cursor, set[Declaration]] = defaultdict(set)
        for cursor in self.outline.functions:
            declaration = self.outline.at(self.outline.unit.position(cursor.location))
            self._functions[declaration].append(cursor)
            self._declarations[cursor.canonical].update([declaration] if declaration else [])
        self._optional = {declaration for declaration in graph.device_side if self._is_only_called_openly(declaration)}

    def reach(
        self, roots: Sequence[Declaration], names: Collection[str], avoiding: set[Declaration]
    ) -> list[Declaration]:
        unused = {declaration for declaration in self._optional if declaration.names.isdisjoint(names)}
        while True:
            reached = self.graph.reach(roots, names, avoiding | unused)
            called = unused & {callee for declaration in reached for callee in self._callees(declaration)}
            if not called:
                return reached
            unused -= called

    def _is_only_called_openly(self, declaration: Declaration) -> bool:
        """Whether the tree shows every use. It does not for one that clang rejected, or calls behind the scenes."""
        cursors, head = declaration.cursors, head_of(declaration)
        if not declaration.is_function or declaration.owner or self.graph.expanded(head) & COMPILE_TIME_WORDS:
            return False
        last_line = declaration.file.line_of(head[-1].start if head else declaration.start)
        if any(fault.code == "E0111" or fault.span.line < last_line for fault in declaration.faults):
            return False
        is_plain = all(c.spelling.isidentifier() and c.spelling not in ("begin", "end", "get") for c in cursors)
        return is_plain and not any(map(libclang.is_invalid, cursors))

    def _callees(self, declaration: Declaration) -> set[Declaration]:
        if declaration not in self._called:
            roots = (*declaration.cursors, *self._functions.get(declaration, ()))
            functions = (function for root in dict.fromkeys(roots) for function in _functions_named_in(root))
            self._called[declaration] = {
                d for function in functions for d in self._declarations.get(function.canonical, ())
            }
        return self._called[declaration]


def _functions_named_in(root: Cursor) -> Iterator[Cursor]:
    for cursor in libclang.descendants_of_kind(root, CursorKind.OVERLOADED_DECL_REF, CursorKind.DECL_REF_EXPR):
        if cursor.kind == CursorKind.OVERLOADED_DECL_REF:
            yield from libclang.overloads(cursor)
        elif (target := cursor.referenced) is not None and target.kind in FUNCTIONS:
            yield target
            if (template := target.specialized_template) is not None:
                yield template
