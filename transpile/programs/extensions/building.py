"""Compiles and links one extension. Each source is compiled by a process of its own, which never imports PyTorch."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from transpile.core import cache
from transpile.core.diagnostics import Diagnostic, Error, Span
from transpile.core.frozen import frozen
from transpile.core.nvcc_flags import Language, NvccCommand, parse_nvcc_command
from transpile.core.storage import data_folder
from transpile.options import Options, TargetName
from transpile.programs import artifacts, runtime_library
from transpile.programs.artifacts import Artifact
from transpile.programs.building import Builder, Messages
from transpile.programs.compilers import host_compiler
from transpile.programs.extensions.installed import PyTorch
from transpile.programs.extensions.retargeting import TensorDevice, retargeted

_FOLDER = data_folder("templates") / "torch"
_TENSORS, _DEVICE = _FOLDER / "tensors.cpp", _FOLDER / "device.cpp"
_WORKER = "import sys; sys.path[:] = sys.argv[1:]; import transpile.programs.extensions.building as b; b.serve()"
# Our edits change inline members of PyTorch's classes, whose namesakes in its libraries must not replace them.
_HOST_FLAGS = ("-fPIC", "-fvisibility-inlines-hidden", "-w")
# On an NVIDIA machine PyTorch has loaded the real runtime, whose functions have the names of ours.
_LINK_FLAGS = {"linux": ("-Wl,-Bsymbolic-functions",), "darwin": ("-undefined", "dynamic_lookup")}


@frozen
class Extension:
    name: str
    sources: tuple[Path, ...]
    includes: tuple[Path, ...]
    host_flags: tuple[str, ...]
    nvcc_flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    pytorch: PyTorch
    target: TargetName
    options: Options
    tensors: TensorDevice


def shared_object(extension: Extension) -> Artifact[tuple[Diagnostic, ...]]:
    """A cached file that needs no other of ours, with what there is to say about its ports."""
    builder = _ExtensionBuilder(extension, _TENSORS)

    def make() -> Artifact[tuple[Diagnostic, ...]]:
        sources = [*extension.sources, _TENSORS]
        with ThreadPoolExecutor(int(os.environ.get("MAX_JOBS") or 0) or os.cpu_count()) as pool:
            objects = list(pool.map(partial(_compile_apart, extension), sources))
        inputs = [each.path for each in objects]
        path = artifacts.made_once(artifacts.fresh_name(".so"), partial(builder.link, inputs, own_runtime=True))
        files = dict.fromkeys(file for each in objects for file in each.dependencies)
        return Artifact(path, tuple(files), tuple(found for each in objects for found in each.facts.diagnostics))

    return artifacts.remembered(artifacts.key_for(builder.compiler.stamp, extension), make)


def device_library(pytorch: PyTorch) -> Path:
    """The cached library that registers our device with PyTorch."""
    compiler = host_compiler()
    flags = (f"-std={pytorch.standard}", *(f"-D{define}" for define in pytorch.defines), "-O1", "-shared", *_HOST_FLAGS)
    inputs = (*(f"-isystem{folder}" for folder in pytorch.includes), str(_DEVICE), f"-L{pytorch.libraries}")
    name = cache.digest(compiler.stamp, repr(pytorch), _DEVICE.read_bytes()) + ".so"
    return artifacts.made_once(name, partial(compiler.run, *flags, *inputs, "-lc10", "-ltorch_cpu", "-o"))


def _compile_apart(extension: Extension, source: Path) -> Artifact[Messages]:
    command = [sys.executable, "-c", _WORKER, *sys.path]
    done = subprocess.run(command, input=pickle.dumps((extension, source)), capture_output=True, check=False)
    if done.returncode:
        log = done.stderr.decode(errors="replace").strip()
        raise Error(Diagnostic("E0099", Span(str(source)), f"compiling this file crashed:\n{log}", "please report it"))
    answer: Artifact[Messages] | tuple[str, tuple[Diagnostic, ...]] = pickle.loads(done.stdout)
    if isinstance(answer, Artifact):
        return answer
    sys.stderr.write(answer[0])
    raise Error(*answer[1])


def serve() -> None:
    """The worker's main function."""
    extension, source = pickle.load(sys.stdin.buffer)
    answer: object
    try:
        answer = _ExtensionBuilder(extension, source).artifact(source)
    except Error as error:
        answer = getattr(error, "log", ""), error.diagnostics
    pickle.dump(answer, sys.stdout.buffer)


def _command(extension: Extension, source: Path) -> NvccCommand:
    pytorch = extension.pytorch
    flags = [f"-std={pytorch.standard}", *(f"-D{define}" for define in pytorch.defines)]
    flags += extension.nvcc_flags if source.suffix == ".cu" else ()
    command = parse_nvcc_command(flags)
    command.host_flags += _HOST_FLAGS
    if source != _TENSORS:  # That one object serves every extension.
        command.defines += (f"TORCH_EXTENSION_NAME={extension.name}", "TORCH_API_INCLUDE_EXTENSION_H")
        command.includes += extension.includes
        command.host_flags += () if source.suffix == ".cu" else extension.host_flags
    libraries = (f"-L{pytorch.libraries}", "-lc10", "-ltorch_cpu", "-ltorch", "-ltorch_python")
    own = (flag for flag in extension.link_flags if not flag.endswith("_cuda"))
    return replace(command, shared=True, linker_flags=[*libraries, *own, *_LINK_FLAGS.get(sys.platform, ())])


class _ExtensionBuilder(Builder):
    """For one source, since PyTorch gives each language its own flags."""

    def __init__(self, extension: Extension, source: Path) -> None:
        replaced = runtime_library.forwarding_folder(runtime_library.forwarders_of(_FOLDER / "replaced.toml"))
        folders = (replaced, _FOLDER / "include", *extension.pytorch.includes)
        target = extension.target if source.suffix == ".cu" else "cuda"  # Other objects serve every target.
        super().__init__(_command(extension, source), target, extension.options, host_only_includes=folders)
        self._extension = extension

    def artifact(self, source: Path) -> Artifact[Messages]:
        return self._object(source)

    def preprocess(self, source: Path, *flags: str) -> bytes:
        text = super().preprocess(source, *flags)
        if source == _TENSORS:
            return text
        return retargeted(text, self._extension.pytorch.includes[0], self._extension.tensors)

    def _source_flags(self, language: Language) -> list[str]:
        prelude = ("-include", "transpile/torch_prelude.h") if language != "c" else ()
        return [f"-DTRANSPILE_TENSOR_DEVICE={self._extension.tensors}", *prelude, *super()._source_flags(language)]

    def _plain_object(self, source: Path) -> Artifact[Messages]:
        from transpile.host.texts import files_in, regions_of

        if self.language_of(source) == "c":
            return super()._plain_object(source)
        text = self.preprocess(source)
        with tempfile.TemporaryDirectory() as scratch:
            (edited := Path(scratch, self.compiler.preprocessed_name)).write_bytes(text)
            path, log = self._assemble(*self._code_flags("c++"), edited)
        return Artifact(path, files_in(regions_of(text)), Messages(log))


def version_of(sources: Sequence[Path], *flags: object) -> str:
    """Tells two builds of one name apart."""
    return cache.digest(*(source.read_bytes() for source in sources), repr(flags))
