"""Indexing, slicing and the attributes of arrays and records."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.translate import numbers, parts
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.numbers import index_number, plus, times
from transpile.frontends.python.translate.unit import field_name
from transpile.frontends.python.translate.values import (
    NONE,
    Counted,
    Items,
    Maybe,
    RecordAt,
    Scalar,
    Slice,
    Static,
    Value,
    View,
)
from transpile.ir import build
from transpile.ir.places import address_of

_ALL = Static(Slice())


def of_storage(place: ir.Expr, element: t.Element, *, read_only: bool = False) -> View:
    """The view of a C array."""
    shape, type_ = [], place.type
    while isinstance(type_, ir.Array):
        shape.append(build.convert(type_.extent, ir.I64) if type_.extent else index_number(type_.count or 0))
        type_ = type_.element
    strides = parts.dense_strides(tuple(shape), "C")
    return View(t.Array(element, len(shape), "C"), place, tuple(shape), strides, read_only)


def element_at(place: ir.Expr, element: t.Element) -> Value:
    return Scalar(place, element) if isinstance(element, t.Number) else RecordAt(place, element)


def subscript(frame: Frame, view: View, index: Value) -> Value:
    """An element, whose IR is its place, or a view."""
    if isinstance(index, Static) and isinstance(index.value, str):
        return field_view(frame, view, index.value)
    given = index.items if isinstance(index, Items) else (index,)
    indices: list[Value] = [numbers.scalar(frame, item) if isinstance(item, Maybe) else item for item in given]
    spare = view.type.rank - sum(item not in (NONE, Static(...)) for item in indices)
    if spare < 0:
        frame.mistake(f"too many indices for an array of {view.type.rank} dimensions")
    if Static(...) in indices:
        where = indices.index(Static(...))
        indices[where : where + 1] = [_ALL] * spare
    if all(isinstance(item, Scalar) for item in indices):
        return pick(frame, view, [position(frame, *pair) for pair in zip(indices, view.shape, strict=False)])
    return _sliced(frame, view, indices)


def position(frame: Frame, index: Value, extent: ir.Expr) -> ir.Expr:
    """An index along one axis, counted from the start."""
    if not (isinstance(index, Scalar) and index.type.is_integer):
        frame.mistake(f"an index must be an integer, not `{index.type}`", "convert it with `int(...)`")
    if index.type.kind == "u" or not frame.dialect.wraps_indices:
        return index.expr
    wide = numbers.convert(frame, index, t.I64)
    if isinstance(index.constant, int) and index.constant >= 0:
        return wide.expr
    if isinstance(index.constant, int):
        return build.binary(ir.Op.SUB, extent, index_number(-index.constant))
    return _call(frame, "wrap_index", wide.expr, extent)


def pick(frame: Frame, view: View, positions: Sequence[ir.Expr]) -> Value:
    """Index the leading axes by positions that lie inside them."""
    count, element = len(positions), view.type.element
    whole = count == view.type.rank
    if isinstance(view.data.type, ir.Array):
        data = reduce(build.index, positions, view.data)
    elif whole:
        data = build.index(view.data, _offset(frame, view, positions))
    else:
        data = plus(view.data, _offset(frame, view, positions))
    data = replace(data, span=frame.span)
    if whole:
        return element_at(data, element)
    order: t.Layout = view.type.layout if view.type.layout == "C" or not count else "A"
    type_ = t.Array(element, view.type.rank - count, order)
    return View(type_, data, view.shape[count:], view.strides[count:], view.read_only)


def _offset(frame: Frame, view: View, positions: Sequence[ir.Expr]) -> ir.Expr:
    """Every term lies inside the array, so for compact arrays the sum is the same in 32 bits."""
    dense = view.type.layout != "A"
    if len(positions) == 1 and numbers.is_number(view.strides[0], 1):
        return positions[0]
    wide = ir.I32 if frame.unit.assumptions.compact else ir.I64

    def sized(expr: ir.Expr) -> ir.Expr:
        inner = expr.operand if isinstance(expr, ir.Convert) and isinstance(expr.operand, ir.Number) else expr
        return build.convert(inner, wide)

    total = sized(index_number(0))
    if dense and len(positions) == view.type.rank:
        axes = list(zip(positions, view.shape, strict=True))
        for index, extent in axes if view.type.layout == "C" else reversed(axes):
            total = plus(times(total, sized(extent)), sized(index))
        return total
    for index, stride in zip(positions, view.strides, strict=False):
        total = plus(total, times(sized(index), sized(stride)))
    return total


def _sliced(frame: Frame, view: View, indices: list[Value]) -> View:
    if not frame.dialect.has_slices:
        frame.mistake("`cupyx.jit` has no slices", "index the array with integers")
    indices = indices + [_ALL] * (view.type.rank - sum(index != NONE for index in indices))
    axes = iter(zip(view.shape, view.strides, strict=True))
    starts, shape, strides = [], [], []
    for index in indices:
        if index == NONE:
            shape.append(index_number(1))
            strides.append(index_number(0))
            continue
        extent, stride = next(axes)
        if isinstance(index, Static) and isinstance(index.value, Slice):
            start, length, step = _bounds(frame, index.value, extent)
            starts.append(start)
            shape.append(length)
            strides.append(times(step, stride))
        else:
            starts.append(position(frame, index, extent))
    data = plus(parts.pointer(view), _offset(frame, view, starts))
    order = view.type.layout if _stays_dense(indices if view.type.layout == "C" else indices[::-1]) else "A"
    return View(t.Array(view.type.element, len(shape), order), data, tuple(shape), tuple(strides), view.read_only)


def _stays_dense(indices: list[Value]) -> bool:
    """From the slowest axis on: integers, then one plain range, then whole axes."""
    rest = [index for index in indices if index != NONE]
    while rest and isinstance(rest[0], Scalar):
        rest.pop(0)
    first = rest[0].value if rest and isinstance(rest[0], Static) else Slice()
    return isinstance(first, Slice) and first.step is None and all(index == _ALL for index in rest[1:])


def _bounds(frame: Frame, bounds: Slice, extent: ir.Expr) -> tuple[ir.Expr, ir.Expr, ir.Expr]:
    """A slice's first position, length and step."""

    def wide(value: Scalar) -> ir.Expr:
        if not value.type.is_integer:
            frame.mistake(f"the bounds of a slice must be integers, not `{value.type}`", "convert it with `int(...)`")
        return numbers.convert(frame, value, t.I64).expr

    zero, one = index_number(0), index_number(1)
    if bounds == Slice():
        return zero, extent, one
    step = frame.once(wide(bounds.step), "step") if bounds.step else one
    known = 1 if bounds.step is None else bounds.step.constant
    if isinstance(known, int) and known > 0:
        start = frame.once(_call(frame, "slice_bound", wide(bounds.start), extent), "start") if bounds.start else zero
        stop = _call(frame, "slice_bound", wide(bounds.stop), extent) if bounds.stop else extent
        length = stop
        if bounds.start:
            length = build.binary(ir.Op.SUB, stop, start)
            length = frame.builtin("max", ir.I64, length, zero) if bounds.stop else length
        if known > 1:
            length = build.binary(ir.Op.DIV, plus(length, index_number(known - 1)), step)
        return start, length, step
    frame.dialect.stop_if_zero(frame, step)
    backwards = build.binary(ir.Op.LT, step, zero)
    start = ir.Select(backwards, build.binary(ir.Op.SUB, extent, one), zero, ir.I64)
    stop = ir.Select(backwards, index_number(-1), extent, ir.I64)
    if bounds.start:
        start = _call(frame, "stepped_slice_bound", wide(bounds.start), extent, step)
    if bounds.stop:
        stop = _call(frame, "stepped_slice_bound", wide(bounds.stop), extent, step)
    start = frame.once(start, "start")
    return start, _call(frame, "range_length", start, stop, step), step


