"""Gives a variable a new name after a broadcast or a butterfly, so that an analysis can tell that lanes now agree."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.graph import functions_reaching
from transpile.ir.places import addressed_place, changeable_locals, declared_variables, locals_in
from transpile.passes.execution import operations

_EXCHANGES = ("__shfl_xor_sync", "__shfl_xor")


def name_broadcasts(module: ir.Module) -> ir.Module:
    """The result is only for analysis: a butterfly is followed by a broadcast over its width, which changes nothing."""
    waiting = functions_reaching(module, operations.waits_for_threads)
    exchanging = functions_reaching(module, lambda node: isinstance(node, ir.Builtin) and node.name in _EXCHANGES)
    renamed = (_Renamer(f, waiting, exchanging).run() if f.name in waiting else f for f in module.functions)
    return replace(module, functions=tuple(renamed))


class _Renamer:
    def __init__(self, function: ir.Function, waiting: set[str], exchanging: set[str]) -> None:
        self.function, self.waiting, self.exchanging = function, waiting, exchanging
        self.names = build.Names(declared_variables(function))
        places = map(addressed_place, ir.find(ir.AddressOf, function))
        self.escaped = {place.name for place in places if isinstance(place, ir.Local)}

    def run(self) -> ir.Function:
        return replace(self.function, body=self.body(self.function.body))

    def body(self, body: ir.Body) -> ir.Body:
        done: list[ir.Stmt] = []
        current: dict[str, ir.Expr] = {}
        flips: dict[str, int] = {}
        for statement in body:
            if not (waits := operations.reaches_wait(statement, self.waiting)) and not current:
                done.append(statement)
                continue
            for name in changeable_locals(statement) & current.keys():
                del current[name]
            if current:
                statement = ir.rewrite(statement, lambda local: current.get(local.name, local), only=ir.Local)
            done.append(ir.map_bodies(statement, self.body) if waits else statement)
            for local, value in self.settled(statement, flips) if waits else ():
                if local.name not in self.escaped:
                    variable = ir.Variable(self.names.fresh(local.name), local.type)
                    done.append(ir.Declare(variable, value))
                    current[local.name] = build.local(variable)
        return tuple(done)

    def settled(self, statement: ir.Stmt, flips: dict[str, int]) -> Iterator[tuple[ir.Local, ir.Expr]]:
        """The variables that a statement leaves with a value from other lanes. `flips` sums up unrolled butterflies."""
        match statement:
            case ir.For([ir.Declare(_, start) | ir.Evaluate(ir.Assign(_, start))], test) if self.exchanges(statement):
                width = _width(start or build.zero(ir.I32), test)
                targets = (write.target for write in ir.find(ir.Write, *statement.body))
                yield from ((each, _broadcast(each, width)) for each in targets if isinstance(each, ir.Local))
            case ir.Evaluate(ir.Assign(ir.Local() as local, value) | ir.Update(_, ir.Local() as local, value) as write):
                shuffles = [call for call in ir.find(ir.Builtin, value) if call.name in _EXCHANGES]
                if shuffles and (isinstance(write, ir.Update) or locals_in(value).count(local.name) > 1):
                    masks = (int(value_of(call.args[-2]) or 0) for call in shuffles)
                    flips[local.name] = found = reduce(or_, masks, flips.get(local.name, 0))
                    yield local, _broadcast(local, ir.Number((found + 1) & ~found, ir.I32))
                elif isinstance(write, ir.Assign):
                    yield local, value

    def exchanges(self, loop: ir.For) -> bool:
        calls = ir.find(operations.CALLS, loop)
        return any(c.function in self.exchanging if type(c) is ir.Call else c.name in _EXCHANGES for c in calls)


def _width(start: ir.Expr, test: ir.Expr | None) -> ir.Expr:
    """That of a butterfly whose steps double up to a bound, or else halve from the start."""
    match test:
        case ir.Binary(ir.Op.LT, _, end):
            return end
        case ir.Binary(ir.Op.LE, _, end):
            start = end
    return build.binary(ir.Op.MUL, start, ir.Number(2, ir.I32)) if isinstance(start.type, ir.Int) else start


def _broadcast(value: ir.Expr, width: ir.Expr) -> ir.Expr:
    """With no mask, so that it meets nothing."""
    return ir.Builtin("__shfl", (value, ir.Number(0, ir.I32), width), value.type)
