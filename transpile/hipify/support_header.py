"""The header that holds the support code of a folder's ports, and records what each of them needs."""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from transpile.core import cache
from transpile.frontends.cuda import CudaSource
from transpile.frontends.port import SupportHeader
from transpile.hipify import builtins
from transpile.hipify.includes import titled
from transpile.hipify.support import GUARDED, Support, support_for
from transpile.options import Options

_SHORT_LINES = 4
_OPENING = """// What CUDA has and HIP lacks, or defines otherwise. Written by transpile for the ports in this folder.
#pragma once
#include <hip/hip_runtime.h>"""
_RECORD = re.compile(r"^// transpile-needs: (\S+)(.*)", re.MULTILINE)


def header_for(support: Support, source: CudaSource) -> SupportHeader | None:
    """None for a few lines, which stay in the port. Ports share a header only if its names can trouble none of them."""
    code = [line for line in support.text.splitlines() if line and not line.startswith(("//", "#include"))]
    if not code or (len(code) <= _SHORT_LINES and GUARDED not in support.needs and "#if" not in support.text):
        return None
    tags = support.libraries
    if source.options.rules or "COMPAT_CUDA_ARCH" in support.text:  # Words alone do not say what these stand for.
        tags += (cache.digest(source.path.name)[:6],)
    return SupportHeader(f"{'_'.join(('hip_compat', *tags))}.h", support.text, support.needs)


def as_block(header: SupportHeader) -> str:
    """As it stands in a port that is one text."""
    return titled("support code", header.code)


def with_support_apart(text: str, header: SupportHeader) -> str:
    """The include joins any that stand right above."""
    before, _, after = text.partition(as_block(header))
    before = re.sub(r"(^#include .*\n)\n\Z", r"\1", before, flags=re.MULTILINE)
    return f'{before}#include "{header.name}"{after}'


def needs_in(text: str) -> dict[str, frozenset[str]]:
    """By the name of each port, from a header that `header_text` made."""
    return {unquote(port): frozenset(map(unquote, words.split())) for port, words in _RECORD.findall(text)}


def header_text(needs: Mapping[str, frozenset[str]], code: str | None) -> str:
    """Without `code`, it is made from the needs."""
    if code is None:
        code = support_for(set[str]().union(*needs.values()), builtins.load(()), Options()).text
    return with_needs(f"{_OPENING}\n\n{code}", needs)


def with_needs(text: str, needs: Mapping[str, frozenset[str]]) -> str:
    records = (" ".join(quote(word, "/()#") for word in (port, *sorted(needs[port]))) for port in sorted(needs))
    return "\n".join((text, "", *(f"// transpile-needs: {record}" for record in records)))
