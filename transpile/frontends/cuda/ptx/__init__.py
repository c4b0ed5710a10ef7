"""Rewrites inline PTX, in the source's text, into built-ins and calls of the device library.

Every target and the emulator then see plain C++. `statements` finds the `asm` statements, `macros` expands what builds
their text, and `syntax` reads that. `translation` turns one into C++, with a module for each family of instructions,
and `rewriting` edits the files. Most files have no PTX, so those modules are imported only for one that may.
"""

from transpile.core.splicing import Edit
from transpile.frontends.cuda.clang.text import SourceFile
from transpile.frontends.cuda.clang.unit import Input, Position, Unit
from transpile.frontends.cuda.index.kernel_index import KernelIndex
from transpile.frontends.cuda.index.preprocessor import Preprocessed


def rewritten(kernel_index: KernelIndex) -> Input | None:
    """The input to parse instead, if the files have inline PTX that can be rewritten."""
    if not any(b"asm" in file.data or b"__cvta_" in file.data for file in kernel_index.preprocessed.files):
        return None
    from transpile.frontends.cuda.ptx import macros, rewriting

    expanded = macros.expanded(kernel_index.preprocessed)
    return rewriting.rewritten(KernelIndex(Unit(expanded)) if expanded else kernel_index) or expanded


def why_unsupported(preprocessed: Preprocessed, position: Position) -> str | None:
    from transpile.frontends.cuda.ptx import rewriting

    return rewriting.why_unsupported(preprocessed, position)


def reference_edits(preprocessed: Preprocessed) -> tuple[str, dict[SourceFile, list[Edit]]]:
    from transpile.frontends.cuda.ptx import rewriting

    return rewriting.reference_edits(preprocessed)
