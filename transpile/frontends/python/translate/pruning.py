"""Which branches Numba drops before it infers types. One that it keeps widens types even if it never runs.

Numba looks only at how the tested value was made: it must be a constant, or one operator between two constants, or
compare an argument of a telling type with None. It looks twice. Early on, it sees through the names that are assigned
once. Later it sees through any name that one assignment reaches, but no longer through what it drops then.
"""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any

import libcst as cst

from transpile.core.diagnostics import Diagnostic
from transpile.frontends.python.script import evaluation, syntax
from transpile.frontends.python.script.evaluation import KEYWORDS, literal_value, spelling
from transpile.frontends.python.script.objects import Jit, Symbol
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import (
    COMPUTED,
    NONE,
    Definition,
    Items,
    Made,
    Scalar,
    Unusable,
    Value,
    View,
)

# Numba reads bytecode, so it sees what the running Python's compiler has made of the source.
REPEATS_LOOP_TESTS = _FOLDS_UNPACKED_TUPLES = sys.version_info < (3, 14)
_LONGEST_SWAP = 3
"""Python builds no tuple for `a, b, c = x, y, z`."""


def applies(frame: Frame) -> bool:
    """Elsewhere, any branch on a known value is dropped."""
    return frame.dialect.retypes_names and not frame.jit.is_support


def constant(value: Any) -> Definition:
    try:
        hash(value)
    except TypeError:
        return Definition(Made.NOT_NONE)
    return Definition(Made.CONSTANT, value.value if isinstance(value, Enum) else value)


def definition_of(frame: Frame, node: cst.BaseExpression) -> Definition:
    if (number := literal_value(node)) is not None:
        return constant(number)
    match node:
        case cst.Name(name):
            return _of_name(frame, name)
        case cst.SimpleString() | cst.ConcatenatedString():
            return constant(syntax.literal(node))
        case cst.BinaryOperation():
            return _of_operation(frame, spelling(node.operator), node.left, node.right)
        case cst.Comparison(comparisons=[step]):
            return comparison(frame, node.left, step)
        case cst.Attribute(attr=cst.Name("ndim")) if isinstance(view := _argument(frame, node.value), View):
            return _of_size(frame, node.value, view.type.rank)
        case cst.Call(cst.Name("len"), [arg]) if isinstance(items := _argument(frame, arg.value), Items):
            is_builtin = definition_of(frame, node.func).value == Symbol("builtins.len")
            return _of_size(frame, arg.value, len(items.items)) if is_builtin else COMPUTED
        case cst.Call():
            return frame.pruning.results.get(node, COMPUTED)
        case cst.IfExp():
            return _of_choice(frame, node.test, node.body, node.orelse)
        case cst.BooleanOperation():
            arms = (node.right, node.left) if isinstance(node.operator, cst.And) else (node.left, node.right)
            return _of_choice(frame, node.left, *arms)
    return COMPUTED


def _of_name(frame: Frame, name: str) -> Definition:
    if name in KEYWORDS:
        return constant(KEYWORDS[name])
    if (value := frame.names.get(name)) is None:
        found = None if name in frame.assignments else frame.function.scope.find(name, frame.span)
        return constant(found.value) if found else COMPUTED
    own = COMPUTED if isinstance(value, Unusable) else value.definition
    return frame.pruning.sole.get(name, own) if frame.assignments[name] == 1 else replace(own, late=True)


def _argument(frame: Frame, node: cst.BaseExpression) -> Value | Unusable | None:
    is_argument = isinstance(node, cst.Name) and _of_name(frame, node.value).made is Made.ARGUMENT
    return frame.names.get(syntax.dotted(node)) if is_argument else None


def _of_size(frame: Frame, argument: cst.BaseExpression, size: int) -> Definition:
    """Numba makes a constant of an argument's rank or length only before its first look."""
    return Definition(Made.CONSTANT, size, sure=not definition_of(frame, argument).late)


def _of_choice(
    frame: Frame, test: cst.BaseExpression, then: cst.BaseExpression, otherwise: cst.BaseExpression
) -> Definition:
    before = frame.pruning.late_drops
    if (truth := outcome(frame, test)) is None:
        return COMPUTED
    chosen = definition_of(frame, then if truth else otherwise)
    return replace(chosen, late=True, sure=chosen.sure and frame.pruning.late_drops == before)


def comparison(frame: Frame, left: cst.BaseExpression, step: cst.ComparisonTarget) -> Definition:
    return _of_operation(frame, spelling(step.operator), left, step.comparator)


def _of_operation(frame: Frame, op: str, left: cst.BaseExpression, right: cst.BaseExpression) -> Definition:
    operands = []
    for node in (left, right):
        found = COMPUTED if _is_operation(node) else definition_of(frame, node)
        if found.made not in (Made.CONSTANT, Made.NONE, Made.NOT_NONE) or op.endswith("in"):
            return COMPUTED
        operands.append(found)
    first, second = operands
    is_none = [found.made is not Made.NOT_NONE and found.value is None for found in operands]
    result = Definition(Made.OPERATION, None, first.late or second.late, first.sure and second.sure)
    if any(is_none) and op in ("is", "==", "is not", "!="):
        return replace(result, value=all(is_none) == (op in ("is", "==")))
    if first.made is second.made is Made.CONSTANT:
        with contextlib.suppress(*evaluation.FAILURES):
            return replace(result, value=bool(evaluation.combine(op, first.value, second.value)))
    return COMPUTED


