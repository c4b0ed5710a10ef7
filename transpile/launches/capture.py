"""A launch as a running program made it, in the temporary file that carries it to the check.

The file is a series of 64-bit words and of byte strings, each of which starts with its length: the kernel's name,
source and recipe; grid, block and shared memory; `is_whole`; then the arguments, the variables and the regions of
memory, each list after its count. `templates/runtime/src/capture.cpp` writes it too.
"""

import json
import math
import os
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from transpile.core.frozen import frozen
from transpile.core.program import Dim3
from transpile.launches.fills import Array

FOLDER_VARIABLE, BYTES_VARIABLE = "TRANSPILE_CAPTURE", "TRANSPILE_CAPTURE_BYTES"
TIMING_VARIABLE = "TRANSPILE_CAPTURE_FOR_TIMING"
SUFFIX = ".launch"
TOO_LARGE = ".too-large"
"""After a Python kernel's name, this marks that a launch of it could not be saved."""


@frozen
class Contents:
    arguments: Sequence[bytes]
    """As the kernel takes them. A Python array is its address, its shape and its strides, in 64 bits each."""
    variables: Mapping[str, bytes]
    regions: Mapping[int, Array]
    """Bytes, by their address on the device."""


@frozen
class Capture:
    path: Path
    kernel: str
    source: str
    grid: Dim3
    block: Dim3
    shared_mem: int
    is_whole: bool = True
    """No allocation was too large to be saved in full."""
    recipe: str = ""
    """For a compiled program, JSON with its `source`, the `flags` of its build, and the `addition` to its text."""

    @property
    def flags(self) -> dict[str, Any]:
        return dict(json.loads(self.recipe)["flags"]) if self.recipe else {}

    @property
    def addition(self) -> bytes:
        """The code that the build read after the source's own, which names the instances and lambdas."""
        return os.fsencode(json.loads(self.recipe).get("addition", "")) if self.recipe else b""

    @property
    def threads(self) -> int:
        return math.prod((*self.grid, *self.block))

    def contents(self) -> Contents:
        with self.path.open("rb") as file:
            _header(self.path, file)
            arguments = [_bytes(file) for _ in range(_word(file))]
            variables = {_bytes(file).decode(): _bytes(file) for _ in range(_word(file))}
            regions = {_word(file): np.fromfile(file, np.uint8, _word(file)) for _ in range(_word(file))}
        return Contents(arguments, variables, regions)

    def save(self, contents: Contents) -> None:
        def put(*items: int | bytes | Array) -> None:
            for item in items:
                file.write(struct.pack("Q", item if isinstance(item, int) else len(item)))
                file.write(b"" if isinstance(item, int) else item if isinstance(item, bytes) else item.data)

        with (partial := self.path.with_suffix("")).open("wb") as file:
            put(self.kernel.encode(), self.source.encode(errors="surrogateescape"), self.recipe.encode())
            put(*self.grid, *self.block)
            put(self.shared_mem, self.is_whole, len(contents.arguments), *contents.arguments)
            put(
                len(contents.variables),
                *(x for name, data in contents.variables.items() for x in (name.encode(), data)),
            )
            put(len(contents.regions), *(x for region in contents.regions.items() for x in region))
        partial.replace(self.path)


def read_captures(folder: Path) -> list[Capture]:
    """In the order in which each process made them."""
    captures = []
    for path in sorted(folder.glob(f"*{SUFFIX}"), key=lambda path: list(map(int, path.stem.split("-")))):
        with path.open("rb") as file:
            captures.append(_header(path, file))
    return captures


def _header(path: Path, file: BinaryIO) -> Capture:
    kernel, source, recipe = (_bytes(file).decode(errors="surrogateescape") for _ in range(3))
    source = json.loads(recipe)["source"] if recipe else source
    gx, gy, gz, bx, by, bz, shared_mem, is_whole = (_word(file) for _ in range(8))
    shape = (gx, gy, gz), (bx, by, bz), shared_mem
    return Capture(path, kernel, source, *shape, bool(is_whole), recipe)


def _word(file: BinaryIO) -> int:
    return int.from_bytes(file.read(8), "little")


def _bytes(file: BinaryIO) -> bytes:
    return file.read(_word(file))
