"""A program as source to keep: host code, ports, the runtime and a `CMakeLists.txt`, which build without transpile."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from transpile.core import cache
from transpile.core.diagnostics import Diagnostic, Span, refuse
from transpile.core.frozen import frozen
from transpile.core.nvcc_flags import NvccCommand
from transpile.core.paths import absolute
from transpile.core.storage import read_bytes, write_file
from transpile.core.target import SUFFIXES
from transpile.host.editing import Editor
from transpile.host.instances import Request, host_arguments
from transpile.host.lambdas import Closure
from transpile.host.texts import lines_in
from transpile.host.written import Macros, WrittenFile
from transpile.options import Options, TargetName
from transpile.programs import images, linking, runtime_library
from transpile.programs.building import Builder, HostCode
from transpile.programs.compilers import CompilerFailed
from transpile.programs.layout import Layout, Source, Tree, cmake_lists, distinct

_HINT = "write it without the macro, or use `transpile build`, which edits the code after macros are expanded"
_VARIABLE = re.compile(rb'::transpile::Symbol transpile_symbol_\d+\(.*?, "(.*?)"', re.DOTALL)


@frozen
class _File:
    """A source that is compiled, and the lines that count in each file that it reads."""

    path: Path
    builder: Builder
    lines: Mapping[Path, set[int]]
    preprocessed: bytes
    host: HostCode | None


def program_tree(sources: Mapping[Path, Options], target: TargetName, name: str) -> Tree:
    """`sources` are the files that are compiled, and not included."""
    files = [_read(absolute(path), options, target) for path, options in sources.items()]
    compiled = (file.host.assembly if file.host else read_bytes(file.builder.compile(file.path)) for file in files)
    files += [_read(path, Options(), target) for path in runtime_library.called_libraries(compiled)]
    writer = _Writer(files, target)
    if len(writer.units) > 1 and any(unit.instances().needs_other_files for unit in writer.units):
        writer = _Writer([_read(file.path, file.builder.options, target, relocatable=True) for file in files], target)
    return writer.tree(name)


def _read(path: Path, options: Options, target: TargetName, *, relocatable: bool = False) -> _File:
    command = NvccCommand(
        includes=list(options.includes),
        forced_includes=list(map(str, options.forced_includes)),
        undefines=list(options.undefines),
        relocatable=relocatable,
    )
    # With a root, the front end would give each file its own copy of what another defines.
    builder = Builder(command, target, replace(options, root=None), lambda _: None)
    text = builder.preprocess(path, "-dD", "-DTRANSPILE_IMAGE=image", "-DTRANSPILE_KEEP_SPECIFIERS")
    try:
        host = builder.host_code(path) if builder.language_of(path) == "cu" else None
    except CompilerFailed as failure:
        raise builder.explained(failure) from None
    return _File(path, builder, lines_in(text), text, host)


class _Writer:
    def __init__(self, files: Sequence[_File], target: TargetName) -> None:
        self.files, self.target = files, target
        self.units = [file.host.unit for file in files if file.host]
        self.relocatable = any(file.builder.command.relocatable for file in files)
        self.lines: dict[Path, set[int]] = defaultdict(set)
        for path, lines in (item for file in files for item in file.lines.items()):
            self.lines[path] |= lines
        self.layout = Layout([file.path for file in files], self.lines)
        self.closures = self._number_closures()
        self.editor = Editor(self._closure_at, "TRANSPILE_IMAGE", relocatable=self.relocatable)
        self.written: dict[Path, bytes] = {}
        self.diagnostics: list[Diagnostic] = []

    def tree(self, name: str) -> Tree:
        macros = Macros(file.preprocessed for file in self.files)
        of_cuda = {path for file in self.files if file.host for path in file.lines}
        compiled = {file.path for file in self.files}
        for path, lines in sorted(self.lines.items(), key=lambda item: item[0] in compiled):  # Declarations come first.
            if place := self.layout.place(path):
                data = read_bytes(path).removeprefix(b"\xef\xbb\xbf")
                needs_edit = path in of_cuda and not path.is_relative_to(runtime_library.FOLDER / "include")
                edited = WrittenFile(str(path), data, lines).edited(self.editor, macros) if needs_edit else data
                self.written[place] = edited
        self.written |= {self.layout.ours(path): read_bytes(path) for path in runtime_library.files()}
        ports = dict(self._write_ports())
        sources = [self._source(file, ports) for file in self.files]
        self._verify(sources)
        self.written[Path("CMakeLists.txt")] = cmake_lists(name, self.target, sources, self.written)
        return Tree(self.written, tuple(self.lines), tuple(self.diagnostics))

    def _number_closures(self) -> dict[Path, list[Closure]]:
        """Those of each file. A header has one text, so its lambdas need the same numbers in every unit."""
        by_place = {
            (path, index): closure
            for unit in self.units
            for path, closures in _by_file(unit.closures).items()
            for index, closure in enumerate(closures)
        }
        return _by_file(replace(closure, number=number) for number, closure in enumerate(by_place.values()))

    def _closure_at(self, place: Span, _earlier: int, _initialized: Sequence[str]) -> Closure:
        earlier = sum(count for (file, _), count in self.editor.lambdas.items() if file == place.file)
        if earlier >= len(closures := self.closures.get(Path(place.file), [])):
            refuse("E1009", place, "this device lambda cannot be written as host code", _HINT)
        return closures[earlier]

    def _naming(self, unit: linking.Unit, request: Request) -> tuple[str, str]:
        """A kernel's key in the manifest, and the call that gives it that. Neither depends on the compiler."""
        place = (str(absolute(request.stub.span.file)), request.stub.span.line)
        stubs = [n for n, stub in enumerate(self.editor.stubs) if (stub.span.file, stub.span.line) == place]
        if len(stubs) != 1 or self.editor.stubs[stubs[0]].in_macro:
            key = f"{request.qualified_name} {request.signature}"
            typed = f"::transpile::Pointer<{request.signature}>(&{request.qualified_name})"
            return key, f"::transpile::name_kernel((const void*){typed}, {images.string_literal(key)})"
        numbers = {
            own.number: shared.number
            for path, closures in _by_file(unit.closures).items()
            for own, shared in zip(closures, self.closures[path], strict=False)
        }
        arguments = host_arguments(request, numbers)
        key = f"{stubs[0]}: {request.stub.name}" + (f"<{', '.join(arguments)}>" if arguments else "")
        template = ", ".join((str(stubs[0]), *arguments))
        return key, f"::transpile::name_instance<{template}>({images.string_literal(key)})"

    def _write_ports(self) -> Iterator[tuple[str, Path]]:
        """The port that holds each unit's kernels."""
        units = {unit.symbol: unit for unit in self.units}
        for symbols, code in linking.port_together(self.units):
            keys = {
                f"{symbol} {request.key}": self._naming(units[symbol], request)[0]
                for symbol in symbols
                for request in units[symbol].requests
            }
            place = self.layout.required_place(units[symbols[0]].path)
            path = distinct(place, SUFFIXES[self.target], self.written)
            entries = {keys[key]: entry for key, entry in code.entries.items()}
            code = replace(code, entries=entries, program=replace(code.program, path=place))
            self.written[path] = code.program.source.encode(errors="surrogateescape")
            manifest = images.manifest_to_keep(code, self.layout.root)
            self.written[path.with_name(f"{path.name}.manifest")] = manifest.encode()
            self.diagnostics += images.diagnostics(code)
            yield from ((symbol, path) for symbol in symbols)

    def _source(self, file: _File, ports: Mapping[str, Path]) -> Source:
        place, options = self.layout.required_place(file.path), file.builder.options
        if not file.host:
            return self.layout.source(place, options)
        unit, port = file.host.unit, ports[file.host.unit.symbol]
        image = "transpile_image_" + re.sub(r"[^A-Za-z0-9]", "_", port.name)
        if not re.fullmatch(r"[A-Za-z0-9_]+\.\w+", port.as_posix()):
            image += f"_{cache.digest(port.as_posix())[:8]}"
        lines = [f"#define TRANSPILE_IMAGE {image}", *(["#define __CUDACC_RDC__"] if self.relocatable else [])]
        heading = "".join(
            f"{line}\n"
            for line in (
                f"// The host code of {place.name}. Its kernels are in {port.name}.",
                *lines,
                *(f"#include <{name}>" for name in ("transpile/host_code.h", *file.host.headers)),
                *(f'#include "{self.layout.included(name, place)}"' for name in options.forced_includes),
            )
        )
        calls = "".join(f"    {self._naming(unit, each)[1]},\n" for each in unit.requests if _is_nameable(each))
        ending = f"\n// The kernels, as {port.name}.manifest names them.\n"
        ending += f"static const bool transpile_named[] __attribute__((unused)) = {{\n{calls}}};\n"
        text = self.written.pop(place)
        path = distinct(place, ".cpp", self.written)
        self.written[path] = os.fsencode(f"{heading}\n") + text + os.fsencode(ending if calls else "")
        return replace(self.layout.source(path, replace(options, forced_includes=())), port=port, image=image)

    def _verify(self, sources: Sequence[Source]) -> None:
        """A kernel that a macro hid from the edit would run on the host, so the two edits must agree."""
        with tempfile.TemporaryDirectory() as scratch:
            for path, data in self.written.items():
                write_file(Path(scratch, path), data)
            for file, source in zip(self.files, sources, strict=True):
                if not file.host:
                    continue
                compiler, flags = file.builder.compiler, source.flags(Path(scratch))
                try:
                    text = compiler.run(*flags, "-E", Path(scratch, source.path))[0]
                    compiler.run(*flags, "-w", "-c", Path(scratch, source.path), "-o", Path(scratch, "unit.o"))
                except CompilerFailed as failure:
                    error = next((line for line in failure.log.splitlines() if "error" in line), "")
                    message = f"this file's host code does not compile: {error.replace(scratch + os.sep, '')}"
                    refuse("E1009", Span(str(file.path)), message, _HINT)
                if hidden := _hidden(text, file.host):
                    refuse("E1009", Span(str(file.path)), f"a macro hides {hidden} of this file", _HINT)


def _hidden(preprocessed: bytes, host: HostCode) -> str:
    if preprocessed.count(b"::transpile::Kernel<") != host.stubs:
        return "a kernel"
    if preprocessed.count(b"::transpile::lambda<") != len(host.unit.closures):
        return "a device lambda"
    names = set(map(os.fsdecode, _VARIABLE.findall(preprocessed))) ^ set(host.variables)
    return f"the device variable `{min(names)}`" if names else ""


def _is_nameable(request: Request) -> bool:
    """A class that is local to a function has no name outside it."""
    return ")::" not in request.name


def _by_file(closures: Iterable[Closure]) -> dict[Path, list[Closure]]:
    found: dict[Path, list[Closure]] = {}
    for closure in closures:
        found.setdefault(absolute(closure.span.file), []).append(closure)
    return found
