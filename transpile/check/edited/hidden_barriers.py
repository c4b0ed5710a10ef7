"""Barriers that a person has taken out of an OpenCL port, where no run on a CPU can miss them.

Plain OpenCL has no warps, so there a port's warp operations wait for the whole block. On a GPU they wait for one warp.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from transpile.check.edited.narrow_variables import code_lines
from transpile.core.diagnostics import Diagnostic, Span

_BARRIER = re.compile(r"\bbarrier\([^)]*CLK_LOCAL_MEM_FENCE")
_WARP_OPERATION = re.compile(r"&warps\b|\btp_\w*sync")


def dropped_barriers(fresh: str, edited: str, path: Path, functions: set[str]) -> Iterator[Diagnostic]:
    usual = Counter(function for _, function, code in code_lines(fresh, functions) if _BARRIER.search(code))
    lines = [line for line in code_lines(edited, functions) if line[1]]
    kept = Counter(function for _, function, code in lines if _BARRIER.search(code))
    with_warps = {function: number for number, function, code in reversed(lines) if _WARP_OPERATION.search(code)}
    for function, line in with_warps.items():
        if kept[function] < usual[function]:
            message = (
                f"`{function}` has fewer barriers for local memory than a fresh port, and no run here can miss one"
            )
            hint = "put it back: this warp operation waits for the whole block on a CPU, and for one warp on a GPU"
            yield Diagnostic("E0953", Span(str(path), line), message, hint)
