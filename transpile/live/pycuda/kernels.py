"""`pycuda.elementwise` and `pycuda.reduction`."""

from typing import Any

import numpy as np

from transpile.core.support_code import environment
from transpile.frontends.python import types as t
from transpile.frontends.python.ufunc_parameters import C_TYPES
from transpile.live.callables import THREADS
from transpile.live.pycuda.driver import SourceModule
from transpile.live.pycuda.gpuarray import GPUArray

_MOST_BLOCKS = 1024


class ElementwiseKernel:
    def __init__(
        self, arguments: str, operation: str, name: str = "kernel", keep: bool = False, options: Any = None, **text: str
    ) -> None:
        text = {"preamble": "", "loop_prep": "", "after_loop": "", "result": "", **text}
        self._mapped = _module(options, arguments=arguments, operation=operation, **text).get_function("mapped")

    def __call__(self, *args: Any, stream: Any = None) -> None:
        if count := _count(args):
            self._mapped(*args, count, block=(THREADS, 1, 1), grid=(_blocks(count), 1))


class ReductionKernel:
    def __init__(
        self,
        dtype_out: Any,
        neutral: str,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: str | None = None,
        name: str = "reduce_kernel",
        keep: bool = False,
        options: Any = None,
        preamble: str = "",
    ) -> None:
        self.dtype_out = np.dtype(dtype_out)
        number = t.element_of(self.dtype_out)
        assert isinstance(number, t.Number)
        text = {"arguments": arguments or "const out_type* in", "operation": map_expr or "in[i]", "preamble": preamble}
        self._module = _module(options, result=C_TYPES[number], neutral=neutral, reduce_expr=reduce_expr, **text)
        self._mapped, self._folded = map(self._module.get_function, ("mapped", "folded"))

    def __call__(self, *args: Any, stream: Any = None, allocator: Any = None, out: Any = None) -> Any:
        blocks = max(_blocks(count := _count(args)), 1)
        partials, out = GPUArray((blocks,), self.dtype_out), GPUArray((), self.dtype_out) if out is None else out
        self._mapped(*args, partials, count, block=(THREADS, 1, 1), grid=(blocks, 1))
        self._folded(partials, out, blocks, block=(THREADS, 1, 1))
        return out


def _module(options: Any, **text: str) -> SourceModule:
    source = environment("python").get_template("pycuda.cu.j2").render(threads=THREADS, **text)
    return SourceModule(source, options=options)


def _count(args: tuple[Any, ...]) -> int:
    arrays = [arg for arg in args if isinstance(arg, GPUArray)]
    if not arrays or not all(array.flags.forc for array in arrays):
        raise RuntimeError("this kernel needs at least one array, and takes only contiguous ones")
    return int(arrays[0].size)


def _blocks(count: int) -> int:
    return min(-(-count // THREADS), _MOST_BLOCKS)
