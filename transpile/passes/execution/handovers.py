"""Finds shared variables through which the lanes of a warp hand data to each other with no barrier.

It runs a kernel's first warp, in step and on unknown inputs, and looks for two lanes that use one address whatever
those are. A test of an unknown goes both ways. So it errs towards finding nothing, and a sound kernel is left as it is.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.core.limits import WARP_SIZE
from transpile.ir import build
from transpile.ir.constants import value_of
from transpile.ir.graph import reachable
from transpile.ir.layout import layout_of
from transpile.ir.places import addressed_place
from transpile.passes.execution import operations
from transpile.passes.execution.effects import escaping_jumps
from transpile.passes.execution.lane_values import (
    ALL,
    ANYTHING,
    LANES,
    LAUNCH,
    LOADED,
    NUMBERS,
    Lanes,
    Value,
    combined,
    derived,
    is_known,
    is_uniform,
    of_parts,
    outcomes,
    per_lane,
    unknown,
)
from transpile.passes.execution.shared_places import Holder, SharedPlaces

_VARIABLE_BITS = 40
"""Each shared variable has an address range of this many bits to itself."""
_ROUNDS, _ROUNDS_OF_A_TREE = 2, 10
_SCALING = (ir.Op.MUL, ir.Op.DIV, ir.Op.SHL, ir.Op.SHR)
_MAX_STEPS, _STEPS_FOR_A_TEMPLATE = 5000, 1000
_ROW = 8
_COUNTS: dict[str, Callable[[int], int]] = {"__popc": int.bit_count, "__ffs": lambda bits: (bits & -bits).bit_length()}
_COMPOUND = ir.Block | ir.If | ir.Loop


class _Use(NamedTuple):
    address: int
    kind: str
    """One of "read", "write", "atomic" and "guess": a write that some of its lanes may not make."""


class Findings(NamedTuple):
    variables: set[str]
    """Those that are handed over, as their names were written."""
    run: set[Span]
    """The stores that were run, to known addresses."""
    racing: set[Span]
    """Those with unknown addresses, or with no barrier between them and a race on their variable."""


class _OutOfSteps(Exception):
    pass


def handed_over(module: ir.Module, kernels: list[ir.Function], places: SharedPlaces) -> dict[Span, Findings]:
    """By the place of each kernel's definition.

    What is found in one instance of a template holds for all. Of long ones, only the first and last are run.
    """
    instances: dict[Span, list[ir.Function]] = defaultdict(list)
    for kernel in kernels:
        instances[kernel.span].append(kernel)
    found: dict[Span, Findings] = defaultdict(lambda: Findings(set(), set(), set()))
    for span, (first, *others) in instances.items():
        steps = 0
        for number, kernel in enumerate((first, *reversed(others))):
            if steps < (_MAX_STEPS if number < 2 else _STEPS_FOR_A_TEMPLATE):
                warp = _run(module, kernel, places)
                warp.pass_barrier()
                found[span].variables.update(build.spelling(name) for _, name in warp.found)
                found[span].racing.update(warp.racing)
                found[span].run.update(warp.run)
                steps += warp.steps
    return found


def _run(module: ir.Module, kernel: ir.Function, places: SharedPlaces) -> "_Warp":
    """The block's shape is guessed. One with short rows is given up if it makes lanes store to the same place."""
    functions = reachable(module, [kernel.name])
    has_rows = ir.ThreadIndex("threadIdx", 1) in ir.find(ir.ThreadIndex, *functions)
    knows_warps = any(call.name in operations.WARP_OPERATIONS for call in ir.find(ir.Builtin, *functions))
    for width in (_ROW, WARP_SIZE) if has_rows and not knows_warps else (WARP_SIZE,):
        warp = _Warp(module, places, width, has_rows=has_rows)
        with suppress(_OutOfSteps):
            _Frame(warp, kernel, {}).run(kernel.body, ALL)
        if not (warp.found and warp.has_collided):
            break
    return warp


