"""Loops that retry a 64-bit `atomicCAS`, as the one atomic operation that they stand for.

Such a loop is how CUDA code adds doubles on old GPUs, and finds their maximum on all. A target with no 64-bit
compare-and-swap may still have the operation. Each path through one turn of the loop is followed, with a symbol for the
value that the thread last saw. Conversions that keep all 64 bits are ignored, as each operation says how it reads them.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from enum import IntFlag
from typing import NamedTuple

from transpile import ir
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.places import address_of, changeable_locals, has_effects, locals_in, written_place

WIDE = (ir.I64, ir.U64, ir.F64)
_SEEN, _RIVAL = ir.Local("#seen", ir.U64), ir.Local("#rival", ir.U64)
_SWAPS = ("atomicCAS", "atomicCAS_block", "atomicCAS_system")
_EXTREMES = {"max": "Max", "llmax": "Max", "ullmax": "Max", "min": "Min", "llmin": "Min", "ullmin": "Min"}
_EXTREMES |= {"fmax": "Max", "fmin": "Min"}


class Replaces(IntFlag):
    """When `atomicReplace` stores its double. wide_atomics.cu.j2 tests these bits."""

    LESSER = 1
    EQUAL = 2
    GREATER = 4
    UNORDERED = 8


_REPLACES = {
    ir.Op.GT: Replaces.LESSER,
    ir.Op.GE: Replaces.LESSER | Replaces.EQUAL,
    ir.Op.LT: Replaces.GREATER,
    ir.Op.LE: Replaces.GREATER | Replaces.EQUAL,
}


class _UnknownError(Exception):
    """The loop does more than retry."""


class _Test(NamedTuple):
    """That `operand op seen` has this outcome."""

    operand: ir.Expr
    op: ir.Op
    type: ir.Type
    outcome: bool


class _Path(NamedTuple):
    values: dict[str, ir.Expr]
    test: _Test | None = None
    stored: ir.Expr | None = None
    failed: bool = False
    jump: type[ir.Break | ir.Continue] | None = None


def fold_retry_loops(module: ir.Module) -> ir.Module:
    """Besides CUDA's atomics, it makes `atomicMin` and `atomicMax` of doubles, and `atomicReplace`."""
    return replace(module, functions=tuple(_folded(f) if any(_swaps(f)) else f for f in module.functions))


def same_bits(value: ir.Expr) -> ir.Expr | None:
    """The operand of a conversion that changes none of its 64 bits."""
    match value:
        case ir.Builtin("__double_as_longlong" | "__longlong_as_double", (operand,)):
            return operand
        case ir.BitCast(operand) if value.type in WIDE and operand.type in WIDE:
            return operand
        case ir.Convert(operand) if {value.type, operand.type} <= {ir.I64, ir.U64}:
            return operand
    return None


def _bits(value: ir.Expr) -> ir.Expr:
    return _bits(operand) if (operand := same_bits(value)) else value


def _read_as(value: ir.Expr, type_: ir.Type) -> ir.Expr:
    return ir.BitCast(value, type_) if (value.type == ir.F64) != (type_ == ir.F64) else build.convert(value, type_)


def _swaps(root: ir.Node) -> Iterator[ir.Builtin]:
    return (call for call in ir.find(ir.Builtin, root) if call.name in _SWAPS and call.type in WIDE)


def _folded(function: ir.Function) -> ir.Function:
    def fold(body: ir.Body) -> ir.Body:
        body = tuple(ir.map_bodies(statement, fold) for statement in body)
        for at, loop in enumerate(body):
            if isinstance(loop, ir.While | ir.DoWhile) and len(swaps := list(_swaps(loop))) == 1:
                try:
                    return _Retry(function, loop, swaps[0]).folded(body[:at]) + fold(body[at + 1 :])
                except _UnknownError:
                    continue
        return body

    return replace(function, body=fold(function.body))


