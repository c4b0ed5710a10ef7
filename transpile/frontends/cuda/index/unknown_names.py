"""Tells a name that our stand-in headers lack from a mistake in the source, by clang's message about it."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from transpile.core.diagnostics import Diagnostic
from transpile.frontends.cuda.clang.headers import is_system_header

_UNKNOWN = "transpile does not know"
_LIBRARY = r"(?:cuda::)?std|cooperative_groups"
_MEMBER = rf"no [\w ]+ named '(\w+)' in (?:namespace )?'(?:[^']*' \(aka ')?(?:const )?((?:{_LIBRARY})\b[\w:]*)"
_INCOMPLETE = r".*(?:undefined template|incomplete (?:\w+ )?type) '(?:[^']*' \(aka ')?(?:const )?(std::\w+)"
_BARE = r"(?:use of undeclared identifier|unknown type name|no template named) '(\w+)'(?! in )"


def hint(what: str) -> str:
    return f"{_UNKNOWN} {what}; write what the kernel needs of it in plain C++"


def foremost(faults: list[Diagnostic]) -> list[Diagnostic]:
    """Only the errors about such names, if there are any, since clang misreads the code around one."""
    return [fault for fault in faults if fault.hint.startswith(_UNKNOWN)] or faults


def library_name(message: str) -> str:
    """The name in `std`, `cuda::std` or `cooperative_groups` that an error is for want of, if any."""
    if member := re.match(_MEMBER, message):
        return f"{member[2]}::{member[1]}"
    incomplete = re.match(_INCOMPLETE, message)
    return incomplete[1] if incomplete else ""


def bare_name(message: str) -> str:
    """The unqualified name that an error is for want of, if any."""
    found = re.match(_BARE, message)
    return found[1] if found else ""


def declaring_header(name: str, missing: Iterable[str]) -> str:
    """The toolkit's header that a name seems to come from, as `__nv_fp8_e4m3` does from `cuda_fp8.h`."""
    for header in missing if re.match(r"__|cu|CU", name) else ():
        topic = PurePosixPath(header).stem.removeprefix("cuda_").partition("_")[0].lower()
        if header.startswith("cu") and is_system_header(header) and topic in name.lower():
            return header
    return ""


def opened_namespaces(texts: Iterable[bytes]) -> list[str]:
    """Those of the libraries that these files open with `using namespace`, under any name."""
    text = b"\n".join(texts).decode(errors="replace")
    names = {library: library for library in ("std", "cuda::std", "cooperative_groups")}
    names |= dict(re.findall(rf"namespace\s+(\w+)\s*=\s*({_LIBRARY})\s*;", text))
    return sorted({names[name] for name in re.findall(r"using\s+namespace\s+([\w:]+)", text) if name in names})
