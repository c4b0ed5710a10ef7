"""The headers of C and C++ that CUDA is read and emulated with: glibc and libc++, as our dependencies ship them.

They are those of 64-bit Linux on every system. Ahead of them come ours, which add what only a GPU has.
"""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from transpile.core.storage import data_folder
from transpile.options import Options

FOLDER = data_folder("templates") / "cuda_headers"
STANDARD = FOLDER / "standard"
"""The C headers that device code uses. They also serve compilers that have no C library, such as NVRTC."""
_GLIBC_MINOR = 36
_STILL_IN_LIBSTDCXX = (
    *(f"CXX17_REMOVED_{name}" for name in ("AUTO_PTR", "BINDERS", "RANDOM_SHUFFLE", "UNARY_BINARY_FUNCTION")),
    *(f"CXX20_REMOVED_{name}" for name in ("BINDER_TYPEDEFS", "NEGATORS", "TYPE_TRAITS")),
)
"""The standard has dropped these, and so has libc++. Code that nvcc compiles may still use them."""


@cache
def _package(name: str) -> Path:
    spec = find_spec(name)
    assert spec and spec.origin, f"the `{name}` package is a dependency"
    return Path(os.path.normpath(spec.origin)).parent


def cpp_library() -> Path:
    return _package("clang") / "native" / "libcxx"


def c_library(processor: str = "x86_64") -> tuple[Path, ...]:
    family = processor.removesuffix("_64")
    names = f"{family}-linux-gnu", "generic-glibc", f"{family}-linux-any", "any-linux-any"
    return FOLDER / "hosted", *(_package("ziglang") / "lib" / "libc" / "include" / name for name in names)


def compiler_headers() -> Path:
    """Clang's own, such as `stdarg.h`."""
    return _package("clang") / "native" / "resource" / "include"


def c_flags(processor: str = "x86_64") -> tuple[str, ...]:
    """What a compiler needs to find the C library behind `STANDARD`."""
    folders = (f"-isystem{folder}" for folder in c_library(processor))
    return "-D_TRANSPILE_HOSTED", f"-D__GLIBC_MINOR__={_GLIBC_MINOR}", *folders


def clang_flags(processor: str = "x86_64") -> tuple[str, ...]:
    """What clang needs to find both libraries behind `STANDARD`."""
    kept = (f"-D_LIBCPP_ENABLE_{name}" for name in _STILL_IN_LIBSTDCXX)
    return *c_flags(processor), f"-isystem{compiler_headers()}", f"-isystem{cpp_library()}", *kept


@cache
def cpp_header_names() -> frozenset[str]:
    """`vector`, `cstdio` and so on."""
    return frozenset(
        path.name for path in cpp_library().iterdir() if not path.suffix and path.name[0].islower() and path.is_file()
    )


def cpp_standard(options: Options) -> str:
    """What to compile with: the standard that was asked for, but at least the C++17 that our headers need."""
    return options.std if options.std in ("c++20", "c++23") else "c++17"


def is_hosted(name: str) -> bool:
    """Whether `#include <name>` needs one of the two libraries, and not only `STANDARD`."""
    is_in_folders = not (STANDARD / name).is_file() and any((folder / name).is_file() for folder in c_library())
    return is_in_folders or name in cpp_header_names()


@cache
def stamp() -> str:
    """Changes when either package is installed anew."""
    return " ".join(f"{path} {path.stat().st_mtime_ns}" for path in (cpp_library(), c_library()[-1]))
