"""Compares the macros that CUDA is read with to nvcc's, and records the differences: `python -m tools.compare_macros`.

A conditional on a macro that is recorded is refused, since it may take another branch under nvcc.
"""

import re
import subprocess
import tempfile
import textwrap
from collections.abc import Collection
from pathlib import Path
from unittest import mock

from transpile.frontends.cuda.clang import CursorKind, libclang, preamble, unread_macros
from transpile.frontends.cuda.clang.unit import Input, Unit
from transpile.options import Options

HEADERS = (
    *("cuda.h", "cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuComplex.h", "math_constants.h", "mma.h"),
    *("cooperative_groups.h", "cuda_pipeline.h"),
)
HOST_LIBRARY = ("glibc", "2.36")
"""The one that the record is made with."""
_COMMON = "#include <inttypes.h>\n#include <stdint.h>\n#include <utility>\n"
"""We read these whether or not a file asks. Their macros have the values that the standards give them."""
_STATED = re.compile(r"CUDA(RT)?_VERSION|__CUDACC_VER_\w+|__GNU[CG]_\w*|__GLIBC(XX)?(_MINOR)?__|_GLIBCXX_RELEASE")
"""The versions that the manual states, whichever are installed."""
_INTERNAL = re.compile(r"_LIBCPP|TRANSPILE|_TRANSPILE|__builtin|__has_|__DECL_SIMD|__cudaCDP|__glibcxx")
"""No program tests these, but for the queries such as `__has_feature`, which we answer with no."""
_NUMBER = re.compile(r"\(?(-?(?:0x[0-9a-fA-F]+|[1-9]\d*|0))[uUlL]*\)?")


def nvccs(text: str) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "macros.cu")).write_text(text)
        done = subprocess.run(["nvcc", "-arch=sm_80", "-E", "-Xcompiler", "-dM", path], capture_output=True, check=True)
    return dict(re.findall(r"#define (\w+)(.*)", done.stdout.decode()))


def ours(text: str, theirs: dict[str, str]) -> tuple[set[str], set[str]]:
    """The macros that we define, and those among them whose number is not the one in `theirs`."""
    with mock.patch.object(preamble, "arguments_for", lambda *_: [f"-include{preamble.PATH}"]):
        whole = _parsed(text)
    cursors = libclang.children(whole.translation_unit.cursor)
    names = sorted({*theirs, *(c.spelling for c in cursors if c._kind_id == CursorKind.MACRO_DEFINITION.value)})
    for name in names:
        text += f"#ifdef {name}\nint has_{name};\n"
        if number := _NUMBER.fullmatch(theirs.get(name, "").replace(" ", "")):
            text += f"#if {name} + 0 != {number[1]}\nint not_{name};\n#endif\n"
        text += "#endif\n"
    answers = [cursor.spelling for cursor in _parsed(text).declarations]
    return {each[4:] for each in answers if each[:4] == "has_"}, {each[4:] for each in answers if each[:4] == "not_"}


def _parsed(text: str) -> Unit:
    return Unit(Input(Path("macros.cu"), Options(), text.encode()))


def differences(headers: Collection[str] = HEADERS) -> dict[str, set[str]]:
    """By the keys of the record."""
    base, bare = nvccs(_COMMON), nvccs("")
    defined, unequal = ours(_COMMON, base)
    found = {"only_nvcc": bare.keys() - ours("", bare)[0], "otherwise": (defined - base.keys()) | unequal}
    for header in headers:
        theirs = nvccs(text := f"{_COMMON}#include <{header}>\n")
        lacking = theirs.keys() - base.keys() - ours(text, theirs)[0]
        found[header] = {name for name in lacking if not unread_macros.is_of_library(header, name)}
    return {
        key: {name for name in names if not _STATED.fullmatch(name) and not _INTERNAL.match(name)}
        for key, names in found.items()
    }


def main() -> None:
    lines = [
        "# Written by tools/compare_macros.py. A conditional on one of these macros is refused.",
        "#   only_nvcc  Those that every file has under nvcc, and not here.",
        "#   otherwise  Those that we define, and nvcc does not or gives another value.",
        "#   header     Those that a header of the toolkit defines, and our version of it does not.",
    ]
    for key, names in differences().items():
        lines += ["", "[header]"] * (key == HEADERS[0])
        lines += [f'"{key}" = """', *textwrap.wrap(" ".join(sorted(names)), 120, break_long_words=False), '"""']
    unread_macros.DIFFERENCES.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
