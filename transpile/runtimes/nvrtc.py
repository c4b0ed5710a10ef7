"""Compiles CUDA with NVRTC as nvcc would. CuPy's own way would flush denormals to zero."""

import sys
from pathlib import Path
from typing import NamedTuple

from transpile.core import cache
from transpile.core.program import Program
from transpile.core.storage import data_folder
from transpile.core.system_headers import cpp_standard
from transpile.runtimes.base import address_of, build_failed
from transpile.runtimes.runtime_libraries import for_nvrtc


class Compiled(NamedTuple):
    code: bytes
    kernels: dict[str, str]
    """The symbol of each, by its name."""
    variables: dict[str, str]


def compile_program(program: Program, gpu: str) -> Compiled:
    """For a GPU such as `sm_90`. Conditionals still see the architecture that the program was read for."""
    from cupy_backends.cuda.libs import nvrtc

    arch = f"#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ {program.options.cuda_arch}\n"
    missing = (data_folder("templates") / "cuda_headers" / "nvrtc.h").read_text("utf-8")
    library, source = for_nvrtc(program.source)
    text = f"{arch}{library}{missing}#line 1\n{source}"
    text = text.encode(errors="replace").decode()
    options = [
        f"-arch={gpu}",
        f"-std={cpp_standard(program.options)}",
        "-default-device",
        "-w",
        *_include_options(),
        *program.build_options,
    ]
    if sys.platform == "linux" and "__int128" in text:
        options.append("--device-int128")
    if program.options.fast_math and not {"--use_fast_math", "-use_fast_math"} & set(options):
        options.append("--use_fast_math")
    elif program.options.flush_denormals and not {"--ftz=true", "-ftz=true"} & set(options):
        options.append("--ftz=true")
    kernels = {kernel.name: address_of(kernel) for kernel in program.kernels}
    variables = {variable.name: f"&{variable.name}" for variable in program.variables}

    def compile_() -> Compiled:
        handle = nvrtc.createProgram(text, program.path.name, (), ())
        try:
            for expression in (*kernels.values(), *variables.values()):
                nvrtc.addNameExpression(handle, expression)
            nvrtc.compileProgram(handle, options)
            symbols = ({k: nvrtc.getLoweredName(handle, v) for k, v in named.items()} for named in (kernels, variables))
            return Compiled(nvrtc.getCUBIN(handle), *symbols)
        except nvrtc.NVRTCError as error:
            raise build_failed(program, "NVRTC", nvrtc.getProgramLog(handle) or str(error)) from None
        finally:
            nvrtc.destroyProgram(handle)

    key = cache.digest(
        "nvrtc",
        cache.tool_stamp("templates"),
        text,
        repr((nvrtc.getVersion(), options, kernels, variables)),
    )
    return cache.cached_object(key, compile_)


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
