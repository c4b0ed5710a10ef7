"""Keeps C++'s order of evaluation, with a temporary only where the IR's looser order could show."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce

from transpile import ir
from transpile.frontends.cuda.lowering import places
from transpile.frontends.cuda.lowering.effects import Effects, region
from transpile.frontends.cuda.lowering.frame import Cleanup, Frame
from transpile.ir import build

Step = Callable[[], ir.Expr]
_Arm = tuple[list[ir.Stmt], ir.Expr]


def in_order(frame: Frame, steps: Iterable[Step]) -> list[ir.Expr]:
    """Lower operands as if each were finished before the next began.

    Where C++ leaves the order open this is left to right, as in nvcc's and clang's device code.
    """
    values, ends = [], [len(frame.body)]
    for step in steps:
        values.append(step())
        ends.append(len(frame.body))
    if len(values) < 2 or (ends[1] == ends[-1] and not any(map(frame.effects.writes, values))):
        return values
    later = Effects()
    for position in reversed(range(len(values))):
        value, end = values[position], ends[position + 1]
        # The first operand may be a sum of thousands of terms, whose reads matter only if a later one writes.
        own = frame.effects.of(value) if position or later.writes else Effects(writes=frame.effects.writes(value))
        if frame.effects.conflict(own, later):
            with frame.capture() as saving:
                values[position] = saved(frame, value)
            frame.body[end:end] = saving
        for statement in frame.body[ends[position] : end] if position else ():
            own |= frame.effects.of(statement)
        later |= own
    return values


def saved(frame: Frame, value: ir.Expr) -> ir.Expr:
    """A value as it is now, whatever happens before it is used."""
    if value.type == ir.VOID:
        discard(frame, value)
        return places.NOTHING
    if isinstance(value.type, ir.Array):
        return places.as_items(frame.temporary("items", places.as_items(value)))
    if isinstance(value, ir.AddressOf | ir.Decay):
        frame.effects.exposed.add(region(build.deref(value)))
    return value if places.is_constant(value) else frame.temporary(_describe(value), value)


def _describe(value: ir.Expr) -> str:
    match value:
        case ir.Call(name) | ir.Builtin(name):
            return f"{build.spelling(name).strip('_')}_result"
        case ir.Local(name) | ir.Global(name) | ir.Member(name=name):
            return f"{build.spelling(name)}_value"
        case ir.Convert(inner) | ir.Step(inner) | ir.Deref(inner) | ir.Index(inner):
            return _describe(inner)
        case _:
            return "target" if isinstance(value, ir.AddressOf) else "value"


def discard(frame: Frame, expr: ir.Expr) -> None:
    """Emit an expression's effects."""
    match expr:
        case ir.Assign() | ir.Update() | ir.Step() | ir.Call() | ir.Builtin():
            frame.emit(ir.Evaluate(expr, span=expr.span))
        case ir.Select(condition, then, otherwise):
            _discard_if(frame, condition, then, otherwise)
        case ir.Binary(op, left, right) if op in ir.LOGICAL:
            _discard_if(frame, left if op is ir.Op.LOGICAL_AND else build.logical_not(left), right, places.NOTHING)
        case _:
            for child in ir.children(expr):
                assert isinstance(child, ir.Expr)
                discard(frame, child)


def _discard_if(frame: Frame, condition: ir.Expr, then: ir.Expr, otherwise: ir.Expr) -> None:
    with frame.capture() as first:
        discard(frame, then)
    with frame.capture() as second:
        discard(frame, otherwise)
    if first or second:
        frame.emit(ir.If(condition, tuple(first), tuple(second), span=condition.span))
    else:
        discard(frame, condition)


def full(frame: Frame, step: Step) -> ir.Expr:
    """Lower a full expression, at whose end its temporaries are destroyed."""
    outer, frame.temporaries = frame.temporaries, []
    try:
        value = step()
        if frame.temporaries:
            value = saved(frame, value)
            clean_up(frame, frame.temporaries)
        return value
    finally:
        frame.temporaries = outer


