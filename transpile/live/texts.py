"""The kernels of one string of CUDA. They are built together, so that they share its device variables."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from transpile.frontends.python.assumptions import Assumptions
from transpile.frontends.python.script.objects import RawKernel, RawModule
from transpile.frontends.source import Source
from transpile.live.callables import Kernel
from transpile.live.definitions import BuiltDefinition
from transpile.live.pointer_kernels import PointerKernel
from transpile.live.site import Site
from transpile.options import Options
from transpile.runtimes.arrays import DeviceArray
from transpile.runtimes.memory import LOCK, Memory
from transpile.runtimes.module import Module


class TextModule:
    def __init__(self, text: RawModule, site: Site, *, is_shared: bool = True) -> None:
        """Equal texts are one module in CuPy. In PyCUDA each has device variables of its own."""
        self._text, self._site, self._modules = text, site, site.texts if is_shared else {}

    @property
    def built(self) -> Module:
        with LOCK:
            if self._text not in self._modules:
                self._modules[self._text] = self._site.build(self._read, repr(self._text))
            return self._modules[self._text]

    def get_function(self, name: str) -> Kernel:
        self.built.get_function(name)
        return Kernel(BuiltDefinition(self._text.span, RawKernel(self._text, name), self.built), self._site)

    def pointer_kernel(self, name: str) -> PointerKernel:
        return PointerKernel(self.get_function(name), self.built.get_function(name).kernel)

    def variable(self, name: str) -> DeviceArray:
        """The bytes of a device variable."""
        memory = Memory.over(self._site.device, self.built.storage(name))
        return DeviceArray(memory, (memory.size,), np.dtype(np.uint8))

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
