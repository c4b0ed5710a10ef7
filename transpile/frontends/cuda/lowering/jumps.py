"""`goto`. The IR jumps only forward, so the statements that jump back to a label become a loop."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from transpile import ir
from transpile.frontends.cuda.clang.tree import Kind, Node
from transpile.frontends.cuda.lowering import sequencing, statements, syntax
from transpile.frontends.cuda.lowering.frame import Frame, Scope
from transpile.frontends.cuda.lowering.refusals import Unsupported
from transpile.ir import build


def labels_of(node: Node) -> Iterator[str]:
    while node.kind in (Kind.LABEL_STMT, Kind.CASE_STMT, Kind.DEFAULT_STMT):
        if node.kind is Kind.LABEL_STMT:
            yield node.name
        node = node.children[-1]


def goto(frame: Frame, node: Node) -> None:
    label, span, leaves_loop = node.children[0].name, frame.span(node), False
    for left in reversed(frame.scopes):
        if label == left.repeats_from and not leaves_loop:
            frame.emit(ir.Continue(span=span))
            return
        if label == left.repeats_from or label in left.labels:
            frame.jumped_to.add(target := left.next_label if label == left.repeats_from else label)
            frame.emit(ir.Goto(target, span=span))
            return
        leaves_loop |= ir.Continue in left.exits
        sequencing.clean_up(frame, left.cleanups)
    Unsupported.JUMP.refuse(span, f"`goto {label}` jumps into a block, or back across a `break`, `continue` or label")


def loop_length(frame: Frame, following: Sequence[Node]) -> int:
    """How many of a block's statements, from a label on, make its loop. It is 0 if there is none that can be written.

    The loop takes no more than it must, since threads that leave it in different turns meet again only after it.
    """
    length, labels = 0, {following[0].name}
    for position, statement in enumerate(following):
        if any(node.kind is Kind.GOTO_STMT and node.children[0].name in labels for node in statement.walk()):
            length = position + 1
            labels.update(label for each in following[:length] for label in labels_of(each))
    is_entered = not frame.jumped_to.isdisjoint(labels - {following[0].name})
    return 0 if is_entered or any(map(_escapes, following[:length])) else length


def _escapes(node: Node, exits: tuple[Kind, ...] = (Kind.BREAK_STMT, Kind.CONTINUE_STMT)) -> bool:
    """Whether it holds a `break` or `continue` that belongs to a statement around it."""
    inner = (Kind.CONTINUE_STMT,) if node.kind is Kind.SWITCH_STMT else exits
    return node.kind in exits or (node.kind not in syntax.LOOPS and any(_escapes(n, inner) for n in node.children))


def lower_loop(frame: Frame, nodes: Sequence[Node], *, is_last: bool) -> None:
    """Unless it `is_last` in its block, what it declares is still needed after it."""
    label, *rest = nodes
    span, again = frame.span(label), f"{label.name}_again"
    frame.emit(*frame.comments.before(label))
    frame.scopes[-1].labels -= {each for node in nodes for each in labels_of(node)}
    if label.name in frame.jumped_to:
        frame.emit(ir.Label(label.name, span=span))
    around, own = Scope(exits=(ir.Continue,), next_label=again, repeats_from=label.name), Scope()
    with statements.scope(frame, around), statements.scope(frame, own) as turn:
        statements.in_turn(frame, [label.children[-1], *rest], braced=True)
    if not is_last:
        if own.cleanups or any(map(_initialises_array, turn)):
            Unsupported.JUMP.refuse(span, "a jump back to here passes an object that is still needed afterwards")
        turn[:] = _without_declarations(frame, turn)
    match turn:
        case [*_, ir.If(condition, (ir.Continue(),), ()) as test]:
            turn[-1] = replace(test, condition=build.logical_not(condition), then=(ir.Break(span=span),))
        case [*_, ir.Continue()]:
            turn.pop()
        case _:
            turn.append(ir.Break(span=span))
    body = statements.tidied(turn)
    if again in frame.jumped_to:
        body = (*statements.enclosed(body), ir.Label(again, span=span))
    frame.emit(ir.While(ir.Number(1, ir.BOOL), body, span=span))


def _initialises_array(statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.Declare) and bool(statement.init) and isinstance(statement.variable.type, ir.Array)


def _without_declarations(frame: Frame, turn: Sequence[ir.Stmt]) -> list[ir.Stmt]:
    """They are emitted ahead of the loop."""
    kept: list[ir.Stmt] = []
    for statement in turn:
        if isinstance(statement, ir.Declare):
            frame.emit(ir.Declare(replace(statement.variable, const=False), span=statement.span))
            kept += [build.assign(build.local(statement.variable), statement.init)] if statement.init else []
        elif isinstance(statement, ir.DeclareConstant):
            frame.emit(statement)
        else:
            kept.append(statement)
    return kept
