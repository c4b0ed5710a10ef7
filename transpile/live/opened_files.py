"""The files that a program reads, from which its kernels' globals and texts may have come."""

import functools
import os
import sys
from pathlib import Path
from typing import Any

_opened: set[Path] = set()


@functools.cache
def watch() -> None:
    sys.addaudithook(_note)


def opened() -> list[Path]:
    return [path.resolve() for path in _opened.copy()]


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
        _opened.add(Path(os.fsdecode(arguments[0])).absolute())
