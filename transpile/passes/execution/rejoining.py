"""For PoCL, which mishandles threads that part after a barrier which the whole block could have gone round.

PoCL copies the rest of the kernel for each edge that leaves the code behind such a barrier, and sends all threads into
the copy that the first one takes. So threads must leave that code by one edge, also once it has been optimized.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile

from transpile import ir
from transpile.core.reachability import closure
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import changeable_locals, declared_variables, locals_in
from transpile.passes.execution import operations
from transpile.passes.execution.calls import Calls
from transpile.passes.execution.effects import escaping_jumps, flows
from transpile.passes.gotos import structure_function

_REJOIN = ir.Evaluate(ir.Native("TP_REJOIN", (), ir.VOID, "rejoin", pure=False))
"""A barrier that only PoCL sees."""


def rejoin(function: ir.Function, calls: Calls) -> ir.Function:
    """Requires: the function is predicated, so all threads reach its barriers."""
    if not calls.company(function):
        return function
    function = _nest_continues(_nest_late_returns(function, calls), calls)
    return _close_arms(_close_joins(function, calls), calls)


def _nest_late_returns(function: ir.Function, calls: Calls) -> ir.Function:
    """Ensures: from the last statement that waits, such a function runs to its end, and `if` skips what is left."""
    waiting = [position for position, statement in enumerate(function.body) if calls.company(statement)]
    if function.returns != ir.VOID or not waiting:
        return function
    head, tail = function.body[: waiting[-1]], ir.Block(function.body[waiting[-1] :])
    avoidable = any(
        isinstance(node, ir.Return) or (isinstance(node, ir.If) and calls.company(node))
        for node in ir.find(ir.Return | ir.If, *head, tail.body[0])
    )
    if not avoidable or not any(escaping_jumps(tail)):
        return function
    end = ir.Label(build.Names(node.name for node in ir.find(ir.Label, function)).fresh("end"))

    def jump(leave: ir.Return) -> ir.Body:
        return *([ir.Evaluate(leave.value)] if leave.value else []), ir.Goto(end.name, span=leave.span)

    jumping = ir.Block((*ir.rewrite(tail, jump, only=ir.Return).body, end))
    *before, nested = structure_function(replace(function, body=(*head, jumping))).body
    assert isinstance(nested, ir.Block)
    return replace(function, body=(*before, *nested.body))


def _nest_continues(function: ir.Function, calls: Calls) -> ir.Function:
    """Ensures: no loop with barriers has both a `continue` and another jump, on which PoCL 3 aborts."""
    names = build.Names(node.name for node in ir.find(ir.Label, function))

    def nest(loop: ir.Loop) -> ir.Loop:
        jumps = list(escaping_jumps(ir.Block(loop.body))) if calls.company(loop) else []
        continues = {id(jump) for jump in jumps if isinstance(jump, ir.Continue)}
        if not 0 < len(continues) < len(jumps):
            return loop
        end = ir.Label(names.fresh("next_round"))

        def skip(jump: ir.Continue) -> ir.Stmt:
            return ir.Goto(end.name, span=jump.span) if id(jump) in continues else jump

        return replace(loop, body=(*ir.rewrite(ir.Block(loop.body), skip, only=ir.Continue).body, end, _REJOIN))

    return structure_function(ir.rewrite(function, nest, only=ir.Loop))


def _close_joins(function: ir.Function, calls: Calls) -> ir.Function:
    """Ensures: a barrier follows each branch or loop with barriers whose outcome may decide the branches after it.

    Otherwise the optimizer leads the path round it past those branches, which leaves them behind its barriers.
    It cannot see through a `bool`, which is `volatile` on PoCL.
    """
    variables = declared_variables(function)
    sources: dict[str, set[str]] = {}
    for name, value in flows(function):
        sources.setdefault(name, set()).update(locals_in(value))
    sources = {name: found for name, found in sources.items() if variables[name].type != ir.BOOL}

    def decides(statement: ir.Stmt, following: ir.Body) -> bool:
        if not isinstance(statement, ir.If | ir.Loop) or _is_always_entered(statement):
            return False
        known = changeable_locals(statement) | closure(locals_in(*filter(None, [statement.condition])), sources)
        ahead = takewhile(lambda node: not calls.own_company(node), ir.walk(*following))
        tested = locals_in(*(test for node in ahead if not calls.company(node) for test in _tests(node)))
        return any(variables[name].type != ir.BOOL for name in known & closure(tested, sources))

    def close(body: ir.Body, following: ir.Body = ()) -> ir.Body:
        closed: list[ir.Stmt] = []
        for position, statement in enumerate(body):
            if not calls.company(statement):
                closed.append(statement)
                continue
            rest = (*body[position + 1 :], *following)
            closed.append(
                ir.map_bodies(statement, partial(close, following=rest if type(statement) is ir.Block else ()))
            )
            closed += [_REJOIN] * decides(statement, rest)
        return tuple(closed)

    return replace(function, body=close(function.body))


def _is_always_entered(statement: ir.If | ir.Loop) -> bool:
    """On PoCL, which has no warps, and so needs every thread at a warp operation."""
    if isinstance(statement, ir.If):
        return isinstance(statement.condition, ir.Builtin) and statement.condition.name == operations.WARP_NEEDS
    if ir.contains(ir.Break, statement):
        return False
    if isinstance(statement, ir.DoWhile) or statement.condition is None:
        return True
    first = statement.init if isinstance(statement, ir.For) else ()
    start = {each.variable.name: each.init for each in first if isinstance(each, ir.Declare) and each.init}
    return bool(value_of(ir.rewrite(statement.condition, lambda local: start.get(local.name, local), only=ir.Local)))


def _tests(node: ir.Node) -> Iterator[ir.Node]:
    """What a node may branch on, or hands to a function that may."""
    if isinstance(node, ir.If | ir.Loop | ir.Select):
        yield from filter(None, [node.condition])
    elif isinstance(node, ir.Switch):
        yield node.value
    elif isinstance(node, ir.Call | ir.Return) or (isinstance(node, ir.Binary) and node.op in ir.LOGICAL):
        yield node


def _close_arms(function: ir.Function, calls: Calls) -> ir.Function:
    """Ensures: an arm that goes on after its last barrier ends in another.

    Where both arms hold barriers PoCL also needs one between them, so they become two `if`s. What follows an early
    return is an arm too.
    """
    names = build.Names(declared_variables(function))

    def closed(arm: ir.Body) -> ir.Body:
        last = max((i for i, statement in enumerate(arm) if calls.company(statement)), default=None)
        if last is None or any(escaping_jumps(ir.Block(arm[last:]))):
            return arm
        if not any(map(_may_branch, ir.walk(*arm[last:]))):
            return arm
        return arm if arm[-1] is _REJOIN else (*arm, _REJOIN)

    def close(branch: ir.If) -> ir.If | ir.Body:
        arms = branch.then, branch.otherwise
        if not all(calls.company(ir.Block(arm)) for arm in arms) or any(escaping_jumps(branch)):
            return replace(branch, then=closed(branch.then), otherwise=closed(branch.otherwise))
        chosen = ir.Variable(names.fresh("first_arm"), ir.BOOL, const=True)
        first = ir.If(build.local(chosen), closed(branch.then), span=branch.span)
        second = ir.If(build.logical_not(build.local(chosen)), closed(branch.otherwise), span=branch.span)
        return ir.Declare(chosen, branch.condition, span=branch.span), first, _REJOIN, second

    function = ir.rewrite(function, close, only=ir.If)
    may_return_early = any(escaping_jumps(ir.Block(function.body)))
    return replace(function, body=closed(function.body)) if may_return_early else function


def _may_branch(node: ir.Node) -> bool:
    if isinstance(node, ir.Builtin):
        return bool(node.args)
    if isinstance(node, ir.Binary):
        return node.op in ir.LOGICAL
    return isinstance(node, ir.If | ir.Switch | ir.Loop | ir.Select | ir.Call)
