"""What both dialects ask of the GPU: thread positions, shared and local arrays, atomics, barriers and shuffles."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from transpile import ir
from transpile.core.limits import WARP_SIZE
from transpile.frontends.python import types as t
from transpile.frontends.python.translate import arrays, numbers
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.values import NONE, Items, Scalar, Value, View
from transpile.ir import build
from transpile.ir.places import address_of

_POSITIONS: tuple[Literal["threadIdx", "blockIdx", "blockDim", "gridDim"], ...] = (
    "threadIdx",
    "blockIdx",
    "blockDim",
    "gridDim",
)


def positions(library: str, type_: t.Number) -> dict[str, Callable[[Frame], Value]]:
    """`threadIdx.x` and its kin, under a library's name."""

    def reader(index: ir.ThreadIndex) -> Callable[[Frame], Value]:
        return lambda frame: numbers.convert(frame, Scalar(index, t.U32), type_)

    axes = enumerate("xyz")
    return {
        f"{library}.{which}.{name}": reader(ir.ThreadIndex(which, axis)) for axis, name in axes for which in _POSITIONS
    }


def grid(type_: t.Number, whole: bool, frame: Frame, ndim: Value) -> Value:
    """The thread's place in the grid, or with `whole` the grid's size."""
    count = numbers.integer_constant(frame, ndim, "the number of dimensions")
    if count not in (1, 2, 3):
        frame.mistake("a grid has 1, 2 or 3 dimensions", "pass 1, 2 or 3")

    def along(axis: int) -> Value:
        thread, block, size, blocks = (
            numbers.convert(frame, Scalar(ir.ThreadIndex(which, axis), t.U32), type_) for which in _POSITIONS
        )
        if whole:
            return numbers.operate(frame, "*", blocks, size)
        return numbers.operate(frame, "+", numbers.operate(frame, "*", block, size), thread)

    return along(0) if count == 1 else Items(tuple(map(along, range(count))))


def allocate(
    frame: Frame, space: ir.Space, element: t.Element, shape: Sequence[Value], alignment: Value | None
) -> View:
    """A shape of () is the launch's dynamic shared memory."""
    type_ = frame.unit.ir_type(element, frame.span)
    for extent in reversed(shape):
        type_ = ir.Array(type_, *_extent(frame, numbers.scalar(frame, extent)))
    align = numbers.integer_constant(frame, alignment, "the alignment") if alignment and alignment != NONE else 0
    if align & (align - 1):
        frame.mistake("the alignment must be a power of two", "use 8, 16, 32 and so on")
    name = frame.unit.names.fresh(frame.target_name or ("shared" if space is ir.Space.SHARED else "array"))
    variable = ir.Variable(name, type_ if shape else ir.Array(type_, None), space, align=align, span=frame.span)
    place: ir.Expr = build.local(variable)
    if space is ir.Space.SHARED and not frame.is_kernel:
        frame.unit.variables[name] = ir.ModuleVariable(variable, span=frame.span)
        place = ir.Global(name, variable.type)
    else:
        (frame.prologue if frame.depth else frame.code).append(ir.Declare(variable, span=frame.span))
    view = arrays.of_storage(place, element)
    if shape:
        return view
    count = build.binary(ir.Op.DIV, frame.shared_bytes, ir.Number(element.numpy.itemsize, ir.U32))
    return replace(view, shape=(build.convert(count, ir.I64),))


def _extent(frame: Frame, size: Scalar) -> tuple[int, ir.Expr | None]:
    count = numbers.integer_constant(frame, size, "the shape of a shared or local array")
    if count <= 0:
        frame.mistake("an array's extents must be positive", "use a size of 0 alone for dynamic shared memory")
    written = size.expr.operand if isinstance(size.expr, ir.Convert) else size.expr
    return count, written if isinstance(written, ir.Constant) else None


def atomic_target(frame: Frame, name: str, array: Value, index: Value, allowed: Sequence[t.Number]) -> Scalar:
    if not isinstance(array, View) or array.type.element not in allowed or array.read_only:
        frame.mistake(
            f"atomic `{name}` does not take `{array.type}`", f"it takes arrays of {', '.join(map(str, allowed))}"
        )

    def whole(part: Value) -> Value:
        return numbers.convert(frame, part, t.I64) if isinstance(part, Scalar) and not part.type.is_integer else part

    index = Items(tuple(map(whole, index.items))) if isinstance(index, Items) else whole(index)
    element = arrays.subscript(frame, array, index)
    if not isinstance(element, Scalar):
        frame.mistake(f"atomic `{name}` needs one index for each dimension", "pass them as a tuple")
    return element


def atomic(frame: Frame, builtin: str, target: Scalar, *operands: Scalar) -> Scalar:
    """The operands have the target's type. CUDA has most 64-bit atomics only for unsigned values."""
    address, type_ = address_of(target.expr), target.type
    if type_ == t.I64 and builtin not in ("atomicMin", "atomicMax"):
        address, type_ = ir.PointerCast(address, ir.Pointer(ir.U64)), t.U64
    passed = (numbers.convert(frame, operand, type_).expr for operand in operands)
    old = frame.effect(frame.builtin(builtin, frame.unit.ir_type(type_), address, *passed), "old")
    return numbers.convert(frame, Scalar(old, type_), target.type)


def synchronise(builtin: str, frame: Frame) -> Value:
    frame.effect(frame.builtin(builtin, ir.VOID))
    return NONE


def lanes(frame: Frame, mask: Value | None) -> ir.Expr:
    if mask is None or mask == NONE:
        return ir.Number(0xFFFFFFFF, ir.U32, "0xffffffff")
    return numbers.convert(frame, numbers.scalar(frame, mask), t.U32).expr


def syncwarp(frame: Frame, mask: Value | None = None) -> Value:
    frame.effect(frame.builtin("__syncwarp", ir.VOID, lanes(frame, mask)))
    return NONE


def shuffle(builtin: str, frame: Frame, mask: Value, value: Value, lane: Value, width: Value | None = None) -> Value:
    value = numbers.scalar(frame, value)
    if value.type.kind == "c" or (value.type.bits < 32 and value.type != t.F16):
        frame.mistake(f"a shuffle does not take `{value.type}`", "shuffle 32-bit or 64-bit numbers")
    relative = builtin in ("__shfl_up_sync", "__shfl_down_sync")
    source = numbers.convert(frame, numbers.scalar(frame, lane), t.U32 if relative else t.I32).expr
    span = numbers.convert(frame, numbers.scalar(frame, width), t.I32).expr if width else ir.Number(WARP_SIZE, ir.I32)
    call = frame.builtin(builtin, value.expr.type, lanes(frame, mask), value.expr, source, span)
    return Scalar(frame.effect(call, "shuffled"), value.type)


SHUFFLES = ("shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync")
