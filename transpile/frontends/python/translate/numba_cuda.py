"""The functions of `numba.cuda`."""

from collections.abc import Callable
from functools import partial

from transpile import ir
from transpile.core.limits import WARP_SIZE
from transpile.frontends.python import types as t
from transpile.frontends.python.translate import gpu, members, numbers, parts
from transpile.frontends.python.translate.dialect import Intrinsic
from transpile.frontends.python.translate.frame import Frame
from transpile.frontends.python.translate.numba_math import converted, resolved
from transpile.frontends.python.translate.values import NONE, Items, Scalar, Value, View
from transpile.ir import build
from transpile.ir.places import address_of

_INTEGERS = (t.I32, t.U32, t.I64, t.U64)
_ALL = (*_INTEGERS, t.F32, t.F64)
_ATOMICS = {
    **{"add": ("atomicAdd", _ALL), "sub": ("atomicSub", _ALL), "exch": ("atomicExch", _INTEGERS)},
    **{name: (f"atomic{name[-3:].title()}", _ALL) for name in ("min", "max", "nanmin", "nanmax")},
    **{name: (f"atomic{name.rstrip('_').title()}", _INTEGERS) for name in ("and_", "or_", "xor")},
    **{name: (f"atomic{name.title()}", (t.U32, t.U64)) for name in ("inc", "dec")},
}
_RANDOM = ("next", "jump", "uniform_float32", "uniform_float64", "normal_float32", "normal_float64")


def _array(space: ir.Space, frame: Frame, shape: Value, dtype: Value, alignment: Value | None = None) -> Value:
    extents = shape.items if isinstance(shape, Items) else (shape,)
    if (literal := shape.definition.literal) is not None:
        frame.pruning.choices.append(literal)
        extents = tuple(
            numbers.literal(frame, n, t.I64) for n in (literal if isinstance(literal, tuple) else (literal,))
        )
    dynamic = space is ir.Space.SHARED and [getattr(extent, "constant", None) for extent in extents] == [0]
    if not extents:
        frame.unsupported("an array of no dimensions", "give it a shape of 1")
    return gpu.allocate(frame, space, members.element_type(frame, dtype), () if dynamic else extents, alignment)


def _constant_array(frame: Frame, ary: Value) -> Value:
    if not isinstance(ary, View):
        frame.mistake(f"`array_like` needs an array, not `{ary.type}`", "pass a global NumPy array")
    return ary


def _atomic(name: str, frame: Frame, ary: Value, idx: Value, val: Value) -> Value:
    builtin, allowed = _ATOMICS[name]
    target = gpu.atomic_target(frame, name, ary, idx, allowed)
    value = numbers.convert(frame, numbers.scalar(frame, val), target.type)
    is_float_extreme = target.type.kind == "f" and builtin in ("atomicMin", "atomicMax")
    if is_float_extreme or (target.type == t.U64 and name in ("inc", "dec")):
        element = View(t.Array(target.type, 0, "C"), address_of(target.expr), (), ())
        return frame.support(f"atomics.atomic_{name}", element, value)
    if name == "sub" and target.type not in (t.I32, t.U32):
        return gpu.atomic(frame, "atomicAdd", target, numbers.negate(frame, value))
    return gpu.atomic(frame, builtin, target, value)


def _compare_and_swap(frame: Frame, ary: Value, idx: Value, old: Value, val: Value) -> Value:
    target = gpu.atomic_target(frame, "cas", ary, idx, _INTEGERS)
    operands = (numbers.convert(frame, numbers.scalar(frame, operand), target.type) for operand in (old, val))
    return gpu.atomic(frame, "atomicCAS", target, *operands)


def _predicate(frame: Frame, predicate: Value) -> ir.Expr:
    return build.convert(numbers.truth(frame, predicate), ir.I32)


def _barrier_vote(builtin: str, frame: Frame, predicate: Value) -> Value:
    low_bits = numbers.convert(frame, numbers.scalar(frame, predicate), t.I32).expr
    return Scalar(frame.effect(frame.builtin(builtin, ir.I32, low_bits), "votes"), t.I32)


