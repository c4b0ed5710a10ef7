"""The C++ library for NVRTC and hiprtc, which have none of their own."""

import re

from transpile.core import system_headers

_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include <([\w/.+]+)>", re.MULTILINE)
_INTEGERS = ("ptr", "max", *(f"{kind}{bits}" for kind in ("", "_fast", "_least") for bits in (8, 16, 32, 64)))
_RENAMED_BY_NVRTC = ("time_t", *(f"{sign}int{kind}_t" for sign in ("", "u") for kind in _INTEGERS))
_RENAMED_BY_HIPRTC = ("std", "int64_t", "uint64_t")
_OWN_C_HEADERS = ("cassert", "cfloat", "climits", "cmath", "cstdint", "cstdlib", "cstring", "ctime")
"""Ours serve, since they have the overloads and integer types that nvcc has."""
_NVRTC_LIBRARY = system_headers.FOLDER / "nvrtc_library.h"
_HIPRTC_LIBRARY = system_headers.FOLDER / "hiprtc_library.h"


def for_nvrtc(source: str) -> tuple[str, str]:
    """Lines to go before all else, and the source to follow them. NVIDIA's libcu++ serves as `std`.

    Under NVRTC the toolkit's C++ headers define the standard integer types as on Windows, so theirs are renamed.
    """
    names = _INCLUDE.findall(source)
    library = [name for name in names if system_headers.is_hosted(name)]
    toolkit = [name for name in names if name.startswith(("cooperative_groups", "cuda/", "cub/", "thrust/"))]
    wanted = [name for name in library if name not in ("initializer_list", "new")]  # NVRTC has these built in.
    lines = [_NVRTC_LIBRARY.read_text("utf-8")] if wanted else []
    for name in (name for name in wanted if name not in _OWN_C_HEADERS):
        lines += (f"#if __has_include(<cuda/std/{name}>)", f"#include <cuda/std/{name}>", "#endif")
    lines += (f"#include <{name}>" for name in toolkit)
    if lines:
        lines = [
            *(f"#define {name} toolkit_{name}" for name in _RENAMED_BY_NVRTC),
            *lines,
            *(f"#undef {name}" for name in _RENAMED_BY_NVRTC),
        ]
    lines += ["#include <float.h>"] if library else []
    rest = _INCLUDE.sub(lambda line: "" if line[1] in library else line[0], source)
    return "".join(f"{line}\n" for line in lines), rest


def for_hiprtc(source: str) -> tuple[str, tuple[str, ...]]:
    """Lines to go before all else, and the flags that they need. hiprtc's own versions of some names are renamed."""
    flags = ("-nostdinc", f"-I{system_headers.STANDARD}", *(f"-D{name}=hiprtc_{name}" for name in _RENAMED_BY_HIPRTC))
    lines = [*(f"#undef {name}" for name in _RENAMED_BY_HIPRTC), "#define __CUDACC_RTC__ 1"]
    if library := [name for name in _INCLUDE.findall(source) if system_headers.is_hosted(name)]:
        flags += system_headers.clang_flags()
        lines.append(_HIPRTC_LIBRARY.read_text("utf-8"))
        lines += (*(f"#include <{name}>" for name in library), "#pragma clang force_cuda_host_device end")
    return "".join(f"{line}\n" for line in lines), flags
