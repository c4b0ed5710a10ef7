"""The C and C++ libraries that the emulator compiles CUDA and HIP with."""

import subprocess
from functools import cache
from itertools import takewhile

from transpile.core import system_headers
from transpile.options import Options
from transpile.runtimes.emulator.toolchain import toolchain


def library_flags(options: Options) -> tuple[str, ...]:
    """Clang gets the libc++ that the source was read with. GCC cannot compile that, and gets its own library."""
    compiler = toolchain()
    processor = compiler.machine.processor
    common = (f"-I{system_headers.STANDARD}", f"-std=gnu{system_headers.cpp_standard(options)[1:]}")
    if compiler.is_clang:
        return *common, *system_headers.clang_flags(processor)
    own = (f"-isystem{folder}" for folder in _own_folders(compiler.command))
    return *common, *system_headers.c_flags(processor), *own


@cache
def _own_folders(command: tuple[str, ...]) -> list[str]:
    log = subprocess.run(
        [*command, "-E", "-v", "-x", "c++", "-"], input="", capture_output=True, text=True, check=False
    )
    listing = log.stderr.partition("<...>")[2].splitlines()[1:]
    return [line.strip() for line in takewhile(lambda line: line.startswith(" "), listing)]
