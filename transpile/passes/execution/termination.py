"""Recognises counted loops, which end whatever their bounds hold."""

from transpile import ir
from transpile.ir.places import root_of
from transpile.passes.execution.uniformity import is_positive, small_value


def surely_ends(loop: ir.Loop) -> bool:
    """A counter that only the step changes, moving towards a bound that nothing changes."""
    if not isinstance(loop, ir.For) or not isinstance(loop.step, ir.Step | ir.Update):
        return False
    counter, step = loop.step.target, loop.step
    if not isinstance(loop.condition, ir.Binary) or not isinstance(counter.type, ir.Int) or counter.type.bits < 32:
        return False
    op, left, bound = loop.condition.op, loop.condition.left, loop.condition.right
    written = [root_of(node.target) for node in ir.walk(*loop.body) if isinstance(node, ir.Write)]
    read = [node for node in ir.walk(loop.condition) if isinstance(node, ir.Local)]
    if (left.operand if isinstance(left, ir.Convert) else left) != counter or any(node in written for node in read):
        return False
    rising = op is ir.Op.LT or (op is ir.Op.LE and is_positive(bound))
    falling = (op is ir.Op.GT and small_value(bound) is not None) or (op is ir.Op.GE and is_positive(bound))
    if isinstance(step, ir.Step):
        return rising if step.delta > 0 else falling
    least = 2 if step.op in (ir.Op.MUL, ir.Op.DIV) else 1
    if step.op is ir.Op.ADD:
        return rising and is_positive(step.value)
    if not least <= (small_value(step.value) or 0) < 32:
        return False
    if step.op in (ir.Op.SHL, ir.Op.MUL):
        return rising and _starts_positive(loop, counter)
    return falling and step.op in (ir.Op.SHR, ir.Op.DIV)


def _starts_positive(loop: ir.For, counter: ir.Expr) -> bool:
    match loop.init:
        case [ir.Declare(variable, start)] if start and ir.Local(variable.name, variable.type) == counter:
            return is_positive(start)
        case [ir.Evaluate(ir.Assign(target, first))] if target == counter:
            return is_positive(first)
    return False
