"""Runs the C++ compiler: the clang inside the `ziglang` wheel, or the one that `TRANSPILE_CXX` names."""

import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from transpile.core.diagnostics import NOWHERE, Diagnostic
from transpile.core.storage import data_folder
from transpile.runtimes.base import Unavailable

TIMEOUT = 600
LIBRARY_SUFFIX = {"darwin": ".dylib", "win32": ".dll"}.get(sys.platform, ".so")

_CODE_FLAGS = ("-w", "-ffp-contract=off", "-fno-stack-protector", "-fno-asynchronous-unwind-tables")
_SYSTEM_FLAGS = {"darwin": (), "win32": ("-mno-stack-arg-probe",)}
_OTHER_SYSTEM_FLAGS = ("-fPIC", "-fstack-clash-protection")
_SOURCE_FLAGS = ("-nostdinc", "-fno-strict-aliasing", "-fno-math-errno", "-fvisibility=hidden")
_CXX_FLAGS = (
    *("-std=gnu++17", "-fsigned-char", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"),
    "-fcx-fortran-rules",  # Complex products and quotients then need no run-time library.
)
# LLVM IR exactly as the source says, with the line of each instruction. Endless loops and missing returns survive.
_IR_FLAGS = (
    *("-O1", "-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers"),
    *("-gline-tables-only", "-fdebug-compilation-dir=.", "-fno-discard-value-names"),
    *("-Xclang", "-mno-constructor-aliases", "-Wno-everything", "-fbracket-depth=16384", "-ftemplate-depth=4096"),
    *("-fno-finite-loops", "-fno-strict-return", "-fno-delete-null-pointer-checks", "-ftrivial-auto-var-init=zero"),
)
_GCC_FLAGS = (
    "-S",
    "-O1",
    "-fwrapv",
    "-fpermissive",
    "-Wno-narrowing",
    "-fno-extern-tls-init",
    "-D__restrict__=",
    "-D__restrict=",
)


class CompileError(Exception):
    """Its text is the compiler's log."""


@dataclass(frozen=True)
class Machine:
    processor: Literal["x86_64", "aarch64"]
    system: str
    """As `sys.platform` names it."""

    @property
    def triple(self) -> str:
        """In the form that both clang and zig take."""
        system = {"darwin": "macos-none", "win32": "windows-gnu"}.get(self.system, "linux-gnu")
        return f"{self.processor}-{system}"

    @property
    def ir_flags(self) -> tuple[str, ...]:
        """LLVM IR is laid out for Linux on every system, as CUDA's types are, so `long` has 64 bits."""
        return (f"--target={self.processor}-unknown-linux-gnu", *_IR_FLAGS)


THIS_MACHINE = Machine("aarch64" if platform.machine().lower() in ("arm64", "aarch64") else "x86_64", sys.platform)


@dataclass(frozen=True)
class Toolchain:
    command: tuple[str, ...]
    is_zig: bool
    machine: Machine = THIS_MACHINE
    """Where its libraries run. Only the wheel's compiler can build for another."""

    @cached_property
    def is_clang(self) -> bool:
        return self.is_zig or b"clang" in _run([*self.command, "--version"])

    @cached_property
    def stamp(self) -> str:
        """Changes with the compiler."""
        status = Path(self.command[0]).stat()
        return f"{self.command} {status.st_size} {status.st_mtime_ns} {self.machine}"

    def to_llvm(self, text: str, language: str, flags: Sequence[str], precompiled: bytes = b"") -> str:
        """`precompiled` comes from `precompile`, with the same flags, and is read before the text."""
        with tempfile.TemporaryDirectory() as folder:
            if precompiled:
                (header := Path(folder, "prelude.pch")).write_bytes(precompiled)
                flags = (*flags, "-Xclang", "-include-pch", "-Xclang", str(header), "-Xclang", "-fno-validate-pch")
            return _text(self._translate(text, language, ("-S", "-emit-llvm", *self.machine.ir_flags, *flags)))

    def precompile(self, text: str, flags: Sequence[str]) -> bytes:
        return self._translate(text, "c++-header", ("-fpch-instantiate-templates", *self.machine.ir_flags, *flags))

    def preprocess(self, text: str, language: str, flags: Sequence[str]) -> str:
        return _text(self._translate(text, language, ("-E", *flags)))

    def to_assembly(self, text: str, flags: Sequence[str]) -> str:
        return _text(self._translate(text, "c++", (*_GCC_FLAGS, *flags)))

    def _translate(self, text: str, language: str, flags: Sequence[str]) -> bytes:
        common = (*_CODE_FLAGS, *_SOURCE_FLAGS, "-fPIC", *(() if language == "cl" else _CXX_FLAGS))
        headers = data_folder("templates") / "emulator"
        command = [*self.command, *common, f"-I{headers}", *flags, "-x", language, "-", "-o", "-"]
        return _run(command, text.encode(errors="surrogateescape"))

    def to_object(self, text: str, language: str, *flags: str) -> bytes:
        """`language` is `ir`, `assembler` or `c++`."""
        own = (*_SOURCE_FLAGS, *_CXX_FLAGS) if language == "c++" else ()
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "unit.o")
            command = [*self.command, *_CODE_FLAGS, *self._machine_flags(), *own, *flags, "-c", "-x", language, "-"]
            _run([*command, "-o", str(output)], text.encode(errors="surrogateescape"))
            return output.read_bytes()

    def link(self, objects: Sequence[bytes]) -> bytes:
        """A shared library. What it needs of the C library is found when it is loaded."""
        with tempfile.TemporaryDirectory() as folder:
            inputs = [Path(folder, f"{number}.o") for number in range(len(objects))]
            for path, data in zip(inputs, objects, strict=True):
                path.write_bytes(data)
            output = Path(folder, f"kernels{LIBRARY_SUFFIX}")
            _run([*self._linker(), "-shared", *map(str, inputs), "-o", str(output)])
            return output.read_bytes()

    def _machine_flags(self) -> Sequence[str]:
        flags = _SYSTEM_FLAGS.get(self.machine.system, _OTHER_SYSTEM_FLAGS)
        return (*flags, f"--target={self.machine.triple}") if self.is_zig else flags

    def _linker(self) -> Sequence[str]:
        if not self.is_zig:
            return self.command
        if self.machine.system == "linux":
            return (self.command[0], "ld.lld", "-z", "noexecstack")
        return (self.command[0], "cc", f"--target={self.machine.triple}")


