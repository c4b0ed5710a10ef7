"""Follows the bounds of integers through each function, and simplifies its expressions where they allow.

Callers come first, so that a function knows the bounds of its arguments. A loop is passed over until the bounds at
its head hold. A second pass over the function makes `int` the 64-bit variables that never leave 32 bits.
"""

from collections import defaultdict
from dataclasses import replace

from transpile import ir
from transpile.frontends.python.assumptions import COMPACT_LIMIT, Assumptions
from transpile.frontends.python.tidy.arithmetic import Facts, Simplifier, merge_facts
from transpile.frontends.python.tidy.roles import Roles
from transpile.ir import build, intervals
from transpile.ir.intervals import INT, Interval

_LARGEST_ARRAY = 1 << 48


def simplify_integers(module: ir.Module, roles: Roles, assumptions: Assumptions) -> ir.Module:
    """Ensures: no result changes, and a 64-bit product that may overflow wraps, as Numba's does."""
    arguments: dict[str, list[Interval]] = {}
    limit = COMPACT_LIMIT if assumptions.compact else _LARGEST_ARRAY
    from_host = {"shape": Interval(0, limit), "stride": Interval(-limit, limit)}
    functions = []
    for function in reversed(module.functions):
        if function.entry:
            arguments[function.name] = [
                from_host.get(p.origin.kind if p.origin else "", intervals.of_type(p.type)) for p in function.params
            ]
        if function.name in arguments:
            functions.append(_Walker(function, arguments[function.name], roles, assumptions).result(arguments))
    return replace(module, functions=tuple(reversed(functions)))


class _Walker:
    def __init__(self, function: ir.Function, params: list[Interval], roles: Roles, assumptions: Assumptions) -> None:
        self._function, self._roles = function, roles
        self._params = {param.name: bounds for param, bounds in zip(function.params, params, strict=True)}
        self._simplifier = Simplifier(roles, assumptions)
        self._carried: defaultdict[int, Facts] = defaultdict(dict)
        """For each loop, what its earlier rounds may have left in variables."""
        self._stored: dict[str, Interval] = {}
        self._types: dict[str, ir.Type] = {}
        self._jumps: list[tuple[list[Facts], list[Facts]]] = []

    def result(self, arguments: dict[str, list[Interval]]) -> ir.Function:
        self._pass()
        small = {name for name, bounds in self._stored.items() if bounds.within(INT) and self._types[name] == ir.I64}
        self._simplifier.narrow = small - self._params.keys()
        if self._simplifier.compact:
            fitting = (name for name, bounds in self._params.items() if bounds.within(INT))
            self._simplifier.fitting = {name for name in fitting if name not in self._stored}
        body = self._pass()
        for name, bounds in self._simplifier.calls:
            arguments[name] = list(map(Interval.join, arguments.get(name, bounds), bounds))
        return replace(self._function, body=body)

    def _pass(self) -> ir.Body:
        self._stored.clear()
        self._simplifier.calls.clear()
        return self._block(self._function.body, dict(self._params))[0]

    def _block(self, body: ir.Body, facts: Facts | None) -> tuple[ir.Body, Facts | None]:
        """None stands for the facts where nothing can arrive. `facts` is changed in place."""
        result: list[ir.Stmt] = []
        for statement in body:
            if facts is not None:
                simplified, facts = self._statement(statement, facts)
                result.extend(simplified)
        return tuple(result), facts

    def _statement(self, statement: ir.Stmt, facts: Facts) -> tuple[ir.Body, Facts | None]:
        simplify = self._simplifier.simplify
        if assignment := self._roles.assignment(statement):
            return (replace(build.assign(*self._assign(*assignment, facts)), span=statement.span),), facts
        match statement:
            case ir.If():
                return self._if(statement, facts)
            case ir.For() | ir.While():
                return self._loop(statement, facts)
            case ir.Break() | ir.Continue():
                self._jumps[-1][isinstance(statement, ir.Continue)].append(facts)
                return (statement,), None
            case ir.Return(value):
                return (replace(statement, value=value and simplify(value, facts)[0]),), None
            case ir.Evaluate(expr):
                return (replace(statement, expr=simplify(expr, facts)[0]),), facts
        return (statement,), facts

    def _assign(self, target: ir.Local, value: ir.Expr, facts: Facts) -> tuple[ir.Local, ir.Expr]:
        value, bounds = self._simplifier.simplify(value, facts)
        if isinstance(target.type, ir.Int | ir.Bool):
            facts[target.name] = bounds
            self._stored[target.name] = bounds.join(self._stored.get(target.name, bounds))
            self._types[target.name] = target.type
        if target.name in self._simplifier.narrow:
            return replace(target, type=ir.I32), self._simplifier.narrowed(value)
        return target, value

    def _if(self, statement: ir.If, facts: Facts) -> tuple[ir.Body, Facts | None]:
        condition, truth = self._simplifier.simplify(statement.condition, facts)
        if truth != intervals.TRUTH:
            return self._block(statement.then if truth.low else statement.otherwise, facts)
        then, after_then = self._block(statement.then, self._simplifier.assume(statement.condition, True, facts))
        otherwise, after = self._block(statement.otherwise, self._simplifier.assume(statement.condition, False, facts))
        return (ir.If(condition, then, otherwise, span=statement.span),), merge_facts([after_then, after])

    def _loop(self, loop: ir.For | ir.While, facts: Facts) -> tuple[ir.Body, Facts | None]:
        init: ir.Body = ()
        match loop:
            case ir.For((ir.Declare(variable, first),)) if first:
                counter, value = self._assign(build.local(variable), first, facts)
                init = (ir.Declare(replace(variable, type=counter.type), value, span=loop.span),)
        carried = self._carried[id(loop)]
        facts.update({name: facts[name].join(bounds) for name, bounds in carried.items() if name in facts})
        assert loop.condition
        condition = self._simplifier.simplify(loop.condition, facts)[0]
        self._jumps.append(([], []))
        body, end = self._block(loop.body, self._simplifier.assume(loop.condition, True, facts))
        breaks, continues = self._jumps.pop()
        back = merge_facts([end, *continues])
        step = None
        if isinstance(loop, ir.For) and isinstance(loop.step, ir.Assign) and isinstance(loop.step.target, ir.Local):
            counter, value = self._assign(loop.step.target, loop.step.value, dict(facts) if back is None else back)
            step = ir.Assign(counter, value, counter.type)
        differing = ((name, bounds) for name, bounds in (back or {}).items() - facts.items() if name in facts)
        if grown := {name: bounds for name, bounds in differing if not bounds.within(facts[name])}:
            for name, bounds in grown.items():
                carried[name] = intervals.widen(facts[name], bounds, intervals.of_type(self._types[name]))
            return self._loop(loop, facts)
        simplified = replace(loop, condition=condition, body=body)
        if isinstance(simplified, ir.For):
            simplified = replace(simplified, init=init, step=step)
        # A variable that the body first assigns may be read after the loop.
        ended = self._simplifier.assume(loop.condition, False, (back or {}) | facts)
        return (simplified,), merge_facts([ended, *breaks])
