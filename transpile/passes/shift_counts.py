"""Tells which shifts are sure to have a count below their width."""

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.ir import build
from transpile.ir.intervals import Interval
from transpile.passes.ranges import Ranges


def count_fits(ranges: Ranges, count: ir.Expr, shifted: ir.Int) -> bool:
    return ranges.of(count).within(Interval(0, shifted.bits - 1))


def shift_counts(module: ir.Module) -> dict[Span, bool]:
    """The places of the shifts' operands, each with whether the count fits in every shift that is there."""
    found: dict[Span, bool] = {}
    for function in module.functions:
        ranges = Ranges(function)
        for node in ir.walk(function):
            match node:
                case ir.Binary(op, left, count) | ir.Update(op, left, count) if op in ir.SHIFTS:
                    shifted = build.promoted(left.type)
                    fits = isinstance(shifted, ir.Int) and count_fits(ranges, count, shifted)
                    found |= {span: fits and found.get(span, True) for span in (left.span, count.span)}
    return found
