"""Rewrites inline PTX, in the source's text, into built-ins and calls of the device library.

Every target and the emulator then see plain C++. `statements` finds the `asm` statements and `syntax` reads their text.
`translation` turns one into C++, with a module for each family of instructions, and `rewriting` edits the files.
"""

from transpile.frontends.cuda.ptx.rewriting import reference_edits, rewritten, why_unsupported

__all__ = ["reference_edits", "rewritten", "why_unsupported"]