def _text(output: bytes) -> str:
    return output.decode(errors="surrogateescape").replace("\r\n", "\n")


def _run(command: Sequence[str], stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=TIMEOUT, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CompileError(f"error: {error}") from None
    if done.returncode:
        raise CompileError(done.stderr.decode(errors="replace") or f"error: exit status {done.returncode}")
    return done.stdout


def toolchain() -> Toolchain:
    return _find(os.environ.get("TRANSPILE_CXX", ""))


@cache
def _find(override: str) -> Toolchain:
    if words := shlex.split(override, posix=os.name == "posix"):
        if program := shutil.which(words[0]):
            return Toolchain((program, *words[1:]), is_zig=False)
        problem, hint = f"`TRANSPILE_CXX` names `{words[0]}`, which was not found", "correct or unset `TRANSPILE_CXX`"
    elif (spec := importlib.util.find_spec("ziglang")) and spec.origin:
        zig = Path(spec.origin).with_name("zig.exe" if sys.platform == "win32" else "zig")
        return Toolchain((str(zig), "clang"), is_zig=True)
    else:
        problem, hint = "the `ziglang` package is not installed", "run `pip install ziglang`, or set `TRANSPILE_CXX`"
    raise Unavailable(Diagnostic("E0805", NOWHERE, f"the emulator needs a C++ compiler, and {problem}", hint))
