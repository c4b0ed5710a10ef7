"""Keeps a warp at 32 threads in code that asks PyTorch about warps.

A port keeps PyTorch's headers and host API as they are, since PyTorch renames them for its own version when it builds
an extension for ROCm. But its warp helpers then follow the wavefront, which may be 64 wide.
"""

from collections.abc import Mapping

from transpile.core import device_library
from transpile.frontends.cuda.syntax import SourceFile
from transpile.hipify import tables
from transpile.hipify.edits import Changes, code_tokens
from transpile.hipify.facts import ParsedFacts

_HOST_WARP_SIZE = ["at", "::", "cuda", "::", "warp_size", "(", ")"]


def uses_pytorch(facts: ParsedFacts) -> bool:
    headers = facts.kernel_index.preprocessed.stand_ins.values()
    return any((library := device_library.library_of(name)) and library.name == "PyTorch" for name in headers)


def keep_pytorch_warps(changes: Mapping[SourceFile, Changes], facts: ParsedFacts) -> None:
    if not uses_pytorch(facts):
        return
    renamed = {name: new for name, new in tables.load().pytorch.items() if not facts.owns(name)}
    for change in changes.values():
        tokens = code_tokens(change.file)
        for index, token in enumerate(tokens):
            if token.text in renamed:
                change.write(token, renamed[token.text])
            elif token.text == "at" and [each.text for each in tokens[index : index + 7]] == _HOST_WARP_SIZE:
                change.write(token, "compat_warpSize", tokens[index + 6])
