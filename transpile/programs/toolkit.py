"""A folder in the shape of CUDA's toolkit, for builds that also give its headers and libraries to other compilers."""

import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from transpile.core.diagnostics import Span, reject
from transpile.core.storage import read_bytes, write_file
from transpile.programs import runtime_library
from transpile.programs.compilers import host_compiler, run_tool

_MARK = Path("include", "crt", "host_defines.h")
"""A real toolkit has it too. A build leaves out the include folders that do."""
_OURS = b"// Made by transpile.\n"
_UNUSED_LIBRARIES = ("cuda", "cudadevrt", "cublas", "cublasLt", "cudnn", "cufft", "curand", "cusparse", "nvToolsExt")
"""Builds often link them without calling them."""


def write_toolkit(folder: Path, flags: Sequence[str]) -> None:
    """`flags` are those that its `nvcc` adds to each command."""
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
        write_file(folder / "include" / name, text.encode(errors="surrogateescape"))

    command = shlex.join((sys.executable, "-m", "transpile", "build", *flags))
    write_file(nvcc := folder / "bin" / "nvcc", f'#!/bin/sh\nexec {command} "$@"\n'.encode(errors="surrogateescape"))
    nvcc.chmod(0o755)

    compiler = host_compiler()
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "runtime.a")
        run_tool((*compiler.archiver, "qcs", archive, runtime_library.runtime_object(compiler, ())))
        libraries = dict.fromkeys(("cudart", "cudart_static"), read_bytes(archive))
    if sys.platform == "linux":  # A linker script, so that a C compiler can link the program too.
        libraries["cudart"] = b"INPUT(-lcudart_static -lstdc++ -lm -lpthread -ldl)\n"
    for name, data in (libraries | dict.fromkeys(_UNUSED_LIBRARIES, b"!<arch>\n")).items():
        write_file(folder / "lib64" / f"lib{name}.a", data)
    if not (folder / "lib").exists():
        (folder / "lib").symlink_to("lib64")
