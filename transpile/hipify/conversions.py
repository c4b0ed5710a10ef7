"""Keeps NVIDIA's result for a float that its integer cannot hold, by wrapping the float.

AMD GPUs convert to 64 bits in two halves, which do not clamp as a whole, and to `unsigned char` by way of `int`, so
that -1.0f becomes 255. The wrapper names no type, so it suits every instance of a template.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from transpile.core.diagnostics import Diagnostic
from transpile.frontends.cuda.clang import Cursor, CursorKind, Type, TypeKind, libclang
from transpile.frontends.cuda.clang.describe import number_kind
from transpile.frontends.cuda.clang.text import SourceFile, Token, closing_index
from transpile.frontends.cuda.clang.unit import Extent
from transpile.hipify.arguments import as_written, is_bit_field, operand_extent
from transpile.hipify.edits import Changes
from transpile.hipify.facts import ParsedFacts
from transpile.hipify.meanings import Use
from transpile.hipify.vectors import NARROW_FLOATS, member_types, record_name, referent

_WRAPPER = "compat_saturating"
_FLOATS = (TypeKind.FLOAT, TypeKind.DOUBLE)
_SIGNED, _UNSIGNED = (-(2**63), 2**63), (0, 2**64)
_RANGES = {
    TypeKind.LONG: _SIGNED,
    TypeKind.LONGLONG: _SIGNED,
    TypeKind.ULONG: _UNSIGNED,
    TypeKind.ULONGLONG: _UNSIGNED,
    TypeKind.UCHAR: (0, 256),
}
_CLAMPED = {*_RANGES, TypeKind.CHAR_S, TypeKind.SCHAR, TypeKind.SHORT, TypeKind.USHORT}
_DEDUCED = re.compile(r"(const )?type-parameter-[\d-]+|.*\.\.\.")
_GIVE_A_TYPE = (
    CursorKind.CSTYLE_CAST_EXPR,
    CursorKind.CXX_STATIC_CAST_EXPR,
    CursorKind.CXX_FUNCTIONAL_CAST_EXPR,
    CursorKind.INIT_LIST_EXPR,
    CursorKind.RETURN_STMT,
    CursorKind.VAR_DECL,
    CursorKind.PARM_DECL,
    CursorKind.CONSTRUCTOR,
)


def saturate_conversions(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    unit, operands = facts.unit, dict[Extent | Cursor, Cursor]()
    for cursor in facts.device_cursors:
        for operand in _converted_by(cursor):
            operands.setdefault(operand_extent(unit, operand) or operand, operand)
    for extent, operand in operands.items():
        if (
            isinstance(extent, Extent)
            and extent.file in changes
            and facts.meanings.allow(extent, partial(_fits, facts))
        ):
            tokens = extent.file.tokens_between(extent.start, extent.end)
            changes[extent.file].wrap(extent.start, extent.end, _WRAPPER, has_brackets=_is_argument(tokens, operand))
        elif (file := unit.position(operand.location).file) in changes:
            span = unit.span(operand)
            message = f"on line {span.line}, a float that its integer cannot hold gives another value than in CUDA"
            hint = "put it in a variable of its own, and cast that"
            changes[file].notes.append(Diagnostic("W0704", span, message, hint))


def _is_argument(tokens: list[Token], operand: Cursor) -> bool:
    """Whether the operand is in brackets that can be those of a call, since they can hold no comma operator."""
    if tokens[0].text != "(" or closing_index(tokens, 0) != len(tokens) - 1:
        return False
    is_variadic = any(token.text == "__VA_ARGS__" for token in tokens)
    return not is_variadic and all(part.spelling != "," for part in libclang.descendants(operand))


def _converted_by(cursor: Cursor) -> Iterator[Cursor]:
    """The floats that this converts, less the constants that fit. A written cast holds an implicit one."""
    kind = cursor.kind
    if kind == CursorKind.UNEXPOSED_EXPR and _kind(cursor) in _RANGES:
        pairs = [(cursor.type, child) for child in libclang.children(cursor) if child.extent == cursor.extent]
    elif kind == CursorKind.COMPOUND_ASSIGNMENT_OPERATOR and _kind(cursor) in _RANGES:
        yield from (value for value in libclang.children(cursor)[1:] if _kind(value) in _FLOATS)
        return
    elif kind == CursorKind.CALL_EXPR and _narrow_converts(cursor):
        yield as_written(cursor)
        return
    elif kind == CursorKind.INIT_LIST_EXPR:
        pairs = list(_items(cursor))
    else:
        return
    for type_, operand in pairs:
        if _kind(operand) in _FLOATS and (limits := _RANGES.get(type_.get_canonical().kind)):
            value = libclang.evaluate(operand)
            if value is None or not limits[0] <= value < limits[1]:
                yield operand


def _narrow_converts(call: Cursor) -> bool:
    """Whether a 16-bit float becomes an integer here. CUDA's clamp to the integer's own range, however small."""
    if _kind(call) not in _CLAMPED or not call.spelling.startswith("operator "):
        return False
    return record_name(as_written(call).type) in NARROW_FLOATS


def _items(braces: Cursor) -> Iterator[tuple[Type, Cursor]]:
    """The parse does not show the conversions of items in braces."""
    type_, items = braces.type.get_canonical(), libclang.children(braces)
    for member, item in zip(member_types(type_, len(items)) or [type_], items, strict=False):
        while member.kind == TypeKind.CONSTANTARRAY:
            member = member.element_type
        yield member, item


def _kind(expression: Cursor) -> TypeKind:
    return expression.type.get_canonical().kind


def _fits(facts: ParsedFacts, use: Use) -> bool:
    """Whether the wrapper passes this on as it is, or stands where one type is asked of it."""
    value, parent = as_written(use.expression), use.parent
    is_narrow = record_name(value.type) in NARROW_FLOATS
    if _kind(value) not in _FLOATS and not is_narrow:
        is_number = bool(number_kind(value.type.get_canonical()))
        return is_number and _kind(use.expression) != TypeKind.POINTER and not is_bit_field(value)
    if not number_kind(use.expression.type.get_canonical()) and parent.spelling not in NARROW_FLOATS:
        return False  # With a constructor's, the wrapper's conversion would be one too many.
    if parent.kind in (CursorKind.COMPOUND_ASSIGNMENT_OPERATOR, CursorKind.BINARY_OPERATOR):
        target = libclang.children(parent)[0]
        is_stored = parent.spelling == "=" if parent.kind == CursorKind.BINARY_OPERATOR else not is_bit_field(target)
        return bool(is_stored and target.extent != use.expression.extent)
    if parent.kind == CursorKind.CALL_EXPR:
        # A `double` in the wrapper would be rounded twice on its way to a bfloat16.
        casts = ("__half",) if _kind(value) == TypeKind.DOUBLE else NARROW_FLOATS
        return _kind(use.expression) in _CLAMPED or parent.spelling in casts or _deduces_nothing(facts, parent)
    return parent.kind in _GIVE_A_TYPE and parent.type.kind != TypeKind.AUTO


def _deduces_nothing(facts: ParsedFacts, call: Cursor) -> bool:
    """Whether it calls a template that alone has its name, and that takes no type from a number, as `make<T>(x, y)`."""
    template = call.referenced and call.referenced.specialized_template
    if not template or template.kind != CursorKind.FUNCTION_TEMPLATE or not template.spelling.isidentifier():
        return False
    namesakes = {(each.specialized_template or each).canonical for each in facts.declarations(template.spelling)}
    parameters = (each for each in libclang.children(template) if each.kind == CursorKind.PARM_DECL)
    return len(namesakes) == 1 and not any(_DEDUCED.fullmatch(referent(each.type).spelling) for each in parameters)
