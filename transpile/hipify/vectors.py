"""Which types are vectors that HIP defines as classes, where CUDA has plain structs."""

import re
from collections.abc import Iterator

from transpile.frontends.cuda.syntax import Cursor, CursorKind, Type, TypeKind, libclang

VECTOR = re.compile(
    r"(u?(char|short|int)|float)[1-4]|(u?long(long)?|double)[1-3]|cu(Float|Double|fft|fftDouble)?Complex"
)
"""The vectors that are HIP's own in a port."""
NARROW_FLOATS = {"__half": "__half", "__nv_bfloat16": "compat_bfloat16"}
"""CUDA's 16-bit floats, with their names in a port."""
REFERENCES = (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)


def referent(type_: Type) -> Type:
    """The canonical type, or the one that it refers to."""
    type_ = type_.get_canonical()
    return type_.get_pointee() if type_.kind in REFERENCES else type_


def record_name(type_: Type) -> str:
    """The name of a struct or of one that is referred to. Empty for other types."""
    type_ = referent(type_)
    return str(type_.get_declaration().spelling) if type_.kind == TypeKind.RECORD else ""


def vector_size(type_: Type) -> int:
    """The number of components, or 0 for another type."""
    name = record_name(type_)
    return int(name[-1]) if VECTOR.fullmatch(name) and name[-1].isdigit() else 0


def base_types(type_: Type) -> list[Type]:
    children = referent(type_).get_declaration().get_children() if record_name(type_) else ()
    return [child.type.get_canonical() for child in children if child.kind == CursorKind.CXX_BASE_SPECIFIER]


def is_or_extends_vector(type_: Type) -> bool:
    return bool(vector_size(type_)) or any(map(is_or_extends_vector, base_types(type_)))


def member_types(type_: Type, count: int) -> list[Type]:
    """What the items in braces initialise, in order. An array is taken to have `count` elements."""
    if type_.kind == TypeKind.CONSTANTARRAY:
        return [type_.element_type.get_canonical()] * count
    if type_.kind != TypeKind.RECORD:
        return []
    return [*base_types(type_), *(field.type.get_canonical() for field in type_.get_fields())]


def holds_vector(type_: Type) -> bool:
    return bool(vector_size(type_)) or any(map(holds_vector, member_types(type_, 1)))


def brace_items(braces: Cursor) -> Iterator[tuple[Type, Cursor]]:
    """The parse does not show the conversions of items in braces."""
    type_, items = braces.type.get_canonical(), libclang.children(braces)
    for member, item in zip(member_types(type_, len(items)) or [type_], items, strict=False):
        while member.kind == TypeKind.CONSTANTARRAY:
            member = member.element_type
        yield member, item
