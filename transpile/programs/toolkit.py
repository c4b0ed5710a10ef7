"""A folder in the shape of CUDA's toolkit, for builds that also give its headers and libraries to other compilers."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from transpile.core import cache
from transpile.core.diagnostics import Span, reject
from transpile.core.nvcc_flags import NvccCommand
from transpile.core.paths import absolute
from transpile.core.storage import read_bytes, write_file
from transpile.programs import artifacts, runtime_library
from transpile.programs.arguments import Arguments
from transpile.programs.building import Builder
from transpile.programs.compilers import run_tool

_VARIABLE = "TRANSPILE_TOOLKIT"
"""Its `nvcc` says with this which folder it is in."""
_MARK = Path("include", "crt", "host_defines.h")
"""A real toolkit has it too. A build leaves out the include folders that do."""
_OURS = b"// Made by transpile.\n"
_UNUSED_LIBRARIES = ("cuda", "cudadevrt", "culibos", "cudnn", "cufft", "cusolver", "cusparse", "nvToolsExt")
"""Builds often link them without calling them."""


def write_toolkit(folder: Path, arguments: Arguments) -> None:
    """Its `nvcc` adds the target and the options of `arguments` to each command."""
    is_ours = (folder / _MARK).is_file() and read_bytes(folder / _MARK) == _OURS
    if not is_ours and folder.is_dir() and any(folder.iterdir()):
        reject("E0004", Span(str(folder)), "this folder has files that transpile did not write", "name a new one")
    write_file(folder / _MARK, _OURS)
    headers = dict(runtime_library.forwarders())
    for top in reversed(runtime_library.HEADER_FOLDERS):
        headers |= {
            path.relative_to(top).as_posix(): f'#include "{path}"\n' for path in top.rglob("*") if path.is_file()
        }
    for name, text in headers.items():
        write_file(folder / "include" / name, os.fsencode(text))
    for name, data in _libraries(Builder(NvccCommand(), arguments.target)).items():
        write_file(folder / "lib64" / f"lib{name}.a", data)
    if not (folder / "lib").exists():
        (folder / "lib").symlink_to("lib64")
    (folder / "nvvm" / "libdevice").mkdir(parents=True, exist_ok=True)  # CMake looks for it.

    command = shlex.join((sys.executable, "-m", "transpile", "build", *arguments.port_flags))
    script = f'#!/bin/sh\nexport {_VARIABLE}={shlex.quote(str(absolute(folder)))}\nexec {command} "$@"\n'
    write_file(nvcc := folder / "bin" / "nvcc", os.fsencode(script))
    nvcc.chmod(0o755)


def _libraries(builder: Builder) -> dict[str, bytes]:
    def archived(member: Path) -> bytes:
        with tempfile.TemporaryDirectory() as scratch:
            run_tool((*builder.compiler.archiver, "qcs", archive := Path(scratch, "library.a"), member))
            return read_bytes(archive)

    runtime = archived(runtime_library.runtime_object(builder.compiler, ()))
    blas, rand = (archived(builder.library_object(runtime_library.LIBRARIES / f"{n}.cu")) for n in ("cublas", "curand"))
    libraries = dict.fromkeys(_UNUSED_LIBRARIES, b"!<arch>\n")
    for name, data in {"cudart": runtime, "cublas": blas, "cublasLt": blas, "curand": rand}.items():
        # With a linker script, a C compiler can link the program too, and the order does not matter.
        script = f"INPUT(-l{name}_static -lcudart_static -lstdc++ -lm -lpthread -ldl)\n".encode()
        libraries |= {f"{name}_static": data, name: script if sys.platform == "linux" else data}
    return libraries


def described_for_cmake(builder: Builder, arguments: Arguments) -> str:
    """What CMake reads in the output of `nvcc -v`: the toolkit's folders, how to link, and the architecture."""
    key = cache.digest(cache.tool_stamp(), builder.compiler.stamp, *arguments.port_flags)
    folder = Path(os.environ.get(_VARIABLE) or artifacts.folder() / f"toolkit-{key[:16]}")
    if not (folder / "bin" / "nvcc").exists():
        write_toolkit(folder, arguments)
    libraries = f'"-L{folder / "lib64"}"'
    lines = (
        f"TOP={folder}",
        f'INCLUDES="-I{folder / "include"}"',
        f"LIBRARIES={libraries}",
        f"transpile -arch compute_{builder.device_options(Path()).cuda_arch // 10}",
        f"{shlex.join(builder.compiler.command)} {libraries} -lcudadevrt -lcudart_static",
    )
    return "".join(f"#$ {line}\n" for line in lines)
