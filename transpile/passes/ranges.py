"""Bounds on the integers of one function, enough to show that most shift counts and remainders need no guard."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial, reduce

from transpile import ir
from transpile.ir.constants import value_of
from transpile.ir.intervals import ANYTHING, Interval, exact, of_position, of_type
from transpile.ir.places import addressed_place, written_place


class Ranges:
    """Each bound holds wherever its variable is visible. Signed overflow is undefined, so it is taken not to happen."""

    def __init__(self, function: ir.Function, given: Callable[[int], Interval] = lambda _: ANYTHING) -> None:
        """`given` bounds the argument at a position."""
        self._given, self._params = given, {param.name: position for position, param in enumerate(function.params)}
        self._starts: dict[str, list[ir.Expr | None]] = {}
        self._writes: dict[str, list[ir.Write]] = {}
        self._loops: dict[str, ir.For] = {}
        self._escaped: set[str] = set()
        self._variables: dict[str, Interval] = {}
        self._known: dict[int, tuple[ir.Expr, Interval]] = {}
        for node in ir.find(ir.Declare | ir.For | ir.Write | ir.AddressOf | ir.Decay, function):
            if isinstance(node, ir.Declare):
                self._starts.setdefault(node.variable.name, []).append(node.init)
            elif isinstance(node, ir.For):
                self._loops |= {part.variable.name: node for part in node.init if isinstance(part, ir.Declare)}
            elif isinstance(target := written_place(node), ir.Local) and isinstance(node, ir.Write):
                self._writes.setdefault(target.name, []).append(node)
            elif isinstance(target := addressed_place(node), ir.Local):
                self._escaped.add(target.name)

    def of(self, expr: ir.Expr) -> Interval:
        if id(expr) not in self._known:
            assert isinstance(expr.type, ir.Int | ir.Bool), expr.type
            self._known[id(expr)] = expr, self._bound(expr, of_type(expr.type))
        return self._known[id(expr)][1]

    def _bound(self, expr: ir.Expr, whole: Interval) -> Interval:
        match expr:
            case ir.Number() | ir.Constant() | ir.SizeOf() | ir.Unary() if (value := value_of(expr)) is not None:
                return Interval(int(value), int(value))
            case ir.ThreadIndex():
                return of_position(expr)
            case ir.Local(name):
                if name not in self._variables:
                    self._variables[name] = whole  # for a variable that depends on itself
                    self._variables[name] = self._variable(name, whole)
                return self._variables[name]
            case ir.Convert(operand) if isinstance(operand.type, ir.Int | ir.Bool):
                return found if (found := self.of(operand)).within(whole) else whole
            case ir.Select(_, then, otherwise):
                return self.of(then).join(self.of(otherwise))
            case ir.Binary(op, left, right, ir.Int(bits, signed)) if isinstance(left.type, ir.Int):
                found = _combine(op, self.of(left), self.of(right), bits)
                if signed and op is not ir.Op.SHL:
                    return found.meet(whole)
                return found if found.within(whole) else whole
        return whole

    def _variable(self, name: str, whole: Interval) -> Interval:
        starts, writes = self._starts.get(name, []), self._writes.get(name, [])
        if name in self._params:
            return whole if writes or name in self._escaped else self._given(self._params[name]).meet(whole)
        values = [*filter(None, starts), *(write.value for write in writes if isinstance(write, ir.Assign))]
        if name in self._escaped or not values:
            return whole
        low, high = reduce(Interval.join, map(self.of, values))
        for write in writes:
            if not isinstance(write, ir.Assign):
                low, high = self._after(write, Interval(low, high), whole, only=len(writes) == 1 == len(starts))
        if len(writes) > 1 and low < 0 and not all(isinstance(write, ir.Assign) for write in writes):
            return whole
        return Interval(low, high)

    def _after(self, write: ir.Update | ir.Step, before: Interval, whole: Interval, only: bool) -> Interval:
        """The bounds of a variable that a write may change any number of times."""
        if isinstance(write, ir.Step):
            op, amount = ir.Op.ADD if write.delta > 0 else ir.Op.SUB, Interval(1, 1)
        elif isinstance(write.value.type, ir.Int) and write.computed_in == write.type:
            op, amount = write.op, self.of(write.value)
        else:
            return whole
        if amount.low < 0 or not isinstance(write.type, ir.Int) or write.type.bits < 32:
            return whole
        if op in (ir.Op.DIV, ir.Op.SHR, ir.Op.AND, ir.Op.REM) and before.low >= 0:
            return Interval(0, before.high)
        floor, ceiling = self._loop_limits(write, whole) if only else whole
        if op is ir.Op.ADD or (op is ir.Op.MUL and before.low >= 0):
            last = ceiling + amount.high if op is ir.Op.ADD else ceiling * amount.high
            if last <= whole.high or write.type.signed:
                return Interval(before.low if op is ir.Op.ADD else 0, max(before.high, ceiling))
        if op is ir.Op.SUB and (floor - amount.high >= whole.low or write.type.signed):
            return Interval(min(before.low, floor), before.high)
        return whole

    def _loop_limits(self, write: ir.Update | ir.Step, whole: Interval) -> Interval:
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
                    return Interval({ir.Op.GT: low + 1, ir.Op.GE: low}.get(op, whole.low), ceiling)
        return whole


def ranges_in(module: ir.Module) -> Callable[[str], Ranges]:
    """For each function by its name, knowing what its callers pass. Requires: no call of them is added later."""
    functions, calls = module.functions_by_name(), defaultdict(list)
    for function in module.functions:
        for call in ir.find(ir.Call, function):
            calls[call.function].append((function.name, call))

    def given(name: str, position: int) -> Interval:
        passed = [ranges_of(caller).of(call.args[position]) for caller, call in calls[name]]
        return reduce(Interval.join, passed) if passed else ANYTHING

    @cache
    def ranges_of(name: str) -> Ranges:
        return Ranges(functions[name], partial(given, name))

    return ranges_of


def _combine(op: ir.Op, left: Interval, right: Interval, bits: int) -> Interval:
    """`exact`, but that a divisor may be said to be 0, and that negative operands are not followed far."""
    if op not in (ir.Op.ADD, ir.Op.SUB, ir.Op.MUL, ir.Op.AND) and min(left.low, right.low) < 0:
        return ANYTHING
    match op:
        case ir.Op.DIV if right.low == 0:
            return Interval(0, left.high)
        case ir.Op.REM if right.low == 0:
            return Interval(0, min(left.high, max(right.high - 1, 0)))
        case ir.Op.SHL if right.high >= bits:
            return ANYTHING
    return exact(op, left, right)
