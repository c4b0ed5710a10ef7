"""Evaluates expressions, from left to right as Python does."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import libcst as cst

from transpile import ir
from transpile.core.diagnostics import Diagnostic, Refused, refuse
from transpile.frontends.python import types as t
from transpile.frontends.python.script import syntax
from transpile.frontends.python.script.evaluation import KEYWORDS, literal_value, spelling
from transpile.frontends.python.script.objects import Found, Function, Symbol
from transpile.frontends.python.tidy.roles import Kind
from transpile.frontends.python.translate import arrays, constants, joins, members, numbers, parts, pruning, tuples
from transpile.frontends.python.translate.frame import Frame, is_simple
from transpile.frontends.python.translate.values import (
    COMPUTED,
    NONE,
    Definition,
    Items,
    Method,
    Scalar,
    Slice,
    Static,
    Unusable,
    Value,
    View,
)
from transpile.ir import build


def evaluate(frame: Frame, node: cst.BaseExpression) -> Value:
    with frame.at(node):
        value = _evaluate(frame, node)
        return settle(frame, node, value) if isinstance(node, cst.BinaryOperation | cst.Call) else value


def evaluate_iterable(frame: Frame, node: cst.BaseExpression) -> Value:
    """After `in`, Python compiles a list that is written out as a tuple."""
    return _items(frame, node) if isinstance(node, cst.List) else evaluate(frame, node)


def _items(frame: Frame, node: cst.Tuple | cst.List | cst.Set) -> Items:
    values = evaluate_all(frame, [element.value for element in node.elements])
    starred = [isinstance(element, cst.StarredElement) for element in node.elements]
    return Items(tuple(_spread(frame, values, starred)))


def settle(frame: Frame, node: cst.CSTNode, value: Value) -> Value:
    """Numba unifies all the types that a result has had while the types of a loop were still widening."""
    if isinstance(value, Scalar) and frame.dialect.retypes_names:
        type_ = joins.widen(frame, (node, frame.copy), "this", value.type)
        if isinstance(type_, t.Number) and type_ != value.type:
            return numbers.convert(frame, value, type_)
    return value


def after(frame: Frame, pending: list[Value], work: Callable[[], Value]) -> Value:
    """Evaluate something later than `pending`, whose reads of memory are moved ahead of any effects that it has."""
    start, effects = len(frame.code), frame.effects
    value = work()
    if frame.effects != effects:
        later = frame.code[start:]
        del frame.code[start:]
        pending[:] = [parts.hold(frame, earlier) for earlier in pending]
        frame.code.extend(later)
    return value


def evaluate_all(frame: Frame, nodes: Sequence[cst.BaseExpression]) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        value = after(frame, values, partial(evaluate, frame, node))
        values.append(value)
    return values


def _evaluate(frame: Frame, node: cst.BaseExpression) -> Value:
    if (number := literal_value(node)) is not None:
        return _literal(frame, node, number)
    match node:
        case cst.Name(name):
            return _name(frame, name)
        case cst.Attribute():
            return members.attribute(frame, evaluate(frame, node.value), node.attr.value)
        case cst.Subscript():
            return members.subscript(frame, *subscript_operands(frame, node))
        case cst.BinaryOperation():
            return binary(frame, spelling(node.operator), *evaluate_all(frame, (node.left, node.right)))
        case cst.UnaryOperation(cst.Not()) | cst.Comparison():
            return condition(frame, node)
        case cst.UnaryOperation():
            operand = numbers.scalar(frame, evaluate(frame, node.expression))
            return frame.dialect.unary(frame, spelling(node.operator), operand)
        case cst.BooleanOperation():
            return _either(frame, node) if frame.dialect.retypes_names else condition(frame, node)
        case cst.IfExp():
            arms = (partial(evaluate, frame, arm) for arm in (node.body, node.orelse))
            return _choose(frame, condition(frame, node.test), *arms)
        case cst.Tuple():
            return _items(frame, node)
        case cst.Call():
            return _call(frame, node)
        case cst.SimpleString() | cst.ConcatenatedString() if isinstance(text := syntax.literal(node), str):
            return Static(text)
        case cst.Ellipsis():
            return Static(...)
        case cst.Lambda():
            return Static(members.inner_function(frame, node))
        case cst.NamedExpr():
            frame.unsupported("`:=`", "assign the name in a statement of its own")
        case cst.List() | cst.ListComp() | cst.Dict() | cst.DictComp() | cst.Set() | cst.SetComp():
            frame.unsupported("a list, dict or set", "a kernel cannot allocate: use a tuple or `cuda.local.array`")
    frame.unsupported(f"`{frame.function.file.code(node).splitlines()[0][:60]}`")


def _literal(frame: Frame, node: cst.BaseExpression, value: Any) -> Scalar:
    type_ = frame.dialect.constant_type(frame, value)
    if isinstance(node, cst.BinaryOperation) and type_ == t.F64 == frame.dialect.real:
        # `1 / 3` reads better than its value, and C gives the same.
        op, sides = spelling(node.operator), (node.left, node.right)
        if op in "+-*/" and all(abs(literal_value(side)) < 1 << 53 for side in sides):
            left, right = (numbers.convert(frame, numbers.scalar(frame, evaluate(frame, s)), type_) for s in sides)
            return replace(numbers.operate(frame, op, left, right), constant=value)
    text = node.value if isinstance(node, cst.Integer | cst.Float) else ""
    same_in_c = "_" not in text and (isinstance(node, cst.Float) or text[:2] in ("0x", "0X"))
    return numbers.literal(frame, value, type_, text if same_in_c and type_ != t.F32 else "")


def _name(frame: Frame, name: str) -> Value:
    if name in KEYWORDS:
        return constants.from_script(frame, "", Found(KEYWORDS[name]))
    value = frame.names.get(name)
    if isinstance(value, Unusable):
        raise Refused(value.diagnostic)
    if value is not None:
        return value
    if name not in frame.assignments and (found := frame.function.scope.find(name, frame.span)):
        return constants.from_script(frame, name, found)
    refuse("E0608", frame.span, f"`{name}` is not defined here", "assign or import it before this line")


def subscript_operands(frame: Frame, node: cst.Subscript) -> list[Value]:
    """What is subscripted, and the index."""

    def index(part: cst.BaseSlice) -> Value:
        if isinstance(part, cst.Index):
            return evaluate(frame, part.value)
        assert isinstance(part, cst.Slice)
        nodes = (part.lower, part.upper, part.step)
        given = iter(evaluate_all(frame, [bound for bound in nodes if bound]))
        bounds = (next(given) if bound else NONE for bound in nodes)
        return Static(Slice(*(None if bound == NONE else numbers.scalar(frame, bound) for bound in bounds)))

    # No view can stand for the `.flat` of a strided array, so the array itself is indexed.
    flattened = node.value.value if isinstance(node.value, cst.Attribute) and node.value.attr.value == "flat" else None
    owner = evaluate(frame, flattened or node.value)
    unravels = flattened and isinstance(owner, View) and owner.type.layout != "C"
    values = [members.attribute(frame, owner, "flat") if flattened and not unravels else owner]
    for element in node.slice:
        value = after(frame, values, partial(index, element.slice))
        values.append(value)
    single = len(values) == 2 and not isinstance(node.slice[0].comma, cst.Comma)
    owner, given = values[0], values[1] if single else Items(tuple(values[1:]))
    return [owner, arrays.unravel(frame, owner, given) if unravels and isinstance(owner, View) else given]


def binary(frame: Frame, op: str, left: Value, right: Value) -> Value:
    if op == "+" and isinstance(left, Items) and isinstance(right, Items):
        return Items(left.items + right.items)
    if op == "*" and isinstance(left, Items):
        return Items(left.items * numbers.integer_constant(frame, right, "the number of repeats"))
    return frame.dialect.binary(frame, op, numbers.scalar(frame, left), numbers.scalar(frame, right))


def condition(frame: Frame, node: cst.BaseExpression) -> Scalar:
    """An expression's truth. It has a `constant` where the original's compiler drops the branch not taken."""
    with frame.at(node):
        match node:
            case cst.UnaryOperation(cst.Not()):
                inner = condition(frame, node.expression)
                negated = Scalar(build.logical_not(inner.expr), t.BOOL)
                return negated if inner.constant is None else numbers.literal(frame, not inner.constant, t.BOOL)
            case cst.BooleanOperation():
                both = isinstance(node.operator, cst.And)
                return _connect(frame, both, condition(frame, node.left), partial(condition, frame, node.right))
            case cst.Comparison():
                return _chain(frame, node.left, evaluate(frame, node.left), node.comparisons)
        return _branch(frame, node, _truth(frame, evaluate(frame, node)), pruning.definition_of(frame, node))


def _branch(frame: Frame, node: cst.CSTNode, truth: Scalar, tested: Definition) -> Scalar:
    return replace(truth, constant=pruning.decide(frame, node, tested)) if pruning.applies(frame) else truth


def _truth(frame: Frame, value: Value) -> Scalar:
    if isinstance(value, Static) and not isinstance(value.value, Symbol):
        return numbers.literal(frame, bool(value.value), t.BOOL)
    known = value.constant if isinstance(value, Scalar) else None
    return Scalar(numbers.truth(frame, value), t.BOOL, None if known is None else bool(known))


def _chain(frame: Frame, left_node: cst.BaseExpression, left: Value, steps: Sequence[cst.ComparisonTarget]) -> Scalar:
    op, node, pending = spelling(steps[0].operator), steps[0].comparator, [left]
    if op.endswith("in") and isinstance(node, cst.List | cst.Set):
        right = after(frame, pending, partial(_items, frame, node))
    else:
        right = after(frame, pending, partial(evaluate, frame, node))
    if len(steps) > 1:
        right = parts.hold(frame, right, lambda expr: not is_simple(expr))
    holds = tuples.compare(frame, op, pending[0], right)
    holds = _branch(frame, steps[0], holds, pruning.comparison(frame, left_node, steps[0]))
    return _connect(frame, True, holds, partial(_chain, frame, node, right, steps[1:])) if len(steps) > 1 else holds


def _connect(frame: Frame, both: bool, left: Scalar, evaluate_right: Callable[[], Scalar]) -> Scalar:
    """`and` or `or` of two truths."""
    if left.constant is not None:
        return evaluate_right() if left.constant == both else left
    with frame.block() as code:
        right = evaluate_right()
    known = None if right.constant == both else right.constant
    if not code:
        op = ir.Op.LOGICAL_AND if both else ir.Op.LOGICAL_OR
        return Scalar(ir.Binary(op, left.expr, right.expr, ir.BOOL), t.BOOL, known)
    holds = frame.variable("holds", ir.BOOL, Kind.TEMPORARY)
    frame.emit(build.assign(holds, left.expr))
    frame.emit(ir.If(holds if both else build.logical_not(holds), (*code, build.assign(holds, right.expr))))
    return Scalar(holds, t.BOOL, known)


def _either(frame: Frame, node: cst.BooleanOperation) -> Value:
    """`and` and `or` as values, which yield one of their operands."""
    left, both = evaluate(frame, node.left), isinstance(node.operator, cst.And)
    if left.type != t.BOOL:
        left = parts.hold(frame, left, lambda expr: not is_simple(expr))
    same = numbers.literal(frame, not both, t.BOOL) if left.type == t.BOOL else left
    arms = (partial(evaluate, frame, node.right), lambda: same)
    test = replace(_truth(frame, left), constant=pruning.outcome(frame, node.left))
    return _choose(frame, test, *(arms if both else arms[::-1]))


def _choose(frame: Frame, test: Scalar, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
    if test.constant is not None:
        return then() if test.constant else otherwise()
    with frame.block() as then_code:
        first = then()
    with frame.block() as otherwise_code:
        second = otherwise()
    type_ = frame.dialect.common_type(frame, first, second)
    arms = []
    for code, value in ((then_code, first), (otherwise_code, second)):
        with frame.block() as converting:
            if isinstance(value, Scalar) and isinstance(type_, t.Number):
                value = frame.dialect.implicit(frame, value, type_)
            arms.append(parts.take_apart(frame, value, type_))
        code.extend(converting)
    if not then_code and not otherwise_code and len(arms[0]) == 1:
        return parts.assemble(type_, iter([_select(test.expr, arms[0][0], arms[1][0])]))
    results = [frame.variable("chosen" + name, part, Kind.TEMPORARY) for name, part in parts.layout(frame.unit, type_)]
    for code, arm in zip((then_code, otherwise_code), arms, strict=True):
        code.extend(map(build.assign, results, arm))
    frame.emit(ir.If(test.expr, tuple(then_code), tuple(otherwise_code)))
    return parts.assemble(type_, iter(results))


def _select(test: ir.Expr, then: ir.Expr, otherwise: ir.Expr) -> ir.Expr:
    if then == ir.Number(1, ir.BOOL):
        return ir.Binary(ir.Op.LOGICAL_OR, test, otherwise, ir.BOOL)
    if otherwise == ir.Number(0, ir.BOOL):
        return ir.Binary(ir.Op.LOGICAL_AND, test, then, ir.BOOL)
    return ir.Select(test, then, otherwise, then.type, span=test.span)


def _spread(frame: Frame, values: Sequence[Value], starred: Sequence[bool]) -> list[Value]:
    items: list[Value] = []
    for value, star in zip(values, starred, strict=True):
        if star and not isinstance(value, Items):
            frame.mistake(f"only a tuple can follow `*`, not `{value.type}`")
        spread = value.items if star and isinstance(value, Items) else ()
        items.extend([replace(item, definition=COMPUTED) for item in spread] if star else [value])
    return items


def _call(frame: Frame, node: cst.Call) -> Value:
    if any(arg.star == "**" for arg in node.args):
        frame.unsupported("`**` in a call", "name each argument")
    callee, *values = evaluate_all(frame, [node.func, *(arg.value for arg in node.args)])
    target = callee.value if isinstance(callee, Static) else callee
    if isinstance(target, Function):
        made = (pruning.definition_of(frame, arg.value) for arg in node.args)
        values = [replace(value, definition=definition) for value, definition in zip(values, made, strict=True)]
    given = list(zip(node.args, values, strict=True))
    positional = [(value, bool(arg.star)) for arg, value in given if not arg.keyword]
    args = _spread(frame, [value for value, _ in positional], [star for _, star in positional])
    keywords = {arg.keyword.value: value for arg, value in given if arg.keyword}
    if isinstance(target, Function):
        result = frame.dialect.call_function(frame, target, args, keywords)
        frame.pruning.results[node] = result.definition
        return result
    intrinsic = members.intrinsic(frame, target)
    if intrinsic is None:
        return constants.call(frame, target, args, keywords, frame.function.file.code(node.func))
    if isinstance(target, Method):
        args.insert(0, target.owner)
    try:
        inspect.signature(intrinsic).bind(frame, *args, **keywords)
    except TypeError as error:
        message = f"`{frame.function.file.code(node.func)}` cannot be called so: {error}"
        raise Refused(Diagnostic("E0606", frame.span, message, "compare the call with its documentation")) from None
    return intrinsic(frame, *args, **keywords)


def unpacked(frame: Frame, value: Value, count: int) -> Sequence[Value]:
    """The items for `count` targets."""
    if isinstance(value, View) and value.type.rank:
        arrays.stop_unless_length(frame, value, count)
        return [arrays.pick(frame, value, [numbers.index_number(index)]) for index in range(count)]
    if not isinstance(value, Items) or len(value.items) != count:
        frame.mistake(f"`{value.type}` cannot be unpacked into {count} names", "give one name for each item")
    return value.items
