"""Loops. Each keeps its shape, unless its test or step needs statements, which then move into the body."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from transpile import ir
from transpile.frontends.cuda.clang.tree import CType, Kind, Node, TypeKind
from transpile.frontends.cuda.lowering import (
    calls,
    classes,
    conversions,
    expressions,
    initialisers,
    members,
    overloads,
    places,
    sequencing,
    statements,
    syntax,
    variables,
)
from transpile.frontends.cuda.lowering.frame import Frame, Scope
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.ir import build
from transpile.ir.constants import value_of

_FOREVER = ir.Number(1, ir.BOOL)
_EXITS = (ir.Break, ir.Continue)


def unroll(frame: Frame, attributed: Node) -> int | None:
    """The count of a `#pragma unroll`, where that is a number or the name of one. It is only a hint."""
    if (hint := syntax.plain_unroll_hint(attributed)) is None:
        hint = frame.unroll_hints.get(attributed.identity)
    if hint in ("", "enable"):
        return 0
    if number := re.fullmatch(r"(\d+)[UL]*", hint or ""):
        return int(number[1])
    named = (value_of(value) for declaration, value in frame.bindings.items() if declaration.name == hint)
    return next((count for count in named if isinstance(count, int)), None)


def lower(frame: Frame, node: Node, count: int | None = None) -> None:
    frame.emit(*frame.comments.before(node))
    if node.kind is Kind.DO_STMT:
        _do(frame, node, count)
        return
    with statements.scope(frame) as whole:
        (_range if node.kind is Kind.CXX_FOR_RANGE_STMT else _plain)(frame, node, count)
    *init, loop = whole
    if isinstance(loop, ir.For) and (start := _start(init)):
        frame.emit(ir.For(start, loop.condition, loop.step, loop.body, count, span=loop.span))
    else:
        frame.emit(*statements.enclosed(whole))


def _start(init: list[ir.Stmt]) -> ir.Body:
    """The statements as the first part of a `for`, if C can say them there."""
    if joined := sequencing.as_expression(init):
        return (ir.Evaluate(joined, span=joined.span),)
    kinds = {(s.variable.type, s.variable.const, s.variable.space) if isinstance(s, ir.Declare) else None for s in init}
    return tuple(init) if len(kinds) == 1 and None not in kinds else ()


def _plain(frame: Frame, node: Node, count: int | None) -> None:
    parts = syntax.control(node)
    for init in parts.init:
        statements.simple(frame, init)
    test = partial(statements.test, frame, parts) if parts.condition else None
    step = partial(statements.simple, frame, parts.step) if parts.step else None
    _loop(frame, node, count, test, step, partial(statements.contents, frame, parts.body))


def _loop(
    frame: Frame,
    node: Node,
    count: int | None,
    test: sequencing.Step | None,
    step: Callable[[], object] | None,
    contents: Callable[[], object],
) -> None:
    with statements.scope(frame, turn := Scope(exits=_EXITS)) as body:
        condition = conversions.convert(frame, test(), ir.BOOL) if test else None
        if body and condition:
            with frame.capture() as leaving:
                sequencing.clean_up(frame, turn.cleanups)
            frame.emit(ir.If(build.logical_not(condition), (*leaving, ir.Break()), span=condition.span))
            condition = None
        with frame.capture() as stepping:
            if step:
                step()
        advance = sequencing.as_expression(stepping)
        if stepping and (body or not advance):
            _with_ending(frame, contents, stepping)
            advance = None
        else:
            contents()
    if node.kind is Kind.WHILE_STMT:
        frame.emit(ir.While(condition or _FOREVER, statements.tidied(body), count, span=frame.span(node)))
    else:
        frame.emit(ir.For((), condition, advance, statements.tidied(body), count, span=frame.span(node)))


def _with_ending(frame: Frame, contents: Callable[[], object], ending: list[ir.Stmt]) -> None:
    """A loop's body, and then statements that `continue` must not skip."""
    label = frame.names.fresh(frame.unused("next_turn"))
    with statements.scope(frame, Scope(exits=(ir.Continue,), next_label=label)) as inner:
        contents()
    if label in frame.jumped_to:
        frame.emit(*statements.enclosed(statements.tidied(inner)), ir.Label(label))
    else:
        frame.emit(*inner)
    frame.emit(*ending)


