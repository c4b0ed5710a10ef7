"""`pycuda.elementwise`, `pycuda.reduction` and `pycuda.scan`."""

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
        self._mapped = _module(options, "pycuda.cu.j2", arguments=arguments, operation=operation, **text).get_function(
            "mapped"
        )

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
        text = {"arguments": arguments or "const out_type* in", "operation": map_expr or "in[i]", "preamble": preamble}
        text |= {"result": dtype_to_ctype(dtype_out), "neutral": neutral, "reduce_expr": reduce_expr}
        self._module = _module(options, "pycuda.cu.j2", **text)
        self._mapped, self._folded = map(self._module.get_function, ("mapped", "folded"))

    def __call__(self, *args: Any, stream: Any = None, allocator: Any = None, out: Any = None) -> Any:
        blocks = max(_blocks(count := _count(args)), 1)
        partials, out = GPUArray((blocks,), self.dtype_out), GPUArray((), self.dtype_out) if out is None else out
        self._mapped(*args, partials, count, block=(THREADS, 1, 1), grid=(blocks, 1))
        self._folded(partials, out, blocks, block=(THREADS, 1, 1))
        return out


class InclusiveScanKernel:
    def __init__(
        self,
        dtype: Any,
        scan_expr: str,
        neutral: str | None = None,
        name_prefix: str = "scan",
        options: Any = None,
        preamble: str = "",
        devices: Any = None,
    ) -> None:
        if (exclusive := isinstance(self, ExclusiveScanKernel)) and neutral is None:
            raise ValueError("an exclusive scan needs a neutral element")
        text = {"result": dtype_to_ctype(dtype), "scan_expr": scan_expr, "neutral": neutral, "preamble": preamble}
        self._scan = _module(options, "pycuda_scan.cu.j2", exclusive=exclusive, **text).get_function("scan")

    def __call__(self, input_ary: Any, output_ary: Any = None, allocator: Any = None, stream: Any = None) -> Any:
        if isinstance(output_ary, str):
            output_ary = GPUArray(input_ary.shape, input_ary.dtype)
        out = input_ary if output_ary is None else output_ary
        if out.shape != input_ary.shape:
            raise ValueError("the input and the output must have one shape")
        self._scan(input_ary, out, _count((input_ary, out)), block=(THREADS, 1, 1))
        return out


class ExclusiveScanKernel(InclusiveScanKernel):
    pass


def dtype_to_ctype(dtype: Any) -> str:
    number = t.element_of(np.dtype(dtype))
    if not isinstance(number, t.Number):
        raise NotImplementedError(f"transpile does not provide a C type for {np.dtype(dtype)}")
    return C_TYPES[number].replace("complex", "pycuda::complex")


def _module(options: Any, template: str, **text: object) -> SourceModule:
    source = environment("python").get_template(template).render(threads=THREADS, **text)
    return SourceModule(source, options=options)


def _count(args: tuple[Any, ...]) -> int:
    arrays = [arg for arg in args if isinstance(arg, GPUArray)]
    if not arrays or not all(array.flags.forc for array in arrays):
        raise RuntimeError("this kernel needs at least one array, and takes only contiguous ones")
    return int(arrays[0].size)


def _blocks(count: int) -> int:
    return min(-(-count // THREADS), _MOST_BLOCKS)
