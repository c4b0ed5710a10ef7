"""The operators, conversions and functions of `cupyx.jit`. Constants stay Python's until an operation types them."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np

from transpile import ir
from transpile.core.limits import WARP_SIZE
from transpile.frontends.python import types as t
from transpile.frontends.python.rules import cupyx as rules
from transpile.frontends.python.rules.numba import Case
from transpile.frontends.python.script import evaluation
from transpile.frontends.python.script.objects import Found, Function
from transpile.frontends.python.translate import gpu, iteration, members, numba_cuda, numba_math, numbers
from transpile.frontends.python.translate.dialect import CallFunction, Dialect, Intrinsic
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import NONE, Range, Scalar, Static, Value, View
from transpile.ir import build


class CupyxDialect(Dialect):
    wraps_indices = has_slices = retypes_names = False

    def __init__(self, call_function: CallFunction, support: Callable[[str], Function], *, like_numpy: bool) -> None:
        super().__init__(call_function, support)
        self.like_numpy = like_numpy
        self.integer, self.real = (t.I64, t.F64) if like_numpy else (t.I32, t.F32)
        self.functions, self.values = _FUNCTIONS, _VALUES

    def operands(self, frame: Frame, operation: str, *given: Value) -> tuple[Case, list[Scalar]]:
        values = [numbers.scalar(frame, value) for value in given]
        case = rules.resolve(operation, tuple(value.type for value in values), like_numpy=self.like_numpy)
        if case is None:
            frame.mistake(f"`{operation}` does not take ({', '.join(str(value.type) for value in values)})")
        for value in values if t.F32 in case.operands and not any(_is_float_constant(v) for v in values) else ():
            _require_same_as_half(frame, value)
        converted = (self.implicit(frame, *pair, stored=False) for pair in zip(values, case.operands, strict=True))
        return case, [numbers.convert(frame, v, _held_as(frame, v.type)) if v.type == t.F16 else v for v in converted]

    def binary(self, frame: Frame, op: str, left: Scalar, right: Scalar) -> Scalar:
        if left.constant is not None and right.constant is not None:
            return self._folded(frame, partial(evaluation.combine, op), left, right)
        case, (left, right) = self.operands(frame, op, left, right)
        type_ = left.type
        if type_ == t.U32 and ((op == "*" and left.is_bare_sum) or (op in ("*", "-") and right.is_bare_sum)):
            _refuse_bare_sum(frame)
        if case.result == t.BOOL and case.operands[0] != case.operands[1]:
            return _compare_across_signs(frame, op, left, right)
        if op == "/" and type_.is_integer:
            left, right = numbers.convert(frame, left, t.F64), numbers.convert(frame, right, t.F64)
        if op == "**" and type_.kind == "f":
            return numbers.real_function(frame, "pow", left, right)
        if helper := _HELPERS.get((op, type_.kind)):
            wide = t.F32 if type_ == t.F16 else t.I32 if type_.bits < 32 else type_
            result = frame.support(helper, numbers.convert(frame, left, wide), numbers.convert(frame, right, wide))
            return numbers.convert(frame, numbers.scalar(frame, result), type_)
        return numbers.operate(frame, {"+": "|", "*": "&"}.get(op, op) if type_ == t.BOOL else op, left, right)

    def unary(self, frame: Frame, op: str, operand: Scalar) -> Scalar:
        if operand.constant is not None:
            return self._folded(frame, evaluation.UNARY[op], operand)
        if operand.is_bare_sum:
            _refuse_bare_sum(frame)
        _, (operand,) = self.operands(frame, f"unary {op}", operand)
        return numbers.negate(frame, operand) if op == "-" else numbers.invert(operand)

    def _folded(self, frame: Frame, operation: Callable[..., Any], *operands: Scalar) -> Scalar:
        def python_value(operand: Scalar) -> Any:
            own = self.constant_type(frame, operand.constant) == operand.type
            return operand.constant if own and not operand.is_numpy else operand.type.numpy.type(operand.constant)

        try:
            value = operation(*map(python_value, operands))
        except evaluation.FAILURES as error:
            frame.mistake(f"this cannot be worked out: {error}")
        from_numpy = isinstance(value, np.generic)
        result = numbers.literal(frame, value.item() if from_numpy else value, self.constant_type(frame, value))
        return replace(result, is_numpy=from_numpy)

    def implicit(self, frame: Frame, value: Scalar, type_: t.Number, *, stored: bool = True) -> Scalar:
        """Only what is `stored` in an array is rounded to a half, and it is a float first."""
        if value.constant is not None:
            return replace(self.cast(frame, value, type_), constant=None)
        if not rules.can_convert(value.type, type_):
            frame.mistake(f"`cupyx.jit` does not convert {value.type} to {type_}", f"write `cupy.{type_}(...)`")
        if type_ == t.F16 != value.type:
            value = numbers.convert(frame, value, _held_as(frame, type_))
            type_ = type_ if stored else value.type
        return value if value.type == type_ and type_.is_integer else numbers.convert(frame, value, type_)

    def cast(self, frame: Frame, value: Scalar, type_: t.Number) -> Scalar:
        if value.constant is None:
            source = numbers.part(frame, value, "real") if type_.kind not in "bc" else value
            return numbers.convert(frame, source, _held_as(frame, type_), explicit=True)
        try:
            with np.errstate(all="ignore"):
                exact = type_.numpy.type(value.constant).item()
        except evaluation.FAILURES as error:
            frame.mistake(f"{value.constant} cannot be converted to {type_}: {error}")
        named = value.expr.operand if isinstance(value.expr, ir.Convert) else value.expr
        if not isinstance(named, ir.Constant):
            return Scalar(frame.unit.number(exact, type_), type_, exact, is_numpy=True)
        if value.type.is_integer:
            return Scalar(numbers.convert(frame, value, type_).expr, type_, exact, is_numpy=True)
        found = Found(exact, named.defined_at, named.comment)
        return Scalar(frame.unit.named_number(build.spelling(named.name), found, type_), type_, exact, is_numpy=True)

    def assigned(self, frame: Frame, name: str, value: Value) -> Value:
        """The first assignment fixes a name's type."""
        first = frame.first_types.setdefault(name, value.type)
        if isinstance(value, Scalar) and isinstance(first, t.Number):
            return self.implicit(frame, replace(value, constant=None), _held_as(frame, first))
        if value.type != first:
            frame.mistake(f"`{name}` is `{first}`, and cannot become `{value.type}`", "use another name")
        return value

    def common_type(self, frame: Frame, then: Value, otherwise: Value) -> t.Type:
        typed = [
            v.type
            for v in (then, otherwise)
            if not (isinstance(v, Scalar) and v.constant is not None and not v.is_numpy)
        ]
        if t.F16 in typed and t.F32 in typed and frame.unit.widened_halves:
            return t.F32
        for value in (then, otherwise) if typed == [t.F32] else ():
            _require_same_as_half(frame, value)
        if len(set(typed or (then.type, otherwise.type))) > 1:
            frame.mistake(
                f"this is `{then.type}` on one path and `{otherwise.type}` on the other", "convert one of them"
            )
        return typed[0] if typed else then.type

    def counter_type(self, type_: t.Number, step: int | None) -> t.Number:
        return type_

    def float_to_small_integer(self, frame: Frame, value: Scalar, type_: t.Number) -> ir.Expr:
        return value.expr


