"""The import hook that puts our modules in the place of the libraries that need an NVIDIA GPU."""

import functools
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from transpile.core.diagnostics import NOWHERE, Error, reject
from transpile.live.settings import Settings

REPLACED = {
    "numba.cuda": "transpile.live.numba_cuda.modules",
    "numba_cuda_mlir": "transpile.live.numba_cuda.modules",
    "cupy": "transpile.live.cupy.modules",
    "cupyx": "transpile.live.cupy.modules",
    "pycuda": "transpile.live.pycuda.modules",
}
"""Packages, each with the module whose `contents(name)` gives the names in it and in its submodules, or None."""
SUPPLIED = {"numba": "transpile.live.numba_cuda.modules"}
"""The same, for packages that are replaced only where they are not installed."""
PATCHED = {
    "torch": "transpile.programs.extensions.hooks:patch_torch",
    "torch.utils.cpp_extension": "transpile.programs.extensions.hooks:patch_extensions",
}
"""Modules that are imported as usual, each with the `module:function` that is then given it and the `Settings`."""

Contents = Mapping[str, Any]
"""A module's names. Under `__getattr__` there may be a function that gives more of them, or else None."""


class _Finder:
    settings: Settings

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        provider = _provider(name)
        if name in SUPPLIED:
            if installed := self._find_elsewhere(name, path):
                return installed
            provider = SUPPLIED[name]
        if provider:
            contents = import_module(provider).contents(name)
            if contents is None:
                return None
            return ModuleSpec(name, _Loader(contents), origin="transpile", is_package=True)  # type: ignore[arg-type]
        if name in PATCHED and (spec := self._find_elsewhere(name, path)):
            spec.loader = _PatchingLoader(spec.loader)  # type: ignore[assignment]
            return spec
        return None

    def _find_elsewhere(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        return next(filter(None, specs), None)


class _Loader:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        more: Callable[[str], Any] = self._contents.get("__getattr__", lambda name: None)

        def attribute(name: str) -> Any:
            dotted = f"{module.__name__}.{name}"
            if not name.startswith("__"):
                if import_module(_provider(dotted) or "").contents(dotted) is not None:
                    return import_module(dotted)
                if (value := more(name)) is not None:
                    return vars(module).setdefault(name, value)
            raise AttributeError(f"transpile does not provide `{dotted}`")

        vars(module).update(self._contents, __getattr__=attribute)
        _watch_tensors()


class _PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _patch(module)


_finder = _Finder()


def settings() -> Settings:
    return _finder.settings


def is_ours(module: ModuleType | None) -> bool:
    return isinstance(getattr(module, "__loader__", None), _Loader)


def call(function: str, *args: Any) -> None:
    """`function` is named as `module:name`."""
    module, _, name = function.partition(":")
    getattr(import_module(module), name)(*args)


def install(chosen: Settings) -> None:
    """For this process, and for the Python processes that it starts."""
    _require_usable(chosen)
    os.environ.update(chosen.environment())
    _activate(chosen)


def install_inherited() -> None:
    _activate(Settings.inherited())
    sys.excepthook = functools.partial(_without_our_frames, sys.excepthook)


def _without_our_frames(show: Callable[..., object], kind: type, error: BaseException, trace: Any) -> None:
    """A refusal that ends the program is about the program's own lines."""
    if isinstance(error, Error):
        last = trace
        while (
            last and last.tb_next and not last.tb_next.tb_frame.f_globals.get("__name__", "").startswith("transpile.")
        ):
            last = last.tb_next
        if last:
            last.tb_next = None
        error.__suppress_context__ = True
    show(kind, error, trace)


def run(python_arguments: Sequence[str], chosen: Settings) -> NoReturn:
    """Become `python ARGUMENTS`, so that the program has the streams, the signals and the exit status."""
    _require_usable(chosen)
    command, environment = [sys.executable, *python_arguments], os.environ | chosen.environment()
    if os.name == "posix":
        os.execve(sys.executable, command, environment)
    sys.exit(subprocess.run(command, env=environment, check=False).returncode)


def _require_usable(chosen: Settings) -> None:
    if chosen.target == "cuda":
        reject("E0002", NOWHERE, "a Python program runs on CUDA as it is", "choose opencl, hip or metal")
    if chosen.learn and not Path(chosen.learn).is_dir():
        reject("E0002", NOWHERE, f"`{chosen.learn}` is not a folder to learn of", "name the folder of the sources")
    if chosen.device:
        call("transpile.runtimes.registry:find_device", chosen.target, chosen.device)


def _activate(chosen: Settings) -> None:
    _finder.settings = chosen
    if chosen.learn:
        call("transpile.live.opened_files:watch")
    # numba-cuda's own finder would bring in those parts of it that we do not provide.
    others = (each for each in sys.meta_path if each is not _finder and "numba_cuda" not in type(each).__module__)
    sys.meta_path[:] = [_finder, *others]
    for name, module in list(sys.modules.items()):
        if name in PATCHED:
            _patch(module)
        elif any(_is_within(name, top) for top in REPLACED) and not is_ours(module):
            del sys.modules[name]
            parent, _, attribute = name.rpartition(".")
            if name in REPLACED and parent in sys.modules:
                vars(sys.modules[parent]).pop(attribute, None)


def _provider(name: str) -> str | None:
    top = name.partition(".")[0]
    replaced = (found for package, found in REPLACED.items() if _is_within(name, package))
    return next(replaced, SUPPLIED.get(top) if is_ours(sys.modules.get(top)) else None)


def _patch(module: ModuleType) -> None:
    call(PATCHED[module.__name__], module, _finder.settings)
    _watch_tensors()


def _watch_tensors() -> None:
    if hasattr(sys.modules.get("torch"), "Tensor") and not sys.modules.keys().isdisjoint(("cupy", "pycuda")):
        call("transpile.live.tensors:watch", sys.modules["torch"])


def _is_within(name: str, package: str) -> bool:
    return name == package or name.startswith(f"{package}.")
