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
from transpile.live.site import Call

_CUDA_SUFFIXES = (".cu", ".cuh", ".h", ".hpp")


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
            sources = [*self._modules(), *(_texts_near(script) if text else ())]
            with _alone(script):
                write_file(learned_path(script), learned.with_lesson(script, lesson, sources))

    def _modules(self) -> Iterator[Path]:
        """Any of the folder's that has run may have set a global."""
        for module in list(sys.modules.values()):
            name = getattr(module, "__dict__", {}).get("__file__")
            path = Path(name if isinstance(name, str) else "/").resolve()
            if self._folder in path.parents and "site-packages" not in path.relative_to(self._folder).parts:
                yield path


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
