"""Attributes, subscripts and methods, by the kind of value that they are asked of."""

from dataclasses import replace
from functools import partial, reduce

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.script import evaluation, libraries
from transpile.frontends.python.script.objects import Function, Namespace, Symbol
from transpile.frontends.python.script.syntax import Definition
from transpile.frontends.python.translate import arrays, constants, numbers, tuples
from transpile.frontends.python.translate.dialect import Intrinsic
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import Items, Maybe, Method, RecordAt, Scalar, Static, Value, View
from transpile.ir import build


def attribute(frame: Frame, owner: Value, name: str) -> Value:
    match owner:
        case Maybe():
            return attribute(frame, numbers.scalar(frame, owner), name)
        case View() if name not in _ARRAY_METHODS:
            return arrays.attribute(frame, owner, name)
        case RecordAt():
            return arrays.field_of(frame, owner, name)
        case Items() if name in owner.names:
            return owner.items[owner.names.index(name)]
        case Scalar() if name in ("real", "imag"):
            return numbers.part(frame, owner, name)
        case Scalar() if name == "value" and owner.constant is not None:
            return owner  # An enum's member has already become its value.
        case View() | Scalar() if name in (_ARRAY_METHODS if isinstance(owner, View) else _NUMBER_METHODS):
            return Static(Method(owner, name))
        case Static(value):
            found = evaluation.attribute_of(value, name, frame.span)
            label = name.upper() if isinstance(value, Symbol) else name if isinstance(value, Namespace) else ""
            return constants.from_script(frame, label, found)
    frame.mistake(f"`{owner.type}` has no attribute `{name}`", "see `docs/python.md` for what values have")


def subscript(frame: Frame, owner: Value, index: Value) -> Value:
    match owner, index:
        case View(), _:
            return arrays.subscript(frame, owner, index)
        case Items(), _:
            return tuples.subscript(frame, owner, index)
        case RecordAt(), Static(str(name)):
            return arrays.field_of(frame, owner, name)
        case RecordAt(), Scalar(constant=int(position)) if (
            -len(names := owner.type.numpy.names or ()) <= position < len(names)
        ):
            return arrays.field_of(frame, owner, names[position])
    frame.mistake(f"`{owner.type}` cannot be indexed by `{index.type}`", "check how many dimensions the array has")


def inner_function(frame: Frame, node: Definition) -> Function:
    """A `def` or `lambda` inside a kernel. What it uses of the kernel's names is passed to it at each call."""
    name = node.name.value if hasattr(node, "name") else frame.target_name or "lambda_function"
    jit = replace(frame.jit, device=True, signatures=(), is_inner=True, is_inlined=True)
    return Function(name, node, frame.function.file, frame.function.scope, jit)


def intrinsic(frame: Frame, callee: object) -> Intrinsic | None:
    match callee:
        case Symbol(name):
            return frame.dialect.function_named(name)
        case t.Number():
            return partial(_cast, callee)
        case Method(owner, name):
            return (_ARRAY_METHODS if isinstance(owner, View) else _NUMBER_METHODS)[name]
    return None


def element_type(frame: Frame, dtype: Value) -> t.Element:
    try:
        type_ = libraries.as_type(dtype.value if isinstance(dtype, Static) else None)
    except TypeError:
        type_ = t.NONE
    if not isinstance(type_, t.Number | t.Record):
        frame.mistake(f"a dtype is needed here, not `{dtype.type}`", "write a type such as `float32`, or `a.dtype`")
    return type_


def _cast(type_: t.Number, frame: Frame, value: Value) -> Value:
    return frame.dialect.cast(frame, numbers.scalar(frame, value), type_)


def _reshape(frame: Frame, view: View, *shape: Value) -> Value:
    given = shape[0].items if len(shape) == 1 and isinstance(shape[0], Items) else shape
    sizes = [numbers.scalar(frame, extent) for extent in given]
    extents = [numbers.once(frame, numbers.convert(frame, size, t.I64), "extent").expr for size in sizes]
    total, given_extents = Scalar(arrays.size(view), t.I64), list(extents)
    for axis, size in enumerate(sizes):
        if not isinstance(size.constant, int) or size.constant < 0:
            others = reduce(numbers.times, given_extents[:axis] + given_extents[axis + 1 :], numbers.index_number(1))
            found = frame.support("reshaped_extent", Scalar(extents[axis], t.I64), Scalar(others, t.I64), total)
            extents[axis] = frame.once(numbers.scalar(frame, found).expr, "extent")
    count = reduce(numbers.times, extents, numbers.index_number(1))
    frame.dialect.stop_unless(frame, build.binary(ir.Op.EQ, count, total.expr))
    return arrays.reshaped(frame, view, tuple(extents))


def _view(frame: Frame, owner: Value, dtype: Value) -> Value:
    element = element_type(frame, dtype)
    if isinstance(owner, View):
        return arrays.reinterpreted(frame, owner, element)
    number = numbers.scalar(frame, owner)
    if (
        not isinstance(element, t.Number)
        or element.bits != number.type.bits
        or {"b", "c"} & {element.kind, number.type.kind}
    ):
        frame.mistake(f"`{number.type}` cannot be viewed as `{element}`", "choose a type of the same size")
    return Scalar(ir.BitCast(numbers.convert(frame, number, number.type).expr, frame.unit.ir_type(element)), element)


