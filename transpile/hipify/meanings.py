"""All that a piece of text stands for, in each instance of its template and each time that a macro repeats it.

An edit changes every one of them, so it must be right for every one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from transpile.frontends.cuda.syntax import (
    FUNCTIONS,
    Cursor,
    CursorKind,
    Extent,
    KernelIndex,
    Position,
    TypeKind,
    is_device_code,
    libclang,
)
from transpile.hipify.arguments import operand_extent, spelled_end

_TEMPLATES = (CursorKind.FUNCTION_TEMPLATE, CursorKind.CLASS_TEMPLATE, CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION)
_REPORTS = ("printf", "__assert_fail", "__assertfail")


class Use(NamedTuple):
    expression: Cursor
    """With the conversions that the compiler adds."""
    parent: Cursor
    is_generic: bool
    """Whether it is in a template as written, where types are still open."""


class _Part(NamedTuple):
    """Code that is yet to be visited."""

    cursor: Cursor
    is_generic: bool
    enclosing: tuple[Position, ...]
    """Where the widest expression around it starts."""
    extent: Extent | None
    """The text that holds all of it, if that is known."""


class Meanings:
    def __init__(self, kernel_index: KernelIndex) -> None:
        self.graph, self.unit = kernel_index.graph, kernel_index.unit
        self._uses: dict[Position, list[Use]] = defaultdict(list)
        self._unvisited = [_Part(top, False, (), None) for top in self.unit.declarations]

    def allow(self, extent: Extent, fits: Callable[[Use], bool]) -> bool:
        """Whether this text is a whole expression wherever it is used, and each use fits an edit."""
        copies: dict[int, list[Use | None]] = defaultdict(list)
        for use in self._outermost(Position(extent.file, extent.start)):
            copy = use.expression.extent.start.int_data
            if (whole := self._narrowed(use, extent)) or not use.is_generic:
                copies[copy].append(whole)
        for uses in copies.values():
            instances = [use for use in uses if not (use and use.is_generic)]
            if not all(use and fits(use) and not self.is_quoted(use.expression, extent) for use in instances or uses):
                return False
        return True

    def is_quoted(self, expression: Cursor, extent: Extent) -> bool:
        """Whether `#` makes a string of this text that device code computes with. A message may quote the port."""
        place = self.unit.position(expression.extent.start)
        use = self.unit.macro_uses.get(place)
        if use is None or "#" not in self.graph.expanded(self.unit.tokens(use)):
            return False
        text = "".join(extent.file.text(extent.start, extent.end).split())
        return any(text in "".join(string.spelling.split()) for string in self._strings[place])

    def _narrowed(self, use: Use, extent: Extent) -> Use | None:
        """Of the expressions that start where this one does, the widest that is the text."""
        expression, start = use.expression, use.expression.extent.start
        if operand_extent(self.unit, expression) == extent:
            return use
        if (*self.unit.spelling_position(start), spelled_end(self.unit, expression).offset) == extent:
            return use
        is_generic = use.is_generic or _is_open(expression)
        for child in libclang.children(expression):
            if child.kind.is_expression() and child.extent.start == start:
                return self._narrowed(Use(child, expression, is_generic or _is_open(child)), extent)
        return None

    def _outermost(self, place: Position) -> list[Use]:
        """The widest expressions that start with the token at a place, or with the macro that is used there.

        Only the code around the place is visited, unless that is a macro's definition, which any code may use.
        """
        file, offset = place
        is_in_macro = bool(file.directives_between(offset, offset + 1))
        waiting, self._unvisited = self._unvisited, []
        while waiting:
            part = waiting.pop()
            extent = part.extent
            if extent is None or is_in_macro or (extent.file is file and extent.start <= offset <= extent.end):
                waiting += self._visit(part)
            else:
                self._unvisited.append(part)
        return self._uses[place]

    def _visit(self, part: _Part) -> Iterator[_Part]:
        """Notes the children that are widest expressions, and gives all children."""
        parent = part.cursor
        is_generic = part.is_generic or parent.kind in _TEMPLATES or _is_open(parent)
        in_expression = parent.kind.is_expression()
        for child in libclang.children(parent):
            start, places = child.extent.start, part.enclosing
            if child.kind.is_expression() and not (in_expression and parent.extent.start == start):
                use = Use(child, parent, is_generic or _is_open(child))
                places = (self.unit.position(start),)
                for place in {self.unit.spelling_position(start), *(() if places == part.enclosing else places)}:
                    self._uses[place].append(use)
            yield _Part(child, is_generic, places, None if in_expression else self._bounds(child))

    def _bounds(self, code: Cursor) -> Extent | None:
        file, start, end = extent = self.unit.extent(code)
        has_includes = any(each.name == "include" for each in file.directives_between(start, end))
        return None if has_includes or not file.name else extent

    @cached_property
    def _strings(self) -> dict[Position, list[Cursor]]:
        found = defaultdict(list)
        for string in (string for top in self.unit.declarations for string in _computed_strings(top)):
            found[self.unit.position(string.location)].append(string)
        return found


def _is_open(cursor: Cursor) -> bool:
    """A generic lambda is a template too, which only the types in it show."""
    if not (cursor.kind.is_expression() or cursor.kind == CursorKind.VAR_DECL):
        return False
    type_ = cursor.type.get_canonical()
    return type_.kind == TypeKind.DEPENDENT or str(type_.spelling).removeprefix("const ").startswith("type-parameter-")


def _computed_strings(cursor: Cursor) -> Iterator[Cursor]:
    kind = cursor.kind
    if kind == CursorKind.STRING_LITERAL:
        yield cursor
    elif kind not in FUNCTIONS or is_device_code(cursor):
        is_message = kind == CursorKind.STATIC_ASSERT or (kind == CursorKind.CALL_EXPR and cursor.spelling in _REPORTS)
        for child in libclang.children(cursor):
            if not (is_message and child.type.get_canonical().kind in (TypeKind.POINTER, TypeKind.CONSTANTARRAY)):
                yield from _computed_strings(child)