def _is_operation(node: cst.BaseExpression) -> bool:
    return isinstance(node, cst.BinaryOperation) and literal_value(node) is None


def decide(frame: Frame, node: cst.CSTNode, tested: Definition) -> bool | None:
    """The way that a branch goes, if the other way is dropped."""
    if tested.made not in (Made.CONSTANT, Made.OPERATION):
        return None
    if not tested.sure:
        message = "the types of this function may depend on whether Numba takes this condition for a constant"
        hint = "test the global or argument itself, or give each name one type on both branches"
        frame.pruning.doubts.append(Diagnostic("E0615", frame.span, message, hint))
        return None
    frame.pruning.late_drops += tested.late
    frame.pruning.choices.append((node, bool(tested.value)))
    return bool(tested.value)


def outcome(frame: Frame, test: cst.BaseExpression) -> bool | None:
    """As `decide`, for a whole condition, each operand of whose `and` and `or` is a branch of its own."""
    match test:
        case cst.UnaryOperation(cst.Not()):
            inner = outcome(frame, test.expression)
            return None if inner is None else not inner
        case cst.BooleanOperation():
            return _connected(isinstance(test.operator, cst.And), (outcome(frame, n) for n in (test.left, test.right)))
        case cst.Comparison():
            lefts = (test.left, *(step.comparator for step in test.comparisons))
            steps = zip(lefts, test.comparisons, strict=False)
            return _connected(True, (decide(frame, step, comparison(frame, left, step)) for left, step in steps))
    return decide(frame, test, definition_of(frame, test))


def _connected(both: bool, operands: Iterator[bool | None]) -> bool | None:
    result: bool | None = both
    for truth in operands:
        if truth is None:
            result = None
        elif truth != both:
            return truth
    return result


def assigned(frame: Frame, targets: Sequence[cst.BaseExpression], node: cst.BaseExpression) -> dict[str, Definition]:
    """The definitions that an assignment is about to give. What is taken out of a tuple has none."""
    pairs = [(target, node) for target in targets]
    if len(targets) == 1 and isinstance(target := targets[0], cst.Tuple | cst.List) and isinstance(node, cst.Tuple):
        items = [element.value for element in node.elements if isinstance(element, cst.Element)]
        is_folded = _FOLDS_UNPACKED_TUPLES and all(map(_is_literal, items))
        if len(items) == len(node.elements) == len(target.elements) <= _LONGEST_SWAP and not is_folded:
            pairs = list(zip((element.value for element in target.elements), items, strict=True))
    return {target.value: definition_of(frame, item) for target, item in pairs if isinstance(target, cst.Name)}


def _is_literal(node: cst.BaseExpression) -> bool:
    if isinstance(node, cst.Tuple):
        return all(_is_literal(element.value) for element in node.elements)
    return literal_value(node) is not None or isinstance(node, cst.SimpleString) or syntax.dotted(node) == "None"


def define(frame: Frame, name: str, definition: Definition) -> None:
    value = frame.names[name]
    if not isinstance(value, Unusable) and value.definition != definition:
        frame.names[name] = replace(value, definition=definition)
    if frame.assignments[name] == 1 and not definition.late:
        frame.pruning.sole[name] = definition


def passed(value: Value, callee: Jit) -> Definition:
    """What a function sees of an argument."""
    if callee.is_support:
        return COMPUTED
    literal = literal_of(value) if callee.is_inlined or not callee.signatures else None
    if callee.is_inlined:
        return replace(value.definition, late=True, literal=literal)
    if value == NONE:
        return Definition(Made.NONE)
    is_literal = isinstance(value, Scalar) and isinstance(value.constant, int) and not value.is_numpy
    is_literal |= value.definition.made is Made.NOT_NONE and not isinstance(value, View | Items)
    return Definition(Made.NOT_NONE if is_literal and not callee.signatures else Made.ARGUMENT, literal=literal)


def literal_of(value: Value) -> int | tuple[int, ...] | None:
    if value.definition.literal is not None:
        return value.definition.literal
    parts = [item.constant if isinstance(item, Scalar) else None for item in getattr(value, "items", (value,))]
    whole = [part for part in parts if isinstance(part, int)]
    if not whole or len(whole) < len(parts):
        return None
    return tuple(whole) if isinstance(value, Items) else whole[0]


@contextlib.contextmanager
def compound(frame: Frame, node: cst.If | cst.While) -> Iterator[None]:
    """Where a branch is dropped late, the names that it assigns have already been merged with the other paths'."""
    before = frame.pruning.late_drops
    yield
    if frame.pruning.late_drops == before:
        return
    names = syntax.assigned_names([node])
    # We call a drop late whenever it may be. It surely is if the statement assigns a name that it tests.
    surely = not syntax.has_jump(node) and not syntax.names_in(node.test).isdisjoint(names)
    for name in names:
        if (value := frame.names.get(name)) and not isinstance(value, Unusable):
            frame.names[name] = replace(value, definition=COMPUTED if surely else replace(value.definition, sure=False))
