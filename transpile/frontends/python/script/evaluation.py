"""Works out the constant expressions of a script. It calls only what `libraries` knows to have no effects."""

import operator
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NoReturn

import libcst as cst
import numpy as np

from transpile.core.diagnostics import Span, refuse
from transpile.core.frozen import frozen
from transpile.frontends.python import types as t
from transpile.frontends.python.foreign import is_library
from transpile.frontends.python.script import libraries, syntax
from transpile.frontends.python.script.objects import (
    Elementwise,
    Found,
    Function,
    Namespace,
    Partial,
    RawKernel,
    RawModule,
    Reduction,
    Symbol,
)
from transpile.frontends.python.script.syntax import File

Operator = cst.BaseBinaryOp | cst.BaseAugOp | cst.BaseUnaryOp | cst.BaseCompOp
_SPELLINGS = {
    **{"Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "//", "Modulo": "%", "Power": "**"},
    **{"LeftShift": "<<", "RightShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^", "MatrixMultiply": "@"},
    **{"Equal": "==", "NotEqual": "!=", "LessThan": "<", "LessThanEqual": "<=", "GreaterThan": ">"},
    **{"GreaterThanEqual": ">=", "In": "in", "NotIn": "not in", "Is": "is", "IsNot": "is not"},
    **{"Plus": "+", "Minus": "-", "BitInvert": "~", "Not": "not"},
}
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv},
    **{"%": operator.mod, "**": operator.pow, "<<": operator.lshift, ">>": operator.rshift, "@": operator.matmul},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"is": operator.is_, "is not": operator.is_not, "in": lambda a, b: a in b, "not in": lambda a, b: a not in b},
}
UNARY: dict[str, Callable[[Any], Any]] = {"+": operator.pos, "-": operator.neg, "~": operator.inv, "not": operator.not_}
KEYWORDS = {"True": True, "False": False, "None": None}
FAILURES = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, MemoryError)
"""What a constant expression with a mistake in it raises."""

_MAX_INTEGER_BITS = 4096
LEARN_HINT = "run the program once with `transpile run --learn FOLDER`, which saves its kernels for porting"
RUN_TIME_HINT = f"give the value with `-D NAME=VALUE`, or {LEARN_HINT}"


def spelling(op: Operator) -> str:
    return _SPELLINGS[type(op).__name__.removesuffix("Assign")]


def combine(op: str, left: Any, right: Any) -> Any:
    """Python's `left op right`, unless the result would be huge."""
    if isinstance(left, int) and isinstance(right, int):
        bits = {"**": (abs(left).bit_length() - 1) * right, "<<": right, "*": left.bit_length()}.get(op, 0)
        if bits > _MAX_INTEGER_BITS:
            raise OverflowError("the result is too large for a constant")
    for sequence, count in ((left, right), (right, left)):
        if isinstance(sequence, str | list | tuple) and op in "*+":
            growth = count if op == "*" and isinstance(count, int) else 1
            if len(sequence) * growth > libraries.MAX_ITEMS:
                raise OverflowError("the result is too large for a constant")
    with np.errstate(all="ignore"):
        return _BINARY[op](left, right)


@lru_cache(maxsize=1 << 16)
def literal_value(node: cst.BaseExpression) -> Any:
    """Python itself works out expressions of literals, by its own rules, before any kernel compiler sees them."""
    try:
        match node:
            case cst.Integer() | cst.Float() | cst.Imaginary():
                return node.evaluated_value
            case cst.Name("True" | "False" as name):
                return KEYWORDS[name]
            case cst.UnaryOperation() if (operand := literal_value(node.expression)) is not None:
                return UNARY[spelling(node.operator)](operand)
            case cst.BinaryOperation() if (right := literal_value(node.right)) is not None:
                left = literal_value(node.left)
                return None if left is None else combine(spelling(node.operator), left, right)
            case cst.Subscript(cst.Tuple(elements), [cst.SubscriptElement(cst.Index(index))]):
                items = [literal_value(element.value) for element in elements]
                return None if None in items else items[literal_value(index)]
    except FAILURES:
        pass
    return None


