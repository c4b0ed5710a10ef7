"""The front end for Python kernels: Numba's `cuda.jit`, `cupyx.jit`, and the CUDA text in CuPy's kernel objects.

A file is parsed, never imported, and neither Numba nor CuPy need be installed. `script` finds the kernels and their
constants, `translate` drafts their IR by the type rules in `rules`, `tidy` polishes it, and `cuda_text` hands CUDA
strings to the CUDA front end.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transpile.core.diagnostics import NOWHERE, reject
from transpile.options import Options

if TYPE_CHECKING:
    from transpile.frontends.source import Source

_KERNEL_WORDS = re.compile(
    rb"\b(?:rawkernel|(?:Raw|Elementwise|Reduction)Kernel|(?:Raw|Source)Module|transpile\.jit)\b"
    rb"|\.(?:threadIdx|blockIdx)\b|\bgrid(?:size)?\(\s*[123]\s*\)"
)


def read(path: Path, options: Options, text: bytes | None = None) -> "Source":
    """Find a script's kernels and type them. `text` stands in for the file's contents."""
    from transpile.frontends.python.reading import read_script

    return read_script(path, options, text)


def mentions_kernels(data: bytes) -> bool:
    """A quick test that a file is worth parsing."""
    # `cuda` may come from one of the project's own modules.
    if b"cuda" in data and re.search(rb"(?<!torch\.)\bn?jit\b|vectorize|cuda\.[Rr]educe|import.*\b[Rr]educe", data):
        return True
    return bool(_KERNEL_WORDS.search(data) or (b"cupy" in data and re.search(rb"\b(?:vectorize|fuse)\b", data)))


def signature_of(name: str, arguments: Sequence[Any]) -> str:
    """What to `instantiate` so that the kernel takes these arguments."""
    from transpile.frontends.python.types import type_of

    def spelled(argument: Any) -> str:
        # Each dialect has its own types for Python's numbers.
        if type(argument) in (int, float, complex):
            return type(argument).__name__
        is_scalar = getattr(argument, "shape", None) == ()
        return str(type_of(argument[()] if is_scalar else argument))

    try:
        return f"{name}({', '.join(map(spelled, arguments))})"
    except TypeError as error:
        reject("E0611", NOWHERE, f"`{name}` cannot be launched so: {error}", "pass arrays and numbers")
