"""Leaves `if`, and the bodies of loops, as the only things that decide whether certain operations run."""

from collections.abc import Callable
from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.passes.gotos import structure_function
from transpile.passes.helpers import NOTHING


def flatten(function: ir.Function, holds: Callable[[ir.Node], bool], *, keeps_switches: bool = False) -> ir.Function:
    """`holds` says whether a node holds one of the operations.

    Ensures: none is inside a `switch`, `?:`, `&&`, `||` or comma, or in the head of a loop.
    """
    flattener = _Flattener(function, holds, keeps_switches)
    flat = replace(function, body=flattener.body(function.body))
    return structure_function(flat) if ir.contains(ir.Goto, flat) else flat


class _Flattener:
    def __init__(self, function: ir.Function, holds: Callable[[ir.Node], bool], keeps_switches: bool) -> None:
        self.holds, self.keeps_switches = holds, keeps_switches
        self.names = build.Names(n.name for n in ir.find(ir.Variable | ir.Label, function))

    def body(self, body: ir.Body) -> ir.Body:
        return tuple(flat for statement in body for flat in self.statement(statement))

    def statement(self, statement: ir.Stmt) -> ir.Body:
        if not self.holds(statement):
            return (statement,)
        if isinstance(statement, ir.Switch) and not self.keeps_switches:
            return self.body(self.switch(statement))
        if isinstance(statement, ir.Loop):
            return self.loop(statement)
        before: list[ir.Stmt] = []
        head = ir.map_children(statement, lambda part: self.value(part, before) if isinstance(part, ir.Expr) else part)
        return (*before,) if head == ir.Evaluate(NOTHING) else (*before, ir.map_bodies(head, self.body))

    def value(self, expr: ir.Node, before: list[ir.Stmt]) -> ir.Node:
        """The expression, with its conditional parts moved into `before` as statements."""
        if not self.holds(expr):
            return expr
        match expr:
            case ir.Sequence(first, second):
                before += self.statement(ir.Evaluate(first, span=first.span))
                return self.value(second, before)
            case ir.Binary(ir.Op.LOGICAL_AND, left, right) if self.holds(right):
                return self.value(ir.Select(left, right, ir.Number(0, ir.BOOL), ir.BOOL, span=expr.span), before)
            case ir.Binary(ir.Op.LOGICAL_OR, left, right) if self.holds(right):
                return self.value(ir.Select(left, ir.Number(1, ir.BOOL), right, ir.BOOL, span=expr.span), before)
            case ir.Select(condition, then, otherwise, ir.Void()):
                if then == NOTHING:
                    condition, then, otherwise = build.logical_not(condition), otherwise, then
                rest = () if otherwise == NOTHING else (ir.Evaluate(otherwise),)
                before += self.statement(ir.If(condition, (ir.Evaluate(then),), rest, span=expr.span))
                return NOTHING
            case ir.Select(condition, then, otherwise, type_) if self.holds(then) or self.holds(otherwise):
                chosen = self.declare("chosen", build.zero(type_), before)
                arms = (build.assign(chosen, then),), (build.assign(chosen, otherwise),)
                before += self.statement(ir.If(condition, *arms, span=expr.span))
                return chosen
        return ir.map_children(expr, lambda part: self.value(part, before))

    def declare(self, name: str, value: ir.Expr, before: list[ir.Stmt]) -> ir.Local:
        variable = ir.Variable(self.names.fresh(name), value.type, span=value.span)
        before.append(ir.Declare(variable, value, span=value.span))
        return build.local(variable)

    def loop(self, loop: ir.Loop) -> ir.Body:
        if isinstance(loop, ir.For) and any(map(self.holds, loop.init)):
            return (ir.Block(self.body((*loop.init, replace(loop, init=())))),)
        step = loop.step if isinstance(loop, ir.For) else None
        if not any(part and self.holds(part) for part in (loop.condition, step)):
            return (replace(loop, body=self.body(loop.body)),)
        test = (ir.If(build.logical_not(loop.condition), (ir.Break(),)),) if loop.condition else ()
        body = self.retarget(loop.body, ir.Continue, "next")
        body = (
            (*body, *test) if isinstance(loop, ir.DoWhile) else (*test, *body, *([ir.Evaluate(step)] if step else []))
        )
        return (ir.For(loop.init if isinstance(loop, ir.For) else (), None, None, self.body(body), span=loop.span),)

    def switch(self, switch: ir.Switch) -> ir.Body:
        """A chain of `if`s, each of which runs if its label matches or the one before it ran."""
        head: list[ir.Stmt] = []
        selector = self.declare("selector", switch.value, head)
        entered = self.declare("entered", ir.Number(0, ir.BOOL), head)
        unmatched: ir.Expr = ir.Number(1, ir.BOOL)
        for label in (case.label for case in switch.cases if case.label):
            unmatched = build.binary(ir.Op.LOGICAL_AND, unmatched, build.binary(ir.Op.NE, selector, label))
        chain: list[ir.Stmt] = []
        for case in switch.cases:
            matches = build.binary(ir.Op.EQ, selector, case.label) if case.label else unmatched
            chain.append(build.assign(entered, build.binary(ir.Op.LOGICAL_OR, entered, matches)))
            # C++ lets a later case use a variable only if it was declared with no initialiser.
            shared = [s for s in case.body if isinstance(s, ir.Declare) and s.init is None]
            head += shared
            chain.append(ir.If(entered, tuple(s for s in case.body if s not in shared), span=case.span))
        return (*head, *self.retarget(tuple(chain), ir.Break, "switch_end"))

    def retarget(self, body: ir.Body, jump: type[ir.Break | ir.Continue], name: str) -> ir.Body:
        """The body in a scope of its own, with its `break`s or `continue`s going to the end of that scope."""
        label = self.names.fresh(name)

        def redirect(node: ir.Node) -> ir.Node:
            if isinstance(node, jump):
                return ir.Goto(label, span=node.span)
            captures = isinstance(node, ir.Loop | ir.Expr) or (isinstance(node, ir.Switch) and jump is ir.Break)
            return node if captures else ir.map_children(node, redirect)

        block = ir.Block(body)
        redirected = ir.map_children(block, redirect)
        return (block,) if redirected is block else (redirected, ir.Label(label))
