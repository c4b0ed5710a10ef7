"""`pycuda.elementwise`, `pycuda.reduction` and `pycuda.scan`."""

import functools
from typing import Any

import numpy as np

from transpile.core.support_code import environment
from transpile.live.callables import THREADS
from transpile.live.pycuda.c_types import dtype_to_ctype
from transpile.live.pycuda.driver import Function, SourceModule
from transpile.live.pycuda.gpuarray import GPUArray

_MOST_BLOCKS = 1024


class ElementwiseKernel:
    def __init__(
        self, arguments: Any, operation: str, name: str = "kernel", keep: bool = False, options: Any = None, **text: str
    ) -> None:
        if not isinstance(arguments, str):
            arguments = ", ".join(argument.declarator() for argument in arguments)
        text = {
            "preamble": "",
            "loop_prep": "",
            "after_loop": "",
            **text,
            "arguments": arguments,
            "operation": operation,
        }
        self._module = functools.partial(module_from, "pycuda.cu.j2", options, result="", **text)
        self._kernels: dict[bool, Function] = {}

    def __call__(self, *args: Any, range: Any = None, slice: Any = None, stream: Any = None) -> None:
        count = _count(args)
        bounds = slice.indices(count) if slice else (range.start, range.stop, range.step or 1) if range else ()
        if (ranged := bool(bounds)) not in self._kernels:
            self._kernels[ranged] = self._module(ranged=ranged).get_function("mapped")
        if count:
            self._kernels[ranged].call_converting(_blocks(count), THREADS, *args, *(bounds or [count]))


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
        self._module = module_from("pycuda.cu.j2", options, **text)
        self._mapped, self._folded = map(self._module.get_function, ("mapped", "folded"))

    def __call__(self, *args: Any, stream: Any = None, allocator: Any = None, out: Any = None) -> Any:
        blocks = max(_blocks(count := _count(args)), 1)
        partials, out = GPUArray((blocks,), self.dtype_out), GPUArray((), self.dtype_out) if out is None else out
        self._mapped.call_converting(blocks, THREADS, *args, partials, count)
        self._folded.call_converting(1, THREADS, partials, out, blocks)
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
        self._scan = module_from("pycuda_scan.cu.j2", options, exclusive=exclusive, **text).get_function("scan")

    def __call__(self, input_ary: Any, output_ary: Any = None, allocator: Any = None, stream: Any = None) -> Any:
        if isinstance(output_ary, str):
            output_ary = GPUArray(input_ary.shape, input_ary.dtype)
        out = input_ary if output_ary is None else output_ary
        if out.shape != input_ary.shape:
            raise ValueError("the input and the output must have one shape")
        self._scan.call_converting(1, THREADS, input_ary, out, _count((input_ary, out)))
        return out


class ExclusiveScanKernel(InclusiveScanKernel):
    pass


def sizeof(type_name: str, preamble: str = "") -> int:
    source = f"{preamble}\n__global__ void measure(size_t* size) {{ *size = sizeof({type_name}); }}"
    SourceModule(source).get_function("measure")(size := GPUArray((), np.uint64), block=(1, 1, 1))
    return int(size.get())


def module_from(template: str, options: Any, **text: object) -> SourceModule:
    source = environment("python").get_template(template).render(threads=THREADS, **text)
    return SourceModule(source, options=options)


def launch_over(count: int, kernel: Function, *args: Any) -> None:
    """With a thread for each of `count` items."""
    if count:
        kernel(*args, block=THREADS, grid=-(-count // THREADS))


def _count(args: tuple[Any, ...]) -> int:
    arrays = [arg for arg in args if isinstance(arg, GPUArray)]
    if not arrays or not all(array.flags.forc for array in arrays):
        raise RuntimeError("this kernel needs at least one array, and takes only contiguous ones")
    return int(arrays[0].size)


def _blocks(count: int) -> int:
    return min(-(-count // THREADS), _MOST_BLOCKS)
