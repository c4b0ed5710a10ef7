"""Takes values apart into the IR values that a variable, argument or result holds, and puts them together again."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.data_types import item_names
from transpile.frontends.python.translate import numbers
from transpile.frontends.python.translate.frame import Frame, reads_memory
from transpile.frontends.python.translate.unit import Unit, tuple_name
from transpile.frontends.python.translate.values import Items, Maybe, RecordAt, Scalar, Slice, Static, Value, View
from transpile.ir import build
from transpile.ir.places import address_of


def layout(unit: Unit, type_: t.Type) -> list[tuple[str, ir.Type]]:
    """For each part, what is added to the value's name to name it, and its type."""
    match type_:
        case t.Number():
            return [("", unit.ir_type(type_))]
        case t.Record():
            return [("", ir.Pointer(unit.ir_type(type_)))]
        case t.Array(element, rank, order):
            kinds = ("shape", "stride") if order == "A" else ("shape",)
            sizes = [(f"_{kind}{axis}", ir.I64) for kind in kinds for axis in range(rank)]
            return [("", ir.Pointer(unit.ir_type(element))), *sizes]
        case t.Tuple(items):
            labels = type_.names or map(str, range(len(items)))
            pairs = zip(labels, items, strict=True)
            return [(f"_{label}{suffix}", inner) for label, item in pairs for suffix, inner in layout(unit, item)]
        case t.Optional(number):
            return [("_is_set", ir.BOOL), ("", unit.ir_type(number))]
        case t.Known():
            return []


def take_apart(frame: Frame, value: Value, type_: t.Type) -> list[ir.Expr]:
    """The parts of `value` as a `type_`, which it must be convertible to."""
    match value, type_:
        case Scalar() | Maybe(), t.Number():
            return [numbers.convert(frame, numbers.scalar(frame, value), type_).expr]
        case Scalar(), t.Optional(number):
            return [ir.Number(1, ir.BOOL), numbers.convert(frame, value, number).expr]
        case Maybe(), t.Optional(number):
            return [value.is_set, numbers.convert(frame, value.number, number).expr]
        case Static(None), t.Optional(number):
            return [ir.Number(0, ir.BOOL), frame.unit.number(0, number)]
        case RecordAt(), t.Record() if value.type == type_:
            return [address_of(value.place)]
        case View(), t.Array(element, rank, order) if (element, rank) == (value.type.element, value.type.rank):
            if order in ("A", value.type.layout) or (rank < 2 and value.type.layout != "A"):
                return [pointer(value), *value.shape, *(value.strides if order == "A" else ())]
        case Items(), t.Tuple(items) if len(items) == len(value.items):
            return [part for pair in zip(value.items, items, strict=True) for part in take_apart(frame, *pair)]
        case Static(), t.Known() if value.type == type_:
            return []
    frame.mistake(f"`{value.type}` cannot be used as `{type_}`")


def assemble(type_: t.Type, parts: Iterator[ir.Expr]) -> Value:
    match type_:
        case t.Number():
            return Scalar(next(parts), type_)
        case t.Record():
            return RecordAt(build.deref(next(parts)), type_)
        case t.Array(_, rank, order):
            data, shape = next(parts), tuple(next(parts) for _ in range(rank))
            strides = tuple(next(parts) for _ in range(rank)) if order == "A" else dense_strides(shape, order)
            return View(type_, data, shape, strides)
        case t.Tuple(items, names):
            return Items(tuple(assemble(item, parts) for item in items), names)
        case t.Optional(number):
            return Maybe(next(parts), Scalar(next(parts), number))
        case t.Known(value):
            return Static(value)


def cast(frame: Frame, value: Value, type_: t.Type) -> Value:
    return value if value.type == type_ else assemble(type_, iter(take_apart(frame, value, type_)))


def dense_strides(shape: tuple[ir.Expr, ...], order: t.Layout) -> tuple[ir.Expr, ...]:
    strides = [numbers.index_number(1)]
    for extent in shape[:-1] if order == "F" else shape[:0:-1]:
        strides.append(numbers.times(extent, strides[-1]))
    return tuple(strides if order == "F" else reversed(strides))[: len(shape)]


def pointer(view: View) -> ir.Expr:
    data = view.data
    if not isinstance(data.type, ir.Array):
        return data
    while isinstance(data.type, ir.Array) and isinstance(data.type.element, ir.Array):
        data = build.index(data, ir.Number(0, ir.I32))
    assert isinstance(data.type, ir.Array)
    return ir.Decay(data, ir.Pointer(data.type.element))


def hold(frame: Frame, value: Value, changes: Callable[[ir.Expr], bool] = reads_memory) -> Value:
    """`value` as it is now, with the parts that could change copied."""

    def keep(expr: ir.Expr, spelling: str = "value") -> ir.Expr:
        return frame.hold(expr, spelling) if changes(expr) else expr

    match value:
        case Scalar():
            return replace(value, expr=keep(value.expr))
        case Maybe(is_set, number):
            return Maybe(keep(is_set), replace(number, expr=keep(number.expr)))
        case Items():
            return replace(value, items=tuple(hold(frame, item, changes) for item in value.items))
        case View() if not value.is_storage:
            shape = tuple(keep(extent, "length") for extent in value.shape)
            strides = tuple(keep(stride, "stride") for stride in value.strides)
            return replace(value, data=keep(pointer(value), "first"), shape=shape, strides=strides)
        case RecordAt():
            return replace(value, place=build.deref(keep(address_of(value.place))))
        case Static(Slice(start, stop, step)):
            bounds = (bound and replace(bound, expr=keep(bound.expr)) for bound in (start, stop, step))
            return Static(Slice(*bounds))
    return value


def result_type(unit: Unit, type_: t.Type) -> ir.Type:
    """What a function returns a value in: nothing, its one part, or a struct of its parts."""
    parts = layout(unit, type_)
    if len(parts) < 2:
        return parts[0][1] if parts else ir.VOID
    if isinstance(type_, t.Tuple) and all(isinstance(item, t.Number) for item in type_.items):
        return unit.struct(tuple_name(type_), dict(zip(item_names(type_), (part for _, part in parts), strict=True)))
    fields = {suffix[1:] if suffix[1:2].isalpha() else f"value{suffix}": part for suffix, part in parts}
    return unit.struct(tuple_name(type_), fields)


def pack(frame: Frame, value: Value, type_: t.Type) -> ir.Expr | None:
    parts = take_apart(frame, value, type_)
    if len(parts) < 2:
        return parts[0] if parts else None
    return ir.Construct(tuple(parts), result_type(frame.unit, type_))


def unpack(frame: Frame, result: ir.Expr, type_: t.Type) -> Value:
    if len(layout(frame.unit, type_)) < 2:
        return assemble(type_, iter([result]))
    result = frame.once(result, "result")
    struct = next(struct for struct in frame.unit.structs.values() if ir.Struct(struct.name) == result.type)
    return assemble(type_, (ir.Member(result, member.name, member.type) for member in struct.fields))
