"""Shorthands that make well-typed nodes."""

from collections.abc import Iterable
from dataclasses import replace

from transpile.ir import expressions as e
from transpile.ir import statements as s
from transpile.ir import types as t


class Names:
    """Issues IR names that no other has, for one function's variables or for one module."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._last: dict[str, int] = {}

    def fresh(self, wanted: str) -> str:
        name = stem = spelling(wanted)
        while name in self._taken:
            self._last[stem] = self._last.get(stem, 1) + 1
            name = f"{stem}#{self._last[stem]}"
        self._taken.add(name)
        return name


def spelling(name: str) -> str:
    """What an IR name asks to be called in the port."""
    return name.partition("#")[0]


def promoted(type_: t.Type) -> t.Type:
    """C's integer promotion."""
    return t.I32 if isinstance(type_, t.Bool) or (isinstance(type_, t.Int) and type_.bits < 32) else type_


def common_type(left: t.Type, right: t.Type) -> t.Type:
    """C's usual arithmetic conversions."""

    def rank(type_: t.Type) -> tuple[bool, int, bool]:
        assert isinstance(type_, t.Int | t.Float), type_
        return isinstance(type_, t.Float), type_.bits, isinstance(type_, t.Int) and not type_.signed

    return max(promoted(left), promoted(right), key=rank)


def unrestricted(type_: t.Type) -> t.Type:
    """The type for a copy of a value: two `restrict` pointers must not reach the same memory."""
    return replace(type_, restrict=False) if isinstance(type_, t.Pointer) and type_.restrict else type_


def convert(value: e.Expr, type_: t.Type, *, implicit: bool = True) -> e.Expr:
    return value if value.type == type_ else e.Convert(value, type_, implicit, span=value.span)


def binary(op: e.Op, left: e.Expr, right: e.Expr) -> e.Expr:
    """`left op right` as C types it."""
    type_: t.Type
    if op in e.LOGICAL:
        left, right, type_ = convert(left, t.BOOL), convert(right, t.BOOL), t.BOOL
    elif isinstance(left.type, t.Pointer):
        type_ = t.I64 if isinstance(right.type, t.Pointer) else left.type
    elif op in e.SHIFTS:
        type_ = promoted(left.type)
        left, right = convert(left, type_), convert(right, promoted(right.type))
    else:
        type_ = common_type(left.type, right.type)
        left, right = convert(left, type_), convert(right, type_)
    return e.Binary(op, left, right, t.BOOL if op in e.COMPARISONS else type_, span=left.span)


def logical_not(value: e.Expr) -> e.Expr:
    if isinstance(value, e.Unary) and value.op is e.UnaryOp.NOT:
        return value.operand
    if isinstance(value, e.Binary) and value.op in (e.Op.EQ, e.Op.NE):
        return replace(value, op=e.Op.NE if value.op is e.Op.EQ else e.Op.EQ)
    return e.Unary(e.UnaryOp.NOT, convert(value, t.BOOL), t.BOOL, span=value.span)


def zero(type_: t.Type) -> e.Expr:
    if isinstance(type_, t.Bool | t.Int | t.Pointer):
        return e.Number(0, type_)
    if isinstance(type_, t.Half):
        return e.BitCast(e.Number(0, t.U16), type_)
    return e.Number(0.0, type_) if isinstance(type_, t.Float) else e.Construct((), type_)


def local(variable: s.Variable) -> e.Local:
    return e.Local(variable.name, variable.type, span=variable.span)


def assign(target: e.Expr, value: e.Expr) -> s.Evaluate:
    return s.Evaluate(e.Assign(target, value, target.type, span=target.span), span=target.span)


def deref(pointer: e.Expr) -> e.Expr:
    assert isinstance(pointer.type, t.Pointer), pointer.type
    if isinstance(pointer, e.AddressOf):
        return pointer.place
    return e.Deref(pointer, pointer.type.pointee, span=pointer.span)


def index(base: e.Expr, position: e.Expr) -> e.Expr:
    base = base.array if isinstance(base, e.Decay) else base
    assert isinstance(base.type, t.Pointer | t.Array), base.type
    element = base.type.pointee if isinstance(base.type, t.Pointer) else base.type.element
    return e.Index(base, position, element, span=base.span)
