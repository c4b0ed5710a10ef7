"""Assignment to names, elements and fields."""

from collections.abc import Callable, Sequence
from functools import partial

import libcst as cst

from transpile import ir
from transpile.frontends.python.translate import arrays, expressions, joins, members, parts
from transpile.frontends.python.translate.frame import Frame, is_simple, reads_memory
from transpile.frontends.python.translate.values import Items, RecordAt, Value, View

Pair = tuple[cst.BaseExpression, Value]


def assign_all(frame: Frame, pairs: Sequence[Pair], alias: Callable[[str, Value], bool] | None = None) -> None:
    """Assign in order, each target getting the value as it was before any of them changed.

    A name for which `alias` holds stands for the value itself, with no variable of its own.
    """
    if len(pairs) > 1:
        shared = parts.hold(frame, pairs[0][1], lambda expr: not is_simple(expr))
        pairs = [(target, shared) for target, _ in pairs]
    names: set[str] = set()
    stored = False

    def changes(expr: ir.Expr) -> bool:
        return (stored and reads_memory(expr)) or (bool(names) and joins.mentions(frame, expr, names))

    held: list[Pair] = []
    for target, value in [flat for pair in pairs for flat in _flatten(frame, *pair)]:
        held.append((target, parts.hold(frame, value, changes)))
        if isinstance(target, cst.Name):
            names.add(target.value)
        else:
            stored = True
    values = [value for _, value in held]
    for target, _ in held:
        if isinstance(target, cst.Name) and alias and alias(target.value, values[0]):
            frame.names[target.value] = frame.dialect.assigned(frame, target.value, values.pop(0))
            continue
        with frame.at(target):
            found = expressions.after(frame, values, partial(_operand_tuple, frame, target))
            assert isinstance(found, Items)
            write(frame, target, found.items, values.pop(0))


def _flatten(frame: Frame, target: cst.BaseExpression, value: Value) -> list[Pair]:
    if not isinstance(target, cst.Tuple | cst.List):
        return [(target, value)]
    if any(isinstance(element, cst.StarredElement) for element in target.elements):
        frame.unsupported("a starred target", "name each item")
    items = expressions.unpacked(frame, value, len(target.elements))
    return [
        flat
        for element, item in zip(target.elements, items, strict=True)
        for flat in _flatten(frame, element.value, item)
    ]


def operands(frame: Frame, target: cst.BaseExpression) -> list[Value]:
    if isinstance(target, cst.Subscript):
        return expressions.subscript_operands(frame, target)
    return [expressions.evaluate(frame, target.value)] if isinstance(target, cst.Attribute) else []


def _operand_tuple(frame: Frame, target: cst.BaseExpression) -> Value:
    return Items(tuple(operands(frame, target)))


def locate(frame: Frame, target: cst.BaseExpression, found: Sequence[Value]) -> Value:
    """The element, field or view that a target names, given its `operands`."""
    owner = found[0]
    if not isinstance(owner, RecordAt if isinstance(target, cst.Attribute) else View | RecordAt):
        frame.mistake(f"`{owner.type}` cannot be changed in place", "build a new value and assign it to a name")
    if isinstance(owner, View) and owner.read_only:
        frame.mistake("a global array is constant in a kernel", "pass the array as an argument")
    if isinstance(target, cst.Attribute):
        return members.attribute(frame, owner, target.attr.value)
    return members.subscript(frame, owner, found[1])


def write(frame: Frame, target: cst.BaseExpression, found: Sequence[Value], value: Value) -> None:
    if isinstance(target, cst.Name):
        joins.assign(frame, target.value, value)
    elif (
        isinstance(place := locate(frame, target, found), View)
        and isinstance(found[0], RecordAt)
        and isinstance(value, View)
    ):
        if value.type.rank != place.type.rank:
            frame.mistake(f"`{value.type}` cannot be stored in `{place.type}`", "copy the elements in a loop")
        frame.support("whole_arrays.copy", place, value)
    else:
        arrays.store(frame, place, value)
