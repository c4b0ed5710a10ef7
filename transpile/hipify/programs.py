"""The device code of a port, as a runtime takes it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from transpile.core import device_library
from transpile.core.program import Kernel, Program, base_name
from transpile.core.splicing import Edit
from transpile.core.storage import data_folder
from transpile.core.system_headers import cpp_standard
from transpile.frontends import cuda
from transpile.frontends.cuda import CudaSource, Dialect
from transpile.frontends.cuda.syntax import Declaration, KernelIndex, SourceFile, device_text, headers
from transpile.hipify import builtins
from transpile.hipify.support import respelled
from transpile.options import Options

_FAST_MATH = ("-fgpu-approx-transcendentals", "-fgpu-flush-denormals-to-zero")
_AS_NVCC = ("-fno-strict-aliasing", "-fno-strict-return", "-Xclang", "-no-enable-noundef-analysis")
"""CUDA code puns types through pointers, leaves out `return` and passes unset variables. Only clang acts on that."""
_CLAMPING = ("-Xarch_device", "-fno-strict-float-cast-overflow")
"""Otherwise clang drops the code that uses a cast which it finds to be out of range."""
_HALF_HEADER = "#include <hip/hip_fp16.h>"
_HIP = Dialect(prelude=data_folder("templates") / "hip" / "reading" / "prelude.h")


def build_options(options: Options) -> tuple[str, ...]:
    flush = ("-fgpu-flush-denormals-to-zero",) if options.flush_denormals else ()
    unfused = () if options.fmad else ("-ffp-contract=off",)
    math = _FAST_MATH if options.fast_math else flush
    return (f"-std={cpp_standard(options)}", *_AS_NVCC, *_CLAMPING, *math, *unfused)


def program_of(text: str, source: CudaSource, path: Path | None = None) -> Program:
    """The kernels of `source` that a HIP file has, as it stands. `path` is where that file's includes start from."""
    options = replace(source.options, root=None, instantiate=())
    kernel_index = cuda.read(path or source.path, options, text.encode(errors="surrogateescape"), _HIP).kernel_index
    defined = {definition.name for definition in kernel_index.definitions}
    kernels = [kernel for kernel in source.kernels if base_name(kernel.name) in defined]
    names = {base_name(kernel.name) for kernel in kernels}
    roots = [definition.declaration for definition in kernel_index.definitions if definition.name in names]
    # Operators are used without being named. The parse lacks HIP's headers, so its errors rule none of them out.
    roots += [
        each for each in kernel_index.graph.device_side if each.is_function and not each.owner and _is_operator(each)
    ]
    arguments = {word for kernel in kernels for word in re.findall(r"\w+", _entry(kernel, options))}
    needed = kernel_index.graph.reach(roots, arguments)
    half_header = f"{_HALF_HEADER}\n" if _HALF_HEADER in text else ""  # The parse lacks it, and so drops it.
    program = make_program(source, kernels, half_header + hip_text(kernel_index, needed))
    return replace(program, path=path or source.path)


def hip_text(
    kernel_index: KernelIndex, needed: Iterable[Declaration], edits: Mapping[SourceFile, Sequence[Edit]] = {}
) -> str:
    """Device code with no trace of CUDA's headers and macros. HIP's runtimes have all their own built in."""
    text = re.sub(
        r"^#define __CUDA_ARCH__ .*", "", device_text(kernel_index, needed, edits), count=1, flags=re.MULTILINE
    )
    return re.sub(
        r"#include <([\w/.+-]+)>",
        lambda line: "" if (headers.TOOLKIT / line[1]).exists() or _is_library(line[1]) else line[0],
        text,
    )


def make_program(source: CudaSource, kernels: Sequence[Kernel], text: str) -> Program:
    options = source.options
    reached = {name for kernel in kernels for name in kernel.variables}
    variables = source.kernel_index.variables(source.kernel_index.graph.device_side)
    return Program(
        "hip",
        text,
        tuple(replace(kernel, entry=_entry(kernel, options)) for kernel in kernels),
        tuple(variable for variable in variables if variable.name in reached),
        build_options(options),
        source.path,
        options,
    )


def _entry(kernel: Kernel, options: Options) -> str:
    return respelled(kernel.entry, builtins.load(options.rules))[0]


def _is_library(header: str) -> bool:
    return bool(device_library.file_of(header)) or (device_library.FOLDER / header).exists()


def _is_operator(function: Declaration) -> bool:
    return not function.cursors[0].spelling.isidentifier()
