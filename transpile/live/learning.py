"""Saves each kernel that a program launches, beside its source, so that the source can then be ported as it stands."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from transpile.core.deep_stack import with_deep_stack
from transpile.core.paths import learned_path
from transpile.core.storage import write_file
from transpile.frontends.python import learned
from transpile.frontends.python.script.objects import RawKernel
from transpile.live.arguments import argument_key
from transpile.live.opened_files import opened
from transpile.live.site import Call

_CUDA_SUFFIXES = (".cu", ".cuh", ".h", ".hpp")
_LARGEST_SOURCE = 1 << 20
"""A larger file is taken for the program's input, which a checkout may lack."""


class Learner:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: set[object] = set()

    def __call__(self, call: Call) -> None:
        text = call.definition.cuda_text
        key = text if isinstance(text, RawKernel) else (call.definition, *map(argument_key, call.args))
        if key in self._seen:
            return
        self._seen.add(key)
        instance = call.definition.instance(call.args)
        if found := with_deep_stack(lambda: learned.lesson(instance, self._folder), Path()):
            script, lesson = found
            sources = [*self._read_so_far(), *(_texts_near(script) if text else ())]
            with _alone(script):
                write_file(learned_path(script), learned.with_lesson(script, lesson, sources))

    def _read_so_far(self) -> Iterator[Path]:
        """Any module of the folder's that has run, or file that has been read, may have set a global."""
        names = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        yield from filter(self._is_own, (Path(name).resolve() for name in names if isinstance(name, str)))
        for path in filter(self._is_own, opened()):
            if path.is_file() and path.stat().st_size <= _LARGEST_SOURCE:
                yield path

    def _is_own(self, path: Path) -> bool:
        return self._folder in path.parents and not any(
            part.startswith(".") or part in ("site-packages", "__pycache__")
            for part in path.relative_to(self._folder).parts
        )


def _texts_near(script: Path) -> Iterator[Path]:
    """The files that a string of CUDA is likely to have been read from."""
    found = (*script.parent.glob("*"), *script.parent.glob("*/*"))
    return (path for path in found if path.suffix in _CUDA_SUFFIXES and len(path.suffixes) == 1 and path.is_file())


@contextlib.contextmanager
def _alone(script: Path) -> Iterator[None]:
    """A program's processes may learn of one script at the same time."""
    with script.open("rb") as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield
