"""Python values of which a part is not known, or that only some paths through a script give, and operations on them."""

import ast
import operator
import re
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

HOLE = "\ufffc"
"""Stands for the unknown part of a string."""
MAYBE = "\ufff9"
"""Begins each word that only some paths through the script give."""
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


class Opaque:
    """A value that no operation accepts, so that whatever is made of it is unknown too."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        """Where it was imported from, as in `os.path.join`."""


UNKNOWN = Opaque()


def is_known(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_known, value))
    return not isinstance(value, Opaque) and not (isinstance(value, str) and (HOLE in value or MAYBE in value))


def truth_of(value: Any) -> bool | None:
    return (
        None
        if isinstance(value, Opaque) or (isinstance(value, str) and (value == HOLE or MAYBE in value))
        else bool(value)
    )


def text_of(value: Any) -> str:
    return str(value) if isinstance(value, str | int | float | Path) else HOLE


def operate(op: ast.AST, left: Any, right: Any) -> Any:
    match op, left, right:
        case (ast.Add(), str(), Opaque()) | (ast.Add(), Opaque(), str()):
            return text_of(left) + text_of(right)
        case (ast.Add(), list(), Opaque()) | (ast.Add(), Opaque(), list()):
            return [*left, right] if isinstance(left, list) else [left, *right]
        case ast.Mod(), str(), _:
            plain = left.replace("%d", "%s").replace("%i", "%s")
            values = right if isinstance(right, list) else [right]
            return plain % tuple(map(text_of, values)) if plain.count("%") == plain.count("%s") else UNKNOWN
        case ast.Mult(), int() | float(), int() | float():
            return left * right
        case ast.Pow() | ast.LShift(), int(), int() if 0 <= right < 64:
            return left**right if isinstance(op, ast.Pow) else left << right
        case ast.cmpop(), _, _ if not is_known([left, right]) and not (isinstance(left, str) and right is None):
            return UNKNOWN
    return _OPERATORS[type(op)](left, right)


def copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: copied(each) for key, each in value.items()}
    if isinstance(value, SimpleNamespace):
        return SimpleNamespace(**copied(vars(value)))
    return list(value) if isinstance(value, list) else value


def maybe(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(maybe, value))
    return re.sub(r"(?<!\S)(?=\S)", MAYBE, str(value).replace(MAYBE, "")) if isinstance(value, str | Path) else value


def merged(one: Any, other: Any) -> Any:
    if isinstance(one, dict) and isinstance(other, dict):
        return one | other | {key: merged(one[key], other[key]) for key in one.keys() & other.keys()}
    if isinstance(one, SimpleNamespace) and isinstance(other, SimpleNamespace):
        return SimpleNamespace(**merged(vars(one), vars(other)))
    if isinstance(one, list) and isinstance(other, list):
        shared = next(
            (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
        )
        first, second = one[shared:], other[shared:]
        items = [item if item in second else maybe(item) for item in first]
        return [*one[:shared], *items, *(maybe(item) for item in second if item not in first)]
    if isinstance(one, str) and isinstance(other, str) and one != other and re.match(rf"[ {MAYBE}]*-\D", one or other):
        return " ".join(merged(one.split(), other.split()))
    if isinstance(one, Opaque) and isinstance(other, Opaque):
        return max(one, other, key=lambda each: each.name.endswith("CUDAExtension")) if one.name else UNKNOWN
    return one if one == other else UNKNOWN
