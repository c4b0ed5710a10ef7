"""The compiler of host code: the one that is named, or else the system's, or else the clang in the `ziglang` wheel."""

import importlib.util
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from transpile.core.diagnostics import NOWHERE, Diagnostic, Refused, reject
from transpile.core.frozen import frozen

_AS_OTHER_COMPILERS = ("-fno-sanitize=undefined", "-UNDEBUG", "-mcpu=baseline", "-Wno-unused-command-line-argument")
"""Left to itself, zig traps on overflow, drops `assert` at -O2, and fuses the host's multiplies and adds."""


class CompilerFailed(Refused):
    """`log` is what the compiler printed, with its own files and lines."""

    def __init__(self, log: str, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.log = log

    def __str__(self) -> str:
        return f"{self.log}{super().__str__()}"


@frozen
class HostCompiler:
    command: tuple[str, ...]
    archiver: tuple[str, ...] = ("ar",)

    @property
    def preprocessed_name(self) -> str:
        """zig leaves out the system's version, and more, for a file that ends in `.ii`."""
        return "host.cpp" if Path(self.command[0]).name == "zig" else "host.ii"

    @property
    def stamp(self) -> str:
        status = Path(self.command[0]).stat()
        return f"{self.command} {status.st_size} {status.st_mtime_ns}"

    def run(self, *arguments: str | Path) -> tuple[bytes, str]:
        """Its output, and its warnings."""
        return run_tool((*self.command, *arguments))


def run_tool(command: Sequence[str | Path]) -> tuple[bytes, str]:
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        reject("E1004", NOWHERE, f"cannot run `{name}`: {error.strerror}")
    log = done.stderr.decode(errors="replace")
    if done.returncode:
        raise CompilerFailed(log, Diagnostic("E1004", NOWHERE, f"`{name}` failed with status {done.returncode}"))
    return done.stdout, log


def host_compiler(named: str | None = None) -> HostCompiler:
    """`named` is nvcc's `-ccbin`: a compiler, or a folder that holds one."""
    if os.name == "nt":
        reject(
            "E1004", NOWHERE, "whole programs cannot be built on Windows", "use WSL, or port the kernels with --host"
        )
    if named and Path(named).is_dir():
        named = shutil.which("c++", path=named) or str(Path(named, "g++"))
    words = [named] if named else shlex.split(os.environ.get("CXX", ""))
    # `make CXX=transpile-nvcc` exports that setting to us.
    if words and not any(Path(word).name.endswith("nvcc") for word in words):
        if not (program := shutil.which(words[0])):
            reject("E1004", NOWHERE, f"there is no compiler `{words[0]}`", "correct `-ccbin` or `CXX`")
        return HostCompiler((program, *words[1:]))
    if program := next(filter(None, map(shutil.which, ("c++", "g++", "clang++"))), None):
        return HostCompiler((program,))
    spec = importlib.util.find_spec("ziglang")
    assert spec
    assert spec.origin
    zig = str(Path(spec.origin).with_name("zig"))
    return HostCompiler((zig, "c++", *_AS_OTHER_COMPILERS), (zig, "ar"))
