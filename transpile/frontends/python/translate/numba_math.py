"""`math`, `cmath`, NumPy's ufuncs and `libdevice`, as Numba compiles them for a GPU."""

import math
from functools import partial, reduce

from transpile import ir
from transpile.core.diagnostics import refuse
from transpile.frontends.python import types as t
from transpile.frontends.python.rules import numba as rules
from transpile.frontends.python.translate import numbers, ufunc_loops
from transpile.frontends.python.translate.dialect import Intrinsic
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import Items, Scalar, Value
from transpile.ir import build
from transpile.ir.places import address_of

TRIGONOMETRY = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "asinh", "acosh", "atanh")
_UNARY = (*TRIGONOMETRY, "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "erf", "erfc", "lgamma")
_ROUNDING = ("fabs", "ceil", "floor", "trunc")
_IN_HALF = frozenset({"sin", "cos", "sqrt", "log", "log2", "log10", "exp", "exp2", *_ROUNDING})
_FAST = frozenset({"sin", "cos", "tan", "tanh", "exp", "log", "log2", "log10", "pow"})
_ANGLES = {"radians": math.pi / 180, "degrees": 180 / math.pi}


def resolved(frame: Frame, operation: str, *operands: Value, spelled: str = "") -> rules.Case:
    types = tuple(numbers.scalar(frame, operand).type for operand in operands)
    name = spelled or operation.removeprefix("unary ")
    return rules.resolve(operation, types) or frame.mistake(f"`{name}` does not take ({', '.join(map(str, types))})")


def converted(frame: Frame, case: rules.Case, *operands: Value) -> list[Scalar]:
    pairs = zip(operands, case.operands, strict=True)
    return [numbers.convert(frame, numbers.scalar(frame, operand), type_) for operand, type_ in pairs]


def real_call(frame: Frame, name: str, *args: Scalar) -> Scalar:
    if name in _ANGLES:
        return numbers.operate(frame, "*", args[0], numbers.literal(frame, _ANGLES[name], args[0].type))
    fast = frame.jit.fast_math and name in _FAST and args[0].type == t.F32
    return numbers.real_function(frame, f"__{name}" if fast else name, *args)


def _as_floats(frame: Frame, rule: str, name: str, *args: Value) -> list[Scalar]:
    result = resolved(frame, rule, *args, spelled=name).result
    return [numbers.convert(frame, numbers.scalar(frame, arg), result) for arg in args]


def _unary(name: str, frame: Frame, x: Value, /) -> Value:
    if isinstance(x, Scalar) and x.type == t.F16 and name in _IN_HALF:
        return real_call(frame, name, x)
    return real_call(frame, name, *_as_floats(frame, "math", name, x))


def _binary(rule: str, name: str, frame: Frame, x: Value, y: Value, /) -> Value:
    return real_call(frame, name, *_as_floats(frame, rule, name, x, y))


def classify(name: str, frame: Frame, x: Value, /) -> Value:
    x = numbers.scalar(frame, x)
    if x.type.kind == "c":
        x = numbers.once(frame, x)
        real, imag = (numbers.scalar(frame, classify(name, frame, numbers.part(frame, x, p))) for p in ("real", "imag"))
        return numbers.operate(frame, "&" if name == "isfinite" else "|", real, imag)
    if x.type.kind != "f":
        return Scalar(ir.Number(name == "isfinite", ir.BOOL), t.BOOL)
    return Scalar(frame.builtin(name, ir.BOOL, numbers.convert(frame, x, t.promote(x.type, t.F32)).expr), t.BOOL)


def _classify_real(name: str, frame: Frame, x: Value, /) -> Value:
    resolved(frame, "math", x, spelled=name)
    return classify(name, frame, x)


def _pow(frame: Frame, x: Value, y: Value, /) -> Value:
    base, exponent = converted(frame, resolved(frame, "math.pow", x, y), x, y)
    if exponent.type.is_integer:
        return frame.support("powers.signed_power", base, exponent)
    return real_call(frame, "pow", base, exponent)


def _ldexp(frame: Frame, x: Value, exponent: Value, /) -> Value:
    return real_call(frame, "ldexp", *converted(frame, resolved(frame, "math.ldexp", x, exponent), x, exponent))


def _split(name: str, frame: Frame, x: Value, /) -> Value:
    (x,) = _as_floats(frame, "real", name, x)
    return libdevice(name + "f" * (x.type == t.F32), frame, x)


def _complex(name: str, frame: Frame, z: Value, /) -> Value:
    helper = f"cmath_{name}" if name in _OTHERWISE_IN_CMATH else f"complex_{name}"
    return frame.support(f"complexes.{helper}", *converted(frame, resolved(frame, "cmath", z, spelled=name), z))


def _complex_log(frame: Frame, z: Value, base: Value | None = None, /) -> Value:
    if base is None:
        return _complex("log", frame, z)
    operands = converted(frame, resolved(frame, "cmath", z, base, spelled="log"), z, base)
    return frame.support("complexes.complex_divide", *(_complex("log", frame, operand) for operand in operands))


def _rect(frame: Frame, radius: Value, angle: Value, /) -> Value:
    return frame.support("complexes.complex_rect", *_as_floats(frame, "real", "rect", radius, angle))


def _loop_type(least: t.Number, *operands: Scalar) -> t.Number:
    """That of a ufunc's first loop to hold every operand. Beside a float, Numba takes any integer to fit."""
    inexact = [operand.type for operand in operands if operand.type.kind in "fc"]
    return reduce(t.promote, inexact or [operand.type for operand in operands], least)


def _ufunc(name: str, frame: Frame, *args: Value) -> Value:
    operands = [numbers.scalar(frame, arg) for arg in args]
    type_ = _loop_type(t.F32, *operands)
    if type_.kind == "c":
        if name not in _COMPLEX_UFUNCS:
            frame.unsupported(f"`{name}` of a complex number", "use `cmath`, or write it with `.real` and `.imag`")
        return frame.support(f"complexes.{'numpy' if name in _OTHERWISE_IN_NUMPY else 'complex'}_{name}", *operands)
    return real_call(frame, name, *(numbers.convert(frame, operand, type_) for operand in operands))


def _ufunc_extreme(name: str, keeps_nan: bool, frame: Frame, x: Value, y: Value, /) -> Value:
    first, second = numbers.scalar(frame, x), numbers.scalar(frame, y)
    type_ = _loop_type(t.BOOL, first, second)
    first, second = (numbers.convert(frame, value, type_) for value in (first, second))
    if type_.kind == "c":
        flags = (numbers.literal(frame, flag, t.BOOL) for flag in (name == "max", keeps_nan))
        return frame.support("complexes.complex_extreme", first, second, *flags)
    if keeps_nan and first.type.kind == "f":
        return frame.support(f"{name}_or_nan", first, second)
    return numbers.extreme(frame, name, first, second)


def _ufunc_comparison(op: str, frame: Frame, x: Value, y: Value, /) -> Value:
    first, second = (numbers.once(frame, numbers.scalar(frame, value)) for value in (x, y))
    type_ = _loop_type(t.BOOL, first, second)
    if type_.kind == "c" and op not in ("==", "!="):
        sides = [numbers.convert(frame, value, type_) for value in ((first, second) if ">" in op else (second, first))]
        return frame.support("complexes.complex_exceeds", *sides, numbers.literal(frame, "=" in op, t.BOOL))
    if type_.kind == "f" and first.type.is_integer and second.type.is_integer:
        order = numbers.scalar(frame, frame.support("compare_integers", first, second))
        return numbers.operate(frame, op, order, numbers.literal(frame, 0, order.type))
    return frame.dialect.binary(frame, op, *(numbers.convert(frame, value, type_) for value in (first, second)))


def _ufunc_logical(op: str, frame: Frame, x: Value, y: Value, /) -> Value:
    return numbers.operate(frame, op, *(Scalar(numbers.truth(frame, value), t.BOOL) for value in (x, y)))


def _ufunc_bitwise(op: str, frame: Frame, *args: Value) -> Value:
    """Unlike the operators, these keep NumPy's narrow types."""
    operands = [numbers.scalar(frame, arg) for arg in args]
    type_ = _loop_type(t.BOOL, *operands)
    if type_.kind in "fc":
        frame.mistake(f"`{op}` does not take ({', '.join(str(operand.type) for operand in operands)})")
    operate = frame.dialect.unary if op == "~" else frame.dialect.binary
    return numbers.convert(frame, operate(frame, op, *(numbers.convert(frame, x, type_) for x in operands)), type_)


def _part(name: str, frame: Frame, val: Value) -> Scalar:
    return numbers.part(frame, numbers.scalar(frame, val), name)


def _angle(frame: Frame, z: Value) -> Value:
    z = numbers.once(frame, numbers.scalar(frame, z))
    return _ufunc("atan2", frame, _part("imag", frame, z), _part("real", frame, z))


def _round(frame: Frame, a: Value) -> Value:
    a = numbers.scalar(frame, a)
    return a if a.type.is_integer else real_call(frame, "rint", *_as_floats(frame, "real", "round", a))


def libdevice(name: str, frame: Frame, *args: Value) -> Value:
    """The CUDA built-in of much the same name. What that stores through a pointer is returned here."""
    from transpile import rulebook

    book = rulebook.load()
    names = (f"__{name.removeprefix('fast_')}",) if name.startswith("fast_") else (name, f"__{name}")
    overloads = [rule.prototype for candidate in names if candidate in book for rule in book.overloads(candidate)]
    if not overloads:
        refuse("E0607", frame.span, f"`libdevice.{name}` has no port", "see `transpile rules` for the built-ins")
    own = ir.I32 if name in ("abs", "min", "max") else ir.F64
    prototype = next((found for found in overloads if found.params and found.params[0].type == own), overloads[0])
    inputs = [param.type for param in prototype.params if not isinstance(param.type, ir.Pointer)]
    if len(inputs) != len(args):
        frame.mistake(f"`{name}` takes {len(inputs)} arguments", "compare the call with its documentation")
    number_of = {frame.unit.ir_type(number): number for number in t.NUMBERS if number.kind != "c"}
    passed = [
        numbers.convert(frame, numbers.scalar(frame, a), number_of[p]).expr for a, p in zip(args, inputs, strict=True)
    ]
    pointers = ((param.name, param.type) for param in prototype.params)
    outputs = [frame.scratch(label, type_.pointee) for label, type_ in pointers if isinstance(type_, ir.Pointer)]
    call = frame.builtin(prototype.name, prototype.returns, *passed, *map(address_of, outputs))
    if not outputs:
        return Scalar(call, number_of[call.type])
    results = [frame.effect(call), *map(frame.hold, outputs)]
    return Items(tuple(Scalar(r, number_of[r.type]) for r in results if r.type != ir.VOID))


_CMATH = (*TRIGONOMETRY, "exp", "log10", "sqrt", "phase", "polar")
_OTHERWISE_IN_CMATH = ("sinh", "cosh", "sqrt")
"""NumPy's and CuPy's differ from these at infinity, or near it."""
_OTHERWISE_IN_NUMPY = ("tanh", "acosh", "log2", "log10")
"""Numba computes these by other formulas than `cmath`'s."""
_COMPLEX_UFUNCS = {*TRIGONOMETRY, "log", *_OTHERWISE_IN_NUMPY}
_UFUNCS = {
    **{name.replace("a", "arc", 1) if name[0] == "a" else name: name for name in (*TRIGONOMETRY, "atan2")},
    **{name: name for name in ("log", "log2", "log10", "hypot", *_ANGLES)},
    **{"deg2rad": "radians", "rad2deg": "degrees"},
}
_COMPARISONS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_BITWISE = {"and": "&", "or": "|", "xor": "^"}
_ON_NUMBERS: dict[str, Intrinsic] = {
    **{name: partial(_ufunc, function) for name, function in _UFUNCS.items()},
    **{f"{name}imum": partial(_ufunc_extreme, name, True) for name in ("min", "max")},
    **{f"f{name}": partial(_ufunc_extreme, name, False) for name in ("min", "max")},
    "isnan": partial(classify, "isnan"),
    **{name: partial(_ufunc_comparison, op) for name, op in _COMPARISONS.items()},
    **{f"logical_{name}": partial(_ufunc_logical, op) for name, op in _BITWISE.items()},
    "logical_not": lambda frame, x: Scalar(build.logical_not(numbers.truth(frame, x)), t.BOOL),
    **{f"bitwise_{name}": partial(_ufunc_bitwise, op) for name, op in (_BITWISE | {"not": "~"}).items()},
    "invert": partial(_ufunc_bitwise, "~"),
}
FUNCTIONS: dict[str, Intrinsic] = {
    **{f"math.{name}": partial(_unary, name) for name in (*_UNARY, *_ROUNDING, *_ANGLES)},
    "math.gamma": partial(_unary, "tgamma"),
    **{f"math.{name}": partial(_binary, "math", name) for name in ("atan2", "hypot")},
    **{f"math.{name}": partial(_binary, "real", name) for name in ("copysign", "fmod", "nextafter", "remainder")},
    **{f"math.{name}": partial(_classify_real, name) for name in ("isnan", "isinf", "isfinite")},
    **{f"cmath.{name}": partial(classify, name) for name in ("isnan", "isinf", "isfinite")},
    **{f"math.{name}": partial(_split, name) for name in ("frexp", "modf")},
    "math.pow": _pow,
    "math.ldexp": _ldexp,
    **{f"cmath.{name}": partial(_complex, name) for name in _CMATH},
    "cmath.log": _complex_log,
    "cmath.rect": _rect,
    **{f"numpy.{name}": ufunc_loops.with_output(name, function) for name, function in _ON_NUMBERS.items()},
    **{f"numpy.{name}": partial(_part, name) for name in ("real", "imag")},
    **dict.fromkeys(("numpy.round", "numpy.around"), _round),
    "numpy.angle": _angle,
    "numba.cuda.cbrt": lambda frame, x: real_call(frame, "cbrt", *_as_floats(frame, "real", "cbrt", x)),
    "numba.cuda.fma": lambda frame, a, b, c: real_call(frame, "fma", *_as_floats(frame, "real", "fma", a, b, c)),
}
