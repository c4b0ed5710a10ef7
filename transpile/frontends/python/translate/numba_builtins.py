"""Python's built-in functions, as Numba types them."""

from dataclasses import replace
from functools import partial

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.script.objects import Symbol
from transpile.frontends.python.translate import iteration, members, numbers
from transpile.frontends.python.translate.dialect import Intrinsic
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.numba_math import converted, resolved
from transpile.frontends.python.translate.values import NONE, Items, Range, Scalar, Static, Unrolled, Value, View


def _not_bool(frame: Frame, name: str, value: Value) -> Scalar:
    number = numbers.scalar(frame, value)
    return number if number.type != t.BOOL else frame.mistake(f"`{name}` does not take a bool", "apply `int` first")


def _range(frame: Frame, *args: Value) -> Value:
    case = resolved(frame, "range", *args)
    given = [numbers.scalar(frame, arg) for arg in args]
    bounds = [
        replace(bound, constant=arg.constant if isinstance(arg.constant, int) else None)
        for bound, arg in zip(converted(frame, case, *args), given, strict=True)
    ]
    zero, one = (numbers.literal(frame, value, case.result) for value in (0, 1))
    start, stop = bounds[:2] if len(bounds) > 1 else (zero, bounds[0])
    return Static(Range(start, stop, bounds[2] if len(bounds) > 2 else one))


def _literal_unroll(frame: Frame, container: Value) -> Value:
    is_mixed = isinstance(container, Items) and len(set(container.type.items)) > 1
    return Static(Unrolled(container.items)) if is_mixed and isinstance(container, Items) else container


def _len(frame: Frame, value: Value, /) -> Value:
    length = replace(iteration.length(frame, value), constant=None)
    bounds = value.value if isinstance(value, Static) else None
    return numbers.convert(frame, length, bounds.stop.type) if isinstance(bounds, Range) else length


def _ord(frame: Frame, c: Value, /) -> Value:
    if not (isinstance(c, Static) and isinstance(c.value, str) and len(c.value) == 1):
        frame.mistake(f"`ord` needs one character, not `{c.type}`")
    return replace(numbers.literal(frame, ord(c.value), t.I64), constant=None)


def _abs(frame: Frame, x: Value, /) -> Value:
    case = resolved(frame, "abs", x)
    result = numbers.absolute(frame, *converted(frame, case, x))
    return replace(numbers.convert(frame, result, case.result), constant=None)


def _extreme(name: str, frame: Frame, first: Value, /, *others: Value) -> Value:
    """Two floats go to `fmin` or `fmax`. Anything else is compared in turn, and then an earlier NaN stays."""
    if isinstance(first, View) and not others and first.type.rank == 1:
        return members.array_extreme(f"whole_arrays.{name}_of_items", frame, first)
    items = (first, *others) if others else first.items if isinstance(first, Items) else ()
    if not items:
        frame.mistake(f"`{name}` needs several numbers, a tuple or a one-dimensional array")
    two_bools = [item.type for item in (first, *others)] == [t.BOOL, t.BOOL]
    best, *rest = (numbers.scalar(frame, item) if two_bools else _not_bool(frame, name, item) for item in items)
    for other in rest:
        type_ = t.promote(best.type, other.type)
        direct = len(others) == 1 and best.type.kind == other.type.kind
        never_nan = other.type.kind != "f" or (other.constant is not None and other.constant == other.constant)
        first_is_number = best.type.kind != "f"
        best, other = numbers.convert(frame, best, type_), numbers.convert(frame, other, type_)
        if type_.kind != "f" or direct or first_is_number:
            best = numbers.extreme(frame, name, best, other)
        else:
            best = numbers.once(frame, best)
            other = other if never_nan else numbers.once(frame, other)
            beats = numbers.operate(frame, "<" if name == "min" else ">", other, best)
            best = numbers.select(frame, beats.expr, other, best)
    return replace(best, constant=None)


def _round(frame: Frame, number: Value, ndigits: Value | None = None) -> Value:
    args = (number,) if ndigits is None else (number, ndigits)
    operands = converted(frame, resolved(frame, "round", *args), *args)
    if ndigits is not None:
        return frame.support("powers.round_to_digits", *operands)
    return Scalar(frame.builtin("llrint" + "f" * (operands[0].type == t.F32), ir.I64, operands[0].expr), t.I64)


def _int(frame: Frame, x: Value, /) -> Value:
    x = numbers.scalar(frame, x)
    return frame.dialect.cast(frame, x, x.type if x.type.is_integer else t.I64)


def _float(frame: Frame, x: Value, /) -> Value:
    if isinstance(x, Static) and isinstance(x.value, str):
        try:
            return Scalar(frame.unit.number(float(x.value), t.F64), t.F64)
        except ValueError as error:
            frame.mistake(str(error))
    x = _not_bool(frame, "float", x)
    return frame.dialect.cast(frame, x, x.type if x.type.kind == "f" else t.F64)


def _complex(frame: Frame, real: Value, imag: Value | None = None) -> Value:
    given = [_not_bool(frame, "complex", value) for value in (real, imag) if value]
    type_ = t.C64 if all(value.type == t.F32 for value in given) else t.C128
    if imag is None:
        return frame.dialect.cast(frame, given[0], type_)
    return numbers.make_complex(frame, given[0], given[1], type_)


def _divmod(frame: Frame, x: Value, y: Value, /) -> Value:
    left, right = (numbers.once(frame, value) for value in converted(frame, resolved(frame, "divmod", x, y), x, y))
    return Items(tuple(frame.dialect.binary(frame, op, left, right) for op in ("//", "%")))


def _pow(frame: Frame, base: Value, exp: Value) -> Value:
    return frame.dialect.binary(frame, "**", numbers.scalar(frame, base), numbers.scalar(frame, exp))


def _sum(frame: Frame, iterable: Value, /, start: Value | None = None) -> Value:
    total = numbers.scalar(frame, start or numbers.literal(frame, 0, t.I64))
    if not isinstance(iterable, Items):
        return frame.support("whole_arrays.sum_of_items", iterable, total)
    for item in iterable.items:
        total = frame.dialect.binary(frame, "+", total, numbers.scalar(frame, item))
    return total


def _print(frame: Frame, *args: Value) -> Value:
    passed: list[ir.Expr] = []

    def conversion(value: Value) -> str:
        match value:
            case Static(str(text)):
                return text.replace("%", "%%")
            case Static(Symbol(name)) if f"{name}.x" in frame.dialect.values:
                return conversion(Items(tuple(frame.dialect.values[f"{name}.{axis}"](frame) for axis in "xyz")))
            case Items(items):
                return f"({', '.join(map(conversion, items))}{',' * (len(items) == 1)})"
            case Scalar(type=t.Number(kind="b")):
                passed.append(ir.Select(value.expr, ir.Text("True"), ir.Text("False"), ir.Text.type))
                return "%s"
            case Scalar(type=t.Number(kind="i" | "u" | "f" as kind)):
                passed.append(numbers.convert(frame, value, t.Number(kind, 64)).expr)
                return {"i": "%lld", "u": "%llu", "f": "%f"}[kind]
        frame.mistake(f"`{value.type}` cannot be printed", "print its elements or parts")

    text = " ".join(map(conversion, args)) + "\n"
    frame.effect(frame.builtin("printf", ir.I32, ir.Text(text), *passed))
    return NONE


def _operator(op: str, frame: Frame, left: Value, right: Value, /) -> Value:
    return frame.dialect.binary(frame, op, numbers.scalar(frame, left), numbers.scalar(frame, right))


def _unary_operator(op: str, frame: Frame, operand: Value, /) -> Value:
    return frame.dialect.unary(frame, op, numbers.scalar(frame, operand))


_OPERATORS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"},
    **{"lshift": "<<", "rshift": ">>", "and_": "&", "or_": "|", "xor": "^"},
    **{"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
}
FUNCTIONS: dict[str, Intrinsic] = {
    **members.NUMPY_FUNCTIONS,
    **{f"operator.{name}": partial(_operator, op) for name, op in _OPERATORS.items()},
    **{f"operator.{name}": partial(_unary_operator, op) for name, op in (("neg", "-"), ("pos", "+"), ("invert", "~"))},
    "builtins.range": _range,
    "numba.prange": _range,
    "numba.literal_unroll": _literal_unroll,
    "builtins.enumerate": iteration.enumerate_,
    "builtins.zip": iteration.zip_,
    "numpy.ndindex": iteration.ndindex,
    "numpy.ndenumerate": iteration.ndenumerate,
    "builtins.ord": _ord,
    "builtins.len": _len,
    "builtins.abs": _abs,
    "builtins.min": partial(_extreme, "min"),
    "builtins.max": partial(_extreme, "max"),
    "builtins.round": _round,
    "builtins.bool": lambda frame, x: Scalar(numbers.truth(frame, x), t.BOOL),
    "builtins.int": _int,
    "builtins.float": _float,
    "builtins.complex": _complex,
    "builtins.divmod": _divmod,
    "builtins.pow": _pow,
    "builtins.sum": _sum,
    "builtins.print": _print,
}
