"""Keeps a float from fusing into its conversion to half, by wrapping the float.

ROCm's compiler turns `half(a * b)` into one instruction that computes `a * b + 0`, even from `__fmul_rn` or through a
variable. That loses the sign of a zero, and the rounding to `float`. `rules/hip/` sees to `__float2half` and its kin.
"""

from collections.abc import Iterator, Mapping

from transpile.frontends.cuda.syntax import Cursor, CursorKind, Extent, SourceFile, TypeKind, libclang
from transpile.hipify.arguments import as_written, cast_argument, operand_extent, without_implicit_casts
from transpile.hipify.edits import Changes, gap_in
from transpile.hipify.facts import ParsedFacts
from transpile.hipify.meanings import Use
from transpile.hipify.vectors import record_name

_HALVES = ("__half", "Half")
_CASTS = (CursorKind.CXX_STATIC_CAST_EXPR, CursorKind.CXX_FUNCTIONAL_CAST_EXPR)
_ASSIGNMENTS = (CursorKind.BINARY_OPERATOR, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR)


def keep_roundings(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    unit, wrapped = facts.unit, dict[Extent, None]()
    casts = (each for each in facts.device_cursors.of(*_CASTS) if record_name(each.type) in _HALVES)
    cast_at = {without_implicit_casts(libclang.children(cast)[-1]).location.int_data: cast for cast in casts}
    for conversion, operand in _floats_that_become_halves(facts):
        extent = operand_extent(unit, operand)
        if not (extent and (extent in wrapped or facts.meanings.allow(extent, _is_read))):
            cast = cast_at.get(conversion.location.int_data)
            extent = cast_argument(unit, cast) if cast else None
        if extent and extent.file in changes:
            wrapped[extent] = None
        else:
            message = "HIP fuses a product into this conversion to half, and its macro leaves no place to prevent that"
            gap_in(changes, unit.position(operand.location), "E0708", message, "convert with `__float2half`")
    for file, start, end in wrapped:
        changes[file].wrap(start, end, "compat_rounded")


def _floats_that_become_halves(facts: ParsedFacts) -> Iterator[tuple[Cursor, Cursor]]:
    """Each after the call that converts it."""
    for call in facts.device_cursors.of(CursorKind.CALL_EXPR):
        if call.spelling not in (*_HALVES, "operator="):
            continue
        if record_name(call.type) in _HALVES and (arguments := list(call.get_arguments())):
            value = as_written(arguments[-1])
            if value.type.get_canonical().kind == TypeKind.FLOAT and libclang.evaluate(value) is None:
                yield call, value


def _is_read(use: Use) -> bool:
    """The wrapper gives a float by value, so a macro must not also assign to its argument or take its address."""
    parent = use.parent
    if parent.kind in _ASSIGNMENTS:
        is_assigned = parent.spelling.endswith("=") and parent.spelling not in ("==", "!=", "<=", ">=")
        return not is_assigned or bool(libclang.children(parent)[0] != use.expression)
    return bool(parent.kind != CursorKind.UNARY_OPERATOR or use.expression.kind == CursorKind.UNEXPOSED_EXPR)
