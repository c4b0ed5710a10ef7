"""Lets structured bindings take vectors and `__half2` apart, although HIP's are unions."""

from collections.abc import Mapping

from transpile.frontends.cuda.syntax import Cursor, CursorKind, SourceFile, has_attribute, libclang
from transpile.hipify.edits import Changes
from transpile.hipify.facts import ParsedFacts
from transpile.hipify.vectors import is_or_extends_vector, record_name, referent, vector_size

_NAMESPACES = (CursorKind.TRANSLATION_UNIT, CursorKind.LINKAGE_SPEC, CursorKind.NAMESPACE)


def keep_bindings(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    for cursor in facts.cursors.of(CursorKind.UNEXPOSED_DECL):
        if not cursor.spelling.startswith("["):
            continue
        file, offset = facts.unit.written_position(cursor.location)
        is_pair = record_name(cursor.type) == "__half2"
        if file not in changes or not (is_pair or is_or_extends_vector(cursor.type)):
            continue
        if not (is_pair or vector_size(cursor.type)):
            message = "HIP cannot take apart a struct that extends a vector"
        elif any(_excludes_overloads(each) or _competes(each) for each in facts.declarations("get")):
            message = "HIP takes a vector apart with a function `get`, and this file has that name for something else"
        else:
            changes[file].words.add("pair_bindings" if is_pair else "vector_bindings")
            continue
        changes[file].gap_at(offset, "E0705", message, "name its components one by one")


def _competes(declaration: Cursor) -> bool:
    """Whether `get<0>(vector)` may call this function, so that it and the port's would take each other's calls."""
    if declaration.kind not in (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE):
        return False
    if declaration.semantic_parent.kind not in _NAMESPACES:
        return False
    children = libclang.children(declaration.specialized_template or declaration)
    parameters = [child for child in children if child.kind == CursorKind.PARM_DECL]
    if not parameters or not any(child.kind == CursorKind.TEMPLATE_NON_TYPE_PARAMETER for child in children):
        return False
    first = referent(parameters[0].type)
    takes_any = first.spelling.removeprefix("const ").removeprefix("volatile ").startswith("type-parameter-")
    takes_vector = is_or_extends_vector(first) or record_name(first) == "__half2"
    return (takes_any or takes_vector) and all(map(_is_optional, parameters[1:]))


def _is_optional(parameter: Cursor) -> bool:
    return "..." in parameter.type.spelling or libclang.initializer(parameter) is not None


def _excludes_overloads(declaration: Cursor) -> bool:
    if declaration.kind == CursorKind.MACRO_DEFINITION:
        return True
    is_function = declaration.kind in (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE)
    is_global = declaration.semantic_parent.kind in (CursorKind.TRANSLATION_UNIT, CursorKind.LINKAGE_SPEC)
    return is_global and (not is_function or has_attribute(declaration, CursorKind.CUDAGLOBAL_ATTR))
