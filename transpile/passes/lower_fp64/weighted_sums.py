"""Speeds up sums in which only the constants are doubles, such as `0.299 * r + 0.587 * g` or `x * 0.1`.

Over small integers such a sum is exact in 64-bit fixed point. Over floats, two floats nearly always decide how it
rounds, and software doubles remain for the rest. Either way every bit is that of the sum in doubles.
"""

from fractions import Fraction
from typing import NamedTuple

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import limits, value_of
from transpile.passes.helpers import change_functions
from transpile.passes.lower_fp64.narrowing import as_exact_float, is_float
from transpile.passes.ranges import Ranges
from transpile.rulebook.library import library_call

_MOST_TERMS = 4
_WEIGHT_LIMIT = 2.0**40
_ROUNDING = Fraction(1, 2**50)
"""More than all the roundings of one sum can add to its magnitude."""
_TRUNCATIONS = ("__double2int_rz", "__double2uint_rz")
_ONE = ir.Number(1.0, ir.F64)


class _Term(NamedTuple):
    weight: ir.Expr
    factor: ir.Expr
    """A double that may have been converted from a narrower type."""

    @property
    def value(self) -> float:
        return value_of(self.weight) or 0.0


def speed_up_weighted_sums(module: ir.Module) -> ir.Module:
    """Requires: constants are folded and updates are spelled out. The library is still to be linked afterwards."""
    return change_functions(module, lambda node: _narrowed_double(node) is not None, _in_function)


def _narrowed_double(node: ir.Node) -> ir.Binary | None:
    match node:
        case ir.Convert(ir.Binary(type=ir.F64) as value, ir.F32):
            return value
        case ir.Builtin(name, (ir.Binary(type=ir.F64) as value,)) if name in _TRUNCATIONS:
            return value
    return None


def _in_function(function: ir.Function) -> ir.Function:
    ranges = Ranges(function)

    def change(node: ir.Expr) -> ir.Expr:
        if (value := _narrowed_double(node)) is None:
            return node
        if quotient := _quotient(value, node):
            return quotient
        terms = _terms(value)
        return (_in_fixed_point(terms, node, ranges) or _in_floats(terms, node) or node) if terms else node

    return ir.rewrite(function, change, only=ir.Convert | ir.Builtin)


def _terms(value: ir.Expr) -> list[_Term]:
    """In the order in which they are added. There are none if it is no such sum."""
    match value:
        case ir.Binary(ir.Op.ADD | ir.Op.SUB as op, left, right):
            earlier, last = _terms(left), _term(right)
            if not earlier or len(earlier) == _MOST_TERMS or not last:
                return []
            negated = ir.Unary(ir.UnaryOp.NEGATE, last.weight, ir.F64)
            return [*earlier, last if op is ir.Op.ADD else last._replace(weight=negated)]
    return [only] if (only := _term(value)) else []


def _term(value: ir.Expr) -> _Term | None:
    match value:
        case _ if _is_weight(value):
            return _Term(value, ir.Convert(ir.Number(1, ir.I32), ir.F64))
        case ir.Binary(ir.Op.MUL, left, right):
            return _Term(left, right) if _is_weight(left) else _Term(right, left) if _is_weight(right) else None
    return _Term(_ONE, value)


def _is_weight(value: ir.Expr) -> bool:
    return 1 / _WEIGHT_LIMIT < abs(value_of(value) or 0) < _WEIGHT_LIMIT


def _in_fixed_point(terms: list[_Term], result: ir.Expr, ranges: Ranges) -> ir.Expr | None:
    factors = [factor for term in terms if (factor := _as_integer(term.factor))]
    # Without a positive weight, the sum could be -0.
    if len(factors) < len(terms) or max(term.value for term in terms) < 0:
        return None
    weights = [Fraction(term.value) for term in terms]
    bits = max(weight.denominator.bit_length() - 1 for weight in weights)
    low = high = least = most = Fraction(0)
    for weight, factor in zip(weights, factors, strict=True):
        ends = sorted(weight * end for end in ranges.of(factor))
        low, high = low + ends[0], high + ends[1]
        least, most = min(least, low, ends[0]), max(most, high, ends[1])
    signed = min(weights) < 0 or any(ranges.of(factor).low < 0 for factor in factors)
    type_, scale = ir.Int(64, signed), 1 << bits
    if max(-least, most) * (1 + _ROUNDING) * scale > limits(type_)[1] or scale > limits(ir.I64)[1]:
        return None
    if isinstance(result.type, ir.Int) and not limits(result.type)[0] - 0.5 < low <= high < limits(result.type)[1]:
        return None  # The conversion might saturate.
    args = [ir.Number(bits, ir.I32), *_interleaved(terms, [build.convert(f, ir.Int(32, signed)) for f in factors])]
    total = library_call(f"{'signed_' * signed}weighted_sum_{len(terms)}", tuple(args), type_, result.span)
    if result.type == ir.F32:
        return build.binary(ir.Op.MUL, build.convert(total, ir.F32, implicit=False), ir.Number(1 / scale, ir.F32))
    if signed:
        return build.convert(build.binary(ir.Op.DIV, total, ir.Number(scale, ir.I64, hex(scale))), result.type)
    return build.convert(build.binary(ir.Op.SHR, total, ir.Number(bits, ir.I32)), result.type)


def _as_integer(factor: ir.Expr) -> ir.Expr | None:
    match factor:
        case ir.Convert(operand) if isinstance(operand.type, ir.Int) and build.promoted(operand.type) == ir.I32:
            return operand
    return None


def _in_floats(terms: list[_Term], result: ir.Expr) -> ir.Expr | None:
    factors = [factor for term in terms if (factor := _as_float(term.factor))]
    # Under weights that are floats themselves, sums often fall halfway between two floats, which two cannot decide.
    if result.type != ir.F32 or len(factors) < len(terms) or all(is_float(term.value) for term in terms):
        return None
    match _interleaved(terms, factors):
        case [weight, x]:
            return library_call("float_product", (x, weight), ir.F32, result.span)
        case [ir.Number(1), x, addend, ir.Number(1)] | [addend, ir.Number(1), ir.Number(1), x]:
            return library_call("float_sum", (x, addend), ir.F32, result.span)
        case args:
            return library_call(f"float_weighted_sum_{len(terms)}", tuple(args), ir.F32, result.span)


def _as_float(factor: ir.Expr) -> ir.Expr | None:
    return ir.Number(1.0, ir.F32) if value_of(factor) == 1 else as_exact_float(factor)


def _quotient(value: ir.Binary, result: ir.Expr) -> ir.Expr | None:
    divides = value.op is ir.Op.DIV and result.type == ir.F32 and _is_weight(value.right)
    dividend = as_exact_float(value.left) if divides else None
    return dividend and library_call("float_quotient", (dividend, value.right), ir.F32, result.span)


def _interleaved(terms: list[_Term], factors: list[ir.Expr]) -> list[ir.Expr]:
    return [part for term, factor in zip(terms, factors, strict=True) for part in (term.weight, factor)]
