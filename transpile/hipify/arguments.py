"""Where the text of a call's argument is, so that an edit there changes that argument and nothing else."""

from clang.cindex import Cursor, CursorKind

from transpile.frontends.cuda import libclang
from transpile.frontends.cuda.text import BRACKETS, SourceFile, closing_index
from transpile.frontends.cuda.unit import Extent, Unit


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
