"""What a dialect hands to the emulator."""

import os
import re
from pathlib import Path
from typing import Literal

from transpile.core.frozen import frozen
from transpile.core.program import Program
from transpile.runtimes.base import address_of

GENERATED = "<stdin>"
"""The file name of text that is ours and not the user's."""


@frozen
class Unit:
    """Text that defines `emu_entry_N` for the program's Nth kernel, and `emu_variable_N` for the Nth symbol.

    OpenCL C needs no entry points: they are made from its kernels' own signatures. An `#include` on the first line
    of C++ is precompiled, once for each set of flags.
    """

    text: str
    flags: tuple[str, ...] = ()
    language: Literal["c++", "cl", "llvm"] = "c++"
    symbols: tuple[str, ...] = ()
    """The device variables that the text defines. The program's others are plain buffers."""
    objects: tuple[bytes, ...] = ()
    """Native object files to link with it."""


def line_marker(path: Path) -> str:
    """Makes what follows count as that file, from its first line."""
    plain = range(ord("("), ord("\\")), range(ord("a"), ord("z") + 1)
    name = "".join(chr(byte) if any(byte in span for span in plain) else f"\\{byte:03o}" for byte in os.fsencode(path))
    return f'#line 1 "{name}"\n'


def without_shared_alignas(source: str) -> str:
    """C++ does not allow `alignas` after the `thread_local` that `__shared__` stands for, nor a macro for it."""
    macros = re.findall(r"#\s*define\s+(\w+)(\([\w\s,.]*\))?\s+alignas\b", source)
    for name, has_arguments in (("alignas", True), *macros):
        source = re.sub(rf"(\b__shared__\s+){name}\b", rf"\1EMU_ALIGN_SHARED{'' if has_arguments else '()'}", source)
    return source


def entry_points(program: Program) -> str:
    """The text that follows a C++ program whose variables are all symbols."""
    lines = [f'\n\n#line 1 "{GENERATED}"']
    lines += [f"EMU_ENTRY({number}, {address_of(kernel)})" for number, kernel in enumerate(program.kernels)]
    lines += [f"EMU_VARIABLE({number}, {variable.name})" for number, variable in enumerate(program.variables)]
    return "\n".join(lines) + "\n"