class _Warp:
    """The lanes' accesses to shared memory since their last barrier or warp operation."""

    def __init__(self, module: ir.Module, places: SharedPlaces, width: int, *, has_rows: bool) -> None:
        self.functions, self.structs, self.places = module.functions_by_name(), module.structs_by_name(), places
        self.shape, self.has_rows = (width, WARP_SIZE // width, 1), has_rows
        self.variables: list[Holder] = []
        self.uses: dict[_Use, Lanes] = {}
        self.fields: dict[Holder, Value | None] = {}
        """What each pointer in a type of struct holds, until it is given a second value."""
        self.found: set[Holder] = set()
        self._idle: dict[int, bool] = {}
        self.run: set[Span] = set()
        self.racing: set[Span] = set()
        self._stores: set[tuple[int, Span]] = set()
        self._first_stores: dict[int, Span] = {}
        self._races_on: set[int] = set()
        """Like `_stores`, it has the numbers of variables, and goes back to the last barrier."""
        self.is_guessing = False
        """Whether it is not known which of the lanes are here."""
        self.has_collided = False
        self.steps = 0

    def position(self, which: str, axis: int) -> Value:
        if which == "threadIdx":
            return tuple(lane // (1, self.shape[0], WARP_SIZE)[axis] % self.shape[axis] for lane in LANES)
        return (self.shape[axis] if which == "blockDim" else unknown(LAUNCH, which, axis),) * WARP_SIZE

    def address_of(self, variable: Holder) -> int:
        if variable not in self.variables:
            self.variables.append(variable)
        return (2 * self.variables.index(variable) + 3) << _VARIABLE_BITS - 1

    def is_idle(self, function: str, statement: ir.Stmt) -> bool:
        """Whether it can touch no shared memory and decide nothing that follows, as arithmetic on floats does."""
        if (known := self._idle.get(id(statement))) is None:
            own = {each.name for each in ir.find(ir.Variable, statement)} if isinstance(statement, _COMPOUND) else ()
            changed = (each for each in ir.find(ir.Declare | ir.Write, statement))
            targets = (each.variable if isinstance(each, ir.Declare) else each.target for each in changed)
            known = self._idle[id(statement)] = not (
                any(isinstance(t.type, NUMBERS) and getattr(t, "name", None) not in (*own, None) for t in targets)
                or any(escaping_jumps(statement))
                or self.places.may_matter(function, statement)
            )
        return known

    def set_field(self, field: Holder, value: Value) -> None:
        self.fields[field] = value if self.fields.get(field, value) == value else None

    def pass_barrier(self) -> None:
        self.racing.update(span for number, span in self._stores if number in self._races_on)
        self.uses, self._stores, self._first_stores, self._races_on = {}, set(), {}, set()

    def note(self, kind: str, addresses: Value, lanes: Lanes, store: Span | None = None) -> None:
        if not lanes or not (addresses[min(lanes)] | addresses[max(lanes)]) % LOADED >> _VARIABLE_BITS:
            return
        users: dict[int, set[int]] = {}
        for lane in lanes:
            users.setdefault(addresses[lane], set()).add(lane)
        for address, group in users.items():
            if 0 < (number := address % LOADED >> _VARIABLE_BITS) <= len(self.variables):
                self.has_collided |= kind in ("write", "guess") and len(group) > 1
                # An index that comes from memory may as well be 0.
                is_gather = kind == "read" and abs(address) < LAUNCH >> 1
                # Rounds of one store that overlap are more likely a sign that rows are shorter than was guessed.
                if store and self.has_rows and self._first_stores.setdefault(address, store) == store:
                    self.uses.pop(_Use(address, kind), None)
                if self._races(kind, address, group) or (is_gather and self._races(kind, address % LOADED, group)):
                    self.found.add(self.variables[number - 1])
                    self._races_on.add(number)
                if store:
                    self._stores.add((number, store))
                    (self.run if is_known(address) else self.racing).add(store)
                self.uses[_Use(address, kind)] = self.uses.get(_Use(address, kind), frozenset()) | group

    def _races(self, kind: str, address: int, group: set[int]) -> bool:
        """Lanes that have all written to an address are taken to have written the same."""
        reads, writes, guesses, atomics = (
            self.uses.get(_Use(address, each), frozenset()) for each in ("read", "write", "guess", "atomic")
        )
        writers = {"write": writes, "guess": frozenset[int]()}.get(kind, writes | guesses)
        others = {"read": atomics, "atomic": reads}.get(kind, reads | atomics)
        return bool(writers and not group <= writers) or bool(others and len(others | group) > 1)


class _Frame:
    """One call of a function."""

    def __init__(self, warp: _Warp, function: ir.Function, values: dict[str, Value]) -> None:
        self.warp, self.function, self.values = warp, function, values
        self.left: dict[type, Lanes] = {}
        """The lanes that have taken each kind of jump."""

    def run(self, body: ir.Body, lanes: Lanes) -> Lanes:
        """Returns the lanes that may reach the end."""
        for statement in body:
            lanes = self._step(statement, lanes) if lanes else lanes
        return lanes

    def _step(self, statement: ir.Stmt, lanes: Lanes) -> Lanes:
        if self.warp.is_idle(self.function.name, statement):
            return lanes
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
                yes, no = outcomes(value := self._value(condition, lanes), lanes)
                outer = self.warp.is_guessing
                self.warp.is_guessing |= bool(yes & no) and not is_uniform(value)
                lanes = self._arms([(otherwise, no), (then, yes)], lanes)
                self.warp.is_guessing = outer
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

    def _test(self, condition: ir.Expr, lanes: Lanes) -> tuple[Lanes, Lanes]:
        return outcomes(self._value(condition, lanes), lanes)

    def _arms(self, arms: list[tuple[ir.Body, Lanes]], lanes: Lanes) -> Lanes:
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

    def _switch(self, value: Value, cases: tuple[ir.Case, ...], lanes: Lanes) -> Lanes:
        outer = self.left.pop(ir.Break, frozenset())
        labels = [case.label and value_of(case.label) for case in cases]
        chosen = [frozenset(n for n in lanes if value[n] == label or not is_known(value[n])) for label in labels]
        self._arms([(case.body, taking) for case, taking in zip(cases, chosen, strict=True)], lanes)
        self.left[ir.Break] = outer
        return lanes

    def _loop(self, loop: ir.Loop, lanes: Lanes) -> None:
        outer, self.left = self.left, {}
        self.run(loop.init if isinstance(loop, ir.For) else (), lanes)
        # Only a loop that halves or doubles a stride, as a reduction does, is likely to do something new later on.
        strides = (each for each in ir.find(ir.Update, loop) if isinstance(each.type, ir.Int) and each.op in _SCALING)
        for done in range(_ROUNDS_OF_A_TREE if any(strides) and len(ir.find(ir.Loop, loop)) == 1 else _ROUNDS):
            if loop.condition and (done or not isinstance(loop, ir.DoWhile)):
                lanes, _ = self._test(loop.condition, lanes)
            lanes = self.run(loop.body, lanes) | self.left.pop(ir.Continue, frozenset())
            if isinstance(loop, ir.For) and loop.step:
                self._value(loop.step, lanes)
        self.left = outer

    def _set(self, name: str, value: Value, lanes: Lanes) -> None:
        if lanes != ALL and (old := self.values.get(name)):
            value = tuple(value[lane] if lane in lanes else old[lane] for lane in LANES)
        self.values[name] = value

    # Values

    def _value(self, expr: ir.Expr, lanes: Lanes) -> Value:
        if place := addressed_place(expr):
            return self._address(place, lanes)
        match expr:
            case ir.ThreadIndex(which, axis):
                return self.warp.position(which, axis)
            case ir.Number() | ir.Constant() | ir.SizeOf() if isinstance(number := value_of(expr), int):
                return (number,) * WARP_SIZE
            case ir.Local(name) if not self.warp.places.variable(self.function.name, expr):
                return self.values.get(name) or (unknown(LAUNCH, name),) * WARP_SIZE
            case ir.Member() if (key := _pointer_field(expr)) and (held := self.warp.fields.get(key)):
                return held
            case ir.Construct(items, ir.Struct(name)):
                for item, field in zip(items, self.warp.structs[name].fields, strict=False):
                    self.warp.set_field((name, field.name), self._value(item, lanes))
                return ANYTHING
            case ir.Local() | ir.Global() | ir.Deref() | ir.Index() | ir.Member():
                return self._load(self._address(expr, lanes), expr.type, lanes)
            case ir.Assign() | ir.Update() | ir.Step():
                return self._write(expr, lanes)
            case ir.Binary(op, left, right) if op in ir.LOGICAL:
                yes, no = self._test(left, lanes)
                sure = int(op is ir.Op.LOGICAL_OR)
                undecided, decided = (no, yes) if sure else (yes, no)
                second = self._value(right, undecided)
                either = (second[n] if n not in decided or second[n] == sure else ANYTHING[n] for n in LANES)
                return tuple(number if n in undecided else sure for n, number in enumerate(either))
            case ir.Binary(op, left, right):
                return self._binary(op, self._value(left, lanes), left.type, right, expr.type, lanes)
            case ir.Select(condition, then, otherwise):
                yes, no = self._test(condition, lanes)
                first, second = self._value(then, yes), self._value(otherwise, no)
                return tuple(first[lane] if lane in yes else second[lane] for lane in LANES)
            case ir.Call(name, args):
                callee, given = self.warp.functions[name], [self._value(arg, lanes) for arg in args]
                frame = _Frame(self.warp, callee, {p.name: v for p, v in zip(callee.params, given, strict=True)})
                frame.run(callee.body, lanes)
                return frame.values.get("", ANYTHING)
        parts = [self._value(part, lanes) for part in ir.children(expr) if isinstance(part, ir.Expr)]
        return self._builtin(expr, parts, lanes) if isinstance(expr, ir.Builtin) else of_parts(expr, parts)

    def _binary(
        self, op: ir.Op, left: Value, left_type: ir.Type, right: ir.Expr, type_: ir.Type, lanes: Lanes
    ) -> Value:
        value = self._value(right, lanes)
        if isinstance(type_, ir.Pointer):
            pointer, count = (left, value) if isinstance(left_type, ir.Pointer) else (value, left)
            size = layout_of(type_.pointee, self.warp.structs).size * (-1 if op is ir.Op.SUB else 1)
            return per_lane(lambda base, index: base + index * size, pointer, count)
        if not isinstance(left_type, ir.Int | ir.Bool):
            return ANYTHING
        return per_lane(lambda first, second: combined(op, first, second, type_), left, value)

    def _builtin(self, call: ir.Builtin, args: list[Value], lanes: Lanes) -> Value:
        if operations.waits_for_threads(call) and lanes:
            self.warp.pass_barrier()
        if call.name == "__laneid":
            return tuple(LANES)
        if call.name in ("__activemask", "__match_any_sync", "__ballot_sync"):  # The lanes may well all agree.
            voters = outcomes(args[-1], lanes)[0] if call.name == "__ballot_sync" else lanes
            return (sum(1 << lane for lane in voters),) * WARP_SIZE
        if call.name in _COUNTS and all(map(is_known, args[0])):
            return per_lane(lambda bits: _COUNTS[call.name](bits % 2**32), args[0])
        if call.name == "__shfl_sync" and all(map(is_known, args[2])) and args[3][0] == WARP_SIZE:
            return tuple(args[1][source % WARP_SIZE] for source in args[2])
        if call.name.startswith("atomic"):
            self.warp.note("atomic", args[0], lanes)
            return tuple(unknown(LAUNCH, call.name, self.warp.steps) + lane for lane in LANES)
        if call.name in ("min", "max") and isinstance(call.type, ir.Int):
            pick = min if call.name == "min" else max
            return per_lane(lambda *both: pick(both) if all(map(is_known, both)) else derived(call.name, *both), *args)
        return of_parts(call, args)

    def _address(self, place: ir.Expr, lanes: Lanes) -> Value:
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
                return per_lane(lambda first, at: _within(first, size, at), start, addresses)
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
                return per_lane(lambda lane: unknown(LAUNCH, name, lane), tuple(LANES))
        return per_lane(lambda number: derived("part", number), self._value(place, lanes))

    def _load(self, addresses: Value, type_: ir.Type, lanes: Lanes) -> Value:
        is_number = isinstance(type_, NUMBERS)
        self.warp.note("read", addresses, lanes)
        return per_lane(lambda address: unknown(LOADED, "load", address), addresses) if is_number else ANYTHING

    def _write(self, write: ir.Write, lanes: Lanes) -> Value:
        target = write.target
        is_private = isinstance(target, ir.Local) and not self.warp.places.variable(self.function.name, target)
        addresses = None if is_private else self._address(target, lanes)
        if isinstance(write, ir.Assign):
            old = new = self._value(write.value, lanes)
        else:
            old = self._load(addresses, target.type, lanes) if addresses else self._value(target, lanes)
            op = write.op if isinstance(write, ir.Update) else ir.Op.ADD
            operand = write.value if isinstance(write, ir.Update) else ir.Number(write.delta, ir.I32)
            new = self._binary(op, old, target.type, operand, target.type, lanes)
        if addresses:
            self.warp.note("guess" if self.warp.is_guessing else "write", addresses, lanes, target.span)
            if field := _pointer_field(target):
                self.warp.set_field(field, new)
        else:
            assert isinstance(target, ir.Local)
            self._set(target.name, new, lanes)
        return old if isinstance(write, ir.Step) and not write.prefix else new


def _within(start: int, size: int, address: int) -> int:
    """A lane that indexes past an array is one that the real block lacks, so its access is sent nowhere."""
    return address if start <= address < start + size or not is_known(address - start) else 0


def _pointer_field(place: ir.Expr) -> Holder | None:
    if isinstance(place, ir.Member) and isinstance(place.type, ir.Pointer) and isinstance(place.base.type, ir.Struct):
        return place.base.type.name, place.name
    return None