def _do(frame: Frame, node: Node, count: int | None) -> None:
    inner, test = node.children
    with frame.capture() as testing:
        condition = sequencing.full(frame, partial(expressions.condition, frame, test))
    if not testing:
        frame.emit(
            ir.DoWhile(statements.body(frame, inner, Scope(exits=_EXITS)), condition, count, span=frame.span(node))
        )
        return
    with statements.scope(frame, Scope(exits=_EXITS)) as body:
        ending = [*testing, ir.If(build.logical_not(condition), (ir.Break(),), span=condition.span)]
        _with_ending(frame, partial(statements.contents, frame, inner), ending)
    frame.emit(ir.While(_FOREVER, statements.tidied(body), count, span=frame.span(node)))


def _range(frame: Frame, node: Node, count: int | None) -> None:
    item, sequence, inner = node.children
    for declaration in syntax.hidden_declarations(node):
        variables.declare(frame, declaration)
    cursor, holder = syntax.range_variables(item)
    sequencing.perform(frame, partial(variables.bind, frame, holder, sequence, sequence.type, f"{item.name}_range"))
    whole, span = frame.bindings[holder], frame.span(item)
    name = item.name if item.name.isidentifier() else "item"

    def contents() -> None:
        variables.declare(frame, item)
        statements.contents(frame, inner)

    if isinstance(whole.type, ir.Array):
        index = frame.temporary(f"{name}_index", ir.Number(0, ir.I32, span=span))
        frame.range_indices.add(index.name)
        frame.bindings[cursor] = places.locate(frame, build.index(whole, index))
        test: sequencing.Step = partial(build.binary, ir.Op.LT, index, places.length(whole.type))
        step: sequencing.Step = partial(ir.Step, index, 1, True, ir.I32)
    else:
        assert cursor.initialiser
        frame.bindings[cursor] = position = frame.temporary(
            f"{name}_at", initialisers.value(frame, cursor.initialiser, cursor.type)
        )
        begin = syntax.call_parts(syntax.bare(cursor.initialiser)).function
        const = bool(begin and begin.has_this and begin.cursor.is_const_method())
        ending = _hidden(frame, node, "end", [sequence.type], const=const)
        end = frame.temporary(f"{name}_end", _call(frame, node, ending, sequence.type, whole))
        if cursor.type.kind is TypeKind.POINTER:
            test, step = (
                partial(build.binary, ir.Op.NE, position, end),
                partial(ir.Step, position, 1, True, position.type),
            )
        else:
            test = partial(_differs, frame, node, [cursor.type, ending.result.referent], position, end)
            step = partial(_call, frame, node, _hidden(frame, node, "operator++", [cursor.type]), cursor.type, position)
    _loop(frame, node, count, test, lambda: sequencing.discard(frame, step()), contents)


def _differs(frame: Frame, loop: Node, types: list[CType], position: ir.Expr, end: ir.Expr) -> ir.Expr:
    """C++20 makes `!=` of `==`. The iterator of a `std::span` is a pointer in a class, compared by templates."""
    iterator = types[0]
    if iterator.declaration.name == "__wrap_iter" and iterator.declaration.is_system:
        held = (members.slot(frame, each, iterator, iterator.fields[0], frame.span(loop)) for each in (position, end))
        return build.binary(ir.Op.NE, *held)
    has_own = classes.methods_named(iterator, "operator!=") or overloads.free_function("operator!=", types)
    has_equal = classes.methods_named(iterator, "operator==") or overloads.free_function("operator==", types)
    if has_own or not has_equal:
        return _call(frame, loop, _hidden(frame, loop, "operator!=", types), iterator, position, end)
    equal = _call(frame, loop, _hidden(frame, loop, "operator==", types), iterator, position, end)
    return ir.Unary(ir.UnaryOp.NOT, equal, ir.BOOL)


def _hidden(frame: Frame, loop: Node, name: str, operands: list[CType], *, const: bool = False) -> Node:
    """One of the functions that a range-`for` calls and libclang does not show."""
    found = [
        method for method in classes.methods_named(operands[0], name) if len(method.arguments) == len(operands) - 1
    ]
    if len(found) > 1:
        found = [method for method in found if bool(method.cursor.is_const_method()) == const]
    elif not found and (function := overloads.free_function(name, operands)):
        found = [function]
    if len(found) != 1 or found[0].cursor.is_static_method() or classes.needs_destruction(found[0].result):
        message = f"a range-`for` needs one plain `{name}` for `{operands[0].plain.spelling}`"
        Unsupported.HIDDEN.refuse(frame.span(loop), message)
    return found[0]


def _call(frame: Frame, loop: Node, function: Node, type_: CType, first: ir.Expr, *rest: ir.Expr) -> ir.Expr:
    span = frame.span(loop)
    if not function.has_this:
        return calls.invoke(frame, function, None, (first, *rest), span)
    this = partial(members.part_of, frame, first, type_, function.parent.type, span)
    return calls.invoke(frame, function, this, rest, span)
