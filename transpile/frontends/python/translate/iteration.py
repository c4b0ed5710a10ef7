"""What a `for` can run over, as a length and a way to get each item."""

from functools import partial, reduce

from transpile.frontends.python import types as t
from transpile.frontends.python.translate import arrays, numbers, parts, tuples
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import Counted, Items, Range, Scalar, Static, Value, View


def _held(frame: Frame, source: Value) -> Value:
    """The source is fixed now, so that the loop's body may change what it was made from."""
    if frame.loop_changes is None:
        frame.unsupported("an iterator outside the head of a `for`", "write it in the `for` itself")
    return parts.hold(frame, source, frame.loop_changes)


def counted(frame: Frame, source: Value) -> Counted:
    source = _held(frame, source)
    match source:
        case View() if source.type.rank:
            return Counted(length(frame, source), lambda position: arrays.pick(frame, source, [position.expr]))
        case Items():
            return Counted(length(frame, source), lambda position: tuples.item_at(frame, source, position.expr))
        case Static(Range() as bounds):
            start, step = (_held(frame, bound) for bound in (bounds.start, bounds.step))
            frame.dialect.stop_if_zero(frame, numbers.scalar(frame, step).expr)
            return Counted(length(frame, source), partial(_stepped, frame, start, step))
        case Static(Counted() as ready):
            return ready
    frame.mistake(f"`{source.type}` cannot be iterated over", "loop over a range, an array or a tuple")


def _stepped(frame: Frame, start: Value, step: Value, position: Scalar) -> Value:
    first, stride = (numbers.convert(frame, numbers.scalar(frame, value), t.I64).expr for value in (start, step))
    value = Scalar(numbers.plus(first, numbers.times(position.expr, stride)), t.I64)
    return numbers.convert(frame, value, numbers.scalar(frame, start).type)


def positions(frame: Frame, count: Scalar) -> Range:
    return Range(numbers.literal(frame, 0, t.I64), count, numbers.literal(frame, 1, t.I64))


def length(frame: Frame, source: Value) -> Scalar:
    match source:
        case View() if source.type.rank:
            return Scalar(source.shape[0], t.I64)
        case Items():
            return numbers.literal(frame, len(source.items), t.I64)
        case Static(str(text)):
            return numbers.literal(frame, len(text), t.I64)
        case Static(Range(start, stop, step)):
            bounds = (numbers.convert(frame, bound, t.I64) for bound in (start, stop, step))
            return numbers.scalar(frame, frame.support("range_length", *bounds))
        case Static(Counted() as ready):
            return ready.length
    frame.mistake(f"`{source.type}` has no length")


def enumerate_(frame: Frame, iterable: Value, start: Value | None = None) -> Value:
    inner = counted(frame, iterable)
    first = _held(frame, start or numbers.literal(frame, 0, t.I64))
    offset = numbers.convert(frame, numbers.scalar(frame, first), t.I64).expr

    def item(position: Scalar) -> Value:
        return Items((Scalar(numbers.plus(position.expr, offset), t.I64), inner.item(position)))

    return Static(Counted(inner.length, item))


def ndindex(frame: Frame, *shape: Value) -> Value:
    """The last index changes fastest. In Numba a negative extent counts as 1."""
    given = shape[0].items if len(shape) == 1 and isinstance(shape[0], Items) else shape
    if not given:
        frame.unsupported("`ndindex` of no dimensions", "leave the loop out")
    sizes = [numbers.convert(frame, numbers.scalar(frame, _held(frame, size)), t.I64) for size in given]
    zero, one = (numbers.literal(frame, value, t.I64) for value in (0, 1))
    extents = [
        numbers.once(frame, numbers.select(frame, numbers.operate(frame, "<", size, zero).expr, one, size), "extent")
        for size in sizes
    ]

    def item(position: Scalar) -> Value:
        indices: list[Value] = []
        for extent in reversed(extents[1:]):
            indices.insert(0, numbers.operate(frame, "%", position, extent))
            position = numbers.operate(frame, "/", position, extent)
        return Items((position, *indices))

    return Static(Counted(reduce(partial(numbers.operate, frame, "*"), extents), item))


def ndenumerate(frame: Frame, arr: Value) -> Value:
    view = _held(frame, arr)
    if not isinstance(view, View):
        frame.mistake(f"`ndenumerate` needs an array, not `{view.type}`")
    places = counted(frame, ndindex(frame, arrays.attribute(frame, view, "shape")))

    def item(position: Scalar) -> Value:
        index = places.item(position)
        return Items((index, arrays.subscript(frame, view, index)))

    return Static(Counted(places.length, item))


def zip_(frame: Frame, first: Value, *others: Value) -> Value:
    inner = [counted(frame, source) for source in (first, *others)]
    shortest = reduce(partial(numbers.extreme, frame, "min"), (source.length for source in inner))
    return Static(Counted(shortest, lambda position: Items(tuple(source.item(position) for source in inner))))
