"""Finds shared variables through which the lanes of a warp hand data to each other with no barrier.

It runs a kernel's first warp, in step, and looks for two lanes that use one address. Only integers and pointers are
computed. A value that is not known stands as a huge random number, so that two addresses are equal only if they are
for every input, and a test of such a value is taken to go either way. So it errs towards finding nothing, and a
kernel without a race is left as it is.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from transpile import ir
from transpile.core.limits import WARP_SIZE
from transpile.ir.constants import converted, operate, value_of
from transpile.ir.graph import reachable
from transpile.ir.layout import layout_of
from transpile.ir.places import addressed_place
from transpile.passes.execution import operations
from transpile.passes.execution.shared_places import Holder, SharedPlaces

# The units of unknown values. Those loaded from memory are smaller than the launch's, even in a product of two.
_LOADED, _LAUNCH = 1 << 64, 1 << 256
_VARIABLE_BITS = 40
"""Each shared variable has an address range of this many bits to itself."""
_MAX_ROUNDS, _MAX_UNSURE_ROUNDS, _MAX_STEPS = 10, 2, 20_000
_ROW = 8
_LANES = range(WARP_SIZE)
_ANYTHING = (2 * _LAUNCH,) * WARP_SIZE

_Value = tuple[int, ...]
"""One number for each lane."""
_Lanes = frozenset[int]


class _Use(NamedTuple):
    address: int
    kind: str
    """"read", "write" or "atomic"."""


class _OutOfSteps(Exception):
    pass


def handed_over(module: ir.Module, kernel: ir.Function, places: SharedPlaces) -> set[Holder]:
    """The block's shape is guessed. One with rows is given up if it makes some lanes store to the same place."""
    has_rows = ir.ThreadIndex("threadIdx", 1) in ir.find(ir.ThreadIndex, *reachable(module, [kernel.name]))
    for width in (_ROW, WARP_SIZE) if has_rows else (WARP_SIZE,):
        warp = _Warp(module, places, width)
        with suppress(_OutOfSteps):
            _Frame(warp, kernel, {}).run(kernel.body, frozenset(_LANES))
        if not (warp.found and warp.has_collided):
            break
    return warp.found


def _unknown(unit: int, *key: object) -> int:
    return (crc32(repr(key).encode()) | 1) * unit


def _is_known(number: int) -> bool:
    return abs(number) <= _LOADED


def _derived(*key: object, of: Iterable[int]) -> int:
    numbers = tuple(of)
    return _unknown(_LAUNCH if any(abs(number) > _LAUNCH >> 1 for number in numbers) else _LOADED, *key, numbers)


def _each(compute: Callable[..., int], *values: _Value) -> _Value:
    rows = list(zip(*values, strict=True))
    results = {row: compute(*row) for row in set(rows)}
    return tuple(map(results.__getitem__, rows))


def _combined(op: ir.Op, left: int, right: int, type_: ir.Type) -> int:
    if _is_known(left) and _is_known(right) and (right or op not in (ir.Op.DIV, ir.Op.REM)):
        return _converted(int(operate(op, left, right)), type_)
    if op in (ir.Op.ADD, ir.Op.SUB, ir.Op.MUL) or (op is ir.Op.SHL and _is_known(right)):
        return int(operate(op, left, right))
    return _derived(op.value, of=(left, right))


def _converted(number: int, type_: ir.Type) -> int:
    return int(converted(number, type_) or 0) if _is_known(number) and isinstance(type_, ir.Int | ir.Bool) else number


