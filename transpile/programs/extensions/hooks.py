"""What `transpile.install` changes in PyTorch: its extension builder, and the meaning of the device `cuda`."""

import importlib.machinery
import importlib.util
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from functools import cache, wraps
from inspect import signature
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from transpile.core.diagnostics import NOWHERE, Diagnostic, Error, reject
from transpile.core.paths import absolute
from transpile.core.storage import data_folder
from transpile.options import Options, TargetName
from transpile.programs.extensions.building import Extension, shared_object, version_of
from transpile.programs.extensions.installed import installed_pytorch
from transpile.programs.extensions.retargeting import TensorDevice

_NO_PORT = Diagnostic("W1303", NOWHERE, "the extension is built, and raises these errors when it needs those kernels")
_versions: dict[str, list[str]] = {}
"""The builds that this process has loaded under each name. A library cannot be loaded twice under one."""


class Settings(Protocol):
    @property
    def target(self) -> TargetName: ...
    @property
    def device(self) -> str | None: ...
    @property
    def options(self) -> Options: ...


def tensor_device(settings: Settings) -> TensorDevice:
    """Where the tensors go that a script puts on `cuda`."""
    import torch

    on_apple = settings.target == "metal" and (settings.device or os.environ.get("TRANSPILE_DEVICE")) != "emulator"
    wanted = on_apple and os.environ.get("TRANSPILE_MPS") != "0"
    return "MPS" if wanted and torch.backends.mps.is_available() else "PrivateUse1"


def patch_torch(module: Any, settings: Settings) -> None:
    """A PyTorch that has a GPU under the name `cuda` keeps it, until the script builds an extension."""
    from transpile.programs.extensions.placement import place_on

    if not module.cuda.is_available():
        place_on(tensor_device(settings))


def patch_extensions(module: Any, settings: Settings) -> None:
    """`module` is `torch.utils.cpp_extension`. Extensions with no CUDA in them are built as before."""
    from transpile.programs.extensions.placement import place_on

    place_on(tensor_device(settings))
    module.CUDA_HOME = module.CUDA_HOME or str(data_folder("templates") / "runtime")
    if settings.device:
        os.environ["TRANSPILE_DEVICE"] = settings.device
    jit_compile = getattr(module._jit_compile, "__wrapped__", module._jit_compile)
    build_extensions = getattr(module.BuildExtension.build_extensions, "__wrapped__", None)
    build_extensions = build_extensions or module.BuildExtension.build_extensions

    @wraps(jit_compile)
    def load(*args: Any, **keywords: Any) -> Any:
        given = signature(jit_compile).bind(*args, **keywords).arguments
        if not given["with_cuda"] and not any(str(source).endswith(".cu") for source in given["sources"]):
            return jit_compile(*args, **keywords)
        return _load(given, settings)

    @wraps(build_extensions)
    def build_all(self: Any) -> None:
        everything = self.extensions
        ours: list[Any] = [each for each in everything if isinstance(each, cuda_extension)]
        for described in ours:
            _build_for_setup(described, Path(self.get_ext_fullpath(described.name)), settings)
        self.extensions = [each for each in everything if each not in ours]
        try:
            if self.extensions:
                build_extensions(self)
        finally:
            self.extensions = everything

    module._jit_compile, module.BuildExtension.build_extensions = load, build_all
    module.CUDAExtension = cuda_extension = _cuda_extension_class()


@cache
def _cuda_extension_class() -> type:
    setuptools: Any = importlib.import_module("setuptools")
    return type("CUDAExtension", (setuptools.Extension,), {})


def _load(given: dict[str, Any], settings: Settings) -> ModuleType | str:
    import torch

    if given["is_standalone"]:
        reject("E1302", NOWHERE, "`is_standalone` is unsupported", "build a program with `transpile build`")
    name, sources = given["name"], [absolute(source) for source in given["sources"]]
    flags = [given[key] or () for key in ("extra_include_paths", "extra_cflags", "extra_cuda_cflags", "extra_ldflags")]
    versions = _versions.setdefault(name, [])
    if (version := version_of(sources, flags, settings)) not in versions:
        versions.append(version)
    name += f"_v{number}" if (number := versions.index(version)) else ""
    # PyTorch joins these flags into a shell's command line, so one item may hold several.
    words = [_shell_words(each) for each in flags[1:]]
    path = str(_build(name, sources, flags[0], *words, settings=settings, verbose=given["verbose"]))
    if not given["is_python_module"]:
        torch.ops.load_library(path)
        return path
    loader = importlib.machinery.ExtensionFileLoader(name, path)
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec
    loader.exec_module(module := importlib.util.module_from_spec(spec))
    return sys.modules.setdefault(name, module)


def _shell_words(flags: Iterable[str]) -> list[str]:
    return shlex.split(" ".join(flags))


def _build_for_setup(described: Any, output: Path, settings: Settings) -> None:
    extra = described.extra_compile_args
    host, nvcc = (extra.get("cxx", ()), extra.get("nvcc", ())) if isinstance(extra, dict) else (extra, extra)
    macros = [f"-D{name}" if value is None else f"-D{name}={value}" for name, value in described.define_macros]
    macros += (f"-U{name}" for name in described.undef_macros)
    linked = [*described.extra_objects, *(f"-L{folder}" for folder in described.library_dirs)]
    linked += (*(f"-l{library}" for library in described.libraries), *described.extra_link_args)
    name, sources = described.name.rpartition(".")[2], [absolute(source) for source in described.sources]
    built = _build(name, sources, described.include_dirs, [*macros, *host], [*macros, *nvcc], linked, settings=settings)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.unlink(missing_ok=True)  # A process may have it mapped.
    shutil.copy(built, output)


def _build(
    name: str,
    sources: Sequence[Path],
    includes: Iterable[str],
    *flags: Iterable[str],
    settings: Settings,
    verbose: bool = True,
) -> Path:
    """`flags` are the host compiler's, nvcc's and the linker's."""
    from torch.utils.cpp_extension import COMMON_NVCC_FLAGS

    host, nvcc, link = map(tuple, flags)
    nvcc = (*COMMON_NVCC_FLAGS, *nvcc)
    folders = tuple(map(absolute, includes))
    facts = installed_pytorch(), settings.target, settings.options, tensor_device(settings)
    try:
        built = shared_object(Extension(name, tuple(sources), folders, host, nvcc, link, *facts))
    except Error as error:
        raise RuntimeError(f"Error building extension '{name}':\n{error}") from None
    for diagnostic in built.facts if verbose else ():
        print(_NO_PORT if diagnostic.code == "W1008" else diagnostic, file=sys.stderr)
    return built.path
