"""Translates loops. A `for` becomes a C loop over a counter, whatever it iterates over."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import libcst as cst

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.script import syntax
from transpile.frontends.python.tidy.roles import Kind
from transpile.frontends.python.translate import expressions, iteration, joins, numbers, parts, pruning, stores
from transpile.frontends.python.translate.frame import Frame, is_simple, reads_memory
from transpile.frontends.python.translate.joins import Junction, Loop
from transpile.frontends.python.translate.values import Range, Scalar, Static, Unrolled, Value
from transpile.ir import build

Suite = Callable[[Frame, cst.BaseSuite], None]


def for_loop(frame: Frame, node: cst.For, suite: Suite) -> None:
    changing = syntax.assigned_names([node])
    reassigned = syntax.assigned_names(node.body.body)

    def changes(expr: ir.Expr) -> bool:
        return reads_memory(expr) or joins.mentions(frame, expr, changing)

    outer, frame.loop_changes = frame.loop_changes, changes
    try:
        source = expressions.evaluate_iterable(frame, node.iter)
        unrolled = source.value.items if isinstance(source, Static) and isinstance(source.value, Unrolled) else None
        if unrolled is not None:
            unrolled = tuple(parts.hold(frame, item, changes) for item in unrolled)
            source = Static(iteration.positions(frame, numbers.literal(frame, len(unrolled), t.I64)))
        counted = (
            None if isinstance(source, Static) and isinstance(source.value, Range) else iteration.counted(frame, source)
        )
    finally:
        frame.loop_changes = outer
    bounds = iteration.positions(frame, counted.length) if counted else getattr(source, "value", None)
    assert isinstance(bounds, Range)
    first = next(iter(syntax.target_names(node.target)), "item")
    numbered = not (counted or unrolled) or (
        isinstance(node.iter, cst.Call) and syntax.dotted(node.iter.func) == "enumerate"
    )
    start, test, step, counter = _counter(frame, bounds, first if numbered else f"{first}_index", changes)

    def is_counter(name: str, value: Value) -> bool:
        expr = value.expr if isinstance(value, Scalar) else None
        return name not in reassigned and (expr.operand if isinstance(expr, ir.Convert) else expr) == counter

    def begin() -> None:
        position = Scalar(build.convert(counter, bounds.stop.expr.type), bounds.stop.type)
        stores.assign_all(frame, [(node.target, counted.item(position) if counted else position)], is_counter)

    loop = _enter(frame, node, changing, endless=False)
    if unrolled:
        body = _body(frame, node, loop, lambda: None, lambda *_: _copies(frame, node, unrolled, counter, suite))
    else:
        body = _body(frame, node, loop, begin, suite)
    frame.emit(ir.For((start,), test, step, tuple(body), bounds.unroll))
    _leave(frame, node, loop, suite)


def _copies(frame: Frame, node: cst.For, items: Sequence[Value], counter: ir.Expr, suite: Suite) -> None:
    """The body of a `literal_unroll`, once for each item, under tests of the counter."""
    outer = frame.copy

    def last() -> None:
        frame.copy = (*outer, len(items))
        try:
            stores.assign_all(frame, [(node.target, items[-1])])
            suite(frame, node.body)
        finally:
            frame.copy = outer

    if len(items) == 1:
        return last()
    blocks, continuing = joins.translate_branches(
        frame, (lambda: _copies(frame, node, items[:-1], counter, suite), last)
    )
    joins.join_branches(frame, continuing)
    is_earlier = build.binary(ir.Op.LT, counter, ir.Number(len(items) - 1, counter.type))
    frame.emit(ir.If(is_earlier, tuple(blocks[0]), tuple(blocks[1])))


def _counter(
    frame: Frame, bounds: Range, name: str, changes: Callable[[ir.Expr], bool]
) -> tuple[ir.Declare, ir.Expr, ir.Expr, ir.Local]:
    """A loop's start, test and step. Python evaluates the bounds once."""
    known = bounds.step.constant if isinstance(bounds.step.constant, int) else None
    type_ = frame.dialect.counter_type(bounds.stop.type, known)
    first, stop, step = (
        numbers.convert(frame, bound, type_).expr for bound in (bounds.start, bounds.stop, bounds.step)
    )
    stop = frame.hold(stop, f"{name}_stop") if changes(stop) or not _is_cheap(stop) else stop
    step = frame.hold(step, f"{name}_step") if changes(step) or not (is_simple(step) or known) else step
    counter = frame.variable(name, stop.type, Kind.COUNTER)
    # Numba counts the steps of an unsigned range as if it were signed.
    signed = ir.I64 if type_ == t.U64 and frame.dialect.retypes_names else stop.type
    here, end, stride = (build.convert(expr, signed) for expr in (counter, stop, step))
    up, down = build.binary(ir.Op.LT, here, end), build.binary(ir.Op.GT, here, end)
    test = up if known is None or known > 0 else down
    if not known and isinstance(signed, ir.Int) and signed.signed:
        if frame.dialect.retypes_names:
            frame.dialect.stop_if_zero(frame, step)
        backwards = build.binary(ir.Op.LOGICAL_AND, build.binary(ir.Op.LT, stride, build.zero(signed)), down)
        test = ir.Select(build.binary(ir.Op.GT, stride, build.zero(signed)), up, backwards, ir.BOOL)
    advance = ir.Assign(counter, build.convert(build.binary(ir.Op.ADD, counter, step), counter.type), counter.type)
    return ir.Declare(ir.Variable(counter.name, counter.type, span=frame.span), first), test, advance, counter


