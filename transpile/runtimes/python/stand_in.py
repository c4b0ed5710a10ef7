"""`numba.cuda` for Numba's CPU compiler, and the few functions of `math` and Python that a GPU types otherwise."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from types import ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.np import numpy_support

from transpile.runtimes.python import hooks

_MOST_SHARED_BYTES = 256 << 10
intrinsic: Any = extending.intrinsic


def _bare(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Numba wants a typing function and its implementation to have the same signature, annotations included."""
    typer.__annotations__ = {}
    return typer


def overload(function: Callable[..., Any], **options: Any) -> Callable[[Callable[..., Any]], Any]:
    return lambda typer: extending.overload(function, **options)(_bare(typer))


def _module(name: str, members: dict[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(members)
    return module


def _hook(count: int, describe: Callable[..., tuple[Any, tuple[Any, ...], str] | None]) -> Any:
    """An intrinsic of `count` arguments. `describe` gives its result, parameters and CUDA for the types at hand."""

    def typed(*given: Any) -> Any:
        described = describe(*map(types.unliteral, given))
        return described and hooks.call(*described)

    forms: list[Callable[..., Any]] = [
        lambda context: typed(),
        lambda context, a: typed(a),
        lambda context, a, b: typed(a, b),
        lambda context, a, b, c: typed(a, b, c),
    ]
    return intrinsic(forms[count])


def _fixed(result: Any, parameters: tuple[Any, ...], body: str) -> Any:
    return _hook(len(parameters), lambda *_: (result, parameters, body))


def _real(name: str, count: int = 1) -> Any:
    """In single precision only if every argument fits it."""

    def describe(*given: Any) -> tuple[Any, tuple[Any, ...], str]:
        fits = all(type_ == types.float32 or getattr(type_, "bitwidth", 8) <= 16 for type_ in given)
        real = types.float32 if fits else types.float64
        return real, (real,) * count, f"{name}({', '.join('abc'[:count])})"

    return _hook(count, describe)


def _function(implementation: Callable[..., Any]) -> Any:
    return extending.register_jitable(error_model="numpy")(implementation)


# Thread positions


class _Position:
    def __init__(self, name: str) -> None:
        self.name = name


class _PositionType(types.Dummy):  # type: ignore[misc]
    pass


extending.register_model(_PositionType)(extending.models.OpaqueModel)
extending.typeof_impl.register(_Position)(lambda value, context: _PositionType(value.name))
numba.core.imputils.lower_constant(_PositionType)(lambda context, builder, type_, value: context.get_dummy_value())


def _add_axis(axis: str) -> None:
    def reader(position: Any) -> Any:
        read = _fixed(types.int32, (), f"{position.name}.{axis}")
        return lambda position: read()

    extending.overload_attribute(_PositionType, axis)(_bare(reader))


def _grid(formula: str) -> Any:
    def function(ndim: int) -> None: ...

    @overload(function, prefer_literal=True)
    def _(ndim: Any) -> Any:
        x, y, z = (_fixed(types.int64, (), formula.format(axis)) for axis in "xyz")
        forms = {1: lambda ndim: x(), 2: lambda ndim: (x(), y()), 3: lambda ndim: (x(), y(), z())}
        return forms.get(getattr(ndim, "literal_value", 0))

    return function


# Memory


def _allocator(shared: bool) -> Any:
    def array(context: Any, shape: Any, dtype: Any, alignment: Any = None) -> Any:
        extents: list[Any] = [getattr(extent, "literal_value", None) for extent in getattr(shape, "types", [shape])]
        if None in extents:
            return None
        element = getattr(dtype, "instance_type", None) or getattr(dtype, "dtype", None)
        type_ = types.Array(element or numpy_support.from_dtype(np.dtype(dtype.literal_value)), len(extents), "C")

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            itemsize = context.get_abi_sizeof(context.get_data_type(type_.dtype))
            storage = ir.ArrayType(ir.IntType(8), math.prod(extents) * itemsize or _MOST_SHARED_BYTES)
            sizes = [context.get_constant(types.intp, extent) for extent in extents]
            steps = [context.get_constant(types.intp, math.prod(extents[axis + 1 :])) for axis in range(len(extents))]
            if shared:
                # Blocks run one after another, so each can use the same plain variable.
                name = f"shared{next(_shared_numbers)}" if extents != [0] else "dynamic_shared"
                data = builder.module.globals.get(name) or cgutils.add_global_variable(builder.module, storage, name)
                data.initializer, data.linkage = storage(None), "linkonce_odr"
            else:
                data = cgutils.alloca_once(builder, storage)
            data.align = 16
            if extents == [0]:
                sizes = [hooks.call(types.int64, (), f"emu_shared_size / {itemsize}")[1](context, builder, None, [])]
            return hooks.make_array(context, builder, type_, data, sizes, steps)

        return type_(shape, dtype, alignment or types.none), generate

    return intrinsic(prefer_literal=True)(array)


_shared_numbers = iter(range(1 << 30))
_yield = _fixed(types.none, (), "(emu_yield(), 0)")


def _atomic(combine: Callable[[Any, Any], Any]) -> Any:
    """A thread keeps its turn until it calls the emulator, so a plain update is atomic."""
    combined = _function(lambda old, value: combine(old, value))

    def update(ary: Any, idx: Any, val: Any) -> Any:
        old = ary[idx]
        ary[idx] = combined(old, ary.dtype.type(val))
        if ary[idx] == old:
            _yield()
        return old

    return _function(update)


@_function
def _cas(ary: Any, idx: Any, old: Any, val: Any) -> Any:
    found = ary[idx]
    if found == ary.dtype.type(old):
        ary[idx] = val
    else:
        _yield()
    return found


_UPDATES: dict[str, Callable[[Any, Any], Any]] = {
    **{"add": operator.add, "sub": operator.sub, "and_": operator.and_, "or_": operator.or_, "xor": operator.xor},
    "exch": _function(lambda old, new: new),
    "max": _function(lambda old, new: new if new > old else old),
    "min": _function(lambda old, new: new if new < old else old),
    "nanmax": _function(lambda old, new: new if new > old or old != old else old),
    "nanmin": _function(lambda old, new: new if new < old or old != old else old),
    "inc": _function(lambda old, limit: 0 if old >= limit else old + 1),
    "dec": _function(lambda old, limit: limit if old == 0 or old > limit else old - 1),
}


# Warps and bits

_INT = types.int32


def _shuffle(name: str) -> Any:
    return _hook(3, lambda mask, value, lane: (value, (_INT, value, _INT), f"__{name}(a, b, c)"))


def _bits(template: str, result: Any = None) -> Any:
    """`template` is given the operand's width, and finds it zero-extended in `bits`."""

    def describe(type_: Any) -> tuple[Any, tuple[Any, ...], str]:
        bits = f"((emu_u64)a << {64 - type_.bitwidth} >> {64 - type_.bitwidth})"
        return result or type_, (type_,), template.format(bits=bits, spare=64 - type_.bitwidth)

    return _hook(1, describe)


def _syncwarp(mask: int = 0xFFFFFFFF) -> None:
    _syncwarp_of(mask)


_syncwarp_of = _fixed(types.none, (_INT,), "(__syncwarp(a), 0)")
_CUDA = {
    **{name: _Position(name) for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")},
    "laneid": _Position("dim3(emu_lane)"),
    "warpsize": np.int32(32),
    "grid": _grid("(long long)blockIdx.{0} * blockDim.{0} + threadIdx.{0}"),
    "gridsize": _grid("(long long)gridDim.{0} * blockDim.{0}"),
    "shared": _module("shared", {"array": _allocator(shared=True)}),
    "local": _module("local", {"array": _allocator(shared=False)}),
    "const": _module("const", {"array_like": _function(lambda ary: ary)}),
    "atomic": _module(
        "atomic",
        {name: _atomic(combine) for name, combine in _UPDATES.items()}
        | {"cas": _cas, "compare_and_swap": _function(lambda ary, old, val: _cas(ary, 0, old, val))},
    ),
    **{
        name: _fixed(types.none, (), f"(__{name}(), 0)")
        for name in ("syncthreads", "threadfence", "threadfence_block", "threadfence_system")
    },
    **{f"syncthreads_{how}": _fixed(_INT, (_INT,), f"__syncthreads_{how}(a)") for how in ("count", "and", "or")},
    "syncwarp": _function(_syncwarp),
    **{name: _shuffle(name) for name in ("shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync")},
    **{
        name: _fixed(_INT if name == "ballot_sync" else types.boolean, (_INT, types.int64), f"__{name}(a, b != 0)")
        for name in ("ballot_sync", "all_sync", "any_sync")
    },
    "eq_sync": _fixed(types.boolean, (_INT, types.int64), "!__all_sync(a, b != 0) == !__any_sync(a, b != 0)"),
    "match_any_sync": _hook(2, lambda mask, value: (_INT, (_INT, value), "__match_any_sync(a, b)")),
    "lanemask_lt": _fixed(types.uint32, (), "(1u << emu_lane) - 1"),
    "popc": _bits("__popcll({bits})"),
    "clz": _bits("__clzll({bits}) - {spare}"),
    "ffs": _bits("__ffsll({bits})", types.uint32),
    "brev": _hook(
        1, lambda x: (types.uint64, (x,), "__brevll(a)") if x.bitwidth > 32 else (types.uint32, (_INT,), "__brev(a)")
    ),
    "selp": _function(lambda test, a, b: a if test else b),
    "nanosleep": _fixed(types.none, (_INT,), "(emu_yield(), 0)"),
    "cbrt": _real("cbrt"),
    "fma": _real("fma", 3),
}
_cuda = _module("cuda", _CUDA)
for _axis in "xyz":
    _add_axis(_axis)


# Python's own functions

_fraction, _exponent = (
    _hook(1, lambda x: (x, (x,), "({ int e; frexp(a, &e); })")),
    _hook(1, lambda x: (_INT, (x,), "({ int e; frexp(a, &e); e; })")),
)
_trunc, _fmin, _fmax = _real("trunc"), _real("fmin", 2), _real("fmax", 2)
_MATH = {
    **{name: _real(name) for name in ("floor", "ceil", "trunc", "exp2", "lgamma", "erf", "erfc")},
    **{name: _real(name, 2) for name in ("fmod", "remainder", "nextafter")},
    "gamma": _real("tgamma"),
    "ldexp": _hook(2, lambda x, exponent: (x, (x, _INT), "ldexp(a, b)")),
    "frexp": _function(lambda x: (_fraction(x), _exponent(x))),
    "modf": _function(lambda x: (x - _trunc(x), _trunc(x))),
}


def _extreme(builtin: Any, of_floats: Any, beats: Any) -> Any:
    """On a GPU two floats go to `fmin` or `fmax`, and anything else is compared in turn."""

    def function(*args: Any) -> None: ...

    @overload(function)
    def _(*args: Any) -> Any:
        if len(args) == 1:
            return (
                (lambda *args: function(*args[0]))
                if isinstance(args[0], types.BaseTuple)
                else lambda *args: builtin(args[0])
            )
        if len(args) == 2 and all(isinstance(arg, types.Float) for arg in args):
            return lambda *args: of_floats(args[0], args[1])
        return lambda *args: in_turn(*args)

    def in_turn(*args: Any) -> None: ...

    @overload(in_turn)
    def _(*args: Any) -> Any:
        if len(args) == 1:
            return lambda *args: args[0]
        common = reduce(np.promote_types, (numpy_support.as_dtype(types.unliteral(arg)) for arg in args[:2])).type
        return lambda *args: in_turn(
            common(args[1]) if beats(common(args[1]), common(args[0])) else common(args[0]), *args[2:]
        )

    return function


def _round(number: Any, ndigits: Any = None) -> None: ...


@overload(_round)
def _(number: Any, ndigits: Any = None) -> Any:
    """To a number of digits, a GPU scales in double precision and rounds to a 64-bit integer."""
    if not isinstance(ndigits, types.Integer):
        return lambda number, ndigits=None: round(number)
    real = number if isinstance(number, types.Float) else types.float64

    def to_digits(number, ndigits=None):  # type: ignore[no-untyped-def]
        near, far = 10.0 ** abs(ndigits - 22 if ndigits > 22 else ndigits), 1e22 if ndigits > 22 else 1.0
        scaled = number * near * far if ndigits >= 0 else number / near
        if not math.isfinite(scaled):
            return real(number)
        return real(round(scaled) / far / near if ndigits >= 0 else round(scaled) * near)

    return to_digits


BUILTINS = {
    "round": _round,
    "min": _extreme(min, _fmin, operator.lt),
    "max": _extreme(max, _fmax, operator.gt),
    "print": _function(lambda *args: None),
}
_LIBRARIES = {"math": _module("math", vars(math) | _MATH), "numba": _module("numba", vars(numba) | {"cuda": _cuda})}


def member(dotted: str) -> Any:
    """What stands in for a name of `math` or `numba`, if anything does."""
    library, *names = dotted.split(".")
    return reduce(lambda owner, name: getattr(owner, name, None), names, _LIBRARIES.get(library))
