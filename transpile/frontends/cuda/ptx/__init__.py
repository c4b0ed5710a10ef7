"""Rewrites inline PTX, in the source's text, into built-ins and calls of the device library.

Every target and the emulator then see plain C++. `statements` finds the `asm` statements, `macros` expands what builds
their text, and `syntax` reads that. `translation` turns one into C++, with a module for each family of instructions,
and `rewriting` edits the files. Most files have no PTX, so those modules are imported only for one that may.
"""

from transpile.core.splicing import Edit
from transpile.frontends.cuda.clang.text import SourceFile
from transpile.frontends.cuda.clang.unit import Input, Position, Unit, included_texts
from transpile.frontends.cuda.index.kernel_index import KernelIndex
from transpile.frontends.cuda.index.preprocessor import Preprocessed

_LIKELY_STATEMENTS = 4
"""A header that many files share often has a few, for other architectures."""


def rewritten(kernel_index: KernelIndex) -> Input | None:
    """The input to parse instead, if the files have inline PTX that can be rewritten."""
    if not any(b"asm" in file.data or b"__cvta_" in file.data for file in kernel_index.preprocessed.files):
        return None
    from transpile.frontends.cuda.ptx import macros, rewriting

    expanded = macros.expanded(kernel_index.preprocessed)
    index = KernelIndex(Unit(expanded)) if expanded else kernel_index
    return rewriting.rewritten(index.preprocessed, index) or expanded


def is_likely(input_: Input) -> bool:
    """From the text of a file and its headers alone, whatever their conditionals say."""
    return not input_.rewrites and included_texts(input_).ptx_statements > _LIKELY_STATEMENTS


def rewritten_from_tokens(preprocessed: Preprocessed) -> Input | None:
    """`rewritten`, for a parse that skipped the functions' bodies. None also if the PTX needs to know those."""
    from transpile.frontends.cuda.ptx import macros, rewriting

    expanded = macros.expanded(preprocessed)
    return rewriting.rewritten(Preprocessed(Unit(expanded)) if expanded else preprocessed, None)


def why_unsupported(preprocessed: Preprocessed, position: Position) -> str | None:
    from transpile.frontends.cuda.ptx import rewriting

    return rewriting.why_unsupported(preprocessed, position)


def reference_edits(preprocessed: Preprocessed) -> tuple[str, dict[SourceFile, list[Edit]]]:
    from transpile.frontends.cuda.ptx import rewriting

    return rewriting.reference_edits(preprocessed)
