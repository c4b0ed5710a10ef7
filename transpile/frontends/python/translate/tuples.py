"""Comparisons, which reach into tuples, and the indexing of tuples."""

from functools import reduce

import numpy as np

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.script.evaluation import FAILURES, combine
from transpile.frontends.python.script.objects import Found
from transpile.frontends.python.translate import arrays, constants, numbers, parts
from transpile.frontends.python.translate.frame import Frame, is_simple
from transpile.frontends.python.translate.values import NONE, Items, Maybe, Range, Scalar, Slice, Static, Value, View
from transpile.ir import build

_LONGEST_CHAIN = 4
"""A longer tuple of constants becomes a table."""


def compare(frame: Frame, op: str, left: Value, right: Value) -> Scalar:
    if op in ("not in", "is not"):
        inner = compare(frame, op.replace("not", "").strip(), left, right)
        negated = Scalar(build.logical_not(inner.expr), t.BOOL)
        return negated if inner.constant is None else numbers.literal(frame, not inner.constant, t.BOOL)
    if op == "in":
        return _contains(frame, parts.hold(frame, left, lambda expr: not is_simple(expr)), right)
    if op in ("is", "==", "!=") and isinstance(left, Maybe) and right == NONE:
        return Scalar(left.is_set if op == "!=" else build.logical_not(left.is_set), t.BOOL)
    if op in ("is", "==", "!=") and (NONE in (left, right) or (isinstance(left, Static) and isinstance(right, Static))):
        return numbers.literal(frame, (left == right) != (op == "!="), t.BOOL)
    if op == "is":
        if not (left.type == right.type == t.BOOL):
            frame.unsupported("`is` between values other than None and bools", "compare them with `==`")
        op = "=="
    if isinstance(left, Items) and isinstance(right, Items):
        return Scalar(_compare_items(frame, op, left.items, right.items), t.BOOL)
    first, second = numbers.scalar(frame, left), numbers.scalar(frame, right)
    result = frame.dialect.binary(frame, op, first, second)
    if first.constant is None or second.constant is None:
        return result
    return Scalar(result.expr, t.BOOL, combine(op, first.constant, second.constant))


def _compare_items(frame: Frame, op: str, left: tuple[Value, ...], right: tuple[Value, ...]) -> ir.Expr:
    if not left or not right:
        return ir.Number(combine(op, len(left), len(right)), ir.BOOL)
    here = compare(frame, op, left[0], right[0]).expr
    if len(left) == len(right) == 1:
        return here
    rest = _compare_items(frame, op, left[1:], right[1:])
    if op in ("==", "!="):
        return build.binary(ir.Op.LOGICAL_AND if op == "==" else ir.Op.LOGICAL_OR, here, rest)
    return ir.Select(compare(frame, "!=", left[0], right[0]).expr, here, rest, ir.BOOL)


def _contains(frame: Frame, item: Value, container: Value) -> Scalar:
    match container:
        case Items(items):
            tests = [compare(frame, "==", item, other).expr for other in items] or [ir.Number(0, ir.BOOL)]
            return Scalar(reduce(lambda a, b: build.binary(ir.Op.LOGICAL_OR, a, b), tests), t.BOOL)
        case View():
            return numbers.scalar(frame, frame.support("whole_arrays.contains", container, item))
        case Static(Range(start, stop, step)):
            return numbers.scalar(frame, frame.support("range_contains", start, stop, step, item))
    frame.mistake(f"`in` needs a tuple, a range or an array, not `{container.type}`")


def subscript(frame: Frame, owner: Items, index: Value) -> Value:
    try:
        if isinstance(index, Scalar) and isinstance(index.constant, int):
            return owner.items[index.constant]
        if isinstance(index, Static) and isinstance(bounds := index.value, Slice):
            given = (bounds.start, bounds.stop, bounds.step)
            known = [numbers.integer_constant(frame, bound, "a tuple's slice") if bound else None for bound in given]
            return Items(owner.items[slice(*known)])
    except FAILURES as error:
        frame.mistake(str(error), f"this tuple has {len(owner.items)} items")
    count = numbers.index_number(len(owner.items))
    position = arrays.position(frame, index, count)
    if frame.dialect.wraps_indices and not frame.jit.is_support:
        # Unlike an array's index, a tuple's is checked.
        position = frame.once(build.convert(position, ir.I64), "index")
        sides = build.binary(ir.Op.GE, position, numbers.index_number(0)), build.binary(ir.Op.LT, position, count)
        frame.dialect.stop_unless(frame, build.binary(ir.Op.LOGICAL_AND, *sides))
    return item_at(frame, owner, position)


def item_at(frame: Frame, owner: Items, position: ir.Expr) -> Value:
    """By a position known only at run time."""
    if len({item.type for item in owner.items}) != 1:
        hint = "convert the items to one type, or index it with constants"
        frame.mistake(f"only a tuple whose items have one type takes a run-time index, not `{owner.type}`", hint)
    type_ = owner.items[0].type
    known = [item.constant for item in owner.items if isinstance(item, Scalar) and item.constant is not None]
    if len(known) == len(owner.items) > _LONGEST_CHAIN and isinstance(type_, t.Number):
        first = (node for node in ir.walk(*parts.take_apart(frame, owner, owner.type)[:1]))
        name = next((node.name.rpartition("_")[0] for node in first if isinstance(node, ir.Constant)), "") or "table"
        table = constants.table(frame, name, Found(np.array(known, type_.numpy), frame.span))
        assert isinstance(table, View)
        return arrays.pick(frame, table, [position])
    position = frame.once(position, "index")
    *others, chosen = (parts.take_apart(frame, item, type_) for item in owner.items)
    for number, candidate in reversed(list(enumerate(others))):
        test = build.binary(ir.Op.EQ, position, ir.Number(number, ir.I32))
        chosen = [ir.Select(test, new, old, new.type) for new, old in zip(candidate, chosen, strict=True)]
    return parts.assemble(type_, iter(chosen))
