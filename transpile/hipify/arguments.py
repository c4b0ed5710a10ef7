"""Where the text of a call's argument is, so that an edit there changes that argument and nothing else."""

from transpile.frontends.cuda.syntax import (
    BRACKETS,
    Cursor,
    CursorKind,
    Extent,
    Position,
    SourceFile,
    Unit,
    closing_index,
    libclang,
)
from transpile.hipify.edits import macro_parts

_NAMES = (CursorKind.DECL_REF_EXPR, CursorKind.TYPE_REF)
_END_WITH_A_CHILD = (CursorKind.BINARY_OPERATOR, CursorKind.CONDITIONAL_OPERATOR, CursorKind.CSTYLE_CAST_EXPR)
_END_WITH_A_BRACKET = (
    CursorKind.PAREN_EXPR,
    CursorKind.CALL_EXPR,
    CursorKind.ARRAY_SUBSCRIPT_EXPR,
    CursorKind.CXX_FUNCTIONAL_CAST_EXPR,
)


def argument_extent(unit: Unit, call: Cursor, index: int) -> Extent | None:
    """For a call that a macro makes, this is in the macro's definition. None if the argument has no text of its own."""
    arguments = list(call.get_arguments())
    file, start = place = unit.spelling_position(call.location)
    if place == unit.position(call.location):
        extents = [unit.extent(argument) for argument in arguments]
        return extents[index] if extents.count(extents[index]) == 1 else None
    # A default argument is written nowhere.
    count = sum(argument.extent.start.file is not None for argument in arguments)
    listed = _listed(file, file.token_index(start)) if call.spelling.isidentifier() else []
    return listed[index] if index < count == len(listed) else None


def without_implicit_casts(expression: Cursor) -> Cursor:
    while expression.kind == CursorKind.UNEXPOSED_EXPR and len(children := libclang.children(expression)) == 1:
        expression = children[0]
    return expression


def as_written(expression: Cursor) -> Cursor:
    """Without the casts, constructors and conversion functions that the compiler adds."""
    while (expression := without_implicit_casts(expression)).kind == CursorKind.CALL_EXPR:
        inner = libclang.children(expression)
        if expression.spelling.startswith("operator ") and inner:
            inner = libclang.children(inner[0])
        if len(inner) != 1 or inner[0].extent != expression.extent:
            break
        expression = inner[0]
    return expression


def is_bit_field(place: Cursor) -> bool:
    while (place := without_implicit_casts(place)).kind == CursorKind.PAREN_EXPR:
        (place,) = libclang.children(place)
    return place.kind == CursorKind.MEMBER_REF_EXPR and (field := place.referenced) is not None and field.is_bitfield()


def operand_extent(unit: Unit, operand: Cursor) -> Extent | None:
    """The text that is this expression and no more, which may be in a macro's definition."""
    whole = unit.extent(operand)
    file, start = unit.spelling_position(operand.extent.start)
    if (file, start) == whole[:2] or _is_whole_macro(unit, Position(*whole[:2]), operand):
        return whole
    if _continues_macro(unit, whole, Position(file, start)):
        return whole
    end_file, end = spelled_end(unit, operand)
    if end_file is not file or start >= end:
        return None
    if file.directives_between(start, start + 1) != file.directives_between(end - 1, end):
        return None
    depth, outer = 0, set()
    for token in file.tokens_between(start, end):
        if (depth := depth + BRACKETS.get(token.text, 0)) < 0:
            return None
        if not depth:
            outer.add(token.text)
    # In `M(a) * M(b)`, both ends are in the definition of `M`, and the operator is not.
    written = as_written(operand)
    operator = {CursorKind.BINARY_OPERATOR: written.spelling, CursorKind.CONDITIONAL_OPERATOR: "?"}.get(written.kind)
    return None if depth or "," in outer or (operator and operator not in outer) else Extent(file, start, end)


def spelled_end(unit: Unit, operand: Cursor) -> Position:
    """For an expression that ends in a macro's definition, libclang gives the end of the macro's use instead."""
    operand = as_written(operand)
    kind, children = operand.kind, libclang.children(operand)
    is_prefixed = kind == CursorKind.UNARY_OPERATOR and children[0].extent.start != operand.extent.start
    if is_prefixed or (kind in _END_WITH_A_CHILD and children):
        return spelled_end(unit, children[-1])
    file, offset = unit.spelling_position(operand.location)
    if not file.directives_between(offset, offset + 1):
        return unit.spelling_position(operand.extent.end)
    index, unknown = file.token_index(offset), Position(file, 0)
    if kind == CursorKind.MEMBER_REF_EXPR or not children:
        return Position(file, file.tokens[index].end)
    if kind not in _END_WITH_A_BRACKET or operand.spelling.startswith("operator"):
        return unknown
    follows_a_name = kind in (CursorKind.CALL_EXPR, CursorKind.ARRAY_SUBSCRIPT_EXPR)
    if follows_a_name and without_implicit_casts(children[0]).kind not in _NAMES:
        return unknown
    index += kind != CursorKind.PAREN_EXPR
    closing = closing_index(file.tokens, index) if file.tokens[index].text in ("(", "[", "{") else None
    return Position(file, file.tokens[closing].end) if closing else unknown


def cast_argument(unit: Unit, cast: Cursor) -> Extent | None:
    """What the brackets of `static_cast<T>(x)` or `T(x)` hold where they are spelled, which may be in a macro."""
    file, start = unit.spelling_position(cast.extent.start)
    listed = _listed(file, file.token_index(start)) if file.name else []
    return listed[0] if len(listed) == 1 else None


def _continues_macro(unit: Unit, whole: Extent, first: Position) -> bool:
    """Whether an operand starts with the first token that a macro stands for, and goes on after that macro's use."""
    use = unit.macro_uses.get(Position(whole.file, whole.start))
    if use is None or (macro := use.referenced) is None or unit.extent(use).end >= whole.end:
        return False
    parameters, body = macro_parts(unit.tokens(macro))
    texts = [token.text for token in body]
    if texts and texts[0] in parameters and texts.count(texts[0]) == 1:
        arguments = _listed(whole.file, whole.file.token_index(whole.start))
        return first in [argument[:2] for argument in arguments[parameters.index(texts[0]) :][:1]]
    return bool(body) and first == (unit.extent(macro).file, body[0].start)


def _is_whole_macro(unit: Unit, place: Position, operand: Cursor) -> bool:
    """Whether the operand is all that a macro such as `#define SCALE 0.5` stands for."""
    use = unit.macro_uses.get(place)
    if use is None or (macro := use.referenced) is None or unit.is_ours(macro):
        return use is not None
    _, body = macro_parts(unit.tokens(macro))
    first, last = unit.spelling_position(operand.extent.start).offset, spelled_end(unit, operand).offset
    return bool(body) and (body[0].start, body[-1].end) == (first, last)


def _listed(file: SourceFile, index: int) -> list[Extent]:
    """What commas part in the brackets that follow the name at `index`."""
    tokens = file.tokens
    while index < len(tokens) and (tokens[index].kind == "name" or tokens[index].text in ("::", ".", "->", "<")):
        index = (tokens[index].text == "<" and closing_index(tokens, index)) or index
        index += 1
    closing = closing_index(tokens, index) if index < len(tokens) and tokens[index].text in ("(", "{") else None
    extents, first, depth = [], index + 1, 0
    for position in range(first, (closing or 0) + 1):
        depth += BRACKETS.get(tokens[position].text, 0)
        if position == closing or (not depth and tokens[position].text == ","):
            extents.append(Extent(file, tokens[first].start, tokens[position - 1].end))
            first = position + 1
    return extents
