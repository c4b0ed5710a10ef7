"""Tells a name that our stand-in headers lack from one that the user's own code lacks."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from transpile.frontends.cuda.clang.errors import UNKNOWN, ClangError, Problem
from transpile.frontends.cuda.clang.headers import may_hold_settings

_LIBRARY = r"(?:cuda::)?std|cooperative_groups"
_TOOLKITS = re.compile(r"__\w*[^_]|_*(?:cuda|cu|nv)[A-Z_]\w*|(?:CUDART|CU|NV)_\w+")


def unsupported(error: ClangError, missing: Iterable[str]) -> str:
    """What the kernel needs and transpile lacks, in words, if that is the cause of an error."""
    if error.kind not in UNKNOWN:
        return ""
    if error.kind is Problem.UNKNOWN_MEMBER:
        return f"`{error.name}`" if re.match(rf"(?:{_LIBRARY})::", error.name) else ""
    for header in (header for header in missing if not may_hold_settings(header)):
        topic = PurePosixPath(header).parts[0].removeprefix("cuda_").partition(".")[0].partition("_")[0].lower()
        is_toolkits = header.startswith("cu") and topic in error.name.lower() and _TOOLKITS.fullmatch(error.name)
        if is_toolkits or topic == error.name.lower():
            return f"what `{header}` declares"
    return ""


def may_be_toolkits(name: str) -> bool:
    return _TOOLKITS.fullmatch(name) is not None


def opened_namespaces(texts: Iterable[bytes]) -> list[str]:
    """Those of the libraries that these files open with `using namespace`, under any name."""
    text = b"\n".join(texts).decode(errors="replace")
    names = {library: library for library in ("std", "cuda::std", "cooperative_groups")}
    names |= dict(re.findall(rf"namespace\s+(\w+)\s*=\s*({_LIBRARY})\s*;", text))
    return sorted({names[name] for name in re.findall(r"using\s+namespace\s+([\w:]+)", text) if name in names})
