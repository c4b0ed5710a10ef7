"""Calls of CuPy's `ElementwiseKernel` and `ReductionKernel`: broadcasting, outputs and the launch's shape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from transpile.frontends.python import types as t
from transpile.frontends.python.script.objects import Elementwise, Reduction
from transpile.frontends.python.ufunc_parameters import REDUCTION_THREADS, UfuncParameter, bind_types, parameters_of
from transpile.live.callables import MOST_BLOCKS, THREADS, Kernel, Launcher
from transpile.live.definitions import Definition
from transpile.live.site import Site, require_own_device
from transpile.runtimes.arrays import DeviceArray, as_array, contiguity, restrided
from transpile.runtimes.warm import Started

Shape = tuple[int, ...]


class _Ufunc(Launcher):
    def __init__(self, definition: Definition, site: Site, kernel: Elementwise | Reduction) -> None:
        super().__init__(definition, site)
        self._kernel = kernel
        self._inputs, self._outputs = parameters_of(kernel)

    def _typed(self, args: Sequence[Any]) -> tuple[list[Any], list[t.Number]]:
        """The arguments with each number in its parameter's type, and the outputs' types."""
        count, args = len(self._inputs), list(map(as_array, args))
        if len(args) not in (count, count + len(self._outputs)):
            self._reject(f"takes {count} inputs, and got {len(args)} arguments", "pass every output or none")
        try:
            types = bind_types(self._kernel, [t.type_of(arg) for arg in args])[1]
            typed = [arg if _is_array(arg) else type_.numpy.type(arg) for arg, type_ in zip(args, types, strict=False)]
        except (TypeError, OverflowError) as error:
            self._reject(f"cannot be launched so: {error}", "pass arrays and numbers")
        return typed, types[count:]

    def _broadcast(self, args: Sequence[Any], parameters: Sequence[UfuncParameter]) -> Shape | None:
        shapes = [args[position].shape for position in _broadcast_positions(args, parameters)]
        try:
            return np.broadcast_shapes(*shapes) if len(set(shapes)) > 1 else shapes[0] if shapes else None
        except ValueError:
            self._reject(f"cannot broadcast the shapes {', '.join(map(str, shapes))}", "reshape the arrays")

    def _outputs_for(self, args: list[Any], types: Sequence[t.Number], shape: Shape, on_device: bool) -> list[Any]:
        """New outputs are on the device if any input is."""
        given = args[len(self._inputs) :]
        for output, parameter in zip(given, self._outputs, strict=False):
            if output.shape != shape and not parameter.raw:
                self._reject(f"needs `{parameter.name}` to have the shape {shape}, not {output.shape}", "reshape it")
        if on_device or any(isinstance(arg, DeviceArray) for arg in args):
            return given or [DeviceArray.empty(self._site.device, shape, type_.numpy) for type_ in types]
        return given or [np.empty(shape, type_.numpy) for type_ in types]

    def _learn(self, how: object, args: Sequence[Any], started: Started | None, outputs: list[Any]) -> None:
        if all(isinstance(output, DeviceArray) for output in outputs):
            self._warm.learn(how, args, started, outputs if len(args) == len(self._inputs) else ())


class ElementwiseKernel(_Ufunc):
    def __call__(
        self,
        *args: Any,
        size: int | None = None,
        block_size: int = THREADS,
        stream: Any = None,
        on_device: bool = False,
    ) -> Any:
        assert isinstance(self._kernel, Elementwise)
        require_own_device()
        outputs = self._warm.start(how := (size, block_size, on_device), args)
        if outputs is None:
            outputs = self._in_full(how, args, size, block_size, on_device)
        if self._kernel.no_return:
            return None
        results = args[len(self._inputs) :] or tuple(outputs)
        return results[0] if len(results) == 1 and not self._kernel.return_tuple else results

    def _in_full(
        self, how: object, args: Sequence[Any], size: int | None, block_size: int, on_device: bool
    ) -> list[Any]:
        parameters = (*self._inputs, *self._outputs)
        if block_size < 1:
            self._reject(f"cannot run in blocks of {block_size} threads", "pass a positive `block_size`")
        typed, output_types = self._typed(args)
        shape = self._broadcast(typed, parameters)
        if (shape is None) == (size is None) and (size is not None or any(map(_is_array, typed))):
            self._reject("takes `size` if, and only if, all its arrays are raw", "add or remove `size=`")
        shape = (int(size),) if size is not None else shape or ()
        outputs = self._outputs_for(typed, output_types, shape, on_device)
        everything = [*typed[: len(self._inputs)], *outputs]
        positions = _broadcast_positions(everything, parameters)
        if not positions:
            everything.append(np.int64(math.prod(shape)))
        if count := math.prod(shape):
            if self._kernel.reduce_dims and len(shape) > 1:
                merged = _merge_axes([everything[position] for position in positions], shape)
                for position, array in zip(positions, merged, strict=True):
                    everything[position] = array
            started = self.start(min(-(-count // block_size), MOST_BLOCKS), block_size, 0, everything)
            self._learn(how, args, started, outputs)
        return outputs


class ReductionKernel(_Ufunc):
    def __call__(
        self,
        *args: Any,
        axis: Any = None,
        keepdims: bool = False,
        out: Any = None,
        stream: Any = None,
        on_device: bool = False,
    ) -> Any:
        require_own_device()
        args = args if out is None else (*args, out)
        outputs = self._warm.start(how := (axis, keepdims, on_device), args)
        if outputs is None:
            outputs = self._in_full(how, args, axis, keepdims, on_device)
        return (args[len(self._inputs) :] or outputs)[0]  # As in CuPy, a kernel with several outputs is given them.

    def _in_full(self, how: object, args: Sequence[Any], axis: Any, keepdims: bool, on_device: bool) -> list[Any]:
        assert isinstance(self._kernel, Reduction)
        typed, output_types = self._typed(args)
        shape = self._broadcast(typed, self._inputs) or ()
        try:
            axes = range(len(shape)) if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, len(shape))
        except (ValueError, TypeError) as error:
            self._reject(f"cannot reduce so: {error}", "pass axes that the inputs have")
        if self._kernel.identity is None and any(shape[reduced] == 0 for reduced in axes):
            self._reject("has no identity, so it cannot reduce an empty axis", "give the kernel an identity")
        kept = tuple(1 if position in axes else extent for position, extent in enumerate(shape))
        dropped = tuple(extent for position, extent in enumerate(shape) if position not in axes)
        outputs = self._outputs_for(typed, output_types, kept if keepdims else dropped, on_device)
        if count := math.prod(kept):
            # The kernel reduces the axes on which its outputs have an extent of 1.
            views = [_reshaped(output, kept) for output in outputs]
            everything = [*typed[: len(self._inputs)], *views]
            self._learn(how, args, self.start(min(count, MOST_BLOCKS // 16), REDUCTION_THREADS, 0, everything), outputs)
        return outputs


def wrap(definition: Definition, site: Site) -> Launcher:
    match definition.cuda_text:
        case Elementwise() as kernel:
            return ElementwiseKernel(definition, site, kernel)
        case Reduction() as kernel:
            return ReductionKernel(definition, site, kernel)
    return Kernel(definition, site)


def _is_array(arg: Any) -> bool:
    return isinstance(arg, np.ndarray | DeviceArray)


def _broadcast_positions(args: Sequence[Any], parameters: Sequence[UfuncParameter]) -> list[int]:
    pairs = enumerate(zip(args, parameters, strict=False))
    return [position for position, (arg, parameter) in pairs if _is_array(arg) and not parameter.raw]


def _reshaped(array: Any, shape: Shape) -> Any:
    """A view that differs only in axes of extent 1."""
    return array.reshape(shape) if isinstance(array, np.ndarray) else array.view_by(lambda view: view.reshape(shape))


def _merge_axes(arrays: list[Any], shape: Shape) -> list[Any]:
    """Join the neighboring axes that every array steps through as one, as `reduce_dims` asks. `_ind` shows it."""
    if all(array.shape == shape and contiguity(array)[0] for array in arrays):
        return [restrided(array, (array.size,), (array.itemsize,)) for array in arrays]
    if len(shape) == 2:
        return arrays
    strides = [broadcast_strides(array, shape) for array in arrays]
    axes: list[int] = []
    extents: list[int] = []
    for axis in (axis for axis, extent in enumerate(shape) if extent != 1):
        joins = bool(axes) and all(steps[axis] * shape[axis] == steps[axes[-1]] for steps in strides)
        if joins:
            axes[-1], extents[-1] = axis, extents[-1] * shape[axis]
        else:
            axes.append(axis)
            extents.append(shape[axis])
    pairs = zip(arrays, strides, strict=True)
    return [restrided(array, tuple(extents), tuple(steps[axis] for axis in axes)) for array, steps in pairs]


def broadcast_strides(array: Any, shape: Shape) -> Shape:
    own = (0 if extent == 1 else stride for extent, stride in zip(array.shape, array.strides, strict=True))
    return (*[0] * (len(shape) - array.ndim), *own)[array.ndim - min(array.ndim, len(shape)) :]
