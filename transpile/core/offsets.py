"""Pointers into the middle of an OpenCL buffer, for hosts that have no shared virtual memory.

A sub-buffer must start at a multiple of up to 512 bytes, and hides what lies before it. So the runtime of programs and
the launch functions of `--host` replace a kernel's head with one that takes an offset for each of its arrays.
"""

import re
from typing import NamedTuple

from transpile.core.program import Kernel, Program


class Heads(NamedTuple):
    plain: str
    with_offsets: str
    """The offsets are `ulong` counts of bytes. They follow the other parameters, in the order of their arrays."""


def heads(program: Program, kernel: Kernel) -> Heads | None:
    """None for a kernel that has no array."""
    arrays = [binding for binding in kernel.bindings if binding.origin.kind == "buffer"]
    if program.language != "opencl" or not arrays:
        return None
    plain = re.search(rf"^(__kernel .*\b{kernel.entry}\()(?s:.*?)\n\{{", program.source, re.MULTILINE)
    assert plain
    parameters, offsets, statements = [], [], []
    for binding in kernel.bindings:
        if binding not in arrays:
            parameters.append(binding.declaration)
            continue
        space = "__constant" if "__constant" in binding.declaration.split() else "__global"
        base, offset = f"tp_base_{binding.index}", f"tp_offset_{binding.index}"
        parameters.append(f"{space} char* {base}")
        offsets.append(f"ulong {offset}")
        statements.append(f" {binding.declaration} = ({space} void*)({base} + {offset});")
    # It has as many lines, so the compiler's messages still point into the port.
    breaks = "\n" * (plain[0].count("\n"))
    return Heads(plain[0], f"{plain[1]}{', '.join(parameters + offsets)}){breaks}{{{''.join(statements)}")
