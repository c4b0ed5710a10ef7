"""Keeps NVIDIA's result for a float that its integer cannot hold, by wrapping the float.

A port is built so that casts clamp, which from `float` to 32 bits is all that NVIDIA GPUs do. They differ in the other
conversions: NaN gives the top bit, and a narrow integer takes the low bits of a 32-bit one. The wrapper names no type,
so it suits every instance of a template.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from transpile.frontends.cuda.syntax import (
    Cursor,
    CursorKind,
    Extent,
    SourceFile,
    Token,
    TypeKind,
    closing_index,
    libclang,
    number_kind,
)
from transpile.hipify.arguments import as_written, is_bit_field, operand_extent
from transpile.hipify.edits import Changes, gap_in
from transpile.hipify.facts import ParsedFacts
from transpile.hipify.meanings import Use
from transpile.hipify.vectors import NARROW_FLOATS, brace_items, record_name, referent

_WRAPPER = "compat_saturating"
_FLOATS = (TypeKind.FLOAT, TypeKind.DOUBLE)
_RANGES = {
    **dict.fromkeys((TypeKind.LONG, TypeKind.LONGLONG), (-(2**63), 2**63)),
    **dict.fromkeys((TypeKind.ULONG, TypeKind.ULONGLONG), (0, 2**64)),
    **dict.fromkeys((TypeKind.CHAR_S, TypeKind.SCHAR), (-128, 128)),
    TypeKind.INT: (-(2**31), 2**31),
    TypeKind.UINT: (0, 2**32),
    TypeKind.SHORT: (-(2**15), 2**15),
    TypeKind.USHORT: (0, 2**16),
    TypeKind.UCHAR: (0, 256),
}
_WORDS = {TypeKind.INT, TypeKind.UINT}
_CLAMPED = _RANGES.keys() - _WORDS
"""The integers to which HIP converts a 16-bit float otherwise than CUDA."""
_DEDUCED = re.compile(r"(const )?type-parameter-[\d-]+|.*\.\.\.")
_MAY_CONVERT = (
    CursorKind.UNEXPOSED_EXPR,
    CursorKind.COMPOUND_ASSIGNMENT_OPERATOR,
    CursorKind.CALL_EXPR,
    CursorKind.INIT_LIST_EXPR,
)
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
    for cursor in facts.device_cursors.of(*_MAY_CONVERT):
        for integer, operand in _conversions_in(cursor):
            if integer not in _WORDS or _kind(operand) != TypeKind.FLOAT or libclang.evaluate(operand) is not None:
                operands.setdefault(operand_extent(unit, operand) or operand, operand)
    updates = facts.device_cursors.of(CursorKind.COMPOUND_ASSIGNMENT_OPERATOR) if operands else ()
    has_updates = any(operand_extent(unit, libclang.children(update)[-1]) in operands for update in updates)
    for extent, operand in operands.items():
        if (
            isinstance(extent, Extent)
            and extent.file in changes
            and facts.meanings.allow(extent, partial(_fits, facts))
        ):
            tokens = extent.file.tokens_between(extent.start, extent.end)
            changes[extent.file].wrap(extent.start, extent.end, _WRAPPER, has_brackets=_is_argument(tokens, operand))
            changes[extent.file].words.update(["saturating_updates"] if has_updates else [])
        else:
            message = "HIP does not clamp this conversion to an integer, and its macro or template leaves no place to"
            hint = "put the value in a variable of its own, and cast that"
            gap_in(changes, unit.position(operand.location), "E0708", message, hint)


def _is_argument(tokens: list[Token], operand: Cursor) -> bool:
    """Whether the operand is in brackets that can be those of a call, since they can hold no comma operator."""
    if tokens[0].text != "(" or closing_index(tokens, 0) != len(tokens) - 1:
        return False
    is_variadic = any(token.text in ("__VA_ARGS__", "...") for token in tokens)
    return not is_variadic and all(part.spelling != "," for part in libclang.descendants(operand))


def _conversions_in(cursor: Cursor) -> Iterator[tuple[TypeKind, Cursor]]:
    """The floats that this converts, each after its integer, less the constants that fit.

    A written cast holds an implicit one.
    """
    kind = cursor.kind
    if kind == CursorKind.UNEXPOSED_EXPR and _kind(cursor) in _RANGES:
        floats = (child for child in libclang.children(cursor) if _kind(child) in _FLOATS)
        pairs = [(cursor.type, child) for child in floats if child.extent == cursor.extent]
    elif kind == CursorKind.COMPOUND_ASSIGNMENT_OPERATOR and _kind(cursor) in _RANGES:
        yield from ((_kind(cursor), value) for value in libclang.children(cursor)[1:] if _kind(value) in _FLOATS)
        return
    elif kind == CursorKind.CALL_EXPR and _narrow_converts(cursor):
        yield _kind(cursor), as_written(cursor)
        return
    elif kind == CursorKind.INIT_LIST_EXPR:
        pairs = list(brace_items(cursor))
    else:
        return
    for type_, operand in pairs:
        if _kind(operand) in _FLOATS and (limits := _RANGES.get(integer := type_.get_canonical().kind)):
            value = libclang.evaluate(operand)
            if value is None or not limits[0] <= value < limits[1]:
                yield integer, operand


def _narrow_converts(call: Cursor) -> bool:
    """Whether a 16-bit float becomes an integer here. CUDA's clamp to the integer's own range, however small."""
    if _kind(call) not in _CLAMPED or not call.spelling.startswith("operator "):
        return False
    return record_name(as_written(call).type) in NARROW_FLOATS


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
        return _kind(use.expression) in _RANGES or parent.spelling in casts or _deduces_nothing(facts, parent)
    return parent.kind in _GIVE_A_TYPE and parent.type.kind != TypeKind.AUTO


def _deduces_nothing(facts: ParsedFacts, call: Cursor) -> bool:
    """Whether it calls a template that alone has its name, and that takes no type from a number, as `make<T>(x, y)`."""
    template = call.referenced and call.referenced.specialized_template
    if not template or template.kind != CursorKind.FUNCTION_TEMPLATE or not template.spelling.isidentifier():
        return False
    namesakes = {(each.specialized_template or each).canonical for each in facts.declarations(template.spelling)}
    parameters = (each for each in libclang.children(template) if each.kind == CursorKind.PARM_DECL)
    return len(namesakes) == 1 and not any(_DEDUCED.fullmatch(referent(each.type).spelling) for each in parameters)