def _accumulate(helper: str, start: int, frame: Frame, view: View) -> Value:
    """Integers accumulate in 64 bits, and floats in their own precision."""
    element = view.type.element
    if not isinstance(element, t.Number):
        frame.mistake("records cannot be added or multiplied")
    total = {"b": t.I64, "i": t.I64, "u": t.U64}.get(element.kind, element)
    return frame.support(f"whole_arrays.{helper}", view, numbers.literal(frame, start, total))


def array_extreme(helper: str, frame: Frame, view: View) -> Value:
    """Of an empty array, this raises."""
    frame.dialect.stop_if_zero(frame, arrays.size(view))
    return frame.support(helper, view, arrays.pick(frame, view, [numbers.index_number(0)] * view.type.rank))


def _seeded(helper: str, start: int, whole: t.Number, frame: Frame, view: View) -> Value:
    """The sum starts in the type `whole` for integers, and in their own type for floats."""
    element = view.type.element
    if not isinstance(element, t.Number):
        frame.mistake("records cannot be added or multiplied")
    total = numbers.literal(frame, start, element if element.kind in "fc" else whole)
    return frame.support(f"statistics.{helper}", view, total)


def _of_array(name: str, method: Intrinsic) -> Intrinsic:
    def function(frame: Frame, a: Value) -> Value:
        if not isinstance(a, View) or not a.type.rank:
            frame.unsupported(f"`np.{name}` of `{a.type}`", "pass an array")
        return method(frame, a)

    return function


def _searchsorted(frame: Frame, a: Value, v: Value, side: Value | None = None) -> Value:
    if not isinstance(a, View) or a.type.rank != 1 or side not in (None, Static("left"), Static("right")):
        frame.mistake("`searchsorted` needs an array of one dimension, a number, and `left` or `right`")
    is_left = numbers.literal(frame, side != Static("right"), t.BOOL)
    return frame.support("whole_arrays.search_sorted", a, numbers.scalar(frame, v), is_left)


def _fill(frame: Frame, view: View, value: Value) -> Value:
    arrays.store(frame, view, numbers.scalar(frame, value))
    return Static(None)


def _conjugate(frame: Frame, x: Value) -> Value:
    value = numbers.scalar(frame, x)
    if value.type.kind != "c":
        return value
    value = numbers.once(frame, value)
    imag = numbers.negate(frame, numbers.part(frame, value, "imag"))
    return numbers.make_complex(frame, numbers.part(frame, value, "real"), imag, value.type)


def _bit_count(frame: Frame, value: Scalar) -> Value:
    return frame.dialect.functions["numba.cuda.popc"](frame, value)


_REDUCTIONS: dict[str, Intrinsic] = {
    "sum": partial(_accumulate, "add_up", 0),
    "prod": partial(_accumulate, "multiply_up", 1),
    **{name: partial(array_extreme, f"whole_arrays.array_{name}") for name in ("min", "max")},
    **{name: partial(array_extreme, f"statistics.{name}") for name in ("argmin", "argmax")},
    **{name: partial(_seeded, name, 0, t.F64) for name in ("mean", "var", "std")},
    "any": lambda frame, view: frame.support("statistics.any_of", view),
    "all": lambda frame, view: frame.support("statistics.all_of", view),
}
"""Both methods and functions."""
_ARRAY_FUNCTIONS: dict[str, Intrinsic] = {
    **_REDUCTIONS,
    **{f"a{name}": _REDUCTIONS[name] for name in ("min", "max")},
    **{name: partial(array_extreme, f"statistics.{name}") for name in ("nanmin", "nanmax")},
    **{name: partial(_seeded, name, start, t.I64) for start, name in enumerate(("nansum", "nanprod"))},
    "nanmean": lambda frame, view: frame.support("statistics.nanmean", view),
    "count_nonzero": lambda frame, view: frame.support("statistics.count_nonzero", view),
}
NUMPY_FUNCTIONS: dict[str, Intrinsic] = {
    **{f"numpy.{name}": _of_array(name, method) for name, method in _ARRAY_FUNCTIONS.items()},
    **{f"numpy.{name}": _conjugate for name in ("conj", "conjugate")},
    "numpy.searchsorted": _searchsorted,
}
_ARRAY_METHODS: dict[str, Intrinsic] = {
    "reshape": _reshape,
    "ravel": lambda frame, view: arrays.reshaped(frame, view, (arrays.size(view),)),
    "transpose": lambda frame, view: arrays.attribute(frame, view, "T"),
    "view": _view,
    **_REDUCTIONS,
    "fill": _fill,
}
_NUMBER_METHODS: dict[str, Intrinsic] = {
    "conjugate": _conjugate,
    "item": lambda frame, value: value,
    "view": _view,
    "bit_count": _bit_count,
}
