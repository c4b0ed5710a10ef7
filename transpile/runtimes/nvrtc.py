"""Compiles CUDA for an NVIDIA GPU as nvcc would. CuPy's own way would flush denormals to zero.

NVRTC is quick and comes in a wheel, but lacks the GNU extensions that nvcc has. The commonest are rewritten for it, and
what it still rejects goes to nvcc, if that is installed.
"""

import contextlib
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from transpile.core import cache, device_library
from transpile.core.program import Program
from transpile.core.storage import data_folder
from transpile.core.system_headers import cpp_standard
from transpile.runtimes.base import BuildFailed, address_of, build_failed
from transpile.runtimes.runtime_libraries import for_nvrtc

_TYPE = r"[A-Za-z_][\w:<>, ]*?(?:\[\w*\])?"
_COMPOUND_LITERAL = re.compile(
    rf"((?:(?<!operator)[=(,{{?:]|\breturn|#\s*define\s+\w+(?:\([^()]*\)|\s))\s*)\(\s*({_TYPE})\s*\)(?=\s*\{{)"
)
_GNU = """\
#define register
#undef __managed__
#define __managed__ __device__
template <class T> struct __plain { typedef T type; };
template <class T> struct __plain<T&> { typedef T type; };
template <class T> using __literal = T;
#define __typeof__(...) typename __plain<decltype(__VA_ARGS__)>::type
#define __typeof __typeof__
#if CUB_VERSION >= 300000
namespace cub { using Sum = ::cuda::std::plus<>; using Max = ::cuda::maximum<>; using Min = ::cuda::minimum<>; }
#endif
#define __builtin_inff __builtin_huge_valf
#define __builtin_inf __builtin_huge_val
#define __builtin_ctz(x) (__ffs(x) - 1)
#define __builtin_ctzll(x) (__ffsll(x) - 1)
"""
_UMBRELLA, _BUILT_IN = "#include <cub/cub.cuh>", "#include <transpile/nv_atomics.h>"


class Compiled(NamedTuple):
    code: bytes
    kernels: dict[str, str]
    """The symbol of each, by its name."""
    variables: dict[str, str]


def compile_program(program: Program, gpu: str) -> Compiled:
    """For a GPU such as `sm_90`. Conditionals still see the architecture that the program was read for."""
    from cupy_backends.cuda.libs import nvrtc

    options = [f"-arch={gpu}", "-w", *program.build_options]
    if program.options.fast_math and not {"--use_fast_math", "-use_fast_math"} & set(options):
        options.append("--use_fast_math")
    elif program.options.flush_denormals and not {"--ftz=true", "-ftz=true"} & set(options):
        options.append("--ftz=true")
    if not program.options.fmad:
        options.append("--fmad=false")
    kernels = {kernel.name: address_of(kernel) for kernel in program.kernels}
    variables = {variable.name: f"&{variable.name}" for variable in program.variables}
    source = device_library.for_nvidia(program.source.encode(errors="replace").decode().replace(_BUILT_IN, ""))
    standard = cpp_standard(program.options)

    def compile_() -> Compiled:
        wanted = [*kernels.values(), *variables.values()]
        try:
            code, symbols = _with_nvrtc(program, "", source, [*options, f"-std={standard}"], wanted)
        except BuildFailed as failure:
            code, symbols = _with_gnu_extensions(program, source, options, wanted, failure)
        return Compiled(code, *({name: symbols[at] for name, at in each.items()} for each in (kernels, variables)))

    facts = nvrtc.getVersion(), options, standard, program.options.arch, kernels, variables
    return cache.cached_object(cache.digest("nvrtc", cache.tool_stamp("templates"), source, repr(facts)), compile_)


_Built = tuple[bytes, Mapping[str, str]]
"""The code, and the symbol for each expression that was wanted."""


def _with_gnu_extensions(
    program: Program, source: str, options: Sequence[str], wanted: Sequence[str], failure: BuildFailed
) -> _Built:
    with contextlib.suppress(BuildFailed):  # C++20 has designated initialisers.
        return _with_nvrtc(program, _GNU, without_compound_literals(source), [*options, "-std=c++20"], wanted)
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        return _with_nvcc(program, source, options, wanted)
    raise failure


