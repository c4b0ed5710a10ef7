"""Translates statements, with the comments round them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import libcst as cst

from transpile import ir
from transpile.core.diagnostics import Diagnostic, Refused
from transpile.frontends.python import types as t
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.evaluation import spelling
from transpile.frontends.python.translate import expressions, joins, loops, members, parts, pruning, stores
from transpile.frontends.python.translate.dialect import RETURNS
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import NONE, Scalar, Static, Unusable, Value


def suite(frame: Frame, body: cst.BaseSuite) -> None:
    if isinstance(body, cst.IndentedBlock):
        _comment(frame, body.header.comment)
    for line in body.body:
        if not frame.reachable:
            return
        for empty in getattr(line, "leading_lines", ()):
            frame.emit(ir.Comment(syntax.comment_text(empty.comment)))
        start = len(frame.code)
        for inner in syntax.simple_statements([line]):
            if frame.reachable:
                with frame.at(inner), _recovering(frame, inner):
                    _statement(frame, inner)
        if isinstance(line, cst.SimpleStatementLine):
            _comment(frame, line.trailing_whitespace.comment, trailing=len(frame.code) > start)
    for empty in getattr(body, "footer", ()):
        _comment(frame, empty.comment)


def _comment(frame: Frame, comment: cst.Comment | None, *, trailing: bool = False) -> None:
    if text := syntax.comment_text(comment):
        frame.emit(ir.Comment(text, trailing))


@contextmanager
def _recovering(frame: Frame, statement: syntax.Statement | None) -> Iterator[None]:
    """An error may come from a type that a later pass will know better, so it counts only in the last pass."""
    try:
        yield
    except Refused as error:
        frame.errors.append(error)
        frame.reachable = True
        for name in syntax.assigned_names([statement] if statement else []):
            frame.names[name] = Unusable(error.diagnostics[0])


def test(frame: Frame, node: cst.BaseExpression) -> Scalar:
    with _recovering(frame, None):
        return expressions.condition(frame, node)
    return Scalar(ir.Number(0, ir.BOOL), t.BOOL)


def _statement(frame: Frame, node: syntax.Statement) -> None:
    match node:
        case cst.Assign() | cst.AnnAssign():
            if node.value:
                _assign(frame, syntax.targets(node), node.value)
        case cst.AugAssign():
            _update(frame, node)
        case cst.Expr(cst.SimpleString() | cst.ConcatenatedString()) | cst.Pass() | cst.Global():
            pass
        case cst.Expr():
            expressions.evaluate(frame, node.value)
        case cst.If():
            with pruning.compound(frame, node):
                _if(frame, node)
        case cst.For():
            loops.for_loop(frame, node, suite)
        case cst.While():
            with pruning.compound(frame, node):
                loops.while_loop(frame, node, suite, test)
        case cst.Break() | cst.Continue():
            loops.jump(frame, node)
        case cst.Return():
            give_back(frame, expressions.evaluate(frame, node.value) if node.value else NONE)
            frame.pruning.returned.append(pruning.definition_of(frame, node.value or cst.Name("None")))
        case cst.Raise():
            frame.dialect.stop(frame, frame.function.file.code(node.exc) if node.exc else "")
            frame.reachable = False
        case cst.Assert():
            if not (holds := expressions.condition(frame, node.test)).constant:
                exception = f"AssertionError({frame.function.file.code(node.msg) if node.msg else ''})"
                condition = holds.expr if holds.constant is None else ir.Number(0, ir.BOOL)
                frame.dialect.stop_unless(frame, condition, exception)
                frame.reachable = holds.constant is None
        case cst.FunctionDef() if not node.decorators:
            frame.names[node.name.value] = Static(members.inner_function(frame, node))
        case _:
            frame.unsupported(f"`{frame.function.file.code(node).strip().splitlines()[0][:60]}`")


def _assign(frame: Frame, targets: Sequence[cst.BaseExpression], node: cst.BaseExpression) -> None:
    frame.target_name = targets[0].value if isinstance(targets[0], cst.Name) else ""
    try:
        value = expressions.evaluate(frame, node)
    finally:
        frame.target_name = ""
    definitions = pruning.assigned(frame, targets, node) if pruning.applies(frame) else {}
    stores.assign_all(frame, [(target, value) for target in targets])
    for name, definition in definitions.items():
        pruning.define(frame, name, definition)


def _update(frame: Frame, node: cst.AugAssign) -> None:
    """The target's own operands are evaluated once, and its old value is read before the right side runs."""
    target = node.target
    operands = stores.operands(frame, target)
    pending = [*operands, stores.locate(frame, target, operands) if operands else expressions.evaluate(frame, target)]
    right = expressions.after(frame, pending, partial(expressions.evaluate, frame, node.value))
    if isinstance(right, Scalar) and not frame.dialect.retypes_names:
        right = replace(right, constant=None)
    result = expressions.settle(frame, node, expressions.binary(frame, spelling(node.operator), pending[-1], right))
    stores.write(frame, target, pending[:-1], result)


def _if(frame: Frame, node: cst.If) -> None:
    def otherwise() -> None:
        if node.orelse:
            for empty in node.orelse.leading_lines:
                _comment(frame, empty.comment)
        if isinstance(node.orelse, cst.If):
            with frame.at(node.orelse):
                _if(frame, node.orelse)
        elif node.orelse:
            suite(frame, node.orelse.body)

    doubts = frame.pruning.doubts
    earlier = len(doubts)
    condition = test(frame, node.test)
    own_doubts = slice(earlier, len(doubts))
    if condition.constant is not None:
        suite(frame, node.body) if condition.constant else otherwise()
        return
    blocks, continuing = joins.translate_branches(frame, (partial(suite, frame, node.body), otherwise))
    if doubts[own_doubts] and not syntax.has_jump(node) and _agree(frame, [changed for _, changed in continuing]):
        del doubts[own_doubts]
    joins.join_branches(frame, continuing)
    frame.emit(ir.If(condition.expr, tuple(blocks[0]), tuple(blocks[1])))


def _agree(frame: Frame, branches: Sequence[Mapping[str, Value | Unusable]]) -> bool:
    """Whether each name has the same type after any of the branches."""
    for name in {name for changed in branches for name in changed}:
        values = (changed.get(name, frame.names.get(name)) for changed in branches)
        if len({value.type for value in values if value and not isinstance(value, Unusable)}) > 1:
            return False
    return True


def give_back(frame: Frame, value: Value) -> None:
    frame.reachable = False
    if frame.is_kernel and value != NONE:
        frame.mistake("a kernel cannot return a value", "store the result in an array that is passed in")
    before = frame.inference.types.get(RETURNS)
    type_ = frame.declared_result or joins.widen(frame, RETURNS, "the result", value.type)
    if isinstance(type_, Diagnostic):
        raise Refused(replace(type_, hint="end every path through the function with a `return` of the same kind"))
    frame.inference.changed |= before not in (None, type_)
    frame.emit(ir.Return(parts.pack(frame, value, type_)))
