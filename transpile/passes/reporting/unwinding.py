"""Stops a thread on a target that has no trap: it returns, and a flag makes each of its callers return too."""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.graph import functions_reaching
from transpile.ir.places import declared_variables
from transpile.passes.flattening import flatten
from transpile.passes.helpers import NOTHING, calls_builtin

STOP = "__stop"
"""The built-in that ends the thread."""


def unwind(module: ir.Module) -> ir.Module:
    """Ensures: no `STOP` remains, and a thread does nothing after one. A function that can stop takes the flag last."""
    stopping = functions_reaching(module, calls_builtin(STOP))
    functions = tuple(_Unwinder(f, stopping).function() if f.name in stopping else f for f in module.functions)
    return replace(module, functions=functions)


class _Unwinder:
    def __init__(self, function: ir.Function, stopping: set[str]) -> None:
        self.stopping = stopping
        self.original = flatten(function, self._may_stop, keeps_switches=True)
        self.names = build.Names(declared_variables(self.original))
        self.flag = ir.Variable(self.names.fresh("stopped"), ir.BOOL if function.entry else ir.Pointer(ir.BOOL))
        flag = build.local(self.flag)
        self.stopped = flag if function.entry else build.deref(flag)
        self.address = ir.AddressOf(flag, ir.Pointer(ir.BOOL)) if function.entry else flag
        self.leave = ir.Return(None if function.returns == ir.VOID else build.zero(function.returns))

    def function(self) -> ir.Function:
        function = replace(self.original, body=self._body(self.original.body))
        if not function.entry:
            return replace(function, params=(*function.params, self.flag))
        if not any(map(self._is_stopping_call, ir.walk(function))):
            return function
        return replace(function, body=(ir.Declare(self.flag, build.zero(ir.BOOL)), *function.body))

    def _is_stopping_call(self, node: ir.Node) -> bool:
        return isinstance(node, ir.Call) and node.function in self.stopping

    def _may_stop(self, node: ir.Node) -> bool:
        return any(self._is_stopping_call(part) or calls_builtin(STOP)(part) for part in ir.walk(node))

    def _body(self, body: ir.Body) -> ir.Body:
        return tuple(new for statement in body for new in self._statement(statement))

    def _statement(self, statement: ir.Stmt) -> ir.Body:
        if not self._may_stop(statement):
            return (statement,)
        before: list[ir.Stmt] = []
        match statement:
            case ir.Evaluate(ir.Call() as call) | ir.Declare(_, ir.Call() as call) | ir.Return(ir.Call() as call) if (
                call.function in self.stopping
            ):
                passed = ir.map_children(statement, lambda part: self._passed(part, before) if part is call else part)
                return (*before, passed) if isinstance(passed, ir.Return) else (*before, passed, self._test())
        hoisted = ir.map_children(
            statement, lambda part: self._hoisted(part, before) if isinstance(part, ir.Expr) else part
        )
        return (*before,) if hoisted == ir.Evaluate(NOTHING) else (*before, ir.map_bodies(hoisted, self._body))

    def _test(self) -> ir.Stmt:
        return ir.If(self.stopped, (self.leave,))

    def _passed(self, call: ir.Call, before: list[ir.Stmt]) -> ir.Call:
        return replace(call, args=(*(self._hoisted(arg, before) for arg in call.args), self.address))

    def _hoisted(self, expr: ir.Expr, before: list[ir.Stmt]) -> ir.Expr:
        """The expression, with each part that may stop moved into `before`."""
        if calls_builtin(STOP)(expr):
            before += [] if self.original.entry else [build.assign(self.stopped, ir.Number(1, ir.BOOL))]
            before.append(replace(self.leave, span=expr.span))
            return NOTHING
        if not isinstance(expr, ir.Call) or not self._is_stopping_call(expr):
            return ir.map_children(expr, lambda part: self._hoisted(part, before))
        call = self._passed(expr, before)
        if call.type == ir.VOID:
            before += [ir.Evaluate(call, span=call.span), self._test()]
            return NOTHING
        result = ir.Variable(self.names.fresh("result"), build.unrestricted(call.type), span=call.span)
        before += [ir.Declare(result, call, span=call.span), self._test()]
        return build.local(result)
