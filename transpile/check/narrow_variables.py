"""Variables to which a person has given a narrower type than a fresh port gives them.

No launch that fits in memory shows a 64-bit count in 32 bits, so this reads the two texts. It only warns, since the
narrower type often holds every value.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from transpile.core.diagnostics import Diagnostic, Span

_TYPES = {
    ("integer", 8): "char uchar int8_t uint8_t",
    ("integer", 16): "short ushort int16_t uint16_t",
    ("integer", 32): "int uint unsigned int32_t uint32_t",
    ("integer", 64): "long ulong size_t ptrdiff_t int64_t uint64_t",
    ("float", 16): "half __half",
    ("float", 32): "float",
    ("float", 64): "double soft_f64",
}
_WIDTHS = {name: kind for kind, names in _TYPES.items() for name in names.split()}
_DECLARATION = re.compile(rf"\b({'|'.join(_WIDTHS)})(?: int)? +(\w+) *[=;]")


def narrowed_variables(fresh: str, edited: str, path: Path) -> Iterator[Diagnostic]:
    least: dict[tuple[str, str], int] = {}
    for _, name, kind, bits in _declarations(fresh):
        least[name, kind] = min(bits, least.get((name, kind), bits))
    for line, name, kind, bits in _declarations(edited):
        if bits < (needed := least.get((name, kind), 0)):
            message = (
                f"`{name}` has {bits} bits here and {needed} in the original, which may show only on larger inputs"
            )
            yield Diagnostic("W0950", Span(str(path), line), message, f"give it {needed} bits, unless it always fits")


def _declarations(text: str) -> Iterator[tuple[int, str, str, int]]:
    for number, line in enumerate(text.split("\n"), 1):
        for type_, name in _DECLARATION.findall(line.partition("//")[0]):
            yield number, name, *_WIDTHS[type_]
