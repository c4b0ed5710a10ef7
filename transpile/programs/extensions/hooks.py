"""What `transpile.install` changes in PyTorch: its extension builder, and the meaning of the device `cuda`."""

import importlib.machinery
import importlib.util
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from functools import cache, partial, wraps
from inspect import signature
from itertools import count, filterfalse
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from transpile.core.cache import digest
from transpile.core.diagnostics import NOWHERE, Diagnostic, Error, Span, reject
from transpile.core.paths import absolute
from transpile.core.storage import read_bytes, write_atomically
from transpile.options import Options, TargetName
from transpile.programs import artifacts
from transpile.programs.devices import for_opencl_device
from transpile.programs.extensions.building import Extension, shared_object
from transpile.programs.extensions.installed import installed_pytorch
from transpile.programs.extensions.retargeting import TensorDevice

_NO_PORT = Diagnostic("W1303", NOWHERE, "the extension is built, and raises these errors when it needs those kernels")
_OLD_STANDARD = re.compile(r"--?std=(c|gnu)\+\+(11|14)")
"""Older repositories ask for these, in which PyTorch's headers no longer compile."""
_loaded: dict[str, tuple[str, str]] = {}
"""By name, a digest of the sources and flags of what this process has loaded, and its file. A name serves only one."""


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
    from transpile.programs.extensions.patches import place_on

    vars(sys)["transpile_extension_device"] = partial(_device_for, settings)
    if not module.cuda.is_available():
        place_on(tensor_device(settings), settings.options)


def _device_for(settings: Settings, library: bytes, target: str) -> str | None:
    """Each extension asks as it is loaded. One for another target gets that one's best device, or the emulator."""
    if target in (settings.target, "none"):
        return None
    message = f"this extension was built for {target}, and runs as that and not as {settings.target}"
    hint = f"build it again with `--to {settings.target}`"
    print(Diagnostic("W1304", Span(os.fsdecode(library)), message, hint), file=sys.stderr)
    return "emulator" if (settings.device or os.environ.get("TRANSPILE_DEVICE", "")).startswith("emulator") else ""


def patch_extensions(module: Any, settings: Settings) -> None:
    """`module` is `torch.utils.cpp_extension`. Extensions with no CUDA in them are built as before."""
    from transpile.programs.extensions.patches import place_on

    place_on(tensor_device(settings), settings.options)
    module.CUDA_HOME = module.CUDA_HOME or str(_cuda_home())
    if not shutil.which("nvcc"):  # Some packages take that to mean that they cannot build.
        os.environ["PATH"] += f"{os.pathsep}{_cuda_home() / 'bin'}"
    if settings.device:
        os.environ["TRANSPILE_DEVICE"] = settings.device
    jit_compile = getattr(module._jit_compile, "__wrapped__", module._jit_compile)
    build_extensions = getattr(module.BuildExtension.build_extensions, "__wrapped__", None)
    build_extensions = build_extensions or module.BuildExtension.build_extensions

    @wraps(jit_compile)
    def load(*args: Any, **keywords: Any) -> Any:
        given = signature(jit_compile).bind(*args, **keywords).arguments
        if not given["with_cuda"] and not _has_cuda_files(given["sources"]):
            return jit_compile(*args, **keywords)
        return _load(given, settings)

    @wraps(build_extensions)
    def build_all(self: Any) -> None:
        everything = self.extensions
        ours: list[Any] = [e for e in everything if isinstance(e, cuda_extension) or _has_cuda_files(e.sources)]
        # setuptools clears `self.inplace` while it builds.
        in_place = "inplace" in self.distribution.get_option_dict("build_ext") or self.editable_mode
        for described in ours:
            _build_for_setup(described, Path(self.get_ext_fullpath(described.name)), settings, in_place=in_place)
        self.extensions = [each for each in everything if each not in ours]
        try:
            if self.extensions:
                build_extensions(self)
        finally:
            self.extensions = everything

    module._jit_compile, module.BuildExtension.build_extensions = load, build_all
    module.CUDAExtension = cuda_extension = _cuda_extension_class()


def _has_cuda_files(sources: Iterable[object]) -> bool:
    return any(str(source).endswith(".cu") for source in sources)


@cache
def _cuda_extension_class() -> type:
    setuptools: Any = importlib.import_module("setuptools")
    return type("CUDAExtension", (setuptools.Extension,), {})


