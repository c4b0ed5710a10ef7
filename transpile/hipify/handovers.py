"""Fences the stores by which the lanes of a warp hand data to each other with no barrier and no `volatile`.

A wavefront runs in step, but ROCm's compiler moves a load above a store to what is, for one thread, another place.
"""

from collections.abc import Callable, Collection, Mapping

from transpile.core.diagnostics import Span
from transpile.frontends.cuda import CudaSource
from transpile.frontends.cuda.syntax import CursorKind, SourceFile, libclang
from transpile.hipify.arguments import is_bit_field, operand_extent
from transpile.hipify.edits import Changes
from transpile.hipify.facts import ParsedFacts

RacingStores = Callable[[CudaSource], Collection[Span]]
"""Gives the places that they store to."""

_OPERATORS = (CursorKind.BINARY_OPERATOR, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR, CursorKind.UNARY_OPERATOR)


def fence_stores(changes: Mapping[SourceFile, Changes], facts: ParsedFacts, spans: Collection[Span]) -> None:
    starts, extents = {(span.file, span.line, span.column) for span in spans}, set()
    for store in facts.device_cursors.of(*_OPERATORS, CursorKind.CALL_EXPR) if starts else ():
        is_call = store.kind == CursorKind.CALL_EXPR
        if is_call and not store.spelling.startswith("operator"):
            continue
        operator = store.spelling.removeprefix("operator") or facts.unit.text(store)
        if operator in ("==", "!=", "<=", ">=") or not (operator.endswith("=") or "++" in operator or "--" in operator):
            continue
        place = libclang.children(store)[0]
        span = facts.unit.span(place)
        if (span.file, span.line, span.column) in starts and not is_bit_field(place):
            extents.add(operand_extent(facts.unit, place))
    for file, start, end in sorted(filter(None, extents), key=lambda extent: extent[1:]):
        if file in changes:
            changes[file].wrap(start, end, "compat_in_step")
