"""What a `for` can run over, as a length and a way to get each item."""

from functools import partial, reduce

from transpile.frontends.python import types as t
from transpile.frontends.python.translate import arrays, numbers, parts, tuples
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import Counted, Items, Range, Scalar, Static, Value, View


def counted(frame: Frame, source: Value) -> Counted:
    """The source is fixed now, so that the loop's body may change what it was made from."""
    if frame.loop_changes is None:
        frame.unsupported("an iterator outside the head of a `for`", "write it in the `for` itself")
    source = parts.hold(frame, source, frame.loop_changes)
    match source:
        case View() if source.type.rank:
            return Counted(length(frame, source), lambda position: arrays.pick(frame, source, [position.expr]))
        case Items():
            return Counted(length(frame, source), lambda position: tuples.item_at(frame, source, position.expr))
        case Static(Range() as bounds):
            start, step = (parts.hold(frame, bound, frame.loop_changes) for bound in (bounds.start, bounds.step))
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
        case Static(Range(start, stop, step)):
            bounds = (numbers.convert(frame, bound, t.I64) for bound in (start, stop, step))
            return numbers.scalar(frame, frame.support("range_length", *bounds))
        case Static(Counted() as ready):
            return ready.length
    frame.mistake(f"`{source.type}` has no length")


def enumerate_(frame: Frame, iterable: Value, start: Value | None = None) -> Value:
    inner = counted(frame, iterable)
    assert frame.loop_changes
    first = parts.hold(frame, start or numbers.literal(frame, 0, t.I64), frame.loop_changes)
    offset = numbers.convert(frame, numbers.scalar(frame, first), t.I64).expr

    def item(position: Scalar) -> Value:
        return Items((Scalar(numbers.plus(position.expr, offset), t.I64), inner.item(position)))

    return Static(Counted(inner.length, item))


def zip_(frame: Frame, first: Value, *others: Value) -> Value:
    inner = [counted(frame, source) for source in (first, *others)]
    shortest = reduce(partial(numbers.extreme, frame, "min"), (source.length for source in inner))
    return Static(Counted(shortest, lambda position: Items(tuple(source.item(position) for source in inner))))