_HELPERS = {
    **{
        ("//", kind): name
        for kind, name in (("i", "floor_divide"), ("u", "divide_or_zero"), ("f", "floor_of_quotient"))
    },
    **{("%", kind): name for kind, name in (("i", "floor_modulo"), ("u", "modulo_or_zero"), ("f", "rest_of_quotient"))},
    **{("**", kind): "powers.wrapping_power" for kind in "iu"},
    ("**", "c"): "complexes.complex_power",
    ("/", "c"): "complexes.scaled_divide",
}


def _held_as(frame: Frame, type_: t.Number) -> t.Number:
    """CuPy declares every `float16` that is not in a global array as a `float`."""
    if type_ != t.F16 or frame.unit.only_infers:
        return type_
    frame.unit.widened_halves = True
    return t.F32


def _is_float_constant(value: Scalar) -> bool:
    return isinstance(value.constant, float)


def _require_same_as_half(frame: Frame, value: Value) -> None:
    """A constant that meets a `float16` is rounded to one, and we no longer know which floats stand for those."""
    if frame.unit.widened_halves and isinstance(value, Scalar) and isinstance(value.constant, int | float):
        with np.errstate(over="ignore"):
            if not value.is_numpy and float(np.float16(value.constant)) != value.constant:
                hint = f"write `cupy.float32({value.constant})` or `cupy.float16({value.constant})`"
                frame.unsupported("in a kernel that uses `float16`, a constant which that cannot hold", hint)


