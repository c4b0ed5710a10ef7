"""The kernels of one string of CUDA. They are built together, so that they share its device variables."""

from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike, NDArray

from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.script.objects import RawKernel, RawModule
from transpile.frontends.source import Source
from transpile.live.callables import Kernel
from transpile.live.definitions import BuiltDefinition
from transpile.live.site import Site
from transpile.options import Options
from transpile.runtimes.memory import LOCK
from transpile.runtimes.module import Module


class TextModule:
    def __init__(self, text: RawModule, site: Site) -> None:
        self._text, self._site = text, site

    @property
    def built(self) -> Module:
        """As in CuPy, equal texts are one module."""
        with LOCK:
            if self._text not in self._site.texts:
                self._site.texts[self._text] = self._site.build(self._read, repr(self._text))
            return self._site.texts[self._text]

    def get_function(self, name: str) -> Kernel:
        self.built.get_function(name)
        return Kernel(BuiltDefinition(self._text.span, RawKernel(self._text, name), self.built), self._site)

    def set_global(self, name: str, value: ArrayLike) -> None:
        self.built.set_global(name, value)

    def get_global(self, name: str) -> NDArray[Any]:
        return self.built.get_global(name)

    def _read(self, options: Options) -> Source:
        from transpile.frontends.python.instances import Instance
        from transpile.frontends.python.source import PythonSource

        path = Path(self._text.span.file or "kernel.py")
        return PythonSource(
            path, options, [Instance(path.stem, self._text.span, self._text)], Assumptions(offsets=True)
        )
