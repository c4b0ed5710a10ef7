"""In an instance of a template, an `if` or `switch` on constants keeps only the branch that it takes.

Code from before C++17 chooses its variants so, and most of such a kernel is dead in any one instance.
A short `if` that only computes stays whole, so that the port keeps the choice and its instances can share a text.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from transpile import ir
from transpile.frontends.cuda.clang.tree import Kind, Node, TypeKind
from transpile.frontends.cuda.lowering.frame import Frame
from transpile.frontends.cuda.lowering.interpreter import known_value
from transpile.ir.constants import converted, value_of
from transpile.ir.places import has_effects

CASES = (Kind.CASE_STMT, Kind.DEFAULT_STMT)
_SHORT_IN_LINES, _SHORT_IN_NODES = 12, 200
_MATH = re.compile(r"(f?(abs|min|max)|fma|r?sqrt|exp|log|tanh)f?")
_PLAIN_STATEMENTS = (Kind.IF_STMT, Kind.COMPOUND_STMT, Kind.DECL_STMT, Kind.FOR_STMT, Kind.NULL_STMT)
_REFERENCES = (Kind.TYPE_REF, Kind.NAMESPACE_REF)
_VARYING = ir.Local | ir.ThreadIndex | ir.Builtin


def known_truth(frame: Frame, condition: ir.Expr) -> bool | None:
    """Of a condition that need not be evaluated."""
    return _truth(frame, condition) if _is_specialized(frame) else None


def stays_whole(frame: Frame, statement: Node, condition: ir.Expr) -> bool:
    """Whether an `if` tests a named constant, and no pass would treat the function otherwise for its dead branch."""
    function = frame.function
    if not function or function.is_ours or not ir.contains(ir.Constant, condition) or ir.contains(ir.Call, condition):
        return False
    file, start, end = function.tree.unit.extent(statement.cursor)
    if file.line_of(end) - file.line_of(start) > _SHORT_IN_LINES:
        return False
    # Under another branch, a barrier must be seen to be certain, or gone, to pair with that of the other arm.
    if len(frame.scopes) > 2 and "__syncthreads" in file.text(start, end):
        return False
    return _only_computes(function, statement, in_callee=False)


def _only_computes(function: Node, code: Node, *, in_callee: bool) -> bool:
    nodes = list(islice(code.walk(), _SHORT_IN_NODES + 1))
    return len(nodes) <= _SHORT_IN_NODES and all(_is_plain(function, node, in_callee=in_callee) for node in nodes)


def _is_plain(function: Node, node: Node, *, in_callee: bool) -> bool:
    if node.kind is Kind.CALL_EXPR:
        if node.name == "__syncthreads":
            return not in_callee and not _is_first_after_return(function, node)
        if not (callee := node.referenced) or callee.is_ours:
            return bool(callee and _MATH.fullmatch(node.name))
        body = callee.body if callee.kind is Kind.FUNCTION_DECL and not (callee.template or in_callee) else None
        return body is not None and _only_computes(function, body, in_callee=True)
    if node.kind is Kind.RETURN_STMT:
        return in_callee
    if node.kind is Kind.VAR_DECL or (node.kind is Kind.BINARY_OPERATOR and node.operator == "="):
        return node.type.plain.kind is not TypeKind.POINTER and not node.type.is_array and not node.type.is_reference
    if node.is_expression and node.type.plain.kind is TypeKind.DOUBLE:
        return "double" in function.printed()
    return node.kind in _PLAIN_STATEMENTS or node.is_expression or node.kind in _REFERENCES


def _is_first_after_return(function: Node, barrier: Node) -> bool:
    """Threads that return would then be masked for this barrier's sake alone."""
    file, start, _ = function.tree.unit.extent(function.cursor)
    _, returns, since = file.text(start, function.tree.unit.extent(barrier.cursor).start).rpartition("return")
    return bool(returns) and barrier.name not in since