def _is_cheap(expr: ir.Expr) -> bool:
    return sum(isinstance(node, ir.Binary | ir.Builtin | ir.Select) for node in ir.walk(expr)) <= 2


def while_loop(
    frame: Frame, node: cst.While, suite: Suite, test: Callable[[Frame, cst.BaseExpression], Scalar]
) -> None:
    names = syntax.assigned_names([node])
    steady = syntax.names_in(node.test).isdisjoint(names)
    with frame.block() as trial:
        if steady:
            test(frame, node.test)  # It may call an inlined function that returns a constant.
    first = pruning.outcome(frame, node.test) if steady or _tests_first_apart(frame, node) else None
    if first is False:
        frame.code.extend(trial)
        if not steady:
            test(frame, node.test)  # For its effects.
        if node.orelse:
            suite(frame, node.orelse.body)
        return
    loop = _enter(frame, node, names, endless=bool(first) and steady, entered=bool(first))
    with frame.block() as before:
        condition = test(frame, node.test).expr
    body = _body(frame, node, loop, lambda: None, suite)
    if before:
        body = [*before, ir.If(build.logical_not(condition), (ir.Break(),), span=frame.span), *body]
    frame.emit(ir.While(ir.Number(1, ir.BOOL) if before else condition, tuple(body)))
    _leave(frame, node, loop, suite)


def _tests_first_apart(frame: Frame, node: cst.While) -> bool:
    """Then Numba drops the first test if it is constant, as in `k = 0` and `while k < 3`, and the types that names had
    before the loop do not reach its exit."""
    continues = any(isinstance(inner, cst.Continue) for inner in _own_statements(node.body.body))
    return pruning.applies(frame) and pruning.REPEATS_LOOP_TESTS and not continues


def _enter(
    frame: Frame, node: cst.For | cst.While, names: tuple[str, ...], *, endless: bool, entered: bool = False
) -> Loop:
    head = Junction(frame, (node, "head"), names, entered_here=True)
    loop = Loop(head, endless, entered and not endless)
    if loop.entered and node.orelse:
        loop = replace(loop, ending=Junction(frame, (node, "else"), names, entered_here=False))
    if loop.entered or any(isinstance(inner, cst.Break) for inner in _own_statements(node.body.body)):
        loop = replace(loop, exit=Junction(frame, (node, "exit"), names, entered_here=False))
        if node.orelse:
            loop = replace(loop, completed=frame.variable("completed", ir.BOOL, Kind.TEMPORARY))
            assert loop.completed
            frame.emit(build.assign(loop.completed, ir.Number(1, ir.BOOL)))
    head.arrive() if loop.entered else _repeat(frame, loop)
    head.resume()
    return loop


def _own_statements(body: Iterable[syntax.Statement]) -> Iterator[syntax.Statement]:
    """Those whose `break` would leave this loop."""
    for statement in syntax.simple_statements(body):
        yield statement
        if isinstance(statement, cst.For | cst.While):
            yield from _own_statements(statement.orelse.body.body if statement.orelse else ())
        else:
            for block in syntax.inner_blocks(statement):
                yield from _own_statements(block)


def _repeat(frame: Frame, loop: Loop) -> None:
    """Go to the head. The loop may end there, so the variables of its exit are set as well."""
    loop.head.arrive()
    if loop.ending:
        loop.ending.arrive()
    elif loop.exit and not loop.endless and not loop.completed:
        with frame.branch():
            if not loop.entered:
                loop.head.resume()
            loop.exit.arrive()


def _body(
    frame: Frame, node: cst.For | cst.While, loop: Loop, begin: Callable[[], None], suite: Suite
) -> list[ir.Stmt]:
    frame.loops.append(loop)
    try:
        with frame.block() as code, frame.branch():
            begin()
            suite(frame, node.body)
            if frame.reachable:
                loop.head.seed()
                _repeat(frame, loop)
    finally:
        frame.loops.pop()
    return code


def _leave(frame: Frame, node: cst.For | cst.While, loop: Loop, suite: Suite) -> None:
    frame.reachable = not loop.endless
    if loop.completed and loop.exit and node.orelse:
        with frame.block() as code, frame.branch():
            if loop.ending:
                loop.ending.resume()
                frame.reachable = loop.ending.reached
            suite(frame, node.orelse.body)
            if frame.reachable:
                loop.exit.arrive()
        frame.emit(ir.If(loop.completed, tuple(code)))
    elif node.orelse:
        suite(frame, node.orelse.body)
    if loop.exit:
        loop.exit.resume()
        frame.reachable = loop.exit.reached


def jump(frame: Frame, node: cst.Break | cst.Continue) -> None:
    if not frame.loops:
        frame.mistake("this is not inside a loop", "remove it")
    loop = frame.loops[-1]
    if isinstance(node, cst.Continue):
        loop.head.seed()
        _repeat(frame, loop)
        frame.emit(ir.Continue())
    else:
        assert loop.exit
        loop.exit.arrive()
        if loop.completed:
            frame.emit(build.assign(loop.completed, ir.Number(0, ir.BOOL)))
        frame.emit(ir.Break())
    frame.reachable = False
