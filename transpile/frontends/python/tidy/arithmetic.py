"""Simplifies one expression, given the bounds of the integer variables in it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

from transpile import ir
from transpile.frontends.python.assumptions import COMPACT_LIMIT, Assumptions
from transpile.frontends.python.tidy.roles import Roles
from transpile.ir import build, intervals
from transpile.ir.intervals import FALSE, INT, TRUE, TRUTH, Interval, of_type

Facts = dict[str, Interval]
Bounded = tuple[ir.Expr, Interval]

_SMALL_STEP = 1 << 48
_RING = (ir.Op.ADD, ir.Op.SUB, ir.Op.MUL)
_DIVISIONS = {
    "floor_divide": ir.Op.DIV,
    "divide_or_zero": ir.Op.DIV,
    "floor_modulo": ir.Op.REM,
    "modulo_or_zero": ir.Op.REM,
}


def merge_facts(paths: Iterable[Facts | None]) -> Facts | None:
    merged = None
    for facts in paths:
        if merged is None or facts is None:
            merged = facts if merged is None else merged
            continue
        merged.update({name: bounds.join(merged.get(name, bounds)) for name, bounds in facts.items() - merged.items()})
    return merged


class Simplifier:
    def __init__(self, roles: Roles, assumptions: Assumptions) -> None:
        self._support, self.compact = roles.support, assumptions.compact
        self.narrow: set[str] = set()
        """The 64-bit variables that are now `int`."""
        self.fitting: set[str] = set()
        """The 64-bit parameters whose values fit an `int`."""
        self.calls: list[tuple[str, list[Interval]]] = []

    def simplify(self, expr: ir.Expr, facts: Facts, *, is_index: bool = False) -> Bounded:
        """An index lies inside its array, so the sums and products that make it up do not overflow."""
        match expr:
            case ir.Number(int(value)) | ir.Constant(value=ir.Number(int(value))) if expr.type != ir.F64:
                return expr, Interval(int(value), int(value))
            case ir.Local(name, type_):
                if name in self.narrow:
                    expr = ir.Convert(replace(expr, type=ir.I32), type_)
                elif name in self.fitting and type_ == ir.I64:
                    expr = ir.Convert(ir.Convert(expr, ir.I32), type_)
                return expr, facts.get(name) or of_type(type_)
            case ir.ThreadIndex():
                return expr, intervals.of_position(expr)
            case ir.Convert():
                return self._convert(expr, *self.simplify(expr.operand, facts, is_index=is_index))
            case ir.Unary():
                return self._unary(expr, *self.simplify(expr.operand, facts))
            case ir.Binary(op) if op in ir.LOGICAL:
                return self._logical(expr, facts)
            case ir.Binary(op, left, right, type_):
                inside = (is_index and op in _RING) or isinstance(type_, ir.Pointer)
                operands = (self.simplify(operand, facts, is_index=inside) for operand in (left, right))
                return self._binary(expr, *operands, is_index=inside)
            case ir.Select():
                return self._select(expr, facts)
            case ir.Index(base, index):
                position = self.simplify(index, facts, is_index=True)[0]
                position = position.operand if _is_narrow(position) and isinstance(position, ir.Convert) else position
                position = build.convert(position, ir.I32) if position.type == ir.BOOL else position
                return replace(expr, base=self.simplify(base, facts)[0], index=position), of_type(expr.type)
            case ir.Builtin("min" | "max", (left, right), ir.Int()):
                return self._extreme(expr, self.simplify(left, facts), self.simplify(right, facts))
            case ir.Builtin("abs", (operand,), ir.Int()):
                operand, bounds = self.simplify(operand, facts)
                result = Interval(0, bounds.magnitude)
                return replace(expr, args=(operand,)), result if result.within(of_type(expr.type)) else of_type(
                    expr.type
                )
            case ir.Builtin("__laneid"):
                return expr, Interval(0, 31)
            case ir.Call():
                return self._call(expr, facts)
            case ir.Constant():
                return expr, of_type(expr.type)
        return ir.map_children(expr, lambda child: self.simplify(child, facts)[0]), of_type(expr.type)

    def narrowed(self, expr: ir.Expr) -> ir.Expr:
        """A 64-bit value that is known to fit, as an `int`."""
        if isinstance(expr, ir.Convert) and isinstance(expr.operand.type, ir.Int | ir.Bool):
            return build.convert(expr.operand, ir.I32)
        return build.convert(expr, ir.I32)

    def assume(self, condition: ir.Expr, holds: bool, facts: Facts) -> Facts | None:
        """A copy of the facts with what the condition adds, or None if it cannot be so."""
        result = dict(facts)
        return result if self._learn(condition, holds, result) else None

    def _learn(self, condition: ir.Expr, holds: bool, facts: Facts) -> bool:
        match condition:
            case ir.Number(value):
                return bool(value) == holds
            case ir.Local():
                return self._bound(condition, TRUE if holds else FALSE, facts)
            case ir.Unary(ir.UnaryOp.NOT, operand):
                return self._learn(operand, not holds, facts)
            case ir.Binary(op, left, right) if op is (ir.Op.LOGICAL_AND if holds else ir.Op.LOGICAL_OR):
                return self._learn(left, holds, facts) and self._learn(right, holds, facts)
            case ir.Binary(op, left, right) if op in ir.COMPARISONS and isinstance(left.type, ir.Int):
                op = op if holds else ir.NEGATED[op]
                a, b = self.simplify(left, facts)[1], self.simplify(right, facts)[1]
                mirrored = intervals.restrict(ir.MIRRORED.get(op, op), b, a)
                return self._bound(left, intervals.restrict(op, a, b), facts) and self._bound(right, mirrored, facts)
            case ir.Select(test, then, otherwise) if (truth := self.simplify(test, facts)[1]) != TRUTH:
                return self._learn(then if truth == TRUE else otherwise, holds, facts)
        return True

    def _bound(self, expr: ir.Expr, bounds: Interval, facts: Facts) -> bool:
        if bounds.low > bounds.high:
            return False
        match expr:
            case ir.Local(name) if name in facts:
                bounds = facts[name] = facts[name].meet(bounds)
                return bounds.low <= bounds.high
            case ir.Convert(operand) if isinstance(operand.type, ir.Int):
                own = self.simplify(operand, facts)[1]
                return not own.within(of_type(expr.type)) or self._bound(operand, bounds.meet(own), facts)
            case ir.Binary(ir.Op.ADD | ir.Op.SUB as op, left, right, ir.Int(64, True)):
                a, b = self.simplify(left, facts)[1], self.simplify(right, facts)[1]
                if b.magnitude <= _SMALL_STEP and isinstance(left, ir.Local | ir.Convert):
                    undone = intervals.exact(ir.Op.SUB if op is ir.Op.ADD else ir.Op.ADD, bounds, b)
                    return self._bound(left, undone.meet(a), facts)
        return True

    def _convert(self, expr: ir.Convert, operand: ir.Expr, bounds: Interval) -> Bounded:
        limits = of_type(expr.type)
        if not isinstance(operand.type, ir.Int | ir.Bool):
            return replace(expr, operand=operand), limits
        while isinstance(operand, ir.Convert) and isinstance(operand.operand.type, ir.Int | ir.Bool):
            source = operand.operand
            inner = self.simplify(source, {})[1] if isinstance(source, ir.ThreadIndex) else of_type(source.type)
            if not inner.within(of_type(operand.type)):
                break
            operand = source
        result = operand if operand.type == expr.type else replace(expr, operand=operand)
        return result, bounds if bounds.within(limits) and not isinstance(expr.type, ir.Float) else limits

    def _unary(self, expr: ir.Unary, operand: ir.Expr, bounds: Interval) -> Bounded:
        limits = of_type(expr.type)
        if expr.op is ir.UnaryOp.NOT:
            return _truth(replace(expr, operand=operand), Interval(1 - bounds.high, 1 - bounds.low))
        if not isinstance(expr.type, ir.Int):
            return replace(expr, operand=operand), limits
        less = expr.op is ir.UnaryOp.COMPLEMENT
        result = Interval(-bounds.high - less, -bounds.low - less)
        if result.within(limits):
            return replace(expr, operand=operand), result
        if expr.type == ir.I32:  # The lowest integer negates to itself.
            return ir.Convert(ir.Unary(expr.op, ir.Convert(operand, ir.U32), ir.U32), ir.I32), limits
        return replace(expr, operand=operand), limits

    def _logical(self, expr: ir.Binary, facts: Facts) -> Bounded:
        """Each operand of a chain is simplified knowing that those before it did not decide."""
        both = expr.op is ir.Op.LOGICAL_AND
        neutral, decisive = (TRUE, FALSE) if both else (FALSE, TRUE)
        operands: list[ir.Expr] = [expr]
        while isinstance(first := operands[-1], ir.Binary) and first.op is expr.op:
            operands[-1:] = first.right, first.left
        facts, kept = dict(facts), []
        for operand in reversed(operands):
            simplified, truth = self.simplify(operand, facts)
            if truth == decisive or not self._learn(operand, both, facts):
                return _truth(simplified, decisive)
            kept += [simplified] * (truth != neutral)
        if not kept:
            return _truth(expr, neutral)
        return reduce(lambda left, right: replace(expr, left=left, right=right), kept), TRUTH

    def _binary(self, expr: ir.Binary, first: Bounded, second: Bounded, *, is_index: bool = False) -> Bounded:
        (left, a), (right, b), op = first, second, expr.op
        if not isinstance(left.type, ir.Int):
            return replace(expr, left=left, right=right), of_type(expr.type)
        narrowable = all(_is_narrow(side) and bounds.within(INT) for side, bounds in (first, second))
        if op in ir.COMPARISONS:
            if op is ir.Op.NE and b in (TRUE, FALSE) and a == TRUTH and _innermost(left).type == ir.BOOL:
                return _innermost(left) if b == FALSE else build.logical_not(_innermost(left)), TRUTH
            if narrowable:
                left, right = self.narrowed(left), self.narrowed(right)
            return _truth(replace(expr, left=left, right=right), intervals.compare(op, a, b))
        result, limits = intervals.exact(op, a, b), of_type(expr.type)
        if self.compact and op is ir.Op.MUL and _spans_grid(left, right):
            result = result.meet(Interval(0, COMPACT_LIMIT))
        if op is ir.Op.MUL and TRUE in (a, b) and _is_literal(right if b == TRUE else left):
            return (left, a) if b == TRUE else (right, b)
        if op in ir.SHIFTS:
            if _is_narrow(left) and a.within(INT) and b.within(Interval(0, 31)) and result.within(INT):
                count = self.narrowed(right) if right.type == ir.I64 else right
                return ir.Convert(replace(expr, left=self.narrowed(left), right=count, type=ir.I32), ir.I64), result
        elif narrowable and result.within(INT):
            return ir.Convert(
                replace(expr, left=self.narrowed(left), right=self.narrowed(right), type=ir.I32), ir.I64
            ), result
        expr = replace(expr, left=left, right=right)
        if result.within(limits):
            return expr, result
        if expr.type == ir.I64 and op in _RING and not is_index:
            if op is ir.Op.MUL or _wraps(left) or _wraps(right):
                return ir.Convert(
                    replace(expr, left=_unsigned(left), right=_unsigned(right), type=ir.U64), ir.I64
                ), limits
            if min(a.magnitude, b.magnitude) <= _SMALL_STEP:  # Numba, too, takes it that a sum does not overflow.
                return expr, result.meet(limits)
        return expr, limits

    def _select(self, expr: ir.Select, facts: Facts) -> Bounded:
        condition, truth = self.simplify(expr.condition, facts)
        if truth != TRUTH:
            return self.simplify(expr.then if truth == TRUE else expr.otherwise, facts)
        then, a = self.simplify(expr.then, self.assume(expr.condition, True, facts) or facts)
        otherwise, b = self.simplify(expr.otherwise, self.assume(expr.condition, False, facts) or facts)
        if _is_narrow(then) and _is_narrow(otherwise) and a.join(b).within(INT):
            return ir.Convert(
                ir.Select(condition, self.narrowed(then), self.narrowed(otherwise), ir.I32), ir.I64
            ), a.join(b)
        return replace(expr, condition=condition, then=then, otherwise=otherwise), a.join(b)

    def _extreme(self, expr: ir.Builtin, first: Bounded, second: Bounded) -> Bounded:
        (left, a), (right, b) = first, second
        result = Interval(*map(min if expr.name == "min" else max, a, b))
        if _is_narrow(left) and _is_narrow(right) and a.join(b).within(INT):
            return ir.Convert(
                replace(expr, args=(self.narrowed(left), self.narrowed(right)), type=ir.I32), ir.I64
            ), result
        return replace(expr, args=(left, right)), result

    def _call(self, expr: ir.Call, facts: Facts) -> Bounded:
        helper = self._support.get(expr.function)
        args = [self.simplify(arg, facts, is_index=helper == "wrap_index") for arg in expr.args]
        result = of_type(expr.type)
        if helper in ("wrap_index", "slice_bound"):
            (index, a), (length, b) = args
            if helper == "wrap_index" and (a.low >= 0 or a.high < 0):
                return args[0] if a.low >= 0 else self._operate(ir.Op.ADD, args[1], args[0])
            if a.low >= 0:
                return self._extreme(ir.Builtin("min", (index, length), ir.I64), *args)
            result = Interval(0, b.high) if helper == "slice_bound" else result
        elif helper in _DIVISIONS:
            if simpler := self._division(_DIVISIONS[helper], *args):
                return simpler
            if args[1][1].low >= 0:
                result = Interval(0, args[1][1].high) if _DIVISIONS[helper] is ir.Op.REM else args[0][1].join(FALSE)
        self.calls.append((expr.function, [bounds for _, bounds in args]))
        return replace(expr, args=tuple(arg for arg, _ in args)), result

    def _division(self, op: ir.Op, first: Bounded, second: Bounded) -> Bounded | None:
        """Python's floor division is C's where no operand is negative, and a shift for a power of two."""
        (_, a), (divisor, b) = first, second
        if a.low >= 0 and b.low > 0:
            return self._operate(op, first, second)
        if b.low == b.high > 0 and b.low & (b.low - 1) == 0:
            amount = b.low.bit_length() - 1 if op is ir.Op.DIV else b.low - 1
            number = ir.Number(amount, ir.I32 if amount <= INT.high else divisor.type)
            operand = number if op is ir.Op.DIV else build.convert(number, divisor.type)
            return self._operate(
                ir.Op.SHR if op is ir.Op.DIV else ir.Op.AND, first, (operand, Interval(amount, amount))
            )
        return None

    def _operate(self, op: ir.Op, first: Bounded, second: Bounded) -> Bounded:
        return self._binary(ir.Binary(op, first[0], second[0], first[0].type), first, second, is_index=True)


def _truth(expr: ir.Expr, bounds: Interval) -> Bounded:
    return expr if bounds == TRUTH else ir.Number(bounds.low, ir.BOOL), bounds


def _is_narrow(expr: ir.Expr) -> bool:
    """It is 64 bits wide only by conversion."""
    if not (isinstance(expr, ir.Convert) and expr.type == ir.I64):
        return False
    return expr.operand.type == ir.BOOL or (isinstance(expr.operand.type, ir.Int) and expr.operand.type.bits <= 32)


def _innermost(expr: ir.Expr) -> ir.Expr:
    while isinstance(expr, ir.Convert):
        expr = expr.operand
    return expr


def _is_literal(expr: ir.Expr) -> bool:
    return isinstance(_innermost(expr), ir.Number)


def _spans_grid(left: ir.Expr, right: ir.Expr) -> bool:
    """A block's index, or the count of blocks, times the size of a block on that axis."""
    first, second = _innermost(left), _innermost(right)
    if not (isinstance(first, ir.ThreadIndex) and isinstance(second, ir.ThreadIndex) and first.axis == second.axis):
        return False
    return {first.which, second.which} in ({"blockIdx", "blockDim"}, {"gridDim", "blockDim"})


def _wraps(expr: ir.Expr) -> bool:
    return isinstance(expr, ir.Convert) and expr.operand.type == ir.U64 and isinstance(expr.operand, ir.Binary)


def _unsigned(expr: ir.Expr) -> ir.Expr:
    if isinstance(expr, ir.Convert) and isinstance(expr.operand.type, ir.Int):
        expr = expr.operand
    return build.convert(expr, ir.U64)
