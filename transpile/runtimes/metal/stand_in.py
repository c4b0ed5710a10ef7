"""A stand-in for Apple's compiler, meant to be at least as strict: it accepts or rejects a text, and makes no code.

Clang reads the text as C++ for OpenCL, which gives it address spaces. `language.py` and `kernels.py` add the rules
in which Metal differs from that.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from transpile.core import cache
from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.core.program import includes_own_files
from transpile.runtimes.base import BuildFailed
from transpile.runtimes.metal.dialect import HEADERS, as_cxx, swizzles_flag
from transpile.runtimes.metal.instances import original_line, with_instances
from transpile.runtimes.metal.signatures import Signature

if TYPE_CHECKING:
    from clang.cindex import TranslationUnit

_ARGUMENTS = (
    *("-x", "clcpp", "-cl-std=clc++1.0", "--target=x86_64-unknown-linux-gnu", "-cl-no-stdinc", "-nostdinc"),
    *("-fno-builtin", "-fdeclspec", "-fno-spell-checking", "-fbracket-depth=1024", "-ferror-limit=0", "-DMETAL_CHECK"),
    # Metal is C++14, and runs no code before a kernel starts.
    *("-Wno-everything", "-Werror=pre-c++17-compat", "-Werror=c++20-extensions", "-Werror=global-constructors"),
    *("-Werror=c++11-narrowing", "-Werror=vla", "-Werror=return-mismatch", "-Werror=address-of-temporary"),
    *(f"-isystem{HEADERS}", "-include", "metal_stdlib"),
)
_MAX_ERRORS = 8
# Errors that are C++ for OpenCL's alone. Its temporaries and its `this` have no space where Metal's have one, and our
# vectors are classes, so `?:` cannot mix two from different spaces. Building for the emulator checks the types.
_OPENCL_ONLY = re.compile(
    r"incompatible operand types \('[\w ]*(metal::)?(built_in::)?(vec<|packed<|bfloat'|[a-z]+[234]')"
    r"|incompatible operand types \('(const )?(thread )?(?P<type>[^']+)'.* and '(const )?(thread )?(?P=type)'"
    r"|binding reference of type 'const thread [^']+' to value of type '(?!(const )?(device|constant|threadgroup) )"
    r"|binding reference of type '[^']+' to value of type '(const )?generic "
    r"|cannot bind reference in default address space to object in address space 'thread'"
)
# Two `bfloat`s from different spaces do meet in `?:`, but as floats.
_CHOSEN_AS_FLOAT = re.compile(r"conversion from 'float' to '[\w ]*bfloat")
_OPENCL_WORDS = {
    r"__attribute__\(\(address_space\(1\)\)\)": "device",
    r"const __global|__global": "constant",
    r"__local": "threadgroup",
    r"__private": "thread",
    r"__generic": "generic",
    r"metal_word_| in OpenCL|OpenCL ": "",
}


@frozen
class Accepted:
    signatures: dict[str, Signature]
    """By the name that the host uses."""
    cxx: str
    """The text as C++ without address spaces, for the emulator."""


def compile_only(text: str, path: Path = Path("kernel.metal")) -> Accepted:
    """Raises `BuildFailed`, with a diagnostic for each of the first errors."""
    key = cache.digest("metal stand-in", cache.tool_stamp("transpile/runtimes/metal", "templates/emulator"), text)
    outcome = _judge(text) if includes_own_files(text) else cache.cached_object(key, lambda: _judge(text))
    if isinstance(outcome, Accepted):
        return outcome
    hint = "this is the stand-in for Apple's compiler; if Apple's own accepts the file, please report it"
    raise BuildFailed(*(Diagnostic("E0730", Span(str(path), line), message, hint) for line, message in outcome))


def _judge(text: str) -> Accepted | list[tuple[int, str]]:
    from clang.cindex import Index

    from transpile.runtimes.metal import kernels, language
    from transpile.runtimes.metal.erasure import without_spaces
    from transpile.runtimes.metal.tree import Tree

    text = with_instances(text)
    data = as_cxx(text).encode(errors="replace")
    unit = Index.create().parse("port.metal", [*_ARGUMENTS, swizzles_flag(text)], [("port.metal", data)])
    if not (errors := list(_clang_errors(unit, data))):
        tree = Tree(unit, data)
        faults = (*language.faults(tree), *kernels.faults(tree))
        if not (errors := sorted({(cursor.location.line, message) for cursor, message in faults})):
            return Accepted(kernels.signatures(tree), without_spaces(tree))
    return [(original_line(text, line), _in_metals_words(message)) for line, message in errors[:_MAX_ERRORS]]


def _clang_errors(unit: "TranslationUnit", data: bytes) -> Iterator[tuple[int, str]]:
    """An error inside our header is placed at the use that led to it."""
    for error in unit.diagnostics:
        messages = [_in_metals_words(each.spelling) for each in (error, *error.children)]
        chooses = any(b"?" in data[part.start.offset : part.end.offset] for part in error.ranges)
        excused = any(map(_OPENCL_ONLY.search, messages)) or (chooses and any(map(_CHOSEN_AS_FLOAT.search, messages)))
        if error.severity >= error.Error and not excused:
            places = (each.location for each in (error, *error.children))
            yield next((at.line for at in places if at.file and at.file.name == unit.spelling), 0), error.spelling


def _in_metals_words(message: str) -> str:
    for pattern, word in _OPENCL_WORDS.items():
        message = re.sub(pattern, word, message)
    return message
