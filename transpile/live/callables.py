"""The objects that users call, each as its original library would have it called."""

import math
import operator
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from transpile.core.diagnostics import reject
from transpile.frontends.python import types as t
from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.script.objects import Elementwise, RawKernel, Reduction
from transpile.frontends.python.ufunc_parameters import REDUCTION_THREADS, UfuncParameter, bind_types, parameters_of
from transpile.live.arguments import argument_key, launch_facts
from transpile.live.definitions import Definition
from transpile.live.site import Call, Site
from transpile.runtimes.arrays import DeviceArray, to_device
from transpile.runtimes.function import Extents, Function
from transpile.runtimes.module import Module

_THREADS = 256
_MOST_BLOCKS = 1 << 16


class Launcher:
    def __init__(self, definition: Definition, site: Site) -> None:
        self._definition, self._site = definition, site
        self._built: dict[Hashable, tuple[Module, Function]] = {}
        self.original = getattr(definition, "original", None)
        """What was given to `transpile.jit`."""

    @property
    def ports(self) -> list[str]:
        """The text of each port made so far."""
        return [module.program.source for module, _ in self._built.values()]

    def to_device(self, array: ArrayLike) -> DeviceArray:
        """A copy that stays on the device between launches. `copy_to_host` brings it back."""
        return to_device(array, self._site.device)

    def device_array(self, shape: int | Sequence[int], dtype: DTypeLike = np.float64) -> DeviceArray:
        return DeviceArray(self._site.device, tuple(np.atleast_1d(shape).tolist()), np.dtype(dtype))

    def specialise(self, args: Sequence[Any], threads: int = 1) -> tuple[Module, Function]:
        """The port for these arguments, and for a grid with at most this many threads on an axis."""
        if isinstance(self._definition.cuda_text, RawKernel):
            args = ()
        key = (launch_facts(args, threads if args else 1), *map(argument_key, args))
        if (built := self._built.get(key)) is None:
            module = self._definition.build(self._site, args, Assumptions(*launch_facts(args, threads)))
            built = self._built[key] = module, module.get_function(self._definition.name)
        return built

    def _launch(self, grid: Extents, block: Extents, shared_mem: int, *args: Any) -> None:
        function = self.specialise(args, _most_threads(grid, block))[1]
        for observer in self._site.observers:
            observer(Call(self._definition, grid, block, shared_mem, args))
        function.enqueue(grid, block, args, shared_mem)

    def _reject(self, message: str, hint: str) -> NoReturn:
        reject("E0611", self._definition.span, f"`{self._definition.name}` {message}", hint)


def _most_threads(grid: Any, block: Any) -> int:
    try:
        blocks, threads = (max(extents) if isinstance(extents, tuple | list) else extents for extents in (grid, block))
        return operator.index(blocks) * operator.index(threads)
    except (TypeError, ValueError):
        return 1  # The launch itself says what is wrong.


