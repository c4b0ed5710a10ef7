"""The device code of a port, as a runtime takes it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from transpile.core import device_library
from transpile.core.program import Kernel, Program, base_name
from transpile.core.splicing import Edit
from transpile.core.storage import data_folder
from transpile.core.system_headers import cpp_standard
from transpile.frontends import cuda
from transpile.frontends.cuda import CudaSource, Dialect
from transpile.frontends.cuda.syntax import Declaration, KernelIndex, SourceFile, device_text, headers
from transpile.hipify import builtins
from transpile.hipify.includes import includes_of
from transpile.hipify.library import is_left_to_rocm
from transpile.hipify.support import respelled, support_for
from transpile.options import Options

_FAST_MATH = ("-fgpu-approx-transcendentals", "-fgpu-flush-denormals-to-zero")
_HALF_HEADER = "#include <hip/hip_fp16.h>"
_HIP = Dialect(prelude=data_folder("templates") / "hip" / "reading" / "prelude.h")


class Leniency(NamedTuple):
    flags: tuple[str, ...]
    reason: str


LENIENCIES = {
    "punning": Leniency(("-fno-strict-aliasing",), "device code may access memory through two types"),
    "no return": Leniency(("-fno-strict-return",), "a function may end without returning a value"),
    "unset": Leniency(("-Xclang", "-no-enable-noundef-analysis"), "device code may pass on an uninitialized variable"),
    "overflow": Leniency(
        ("-Xarch_device", "-fno-strict-float-cast-overflow"), "casts from float to int must saturate, as in CUDA"
    ),
}
"""Each turns off an assumption that clang makes and nvcc does not, about code that C++ leaves undefined."""


def build_options(options: Options) -> tuple[str, ...]:
    flush = ("-fgpu-flush-denormals-to-zero",) if options.flush_denormals else ()
    unfused = () if options.fmad else ("-ffp-contract=off",)
    math = _FAST_MATH if options.fast_math else flush
    lenient = (flag for each in LENIENCIES.values() for flag in each.flags)
    return (f"-std={cpp_standard(options)}", *lenient, *math, *unfused)


def program_of(text: str, source: CudaSource, path: Path | None = None) -> Program:
    """The kernels of `source` that a HIP file has, as it stands. `path` is where that file's includes start from."""
    options = replace(source.options, root=None, instantiate=())
    if path and path.parent != source.path.parent:  # As the port's `-iquote` says.
        options = replace(options, includes=(source.path.parent, *options.includes))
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
    has_halves = any(_HALF_HEADER.encode() in file.data for file in kernel_index.preprocessed.files)
    half_header = f"{_HALF_HEADER}\n" if has_halves else ""  # The parse lacks it, and so drops it.
    code = hip_text(kernel_index, needed)
    program = make_program(source, kernels, half_header + _stand_ins(kernel_index, code, options) + code)
    return replace(program, path=path or source.path)


def _stand_ins(kernel_index: KernelIndex, code: str, options: Options) -> str:
    """Our version of the libraries that device code takes from ROCm. Its helpers are named apart from the port's."""
    included = (name for file in kernel_index.preprocessed.files for _, name in includes_of(file))
    words, needs = set(re.findall(r"\w+", code)), set[str]()
    for header in filter(is_left_to_rocm, included):
        if header.partition("/")[0] in words:
            library = device_library.library_of(header)
            needs.update((header, *(word for word in words if device_library.declares(word, library))))
    text = support_for(needs, builtins.load(options.rules), options, standalone=True).text if needs else ""
    return re.sub(r"\b(compat|COMPAT)(?=_|\b)", r"\1_own", text) + "\n"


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