class _Retry:
    def __init__(self, function: ir.Function, loop: ir.While | ir.DoWhile, swap: ir.Builtin) -> None:
        self.function, self.loop, self.swap = function, loop, swap
        declared = {variable.name for variable in ir.find(ir.Variable, loop)}
        self.changed = changeable_locals(loop) | declared
        kept = (each.target for each in ir.find(ir.Assign, loop) if _bits(each.value) is swap)
        if not isinstance(seen := next(kept, None), ir.Local) or has_effects(swap.args[0]):
            raise _UnknownError
        self.seen = seen
        if (Counter(locals_in(function)) - Counter(locals_in(loop))).keys() & (self.changed - {seen.name}):
            raise _UnknownError

    def folded(self, before: ir.Body) -> ir.Body:
        """The loop and the statements `before` it, of which one must declare the value seen and no other use it."""
        first = next((s for s in before if isinstance(s, ir.Declare) and s.variable.name == self.seen.name), None)
        if not first or not first.init or self.seen.name in locals_in(*before):
            raise _UnknownError
        if (self.changed | changeable_locals(*before[before.index(first) :])) & set(locals_in(self.swap.args[0])):
            raise _UnknownError
        paths = list(self._turn(_Path({self.seen.name: _SEEN})))
        for path in paths:
            if (path.jump is ir.Break) == path.failed or path.values[self.seen.name] != (
                _RIVAL if path.failed else _SEEN
            ):
                raise _UnknownError
        # A loop that may end on its first value needs that to be what memory held.
        may_be_guess = isinstance(_bits(first.init), ir.Number | ir.Constant) and all(path.stored for path in paths)
        if not may_be_guess and not self._loads_target(_bits(first.init)):
            raise _UnknownError
        changes = {(path.test, path.stored) for path in paths if path.stored and path.stored != _SEEN}
        if len(changes) != 1:
            raise _UnknownError
        kept = (statement for statement in before if statement is not first)
        return (*kept, replace(first, init=_read_as(self._operation(*changes.pop()), self.seen.type)))

    def _loads_target(self, value: ir.Expr) -> bool:
        match value:
            case ir.Call(name, (address, ir.Number(0), _)) if name.startswith("__nv_atomic_load_n"):  # relaxed
                pass
            case ir.Deref() | ir.Index() | ir.Member() | ir.Global():
                address = address_of(value)
            case _:
                return False
        return self._resolved(address) == self._resolved(self.swap.args[0])

    def _resolved(self, address: ir.Expr) -> ir.Expr:
        match address:
            case ir.PointerCast(inner) if isinstance(inner.type, ir.Pointer):
                return self._resolved(inner)
            case ir.AddressOf(place):
                return place
            case ir.Local(name) if name not in changeable_locals(self.function):
                given = (s.init for s in ir.find(ir.Declare, self.function) if s.variable.name == name)
                if (init := next(given, None)) and not changeable_locals(self.function) & set(locals_in(init)):
                    return self._resolved(init)
        return address

    def _operation(self, test: _Test | None, stored: ir.Expr) -> ir.Expr:
        def atomic(name: str, type_: ir.Type, operand: ir.Expr, *more: ir.Expr) -> ir.Expr:
            if _SEEN.name in locals_in(operand):
                raise _UnknownError
            address = ir.PointerCast(self.swap.args[0], ir.Pointer(type_))
            return ir.Builtin(f"atomic{name}", (address, _read_as(operand, type_), *more), type_, span=self.swap.span)

        if test:
            if stored != test.operand:
                raise _UnknownError
            when = _REPLACES[test.op] if test.outcome else ~_REPLACES[test.op]
            if test.type == ir.F64:
                return atomic("Replace", ir.F64, stored, ir.Number(int(when), ir.U32))
            return atomic("Max" if Replaces.LESSER in when else "Min", test.type, stored)
        match stored:
            case ir.Binary(ir.Op.SUB, left, right, type_) if _bits(left) == _SEEN and type_ != ir.I64:
                return atomic("Add", type_, ir.Unary(ir.UnaryOp.NEGATE, right, type_))
            case ir.Binary(ir.Op.ADD, left, right, type_):
                name, type_ = "Add", ir.U64 if type_ == ir.I64 else type_
            case ir.Builtin(function, (left, right), type_) if function in _EXTREMES:
                name = _EXTREMES[function]
            case _:
                raise _UnknownError
        if _SEEN not in (_bits(left), _bits(right)):
            raise _UnknownError
        return atomic(name, type_, right if _bits(left) == _SEEN else left)

    def _turn(self, start: _Path) -> Iterator[_Path]:
        """A path that leaves the loop ends in a `Break`."""
        leave = ir.If(self.loop.condition, (), (ir.Break(),))
        if isinstance(self.loop, ir.While):
            yield from self._run((leave, *self.loop.body), start)
            return
        for path in self._run(self.loop.body, start):
            yield from [path] if path.jump is ir.Break else self._run((leave,), path._replace(jump=None))

    def _run(self, body: ir.Body, path: _Path) -> Iterator[_Path]:
        if not body or path.jump:
            yield path
            return
        match statement := body[0]:
            case ir.Comment() | ir.Declare(init=None):
                paths = [path]
            case ir.Break() | ir.Continue():
                paths = [path._replace(jump=type(statement))]
            case ir.Declare(variable, init) if init:
                paths = [after for after, _ in self._value(build.assign(build.local(variable), init).expr, path)]
            case ir.Evaluate(expr):
                paths = [after for after, _ in self._value(expr, path)]
            case ir.If(condition, then, otherwise):
                arms = ((then if holds else otherwise, after) for after, holds in self._decided(condition, path))
                paths = [end for arm in arms for end in self._run(*arm)]
            case _:
                raise _UnknownError
        for each in paths:
            yield from self._run(body[1:], each)

    def _value(self, expr: ir.Expr, path: _Path) -> Iterator[tuple[_Path, ir.Expr]]:
        match expr := _bits(expr):
            case ir.Assign(ir.Local(name), value):
                for after, result in self._value(value, path):
                    yield after._replace(values={**after.values, name: result}), result
            case ir.Builtin(_, (_, expected, wanted)) if expr is self.swap:
                for after, _, stored in self._operands(expected, wanted, path, first_is=_SEEN):
                    yield after._replace(stored=stored), _SEEN
                    yield after._replace(stored=stored, failed=True), _RIVAL
            case ir.Select(condition, then, otherwise) if self.changed & set(locals_in(condition)):
                for after, holds in self._decided(condition, path):
                    yield from self._value(then if holds else otherwise, after)
            case _:
                yield path, _bits(ir.rewrite_expressions(expr, lambda node: self._substituted(node, path)))

    def _operands(
        self, left: ir.Expr, right: ir.Expr, path: _Path, first_is: ir.Expr | None = None
    ) -> Iterator[tuple[_Path, ir.Expr, ir.Expr]]:
        for between, first in self._value(left, path):
            if first_is and first != first_is:
                raise _UnknownError
            yield from ((after, first, second) for after, second in self._value(right, between))

    def _substituted(self, node: ir.Expr, path: _Path) -> ir.Expr:
        """Memory may not be read, since the loop would read it again."""
        if isinstance(node, ir.Local) and node.name in path.values:
            value = path.values[node.name]
            return value if value.type == node.type else _read_as(value, node.type)
        is_pure = not isinstance(node, ir.Builtin) or node.name in _EXTREMES or node.name == "fabs" or same_bits(node)
        acts = written_place(node) or isinstance(node, ir.Call | ir.Deref | ir.Index | ir.Global) or not is_pure
        if acts or (isinstance(node, ir.Local) and node.name in self.changed):
            raise _UnknownError
        return node

    def _decided(self, condition: ir.Expr, path: _Path) -> Iterator[tuple[_Path, bool]]:
        match condition:
            case ir.Number(value) | ir.Convert(ir.Number(value)):
                yield path, bool(value)
            case ir.Select(chooser, then, otherwise) if (known := value_of(chooser)) is not None:
                yield from self._decided(then if known else otherwise, path)
            case ir.Unary(ir.UnaryOp.NOT, operand):
                yield from ((after, not holds) for after, holds in self._decided(operand, path))
            case ir.Binary(op, left, right) if op in ir.LOGICAL:
                for after, holds in self._decided(left, path):
                    yield from self._decided(right, after) if holds == (op is ir.Op.LOGICAL_AND) else [(after, holds)]
            case ir.Binary(op, left, right) if op in ir.COMPARISONS and left.type in WIDE:
                for after, first, second in self._operands(left, right, path):
                    yield from _compared(op, first, second, left.type, after)
            case _:
                raise _UnknownError


def _compared(op: ir.Op, left: ir.Expr, right: ir.Expr, type_: ir.Type, path: _Path) -> Iterator[tuple[_Path, bool]]:
    if op in (ir.Op.EQ, ir.Op.NE) and {left, right} <= {_SEEN, _RIVAL}:
        yield path, (left == right) == (op is ir.Op.EQ)
    elif op in ir.MIRRORED and _SEEN in (left, right) and not path.test and not path.stored:
        operand, op = (left, op) if right == _SEEN else (right, ir.MIRRORED[op])
        yield from ((path._replace(test=_Test(operand, op, type_, holds)), holds) for holds in (True, False))
    else:
        raise _UnknownError