def _load(given: dict[str, Any], settings: Settings) -> ModuleType | str:
    import torch

    if given["is_standalone"]:
        reject("E1302", NOWHERE, "`is_standalone` is unsupported", "build a program with `transpile build`")
    sources = [absolute(source) for source in given["sources"]]
    # PyTorch joins these flags into a shell's command line, so one item may hold several.
    flags = [shlex.split(" ".join(given[key] or ())) for key in ("extra_cflags", "extra_cuda_cflags", "extra_ldflags")]
    includes = given["extra_include_paths"] or ()
    version = digest(*map(read_bytes, sources), repr((includes, flags, settings)))
    for number in count():
        name = f"{given['name']}_v{number}" if number else given["name"]
        if name not in _loaded or _loaded[name][0] == version:
            extension = _extension(name, sources, includes, *flags, settings=settings, is_portable=False)
            path = str(_build(extension, verbose=given["verbose"]))
            if _loaded.setdefault(name, (version, path))[1] == path:
                break
    if not given["is_python_module"]:
        torch.ops.load_library(path)
        return path
    loader = importlib.machinery.ExtensionFileLoader(name, path)
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec
    loader.exec_module(module := importlib.util.module_from_spec(spec))
    sys.modules.setdefault(name, module)
    return module


def _build_for_setup(described: Any, output: Path, settings: Settings, *, in_place: bool) -> None:
    extra = described.extra_compile_args
    host, nvcc = (extra.get("cxx", ()), extra.get("nvcc", ())) if isinstance(extra, dict) else (extra, extra)
    macros = [f"-D{name}" if value is None else f"-D{name}={value}" for name, value in described.define_macros]
    macros += (f"-U{name}" for name in described.undef_macros)
    linked = [*described.extra_objects, *(f"-L{folder}" for folder in described.library_dirs)]
    linked += (f"-Wl,-rpath,{folder}" for folder in described.runtime_library_dirs)
    linked += (*(f"-l{library}" for library in described.libraries), *described.extra_link_args)
    # setuptools compiles C++ as Python itself was compiled.
    optimizing = re.findall(r"(?<!\S)(?:-O\w*|-DNDEBUG)(?!\S)", sysconfig.get_config_var("CFLAGS") or "")
    name, sources = described.name.rpartition(".")[2], [absolute(source) for source in described.sources]
    flags = [*optimizing, *macros, *host], [*macros, *nvcc], linked
    built = _build(
        _extension(name, sources, described.include_dirs, *flags, settings=settings, is_portable=not in_place)
    )
    output.parent.mkdir(parents=True, exist_ok=True)
    output.unlink(missing_ok=True)  # A process may have it mapped.
    shutil.copy(built, output)


def _extension(
    name: str,
    sources: Sequence[Path],
    includes: Iterable[str],
    *flags: list[str],
    settings: Settings,
    is_portable: bool,
) -> Extension:
    """`flags` are the host compiler's, nvcc's and the linker's."""
    from torch.utils.cpp_extension import COMMON_NVCC_FLAGS

    host, nvcc, link = (tuple(filterfalse(_OLD_STANDARD.fullmatch, each)) for each in flags)
    options = for_opencl_device(settings.options) if settings.target == "opencl" else settings.options
    facts = installed_pytorch(), settings.target, options, tensor_device(settings), is_portable
    folders = tuple(map(absolute, includes))
    return Extension(name, tuple(sources), folders, host, (*COMMON_NVCC_FLAGS, *nvcc), link, *facts)


def _build(extension: Extension, *, verbose: bool = True) -> Path:
    try:
        built = shared_object(extension)
    except Error as error:
        raise RuntimeError(f"Error building extension '{extension.name}':\n{error}") from None
    for diagnostic in built.facts if verbose else ():
        print(_NO_PORT if diagnostic.code == "W1008" else diagnostic, file=sys.stderr)
    return built.path


def _cuda_home() -> Path:
    """Build scripts run its `nvcc` to learn CUDA's version."""
    script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m transpile build "$@"\n'
    home = artifacts.folder() / f"cuda-{digest(script)[:16]}"
    if not os.access(nvcc := home / "bin" / "nvcc", os.X_OK):
        write_atomically(nvcc, os.fsencode(script))
        nvcc.chmod(0o755)
    return home
