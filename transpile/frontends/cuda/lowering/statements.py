"""Statements and scopes, with the destructors that run on each way out of a scope."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from transpile import ir
from transpile.core.diagnostics import Span
from transpile.frontends.cuda.clang.tree import Kind, Node
from transpile.frontends.cuda.lowering import (
    assembly,
    constants,
    conversions,
    dead_branches,
    expressions,
    initialisers,
    jumps,
    loops,
    places,
    sequencing,
    syntax,
    tail_calls,
    variables,
)
from transpile.frontends.cuda.lowering.comments import BLANK_LINE
from transpile.frontends.cuda.lowering.frame import Frame, Scope
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.ir import build

_JUMPS = ir.Break | ir.Continue | ir.Return | ir.Goto


@contextmanager
def scope(frame: Frame, entered: Scope | None = None) -> Iterator[list[ir.Stmt]]:
    """Collect the statements of a scope, which ends by destroying its objects."""
    frame.scopes.append(entered := entered or Scope())
    with frame.capture() as statements:
        yield statements
        code = [statement for statement in statements if not isinstance(statement, ir.Comment)]
        if entered.cleanups and not isinstance(code[-1], _JUMPS):
            sequencing.clean_up(frame, entered.cleanups)
    frame.scopes.pop()


def body(frame: Frame, node: Node, entered: Scope | None = None) -> ir.Body:
    """The scope that a statement makes, with or without braces."""
    with scope(frame, entered) as statements:
        contents(frame, node)
    return tidied(statements)


def contents(frame: Frame, node: Node) -> None:
    """Lower what is inside a body into the current scope."""
    braced = node.kind is Kind.COMPOUND_STMT
    in_turn(frame, node.children if braced else [node], braced=braced)
    if braced:
        frame.emit(*frame.comments.before_end(node))


def in_turn(frame: Frame, children: Sequence[Node], *, braced: bool) -> None:
    frame.scopes[-1].labels.update(label for child in children for label in jumps.labels_of(child))
    for position, child in enumerate(children):
        if child.kind is Kind.LABEL_STMT and (length := jumps.loop_length(frame, children[position:])):
            jumps.lower_loop(frame, children[position : position + length], is_last=position + length == len(children))
            in_turn(frame, children[position + length :], braced=braced)
            break
        lower(frame, child)
        if braced and frame.body:
            frame.emit(*frame.comments.after(child))
        has_returned = child.kind is Kind.IF_STMT and dead_branches.ends_in_return(frame.body)
        if has_returned and not dead_branches.can_be_entered(rest := children[position + 1 :]):
            for dead in rest:
                frame.comments.skip(dead)
            break


def tidied(statements: list[ir.Stmt]) -> ir.Body:
    """Without blank lines at either end, or two together."""
    kept = [s for s, before in zip(statements, [BLANK_LINE, *statements], strict=False) if not _blank(s, before)]
    return tuple(kept[:-1] if kept and _blank(kept[-1]) else kept)


def _blank(*statements: ir.Stmt) -> bool:
    return all(statement is BLANK_LINE for statement in statements)


def enclosed(statements: Sequence[ir.Stmt]) -> ir.Body:
    """In braces if they declare anything."""
    declares = any(isinstance(statement, ir.Declare | ir.DeclareConstant | ir.Label) for statement in statements)
    return (ir.Block(tuple(statements)),) if declares else tuple(statements)


def lower(frame: Frame, node: Node) -> None:
    comments = frame.comments.before(node)
    if comments and not comments[-1].trailing and _moves_to_kernel(frame, node):
        comments.pop()  # It goes with the declaration.
    frame.emit(*comments)
    if frame.instance:
        frame.instance.statement(node, partial(_by_kind, frame, node))
    else:
        _by_kind(frame, node)


def _moves_to_kernel(frame: Frame, node: Node) -> bool:
    return not frame.is_kernel and node.kind is Kind.DECL_STMT and node.children[0].has(Kind.CUDASHARED_ATTR)


def _by_kind(frame: Frame, node: Node) -> None:
    match node.kind:
        case Kind.COMPOUND_STMT:
            frame.emit(ir.Block(body(frame, node), span=frame.span(node)))
        case Kind.IF_STMT:
            _if(frame, node)
        case Kind.SWITCH_STMT:
            _switch(frame, node)
        case kind if kind in syntax.LOOPS:
            loops.lower(frame, node)
        case Kind.LABEL_STMT:
            frame.scopes[-1].labels.discard(node.name)
            if node.name in frame.jumped_to:
                frame.emit(ir.Label(node.name, span=frame.span(node)))
            lower(frame, node.children[-1])
        case Kind.UNEXPOSED_STMT if len(node.children) == 1:
            _attributed(frame, node, node.children[0])
        case _:
            with frame.capture() as made:
                simple(frame, node)
            comments = frame.comments.after(node)
            trailing = [comment for comment in comments if comment.trailing and made]
            frame.emit(*(comment for comment in comments if made and not trailing), *made, *trailing)


def _attributed(frame: Frame, node: Node, inner: Node) -> None:
    """A statement with attributes, such as a loop's pragma or `[[fallthrough]]`."""
    if inner.kind in syntax.LOOPS:
        loops.lower(frame, inner, loops.unroll(frame, node))
    elif inner.kind is Kind.NULL_STMT and "fallthrough" in frame.module.unit.text(node.cursor):
        frame.emit(ir.Comment("falls through"))
    else:
        lower(frame, inner)


