"""Bounds on the integers of one function, enough to show that most shift counts and remainders need no guard."""

from typing import NamedTuple

from transpile import ir
from transpile.ir.constants import limits, value_of
from transpile.ir.places import addressed_place, written_place

# CUDA's limits on a launch, for each axis.
_THREADS, _BLOCKS = (1024, 1024, 64), (2**31 - 1, 65535, 65535)


class Range(NamedTuple):
    low: int
    high: int

    def within(self, low: int, high: int) -> bool:
        return low <= self.low and self.high <= high


class Ranges:
    """Each bound holds wherever its variable is visible. Signed overflow is undefined, so it is taken not to happen."""

    def __init__(self, function: ir.Function) -> None:
        self._starts: dict[str, list[ir.Expr | None]] = {}
        self._writes: dict[str, list[ir.Write]] = {}
        self._loops: dict[str, ir.For] = {}
        self._escaped = {param.name for param in function.params}
        self._variables: dict[str, Range] = {}
        self._known: dict[int, tuple[ir.Expr, Range]] = {}
        for node in ir.walk(function):
            if isinstance(node, ir.Declare):
                self._starts.setdefault(node.variable.name, []).append(node.init)
            elif isinstance(node, ir.For):
                self._loops |= {part.variable.name: node for part in node.init if isinstance(part, ir.Declare)}
            elif isinstance(target := written_place(node), ir.Local) and isinstance(node, ir.Write):
                self._writes.setdefault(target.name, []).append(node)
            elif isinstance(target := addressed_place(node), ir.Local):
                self._escaped.add(target.name)

    def of(self, expr: ir.Expr) -> Range:
        if id(expr) not in self._known:
            assert isinstance(expr.type, ir.Int | ir.Bool), expr.type
            self._known[id(expr)] = expr, self._bound(expr, Range(*limits(expr.type)))
        return self._known[id(expr)][1]

    def _bound(self, expr: ir.Expr, whole: Range) -> Range:
        match expr:
            case ir.Number() | ir.Constant() | ir.SizeOf() | ir.Unary() if (value := value_of(expr)) is not None:
                return Range(int(value), int(value))
            case ir.ThreadIndex(which, axis):
                most = (_THREADS if which in ("threadIdx", "blockDim") else _BLOCKS)[axis]
                return Range(0, most - 1) if which.endswith("Idx") else Range(1, most)
            case ir.Local(name):
                if name not in self._variables:
                    self._variables[name] = whole  # for a variable that depends on itself
                    self._variables[name] = self._variable(name, whole)
                return self._variables[name]
            case ir.Convert(operand) if isinstance(operand.type, ir.Int | ir.Bool):
                return found if (found := self.of(operand)).within(*whole) else whole
            case ir.Select(_, then, otherwise):
                return _span_of(*self.of(then), *self.of(otherwise))
            case ir.Binary(op, left, right, ir.Int(bits, signed)) if isinstance(left.type, ir.Int):
                found = _combine(op, self.of(left), self.of(right), bits) or whole
                if signed and op is not ir.Op.SHL:
                    return Range(max(found.low, whole.low), min(found.high, whole.high))
                return found if found.within(*whole) else whole
        return whole

    def _variable(self, name: str, whole: Range) -> Range:
        starts, writes = self._starts.get(name, []), self._writes.get(name, [])
        values = [*filter(None, starts), *(write.value for write in writes if isinstance(write, ir.Assign))]
        if name in self._escaped or not values:
            return whole
        low, high = _span_of(*(bound for value in values for bound in self.of(value)))
        for write in writes:
            if not isinstance(write, ir.Assign):
                low, high = self._after(write, Range(low, high), whole, only=len(writes) == 1 == len(starts))
        if len(writes) > 1 and low < 0 and not all(isinstance(write, ir.Assign) for write in writes):
            return whole
        return Range(low, high)

    def _after(self, write: ir.Update | ir.Step, before: Range, whole: Range, only: bool) -> Range:
        """The bounds of a variable that a write may change any number of times."""
        if isinstance(write, ir.Step):
            op, amount = ir.Op.ADD if write.delta > 0 else ir.Op.SUB, Range(1, 1)
        elif isinstance(write.value.type, ir.Int) and write.computed_in == write.type:
            op, amount = write.op, self.of(write.value)
        else:
            return whole
        if amount.low < 0 or not isinstance(write.type, ir.Int) or write.type.bits < 32:
            return whole
        if op in (ir.Op.DIV, ir.Op.SHR, ir.Op.AND, ir.Op.REM) and before.low >= 0:
            return Range(0, before.high)
        floor, ceiling = self._loop_limits(write, whole) if only else whole
        if op is ir.Op.ADD or (op is ir.Op.MUL and before.low >= 0):
            last = ceiling + amount.high if op is ir.Op.ADD else ceiling * amount.high
            if last <= whole.high or write.type.signed:
                return Range(before.low if op is ir.Op.ADD else 0, max(before.high, ceiling))
        if op is ir.Op.SUB and (floor - amount.high >= whole.low or write.type.signed):
            return Range(min(before.low, floor), before.high)
        return whole

    def _loop_limits(self, write: ir.Update | ir.Step, whole: Range) -> Range:
        """What a loop's condition says of its counter, if the counter's one write is the loop's step.

        The condition itself sees one value more, so it must hold nothing that asks for the counter's bounds.
        """
        assert isinstance(write.target, ir.Local)
        loop = self._loops.get(write.target.name)
        match loop:
            case ir.For(_, ir.Binary(op, counter, end), step) if step is write and counter == write.target:
                if counter not in ir.walk(end) and op in ir.COMPARISONS:
                    low, high = self.of(end)
                    ceiling = {ir.Op.LT: high - 1, ir.Op.LE: high}.get(op, whole.high)
                    return Range({ir.Op.GT: low + 1, ir.Op.GE: low}.get(op, whole.low), ceiling)
        return whole


def _span_of(*values: int) -> Range:
    return Range(min(values), max(values))


def _combine(op: ir.Op, left: Range, right: Range, bits: int) -> Range | None:
    match op:
        case ir.Op.ADD:
            return Range(left.low + right.low, left.high + right.high)
        case ir.Op.SUB:
            return Range(left.low - right.high, left.high - right.low)
        case ir.Op.MUL:
            return _span_of(*(a * b for a in left for b in right))
        case ir.Op.AND if masks := [side.high for side in (left, right) if side.low >= 0]:
            return Range(0, min(masks))
    if left.low < 0 or right.low < 0:
        return None
    match op:
        case ir.Op.DIV if right.low > 0:
            return Range(left.low // right.high, left.high // right.low)
        case ir.Op.DIV:
            return Range(0, left.high)
        case ir.Op.REM:
            return Range(0, min(left.high, max(right.high - 1, 0)))
        case ir.Op.SHR:
            return Range(0, left.high >> min(right.low, bits))
        case ir.Op.SHL if right.high < bits:
            return Range(left.low << right.low, left.high << right.high)
        case ir.Op.OR | ir.Op.XOR:
            return Range(0, (1 << max(left.high, right.high).bit_length()) - 1)
    return None
