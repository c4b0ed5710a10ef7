"""Finds code that takes a texture or surface object for the integer that it is in CUDA. In HIP it is a pointer."""

from collections.abc import Iterator, Mapping

from transpile.frontends.cuda.syntax import (
    FUNCTIONS,
    Cursor,
    CursorKind,
    SourceFile,
    Type,
    TypeKind,
    Unit,
    describe,
    libclang,
)
from transpile.hipify.arguments import without_implicit_casts
from transpile.hipify.edits import Changes, gap_in

_HANDLES = ("cudaTextureObject_t", "cudaSurfaceObject_t")
_CASTS = (CursorKind.CSTYLE_CAST_EXPR, CursorKind.CXX_FUNCTIONAL_CAST_EXPR, CursorKind.CXX_REINTERPRET_CAST_EXPR)
_POINTER_BYTES = 8


def refuse_handles_as_numbers(changes: Mapping[SourceFile, Changes], unit: Unit) -> None:
    if not any(token.text in _HANDLES for file in changes for token in file.tokens):
        return
    for cursor in (cursor for top in unit.declarations for cursor in (top, *libclang.descendants(top))):
        if cursor.kind in FUNCTIONS:
            misuses = [value for value in _returned(cursor) if _mixes(cursor.result_type, value)]
        else:
            misuses = [cursor] if _takes_handle_for_number(cursor) else []
        for misuse in misuses:
            message = "HIP's texture and surface objects are pointers, not numbers"
            hint = "convert one with a cast to or from `unsigned long long`, and compute with that"
            gap_in(changes, unit.written_position(misuse.location), "E0701", message, hint)


def _returned(function: Cursor) -> Iterator[Cursor]:
    """The values that a function returns, without those of the lambdas and classes in it."""
    for child in libclang.children(function):
        if child.kind == CursorKind.RETURN_STMT:
            yield from map(without_implicit_casts, libclang.children(child))
        elif child.kind.is_statement():
            yield from _returned(child)


def _takes_handle_for_number(cursor: Cursor) -> bool:
    kind = cursor.kind
    if kind in (CursorKind.BINARY_OPERATOR, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR):
        left, right = map(without_implicit_casts, libclang.children(cursor))
        if not (_is_handle(left.type) or _is_handle(right.type)):
            return False
        if cursor.spelling in ("=", "==", "!="):
            return _mixes(left.type, right) if _is_handle(left.type) else _mixes(right.type, left)
        return cursor.spelling not in ("&&", "||", ",")
    if kind == CursorKind.VAR_DECL and (value := libclang.initializer(cursor)) is not None:
        return _mixes(cursor.type, without_implicit_casts(value))
    if kind == CursorKind.CALL_EXPR and (callee := cursor.referenced) is not None and callee.kind in FUNCTIONS:
        # A template's parameter is whatever it is given, and the object of an operator is listed as an argument.
        pairs = zip(callee.get_arguments(), cursor.get_arguments(), strict=False)
        is_plain = callee.specialized_template is None and callee.spelling.isidentifier()
        return is_plain and any(_mixes(wanted.type, without_implicit_casts(value)) for wanted, value in pairs)
    if kind in (*_CASTS, CursorKind.CXX_STATIC_CAST_EXPR) and (children := libclang.children(cursor)):
        value = without_implicit_casts(children[-1])
        if kind in _CASTS:
            return _is_handle(value.type) and 1 < cursor.type.get_size() < _POINTER_BYTES
        return _mixes(cursor.type, value)
    return False


def _mixes(wanted: Type, value: Cursor) -> bool:
    """Whether a handle becomes a number here, or a number a handle. Zero is a null pointer too."""
    if _is_handle(wanted):
        return _is_number(value.type) and libclang.evaluate(value) != 0
    return _is_number(wanted) and _is_handle(value.type)


def _spellings(type_: Type) -> list[Type]:
    """A type, and what each typedef in turn stands for."""
    declaration = type_.get_declaration()
    is_alias = declaration.kind in (CursorKind.TYPEDEF_DECL, CursorKind.TYPE_ALIAS_DECL)
    return [type_, *(_spellings(declaration.underlying_typedef_type) if is_alias else ())]


def _is_handle(type_: Type) -> bool:
    return any(each.get_declaration().spelling in _HANDLES for each in _spellings(type_))


def _is_number(type_: Type) -> bool:
    """`auto` and a template's parameter are not known to be, since they forget the typedef."""
    last = _spellings(type_)[-1]
    is_plain = last.kind not in (TypeKind.AUTO, TypeKind.UNEXPOSED)
    return is_plain and not _is_handle(type_) and describe.number_kind(last.get_canonical()) in ("int", "uint")
