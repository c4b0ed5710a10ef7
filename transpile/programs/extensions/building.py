"""Compiles and links one extension. Each source is compiled by a process of its own, which never imports PyTorch."""

import gc
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from transpile.core import cache
from transpile.core.diagnostics import Diagnostic, Error, Span
from transpile.core.forks import available_cores
from transpile.core.frozen import frozen
from transpile.core.nvcc_flags import Language, NvccCommand, parse_nvcc_command
from transpile.host.texts import files_in, regions_of
from transpile.options import Options, TargetName
from transpile.programs import artifacts, runtime_library
from transpile.programs.artifacts import Artifact
from transpile.programs.building import Builder, Messages
from transpile.programs.compilers import CompilerFailed
from transpile.programs.extensions import support
from transpile.programs.extensions.installed import PyTorch
from transpile.programs.extensions.pruning import compile_pruned
from transpile.programs.extensions.retargeting import TensorDevice, retargeted

if TYPE_CHECKING:
    from transpile.programs.images import DeviceCode
    from transpile.programs.linking import Unit

_WORKER = "import sys; sys.path[:] = sys.argv[1:]; import transpile.programs.extensions.building as b; b.serve()"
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
    is_portable: bool
    """It may go into a wheel, and so must run without transpile. Every instance is then ported now."""


def shared_object(extension: Extension) -> Artifact[tuple[Diagnostic, ...]]:
    """A cached file, with what there is to say about its ports."""
    builder = _ExtensionBuilder(extension, extension.target, is_cuda=False)

    def make() -> Artifact[tuple[Diagnostic, ...]]:
        with ThreadPoolExecutor(int(os.environ.get("MAX_JOBS") or 0) or available_cores()) as pool:
            pool.submit(builder.prepare_runtime)
            compiling = pool.map(partial(_compile_apart, extension), extension.sources)
            tensors = pool.submit(support.tensors_object, extension.pytorch, extension.tensors)
            if extension.tensors == "PrivateUse1" and not extension.is_portable:  # The script will soon want it.
                pool.submit(support.device_library, extension.pytorch)
            objects = list(compiling)
        inputs = [each.path for each in objects]
        inputs += (*support.operators_objects(extension.pytorch, extension.tensors, inputs), tensors.result())
        files = [*(file for each in objects for file in each.dependencies), *builder.linked_files()]
        path = artifacts.made_once(
            artifacts.fresh_name(".so"), lambda output: files.extend(map(str, builder.link(inputs, output)))
        )
        diagnostics = (found for each in objects for found in each.facts.diagnostics)
        return Artifact(path, tuple(dict.fromkeys(files)), tuple(diagnostics))

    return artifacts.remembered(artifacts.key_for(builder.compiler.stamp, extension), make)


def _compile_apart(extension: Extension, source: Path) -> Artifact[Messages]:
    command = [sys.executable, "-c", _WORKER, *sys.path]
    done = subprocess.run(command, input=pickle.dumps((extension, source)), capture_output=True, check=False)
    if done.returncode:
        log = done.stderr.decode(errors="replace").strip()
        raise Error(Diagnostic("E0099", Span(str(source)), f"compiling this file crashed:\n{log}", "please report it"))
    answer: Artifact[Messages] | tuple[str, tuple[Diagnostic, ...]] = pickle.loads(done.stdout)
    if isinstance(answer, Artifact):
        return answer
    raise CompilerFailed(answer[0], *answer[1])


def serve() -> None:
    """The worker's main function."""
    gc.set_threshold(500_000)  # As in the command itself.
    extension, source = pickle.load(sys.stdin.buffer)
    is_cuda = source.suffix == ".cu"
    target: TargetName = extension.target if is_cuda else "cuda"  # Other objects serve every target.
    answer: object
    try:
        answer = _ExtensionBuilder(extension, target, is_cuda=is_cuda).artifact(source)
    except Error as error:
        answer = getattr(error, "log", ""), error.diagnostics
    pickle.dump(answer, sys.stdout.buffer)


def _command(extension: Extension, is_cuda: bool) -> NvccCommand:
    pytorch = extension.pytorch
    command = parse_nvcc_command([*pytorch.flags, *(extension.nvcc_flags if is_cuda else ())])
    command.host_flags += (*support.HOST_FLAGS, *(() if is_cuda else extension.host_flags))
    command.defines += (f"TORCH_EXTENSION_NAME={extension.name}", "TORCH_API_INCLUDE_EXTENSION_H")
    command.includes += extension.includes
    libraries = (f"-L{pytorch.libraries}", "-lc10", "-ltorch_cpu", "-ltorch", "-ltorch_python")
    own = (flag for flag in extension.link_flags if not flag.endswith("_cuda"))
    return replace(command, shared=True, linker_flags=[*libraries, *own, *_LINK_FLAGS.get(sys.platform, ())])


class _ExtensionBuilder(Builder):
    """For C++ or for CUDA, since PyTorch gives each language its own flags."""

    def __init__(self, extension: Extension, target: TargetName, *, is_cuda: bool) -> None:
        replaced = runtime_library.forwarding_folder(runtime_library.forwarders_of(support.FOLDER / "replaced.toml"))
        folders = (replaced, support.FOLDER / "include", *extension.pytorch.includes)
        super().__init__(_command(extension, is_cuda), target, extension.options, host_only_includes=folders)
        self._extension, self._headers = extension, extension.pytorch.includes[0]

    def artifact(self, source: Path) -> Artifact[Messages]:
        return self._object(source)

    def linked_files(self) -> list[str]:
        named = (flag for flag in self._extension.link_flags if not flag.startswith("-"))
        return [*named, *map(str, self._library_files())]

    def prepare_runtime(self) -> None:
        self._prepare_runtime()

    def _runtime(self) -> Path:
        return runtime_library.quick_runtime_object(self.compiler, self._abi_flags, self.target)

    def preprocess(self, source: Path, *flags: str) -> bytes:
        return retargeted(super().preprocess(source, *flags), self._headers, self._extension.tensors)

    def _assembly_of(self, edited: bytes) -> bytes:
        return compile_pruned(edited, self._headers, super()._assembly_of)

    def _device_code(self, unit: "Unit") -> "DeviceCode":
        from transpile.programs.on_demand import deferred

        return unit.port() if self._extension.is_portable else deferred(unit)

    def _source_flags(self, language: Language) -> list[str]:
        prelude = ("-include", "transpile/torch_prelude.h") if language != "c" else ()
        return [*prelude, *super()._source_flags(language)]

    def _plain_object(self, source: Path) -> Artifact[Messages]:
        if self.language_of(source) == "c":
            return super()._plain_object(source)
        text, flags = self.preprocess(source), self._code_flags("c++")
        name = cache.digest(self.compiler.stamp, *flags, text)[:32] + ".o"  # A file that was only touched costs little.
        path = artifacts.made_once(name, partial(support.compile_text, self.compiler, flags, self._headers, text))
        return Artifact(path, files_in(regions_of(text)), Messages())
