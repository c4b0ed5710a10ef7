"""The emulator as the reference for CUDA: the user's own text, compiled as C++ against `templates/emulator/cuda`."""

from transpile.core.device_library import with_file_names
from transpile.core.program import Program
from transpile.core.storage import data_folder
from transpile.runtimes.emulator.device import EmulatedDevice
from transpile.runtimes.emulator.standard_library import library_flags
from transpile.runtimes.emulator.toolchain import toolchain
from transpile.runtimes.emulator.unit import Unit, entry_points, line_marker, without_shared_alignas

_SLOW_HEADERS = ("math_libraries.h", "cuda_bf16.h", "cuda_fp16.h")
"""Worth precompiling with the prelude. Each includes those after it."""
_GCC_CHECKS = ("-fsanitize=float-cast-overflow,shift-exponent",)
"""GCC's operators cannot be given NVIDIA's results, so a launch that needs them fails."""


class CudaEmulator(EmulatedDevice):
    def __init__(self) -> None:
        super().__init__("cuda")

    def translate(self, program: Program) -> Unit:
        templates = data_folder("templates")
        folders = ("emulator/cuda/include", "device", "cuda_headers/toolkit", "python/include")
        # A header that the source configures must be read after the macro that does so.
        opening = "" if "#define __CUDA_NO_" in program.source else program.source
        flags = (
            *(f"-I{templates / folder}" for folder in folders),
            *library_flags(program.options),
            f"-D__CUDA_ARCH__={program.options.cuda_arch}",
            *(option for option in program.build_options if option.startswith(("-D", "-U"))),
            *[f"-DEMU_PRELOAD=<{name}>" for name in _SLOW_HEADERS if f"#include <{name}>" in opening][:1],
            *(() if toolchain().is_clang else _GCC_CHECKS),
        )
        source = line_marker(program.path) + without_shared_alignas(with_file_names(program.source))
        text = f'#include "cuda/prelude.h"\n{source}{entry_points(program)}'
        return Unit(text, flags, symbols=tuple(variable.name for variable in program.variables))
