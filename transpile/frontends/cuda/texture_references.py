"""Respells CUDA 11's `texture<...>` and `surface<...>` as the device library's types, and their variables as device
variables. Lines keep their numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from transpile.core.splicing import Edit, spliced
from transpile.frontends.cuda.clang.text import Token, closing_index
from transpile.frontends.cuda.clang.unit import Input
from transpile.frontends.cuda.index.kernel_index import KernelIndex

_HEADER = "transpile/textures/references.h"
_UNKNOWN = re.compile(r"template named '(texture|surface)'|identifier 'cuda(ReadMode|TextureType|SurfaceType)")
"""Where an argument is unknown too, clang reports only that."""
_SPECIFIERS = ("static", "extern", "const", "__device__")


class Reference(NamedTuple):
    """A use of either type."""

    edit: Edit
    declaration: int | None
    """If it declares variables, the position of that declaration's first token."""


def reference_at(tokens: Sequence[Token], index: int) -> Reference | None:
    token = tokens[index]
    if token.text not in ("texture", "surface") or [each.text for each in tokens[index + 1 : index + 2]] != ["<"]:
        return None
    closing = closing_index(tokens, index + 1)
    if closing is None or closing + 2 >= len(tokens) or (index and tokens[index - 1].text in ("::", ".", "->")):
        return None
    if any(each.kind == "punctuation" and each.text not in (",", "::") for each in tokens[index + 2 : closing]):
        return None
    start = index
    while start and tokens[start - 1].text in _SPECIFIERS:
        start -= 1
    before = tokens[start - 1].text if start else ""
    declares = before not in ("(", ",", "typedef") and tokens[closing + 2].text in (";", ",")
    return Reference(Edit(token.start, token.end, f"transpile::{token.text}_reference"), start if declares else None)


def rewritten(kernel_index: KernelIndex) -> Input | None:
    """The input to parse instead, if the files use these templates and do not declare them."""
    unit = kernel_index.unit
    if not any(_UNKNOWN.search(error.message) for error in kernel_index.faults.errors):
        return None
    edits = {file: list(_edits(file.tokens)) for file in kernel_index.preprocessed.files}
    texts = dict(unit.input.overlay) | {file.name: spliced(file.data, found) for file, found in edits.items() if found}
    if not any(edits.values()):
        return None
    return replace(
        unit.input,
        text=texts.pop(unit.main.name, unit.input.text),
        overlay=tuple(texts.items()),
        implied=(*unit.input.implied, _HEADER),
    )


def _edits(tokens: Sequence[Token]) -> Iterator[Edit]:
    code = [token for token in tokens if token.kind != "comment"]
    for index in range(len(code)):
        if reference := reference_at(code, index):
            edit, start = reference
            lacks_space = start is not None and all(token.text != "__device__" for token in code[start:index])
            yield edit._replace(text=f"__device__ {edit.text}") if lacks_space else edit