def _refuse_bare_sum(frame: Frame) -> NoReturn:
    hint = "CuPy leaves out the parentheses and computes something else; assign `jit.grid(1)` to a name first"
    frame.unsupported("this operator on `jit.grid(1)` itself", hint)


def _grid(frame: Frame, ndim: Value) -> Value:
    place = gpu.grid(t.U32, False, frame, ndim)
    return replace(place, is_bare_sum=True) if isinstance(place, Scalar) else place


def _compare_across_signs(frame: Frame, op: str, left: Scalar, right: Scalar) -> Scalar:
    left, right = numbers.once(frame, left), numbers.once(frame, right)
    signed_first = left.type == t.I64
    negative = numbers.operate(frame, "<", left if signed_first else right, numbers.literal(frame, 0, t.I64))
    outcome = numbers.literal(frame, evaluation.combine(op, *((-1, 0) if signed_first else (0, -1))), t.BOOL)
    as_unsigned = numbers.operate(frame, op, numbers.convert(frame, left, t.U64), numbers.convert(frame, right, t.U64))
    return numbers.select(frame, negative.expr, outcome, as_unsigned)


def _operands(frame: Frame, operation: str, *given: Value) -> list[Scalar]:
    assert isinstance(frame.dialect, CupyxDialect)
    return frame.dialect.operands(frame, operation, *given)[1]


def _range(frame: Frame, *args: Value, unroll: Value | None = None) -> Value:
    given = [numbers.scalar(frame, arg) for arg in args]
    if not 0 < len(given) < 4 or not all(bound.type.is_integer for bound in given):
        frame.mistake("`range` takes one to three integers")
    start, stop = given[:2] if len(given) > 1 else (numbers.literal(frame, 0, t.I32), given[0])
    step = given[2] if len(given) > 2 else numbers.literal(frame, 1, t.I32)
    type_ = t.I64 if frame.dialect.integer == t.I64 else stop.type
    start, stop, step = (
        replace(numbers.convert(frame, bound, type_), constant=bound.constant) for bound in (start, stop, step)
    )
    count = numbers.integer_constant(frame, unroll, "`unroll`") if unroll and unroll != NONE else None
    return Static(Range(start, stop, step, 0 if count is True else count if count is None else max(count, 1)))


def _extreme(name: str, frame: Frame, first: Value, second: Value, /, *others: Value) -> Value:
    def pair(best: Value, other: Value) -> Value:
        left, right = _operands(frame, name, best, other)
        if left.type.kind == "f":
            return frame.support(f"{name}_or_nan", left, right)
        return numbers.extreme(frame, name, left, right)

    return reduce(pair, (second, *others), first)


def _math(name: str, frame: Frame, *args: Value) -> Value:
    operands = _operands(frame, "math", *args)
    if len(operands) != 1 + (name in _BINARY_MATH) or operands[0].type.kind == "c":
        frame.unsupported(f"`{name}` of ({', '.join(str(arg.type) for arg in args)})", "call it on real numbers")
    if name in ("radians", "degrees"):
        factor = math.pi / 180 if name == "radians" else 180 / math.pi
        return numbers.operate(frame, "*", operands[0], numbers.literal(frame, factor, operands[0].type))
    return numbers.real_function(frame, name, *operands)


def _operator(op: str, frame: Frame, x: Value, y: Value, /) -> Value:
    return frame.dialect.binary(frame, op, *_operands(frame, op, x, y))


def _shared_memory(frame: Frame, dtype: Value, size: Value, alignment: Value | None = None) -> Value:
    element = members.element_type(frame, dtype)
    element = _held_as(frame, element) if isinstance(element, t.Number) else element
    return gpu.allocate(frame, ir.Space.SHARED, element, () if size == NONE else (size,), alignment)


