"""Runs IR that depends on nothing but constants, as a compiler runs `constexpr` code to fill a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import converted, value_of
from transpile.ir.validate import is_place

if TYPE_CHECKING:
    from transpile.frontends.cuda.lowering.module import ModuleBuilder

MAX_STEPS = 2_000_000
_FEW_STEPS = 5_000


class NotConstant(Exception):
    pass


class _Place(NamedTuple):
    """Also the value of a pointer. Structs and arrays are lists of their parts, and a variable is a list of one."""

    holder: list[Any]
    position: int

    def load(self) -> Any:
        if not 0 <= self.position < len(self.holder):
            raise NotConstant
        return self.holder[self.position]


def known_value(module: ModuleBuilder, value: ir.Expr, body: Sequence[ir.Stmt] = ()) -> ir.Expr | None:
    """`Interpreter.result`, where that is quick, for code that could be left to run."""
    try:
        return Interpreter(module, _FEW_STEPS).result(body, value)
    except NotConstant:
        return None


class Interpreter:
    def __init__(self, module: ModuleBuilder, steps: int = MAX_STEPS) -> None:
        self._functions, self._variables, self._types = module.functions, module.variables, module.types
        self._tables: dict[str, _Place] = {}
        self._steps_left = steps

    def result(self, body: Sequence[ir.Stmt], value: ir.Expr) -> ir.Expr:
        """What an expression is after some statements, in literals. Raises `NotConstant`."""
        scope: dict[str, _Place] = {}
        self._run(tuple(body), scope)
        return self._literal(self._value(value, scope), value.type)

    def _literal(self, value: Any, type_: ir.Type) -> ir.Expr:
        if isinstance(value, list):
            items = [self._literal(item, part) for item, part in zip(value, self._parts(type_), strict=True)]
            return ir.Construct(tuple(items), type_)
        if isinstance(value, _Place) or isinstance(type_, ir.Half):
            raise NotConstant
        return ir.Number(value, type_)

    def _parts(self, type_: ir.Type) -> list[ir.Type]:
        if isinstance(type_, ir.Struct) and self._types.structs[type_.name].union:
            raise NotConstant
        return (
            [type_.element] * (type_.count or 0)
            if isinstance(type_, ir.Array)
            else [*self._types.fields(type_).values()]
        )

    def _zero(self, type_: ir.Type) -> Any:
        if isinstance(type_, ir.Array | ir.Struct | ir.Vector):
            return [self._zero(part) for part in self._parts(type_)]
        return 0.0 if isinstance(type_, ir.Float) else 0

    def _run(self, body: ir.Body, scope: dict[str, _Place]) -> ir.Stmt | None:
        """Gives the jump that ended the statements early, if one did."""
        for statement in body:
            self._steps_left -= 1
            if self._steps_left < 0:
                raise NotConstant
            if jump := self._statement(statement, scope):
                return jump
        return None

    def _statement(self, statement: ir.Stmt, scope: dict[str, _Place]) -> ir.Stmt | None:
        match statement:
            case ir.Declare(variable, init):
                scope[variable.name] = _Place([self._value(init, scope) if init else self._zero(variable.type)], 0)
            case ir.Evaluate(expr):
                self._value(expr, scope)
            case ir.Block(body):
                return self._run(body, scope)
            case ir.If(condition, then, otherwise):
                return self._run(then if self._value(condition, scope) else otherwise, scope)
            case ir.For() | ir.While() | ir.DoWhile():
                return self._loop(statement, scope)
            case ir.Switch(value, cases):
                labels = [case.label and value_of(case.label) for case in cases]
                found = (labels.index(label) for label in (self._value(value, scope), None) if label in labels)
                jump = self._run(tuple(s for case in cases[next(found, len(cases)) :] for s in case.body), scope)
                return None if isinstance(jump, ir.Break) else jump
            case ir.Break() | ir.Continue() | ir.Return():
                return statement
            case ir.Goto():
                raise NotConstant
        return None

    def _loop(self, loop: ir.Loop, scope: dict[str, _Place]) -> ir.Stmt | None:
        init, step = (loop.init, loop.step) if isinstance(loop, ir.For) else ((), None)
        self._run(init, scope)
        untested = isinstance(loop, ir.DoWhile)
        while untested or loop.condition is None or self._value(loop.condition, scope):
            untested, jump = False, self._run((*loop.body, ir.Continue()), scope)
            if not isinstance(jump, ir.Continue):
                return None if isinstance(jump, ir.Break) else jump
            if step:
                self._value(step, scope)
        return None

    def _place(self, expr: ir.Expr, scope: dict[str, _Place]) -> _Place:
        match expr:
            case ir.Local(name) if name in scope:
                return scope[name]
            case ir.Global(name) if (table := self._variables[name]).variable.const and table.init:
                if name not in self._tables:
                    self._tables[name] = _Place([self._value(table.init, {})], 0)
                return self._tables[name]
            case ir.Deref(pointer):
                return _offset(self._value(pointer, scope), 0)
            case ir.Index(base, index) if isinstance(base.type, ir.Pointer):
                return _offset(self._value(base, scope), self._value(index, scope))
            case ir.Index(base, index):
                return _Place(self._place(base, scope).load(), self._value(index, scope))
            case ir.Member(base, name):
                return _Place(self._place(base, scope).load(), list(self._types.fields(base.type)).index(name))
            case _ if is_place(expr):
                raise NotConstant
            case _:
                return _Place([self._value(expr, scope)], 0)

    def _value(self, expr: ir.Expr, scope: dict[str, _Place]) -> Any:
        match expr:
            case ir.Number() | ir.Constant() | ir.SizeOf():
                return _known(value_of(expr))
            case ir.Local() | ir.Global() | ir.Deref() | ir.Index() | ir.Member():
                return _copy(self._place(expr, scope).load())
            case ir.AddressOf(place):
                return self._place(place, scope)
            case ir.Decay(array):
                return _Place(self._place(array, scope).load(), 0)
            case ir.Construct(items, type_):
                given = [self._value(item, scope) for item in items]
                return given + [self._zero(part) for part in self._parts(type_)[len(given) :]]
            case ir.Convert(operand, type_):
                value = self._value(operand, scope)
                return None if type_ == ir.VOID else 1 if isinstance(value, _Place) else _known(converted(value, type_))
            case ir.Unary(_, operand):
                return _known(value_of(replace(expr, operand=ir.Number(self._value(operand, scope), operand.type))))
            case ir.Binary(op, left, right) if op in ir.LOGICAL:
                first = self._value(left, scope)
                return self._value(right, scope) if bool(first) == (op is ir.Op.LOGICAL_AND) else first
            case ir.Binary(op, left, right):
                return _combine(op, self._value(left, scope), left.type, self._value(right, scope), right.type)
            case ir.Select(condition, then, otherwise):
                return self._value(then if self._value(condition, scope) else otherwise, scope)
            case ir.Sequence(first, second):
                self._value(first, scope)
                return self._value(second, scope)
            case ir.Assign() | ir.Update() | ir.Step():
                return self._store(expr, scope)
            case ir.Call(name, args) if name in self._functions:
                function = self._functions[name]
                inner = {p.name: _Place([self._value(a, scope)], 0) for p, a in zip(function.params, args, strict=True)}
                end = self._run(function.body, inner)
                return self._value(end.value, inner) if isinstance(end, ir.Return) and end.value else None
            case _:
                raise NotConstant

    def _store(self, expr: ir.Write, scope: dict[str, _Place]) -> Any:
        operand = ir.Number(expr.delta, ir.I32) if isinstance(expr, ir.Step) else expr.value
        value, place = self._value(operand, scope), self._place(expr.target, scope)
        old = place.load()
        if not isinstance(expr, ir.Assign):
            value = _combine(ir.Op.ADD if isinstance(expr, ir.Step) else expr.op, old, expr.type, value, operand.type)
            value = value if isinstance(value, _Place) else _known(converted(value, expr.type))
        _overwrite(place, value)
        return old if isinstance(expr, ir.Step) and not expr.prefix else _copy(value)


def _overwrite(place: _Place, value: Any) -> None:
    """Part by part, so that pointers into the old value see the new one."""
    if isinstance(value, list):
        for position, part in enumerate(value):
            _overwrite(_Place(place.load(), position), part)
    else:
        place.holder[place.position] = value


def _copy(value: Any) -> Any:
    return [_copy(part) for part in value] if isinstance(value, list) else value


def _offset(pointer: Any, count: int) -> _Place:
    if not isinstance(pointer, _Place):
        raise NotConstant
    return _Place(pointer.holder, pointer.position + count)


def _combine(op: ir.Op, left: Any, left_type: ir.Type, right: Any, right_type: ir.Type) -> Any:
    if isinstance(left_type, ir.Pointer):
        if not isinstance(right_type, ir.Pointer):
            return _offset(left, right if op is ir.Op.ADD else -right)
        if _offset(left, 0).holder is not _offset(right, 0).holder:
            raise NotConstant
        left, right, left_type, right_type = left.position, right.position, ir.I64, ir.I64
    return _known(value_of(build.binary(op, ir.Number(left, left_type), ir.Number(right, right_type))))


def _known(value: int | float | None) -> int | float:
    if value is None:
        raise NotConstant
    return value
