"""The C++ runtime in `templates/runtime`: its headers, and its object, which is built once for each compiler."""

import re
import sys
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache as once
from pathlib import Path

from transpile.core import cache, device_library, system_headers
from transpile.core.paths import absolute
from transpile.core.storage import data_folder, write_atomically
from transpile.options import TargetName
from transpile.programs import artifacts
from transpile.programs.compilers import HostCompiler

FOLDER = data_folder("templates") / "runtime"
LIBRARIES = device_library.PROGRAMS
HEADER_FOLDERS = (
    FOLDER / "include",
    LIBRARIES,
    device_library.FOLDER,
    data_folder("templates") / "cuda_headers" / "toolkit",
)
BLAS = LIBRARIES / "cublas.cu"
IMPLIED_HEADERS = "transpile/implied_headers.h"
SYSTEM_LIBRARIES = ("-pthread", *(("-ldl",) if sys.platform == "linux" else ()))
QUICKER_COMPILING = ("-pipe", "--param=ggc-min-heapsize=1000000")
"""GCC would assemble only at the end, and spend up to a fifth of its time on looking for garbage."""

_INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)
_CALLS_BLAS = re.compile(rb"cublas[A-Z]|transpile_blas_")
_ABI_FLAGS = (
    "-fsanitize",
    "-stdlib=",
    "-D_GLIBCXX_",
    "-D_LIBCPP_",
    "-m32",
    "-m64",
    "-mmacosx",
    "--target",
    "--sysroot",
)
"""Of a program's flags, those that its runtime must share."""


def sources() -> list[Path]:
    return sorted((FOLDER / "src").glob("*.cpp"))


def called_libraries(objects: Iterable[bytes]) -> list[Path]:
    """The sources of our editions of NVIDIA's libraries, of those that these object files call."""
    contents = list(objects)
    return [*device_library.called_from(contents), *([BLAS] if any(map(_CALLS_BLAS.search, contents)) else [])]


@once
def forwarders() -> dict[str, str]:
    """The text of each header that has no file of its own."""
    libcu = {
        f"cuda/std/{name}": f"#include <{name}>\n#include <transpile/libcu.h>\n"
        for name in system_headers.cpp_header_names()
    }
    return {**libcu, **forwarders_of(FOLDER / "aliases.toml"), **device_library.forwarders()}


def forwarders_of(table: Path) -> dict[str, str]:
    return {alias: f"#include <{header}>\n" for header, names in cache.cached_toml(table).items() for alias in names}


def forwarding_folder(headers: dict[str, str]) -> Path:
    folder = artifacts.folder() / f"include-{cache.digest(repr(headers))[:16]}"
    for name, text in headers.items():
        if not (folder / name).exists():
            write_atomically(folder / name, text.encode())
    return folder


@once
def own_forwarders() -> Path:
    return forwarding_folder(forwarders())


def include_flags() -> tuple[str, ...]:
    return tuple(flag for each in (*HEADER_FOLDERS, own_forwarders()) for flag in ("-isystem", str(each)))


def files() -> list[Path]:
    """All that the runtime is built from."""
    found, pending = {FOLDER / "CMakeLists.txt"}, [*sources(), *(FOLDER / "include" / "transpile").glob("*.h")]
    while pending:
        found.add(path := pending.pop())
        for name in _INCLUDE.findall(path.read_text(encoding="utf-8")):
            places = (absolute(folder / name) for folder in (path.parent, *HEADER_FOLDERS))
            if (header := next(filter(Path.is_file, places), None)) and header not in found:
                pending.append(header)
    return sorted(found)


def runtime_object(compiler: HostCompiler, program_flags: Sequence[str]) -> Path:
    """For any target."""
    is_sanitized = any(flag.startswith("-fsanitize") for flag in program_flags)
    return _object(compiler, program_flags, "-O0" if is_sanitized else "-O1", ())  # Both together are slow.


def quick_runtime_object(compiler: HostCompiler, program_flags: Sequence[str], target: TargetName) -> Path:
    """For one target. It is built sooner, and a launch takes 3% longer, which is lost in a call from Python."""
    drivers = {"opencl": target == "opencl", "metal": sys.platform == "darwin"}
    return _object(compiler, program_flags, "-Og", tuple(name for name, is_needed in drivers.items() if not is_needed))


def _object(compiler: HostCompiler, program_flags: Sequence[str], level: str, left_out: tuple[str, ...]) -> Path:
    """`left_out` names drivers, as their files start."""
    shared = [flag for flag in program_flags if flag.startswith(_ABI_FLAGS)]
    macros = (f"-DTRANSPILE_WITHOUT_{name.upper()}" for name in left_out)
    flags = ("-std=c++17", level, "-fPIC", "-w", *QUICKER_COMPILING, *macros, *shared)
    key = cache.digest(compiler.stamp, *flags, *(path.read_bytes() for path in files()))

    def compile_as_one(output: Path) -> None:
        """The standard headers, which take most of the time, are then read once."""
        with tempfile.TemporaryDirectory() as scratch:
            unit = Path(scratch, "runtime.cpp")
            unit.write_text("".join(f"#include <{p.name}>\n" for p in sources() if not p.name.startswith(left_out)))
            compiler.run(*flags, *include_flags(), f"-I{FOLDER / 'src'}", "-c", unit, "-o", output)

    with artifacts.one_at_a_time(name := f"runtime-{key[:32]}.o"):
        return artifacts.made_once(name, compile_as_one)