def live_cases(frame: Frame, value: ir.Expr, children: list[Node]) -> list[Node] | None:
    """The statements of a `switch` that its value runs, if it is known, from the first that has a label."""
    known = _value(frame, value) if _is_specialized(frame) else None
    bodies = [_labels(child)[1] for child in children]
    is_plain = all(body.kind is not Kind.DECL_STMT for body in bodies) and not can_be_entered(bodies)
    if known is None or not is_plain or any(len(case.children) > 2 for each in children for case in _labels(each)[0]):
        return None
    starts = {
        None if case.kind is Kind.DEFAULT_STMT else converted(case.children[0].evaluate() or 0, value.type): position
        for position, child in enumerate(children)
        for case in _labels(child)[0]
    }
    start = starts.get(known, starts.get(None, len(children)))
    ends = (position + 1 for position in range(start, len(children)) if _ends_case(bodies[position]))
    return children[start : next(ends, None)]


def _labels(statement: Node) -> tuple[list[Node], Node]:
    """Its `case` and `default` labels, and what they mark."""
    labels = []
    while statement.kind in CASES:
        labels.append(statement)
        statement = statement.children[-1]
    return labels, statement


def _ends_case(statement: Node) -> bool:
    if statement.kind is Kind.COMPOUND_STMT:
        return any(map(_ends_case, statement.children))
    return statement.kind in (Kind.BREAK_STMT, Kind.RETURN_STMT, Kind.CONTINUE_STMT)


def without_switch(cases: Sequence[ir.Case]) -> ir.Body | None:
    """The statements of cases that all run, unless a `break` leaves them early."""
    body = _without_last_break(tuple(statement for case in cases for statement in case.body))
    return None if ir.contains(ir.Break, *body) else body


def _without_last_break(body: ir.Body) -> ir.Body:
    match body:
        case (*before, ir.Break()):
            return tuple(before)
        case (*before, ir.Block(inner) as last):
            return *before, replace(last, body=_without_last_break(inner))
        case (*before, ir.Comment() as last):
            return *_without_last_break(tuple(before)), *([] if last.trailing or not last.text else [last])
    return body


def _is_specialized(frame: Frame) -> bool:
    return frame.is_level or (frame.function is not None and _is_instance(frame.function))


def _is_instance(function: Node) -> bool:
    return function.template is not None or (function.kind is Kind.CXX_METHOD and _is_in_instance(function.parent))


def _is_in_instance(class_: Node) -> bool:
    """As a lambda may be."""
    return class_.is_local and _is_instance(class_.parent)


def _truth(frame: Frame, condition: ir.Expr) -> bool | None:
    match condition:
        case ir.Binary(ir.Op.LOGICAL_AND | ir.Op.LOGICAL_OR as op, left, right):
            deciding, first = op is ir.Op.LOGICAL_OR, _truth(frame, left)
            if first is not None:
                return first if first is deciding else _truth(frame, right)
            return deciding if _truth(frame, right) is deciding and _only_reads_locals(left) else None
        case ir.Unary(ir.UnaryOp.NOT, operand):
            return None if (truth := _truth(frame, operand)) is None else not truth
    return None if (value := _value(frame, condition)) is None else bool(value)


def _value(frame: Frame, expr: ir.Expr) -> int | float | None:
    """Also of calls on constants, as of a `constexpr` function."""
    if (value := value_of(expr)) is not None or not ir.contains(ir.Call, expr) or ir.contains(_VARYING, expr):
        return value
    return None if (known := known_value(frame.module, expr)) is None else value_of(known)


def _only_reads_locals(value: ir.Expr) -> bool:
    return not has_effects(value) and not any(isinstance(node, ir.Deref | ir.Index) for node in ir.walk(value))


def can_be_entered(statements: Iterable[Node | None], *, by_case: bool = True) -> bool:
    """Whether a jump from outside may lead into these."""
    for statement in statements:
        if statement is None or statement.is_expression or statement.kind is Kind.DECL_STMT:
            continue
        if statement.kind is Kind.LABEL_STMT or (by_case and statement.kind in CASES):
            return True
        if can_be_entered(statement.children, by_case=by_case and statement.kind is not Kind.SWITCH_STMT):
            return True
    return False


def ends_in_return(statements: Sequence[ir.Stmt]) -> bool:
    last = next((each for each in reversed(statements) if not isinstance(each, ir.Comment)), None)
    return ends_in_return(last.body) if isinstance(last, ir.Block) else isinstance(last, ir.Return)