def attribute_of(owner: Any, name: str, span: Span) -> Found:
    if isinstance(owner, Symbol):
        return Found(libraries.member(owner.name, name))
    if isinstance(owner, Namespace) and (found := owner.find(name, span)):
        return found
    if isinstance(owner, RawModule) and name == "get_function":
        return Found(lambda name: RawKernel(owner, str(name)))
    if isinstance(owner, Function) and name == "py_func":
        return Found(replace(owner, jit=None))
    try:
        return Found(libraries.attribute(owner, name))
    except AttributeError:
        refuse("E0602", span, f"the attribute `{name}` is not known without running the script", RUN_TIME_HINT)


class Names(Namespace):
    """Some names, in front of another namespace."""

    def __init__(self, values: Mapping[str, Any], outer: Namespace) -> None:
        self._values, self._outer = values, outer

    def find(self, name: str, used_at: Span) -> Found | None:
        return Found(self._values[name]) if name in self._values else self._outer.find(name, used_at)


CallFunction = Callable[[Function, list[Any], dict[str, Any], Span], Any]


@frozen
class Evaluator:
    file: File
    names: Namespace
    call_function: CallFunction | None = None
    """Works out a call of one of the script's own functions."""

    def value(self, node: cst.BaseExpression) -> Any:
        try:
            with np.errstate(all="ignore"):
                return self._value(node)
        except FAILURES as error:
            refuse("E0602", self.file.span(node), f"this cannot be worked out: {error}", RUN_TIME_HINT)

    def _value(self, node: cst.BaseExpression) -> Any:
        match node:
            case cst.Integer() | cst.Float() | cst.Imaginary():
                return node.evaluated_value
            case cst.SimpleString():
                return syntax.literal(node)
            case cst.ConcatenatedString():
                return self.value(node.left) + self.value(node.right)
            case cst.FormattedString():
                return "".join(self._formatted(node, part) for part in node.parts)
            case cst.Name(name):
                if name in KEYWORDS:
                    return KEYWORDS[name]
                if found := self.names.find(name, self.file.span(node)):
                    return found.value
                refuse("E0608", self.file.span(node), f"`{name}` is not defined", RUN_TIME_HINT)
            case cst.Attribute():
                return attribute_of(self.value(node.value), node.attr.value, self.file.span(node.attr)).value
            case cst.Tuple() | cst.List():
                items = self._spread(node.elements)
                return tuple(items) if isinstance(node, cst.Tuple) else items
            case cst.Set():
                return set(self._spread(node.elements))
            case cst.Dict() if all(isinstance(element, cst.DictElement) for element in node.elements):
                pairs = (element for element in node.elements if isinstance(element, cst.DictElement))
                return {self.value(pair.key): self.value(pair.value) for pair in pairs}
            case cst.ListComp() | cst.GeneratorExp():
                return [inner.value(node.elt) for inner in self._iterations(node.for_in, iter(range(1 << 18)))]
            case cst.UnaryOperation():
                return UNARY[spelling(node.operator)](self.data(node.expression))
            case cst.BinaryOperation():
                return combine(spelling(node.operator), self.data(node.left), self.data(node.right))
            case cst.BooleanOperation():
                left = self.data(node.left)
                return self.value(node.right) if bool(left) == isinstance(node.operator, cst.And) else left
            case cst.Comparison():
                values = [self.data(node.left), *(self.data(step.comparator) for step in node.comparisons)]
                operators = (spelling(step.operator) for step in node.comparisons)
                results = list(map(combine, operators, values, values[1:]))
                return results[0] if len(results) == 1 else all(results)
            case cst.IfExp():
                return self.value(node.body if self.data(node.test) else node.orelse)
            case cst.Subscript():
                return self._subscript(node)
            case cst.Lambda():
                return Function("lambda", node, self.file, self.names)
            case cst.Call():
                return self._call(node)
        self._unknown(node)

    def data(self, node: cst.BaseExpression) -> Any:
        """A value that is computed with, which a library's mere name cannot be."""
        if isinstance(value := self.value(node), Symbol):
            self._unknown(node)
        return value

    def apply(self, callee: Any, args: list[Any], keywords: dict[str, Any], node: cst.BaseExpression) -> Any:
        span = self.file.span(node)
        if isinstance(callee, Partial):
            return self.apply(callee.callee, [*callee.args, *args], {**callee.keywords, **keywords}, node)
        if isinstance(callee, Function) and callee.jit is None and self.call_function:
            return self.call_function(callee, args, keywords, span)
        try:
            with warnings.catch_warnings(action="ignore"):
                result = libraries.call(callee, args, keywords)
        except FAILURES as error:
            refuse("E0602", span, f"this call cannot be worked out: {error}", RUN_TIME_HINT)
        if result is NotImplemented:
            self._unknown(node.func if isinstance(node, cst.Call) else node, "the result of ")
        if isinstance(result, RawKernel) and not result.module.span.file:
            return replace(result, module=replace(result.module, span=span))
        if isinstance(result, RawModule | Elementwise | Reduction) and not result.span.file:
            return replace(result, span=span)
        return list(result) if isinstance(result, Iterator) else result

    def _call(self, node: cst.Call) -> Any:
        callee = self.value(node.func)
        if isinstance(callee, Symbol) and not is_library(callee.name) and not libraries.is_known(callee):
            self._unknown(node.func, "the result of ")
        value = self.data if libraries.is_pure(callee) and callee.name == "builtins.str" else self.value
        args: list[Any] = []
        keywords: dict[str, Any] = {}
        for arg in node.args:
            if arg.keyword:
                keywords[arg.keyword.value] = value(arg.value)
            elif arg.star == "**":
                keywords.update(value(arg.value))
            else:
                args.extend(value(arg.value) if arg.star else [value(arg.value)])
        return self.apply(callee, args, keywords, node)

    def _subscript(self, node: cst.Subscript) -> Any:
        def index(part: cst.BaseSlice) -> Any:
            if isinstance(part, cst.Slice):
                return slice(*(bound and self.value(bound) for bound in (part.lower, part.upper, part.step)))
            assert isinstance(part, cst.Index)
            return self.value(part.value)

        owner, parts = self.data(node.value), tuple(index(element.slice) for element in node.slice)
        if isinstance(owner, t.Number | t.Record):
            return libraries.array_type(owner, () if parts == ((),) else parts)
        return owner[parts[0] if len(parts) == 1 else parts]

    def _spread(self, elements: Any) -> list[Any]:
        items: list[Any] = []
        for element in elements:
            value = self.value(element.value)
            items.extend(value if isinstance(element, cst.StarredElement) else [value])
        return items

    def _iterations(self, clause: cst.CompFor, budget: Iterator[int]) -> Iterator["Evaluator"]:
        for item in self.data(clause.iter):
            if next(budget, None) is None:
                raise OverflowError("the result is too large for a constant")
            inner = replace(self, names=Names(unpack(clause.target, item), self.names))
            if all(inner.data(condition.test) for condition in clause.ifs):
                yield from inner._iterations(clause.inner_for_in, budget) if clause.inner_for_in else (inner,)

    def _formatted(self, whole: cst.FormattedString, part: cst.BaseFormattedStringContent) -> str:
        if isinstance(part, cst.FormattedStringText):
            # The letter keeps a quote or backslash at the end from meeting the closing quote.
            literal = f"{whole.prefix.replace('f', '')}{whole.quote}{part.value}x{whole.quote}"
            return str(syntax.literal(literal))[:-1].replace("{{", "{").replace("}}", "}")
        assert isinstance(part, cst.FormattedStringExpression)
        value = self.data(part.expression)
        if part.equal or isinstance(value, t.Number | Function | Namespace):
            self._unknown(part.expression, "the text of ")
        conversions: dict[str | None, Callable[[Any], Any]] = {"r": repr, "s": str, "a": ascii, None: lambda same: same}
        specification = "".join(self._formatted(whole, inner) for inner in part.format_spec or ())
        return format(conversions[part.conversion](value), specification)

    def _unknown(self, node: cst.CSTNode, what: str = "") -> NoReturn:
        text = self.file.code(node).partition("\n")[0][:60]
        refuse("E0602", self.file.span(node), f"{what}`{text}` is not known without running the script", RUN_TIME_HINT)


def unpack(target: cst.BaseExpression, value: Any) -> dict[str, Any]:
    """The names that an assignment binds. Raises as Python would where the value does not fit."""
    if isinstance(target, cst.Name):
        return {target.value: value}
    if not isinstance(target, cst.Tuple | cst.List):
        return {}
    if any(isinstance(element, cst.StarredElement) for element in target.elements):
        raise ValueError("a starred target is not followed")
    pairs = zip(target.elements, value, strict=True)
    return {name: item for element, part in pairs for name, item in unpack(element.value, part).items()}