def _atomic(name: str, frame: Frame, array: Value, index: Value, value: Value, alt_value: Value | None = None) -> Value:
    target = gpu.atomic_target(frame, name, array, index, _ATOMICS[name])
    if (alt_value is None) == (name == "CAS"):
        frame.mistake("only `atomic_cas` takes two values", "compare the call with its documentation")
    given = (frame.dialect.implicit(frame, numbers.scalar(frame, x), target.type) for x in (value, alt_value) if x)
    return gpu.atomic(frame, f"atomic{name}", target, *given)


def _python_cast(type_: t.Number, frame: Frame, x: Value, /) -> Value:
    x = numbers.scalar(frame, x)
    if x.constant is None:
        return frame.dialect.cast(frame, x, type_)
    value = frame.dialect.cast(frame, x, type_).constant
    return numbers.literal(frame, value, frame.dialect.constant_type(frame, value))


def _len(frame: Frame, array: Value, /) -> Value:
    return iteration.length(frame, array) if isinstance(array, View) else frame.mistake("`len` needs an array")


_WORDS = (t.I32, t.U32, t.U64)
_ATOMICS = {
    **{"Add": (*_WORDS, t.F16, t.F32, t.F64), "Sub": (t.I32, t.U32), "Exch": (*_WORDS, t.F32), "CAS": (*_WORDS, t.U16)},
    **dict.fromkeys(("Min", "Max", "And", "Or", "Xor"), _WORDS),
    **dict.fromkeys(("Inc", "Dec"), (t.U32,)),
}
_BINARY_MATH = ("atan2", "hypot", "copysign", "nextafter")
_MATH = {
    **{
        name.replace("a", "arc", 1) if name[0] == "a" else name: name
        for name in (*numba_math.TRIGONOMETRY, *_BINARY_MATH)
    },
    **{
        name: name for name in ("sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "fabs", "rint")
    },
    **{name: name for name in ("floor", "ceil", "trunc", "radians", "degrees")},
    **{"deg2rad": "radians", "rad2deg": "degrees"},
}
_OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "true_divide": "/", "floor_divide": "//"},
    **{"remainder": "%", "mod": "%", "power": "**", "left_shift": "<<", "right_shift": ">>"},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"},
}
_FUNCTIONS: dict[str, Intrinsic] = {
    **dict.fromkeys(("builtins.range", "cupyx.jit.range"), _range),
    "builtins.len": _len,
    **{f"builtins.{name}": partial(_extreme, name) for name in ("min", "max")},
    **{f"cupy.{name}imum": partial(_extreme, name) for name in ("min", "max")},
    **{
        f"builtins.{name}": partial(_python_cast, type_)
        for name, type_ in (("int", t.I64), ("float", t.F64), ("bool", t.BOOL))
    },
    **{f"cupy.{name}": partial(_math, function) for name, function in _MATH.items()},
    **{f"cupy.{name}": partial(_operator, op) for name, op in _OPERATORS.items()},
    **{f"cupy.{name}": partial(numba_math.classify, name) for name in ("isnan", "isinf", "isfinite")},
    **dict.fromkeys(
        ("cupy.abs", "cupy.absolute"), lambda frame, x: numbers.absolute(frame, *_operands(frame, "abs", x))
    ),
    "cupy.square": lambda frame, x: _operator("*", frame, *[numbers.once(frame, numbers.scalar(frame, x))] * 2),
    "cupyx.jit.grid": _grid,
    "cupyx.jit.gridsize": partial(gpu.grid, t.U32, True),
    "cupyx.jit.laneid": lambda frame: Scalar(numba_cuda.lane(frame), t.U32),
    "cupyx.jit.syncthreads": partial(gpu.synchronise, "__syncthreads"),
    "cupyx.jit.syncwarp": gpu.syncwarp,
    "cupyx.jit.shared_memory": _shared_memory,
    **{f"cupyx.jit.atomic_{name.lower()}": partial(_atomic, name) for name in _ATOMICS},
    **{f"cupyx.jit.{name}": partial(gpu.shuffle, f"__{name}") for name in gpu.SHUFFLES},
}
_VALUES: dict[str, Callable[[Frame], Value]] = {
    **gpu.positions("cupyx.jit", t.U32),
    "cupyx.jit.warpsize": lambda frame: Scalar(ir.Number(WARP_SIZE, ir.I32), t.I32),
}