class Kernel(Launcher):
    def __getitem__(self, configuration: tuple[Any, ...]) -> Callable[..., None]:
        """Numba's `kernel[grid, block, stream, shared bytes](...)`. Launches run in order, so the stream is ignored."""
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            self._reject("needs a grid and a block", "launch it as `kernel[grid, block](...)`")
        return partial(self._launch, *configuration[:2], configuration[3] if len(configuration) == 4 else 0)

    def __call__(self, *launch: Any, shared_mem: int = 0, stream: Any = None) -> None:
        """CuPy's `kernel(grid, block, args)`."""
        if len(launch) not in (3, 4) or not isinstance(launch[2], tuple | list):
            self._reject("needs a grid and a block", "launch it as `kernel[grid, block](...)`, or use `.forall(n)`")
        self._launch(launch[0], launch[1], launch[3] if len(launch) == 4 else shared_mem, *launch[2])

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> Callable[..., None]:
        """Launch at least `ntasks` threads in a row."""
        if ntasks < 0:
            self._reject(f"cannot run {ntasks} threads", "pass the number of elements")

        def launch(*args: Any) -> None:
            if ntasks:
                most = self.specialise(args, ntasks)[1].kernel.max_threads or _THREADS
                threads = tpb or min(_THREADS, most)
                self._launch(-(-ntasks // threads), threads, sharedmem, *args)

        return launch


class _Ufunc(Launcher):
    def __init__(self, definition: Definition, site: Site, kernel: Elementwise | Reduction) -> None:
        super().__init__(definition, site)
        self._kernel = kernel
        self._inputs, self._outputs = parameters_of(kernel)

    def _typed(self, args: Sequence[Any]) -> tuple[list[Any], list[t.Number]]:
        """The arguments with each number in its parameter's type, and the outputs' types."""
        count = len(self._inputs)
        if len(args) not in (count, count + len(self._outputs)):
            self._reject(f"takes {count} inputs, and got {len(args)} arguments", "pass every output or none")
        try:
            types = bind_types(self._kernel, [t.type_of(arg) for arg in args])[1]
            typed = [arg if _is_array(arg) else type_.numpy.type(arg) for arg, type_ in zip(args, types, strict=False)]
        except (TypeError, OverflowError) as error:
            self._reject(f"cannot be launched so: {error}", "pass arrays and numbers")
        return typed, types[count:]

    def _broadcast(self, args: Sequence[Any], parameters: Sequence[UfuncParameter]) -> tuple[int, ...] | None:
        shapes = [
            arg.shape for arg, parameter in zip(args, parameters, strict=False) if _is_array(arg) and not parameter.raw
        ]
        try:
            return np.broadcast_shapes(*shapes) if len(set(shapes)) > 1 else shapes[0] if shapes else None
        except ValueError:
            self._reject(f"cannot broadcast the shapes {', '.join(map(str, shapes))}", "reshape the arrays")

    def _outputs_for(self, args: list[Any], types: Sequence[t.Number], shape: tuple[int, ...]) -> list[Any]:
        """New outputs are on the device if any input is."""
        given = args[len(self._inputs) :]
        for output, parameter in zip(given, self._outputs, strict=False):
            if output.shape != shape and not parameter.raw:
                self._reject(f"needs `{parameter.name}` to have the shape {shape}, not {output.shape}", "reshape it")
        if any(isinstance(arg, DeviceArray) for arg in args):
            return given or [DeviceArray(self._site.device, shape, type_.numpy) for type_ in types]
        return given or [np.empty(shape, type_.numpy) for type_ in types]


def _is_array(arg: Any) -> bool:
    return isinstance(arg, np.ndarray | DeviceArray)


class ElementwiseKernel(_Ufunc):
    def __call__(self, *args: Any, size: int | None = None, block_size: int = _THREADS, stream: Any = None) -> Any:
        typed, output_types = self._typed(args)
        shape = self._broadcast(typed, (*self._inputs, *self._outputs))
        if (shape is None) == (size is None) and (size is not None or any(map(_is_array, typed))):
            self._reject("takes `size` if, and only if, all its arrays are raw", "add or remove `size=`")
        shape = (size,) if size is not None else shape or ()
        outputs = self._outputs_for(typed, output_types, shape)
        everything = [*typed[: len(self._inputs)], *outputs]
        if self._broadcast(everything, (*self._inputs, *self._outputs)) is None:
            everything.append(np.int64(math.prod(shape)))
        if count := math.prod(shape):
            self._launch(min(-(-count // block_size), _MOST_BLOCKS), block_size, 0, *everything)
        assert isinstance(self._kernel, Elementwise)
        if self._kernel.no_return:
            return None
        return outputs[0] if len(outputs) == 1 and not self._kernel.return_tuple else tuple(outputs)


class ReductionKernel(_Ufunc):
    def __call__(
        self, *args: Any, axis: Any = None, keepdims: bool = False, out: Any = None, stream: Any = None
    ) -> Any:
        typed, output_types = self._typed(args if out is None else (*args, out))
        shape = self._broadcast(typed, self._inputs) or ()
        try:
            axes = range(len(shape)) if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, len(shape))
        except (ValueError, TypeError) as error:
            self._reject(f"cannot reduce so: {error}", "pass axes that the inputs have")
        assert isinstance(self._kernel, Reduction)
        if self._kernel.identity is None and any(shape[reduced] == 0 for reduced in axes):
            self._reject("has no identity, so it cannot reduce an empty axis", "give the kernel an identity")
        kept = tuple(1 if position in axes else extent for position, extent in enumerate(shape))
        dropped = tuple(extent for position, extent in enumerate(shape) if position not in axes)
        outputs = self._outputs_for(typed, output_types, kept if keepdims else dropped)
        if count := math.prod(kept):
            # The kernel reduces the axes on which its outputs have an extent of 1.
            views = [_with_shape(output, kept) for output in outputs]
            self._launch(min(count, _MOST_BLOCKS // 16), REDUCTION_THREADS, 0, *typed[: len(self._inputs)], *views)
        return outputs[0]  # As in CuPy, a kernel with several outputs is given them.


def _with_shape(array: Any, shape: tuple[int, ...]) -> Any:
    """A view that differs only in axes of extent 1."""
    return array.reshape(shape) if isinstance(array, np.ndarray) else array.with_shape(shape)


def wrap(definition: Definition, site: Site) -> Launcher:
    match definition.cuda_text:
        case Elementwise() as kernel:
            return ElementwiseKernel(definition, site, kernel)
        case Reduction() as kernel:
            return ReductionKernel(definition, site, kernel)
    return Kernel(definition, site)