def _vote(builtin: str, frame: Frame, mask: Value, predicate: Value) -> Value:
    ballot = builtin == "__ballot_sync"
    call = frame.builtin(builtin, ir.U32 if ballot else ir.I32, gpu.lanes(frame, mask), _predicate(frame, predicate))
    votes = Scalar(frame.effect(call, "votes"), t.U32 if ballot else t.I32)
    return numbers.convert(frame, votes, t.I32 if ballot else t.BOOL)


def _unanimous(frame: Frame, mask: Value, predicate: Value) -> Value:
    mask, predicate = parts.hold(frame, mask), parts.hold(frame, predicate)
    every, some = (numbers.scalar(frame, _vote(name, frame, mask, predicate)) for name in ("__all_sync", "__any_sync"))
    return numbers.operate(frame, "==", every, some)


def _match(every: bool, frame: Frame, mask: Value, value: Value) -> Value:
    args = [gpu.lanes(frame, mask), converted(frame, resolved(frame, "match", value), value)[0].expr]
    if not every:
        return Scalar(build.convert(frame.effect(frame.builtin("__match_any_sync", ir.U32, *args)), ir.I32), t.I32)
    same = frame.scratch("same", ir.I32)
    found = frame.effect(frame.builtin("__match_all_sync", ir.U32, *args, address_of(same)))
    return Items(
        (Scalar(build.convert(found, ir.I32), t.I32), Scalar(build.convert(frame.hold(same), ir.BOOL), t.BOOL))
    )


def _bits(name: str, frame: Frame, x: Value) -> Value:
    """`popc`, `clz`, `ffs` and `brev`, which work at the operand's own width."""
    (x,) = converted(frame, resolved(frame, name, x), x)
    width = max(x.type.bits, 32)
    operand = numbers.convert(frame, x, t.Number("u", x.type.bits)) if x.type.bits < 32 else x
    taken = numbers.convert(frame, operand, t.Number("i" if name in ("clz", "ffs") else "u", width)).expr
    result = frame.builtin(f"__{name}{'ll' * (width == 64)}", taken.type if name == "brev" else ir.I32, taken)
    if name == "clz" and width > x.type.bits:
        result = build.binary(ir.Op.SUB, result, ir.Number(width - x.type.bits, ir.I32))
    counted = Scalar(result, x.type if name == "brev" else t.I32)
    return numbers.convert(frame, counted, t.U32 if name == "ffs" else x.type)


def _selp(frame: Frame, test: Value, a: Value, b: Value) -> Value:
    if a.type != b.type:
        frame.mistake(f"`selp` needs two values of one type, not `{a.type}` and `{b.type}`")
    return numbers.select(frame, numbers.truth(frame, test), numbers.scalar(frame, a), numbers.scalar(frame, b))


def _nanosleep(frame: Frame, ns: Value) -> Value:
    frame.effect(frame.builtin("__nanosleep", ir.VOID, numbers.convert(frame, numbers.scalar(frame, ns), t.U32).expr))
    return NONE


def lane(frame: Frame) -> ir.Expr:
    return frame.builtin("__laneid", ir.U32)


def _lanes_below(frame: Frame) -> Value:
    one = ir.Number(1, ir.U32)
    return Scalar(build.binary(ir.Op.SUB, build.binary(ir.Op.SHL, one, lane(frame)), one), t.U32)


def _half(op: str, frame: Frame, a: Value, b: Value) -> Value:
    return numbers.operate(frame, op, *(numbers.convert(frame, numbers.scalar(frame, x), t.F16) for x in (a, b)))


def _half_function(function: Callable[..., Scalar], count: int, frame: Frame, *args: Value) -> Value:
    if [arg.type for arg in args] != [t.F16] * count:
        frame.mistake(f"this takes ({', '.join(['float16'] * count)})", "convert the arguments with `float16(...)`")
    return function(frame, *args)


def _half_maths(name: str, frame: Frame, *args: Scalar) -> Scalar:
    return numbers.real_function(frame, name, *args)


def _half_fma(frame: Frame, *args: Scalar) -> Scalar:
    """In single precision the sum could round twice."""
    return numbers.convert(frame, _half_maths("fma", frame, *(numbers.convert(frame, x, t.F64) for x in args)), t.F16)


def _random(name: str, frame: Frame, *args: Value) -> Value:
    return frame.support(f"xoroshiro.{name}", *args)


