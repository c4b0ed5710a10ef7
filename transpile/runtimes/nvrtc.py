"""Compiles CUDA with NVRTC as nvcc would. CuPy's own way would flush denormals to zero."""

import pickle
from typing import NamedTuple

from transpile import cache
from transpile.program import Program
from transpile.runtimes.base import address_of, build_failed
from transpile.storage import data_folder


class Compiled(NamedTuple):
    code: bytes
    kernels: dict[str, str]
    """The symbol of each, by its name."""
    variables: dict[str, str]


def compile_program(program: Program, gpu: str) -> Compiled:
    """For a GPU such as `sm_90`. Conditionals still see the architecture that the program was read for."""
    from cupy_backends.cuda.libs import nvrtc

    arch = f"#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ {program.options.cuda_arch}\n"
    text = f"{arch}#line 1\n{program.source}".encode(errors="replace").decode()
    options = [f"-arch={gpu}", "-std=c++17", "-default-device", "-w", *_include_options(), *program.build_options]
    if program.options.fast_math and not {"--use_fast_math", "-use_fast_math"} & set(options):
        options.append("--use_fast_math")
    kernels = {kernel.name: address_of(kernel) for kernel in program.kernels}
    variables = {variable.name: f"&{variable.name}" for variable in program.variables}

    def compile_() -> bytes:
        handle = nvrtc.createProgram(text, program.path.name, (), ())
        try:
            for expression in (*kernels.values(), *variables.values()):
                nvrtc.addNameExpression(handle, expression)
            nvrtc.compileProgram(handle, options)
            symbols = ({k: nvrtc.getLoweredName(handle, v) for k, v in named.items()} for named in (kernels, variables))
            return pickle.dumps(Compiled(nvrtc.getCUBIN(handle), *symbols))
        except nvrtc.NVRTCError as error:
            raise build_failed(program, "NVRTC", nvrtc.getProgramLog(handle) or str(error)) from None
        finally:
            nvrtc.destroyProgram(handle)

    key = cache.digest("nvrtc", cache.tool_stamp(), text, repr((nvrtc.getVersion(), options, kernels, variables)))
    compiled: Compiled = pickle.loads(cache.cached(key, compile_))
    return compiled


def _include_options() -> list[str]:
    """NVRTC has no standard headers, so ours serve. The toolkit's real headers come before our stand-ins for them."""
    from cuda.pathfinder import find_nvidia_header_directory

    toolkit = filter(None, map(find_nvidia_header_directory, ("cudart", "nvcc", "cccl")))
    ours = data_folder("templates") / "cuda_headers"
    return [f"-I{folder}" for folder in (ours / "standard", *dict.fromkeys(toolkit), ours / "toolkit")]
