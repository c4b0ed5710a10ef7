"""Turns forward `goto` into flags, `if` and `break`."""

from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.ir import build
from transpile.ir.places import declared_variables
from transpile.passes.context import Context
from transpile.passes.scopes import lift_declarations


def structure_gotos(module: ir.Module, context: Context) -> ir.Module:
    """Ensures: no `Goto` or `Label` remains."""
    return replace(module, functions=tuple(map(structure_function, module.functions)))


def structure_function(function: ir.Function) -> ir.Function:
    if not ir.contains(ir.Label, function):
        return function
    names = build.Names(declared_variables(function))

    def structure(body: ir.Body, ends_with: ir.Stmt | None = None) -> ir.Body:
        """`ends_with` is the jump that does what running off the end of the body does."""
        inner = tuple(
            ir.map_bodies(
                statement, partial(structure, ends_with=ir.Continue() if isinstance(statement, ir.Loop) else None)
            )
            for statement in body
        )
        done: list[ir.Stmt] = []
        # For each label still ahead, a position in `done` before which nothing jumps to it.
        starts: dict[str, int] = {}
        for position, statement in enumerate(inner):
            if not isinstance(statement, ir.Label):
                for jump in ir.find(ir.Goto, statement):
                    starts.setdefault(jump.label, len(done))
                done.append(statement)
            elif (start := starts.pop(statement.name, None)) is not None:
                after = inner[position + 1 :]
                following = next((s for s in after if not isinstance(s, ir.Label | ir.Comment)), ends_with)
                done[start:] = _Jumps(statement.name, names).remove(tuple(done[start:]), following, after)
                starts = {label: min(first, start) for label, first in starts.items()}
        return tuple(done)

    function = ir.rewrite(function, partial(_join_cases, names=names), only=ir.Switch)
    return replace(function, body=structure(function.body, ir.Return() if function.returns == ir.VOID else None))


def _join_cases(switch: ir.Switch, names: build.Names) -> ir.Switch:
    """If one case jumps into another, make them one body, which a switch of nothing but jumps enters.

    The switch around it has only a `default`, and is there for each `break` to leave.
    """
    owners = {s.name: case for case in switch.cases for s in case.body if isinstance(s, ir.Label)}
    jumps = ((node.label, case) for case in switch.cases for node in ir.walk(case) if isinstance(node, ir.Goto))
    if not owners or all(owners.get(label, case) is case for label, case in jumps):
        return switch
    entries = {names.fresh(f"case_{switch.span.line}_{i}"): case for i, case in enumerate(switch.cases)}
    choice = replace(switch, cases=tuple(replace(case, body=(ir.Goto(label),)) for label, case in entries.items()))
    joined = (statement for label, case in entries.items() for statement in (ir.Label(label), *case.body))
    only = ir.Case(None, (choice, ir.Break(), *joined))
    return ir.Switch(ir.Number(0, ir.I32), (only,), span=switch.span)


class _Jumps:
    """The jumps to one label."""

    def __init__(self, label: str, names: build.Names) -> None:
        self.label = label
        self.flag = ir.Variable(names.fresh(f"skip_to_{build.spelling(label)}"), ir.BOOL)

    def remove(self, before: ir.Body, following: ir.Stmt | None, after: ir.Body) -> ir.Body:
        """`before` leads up to the label and holds all the jumps, and `following` the statement that it marks."""
        first = next((i for i, statement in enumerate(before) if self._occur_in(statement)), None)
        if first is None:
            return before
        kept, skipped = before[:first], before[first:]
        if following and self._can_stand_in(following, skipped):
            jump = ir.Goto(self.label)
            return kept + tuple(ir.rewrite(s, lambda node: following if node == jump else node) for s in skipped)
        lifted, skipped = lift_declarations(skipped, after)
        if all(self._is_test(statement) or not self._occur_in(statement) for statement in skipped):
            return (*kept, *lifted, *self._nest(skipped))
        return (*kept, *lifted, ir.Declare(self.flag, ir.Number(0, ir.BOOL)), *self._guard(skipped))

    def _occur_in(self, statement: ir.Node) -> bool:
        return any(jump.label == self.label for jump in ir.find(ir.Goto, statement))

    def _can_stand_in(self, following: ir.Stmt, skipped: ir.Body) -> bool:
        """Whether each jump can simply be the statement that it jumps to."""
        if isinstance(following, ir.Continue):
            return not any(isinstance(node, ir.Loop) and self._occur_in(node) for node in ir.walk(*skipped))
        return isinstance(following, ir.Return) and following.value is None

    def _is_test(self, statement: ir.Stmt) -> bool:
        return isinstance(statement, ir.If) and statement.then == (ir.Goto(self.label),) and not statement.otherwise

    def _nest(self, body: ir.Body) -> ir.Body:
        """`if (c) goto end; rest` is `if (!c) { rest }`."""
        for position, statement in enumerate(body):
            if isinstance(statement, ir.If) and self._is_test(statement):
                rest = self._nest(body[position + 1 :])
                return (
                    *body[:position],
                    replace(statement, condition=build.logical_not(statement.condition), then=rest),
                )
        return body

    def _guard(self, body: ir.Body, breaks: bool = False) -> ir.Body:
        """`breaks` says that a `break` here leaves a loop or a switch which the jump leaves too."""
        flag, result = build.local(self.flag), list[ir.Stmt]()
        for position, statement in enumerate(body):
            if not self._occur_in(statement):
                result.append(statement)
                continue
            if isinstance(statement, ir.Goto):
                raised = build.assign(replace(flag, span=statement.span), ir.Number(1, ir.BOOL))
                # What follows is never run, but in a switch its declarations serve the later cases.
                unreached = (ir.Break(), *self._guard(body[position + 1 :], breaks)) if breaks else ()
                return (*result, raised, *unreached)
            leaves = isinstance(statement, ir.Loop | ir.Switch)
            result.append(ir.map_bodies(statement, partial(self._guard, breaks=breaks or leaves)))
            if breaks:
                result += [ir.If(flag, (ir.Break(),), span=statement.span)] * leaves
            else:
                rest = self._guard(body[position + 1 :])
                if any(not isinstance(inner, ir.Comment) for inner in rest):
                    rest = (ir.If(build.logical_not(flag), rest, span=statement.span),)
                return (*result, *rest)
        return tuple(result)
