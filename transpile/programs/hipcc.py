"""Whole programs on AMD's GPUs: each source is ported to HIP with its host code, and hipcc builds that."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from transpile.core import cache
from transpile.core.cuda_use import uses_cuda
from transpile.core.diagnostics import NOWHERE, Diagnostic, Span, reject
from transpile.core.frozen import frozen
from transpile.core.nvcc_flags import Language
from transpile.core.paths import absolute
from transpile.core.storage import read_bytes
from transpile.options import Options
from transpile.programs import artifacts, runtime_library
from transpile.programs.artifacts import Artifact
from transpile.programs.building import Builder, Messages
from transpile.programs.compilers import HostCompiler
from transpile.programs.layout import Layout, Tree, cmake_lists, distinct

_AMD_DRIVER = Path("/dev/kfd")
_LIBRARIES = {
    "-lcublas": "-lhipblas",
    "-lcublasLt": "-lhipblaslt",
    "-lcufft": "-lhipfft",
    "-lcusparse": "-lhipsparse",
    "-lnccl": "-lrccl",
}
"""Each of ROCm's has its headers in a folder of its name."""


def find_hipcc() -> HostCompiler | None:
    """If programs are to be built for an AMD GPU: there is one, or `TRANSPILE_DEVICE` says so."""
    device = os.environ.get("TRANSPILE_DEVICE", "")
    if not (device.startswith("amd") if device else _AMD_DRIVER.exists()):
        return None
    folders = (Path(os.environ.get(name, "/opt/rocm"), "bin") for name in ("ROCM_PATH", "HIP_PATH"))
    program = shutil.which("hipcc", path=os.pathsep.join((os.environ.get("PATH", ""), *map(str, folders))))
    if device and not program:
        reject("E1004", NOWHERE, "a program for an AMD GPU is built by hipcc, which was not found", "set `ROCM_PATH`")
    return HostCompiler((program,)) if program else None


@frozen
class HipSource:
    text: bytes
    flags: tuple[str, ...]
    dependencies: tuple[Path, ...]
    diagnostics: tuple[Diagnostic, ...]


def hip_source(path: Path, options: Options) -> HipSource | None:
    """None for a file of plain C or C++. Headers that need edits are part of the text."""
    from transpile.pipeline import porting

    source = porting.read(path, replace(options, root=None))
    if path.suffix != ".cu" and not any(uses_cuda(read_bytes(file)) for file in source.dependencies):
        return None
    port = porting.port_source(source, "hip")
    diagnostics = port.diagnostics
    if port.errors:
        diagnostics += (Diagnostic("W1008", Span(str(path)), "the program ends if it calls code that has no port"),)
    text = port.source.encode(errors="surrogateescape")
    flags = (*port.program.build_options, "-Wno-unused-result")  # HIP's calls are [[nodiscard]], and CUDA's are not.
    return HipSource(text, flags, tuple(map(absolute, source.dependencies)), diagnostics)


class HipccBuilder(Builder):
    def link(self, inputs: Sequence[Path], output: Path) -> tuple[Path, ...]:
        flags = (_LIBRARIES.get(flag.removesuffix("_static"), flag) for flag in self.command.linker_flags)
        libraries = self._not_cudas(flags)
        is_relocatable = any(
            b"__CLANG_OFFLOAD_BUNDLE__hip-" in read_bytes(each) for each in (*inputs, *self._archives())
        )
        self._link(*(("-fgpu-rdc", "--hip-link") if is_relocatable else ()), *inputs, *libraries, "-o", output)
        return ()

    def _prepare_runtime(self) -> None:
        """HIP's own is used."""

    def _plain_object(self, source: Path) -> Artifact[Messages]:
        return self._cuda_object(source)

    def _cuda_object(self, source: Path) -> Artifact[Messages]:
        language = self.language_of(source) or "c++"
        options = replace(self.device_options(source), status_buffer=False)
        if language == "c" or not (ported := hip_source(source, options)):
            return super()._plain_object(source)
        folders = (source.parent, *(each for each in options.includes if each != runtime_library.LIBRARIES))
        flags = [*self._code_flags(language), *ported.flags, *(f"-I{folder}" for folder in folders)]
        flags += ["-fgpu-rdc"] if self.command.relocatable else []
        # The port stays in the cache, since hipcc's messages point into it.
        name = f"{cache.digest(ported.text)[:16]}-{source.stem}.hip"
        path = artifacts.made_once(name, lambda output: output.write_bytes(ported.text))
        made, log = self._assemble(*flags, "-x", "hip", path)
        return Artifact(made, tuple(map(str, ported.dependencies)), Messages(log, ported.diagnostics))

    def _source_flags(self, language: Language) -> list[str]:
        return [flag for flag in super()._source_flags(language) if flag not in ("-D__CUDACC__", "-D__NVCC__")]


def program_tree(sources: Mapping[Path, Options], name: str) -> Tree:
    """As `standalone.program_tree`. HIP's runtime takes the place of ours."""
    from transpile.pipeline import porting

    read = {absolute(file) for path, options in sources.items() for file in porting.read(path, options).dependencies}
    layout = Layout([absolute(path) for path in sources], read)
    files = {place: read_bytes(path) for path in sorted(read) if (place := layout.place(path))}
    compiled, diagnostics = [], list[Diagnostic]()
    for path, options in sources.items():
        place = layout.required_place(absolute(path))
        if path.suffix != ".c" and (ported := hip_source(path, options)):
            del files[place]
            files[place := distinct(place, ".hip", files)] = ported.text
            # The port holds its macros and forced includes.
            compiled.append(layout.source(place, Options(includes=options.includes), ("-xhip", *ported.flags)))
            diagnostics += ported.diagnostics
        else:
            compiled.append(layout.source(place, options))
    names = (flag.removeprefix("-l") for flag in _LIBRARIES.values())
    libraries = [each for each in names if any(f"#include <{each}/".encode() in text for text in files.values())]
    files[Path("CMakeLists.txt")] = cmake_lists(name, "hip", compiled, files, libraries)
    return Tree(files, tuple(sorted(read)), tuple(diagnostics))
