"""The video instructions, which work on bytes and halves of registers."""

from collections.abc import Callable

from transpile.frontends.cuda.ptx.operation import Operation
from transpile.frontends.cuda.ptx.values import C_TYPES, NAMESPACE, Unsupported, Value, cast, expression, library

_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_NAMES = ("add", "sub", "absdiff", "min", "max", "set")
_SYMBOLS = {"vadd": "+", "vsub": "-"}


def _on_lanes(op: Operation) -> None:
    """The forms on two or four lanes that select and mask nothing."""
    compares = op.name.startswith("vset")
    if len(op.types) != (2 if compares else 3):
        raise Unsupported
    result, *types = ["u32", *op.types] if compares else op.types
    lanes = f"{NAMESPACE}lane_{op.need(*_RELATIONS) if compares else op.name[1:-1]}, {32 // int(op.name[-1])}"
    a, b, c = op.sources(*types, "u32")
    if op.take("add"):
        op.result(library("video_sum", "u32", a.code, b.code, c, of=lanes))
    else:
        saturates = "true" if op.take("sat") else "false"
        op.result(library("video", "u32", a.code, b.code, c, of=f"{lanes}, {saturates}, {C_TYPES[result]}"))


def on_halves(op: Operation) -> None:
    """`add`, `min` and `max` on two 16-bit integers."""
    type_ = "s32" if op.need("s16x2", "u16x2") == "s16x2" else "u32"

    def apply(name: str, *operands: str) -> Value:
        return cast(library("video", "u32", *operands, "0", of=f"{NAMESPACE}lane_{name}, 16, false, int"), type_)

    if op.name not in ("add", "min", "max"):
        raise Unsupported
    value = apply(op.name, *(each.code for each in op.sources(type_, type_)))
    op.result(apply("max", value.code, "0") if op.take("relu") else value)


def _selected(op: Operation, index: int, type_: str) -> Value:
    """An operand, or the byte or half of it that a suffix such as `.b2` names, with room for any result."""
    register, _, part = op.operand(index).partition(".")
    value = op.read(register, type_)
    if part in ("b0", "b1", "b2", "b3", "h0", "h1"):
        value = library("lane_of", "s32", value.code, part[1], of="8" if part[0] == "b" else "16")
    elif part:
        raise Unsupported
    return cast(value, "s64")


def _scalar(op: Operation) -> None:
    """The forms that write a whole register, perhaps after a second operation with a third operand."""
    types = ["u32", *op.types] if op.name == "vset" else op.types
    if len(types) != 3:
        raise Unsupported
    result, a, b = types[0], _selected(op, 1, types[1]), _selected(op, 2, types[2])
    if op.name == "vset":
        value = expression(f"{a} {_RELATIONS[op.need(*_RELATIONS)]} {b}", "s64")
    elif op.name in ("vshl", "vshr"):
        count = (
            expression(f"{b} & 31", "s64")
            if op.need("wrap", "clamp") == "wrap"
            else library("min", "s64", b, "32", of="s64")
        )
        value = expression(f"{cast(a, 'u64')} << {count}" if op.name == "vshl" else f"{a} >> {count}", "s64")
    elif op.name == "vmad":
        value = expression(f"{cast(a, 'u32')} * {cast(b, 'u32')} + {op.read(op.operand(3), 'u32')}", "u32")
    elif op.name in ("vmin", "vmax"):
        value = library(op.name[1:], "s64", a, b, of="s64")
    else:
        value = expression(f"{a} {_SYMBOLS.get(op.name, '-')} {b}", "s64")
        value = library("abs", "s64", value, of="s64") if op.name == "vabsdiff" else value
    if op.name not in ("vmad", "vshl") and op.take("sat"):
        value = library("saturate", result, value, of=f"{C_TYPES[result]}, long long")
    if (second := op.take("add", "min", "max")) == "add":
        value = expression(f"{cast(value, 'u32')} + {op.read(op.operand(3), 'u32')}", "u32")
    elif second:
        value = library(second, "s64", value, cast(op.read(op.operand(3), result), "s64"), of="s64")
    op.result(cast(value, "u32"))


INSTRUCTIONS: dict[str, Callable[[Operation], None]] = {
    **{f"v{name}{lanes}": _on_lanes for name in (*_NAMES, "avrg") for lanes in "24"},
    **{f"v{name}": _scalar for name in (*_NAMES, "shl", "shr", "mad")},
}
