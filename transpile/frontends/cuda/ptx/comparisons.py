"""Comparisons and selections."""

from collections.abc import Callable

from transpile.frontends.cuda.ptx.floats import flushed
from transpile.frontends.cuda.ptx.integers import LOGIC
from transpile.frontends.cuda.ptx.operation import Operation
from transpile.frontends.cuda.ptx.values import (
    HALVES,
    Unsupported,
    Value,
    call,
    expression,
    is_integer,
    library,
    literal,
)

_ORDERED = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
_OPPOSITES = {"equ": "ne", "neu": "eq", "ltu": "ge", "leu": "gt", "gtu": "le", "geu": "lt", "nan": "num"}
_TRUE = {"f32": 0x3F800000, "f16": 0x3C00, "bf16": 0x3F80}


def _compared(relation: str, a: Value, b: Value) -> Value:
    if relation in _OPPOSITES:
        return Value(f"!{_compared(_OPPOSITES[relation], a, b)}", "pred")
    if relation in _ORDERED or is_integer(a.type):
        return expression(f"{a} {_ORDERED.get(relation, '!=')} {b}", "pred")
    return library("are_ordered" if relation == "num" else "differ", "pred", a, b, of=a.type)


def _lanes(op: Operation, value: Value) -> list[Value]:
    """The one or two numbers in a source, as types that C++ can compare."""
    if value.type in HALVES:
        return [call(f"__{HALVES[value.type]}2float", "f32", value)]
    if value.type.endswith("x2"):
        pair = op.keep(value)
        return [call(f"__{side}2float", "f32", pair) for side in ("low", "high")]
    return [value]


def _compare(op: Operation) -> None:
    relation, join = op.need(*_ORDERED, *_OPPOSITES, "ne", "num"), op.take(*LOGIC)
    a, b, *other = op.sources(op.type, op.type, *["pred"] * bool(join))
    a, b = map(flushed, (a, b)) if op.take("ftz") else (a, b)
    outcomes = [_compared(relation, *pair) for pair in zip(_lanes(op, a), _lanes(op, b), strict=True)]
    targets = op.operand(0).split("|")
    if len(targets) > len(outcomes):
        outcomes = [kept := op.keep(*outcomes), Value(f"!{kept}", "pred")]
    if join:
        third = op.keep(*other) if len(outcomes) > 1 else other[0]
        outcomes = [expression(f"({each} {LOGIC[join]} {third}) != 0", "pred") for each in outcomes]
    if op.name == "setp":
        op.write_each(targets, outcomes)
        return
    result = op.types[0].removesuffix("x2")
    if len(outcomes) == 2:
        true = _TRUE.get(result, 0xFFFF)
        low, high = (f"({each} ? {literal(true << 16 * at)} : 0u)" for at, each in enumerate(outcomes))
        op.result(expression(f"{low} | {high}", "u32"))
    else:
        op.result(expression(f"{outcomes[0]} ? {literal(_TRUE.get(result, -1))} : 0u", "u32"))


def _select(op: Operation) -> None:
    if op.name == "selp":
        a, b, condition = op.sources(op.type, op.type, "pred")
    elif len(op.types) == 2:
        a, b, sign = op.sources(op.types[0], *op.types)
        condition = expression(f"{flushed(sign) if op.take('ftz') else sign} >= 0", "pred")
    else:
        raise Unsupported
    op.result(library("select", a.type, condition, a, b, of=a.type))


INSTRUCTIONS: dict[str, Callable[[Operation], None]] = {
    "setp": _compare,
    "set": _compare,
    "selp": _select,
    "slct": _select,
}
