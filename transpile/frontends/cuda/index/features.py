"""The parts of CUDA that are refused by name, so that the message says what it is and not only that it is unknown."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from transpile.core import device_library
from transpile.core.diagnostics import Diagnostic
from transpile.frontends.cuda.index.declarations import Declaration


class Feature(NamedTuple):
    code: str
    pattern: str
    """Matches a name, a space and the next token."""
    name: str
    hint: str


_FEATURES = (
    Feature(
        "E0120",
        r"cudaTextureObject_t .*|texture <|tex([123]D|Cubemap)[A-Za-z]* [<(]",
        "textures",
        "pass the data as a `const __restrict__` pointer, and clamp and interpolate in the kernel",
    ),
    Feature(
        "E0121",
        r"cudaSurfaceObject_t .*|surface <|surf([123]D|Cubemap)(Layered)?(read|write) [<(]",
        "surfaces",
        "pass the data as a pointer with its pitch",
    ),
    Feature(
        "E0122",
        r"curand(_\w+|4)? \(|curand(State|DirectionVectors)\w* .*",
        "cuRAND's device functions",
        "write a counter-based generator as a `__device__` function, or fill a buffer on the host",
    ),
    Feature("E0123", r"(cub|cutlass|cute) ::", "CUB and CUTLASS", "write the reduction or scan with warp shuffles"),
    Feature(
        "E0124", r"thrust ::", "Thrust's types and algorithms", "use plain pointers, structs and loops in the kernel"
    ),
    Feature("E0125", r"(wmma|nvcuda) ::", "tensor cores", "multiply tiles in shared memory with ordinary arithmetic"),
    Feature(
        "E0126", r"\S+ <<<|cudaLaunchDevice \(", "launches from device code", "launch the inner kernel from the host"
    ),
    Feature(
        "E0127",
        r"cuda :: (?!std\b)|__pipeline_\w+ \(",
        "libcu++'s atomics, barriers and pipelines",
        "use `atomicAdd` and its like, plain copies and `__syncthreads()`",
    ),
    Feature(
        "E0128",
        r"(torch|at|c10) ::",
        "PyTorch's types",
        "pass pointers, sizes and strides, and instantiate with `float`, `double` or `__half`",
    ),
    Feature(
        "E0203",
        r"__cvta_\w+ \(",
        "addresses for inline PTX",
        "copy to and from shared memory with plain assignments",
    ),
)
_FIRST_WORDS = re.compile("|".join(f"(?P<{feature.code}>{feature.pattern})" for feature in _FEATURES))
KEPT_BY_HIP = frozenset({"E0120", "E0121", "E0122"})
"""The features that our headers declare, so that a kernel refused only for these is otherwise sound."""


def features_in(declaration: Declaration, own_names: Collection[str]) -> Iterator[Diagnostic]:
    """The first use of each feature. A name that the user's code declares is the user's own."""
    tokens, found = declaration.tokens, set()
    if declaration.is_macro and len(tokens) == 1:  # Another name for a function or type.
        tokens = [*tokens, tokens[0]._replace(kind="punctuation", text="(")]
    for index, token in enumerate(tokens[:-1]):
        if token.kind != "name" and tokens[index + 1].text != "<<<":
            continue
        words = " ".join(word.text for word in tokens[index : index + (3 if token.text == "cuda" else 2)])
        is_qualified = tokens[index + 1].text == "::" and index + 2 < len(tokens)
        match = _FIRST_WORDS.match(words)
        if not match or match.lastgroup in found or (token.text in own_names and match.lastgroup != "E0126"):
            continue
        if (
            device_library.declares(tokens[index + 2].text if is_qualified else token.text)
            and match.lastgroup != "E0126"
        ):
            continue
        # The little of Thrust that compiles is what CuPy's `complex.cuh` declares.
        if words == "thrust ::" and not declaration.faults:
            continue
        if (
            words in ("texture <", "surface <")
            and index
            and tokens[index - 1].text not in ("static", "extern", "const")
        ):
            continue
        found.add(match.lastgroup)
        feature = next(feature for feature in _FEATURES if feature.code == match.lastgroup)
        span = declaration.file.span(token.start, token.end)
        yield Diagnostic(feature.code, span, f"{feature.name} are not supported", feature.hint)