def simple(frame: Frame, node: Node) -> None:
    """A statement that holds no others."""
    span = frame.span(node)
    match node.kind:
        case _ if node.is_expression:
            sequencing.perform(frame, partial(expressions.perform, frame, node))
        case Kind.DECL_STMT:
            for declaration in node.children:
                variables.declare(frame, declaration)
        case Kind.VAR_DECL:
            variables.declare(frame, node)
        case Kind.RETURN_STMT:
            return_value(frame, node.operands[0] if node.operands else None, span)
        case Kind.BREAK_STMT:
            _leave(frame, ir.Break)
            frame.emit(ir.Break(span=span))
        case Kind.CONTINUE_STMT:
            label = _leave(frame, ir.Continue).next_label
            frame.jumped_to.add(label)
            frame.emit(ir.Goto(label, span=span) if label else ir.Continue(span=span))
        case Kind.GOTO_STMT:
            jumps.goto(frame, node)
        case Kind.ASM_STMT:
            assembly.lower(frame, node)
        case Kind.CASE_STMT | Kind.DEFAULT_STMT:
            Unsupported.JUMP.refuse(span, "this `case` jumps into a nested block")
        case kind if kind is not Kind.NULL_STMT:
            Unsupported.CONSTRUCT.refuse(span, "this kind of statement is not supported")


def _leave(frame: Frame, exit_: type) -> Scope:
    for left in reversed(frame.scopes):
        sequencing.clean_up(frame, left.cleanups)
        if exit_ in left.exits:
            break
    return left


def return_value(frame: Frame, node: Node | None, span: Span) -> None:
    assert frame.function
    result: ir.Expr | None = None
    if node and tail_calls.is_tail_call(frame, node):
        tail_calls.lower(frame, node)
        return
    if node and frame.returns == ir.VOID:
        simple(frame, node)
    elif frame.elided:
        result = frame.bindings[frame.elided]
    elif node:
        result = sequencing.full(frame, partial(initialisers.argument, frame, node, frame.function.result))
    if result and any(entered.cleanups for entered in frame.scopes) and not places.is_constant(result):
        result = frame.temporary("result", result)
    _leave(frame, ir.Return)
    frame.emit(ir.Return(result, span=span))


def return_call(frame: Frame, call: ir.Expr, *, by_reference: bool) -> None:
    """In a function of ours that only passes a call on."""
    if call.type == ir.VOID:
        sequencing.discard(frame, call)
        frame.emit(ir.Return())
    else:
        frame.emit(ir.Return(places.address(frame, call) if by_reference else call))


def test(frame: Frame, parts: syntax.Control) -> ir.Expr:
    """The condition of a statement, after any variable that it declares."""
    if parts.variable:
        variables.declare(frame, parts.variable)
    assert parts.condition
    return sequencing.full(frame, partial(expressions.value, frame, parts.condition))


@contextmanager
def heading(frame: Frame, parts: syntax.Control) -> Iterator[None]:
    """The scope of what an `if` or `switch` declares in its parentheses."""
    with scope(frame) as statements:
        for init in parts.init:
            simple(frame, init)
        yield
    frame.emit(*(enclosed(statements) if parts.init or parts.variable else statements))


