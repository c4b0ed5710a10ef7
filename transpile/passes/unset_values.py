"""Gives a value to each scalar that may be read before it has one.

CUDA code passes such a value to a shuffle or a helper that ignores it, and nvcc takes it for any value. Compilers made
from clang take it that the path on which it is unset never runs, and drop the `if` that would have set it.
"""

from dataclasses import replace

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.passes.context import Context

_Unset = frozenset[str] | None
"""The variables that may have no value at some point, or None if nothing gets there."""


def define_unset_values(module: ir.Module, context: Context) -> ir.Module:
    """Requires: doubles are not yet lowered. Ensures: also that a function with a result returns one on every path."""
    return replace(module, functions=tuple(map(_defined, module.functions)))


def _defined(function: ir.Function) -> ir.Function:
    code = [statement for statement in function.body if not isinstance(statement, ir.Comment)]
    ends_well = function.returns == ir.VOID or (bool(code) and isinstance(code[-1], ir.Return))
    if ends_well and not any(map(_declares_unset, ir.find(ir.Declare, function))):
        return function
    flow = _Flow()
    if flow.body(function.body, frozenset()) is not None and not ends_well:
        function = replace(function, body=(*function.body, ir.Return(build.zero(function.returns))))

    def define(node: ir.Declare) -> ir.Declare:
        needed = node.variable.name in flow.read_unset and _declares_unset(node)
        return replace(node, init=build.zero(node.variable.type)) if needed else node

    return ir.rewrite(function, define, only=ir.Declare) if flow.read_unset else function


def _declares_unset(node: ir.Node) -> bool:
    match node:
        case ir.Declare(ir.Variable(_, type_, ir.Space.PRIVATE), None):
            return isinstance(type_, ir.Scalar | ir.Pointer)
    return False


def _join(*paths: _Unset) -> _Unset:
    reached = [path for path in paths if path is not None]
    return frozenset[str]().union(*reached) if reached else None


class _Flow:
    """One pass suffices, since a loop's later rounds have no more unset than its first."""

    def __init__(self) -> None:
        self.read_unset: set[str] = set()
        self._jumps: dict[object, _Unset] = {}
        """By label, or by the class of a `break` or `continue`."""

    def body(self, body: ir.Body, unset: _Unset) -> _Unset:
        for statement in body:
            if isinstance(statement, ir.Label):
                unset = _join(unset, self._jumps.get(statement.name))
            elif unset is not None:
                unset = self._statement(statement, unset)
        return unset

    def _statement(self, statement: ir.Stmt, unset: frozenset[str]) -> _Unset:
        match statement:
            case ir.Declare(variable) if _declares_unset(statement):
                return unset | {variable.name}
            case ir.Block(body):
                return self.body(body, unset)
            case ir.If(_, then, otherwise) | ir.CompileTimeIf(_, then, otherwise):
                unset = self._value(statement.condition, unset) if isinstance(statement, ir.If) else unset
                return _join(self.body(then, unset), self.body(otherwise, unset))
            case ir.For() | ir.While() | ir.DoWhile():
                return self._loop(statement, unset)
            case ir.Switch():
                return self._switch(statement, self._value(statement.value, unset))
            case ir.Break() | ir.Continue() | ir.Goto():
                key = statement.label if isinstance(statement, ir.Goto) else type(statement)
                self._jumps[key] = _join(unset, self._jumps.get(key))
                return None
        unset = self._value(statement, unset)
        return None if isinstance(statement, ir.Return) else unset

    def _loop(self, loop: ir.Loop, unset: frozenset[str]) -> _Unset:
        outer: dict[object, _Unset] = {kind: self._jumps.pop(kind, None) for kind in (ir.Break, ir.Continue)}
        start = self.body(loop.init, unset) if isinstance(loop, ir.For) else unset
        tested = start if isinstance(loop, ir.DoWhile) else self._after(loop.condition, start)
        end = _join(self.body(loop.body, tested), self._jumps.get(ir.Continue))
        if isinstance(loop, ir.For):
            self._after(loop.step, end)
        elif isinstance(loop, ir.DoWhile):
            tested = self._after(loop.condition, end)
        endless = loop.condition is None or value_of(loop.condition)
        left = _join(None if endless else tested, self._jumps.get(ir.Break))
        self._jumps.update(outer)
        return left

    def _switch(self, switch: ir.Switch, unset: frozenset[str]) -> _Unset:
        outer, falling = self._jumps.pop(ir.Break, None), None
        for case in switch.cases:
            falling = self.body(case.body, _join(unset, falling))
        has_default = any(case.label is None for case in switch.cases)
        left = _join(falling, self._jumps.get(ir.Break), None if has_default else unset)
        self._jumps[ir.Break] = outer
        return left

    def _after(self, value: ir.Expr | None, unset: _Unset) -> _Unset:
        return self._value(value, unset) if value and unset else unset

    def _value(self, node: ir.Node, unset: frozenset[str]) -> frozenset[str]:
        match node:
            case _ if not unset:
                return unset
            case ir.Local(name) if name in unset:
                self.read_unset.add(name)
            case ir.Assign(ir.Local(name), value):
                return self._value(value, unset) - {name}
            case ir.AddressOf(ir.Local(name)):
                return unset - {name}
            case ir.Select(condition, then, otherwise):
                unset = self._value(condition, unset)
                return self._value(then, unset) | self._value(otherwise, unset)
            case ir.Binary(op, left, right) if op in ir.LOGICAL:
                self._value(right, unset := self._value(left, unset))
                return unset
        for child in ir.children(node):
            unset = self._value(child, unset)
        return unset
