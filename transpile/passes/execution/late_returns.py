"""For PoCL, which loses the threads that return after a barrier which the whole block could have gone round."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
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