def _call(frame: Frame, name: str, *args: ir.Expr) -> ir.Expr:
    return numbers.scalar(frame, frame.support(name, *(Scalar(arg, t.I64) for arg in args))).expr


def store(frame: Frame, location: Value, value: Value) -> None:
    """Write to what `subscript` or `field_of` gave."""
    match location:
        case Scalar(place, type_):
            stored = frame.dialect.implicit(frame, numbers.scalar(frame, value), type_).expr
        case RecordAt(place) if isinstance(value, RecordAt) and value.type == location.type:
            stored = value.place
        case View() if isinstance(value, Scalar) and isinstance(location.type.element, t.Number):
            frame.support("whole_arrays.fill", location, frame.dialect.implicit(frame, value, location.type.element))
            return
        case View() if isinstance(value, Items) and location.type.rank == 1:
            row, items = parts.hold(frame, location), [parts.hold(frame, item) for item in value.items]
            assert isinstance(row, View)
            stop_unless_length(frame, row, len(items))
            for index, item in enumerate(items):
                store(frame, pick(frame, row, [index_number(index)]), item)
            return
        case View() if isinstance(value, View):
            message = "an array cannot be assigned to a slice: Numba would have to allocate, in case the two overlap"
            frame.mistake(message, "copy the elements in a loop")
        case _:
            frame.mistake(f"`{value.type}` cannot be stored in `{location.type}`", "copy the elements in a loop")
    frame.effects += 1
    frame.emit(build.assign(place, stored))


def stop_unless_length(frame: Frame, view: View, length: int) -> None:
    """Numba raises a ValueError where an array meets a tuple of another length."""
    if not numbers.is_number(view.shape[0], length):
        frame.dialect.stop_unless(frame, build.binary(ir.Op.EQ, view.shape[0], index_number(length)))


def field_of(frame: Frame, record: RecordAt, name: str) -> Value:
    names = record.type.numpy.names or ()
    if name not in names:
        frame.mistake(f"`{record.type}` has no field `{name}`", f"its fields are {', '.join(names)}")
    dtype = record.type.numpy[name]
    member = frame.unit.structs[record.type].field_named(field_name(name))
    place = ir.Member(record.place, member.name, member.type, span=frame.span)
    element = t.element_of(dtype.base, name)
    return of_storage(place, element) if dtype.shape else element_at(place, element)


