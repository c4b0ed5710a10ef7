"""For PoCL, which mishandles threads that part after a barrier which the whole block could have gone round."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.places import declared_variables
from transpile.passes.execution.calls import Calls
from transpile.passes.execution.effects import escaping_jumps
from transpile.passes.gotos import structure_function


def nest_late_returns(function: ir.Function, calls: Calls) -> ir.Function:
    """Ensures: from the last statement that waits, such a function runs to its end, and `if` skips what is left."""
    waiting = [position for position, statement in enumerate(function.body) if calls.company(statement)]
    if function.returns != ir.VOID or not waiting:
        return function
    head, tail = function.body[: waiting[-1]], ir.Block(function.body[waiting[-1] :])
    avoidable = any(
        isinstance(node, ir.Return) or (isinstance(node, ir.If) and calls.company(node))
        for node in ir.walk(*head, tail.body[0])
    )
    if not avoidable or not any(escaping_jumps(tail)):
        return function
    end = ir.Label(build.Names(node.name for node in ir.walk(function) if isinstance(node, ir.Label)).fresh("end"))

    def jump(leave: ir.Return) -> ir.Body:
        return *([ir.Evaluate(leave.value)] if leave.value else []), ir.Goto(end.name, span=leave.span)

    jumping = ir.Block((*ir.rewrite(tail, jump, only=ir.Return).body, end))
    *before, nested = structure_function(replace(function, body=(*head, jumping))).body
    assert isinstance(nested, ir.Block)
    return replace(function, body=(*before, *nested.body))


def rejoin_arms(function: ir.Function, calls: Calls) -> ir.Function:
    """Ensures: an arm that goes on after its last barrier ends in another, which only PoCL sees.

    Without it, PoCL 5 takes every thread down the branches that the first one takes there. Where both arms hold
    barriers it also needs one between them, so they become two `if`s. What follows an early return is an arm too.
    """
    if not calls.company(function):
        return function
    names = build.Names(declared_variables(function))
    rejoin = ir.Evaluate(ir.Native("TP_REJOIN", (), ir.VOID, "rejoin", pure=False))

    def closed(arm: ir.Body) -> ir.Body:
        last = max((i for i, statement in enumerate(arm) if calls.company(statement)), default=None)
        if last is None or any(escaping_jumps(ir.Block(arm[last:]))):
            return arm
        if not any(map(_may_branch, ir.walk(*arm[last:]))):
            return arm
        return (*arm, rejoin)

    def close(branch: ir.If) -> ir.If | ir.Body:
        arms = branch.then, branch.otherwise
        if not all(calls.company(ir.Block(arm)) for arm in arms) or any(escaping_jumps(branch)):
            return replace(branch, then=closed(branch.then), otherwise=closed(branch.otherwise))
        chosen = ir.Variable(names.fresh("first_arm"), ir.BOOL, const=True)
        first = ir.If(build.local(chosen), closed(branch.then), span=branch.span)
        second = ir.If(build.logical_not(build.local(chosen)), closed(branch.otherwise), span=branch.span)
        return ir.Declare(chosen, branch.condition, span=branch.span), first, rejoin, second

    function = ir.rewrite(function, close, only=ir.If)
    may_return_early = any(escaping_jumps(ir.Block(function.body)))
    return replace(function, body=closed(function.body)) if may_return_early else function


def _may_branch(node: ir.Node) -> bool:
    if isinstance(node, ir.Builtin):
        return bool(node.args)
    if isinstance(node, ir.Binary):
        return node.op in ir.LOGICAL
    return isinstance(node, ir.If | ir.Switch | ir.Loop | ir.Select | ir.Call)
