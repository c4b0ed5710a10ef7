"""The parts of CUDA that are refused by name, so that the message says what it is and not only that it is unknown."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from transpile.core import device_library
from transpile.core.diagnostics import Diagnostic
from transpile.frontends.cuda.clang.text import Token
from transpile.frontends.cuda.index.declarations import Declaration


class Feature(NamedTuple):
    code: str
    pattern: str
    """Matches a name, a space and the next token."""
    name: str
    hint: str


_FEATURES = (
    Feature("E0123", r"(cutlass|cute) ::", "CUTLASS and CuTe", "write the kernel with `wmma` or plain arithmetic"),
    Feature("E0125", r"(wmma|nvcuda) ::", "tensor cores", "multiply tiles in shared memory with ordinary arithmetic"),
    Feature(
        "E0126", r"\S+ <<<|cudaLaunchDevice \(", "launches from device code", "launch the inner kernel from the host"
    ),
    Feature(
        "E0128",
        r"(torch|at|c10) ::",
        "PyTorch's types",
        "use the device types that docs/pytorch.md lists, or pass pointers, sizes and strides",
    ),
    Feature(
        "E0129",
        r"__cluster_dims__ \(",
        "clusters of blocks",
        "share the data through global memory and a second launch",
    ),
    Feature(
        "E0203",
        r"__cvta_\w+ \(",
        "addresses for inline PTX",
        "copy to and from shared memory with plain assignments",
    ),
)
_FIRST_WORDS = re.compile("|".join(f"(?P<{feature.code}>{feature.pattern})" for feature in _FEATURES))
_LAUNCH = "E0126"


def features_in(declaration: Declaration, own_names: Collection[str]) -> Iterator[Diagnostic]:
    """The first use of each feature. A name that the user's code declares is the user's own."""
    tokens, found = declaration.tokens, set()
    if declaration.is_macro and len(tokens) == 1:  # Another name for a function or type.
        tokens = [*tokens, tokens[0]._replace(kind="punctuation", text="(")]
    may_lack_names = declaration.is_macro or bool(declaration.faults)
    for index, token in enumerate(tokens[:-1]):
        if token.kind != "name" and tokens[index + 1].text != "<<<":
            continue
        parts = _qualified_name(tokens, index)
        if len(parts) > 1 and any(after.text == "##" for after in tokens[index + 2 * len(parts) - 1 :][:1]):
            continue  # It is only the start of a name.
        is_own = any(part in own_names for part in parts[:2])  # Some add to a library's.
        diagnostic = _feature_at(declaration, tokens, index, is_own=is_own)
        if diagnostic is None and may_lack_names and not is_own:
            diagnostic = _missing_from_library(declaration, tokens, index)
        if diagnostic and diagnostic.code not in found:
            found.add(diagnostic.code)
            yield diagnostic


def _feature_at(declaration: Declaration, tokens: Sequence[Token], index: int, *, is_own: bool) -> Diagnostic | None:
    token, words = tokens[index], f"{tokens[index].text} {tokens[index + 1].text}"
    if not (match := _FIRST_WORDS.match(words)):
        return None
    feature = next(feature for feature in _FEATURES if feature.code == match.lastgroup)
    if feature.code != _LAUNCH and (is_own or device_library.declares(_qualified_name(tokens, index)[:2][-1])):
        return None
    span = declaration.file.span(token.start, token.end)
    name = "::".join(_qualified_name(tokens, index))
    message = f"`{name}` is not supported" if "::" in name else f"{feature.name} are not supported"
    return Diagnostic(feature.code, span, message, feature.hint)


def _missing_from_library(declaration: Declaration, tokens: Sequence[Token], index: int) -> Diagnostic | None:
    """A name of the form that a library's have, which the device library lacks, on a line that does not compile."""
    if index and tokens[index - 1].text in ("::", ".", "->"):
        return None
    written = "::".join(_qualified_name(tokens, index))
    for library in device_library.libraries():
        for match in filter(None, (re.match(rf"(?:{pattern})\b", written) for pattern in library.names)):
            span = declaration.file.span(tokens[index].start, tokens[index].start + len(match[0]))
            is_faulty = declaration.is_macro or any(fault.span.line == span.line for fault in declaration.faults)
            if is_faulty and not device_library.declares(match[0].rpartition(":")[2], library):
                return Diagnostic(library.code, span, f"`{match[0]}` is not supported", library.hint)
    return None


def _qualified_name(tokens: Sequence[Token], index: int) -> list[str]:
    parts = [tokens[index].text]
    while index + 2 < len(tokens) and tokens[index + 1].text == "::" and tokens[index + 2].kind == "name":
        index += 2
        parts.append(tokens[index].text)
    return parts
