"""Compiles and links a program as nvcc would, with ports in place of NVIDIA's device code."""

import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transpile.core import cache
from transpile.core.diagnostics import NOWHERE, Diagnostic, Error, Refused, Span, reject
from transpile.core.frozen import frozen
from transpile.core.nvcc_flags import Language, NvccCommand
from transpile.core.nvcc_options import changes_kernels, port_options, without_toolkit
from transpile.core.paths import absolute
from transpile.core.storage import read_bytes
from transpile.options import Options, TargetName
from transpile.programs import artifacts, runtime_library
from transpile.programs.artifacts import Artifact
from transpile.programs.compilers import CompilerFailed, host_compiler
from transpile.programs.devices import for_opencl_device
from transpile.programs.unsupported import explained, may_lack_implied_header

if TYPE_CHECKING:
    from transpile.programs.images import DeviceCode
    from transpile.programs.linking import Unit

_LANGUAGES: dict[str, Language] = {".cu": "cu", ".c": "c", ".cpp": "c++", ".cc": "c++", ".cxx": "c++", ".C": "c++"}
_LINKABLE = re.compile(r".*\.(o|obj|a|lib|dylib|so(\.[\d.]+)?)")
_NVCC_MACROS = ("__NVCC__", "__CUDACC_VER_MAJOR__=12", "__CUDACC_VER_MINOR__=8", "__CUDACC_VER_BUILD__=0")
_LAMBDAS = "__CUDACC_EXTENDED_LAMBDA__"
"""They need no flag here."""
_HOST_TYPES = {"darwin": ("_TRANSPILE_LONG_LONG_INT64",)}
"""Host code names the instances of kernels, so `int64_t` must be the same type in device code."""
_TOOLKIT_LIBRARY = re.compile(
    r"-l(cud(art|a|adevrt|nn)|cu(blas|blasLt|rand|fft|sparse|solver|libos)|nvToolsExt)(_static)?"
)
"""The runtime stands in for some. A call of the others does not compile."""
_DROP_UNUSED = "-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections"
"""nvcc emits no inline function that is never used, such as those of <mpi.h>, so what they call need not be linked."""
_DEVICE_CODE_WARNINGS = (
    "unused-function",
    "unused-variable",
    "unused-parameter",
    "unused-but-set-variable",
    "unused-local-typedefs",
)
"""What only device code used is unused once that is gone."""


@frozen
class Messages:
    """What a step that succeeded had to say."""

    log: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()


@frozen
class HostCode:
    unit: "Unit"
    assembly: bytes
    files: tuple[str, ...]
    log: str
    stubs: int
    variables: tuple[str, ...]
    headers: tuple[str, ...]
    """Those that it needs and does not include."""


