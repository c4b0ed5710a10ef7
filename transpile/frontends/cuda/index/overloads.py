"""Narrows what a kernel reaches by name to the overloads and instances that clang chose.

So a broken namesake stops nothing, and nor does a broken instance of a helper that only other kernels call.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from transpile.frontends.cuda.clang import Cursor, CursorKind, libclang
from transpile.frontends.cuda.index.declarations import FUNCTIONS, Declaration
from transpile.frontends.cuda.index.reachable import COMPILE_TIME_WORDS, Graph, head_of

_REFERENCES = (CursorKind.OVERLOADED_DECL_REF, CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR)


class Overloads:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.outline = graph, graph.outline
        self.functions: dict[Declaration | None, list[Cursor]] = defaultdict(list)
        """Those at each declaration, with the instances of templates."""
        self._named: dict[Cursor, list[Cursor]] = {}
        self._declarations: dict[Cursor, set[Declaration]] = defaultdict(set)
        methods = (cursor for each in self.outline if each.owner and each.is_function for cursor in each.cursors)
        for cursor in dict.fromkeys((*self.outline.functions, *methods)):
            declaration = self.outline.at(self.outline.unit.position(cursor.location))
            self.functions[declaration].append(cursor)
            self._declarations[cursor.canonical].update([declaration] if declaration else [])
        self._optional = {declaration for declaration in graph.device_side if self._is_only_called_openly(declaration)}

    def reach(
        self, roots: Sequence[Declaration], names: Collection[str], avoiding: set[Declaration], instance: Cursor | None
    ) -> tuple[list[Declaration], set[Cursor]]:
        """Also gives the functions that may run. The first root is the kernel, of which `instance` is one."""
        unused = {declaration for declaration in self._optional if declaration.names.isdisjoint(names)}
        by_instance = unused | ({roots[0]} if instance else set())
        running: set[Cursor] = {instance} if instance else set()
        while True:
            reached = self.graph.reach(roots, names, avoiding | unused)
            whole = (each for each in reached if each not in by_instance)
            self._follow(running, (cursor for each in whole for cursor in (*each.cursors, *self.functions[each])))
            called = {each for function in running for each in self._declarations_of(function)}
            called |= self._needed_to_compile(called, [each for each in reached if each in by_instance])
            if unused.isdisjoint(called):
                return reached, running
            unused -= called

    def fails_alone(self, declaration: Declaration) -> bool:
        """Whether an error in one instance of this function leaves every call of it in the tree.

        Clang needs the body at once to deduce a result, and passes over a failed instance for another overload.
        """
        rivals = (each for each in self.graph.device_side if each.is_function and each.names & declaration.names)
        is_deduced = "auto" in self.graph.expanded(head_of(declaration))
        templates = {cursor.canonical for each in rivals for cursor in each.cursors}
        return declaration in self._optional and not is_deduced and len(templates) == 1

    def _follow(self, running: set[Cursor], more: Iterator[Cursor]) -> None:
        pending = [*running, *more]
        seen = set(pending)
        for function in pending:
            pending += (fresh := [each for each in self._functions_named_in(function) if each not in seen])
            seen.update(fresh)
        running |= seen

    def _needed_to_compile(self, called: set[Declaration], reached: list[Declaration]) -> set[Declaration]:
        """A template's text may name a function in a branch that these instances discard."""
        names = {name for declaration in called for name in declaration.names}
        named = (each for one in reached for cursor in one.cursors for each in self._functions_named_in(cursor))
        return {each for function in named for each in self._declarations_of(function) if names.isdisjoint(each.names)}

    def _declarations_of(self, function: Cursor) -> set[Declaration]:
        related = filter(None, (function, function.specialized_template))
        return {each for cursor in related for each in self._declarations.get(cursor.canonical, ())}

    def _is_only_called_openly(self, declaration: Declaration) -> bool:
        """Whether the tree shows every use. It does not for one that clang rejected, or calls behind the scenes."""
        cursors, head = declaration.cursors, head_of(declaration)
        if not declaration.is_function or self.graph.expanded(head) & COMPILE_TIME_WORDS:
            return False
        last_line = declaration.file.line_of(head[-1].start if head else declaration.start)
        if any(fault.code == "E0111" or fault.span.line < last_line for fault in declaration.faults):
            return False
        # A method that the language or the device library calls goes by its class's name.
        is_named = not declaration.owner or f".{cursors[0].spelling}" in declaration.names
        is_plain = all(c.spelling.isidentifier() and c.spelling not in ("begin", "end", "get") for c in cursors)
        return is_named and is_plain and not any(c.is_virtual_method() or libclang.is_invalid(c) for c in cursors)

    def _functions_named_in(self, root: Cursor) -> list[Cursor]:
        if root not in self._named:
            found = (each.get_definition() or each for each in _functions_named_in(root))
            self._named[root] = list(dict.fromkeys(found))
        return self._named[root]


def _functions_named_in(root: Cursor) -> Iterator[Cursor]:
    for cursor in libclang.descendants_of_kind(root, *_REFERENCES):
        if cursor.kind == CursorKind.OVERLOADED_DECL_REF:
            yield from libclang.overloads(cursor)
        elif (target := cursor.referenced) is not None and target.kind in FUNCTIONS:
            yield target
