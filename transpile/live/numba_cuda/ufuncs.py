"""`vectorize` and `guvectorize` for the target `cuda`, and `cuda.reduce`: kernels of ours round a device function."""

import functools
import math
import re
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from transpile.frontends.python import foreign
from transpile.frontends.python import types as t
from transpile.live import generated
from transpile.live.callables import MOST_BLOCKS, THREADS
from transpile.live.numba_cuda.devicearray import (
    DeviceNDArray,
    as_cuda_array,
    device_array,
    is_cuda_array,
    is_cuda_ndarray,
    to_device,
)
from transpile.live.numba_cuda.dispatcher import CUDA, CUDADispatcher, jit
from transpile.live.numba_cuda.types import read_signature
from transpile.live.site import require_own_device
from transpile.live.snapshots import snapshot
from transpile.live.ufuncs import Shape, broadcast_strides
from transpile.runtimes.arrays import restrided
from transpile.runtimes.warm import Started, WarmLaunches

Dtypes = tuple[np.dtype[Any], ...]
_FAN_IN = 128
"""How many values each thread of a reduction folds."""
_FOLD = """\
def reduce(values, partials, init, is_last):
    for t in range(cuda.grid(1), partials.size, cuda.gridsize(1)):
        total = values[t]
        for i in range(t + partials.size, values.size, partials.size):
            total = combine(total, values[i])
        partials[t] = total
        if is_last:
            partials[t] = combine(partials[t], init)
"""


class _Ufunc:
    """As Numba's builder, with `add` and `build_ufunc`, and also the ufunc that it builds."""

    def __init__(self, func: Any, identity: Any = None, cache: bool = False, targetoptions: Any = None) -> None:
        if cache:
            raise TypeError("caching is not supported")
        if unknown := set(targetoptions or ()) - {"nopython"}:
            raise TypeError(f"the target `cuda` does not support the option `{min(unknown)}`")
        self.py_func = foreign.python_function(func) or func
        self.identity = identity
        functools.update_wrapper(self, self.py_func, updated=())  # type: ignore[arg-type]
        self._loops: dict[Dtypes, tuple[CUDADispatcher, tuple[Any, ...]]] = {}
        """By the inputs' dtypes, the device function and its signature."""
        self._kernels: dict[tuple[CUDADispatcher, str], CUDADispatcher] = {}
        self._warm = WarmLaunches()

    def disable_compile(self) -> None:
        """It never compiles for other types than its signatures'."""

    def build_ufunc(self) -> Any:
        return self

    def _run(self, core: CUDADispatcher, lines: Sequence[str], count: int, arrays: Sequence[Any]) -> Started | None:
        """`lines` do the work of position `i`, with `core` and the arrays `a0`, `a1` and so on."""
        name = core._definition.name + "_kernel"
        text = "\n        ".join(
            (
                f"def {name}(count, {', '.join(f'a{number}' for number in range(len(arrays)))}):\n"
                "    for i in range(cuda.grid(1), count, cuda.gridsize(1)):",
                *lines,
            )
        )
        if (core, text) not in self._kernels:
            self._kernels[core, text] = jit(generated.define(text + "\n", name, cuda=CUDA, core=core))
        return self._kernels[core, text].start(*_grid(count), 0, (count, *arrays)) if count else None