def _if(frame: Frame, node: Node) -> None:
    parts = syntax.control(node)
    assert parts.condition
    with heading(frame, parts):
        if syntax.is_constexpr_if(node):
            if parts.variable:
                variables.declare(frame, parts.variable)
            taken = parts.body if constants.evaluated(frame, parts.condition).value else parts.otherwise
            _only(frame, parts, taken)
            return
        condition = conversions.convert(frame, test(frame, parts), ir.BOOL)
        truth = dead_branches.known_truth(frame, condition)
        is_decided = truth is not None and not dead_branches.stays_whole(frame, node, condition)
        is_closed = frame.instance and frame.instance.is_closed(node)
        if is_decided and (is_closed or not dead_branches.can_be_entered((parts.body, parts.otherwise))):
            _only(frame, parts, parts.body if truth else parts.otherwise)
            return
        then = body(frame, parts.body)
        otherwise = body(frame, parts.otherwise) if parts.otherwise else ()
        frame.emit(ir.If(condition, then, _chained(otherwise), span=frame.span(node)))


def _only(frame: Frame, parts: syntax.Control, taken: Node | None) -> None:
    for branch in filter(None, (parts.body, parts.otherwise)):
        if branch is taken:
            frame.emit(*enclosed(body(frame, branch)))
        else:
            frame.comments.skip(branch)


def _chained(otherwise: ir.Body) -> ir.Body:
    """Comments before `else if` move into its branch, so that it can stay an `else if`."""
    *comments, last = otherwise or (None,)
    if comments and isinstance(last, ir.If) and all(isinstance(comment, ir.Comment) for comment in comments):
        return (ir.If(last.condition, (*otherwise[:-1], *last.then), last.otherwise, span=last.span),)
    return otherwise


def _switch(frame: Frame, node: Node) -> None:
    parts = syntax.control(node)
    with heading(frame, parts):
        value = test(frame, parts)
        value = build.convert(value, build.promoted(value.type))
        children = parts.body.children if parts.body.kind is Kind.COMPOUND_STMT else [parts.body]
        children = list(map(_without_likelihood, children))
        starts: list[tuple[int, ir.Expr | None]] = []
        labels = {label for child in children for label in jumps.labels_of(child)}
        live = dead_branches.live_cases(frame, value, children)
        with scope(frame, Scope(labels=labels, exits=(ir.Break,))) as flat:
            for child in children:
                if live is not None and child not in live:
                    frame.comments.skip(child)
                    continue
                while child.kind in dead_branches.CASES:
                    comments = frame.comments.before(child)
                    starts.append((len(flat), _case_label(frame, child, value.type)))
                    frame.emit(*(comment for comment in comments if comment is not BLANK_LINE))
                    child = child.children[-1]
                lower(frame, child)
            frame.emit(*frame.comments.before_end(parts.body))
        # A variable with no initialiser may be used by later cases, so it goes where all of them see it.
        frame.emit(*filter(_only_declares, flat))
        cases = []
        for (start, label), (end, _) in zip(starts, [*starts[1:], (len(flat), None)], strict=False):
            own = tidied([statement for statement in flat[start:end] if not _only_declares(statement)])
            targeted = any(isinstance(statement, ir.Label) for statement in own)
            cases.append(ir.Case(label, own if targeted else enclosed(own)))
        plain = None if live is None else dead_branches.without_switch(cases)
        frame.emit(*((ir.Switch(value, tuple(cases), span=frame.span(node)),) if plain is None else plain))


def _without_likelihood(node: Node) -> Node:
    """The label in `[[likely]] case 1:`."""
    inner = node.children[0] if node.kind is Kind.UNEXPOSED_STMT and len(node.children) == 1 else node
    return inner if inner.kind in dead_branches.CASES else node


def _only_declares(statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.DeclareConstant) or (isinstance(statement, ir.Declare) and not statement.init)


def _case_label(frame: Frame, case: Node, type_: ir.Type) -> ir.Expr | None:
    """None stands for `default`."""
    if case.kind is Kind.DEFAULT_STMT:
        return None
    if len(case.children) > 2:
        message = "nvcc 13 takes only the first value of a `case` range in device code"
        Unsupported.CASE_RANGE.refuse(frame.span(case), message)
    return build.convert(constants.required(frame, case.children[0]), type_)


def statement_expression(frame: Frame, node: Node) -> ir.Expr:
    """GNU's `({ ...; value; })`."""
    *first, last = node.children[0].children or [node.children[0]]
    type_ = frame.types.of_parameter(node.type, frame.span(node))
    result = places.NOTHING if type_ == ir.VOID else frame.storage("result", type_, frame.span(node))
    with scope(frame) as statements:
        for child in first:
            lower(frame, child)
        if type_ == ir.VOID:
            lower(frame, last)
        else:
            places.store(frame, result, sequencing.full(frame, partial(initialisers.argument, frame, last, node.type)))
    frame.emit(*enclosed(tidied(statements)))
    return result
