"""What the tree walk asks of a dialect."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from transpile import ir
from transpile.frontends.python import types as t
from transpile.frontends.python.script.objects import Function
from transpile.frontends.python.translate import parts
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import Scalar, Value
from transpile.ir import build

Intrinsic = Callable[..., Value]
"""Takes the frame and then the call's own arguments, under the names that the library gives them."""
CallFunction = Callable[[Frame, Function, Sequence[Value], Mapping[str, Value]], Value]
RETURNS = "returns"


class Dialect(ABC):
    integer: t.Number
    """The type of a Python int that fits it."""
    real: t.Number
    wraps_indices: bool
    has_slices: bool
    retypes_names: bool
    """Whether a name takes the type of each value assigned, so that types unify where paths meet."""
    functions: Mapping[str, Intrinsic]
    """By dotted name."""
    values: Mapping[str, Callable[[Frame], Value]]
    """Names such as `numba.cuda.threadIdx.x`."""

    def __init__(self, call_function: CallFunction, support: Callable[[str], Function]) -> None:
        self.call_function, self._support = call_function, support

    def call_support(self, frame: Frame, name: str, args: Sequence[Value]) -> Value:
        return self.call_function(frame, self._support(name), args, {})

    def constant_type(self, frame: Frame, value: Any) -> t.Number:
        try:
            type_ = t.type_of(value, self.integer, self.real)
        except TypeError as error:
            frame.mistake(str(error), "use a smaller number, or a float")
        assert isinstance(type_, t.Number)
        return type_

    def stop(self, frame: Frame, exception: str = "") -> None:
        """End the thread, as an exception does. `exception` is its text in Python, which a debug kernel reports."""
        frame.effects += 1
        if not frame.is_kernel:
            frame.stops = True
            frame.emit(build.assign(frame.stopped, ir.Number(1, ir.BOOL)))
        elif frame.jit.debug and exception:
            frame.effect(frame.builtin("assert", ir.VOID, ir.Number(0, ir.BOOL), ir.Text(exception)))
            frame.emit(ir.Return(None))
            return
        self.leave(frame)

    def stop_unless(self, frame: Frame, condition: ir.Expr, exception: str = "") -> None:
        with frame.block() as stopping:
            self.stop(frame, exception)
        frame.emit(ir.If(build.logical_not(condition), tuple(stopping)))

    def stop_if_zero(self, frame: Frame, step: ir.Expr) -> None:
        """A range or slice with a step of 0 raises."""
        self.stop_unless(frame, build.binary(ir.Op.NE, step, build.zero(step.type)))

    def leave(self, frame: Frame) -> None:
        """Return from a function whose thread has stopped."""
        if frame.is_kernel and frame.jit.debug:
            frame.effect(frame.builtin("__trap", ir.VOID))
        returns = frame.inference.types.get(RETURNS)
        result = parts.result_type(frame.unit, returns) if isinstance(returns, t.Type) else ir.VOID
        frame.emit(ir.Return(None if result == ir.VOID else build.zero(result)))

    def function_named(self, name: str) -> Intrinsic | None:
        return self.functions.get(name)

    @abstractmethod
    def binary(self, frame: Frame, op: str, left: Scalar, right: Scalar) -> Scalar:
        """An arithmetic operator or a comparison."""

    @abstractmethod
    def unary(self, frame: Frame, op: str, operand: Scalar) -> Scalar:
        """`+`, `-` or `~`."""

    @abstractmethod
    def implicit(self, frame: Frame, value: Scalar, type_: t.Number) -> Scalar:
        """Convert where the source has no cast, as for a store."""

    @abstractmethod
    def cast(self, frame: Frame, value: Scalar, type_: t.Number) -> Scalar:
        """`float32(value)`."""

    @abstractmethod
    def assigned(self, frame: Frame, name: str, value: Value) -> Value:
        """What a name holds once `value` is assigned to it."""

    @abstractmethod
    def common_type(self, frame: Frame, then: Value, otherwise: Value) -> t.Type:
        """Of the arms of a conditional expression."""

    @abstractmethod
    def counter_type(self, type_: t.Number, step: int | None) -> t.Number:
        """What to count a range of this type in. `step` is given where it is constant."""

    @abstractmethod
    def float_to_small_integer(self, frame: Frame, value: Scalar, type_: t.Number) -> ir.Expr:
        """The 32-bit integer whose low bits are the result of converting a float to 8 or 16 bits."""