def without_compound_literals(source: str) -> str:
    """`(T){...}` as C++ writes it, wherever it cannot be the head of a function or statement."""
    return _COMPOUND_LITERAL.sub(r"\1 __literal<\2>", source)


def _with_nvrtc(program: Program, prelude: str, source: str, options: Sequence[str], wanted: Sequence[str]) -> _Built:
    from cupy_backends.cuda.libs import nvrtc

    templates = data_folder("templates")
    if _UMBRELLA in source:  # It has host code too.
        parts = sorted(path for part in ("block", "warp") for path in (templates / "device" / "cub" / part).iterdir())
        lines = (f"#include <cub/{path.parent.name}/{path.name}>\n" for path in parts)
        source = "".join((*lines, "#line 1\n", source.replace(_UMBRELLA, "")))
    library, source = for_nvrtc(source)
    missing = (templates / "cuda_headers" / "nvrtc.h").read_text("utf-8")
    text = f"{_architecture(program)}{library}{missing}{prelude}#line 1\n{source}"
    wide = ["--device-int128"] if sys.platform == "linux" and "int128" in text else []
    handle = nvrtc.createProgram(text, program.path.name, (), ())
    try:
        for expression in wanted:
            nvrtc.addNameExpression(handle, expression)
        nvrtc.compileProgram(handle, [*options, *wide, "-default-device", *_include_options()])
        return nvrtc.getCUBIN(handle), {expression: nvrtc.getLoweredName(handle, expression) for expression in wanted}
    except nvrtc.NVRTCError as error:
        raise build_failed(program, "NVRTC", nvrtc.getProgramLog(handle) or str(error)) from None
    finally:
        nvrtc.destroyProgram(handle)


def _with_nvcc(program: Program, source: str, options: Sequence[str], wanted: Sequence[str]) -> _Built:
    """A table of addresses makes the PTX name the symbols."""
    table = (
        f'extern "C" {{ __device__ const void* tp_symbol{n} = (const void*){at}; }}\n' for n, at in enumerate(wanted)
    )
    libraries = ("-Xcompiler", f"-idirafter,{data_folder('templates') / 'device'}")
    flags = ("--expt-relaxed-constexpr", "--extended-lambda", f"-std={cpp_standard(program.options)}", *libraries)
    with tempfile.TemporaryDirectory() as folder:
        text = f"{_architecture(program)}#define __managed__ __device__\n{source}\n{''.join(table)}"
        Path(folder, "original.cu").write_text(text, "utf-8")
        words = [shutil.which("nvcc") or "nvcc", "-cubin", "--keep", *flags, *_pytorch_flags(), *options, "original.cu"]
        subprocess.run(words, cwd=folder, capture_output=True, check=True)
        ptx = Path(folder, "original.ptx").read_text("utf-8", "replace")
        found = re.findall(r"tp_symbol(\d+) = (?:generic\()?([\w$]+)", ptx)
        return Path(folder, "original.cubin").read_bytes(), {wanted[int(n)]: symbol for n, symbol in found}


def _pytorch_flags() -> tuple[str, ...]:
    """An extension's kernels are compiled with PyTorch's own headers, where it is installed."""
    if not (spec := find_spec("torch")) or not spec.origin:
        return ()
    root = Path(spec.origin).with_name("include")
    folders = root, root / "torch" / "csrc" / "api" / "include", sysconfig.get_path("include")
    return "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE", *(f"-isystem={folder}" for folder in folders)


def _architecture(program: Program) -> str:
    return f"#define TRANSPILE_ON_NVIDIA\n#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ {program.options.cuda_arch}\n"


def _include_options() -> list[str]:
    """NVRTC has no standard headers, so ours serve. The toolkit's real headers come before our stand-ins for them."""
    import cupy
    from cuda.pathfinder import find_nvidia_header_directory  # type: ignore[import-untyped,import-not-found,unused-ignore]

    toolkit = filter(None, map(find_nvidia_header_directory, ("cudart", "nvcc", "cccl")))
    ours = data_folder("templates") / "cuda_headers"
    cupys = Path(cupy.__file__).parent / "_core" / "include"
    return [
        f"-I{folder}"
        for folder in (ours / "standard", *dict.fromkeys(toolkit), cupys, ours / "toolkit", ours.parent / "device")
    ]