def perform(frame: Frame, action: Callable[[], object]) -> None:
    """`full` for something that has no value."""

    def step() -> ir.Expr:
        action()
        return places.NOTHING

    full(frame, step)


def clean_up(frame: Frame, cleanups: list[Cleanup]) -> None:
    for cleanup in reversed(cleanups):
        frame.emit(*cleanup.body)


def choose(frame: Frame, condition: ir.Expr, then: Step, otherwise: Step) -> ir.Expr:
    """`?:`, which becomes an `if` when an arm needs statements."""
    return _join(frame, condition, _arm(frame, then), _arm(frame, otherwise))


def choose_object(frame: Frame, condition: ir.Expr, then: Step, otherwise: Step) -> ir.Expr:
    """`?:` between objects, whose result may be assigned to, so must not be a copy."""
    arms = _arm(frame, then), _arm(frame, otherwise)
    if not any(body for body, _ in arms):
        return _join(frame, condition, *arms)

    def addressed(body: list[ir.Stmt], value: ir.Expr) -> _Arm:
        def step() -> ir.Expr:
            frame.emit(*body)
            return places.address(frame, value)

        return _arm(frame, step)

    return build.deref(_join(frame, condition, addressed(*arms[0]), addressed(*arms[1])))


def _join(frame: Frame, condition: ir.Expr, then: _Arm, otherwise: _Arm) -> ir.Expr:
    (first, yes), (second, no) = then, otherwise
    type_, span = yes.type, condition.span
    if isinstance(type_, ir.Pointer) and isinstance(no.type, ir.Pointer):
        type_ = ir.Pointer(
            type_.pointee, const=type_.const or no.type.const, volatile=type_.volatile or no.type.volatile
        )
    if not first and not second:
        return ir.Select(condition, yes, no, type_, span=span)
    result = places.NOTHING if type_ == ir.VOID else frame.storage("chosen", type_, span)
    for body, value in ((first, yes), (second, no)):
        with frame.capture() as ending:
            if type_ == ir.VOID:
                discard(frame, value)
            else:
                places.store(frame, result, value)
        body += ending
    frame.emit(ir.If(condition, tuple(first), tuple(second), span=span))
    return result


def short_circuit(frame: Frame, op: ir.Op, left: ir.Expr, right: Step) -> ir.Expr:
    body, value = _arm(frame, right)
    if not body:
        return ir.Binary(op, left, value, ir.BOOL, span=left.span)
    both = op is ir.Op.LOGICAL_AND
    result = frame.temporary("both" if both else "either", left)
    undecided = result if both else build.logical_not(result)
    frame.emit(ir.If(undecided, (*body, build.assign(result, value)), span=left.span))
    return result


def _arm(frame: Frame, step: Step) -> _Arm:
    """Lower what may not run. Its temporaries outlive it, so those that can be reached later are declared before it."""
    known = len(frame.temporaries)
    with frame.capture() as statements:
        value = step()
    if dying := frame.temporaries[known:]:
        made = frame.temporary("made", ir.Number(0, ir.BOOL))
        frame.effects.exposed.add(made.name)
        statements.append(build.assign(made, ir.Number(1, ir.BOOL)))
        for cleanup in dying:
            cleanup.body = [ir.If(made, tuple(cleanup.body))]
    lasting = []
    with frame.capture() as body:
        for statement in statements:
            if isinstance(statement, ir.Declare) and statement.variable.name in frame.effects.exposed:
                lasting.append(ir.Declare(replace(statement.variable, const=False), span=statement.span))
                if statement.init:
                    places.store(frame, build.local(statement.variable), statement.init)
            else:
                frame.emit(statement)
    frame.emit(*lasting)
    return body, value


def as_expression(statements: list[ir.Stmt]) -> ir.Expr | None:
    """Statements joined by commas, if they are all expressions."""
    parts = [statement.expr for statement in statements if isinstance(statement, ir.Evaluate)]
    if not parts or len(parts) < len(statements):
        return None
    return reduce(lambda first, second: ir.Sequence(first, second, second.type, span=first.span), parts)
