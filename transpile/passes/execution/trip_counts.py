"""Loops whose counter differs between threads, but which all of them go round equally often.

In `for (int t = first + i; t < last + i; t += stride)` a thread's own `i` is on both sides, and cancels. That holds
for signed arithmetic alone, which may not wrap.
"""

from collections import Counter

from transpile import ir
from transpile.passes.execution.uniformity import Facts, Varying

Terms = Counter[str]
"""How many times each varying variable is added into a sum."""


def same_trip_count(loop: ir.Loop, function: ir.Function, facts: Facts, varying: Varying) -> bool:
    """Whether the test of a loop that all threads enter comes out the same in all, each time round."""
    match loop:
        case ir.For((ir.Declare(counter, first),), ir.Binary(op, ir.Local(tested), bound), step) if first and step:
            if op not in (ir.Op.LT, ir.Op.LE, ir.Op.GT, ir.Op.GE, ir.Op.NE) or tested != counter.name:
                return False
        case _:
            return False
    if not isinstance(step, ir.Step | ir.Update) or facts.private(step.target) != tested or tested in facts.escaped:
        return False
    if isinstance(step, ir.Update) and (
        step.op not in (ir.Op.ADD, ir.Op.SUB) or step.computed_in != counter.type or facts.varies(step.value, varying)
    ):
        return False
    if sum(isinstance(node, ir.Write) and facts.private(node.target) == tested for node in ir.walk(loop)) > 1:
        return False
    sums = _Sums(function, facts, varying)
    own = sums.terms(first)
    return own is not None and own == sums.terms(bound)


class _Sums:
    def __init__(self, function: ir.Function, facts: Facts, varying: Varying) -> None:
        self.facts, self.varying = facts, varying
        declarations = ir.find(ir.Declare, function)
        names = Counter(variable.name for variable in (*function.params, *(d.variable for d in declarations)))
        self.fixed = {name for name, count in names.items() if count == 1} - facts.assigned - facts.escaped
        """The variables that keep their first value, and that no other of the same name hides."""
        self.values = {d.variable.name: d.init for d in declarations if d.init and self.is_fixed(d.init)}

    def is_fixed(self, expr: ir.Expr) -> bool:
        return all(node.name in self.fixed for node in ir.walk(expr) if isinstance(node, ir.Local))

    def terms(self, expr: ir.Expr, inside: frozenset[str] = frozenset()) -> Terms | None:
        """The part of a sum that varies, or None where that is no sum of fixed variables."""
        if expr.type not in (ir.I32, ir.I64):
            return None
        if not self.facts.varies(expr, self.varying):
            return Terms()
        match expr:
            case ir.Local(name) if name in self.fixed and name not in inside and self.facts.private(expr):
                spelled_out = self.terms(self.values[name], inside | {name}) if name in self.values else None
                return spelled_out or Terms([name])
            case ir.Binary(ir.Op.ADD | ir.Op.SUB as op, left, right):
                total, more = self.terms(left, inside), self.terms(right, inside)
                if total is not None and more is not None:
                    (total.update if op is ir.Op.ADD else total.subtract)(more)
                    return total
        return None