class CUDAVectorize(_Ufunc):
    def add(self, sig: Any) -> None:
        core, signature = jit(self.py_func, device=True, inline="always"), read_signature(sig)
        core.compiled = snapshot(core)
        if signature[0] is None:
            from transpile.frontends.python.live import result_type

            signature = result_type(core, signature[1:]), *signature[1:]
        self._loops[tuple(type_.numpy for type_ in signature[1:])] = core, signature

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        require_own_device()
        if out is None and (made := self._warm.start(None, args)):
            return made[0]
        if isinstance(out, DeviceNDArray) and self._warm.start("out", (*args, out)) is not None:
            return out
        dtypes = self._choose(args)
        core, (result, *_) = self._loops[dtypes]
        # A number counts as an array of one element.
        given = [np.array([arg], dtype) if _is_number(arg) else arg for arg, dtype in zip(args, dtypes, strict=True)]
        inputs = list(map(_on_device, given))
        shape = np.broadcast_shapes(*(array.shape for array in inputs))
        output = _output(out, shape, result.numpy)
        arrays = [restrided(array, shape, broadcast_strides(array, shape)) for array in (output, *inputs)]
        if len(shape) != 1 and all(array.c_contiguous or not any(array.strides) for array in arrays):
            arrays = [restrided(a, (a.size,), (a.itemsize if a.c_contiguous else 0,)) for a in arrays]
        lines, at = _coordinates(arrays[0].ndim)
        lines.append(f"a0[{at}] = core({', '.join(f'a{number}[{at}]' for number in range(1, len(arrays)))})")
        started, positions = self._run(core, lines, output.size, arrays), [*range(2, 2 + len(args)), 1]
        if out is None:
            self._warm.learn(None, args, started, [output], positions)
        else:
            self._warm.learn("out", (*args, out), started, (), positions)
        return _result(output, out, any(map(is_cuda_array, args)))

    def reduce(self, arg: Any, stream: Any = 0) -> Any:
        """In Numba's order, which halves the array each time."""
        if arg.ndim != 1:
            raise ValueError("only an array of one dimension can be reduced")
        if not arg.size:
            raise TypeError("Reduction on an empty array.")
        values, leftovers = _on_device(arg), []
        while (count := values.size) > 1:
            leftovers += [values[-1:]] * (count % 2)
            values = self(values[: count // 2], values[count // 2 : count // 2 * 2])
        return functools.reduce(self, reversed(leftovers), values)[0]

    def _choose(self, args: Sequence[Any]) -> Dtypes:
        """Arrays must match exactly. Numbers are converted if no signature has their own types."""
        own = tuple(arg.dtype if hasattr(arg, "dtype") else _host_or_device(arg).dtype for arg in args)
        if own in self._loops:
            return own
        matches = [
            dtypes
            for dtypes in self._loops
            if len(dtypes) == len(args)
            and all(_is_number(arg) or mine == wanted for arg, mine, wanted in zip(args, own, dtypes, strict=True))
        ]
        if not matches:
            raise TypeError(f"No matching version: a GPU ufunc casts no array, and got ({', '.join(map(str, own))})")
        if len(matches) > 1:
            raise TypeError("the call is ambiguous between signatures: give its numbers NumPy's types")
        return matches[0]


class CUDAGUFuncVectorize(_Ufunc):
    def __init__(self, func: Any, sig: str, writable_args: Any = (), **options: Any) -> None:
        if writable_args:
            raise TypeError("writable_args are not supported")
        super().__init__(func, **options)
        self.signature = sig
        inputs, _, outputs = sig.partition("->")
        self._inputs, self._outputs = (
            [tuple(re.findall(r"\w+", group)) for group in re.findall(r"\((.*?)\)", side)] for side in (inputs, outputs)
        )
        if undefined := set().union(*self._outputs) - set().union(*self._inputs):
            raise NameError(f"undefined output symbols: {','.join(sorted(undefined))}")

    def add(self, sig: Any) -> None:
        result, *parameters = read_signature(sig)
        if result not in (None, t.NONE):
            raise TypeError(f"guvectorized functions cannot return values: signature {sig} specifies {result}")
        dtypes = tuple(getattr(type_, "element", type_).numpy for type_ in parameters)
        self._loops[dtypes[: len(self._inputs)]] = jit([sig], device=True)(self.py_func), tuple(parameters)

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        count, wanted = len(self._inputs), len(self._outputs)
        if out is not None and len(args) > count:
            raise ValueError("cannot specify argument 'out' as both positional and keyword")
        if len(args) not in (count, count + wanted):
            raise TypeError(f"this gufunc takes {count} or {count + wanted} positional arguments, and got {len(args)}")
        outs = args[count:] or (out if isinstance(out, tuple) else (out,) * wanted)
        given = list(map(_host_or_device, args[:count]))
        dtypes = self._choose(tuple(array.dtype for array in given))
        core, parameters = self._loops[dtypes]
        inputs = [_on_device(a if a.dtype == d else np.asarray(a, d)) for a, d in zip(given, dtypes, strict=True)]
        loop, extents = self._schedule([array.shape for array in inputs])
        cores = [tuple(extents[symbol] for symbol in symbols) for symbols in (*self._inputs, *self._outputs)]
        outputs = [
            _output(given_out, (*loop, *shape), getattr(type_, "element", type_).numpy)
            for given_out, shape, type_ in zip(outs, cores[count:], parameters[count:], strict=True)
        ]
        loop = loop or (1,)
        arrays = []
        for array, shape, type_ in zip((*inputs, *outputs), cores, parameters, strict=True):
            whole, strides = (*loop, *shape), broadcast_strides(array, (*loop, *shape))
            # A parameter that is an array takes a number as an array of one element.
            is_boxed = isinstance(type_, t.Array) and not shape
            arrays.append(restrided(array, whole + (1,) * is_boxed, strides + (array.itemsize,) * is_boxed))
        lines, at = _coordinates(len(loop))
        lines.append(f"core({', '.join(f'a{number}[{at}]' for number in range(len(arrays)))})")
        self._run(core, lines, math.prod(loop), arrays)
        stays = any(map(is_cuda_array, (*args, *outs)))
        results = tuple(_result(output, given_out, stays) for output, given_out in zip(outputs, outs, strict=True))
        return results[0] if wanted == 1 else results

    def _choose(self, own: Dtypes) -> Dtypes:
        """Failing an exact match, Numba takes the first signature whose types fit into the arguments'."""
        narrower = (dtypes for dtypes in self._loops if all(map(np.can_cast, dtypes, own)))
        if (found := own if own in self._loops else next(narrower, None)) is None:
            raise TypeError(f"no matching signature for ({', '.join(map(str, own))})")
        return found

    def _schedule(self, shapes: Sequence[Shape]) -> tuple[Shape, dict[str, int]]:
        """The shape to loop over, and each symbol's extent."""
        outer, extents = [], dict[str, int]()
        for number, (shape, symbols) in enumerate(zip(shapes, self._inputs, strict=True), 1):
            if (split := len(shape) - len(symbols)) < 0:
                raise ValueError(f"arg #{number}: insufficient inner dimension")
            outer.append(shape[:split])
            for axis, symbol in enumerate(symbols, split):
                if extents.setdefault(symbol, shape[axis]) != shape[axis]:
                    raise ValueError(f"arg #{number}: shape[{axis}] mismatch argument")
        # An input of one element adds no axis to the loop.
        return np.broadcast_shapes(outer[0], *(shape for shape in outer if shape != (1,))), extents


class Reduce:
    def __init__(self, functor: types.FunctionType) -> None:
        self._kernel = jit(generated.define(_FOLD, "reduce", cuda=CUDA, combine=jit(functor, device=True)))

    def __call__(self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0) -> Any:
        if arr.ndim != 1:
            raise TypeError("only support 1D array")
        values, init = _on_device(arr[:size]), arr.dtype.type(init)
        if not values.size:
            return init
        is_last = False
        while not is_last:
            partials = device_array(-(-values.size // _FAN_IN), values.dtype)
            is_last = partials.size == 1
            self._kernel[_grid(partials.size)](values, partials, init, is_last)
            values = partials
        return values[0] if res is None else res[:1].copy_to_device(values)


def vectorize(ftylist_or_function: Any = (), target: str = "cuda", identity: Any = None, **options: Any) -> Any:
    return _decorator(functools.partial(CUDAVectorize, identity=identity), ftylist_or_function, target, options)


def guvectorize(ftylist: Any, signature: str, target: str = "cuda", identity: Any = None, **options: Any) -> Any:
    return _decorator(
        functools.partial(CUDAGUFuncVectorize, sig=signature, identity=identity), ftylist, target, options
    )


def _decorator(builder: Callable[..., Any], signatures: Any, target: str, options: dict[str, Any]) -> Any:
    if target != "cuda" or callable(signatures):
        raise NotImplementedError("transpile provides ufuncs only with signatures and `target='cuda'`: install Numba")

    def decorate(function: Any) -> Any:
        ufunc = builder(function, cache=options.pop("cache", False), targetoptions=options)
        for signature in [signatures] if isinstance(signatures, str) else signatures:
            ufunc.add(signature)
        return ufunc

    return decorate


def _grid(count: int) -> tuple[int, int]:
    return min(-(-count // THREADS), MOST_BLOCKS), THREADS


def _coordinates(rank: int) -> tuple[list[str], str]:
    """The lines that turn `i` into an index of the first `rank` axes of `a0`, and that index."""
    lines = ["rest = i"]
    for axis in range(rank - 1, 0, -1):
        lines.append(f"rest, i{axis} = divmod(rest, a0.shape[{axis}])")
    return lines, ", ".join(("rest", *(f"i{axis}" for axis in range(1, rank))))


def _is_number(arg: Any) -> bool:
    return isinstance(arg, int | float | complex | np.number)


def _host_or_device(arg: Any) -> Any:
    return as_cuda_array(arg) if is_cuda_array(arg) else np.asarray(arg)


def _on_device(arg: Any) -> DeviceNDArray:
    return as_cuda_array(arg) if is_cuda_array(arg) else to_device(np.asarray(arg, order="C"))


def _output(out: Any, shape: Shape, dtype: np.dtype[Any]) -> DeviceNDArray:
    output = as_cuda_array(out) if is_cuda_array(out) else device_array(shape, dtype)
    if out is not None and (output if is_cuda_array(out) else out).shape != shape:
        raise ValueError(f"output shape mismatch: it must be {shape}")
    return output


def _result(output: DeviceNDArray, out: Any, stays_on_device: bool) -> Any:
    if out is None:
        return output if stays_on_device else output.copy_to_host()
    return (out if is_cuda_ndarray(out) else output) if is_cuda_array(out) else output.copy_to_host(out)
