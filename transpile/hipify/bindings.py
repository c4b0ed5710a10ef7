"""Lets structured bindings take vectors and `__half2` apart, although HIP's are unions."""

from collections.abc import Mapping
from itertools import pairwise

from clang.cindex import Cursor, CursorKind

from transpile.frontends.cuda.describe import has_attribute
from transpile.frontends.cuda.text import SourceFile
from transpile.hipify.edits import Changes, code_tokens
from transpile.hipify.facts import ParsedFacts
from transpile.hipify.vectors import is_or_extends_vector, record_name, vector_size


def keep_bindings(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    if "auto" not in facts.words or not any(map(_may_bind, changes)):
        return
    for cursor in facts.cursors:
        if cursor.kind != CursorKind.UNEXPOSED_DECL or not cursor.spelling.startswith("["):
            continue
        file, offset = facts.unit.written_position(cursor.location)
        is_pair = record_name(cursor.type) == "__half2"
        if file not in changes or not (is_pair or is_or_extends_vector(cursor.type)):
            continue
        if not (is_pair or vector_size(cursor.type)):
            message = "HIP cannot take apart a struct that extends a vector"
        elif any(map(_excludes_overloads, facts.declarations("get"))):
            message = "HIP takes a vector apart with a function `get`, and this file has that name for something else"
        else:
            changes[file].words.add("pair_bindings" if is_pair else "vector_bindings")
            continue
        changes[file].gap_at(offset, "E0705", message, "name its components one by one")


def _may_bind(file: SourceFile) -> bool:
    pairs = pairwise(token.text for token in code_tokens(file))
    return any(after == "[" and before in ("auto", "const", "&", "&&") for before, after in pairs)


def _excludes_overloads(declaration: Cursor) -> bool:
    if declaration.kind == CursorKind.MACRO_DEFINITION:
        return True
    is_function = declaration.kind in (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE)
    is_global = declaration.semantic_parent.kind in (CursorKind.TRANSLATION_UNIT, CursorKind.LINKAGE_SPEC)
    return is_global and (not is_function or has_attribute(declaration, CursorKind.CUDAGLOBAL_ATTR))
