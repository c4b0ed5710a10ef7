"""The classes of the C++ library whose layout only the host's own compiler knows, such as `std::string`.

They are read as libc++ has them, so that host code makes sense. No size or offset in a port may come from that.
"""

from collections.abc import Iterator

from transpile.frontends.cuda.clang import Cursor, CursorKind, Type, TypeKind, headers, libclang
from transpile.frontends.cuda.clang.unit import Unit

_SAME_SIZE_EVERYWHERE = {"array", "atomic", "bitset", "complex", "duration", "initializer_list", "optional", "pair"}
_SAME_SIZE_EVERYWHERE |= {"span", "basic_string_view", "reference_wrapper", "time_point", "tuple", "variant"}
_SAME_SIZE_EVERYWHERE |= {"move_iterator", "reverse_iterator", "partial_ordering", "strong_ordering", "weak_ordering"}
_HOLDING_ARGUMENTS = {"array", "optional", "pair", "tuple", "variant"}
_PARTS = (CursorKind.FIELD_DECL, CursorKind.CXX_BASE_SPECIFIER)
_RECORDS = (CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL, CursorKind.UNION_DECL, CursorKind.CLASS_TEMPLATE)


def host_type(unit: Unit, type_: Type) -> str | None:
    """The name of such a class, if an object of this type is one, or is an array or tuple of them."""
    type_ = type_.get_canonical()
    while type_.kind == TypeKind.CONSTANTARRAY:
        type_ = type_.get_array_element_type()
    if type_.kind != TypeKind.RECORD or type_.get_size() <= 1:
        return None
    declaration = type_.get_declaration()
    if not headers.is_cpp_library(unit.file(libclang.file_of(declaration)).name):
        return None
    if declaration.spelling not in _SAME_SIZE_EVERYWHERE:
        return str(declaration.spelling)
    if declaration.spelling == "array" and type_.spelling.endswith(", 0>"):
        return "array<T, 0>"
    count = type_.get_num_template_arguments() if declaration.spelling in _HOLDING_ARGUMENTS else 0
    return next(filter(None, (host_type(unit, type_.get_template_argument_type(n)) for n in range(count))), None)


def host_parts(unit: Unit, record: Cursor, *, nested: bool) -> Iterator[tuple[Cursor, str]]:
    """The fields and bases of a class that are of such a class, and perhaps those of the classes declared in it."""
    for child in libclang.children(record) if record.kind in _RECORDS else ():
        if child.kind in _PARTS and (name := host_type(unit, child.type)):
            yield child, name
        elif nested:
            yield from host_parts(unit, child, nested=True)


def measured(unit: Unit, root: Cursor) -> Iterator[tuple[Cursor, str]]:
    """Each `sizeof` and `alignof` of such a class."""
    for cursor in libclang.descendants_of_kind(root, CursorKind.CXX_UNARY_EXPR):
        for operand in libclang.children(cursor):
            template = operand.referenced if operand.kind == CursorKind.TEMPLATE_REF else None
            if template is not None and headers.is_cpp_library(unit.file(libclang.file_of(template)).name):
                yield from [(cursor, template.spelling)] if template.spelling not in _SAME_SIZE_EVERYWHERE else ()
            elif name := host_type(unit, operand.type):
                yield cursor, name
