"""The kernels of a script, taken from it without running it."""

import re
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike, NDArray

from transpile.core.diagnostics import Refused, Span, did_you_mean, reject
from transpile.frontends.python.script.objects import RawKernel, RawModule
from transpile.live.callables import Launcher
from transpile.live.definitions import ScriptDefinition
from transpile.live.site import Site
from transpile.live.texts import TextModule
from transpile.live.ufuncs import wrap
from transpile.runtimes.arrays import DeviceArray, to_device
from transpile.runtimes.module import Module


class ScriptModule:
    """`module.saxpy` is `module.get_function("saxpy")`."""

    def __init__(self, path: Path, site: Site) -> None:
        from transpile.core.deep_stack import with_deep_stack
        from transpile.frontends.python.script.discovery import definitions
        from transpile.frontends.python.script.project import Project

        self._path, self._site = path, site
        found = with_deep_stack(lambda: definitions(Project(site.options).read(path)), path)
        self._found = {definition.name: definition for definition in found}
        self._launchers: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name not in self.__dict__.get("_found", ()):
            raise AttributeError(f"this script has no kernel `{name}`")
        return self.get_function(name)

    def get_function(self, name: str) -> Any:
        """By its Python name, or by its name in a string of CUDA."""
        if name not in self._launchers:
            self._launchers[name] = self._launcher(name)
        return self._launchers[name]

    def to_device(self, array: ArrayLike) -> DeviceArray:
        return to_device(array, self._site.device)

    def set_global(self, name: str, value: ArrayLike) -> None:
        """Set a `__device__` or `__constant__` variable of one of the script's CUDA strings."""
        self._holder(name).set_global(name, value)

    def get_global(self, name: str) -> NDArray[Any]:
        return self._holder(name).get_global(name)

    def _launcher(self, name: str) -> Launcher | TextModule:
        found = self._found.get(name)
        if found and found.kernel is None:
            raise Refused(*found.problems)
        kernel, span = (found.kernel, found.span) if found and found.kernel else self._in_text(name)
        if isinstance(kernel, RawModule):
            return TextModule(kernel, self._site)
        if isinstance(kernel, RawKernel):
            return TextModule(kernel.module, self._site).get_function(kernel.entry)
        return wrap(ScriptDefinition(name, span, kernel), self._site)

    def _in_text(self, name: str) -> tuple[RawKernel, Span]:
        word = name.partition("<")[0].rpartition("::")[2]
        for module in self._modules():
            if word in re.findall(r"\w+", module.code):
                return RawKernel(module, name), module.span
        hint = did_you_mean(name, list(self._found)) or "decorate a function with `@cuda.jit`"
        reject("E0611", Span(str(self._path)), f"there is no kernel named `{name}`", hint)

    def _modules(self) -> list[RawModule]:
        kernels = (getattr(found.kernel, "module", found.kernel) for found in self._found.values())
        return list(dict.fromkeys(kernel for kernel in kernels if isinstance(kernel, RawModule)))

    def _holder(self, name: str) -> Module:
        built = (TextModule(module, self._site).built for module in self._modules() if name in module.code)
        holders = [module for module in built if any(name == variable.name for variable in module.program.variables)]
        if len(holders) != 1:
            message = f"{len(holders)} of this script's CUDA strings have a device variable named `{name}`"
            reject("E0611", Span(str(self._path)), message, "name a variable that one string defines")
        return holders[0]
