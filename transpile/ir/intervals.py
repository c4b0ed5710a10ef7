"""The least and greatest values that integers can have, and the arithmetic of such bounds."""

from typing import NamedTuple

from transpile import ir
from transpile.core.limits import MAX_BLOCK, MAX_GRID
from transpile.ir.constants import limits


class Interval(NamedTuple):
    low: int
    high: int

    def join(self, other: "Interval") -> "Interval":
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def meet(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def within(self, other: "Interval") -> bool:
        return other.low <= self.low and self.high <= other.high

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)


TRUTH, FALSE, TRUE = Interval(0, 1), Interval(0, 0), Interval(1, 1)
ANYTHING = Interval(-(1 << 64), 1 << 64)


def of_type(type_: ir.Type) -> Interval:
    return Interval(*limits(type_)) if isinstance(type_, ir.Bool | ir.Int) else ANYTHING


INT = of_type(ir.I32)


def of_position(position: ir.ThreadIndex) -> Interval:
    """What any launch allows."""
    most = (MAX_BLOCK if position.which in ("threadIdx", "blockDim") else MAX_GRID)[position.axis]
    return Interval(0, most - 1) if position.which.endswith("Idx") else Interval(1, most)


def exact(op: ir.Op, a: Interval, b: Interval) -> Interval:
    """The bounds of `a op b` before any overflow."""
    positive = a.low >= 0 and b.low >= 0
    match op:
        case ir.Op.ADD:
            return Interval(a.low + b.low, a.high + b.high)
        case ir.Op.SUB:
            return Interval(a.low - b.high, a.high - b.low)
        case ir.Op.MUL:
            products = [x * y for x in a for y in b]
            return Interval(min(products), max(products))
        case ir.Op.DIV if b.low > 0:
            return Interval(a.low // b.high if a.low >= 0 else -(-a.low // b.low), max(a.high, 0) // b.low)
        case ir.Op.REM if b.low > 0:
            return Interval(0 if a.low >= 0 else 1 - b.high, min(max(a.high, 0), b.high - 1))
        case ir.Op.SHL if positive and b.high < 64:
            return Interval(a.low << b.low, a.high << b.high)
        case ir.Op.SHR:
            least = max(0, min(b.low, 64))
            return Interval(min(a.low >> least, 0), max(a.high >> least, 0))
        case ir.Op.AND if a.low >= 0 or b.low >= 0:
            return Interval(0, min(side.high for side in (a, b) if side.low >= 0))
        case ir.Op.OR | ir.Op.XOR if positive:
            return Interval(0, (1 << max(a.high, b.high).bit_length()) - 1)
    return ANYTHING


def compare(op: ir.Op, a: Interval, b: Interval) -> Interval:
    can_hold, can_fail = (_possible(restrict(test, a, b)) for test in (op, ir.NEGATED[op]))
    return TRUTH if can_hold == can_fail else TRUE if can_hold else FALSE


def _possible(interval: Interval) -> bool:
    return interval.low <= interval.high


def restrict(op: ir.Op, a: Interval, b: Interval) -> Interval:
    """What `a op b` leaves of `a`. It may be empty."""
    match op:
        case ir.Op.LT | ir.Op.LE:
            return Interval(a.low, min(a.high, b.high - (op is ir.Op.LT)))
        case ir.Op.GT | ir.Op.GE:
            return Interval(max(a.low, b.low + (op is ir.Op.GT)), a.high)
        case ir.Op.EQ:
            return a.meet(b)
    return Interval(a.low + (a.low == b.low), a.high - (a.high == b.low)) if b.low == b.high else a


def widen(old: Interval, new: Interval, whole: Interval) -> Interval:
    """A bound that a loop keeps moving jumps to the next value that matters, so that the analysis ends."""
    low = old.low if new.low >= old.low else next(step for step in (1, 0, -1, INT.low, whole.low) if step <= new.low)
    high = old.high if new.high <= old.high else next(step for step in (INT.high, whole.high) if step >= new.high)
    return Interval(low, high).meet(whole)
