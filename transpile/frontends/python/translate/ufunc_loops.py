"""NumPy's ufuncs with an output array, `np.sin(x, out)`, which Numba makes into a loop inside the thread."""

from collections.abc import Sequence

import numpy as np

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.tidy.roles import Kind
from transpile.frontends.python.translate import arrays, numbers, parts
from transpile.frontends.python.translate.dialect import Intrinsic
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.numbers import index_number
from transpile.frontends.python.translate.values import Scalar, Value, View
from transpile.ir import build


def with_output(name: str, on_numbers: Intrinsic) -> Intrinsic:
    """The ufunc `name`, given what it does to numbers."""
    count = getattr(np, name).nin

    def call(frame: Frame, *args: Value) -> Value:
        if len(args) == count + 1 and isinstance(args[-1], View):
            return _apply(frame, on_numbers, [parts.hold(frame, arg) for arg in args])
        if len(args) != count or any(isinstance(arg, View) for arg in args):
            inputs = ", ".join("xy"[:count])
            hint = f"a kernel cannot allocate an array for the result, so pass one: `np.{name}({inputs}, out)`"
            frame.mistake(f"`{name}` does not take ({', '.join(str(arg.type) for arg in args)})", hint)
        return on_numbers(frame, *args)

    return call


def _apply(frame: Frame, on_numbers: Intrinsic, args: Sequence[Value]) -> View:
    """Each result is stored before the next input is read, in Numba's order, which shows where they overlap."""
    *inputs, out = args
    assert isinstance(out, View)
    views = [value for value in inputs if isinstance(value, View)]
    if out.read_only:
        frame.mistake("a global array is constant in a kernel", "pass the array as an argument")
    if any(view.type.rank > out.type.rank for view in views):
        frame.mistake("the output has fewer dimensions than an input", "give it the shape of the result")
    counters = [frame.variable("element", ir.I64, Kind.COUNTER) for _ in out.shape]
    with frame.block() as body:
        result = numbers.scalar(frame, on_numbers(frame, *(_broadcast(frame, value, counters) for value in inputs)))
        if not np.can_cast(result.type.numpy, out.type.element.numpy, "same_kind"):
            frame.mistake(f"a ufunc cannot store `{result.type}` in `{out.type}`", "convert each element in a loop")
        arrays.store(frame, arrays.pick(frame, out, counters), result)
    layouts = [view.type.layout for view in views]
    axes = list(zip(counters, out.shape, strict=True))
    for counter, extent in axes if layouts.count("F") > layouts.count("C") else reversed(axes):
        start = ir.Declare(ir.Variable(counter.name, ir.I64, span=frame.span), index_number(0))
        advance = ir.Assign(counter, numbers.plus(counter, index_number(1)), ir.I64)
        body = [ir.For((start,), build.binary(ir.Op.LT, counter, extent), advance, tuple(body), span=frame.span)]
    for statement in body:
        frame.emit(statement)
    return out


def _broadcast(frame: Frame, value: Value, counters: Sequence[ir.Expr]) -> Value:
    """An input's element. Its axes are the output's last, and one of extent 1 is repeated."""
    if not isinstance(value, View):
        return value

    def position(counter: ir.Expr, extent: ir.Expr) -> ir.Expr:
        moves = numbers.operate(frame, ">", Scalar(extent, t.I64), Scalar(index_number(1), t.I64))
        return ir.Select(moves.expr, counter, index_number(0), ir.I64)

    return arrays.pick(frame, value, list(map(position, counters[len(counters) - value.type.rank :], value.shape)))