class Builder:
    """`options` gives what nvcc has no flag for. Kernels that have no port are reported, and do not fail the build."""

    def __init__(
        self,
        command: NvccCommand,
        target: TargetName,
        options: Options | None = None,
        report: Callable[[Iterable[Diagnostic]], None] | None = None,
        host_only_includes: Sequence[Path] = (),
    ) -> None:
        if command.unsupported:
            hint = "pass the host compiler's own flags with `-Xcompiler`"
            reject("E1001", NOWHERE, f"the flag `{command.unsupported[0]}` is unsupported", hint)
        self.command, self.target, self.options, self.report = command, target, options or Options(), report
        self.host_only_includes = tuple(host_only_includes)
        self.compiler = host_compiler(command.host_compiler)

    def language_of(self, path: Path) -> Language | None:
        """None for an object or library."""
        if _LINKABLE.fullmatch(path.name):
            return None
        if language := self.command.language or _LANGUAGES.get(path.suffix):
            return language
        reject(
            "E1001", Span(str(path)), "this is not a source, object or library file", "name its language with `-x cu`"
        )

    def device_options(self, source: Path) -> Options:
        if flag := next(filter(changes_kernels, self.command.host_flags), None):
            reject("E0032", Span(str(source)), f"the flag `{flag}` changes what kernels mean, and cannot be applied")
        given = port_options(self.command)
        lists: dict[str, Any] = {
            "includes": (*given.get("includes", ()), runtime_library.LIBRARIES),
            "defines": (*self.options.defines, _LAMBDAS, *given.get("defines", ()), *_HOST_TYPES.get(sys.platform, ())),
            "undefines": tuple(given.get("undefines", ())),
            "forced_includes": tuple(given.get("forced_includes", ())),
        }
        return replace(self.options, **given | lists, overlap=True, status_buffer=True)

    def compile(self, source: Path) -> Path:
        """A cached object."""
        return self._object(source).path

    def link(self, inputs: Sequence[Path], output: Path) -> tuple[Path, ...]:
        """Returns the files that relocatable device code was ported from."""
        called = runtime_library.called_libraries(map(read_bytes, (*inputs, *self._archives())))
        libraries = self._not_cudas(self.command.linker_flags)
        with tempfile.TemporaryDirectory() as scratch:
            sources = self.link_device_code(inputs, images := Path(scratch, "images.o"), even_if_empty=False)
            ours = [*([images] if sources else []), *map(self.library_object, called), self._runtime()]
            self._link(*inputs, *ours, *libraries, *runtime_library.SYSTEM_LIBRARIES, _DROP_UNUSED, "-o", output)
        return sources

    def library_object(self, source: Path) -> Path:
        """One of our editions of NVIDIA's libraries. It takes none of the program's flags, so one build serves all."""
        command = NvccCommand(host_compiler=self.command.host_compiler, host_flags=["-fPIC", "-O2"])
        builder = builder_for(command, self.target, Options(), None)
        key = cache.digest(cache.tool_stamp(), self.compiler.stamp, self.target, repr(builder.options), str(source))
        with artifacts.one_at_a_time(source.name):
            return artifacts.remembered(key, lambda: builder._object(source)).path

    def _link(self, *arguments: str | Path) -> None:
        self._run_compiler(*self.command.host_flags, *(["-shared"] if self.command.shared else []), *arguments)

    def _run_compiler(self, *arguments: str | Path) -> bytes:
        try:
            output, log = self.compiler.run(*arguments)
        except CompilerFailed as failure:
            raise self.explained(failure) from None
        self._say(Messages(log))
        return output

    def link_device_code(self, inputs: Sequence[Path], output: Path, *, even_if_empty: bool = True) -> tuple[Path, ...]:
        """Ports the relocatable device code of these objects into one more. Returns the files that it read."""
        objects = [path for path in (*inputs, *self._archives()) if b"transpile: to link" in read_bytes(path)]
        text, sources = "", list[Path]()
        if objects:
            from transpile.programs import images, linking

            for symbols, code in linking.port_together(linking.pending_units([*inputs, *self._archives()])):
                self._say(Messages("", tuple(images.diagnostics(code))))
                text += images.as_source(symbols, code) + "".join(map(linking.linked_mark, symbols))
                sources += code.dependencies
        if text or even_if_empty:
            with tempfile.TemporaryDirectory() as scratch:
                (source := Path(scratch, "images.cpp")).write_text(f"#include <transpile/stubs.h>\n{text}")
                self.compiler.run("-std=c++17", "-fPIC", *runtime_library.include_flags(), "-c", source, "-o", output)
        return tuple(sources)

    def program(self, extra_sources: Sequence[Path] = ()) -> Path:
        """A cached executable of the command's inputs."""
        return self.executable(extra_sources).path

    def executable(self, extra_sources: Sequence[Path] = ()) -> Artifact[None]:
        def make() -> Artifact[None]:
            objects, dependencies = self.objects((*self.command.inputs, *extra_sources))
            path = artifacts.made_once(
                artifacts.fresh_name(), lambda output: dependencies.extend(map(str, self.link(objects, output)))
            )
            return Artifact(path, (*dependencies, *map(str, self._library_files())), None)

        return artifacts.remembered(self._key("program", self.command, extra_sources), make)

    def objects(self, inputs: Sequence[Path]) -> tuple[list[Path], list[str]]:
        """What to link for each input, and the files that those were made from."""
        if not inputs:
            reject("E1001", NOWHERE, "no input file was named")
        with ThreadPoolExecutor() as pool:
            pool.submit(self._prepare_runtime)
            # Only one thread runs the CUDA front end.
            plain = {path: pool.submit(self._object, path) for path in inputs if self.language_of(path) in ("c", "c++")}
            made = {path: self._object(path) for path in inputs if self.language_of(path) == "cu"}
            made |= {path: future.result() for path, future in plain.items()}
        dependencies = [file for path in inputs for file in (made[path].dependencies if path in made else [str(path)])]
        return [made[path].path if path in made else path for path in inputs], dependencies

    def preprocess(self, source: Path, *flags: str) -> bytes:
        """With flags such as `-M`, whatever the preprocessor then prints."""
        read_bytes(source)
        language = self.language_of(source) or "c++"
        return self._run_compiler(*self._source_flags(language), *flags, "-E", source)

    def _prepare_runtime(self) -> None:
        self._runtime()

    def _runtime(self) -> Path:
        return runtime_library.runtime_object(self.compiler, self._abi_flags)

    @staticmethod
    def _not_cudas(linker_flags: Iterable[str]) -> list[str]:
        return [flag for flag in linker_flags if not _TOOLKIT_LIBRARY.fullmatch(flag)]

    def _key(self, *inputs: object) -> str:
        return artifacts.key_for(self.compiler.stamp, self.target, self.options, self.host_only_includes, inputs)

    def _say(self, messages: Messages) -> None:
        if self.report:
            sys.stderr.write(messages.log)
            if messages.diagnostics:
                self.report(messages.diagnostics)

    def explained(self, failure: CompilerFailed) -> Error:
        error = explained(failure)
        if error is failure and self.report:
            self._say(Messages(failure.log))
            return Refused(*failure.diagnostics)
        return error

    def _archives(self) -> list[Path]:
        return [path for path in self._library_files() if path.suffix == ".a" and path.exists()]

    def _library_files(self) -> list[Path]:
        """Where the `-l` flags may lead, outside the system's folders."""
        flags = self.command.linker_flags
        folders, names = ([flag[2:] for flag in flags if flag.startswith(start)] for start in ("-L", "-l"))
        return [Path(folder, f"lib{name}{suffix}") for folder in folders for name in names for suffix in (".a", ".so")]

    @cached_property
    def _abi_flags(self) -> list[str]:
        return [*self.command.host_flags, *(f"-D{define}" for define in self.command.defines)]

    def _code_flags(self, language: Language) -> list[str]:
        command = self.command
        standard = [] if language == "c" else [f"-std={command.std or self.options.std or 'gnu++17'}"]
        return [*standard, *([f"-O{command.optimize}"] if command.optimize else []), *command.host_flags]

    def _source_flags(self, language: Language) -> list[str]:
        command = self.command
        flags = [*self._code_flags(language), *(f"-I{folder}" for folder in without_toolkit(command.includes))]
        flags += (
            flag
            for folder in without_toolkit((*command.system_includes, *self.host_only_includes))
            for flag in ("-isystem", str(folder))
        )
        flags += (*runtime_library.include_flags(), *(f"-U{name}" for name in command.undefines))
        implied = (_LAMBDAS, *command.implied_macros) if language == "cu" else ()
        flags += (f"-D{macro}" for macro in (*_NVCC_MACROS, *self.options.defines, *implied, *command.defines))
        if language == "cu":
            flags += ("-D__CUDACC__", "-include", str(runtime_library.FOLDER / "include" / "cuda_runtime.h"))
        flags += (flag for name in command.forced_includes for flag in ("-include", name))
        return [*flags, "-x", "c" if language == "c" else "c++"]

    def _object(self, source: Path) -> Artifact[Messages]:
        read_bytes(source)
        language = self.language_of(source) or "c++"
        settings = (self._source_flags(language), self.device_options(source), self.command.relocatable)
        make = self._cuda_object if language == "cu" else self._plain_object
        try:
            made = artifacts.remembered(self._key("object", source, settings), lambda: make(source))
        except CompilerFailed as failure:
            raise self.explained(failure) from None
        self._say(made.facts)
        return made

    def _assemble(self, *arguments: str | Path) -> tuple[Path, str]:
        logs: list[str] = []
        name = artifacts.fresh_name(".o")
        return artifacts.made_once(
            name, lambda output: logs.append(self.compiler.run(*arguments, "-c", "-o", output)[1])
        ), logs[0]

    def _plain_object(self, source: Path) -> Artifact[Messages]:
        with tempfile.TemporaryDirectory() as scratch:
            rule = Path(scratch, "rule")
            path, log = self._assemble(
                *self._source_flags(self.language_of(source) or "c++"), source, "-MD", "-MT", "object", "-MF", rule
            )
            files = re.findall(r"(?:\\[ #]|\S)+", os.fsdecode(rule.read_bytes()).replace("\\\n", " "))[1:]
        return Artifact(path, tuple(re.sub(r"\\([ #])|\$(\$)", r"\1\2", file) for file in files), Messages(log))

    def _cuda_object(self, source: Path) -> Artifact[Messages]:
        from transpile.programs import images

        host = self.host_code(source)
        files, diagnostics = [*host.files, *map(str, self.options.rules)], list[Diagnostic]()
        if self.command.relocatable:
            addition = host.unit.sealed(host.files).as_assembly()
        else:
            code = self._device_code(host.unit)
            addition, diagnostics = images.as_assembly(host.unit.symbol, code), images.diagnostics(code)
            files += map(str, code.dependencies)
        with tempfile.TemporaryDirectory() as scratch:
            (assembly := Path(scratch, "host.s")).write_bytes(host.assembly + addition.encode())
            path, _ = self._assemble(assembly)
        return Artifact(path, tuple(files), Messages(host.log, tuple(diagnostics)))

    def _device_code(self, unit: "Unit") -> "DeviceCode":
        return unit.port()

    def host_code(self, source: Path) -> HostCode:
        try:
            return self._host_code(source, ())
        except CompilerFailed as failure:
            if may_lack_implied_header(failure):
                with contextlib.suppress(CompilerFailed):
                    return self._host_code(source, (runtime_library.IMPLIED_HEADERS,))
            raise

    def _host_code(self, source: Path, headers: tuple[str, ...]) -> HostCode:
        options = self.device_options(source)
        symbol = f"transpile_image_{cache.digest(str(absolute(source)), repr(options))[:16]}"
        with ThreadPoolExecutor(1) as pool:
            flags = (f"-DTRANSPILE_IMAGE={symbol}", "-DTRANSPILE_KEEP_SPECIFIERS")
            preprocessing = pool.submit(self.preprocess, source, *flags, *(f"-include{name}" for name in headers))
            from transpile.core.splicing import spliced
            from transpile.host.editing import Editor
            from transpile.host.instances import requests_in
            from transpile.host.lambdas import Closures
            from transpile.host.texts import PreprocessedText
            from transpile.programs import device_code, linking

            text = PreprocessedText(preprocessing.result())
            closures = Closures(
                lambda: device_code.read(source, options), symbol[-16:] if self.command.relocatable else ""
            )
            editor = Editor(closures.at, symbol, relocatable=self.command.relocatable)
            compiling = pool.submit(self._assembly_of, spliced(text.data, editor.edits(text)))
            for stage in ("frontends.cuda.lowering", "pipeline.targets") if editor.stubs else ():
                import_module(f"transpile.{stage}")
            log, _, assembly = compiling.result().partition(b"\0")
        requests = requests_in(assembly, editor.stubs, closures.found)
        path = absolute(source) if self.command.relocatable else source
        unit = linking.Unit(
            symbol, path, options, self.target, tuple(requests), tuple(closures.found), bool(editor.variables)
        )
        files = tuple(file for file in text.files if not file.endswith("//"))
        return HostCode(unit, assembly, files, log.decode(), len(editor.stubs), tuple(editor.variables), headers)

    def _assembly_of(self, edited: bytes) -> bytes:
        """Warnings, a zero and the assembly. An edit to a kernel's body leaves these as they were."""
        flags = (*self._code_flags("cu"), *(f"-Wno-{name}" for name in _DEVICE_CODE_WARNINGS), "-fno-lto")

        def make(output: Path) -> None:
            with tempfile.TemporaryDirectory() as scratch:
                (path := Path(scratch, self.compiler.preprocessed_name)).write_bytes(edited)
                try:
                    log = self.compiler.run(*flags, "-S", path, "-o", output)[1]
                except CompilerFailed as failure:
                    # nvcc takes `using Scan = Scan<T>;` in a class, since it gives GCC the name qualified.
                    if "changes meaning of" not in failure.log:
                        raise
                    log = self.compiler.run(*flags, "-fpermissive", "-w", "-S", path, "-o", output)[1]
            output.write_bytes(log.encode() + b"\0" + output.read_bytes())

        key = cache.digest(artifacts.key_for(self.compiler.stamp, flags), edited)
        return artifacts.made_once(f"{key[:32]}.s", make).read_bytes()


def builder_for(
    command: NvccCommand, target: TargetName, options: Options, report: Callable[[Iterable[Diagnostic]], None] | None
) -> Builder:
    if target == "opencl":
        options = for_opencl_device(options)
    if target == "hip":
        from transpile.programs.hipcc import HipccBuilder, find_hipcc

        if hipcc := find_hipcc():
            builder = HipccBuilder(command, target, options, report)
            builder.compiler = hipcc
            return builder
    return Builder(command, target, options, report)
