"""A Metal text as clang parsed it, and the address spaces of its types."""

import re
from collections.abc import Iterator

from clang.cindex import Cursor, CursorKind, TranslationUnit, Type, TypeKind

FUNCTIONS = {CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE, CursorKind.CXX_METHOD, CursorKind.CONSTRUCTOR}
FUNCTIONS |= {CursorKind.CONVERSION_FUNCTION}
INDIRECT = (TypeKind.POINTER, TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)
SPACE_WORDS = re.compile(r"\s*(?:__attribute__\(\(address_space\(1\)\)\)|__global|__local|__private|__generic)\s*")
_SPACES = {"address_space(1)": "device", "__global": "constant", "__local": "threadgroup", "__private": "thread"}

Fault = tuple[Cursor, str]


class Tree:
    def __init__(self, unit: TranslationUnit, data: bytes) -> None:
        self.data = data
        top = [cursor for cursor in unit.cursor.get_children() if not cursor.location.is_in_system_header]
        self.cursors = [cursor for root in top if self.is_users(root) for cursor in root.walk_preorder()]
        """All of the text's own, parents first."""

    def of_kind(self, *kinds: CursorKind) -> Iterator[Cursor]:
        return (cursor for cursor in self.cursors if cursor.kind in kinds)

    def is_users(self, cursor: Cursor) -> bool:
        return cursor.location.file is not None and cursor.location.file.name == cursor.translation_unit.spelling

    def text(self, cursor: Cursor) -> str:
        return self.data[cursor.extent.start.offset : cursor.extent.end.offset].decode(errors="replace")


def space_of(type_: Type) -> str:
    """The address space of an object of this type, or nothing if it has none."""
    spelling = type_.get_canonical().spelling
    while (plain := re.sub(r"<[^<>]*>", "", spelling)) != spelling:
        spelling = plain
    outermost = re.split(r"[*&]", spelling)[-1]
    return next((space for word, space in _SPACES.items() if word in outermost), "")


def attributes_of(cursor: Cursor) -> dict[str, str]:
    """Metal's attributes of a declaration, with their arguments."""
    texts = (child.spelling for child in cursor.get_children() if child.kind == CursorKind.ANNOTATE_ATTR)
    return {name: argument for name, _, argument in (text.partition(" ") for text in texts)}


def is_kernel(cursor: Cursor) -> bool:
    return cursor.kind == CursorKind.FUNCTION_DECL and "kernel" in attributes_of(cursor)


def unwrapped(expression: Cursor) -> Cursor:
    """Without the conversions and parentheses around it."""
    while expression.kind in (CursorKind.UNEXPOSED_EXPR, CursorKind.PAREN_EXPR):
        if len(children := list(expression.get_children())) != 1:
            break
        expression = children[0]
    return expression