class _Warp:
    """The lanes' accesses to shared memory since their last barrier or warp operation."""

    def __init__(self, module: ir.Module, places: SharedPlaces, width: int) -> None:
        self.functions, self.structs, self.places = module.functions_by_name(), module.structs_by_name(), places
        self.shape = (width, WARP_SIZE // width, 1)
        self.variables: list[Holder] = []
        self.uses: dict[_Use, _Lanes] = {}
        self.fields: dict[Holder, _Value | None] = {}
        """What each pointer in a type of struct holds, until it is given a second value."""
        self.found: set[Holder] = set()
        self.has_collided = False
        self.steps = 0

    def position(self, which: str, axis: int) -> _Value:
        if which == "threadIdx":
            return tuple(lane // (1, self.shape[0], WARP_SIZE)[axis] % self.shape[axis] for lane in _LANES)
        return (self.shape[axis] if which == "blockDim" else _unknown(_LAUNCH, which, axis),) * WARP_SIZE

    def address_of(self, variable: Holder) -> int:
        if variable not in self.variables:
            self.variables.append(variable)
        return (2 * self.variables.index(variable) + 3) << _VARIABLE_BITS - 1

    def set_field(self, field: Holder, value: _Value) -> None:
        self.fields[field] = value if self.fields.get(field, value) == value else None

    def note(self, kind: str, addresses: _Value, lanes: _Lanes) -> None:
        users: dict[int, set[int]] = {}
        for lane in lanes:
            users.setdefault(addresses[lane], set()).add(lane)
        for address, group in users.items():
            if 0 < (number := address % _LOADED >> _VARIABLE_BITS) <= len(self.variables):
                self.has_collided |= kind == "write" and len(group) > 1
                # An index that comes from memory may as well be 0.
                is_gather = kind == "read" and abs(address) < _LAUNCH >> 1
                if self._races(kind, address, group) or (is_gather and self._races(kind, address % _LOADED, group)):
                    self.found.add(self.variables[number - 1])
                self.uses[_Use(address, kind)] = self.uses.get(_Use(address, kind), frozenset()) | group

    def _races(self, kind: str, address: int, group: set[int]) -> bool:
        """Lanes that have all written to an address are taken to have written the same."""
        reads, writes, atomics = (self.uses.get(_Use(address, k), frozenset()) for k in ("read", "write", "atomic"))
        earlier = {"read": atomics, "write": reads | atomics, "atomic": reads}[kind]
        return bool(writes and not group <= writes) or bool(earlier and len(earlier | group) > 1)


class _Frame:
    """One call of a function."""

    def __init__(self, warp: _Warp, function: ir.Function, values: dict[str, _Value]) -> None:
        self.warp, self.function, self.values = warp, function, values
        self.left: dict[type, _Lanes] = {}
        """The lanes that have taken each kind of jump."""

    def run(self, body: ir.Body, lanes: _Lanes) -> _Lanes:
        """Returns the lanes that may reach the end."""
        for statement in body:
            lanes = self._step(statement, lanes) if lanes else lanes
        return lanes

    def _step(self, statement: ir.Stmt, lanes: _Lanes) -> _Lanes:
        self.warp.steps += 1
        if self.warp.steps > _MAX_STEPS:
            raise _OutOfSteps
        match statement:
            case ir.Declare(variable, init) if init:
                self._set(variable.name, self._value(init, lanes), lanes)
            case ir.Evaluate(expr):
                self._value(expr, lanes)
            case ir.Block(body):
                return self.run(body, lanes)
            case ir.If(condition, then, otherwise):
                yes, no = self._test(condition, lanes)
                return self._arms([(otherwise, no), (then, yes)], lanes)
            case ir.Switch(value, cases):
                return self._switch(self._value(value, lanes), cases, lanes)
            case ir.For() | ir.While() | ir.DoWhile():
                self._loop(statement, lanes)
            case ir.Return() | ir.Break() | ir.Continue() | ir.Goto():
                if isinstance(statement, ir.Return) and statement.value:
                    self._set("", self._value(statement.value, lanes), lanes)
                self.left[type(statement)] = self.left.get(type(statement), frozenset()) | lanes
                return frozenset()
        return lanes

    def _test(self, condition: ir.Expr, lanes: _Lanes) -> tuple[_Lanes, _Lanes]:
        """The lanes for which it may hold, and those for which it may fail."""
        value = self._value(condition, lanes)
        return frozenset(n for n in lanes if value[n]), frozenset(n for n in lanes if value[n] != 1)

    def _arms(self, arms: list[tuple[ir.Body, _Lanes]], lanes: _Lanes) -> _Lanes:
        """No arm sees another's accesses, and a barrier in one counts for all. The last one's values stay."""
        before, after, onward = self.warp.uses, {}, frozenset[int]()
        waited = False
        for body, taking in arms:
            own = self.warp.uses = dict(before)
            onward |= self.run(body, taking)
            if self.warp.uses is not own:
                after, waited = self.warp.uses, True
            elif not waited:
                after |= {use: group | after.get(use, group) for use, group in own.items()}
        self.warp.uses = after
        return onward & lanes

    def _switch(self, value: _Value, cases: tuple[ir.Case, ...], lanes: _Lanes) -> _Lanes:
        outer = self.left.pop(ir.Break, frozenset())
        labels = [case.label and value_of(case.label) for case in cases]
        chosen = [frozenset(n for n in lanes if value[n] == label or not _is_known(value[n])) for label in labels]
        self._arms([(case.body, taking) for case, taking in zip(cases, chosen, strict=True)], lanes)
        self.left[ir.Break] = outer
        return lanes

    def _loop(self, loop: ir.Loop, lanes: _Lanes) -> None:
        outer, self.left = self.left, {}
        self.run(loop.init if isinstance(loop, ir.For) else (), lanes)
        # Only a loop with barriers, such as a reduction, is likely to do something new in its later rounds.
        rounds = _MAX_ROUNDS if any(map(operations.waits_for_threads, ir.find(ir.Builtin, loop))) else 3
        for done in range(rounds):
            if loop.condition and (done or not isinstance(loop, ir.DoWhile)):
                lanes, leaving = self._test(loop.condition, lanes)
                if not lanes or (lanes & leaving and done >= _MAX_UNSURE_ROUNDS):
                    break
            lanes = self.run(loop.body, lanes) | self.left.pop(ir.Continue, frozenset())
            if isinstance(loop, ir.For) and loop.step:
                self._value(loop.step, lanes)
        self.left = outer

    def _set(self, name: str, value: _Value, lanes: _Lanes) -> None:
        old = self.values.get(name, value)
        self.values[name] = tuple(value[lane] if lane in lanes else old[lane] for lane in _LANES)

    # Values

    def _value(self, expr: ir.Expr, lanes: _Lanes) -> _Value:
        if place := addressed_place(expr):
            return self._address(place, lanes)
        match expr:
            case ir.ThreadIndex(which, axis):
                return self.warp.position(which, axis)
            case ir.Number() | ir.Constant() | ir.SizeOf() if isinstance(number := value_of(expr), int):
                return (number,) * WARP_SIZE
            case ir.Local(name) if not self.warp.places.variable(self.function.name, expr):
                return self.values.get(name) or (_unknown(_LAUNCH, name),) * WARP_SIZE
            case ir.Member() if (key := _pointer_field(expr)) and (held := self.warp.fields.get(key)):
                return held
            case ir.Construct(items, ir.Struct(name)):
                for item, field in zip(items, self.warp.structs[name].fields, strict=False):
                    self.warp.set_field((name, field.name), self._value(item, lanes))
                return _ANYTHING
            case ir.Local() | ir.Global() | ir.Deref() | ir.Index() | ir.Member():
                return self._load(self._address(expr, lanes), lanes)
            case ir.Assign() | ir.Update() | ir.Step():
                return self._write(expr, lanes)
            case ir.Binary(op, left, right) if op in ir.LOGICAL:
                yes, no = self._test(left, lanes)
                sure = int(op is ir.Op.LOGICAL_OR)
                undecided, decided = (no, yes) if sure else (yes, no)
                second = self._value(right, undecided)
                either = (second[n] if n not in decided or second[n] == sure else _ANYTHING[n] for n in _LANES)
                return tuple(number if n in undecided else sure for n, number in enumerate(either))
            case ir.Binary(op, left, right):
                return self._binary(op, self._value(left, lanes), left.type, right, expr.type, lanes)
            case ir.Select(condition, then, otherwise):
                yes, no = self._test(condition, lanes)
                first, second = self._value(then, yes), self._value(otherwise, no)
                return tuple(first[lane] if lane in yes else second[lane] for lane in _LANES)
            case ir.Call(name, args):
                callee, given = self.warp.functions[name], [self._value(arg, lanes) for arg in args]
                frame = _Frame(self.warp, callee, {p.name: v for p, v in zip(callee.params, given, strict=True)})
                frame.run(callee.body, lanes)
                return frame.values.get("", _ANYTHING)
        parts = [self._value(part, lanes) for part in ir.children(expr) if isinstance(part, ir.Expr)]
        return self._builtin(expr, parts, lanes) if isinstance(expr, ir.Builtin) else _of_parts(expr, parts)

    def _binary(
        self, op: ir.Op, left: _Value, left_type: ir.Type, right: ir.Expr, type_: ir.Type, lanes: _Lanes
    ) -> _Value:
        value = self._value(right, lanes)
        if isinstance(type_, ir.Pointer):
            pointer, count = (left, value) if isinstance(left_type, ir.Pointer) else (value, left)
            size = layout_of(type_.pointee, self.warp.structs).size * (-1 if op is ir.Op.SUB else 1)
            return _each(lambda base, index: base + index * size, pointer, count)
        if not isinstance(left_type, ir.Int | ir.Bool):
            return _each(lambda *both: _derived(op.value, of=both), left, value)
        return _each(lambda first, second: _combined(op, first, second, type_), left, value)

    def _builtin(self, call: ir.Builtin, args: list[_Value], lanes: _Lanes) -> _Value:
        if operations.waits_for_threads(call) and lanes:
            self.warp.uses = {}
        if call.name == "__laneid":
            return tuple(_LANES)
        if call.name.startswith("atomic"):
            self.warp.note("atomic", args[0], lanes)
            return tuple(_unknown(_LAUNCH, self.warp.steps) + lane for lane in _LANES)
        if call.name in ("min", "max") and isinstance(call.type, ir.Int):
            pick = min if call.name == "min" else max
            return _each(lambda *both: pick(both) if all(map(_is_known, both)) else _derived(call.name, of=both), *args)
        return _of_parts(call, args)

    def _address(self, place: ir.Expr, lanes: _Lanes) -> _Value:
        """A private variable has one that is not known, and differs between lanes."""
        match place:
            case ir.Deref(pointer):
                return self._value(pointer, lanes)
            case ir.Index(base, index):
                start = self._value(base, lanes) if isinstance(base.type, ir.Pointer) else self._address(base, lanes)
                element = ir.Pointer(place.type)
                addresses = self._binary(ir.Op.ADD, start, element, index, element, lanes)
                if not (isinstance(base.type, ir.Array) and base.type.count):
                    return addresses
                size = layout_of(base.type, self.warp.structs).size
                return _each(lambda first, at: _within(first, size, at), start, addresses)
            case ir.Member(base, name):
                if isinstance(base.type, ir.Vector):
                    offset = base.type.components.index(name) * layout_of(place.type, {}).size
                else:
                    assert isinstance(base.type, ir.Struct)
                    fields = [field.name for field in self.warp.structs[base.type.name].fields]
                    offset = layout_of(base.type, self.warp.structs).offsets[fields.index(name)]
                return tuple(address + offset for address in self._address(base, lanes))
            case ir.Local(name) | ir.Global(name):
                if variable := self.warp.places.variable(self.function.name, place):
                    return (self.warp.address_of(variable),) * WARP_SIZE
                self.values.pop(name, None)  # Anything may now be stored in it.
                unit = _unknown(_LAUNCH, self.function.name, name)
                return tuple(unit * (lane + 1) for lane in _LANES)
        return _each(lambda number: _derived("part", of=[number]), self._value(place, lanes))

    def _load(self, addresses: _Value, lanes: _Lanes) -> _Value:
        self.warp.note("read", addresses, lanes)
        return _each(lambda address: _unknown(_LOADED, address), addresses)

    def _write(self, write: ir.Write, lanes: _Lanes) -> _Value:
        target = write.target
        is_private = isinstance(target, ir.Local) and not self.warp.places.variable(self.function.name, target)
        addresses = None if is_private else self._address(target, lanes)
        if isinstance(write, ir.Assign):
            old = new = self._value(write.value, lanes)
        else:
            old = self._load(addresses, lanes) if addresses else self._value(target, lanes)
            op = write.op if isinstance(write, ir.Update) else ir.Op.ADD
            operand = write.value if isinstance(write, ir.Update) else ir.Number(write.delta, ir.I32)
            new = self._binary(op, old, target.type, operand, target.type, lanes)
        if addresses:
            self.warp.note("write", addresses, lanes)
            if field := _pointer_field(target):
                self.warp.set_field(field, new)
        else:
            assert isinstance(target, ir.Local)
            self._set(target.name, new, lanes)
        return old if isinstance(write, ir.Step) and not write.prefix else new


def _within(start: int, size: int, address: int) -> int:
    """A lane that indexes past an array is one that the real block lacks, so its access is sent nowhere."""
    return address if start <= address < start + size or not _is_known(address - start) else 0


def _pointer_field(place: ir.Expr) -> Holder | None:
    if isinstance(place, ir.Member) and isinstance(place.type, ir.Pointer) and isinstance(place.base.type, ir.Struct):
        return place.base.type.name, place.name
    return None


def _of_parts(expr: ir.Expr, parts: list[_Value]) -> _Value:
    match expr:
        case ir.Sequence() | ir.PointerCast():
            return parts[-1]
        case ir.Convert(operand) if isinstance(operand.type, ir.Int | ir.Bool):
            return _each(lambda number: _converted(number, expr.type), *parts)
        case ir.Unary(op, operand) if isinstance(operand.type, ir.Int | ir.Bool):
            other, by = (ir.Op.MUL, -1) if op is ir.UnaryOp.NEGATE else (ir.Op.XOR, -1 if expr.type != ir.BOOL else 1)
            return _each(lambda number: _combined(other, number, by, expr.type), *parts)
    name = expr.name if isinstance(expr, ir.Builtin) else type(expr).__name__
    return _each(lambda *numbers: _derived(name, of=numbers), *parts or [(0,) * WARP_SIZE])