def field_view(frame: Frame, view: View, name: str) -> View:
    """One field of every record, or one part of every complex number."""
    first = pick(frame, replace(view, data=parts.pointer(view)), [index_number(0)] * view.type.rank)
    if isinstance(first, RecordAt):
        member = field_of(frame, first, name)
    elif isinstance(first, Scalar) and first.type.kind == "c" and name in ("real", "imag"):
        member = numbers.part(frame, first, name)
    else:
        frame.mistake(f"`{view.type}` has no attribute or field `{name}`", "see `docs/python.md` for what arrays have")
    if not isinstance(member, Scalar) or view.type.element.numpy.itemsize % member.type.numpy.itemsize:
        frame.unsupported(f"the view of field `{name}` over a whole array", "index the array first, then the field")
    scale = index_number(view.type.element.numpy.itemsize // member.type.numpy.itemsize)
    strides = tuple(times(stride, scale) for stride in view.strides)
    return View(t.Array(member.type, view.type.rank), address_of(member.expr), view.shape, strides, view.read_only)


def size(view: View) -> ir.Expr:
    return reduce(times, view.shape, index_number(1))


def attribute(frame: Frame, view: View, name: str) -> Value:
    itemsize = index_number(view.type.element.numpy.itemsize)
    match name:
        case "shape":
            return Items(tuple(Scalar(extent, t.I64) for extent in view.shape))
        case "strides":
            return Items(tuple(Scalar(times(stride, itemsize), t.I64) for stride in view.strides))
        case "size" | "itemsize" | "nbytes":
            return Scalar({"size": size(view), "itemsize": itemsize}.get(name) or times(size(view), itemsize), t.I64)
        case "ndim":
            return numbers.literal(frame, view.type.rank, frame.dialect.integer)
        case "dtype":
            return Static(view.type.element)
        case "T":
            orders: dict[t.Layout, t.Layout] = {"C": "F", "F": "C", "A": "A"}
            type_ = replace(view.type, layout=orders[view.type.layout]) if view.type.rank > 1 else view.type
            return View(type_, parts.pointer(view), view.shape[::-1], view.strides[::-1], view.read_only)
        case "flat":
            return _flat(frame, view)
        case "real" if isinstance(view.type.element, t.Number) and view.type.element.kind != "c":
            return view
    return field_view(frame, view, name)


def _flat(frame: Frame, view: View) -> Value:
    if view.type.layout == "C":
        return view if view.type.rank == 1 else reshaped(frame, view, (size(view),))
    if frame.loop_changes is None:
        hint = "index it at once, as in `a.flat[i]`, or loop over it"
        frame.unsupported("this use of `.flat` on an array that is not C-contiguous", hint)
    held = parts.hold(frame, view, frame.loop_changes)
    assert isinstance(held, View)
    return Static(Counted(Scalar(size(held), t.I64), lambda at: subscript(frame, held, unravel(frame, held, at))))


def unravel(frame: Frame, view: View, index: Value) -> Items:
    """The indices of `view.flat[index]`. Numba divides without sign, so no index leaves the array."""
    if not (isinstance(index, Scalar) and index.type.is_integer):
        frame.mistake(f"an index of `.flat` must be an integer, not `{index.type}`", "convert it with `int(...)`")
    rest, indices = numbers.convert(frame, index, t.U64), []
    for extent in reversed(view.shape):
        rest, divisor = numbers.once(frame, rest), numbers.convert(frame, Scalar(extent, t.I64), t.U64)
        indices.append(numbers.operate(frame, "%", rest, divisor))
        rest = numbers.operate(frame, "/", rest, divisor)
    return Items(tuple(reversed(indices)))


def reshaped(frame: Frame, view: View, shape: tuple[ir.Expr, ...]) -> View:
    if view.type.layout != "C":
        frame.mistake(f"only a C-contiguous array can be reshaped or flattened, not `{view.type}`", "index it instead")
    type_ = replace(view.type, rank=len(shape))
    return View(type_, parts.pointer(view), shape, parts.dense_strides(shape, "C"), view.read_only)


def reinterpreted(frame: Frame, view: View, element: t.Element) -> View:
    """`view.view(dtype)`."""
    old, new = view.type.element.numpy.itemsize, element.numpy.itemsize
    data = ir.PointerCast(parts.pointer(view), ir.Pointer(frame.unit.ir_type(element, frame.span)), span=frame.span)
    result = replace(view, type=replace(view.type, element=element), data=data)
    if old == new:
        return result
    if view.type.layout != "C" or not view.type.rank:
        frame.unsupported("a view of another item size on an array that is not C-contiguous", "use a contiguous array")
    last = build.binary(ir.Op.DIV, times(view.shape[-1], index_number(old)), index_number(new))
    return reshaped(frame, result, (*view.shape[:-1], last))