def _vector(type_: t.Number, count: int, frame: Frame, *args: Value) -> Value:
    """It is made of numbers and of shorter vectors, and is only ever read, so a named tuple serves."""
    given = [item for arg in args for item in (arg.items if isinstance(arg, Items) and arg.names else [arg])]
    if len(given) != count:
        frame.mistake(f"this vector has {count} elements, not {len(given)}", "pass one number for each")
    return Items(
        tuple(frame.dialect.cast(frame, numbers.scalar(frame, x), type_) for x in given), tuple("xyzw"[:count])
    )


_HALF = {"hadd": "+", "hsub": "-", "hmul": "*", "hdiv": "/", "heq": "==", "hne": "!=", "hlt": "<", "hle": "<="}
_HALF_MATHS = (
    "sin",
    "cos",
    "log",
    "log2",
    "log10",
    "exp",
    "exp2",
    "exp10",
    "sqrt",
    "rsqrt",
    "floor",
    "ceil",
    "rint",
    "trunc",
)
_HALF_FUNCTIONS: dict[str, tuple[Callable[..., Scalar], int]] = {
    **{f"h{name}": (partial(_half_maths, name), 1) for name in _HALF_MATHS},
    **{f"h{name}": (partial(_half_maths, f"f{name}"), 2) for name in ("min", "max")},
    **{"habs": (numbers.absolute, 1), "hneg": (numbers.negate, 1), "hfma": (_half_fma, 3)},
}
_FUNCTIONS: dict[str, Intrinsic] = {
    **{name: partial(_vector, *made) for name, made in t.VECTORS.items()},
    "grid": partial(gpu.grid, t.I64, False),
    "gridsize": partial(gpu.grid, t.I64, True),
    "shared.array": partial(_array, ir.Space.SHARED),
    "local.array": partial(_array, ir.Space.PRIVATE),
    "const.array_like": _constant_array,
    **{f"atomic.{name}": partial(_atomic, name) for name in _ATOMICS},
    "atomic.cas": _compare_and_swap,
    "atomic.compare_and_swap": lambda frame, ary, old, val: _compare_and_swap(
        frame, ary, numbers.literal(frame, 0, t.I64), old, val
    ),
    **{
        name: partial(gpu.synchronise, f"__{name}")
        for name in ("syncthreads", "threadfence", "threadfence_block", "threadfence_system")
    },
    **{f"syncthreads_{how}": partial(_barrier_vote, f"__syncthreads_{how}") for how in ("count", "and", "or")},
    "syncwarp": gpu.syncwarp,
    **{name: partial(gpu.shuffle, f"__{name}") for name in gpu.SHUFFLES},
    **{name: partial(_vote, f"__{name}") for name in ("ballot_sync", "all_sync", "any_sync")},
    "eq_sync": _unanimous,
    "match_any_sync": partial(_match, False),
    "match_all_sync": partial(_match, True),
    "activemask": lambda frame: Scalar(frame.effect(frame.builtin("__activemask", ir.U32), "active"), t.U32),
    "lanemask_lt": _lanes_below,
    **{name: partial(_bits, name) for name in ("popc", "clz", "ffs", "brev")},
    "selp": _selp,
    "nanosleep": _nanosleep,
    **{f"fp16.{name}": partial(_half, op) for name, op in (_HALF | {"hgt": ">", "hge": ">="}).items()},
    **{f"fp16.{name}": partial(_half_function, *entry) for name, entry in _HALF_FUNCTIONS.items()},
    **{f"random.xoroshiro128p_{name}": partial(_random, f"xoroshiro128p_{name}") for name in _RANDOM},
    "random.init_xoroshiro128p_state": partial(_random, "init_xoroshiro128p_state"),
}
FUNCTIONS = {f"numba.cuda.{name}": function for name, function in _FUNCTIONS.items()}
VALUES: dict[str, Callable[[Frame], Value]] = {
    **gpu.positions("numba.cuda", t.I32),
    "numba.cuda.laneid": lambda frame: Scalar(build.convert(lane(frame), ir.I32), t.I32),
    "numba.cuda.warpsize": lambda frame: Scalar(ir.Number(WARP_SIZE, ir.I32), t.I32),
}
