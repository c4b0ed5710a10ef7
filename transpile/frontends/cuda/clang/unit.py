"""A file parsed by libclang, and the way from its cursors back to the user's text."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from clang.cindex import (
    Cursor,
    CursorKind,
    Index,
    SourceLocation,
    SourceRange,
    TranslationUnit,
    TranslationUnitLoadError,
)

from transpile import rulebook
from transpile.core import system_headers
from transpile.core.diagnostics import NOWHERE, Span, refuse
from transpile.core.frozen import frozen
from transpile.core.paths import absolute, real
from transpile.frontends.cuda.clang import expansion, headers, libclang, memory_limit, preamble
from transpile.frontends.cuda.clang.errors import ClangError, Remark, errors_of
from transpile.frontends.cuda.clang.text import SourceFile, Token
from transpile.options import Options, split_define

MAX_BRACKET_DEPTH = 1024
MAX_TEMPLATE_DEPTH = 512
SEPARATOR = b"\n\n"
"""Between the main file and the appendix. The first line break may follow a backslash."""
_KEEP_GOING = 0x200
_OLDER_STANDARDS = {"03": "199711L", "98": "199711L", "11": "201103L", "14": "201402L"}
"""The value of `__cplusplus` in each."""
_ARGUMENTS = (
    *("-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "-nostdinc", "-nobuiltininc"),
    # The same sizes and predefined macros on every machine, whatever toolkit is installed.
    *("--target=x86_64-unknown-linux-gnu", f"--cuda-path={headers.FOLDER}", "-U__CUDA_ARCH__"),
    *("-Xclang", "-mlong-double-80"),  # nvcc gives it the host's 16 bytes in device code too.
    # The bindings put their libc++ ahead of our C headers, unless they see this option.
    *("-isystem", str(headers.FOLDER / "none")),
    *("-fno-builtin", "-fno-spell-checking", "-ferror-limit=0", "-w"),
    *(f"-fbracket-depth={MAX_BRACKET_DEPTH}", f"-ftemplate-depth={MAX_TEMPLATE_DEPTH}"),
    # Errors to clang that nvcc accepts.
    *("-Wno-c++11-narrowing", "-Wno-register", "-Wno-reserved-user-defined-literal", "-Wno-return-mismatch"),
    *("-Wno-address-of-temporary", "-Wno-non-pod-varargs", "-Wno-missing-template-arg-list-after-template-kw"),
    "-Wno-parentheses",
)


class Position(NamedTuple):
    file: SourceFile
    offset: int


class Extent(NamedTuple):
    file: SourceFile
    start: int
    end: int


class Rewrite(NamedTuple):
    """The bytes of a file that stand for inline PTX, and what the user wrote there."""

    file: str
    start: int
    end: int
    original: str


@frozen
class Dialect:
    """What reading a close relative of CUDA, such as HIP, adds. Headers under `templates/` count as ours."""

    prelude: Path | None = None
    includes: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()


@frozen
class Input:
    """Everything that a parse depends on, besides the headers on disk."""

    path: Path
    options: Options
    text: bytes
    dialect: Dialect = Dialect()
    folders: tuple[Path, ...] = ()
    """Searched last: where the project keeps headers that no setting points to."""
    hidden: tuple[str, ...] = ()
    """Names that the prelude must leave to the user, as NVRTC and some toolkits do."""
    implied: tuple[str, ...] = ()
    """Stand-ins to read first, which the file does not name but a real build would have included."""
    appendix: str = ""
    """Our own code, parsed as if it followed `text`. Its offsets lie beyond the main file's `data`."""
    overlay: tuple[tuple[str, bytes], ...] = ()
    """Headers' names, each with the contents to read in place of the file's."""
    rewrites: tuple[Rewrite, ...] = ()
    heads_only: bool = False
    """Skip the bodies of functions, for a quick answer about headers or constants."""


class Unit:
    def __init__(self, input_: Input) -> None:
        self.input = input_
        self.path, self.options = input_.path, input_.options
        self.main = SourceFile(str(self.path), input_.text)
        self.settings = SourceFile("", _opening(input_).encode(), ours=True)
        """Where the `-D` macros are defined. Like a command line, it has no name."""
        self._files: dict[int | None, SourceFile] = {None: SourceFile("", b"", ours=True)}
        self._spans: dict[Position, Span] = {}
        self._positions: dict[tuple[int, str], Position] = {}
        """By clang's number for a location, which all the instances of a template share."""
        self._extents: dict[tuple[int, int], Extent] = {}
        self._by_path = {real(self.path): self.main}
        """Clang has a handle for each way in which a file's name is spelled."""
        self.library = included_texts(input_).library
        """The headers of the C++ library that are read ahead of the file."""
        if not self.options.std and headers.needs_cpp20(self.library):
            self.options = replace(self.options, std="c++20")
        self.translation_unit = _parse(replace(input_, options=self.options), self.library)
        handle, _ = libclang.file_and_offset(self.translation_unit.cursor.extent.end, "clang_getExpansionLocation")
        self._files[handle] = self.main

    def position(self, location: SourceLocation) -> Position:
        """Where a location is in a file. Whatever a macro produced is at the start of the outermost macro's use."""
        return self._position(location, "clang_getExpansionLocation")

    def written_position(self, location: SourceLocation) -> Position:
        """Like `position`, but a macro's argument is where the user wrote it."""
        return self._position(location, "clang_getFileLocation")

    def spelling_position(self, location: SourceLocation) -> Position:
        """Where a token's characters are, which may be in a macro's definition. Pasted tokens are in no file."""
        return self._position(location, "clang_getSpellingLocation")

    def extent(self, cursor: Cursor) -> Extent:
        """The bytes that a cursor covers, with any macro use at either end taken whole."""
        extent = libclang.extent(cursor)
        if (key := (extent.begin_int_data, extent.end_int_data)) not in self._extents:
            self._extents[key] = self._extent(extent)
        return self._extents[key]

    def _extent(self, extent: SourceRange) -> Extent:
        file, start = self.position(extent.start)
        end_file, end = self.position(extent.end)
        if end_file is not file:
            return Extent(file, start, len(file.data))
        if self.written_position(extent.end).offset != end and (use := self.macro_uses.get(Position(file, end))):
            end = self.position(use.extent.end).offset
        return Extent(file, start, max(start, end))

    def span(self, cursor: Cursor) -> Span:
        """What to underline: a declaration's name, or else the cursor's first line."""
        if cursor.kind.is_declaration():
            file, start = self.written_position(cursor.location)
            end = start + len(cursor.spelling.encode())
        else:
            extent = cursor.extent
            file, start = self.written_position(extent.start)
            end = self.written_position(extent.end).offset
        return file.span(start, end) if file.name else NOWHERE

    def token_span(self, position: Position) -> Span:
        if position not in self._spans:
            file, start = position
            found = file.tokens_between(start, start + 1) if file.name else None
            self._spans[position] = NOWHERE if found is None else file.span(start, found[0].end if found else None)
        return self._spans[position]

    def text(self, cursor: Cursor) -> str:
        file, start, end = self.extent(cursor)
        return file.text(start, end)

    def tokens(self, cursor: Cursor) -> list[Token]:
        """The tokens of `extent(cursor)` as written, comments included."""
        file, start, end = self.extent(cursor)
        return file.tokens_between(start, end)

    def is_ours(self, cursor: Cursor) -> bool:
        """Whether a declaration is in the prelude or a stand-in header."""
        return self.file(libclang.file_of(cursor)).ours

    @cached_property
    def errors(self) -> list[ClangError]:
        return errors_of(self.translation_unit)

    @cached_property
    def files(self) -> tuple[SourceFile, ...]:
        """The user's files that were read, the main one first."""
        included = (self.file(handle) for handle, _, _ in libclang.inclusions(self.translation_unit))
        return tuple(dict.fromkeys((self.main, *(file for file in included if not file.ours))))

    @cached_property
    def declarations(self) -> list[Cursor]:
        """The user's declarations at file scope, with every function that was instantiated from their templates."""
        macros = (
            CursorKind.MACRO_DEFINITION.value,
            CursorKind.MACRO_INSTANTIATION.value,
        )  # most are, and `kind` is slow
        others = (cursor for cursor in self._top_level if cursor._kind_id not in macros)
        return [cursor for cursor in others if cursor.kind.is_declaration() and not self.is_ours(cursor)]

    @cached_property
    def constructors(self) -> list[Cursor]:
        """Every constructor that was instantiated, from our templates too."""
        return [cursor for cursor in self._top_level if cursor._kind_id == CursorKind.CONSTRUCTOR.value]

    @cached_property
    def functions(self) -> list[Cursor]:
        """Those at file scope, and every function and method that was instantiated, from our templates too."""
        kinds = (CursorKind.FUNCTION_DECL.value, CursorKind.CXX_METHOD.value)
        return [cursor for cursor in self._top_level if cursor._kind_id in kinds]

    @cached_property
    def inclusions(self) -> list[Cursor]:
        """Each `#include` that was reached in the user's files, in order."""
        return self._preprocessing(CursorKind.INCLUSION_DIRECTIVE)

    @cached_property
    def macro_definitions(self) -> list[Cursor]:
        """Each `#define` that was reached in the user's files, in order."""
        return self._preprocessing(CursorKind.MACRO_DEFINITION)

    @cached_property
    def macro_uses(self) -> dict[Position, Cursor]:
        """The macros named in the user's text, by where each starts. `referenced` gives the definition."""
        uses = self._preprocessing(CursorKind.MACRO_INSTANTIATION)
        return {self.position(use.location): use for use in uses}

    @cached_property
    def skipped(self) -> list[Extent]:
        """What conditionals left out of the user's files, the directives at both ends included."""
        if not any(re.search(rb"#\s*if|endif", file.data) for file in self.files):
            return []  # Clang would load and list all those of the preamble.
        ranges = libclang.skipped_ranges(self.translation_unit)
        starts = ((self.position(skipped.start), skipped) for skipped in ranges)
        return [Extent(*start, self.position(skipped.end).offset) for start, skipped in starts if not start.file.ours]

    def error_in_our_function(self, function: Cursor) -> str | None:
        """An error in the text of a function of our headers, as a user's macro can cause. Clang drops the statement."""
        if libclang.is_invalid(function):
            return "it has an error for these types"
        if not self._errors_in_our_text:
            return None
        file, start, end = self.extent(function)
        return next(
            (text for at, text in self._errors_in_our_text if at.file is file and start <= at.offset < end), None
        )

    @cached_property
    def _errors_in_our_text(self) -> list[tuple[Position, str]]:
        """Those that every instance of a template has, so not those that come with a note on who asked for one."""
        general = (e for e in self.errors if not e.is_in_instance and all(n.kind != Remark.CALLER for n in e.notes))
        return [(at, error.message) for error in general if (at := self.position(error.location)).file.ours]

    def included_file(self, inclusion: Cursor) -> SourceFile | None:
        """The file that an `#include` found."""
        handle = libclang.function("clang_getIncludedFile")(inclusion)
        return self.file(handle) if handle else None

    @cached_property
    def _top_level(self) -> list[Cursor]:
        return libclang.children(self.translation_unit.cursor)

    def _preprocessing(self, kind: CursorKind) -> list[Cursor]:
        wanted = kind.value
        return [cursor for cursor in self._top_level if cursor._kind_id == wanted and not self.is_ours(cursor)]

    def _position(self, location: SourceLocation, getter: str) -> Position:
        if (key := (location.int_data, getter)) not in self._positions:
            handle, offset = libclang.file_and_offset(location, getter)
            self._positions[key] = Position(self.file(handle), offset)
        return self._positions[key]

    def file(self, handle: int | None) -> SourceFile:
        """The file that one of libclang's handles stands for."""
        if handle not in self._files:
            assert handle is not None
            name = os.path.normpath(libclang.file_name(handle))
            contents = partial(libclang.file_contents, self.translation_unit, handle)
            file = SourceFile(name, contents, ours=True) if headers.is_ours(name) else SourceFile(name, contents())
            if not file.ours:
                file = self._by_path.setdefault(real(name), file)
            self._files[handle] = self.settings if name == str(headers.OPENING) else file
        return self._files[handle]


def macro_definitions(input_: Input) -> Iterator[tuple[str, str]]:
    """The name and value of each macro that the settings define."""
    options = input_.options
    yield "__CUDA_ARCH__", str(options.cuda_arch)
    yield "__CUDA_ARCH_LIST__", str(options.cuda_arch)
    if options.arch[-1] in "af":
        yield "__CUDA_ARCH_FAMILY_SPECIFIC__", str(options.cuda_arch)
    if options.arch[-1] == "a":
        yield "__CUDA_ARCH_SPECIFIC__", str(options.cuda_arch)
        yield f"__CUDA_ARCH_FEAT_SM{options.cuda_arch // 10}_ALL", "1"
    defines = map(split_define, (*input_.dialect.defines, *options.defines))
    yield from ((name, value) for name, value in defines if name.partition("(")[0] not in options.undefines)


def _preamble(input_: Input, library: frozenset[str]) -> str:
    """It sees only the settings with reserved names, so that `-DN=4` cannot change a name of ours."""
    defines = dict(macro_definitions(input_))
    lines = [f"#define {name} {value}" for name, value in defines.items() if name.startswith(("_", "NDEBUG"))]
    lines += (f"#define {name} __hidden_{name}" for name in input_.hidden)
    lines += (_include(headers.PRELUDE), *preamble.library_text(library), *_supplements(input_))
    lines += (f"#undef {name}" for name in input_.hidden)
    return "".join(f"{line}\n" for line in (*lines, _include(headers.HOST_COMPILER)))


def _supplements(input_: Input) -> Iterator[str]:
    yield from [_include(input_.dialect.prelude)] if input_.dialect.prelude else ()
    yield from (f"#include <{name}>" for name in input_.implied)


def _opening(input_: Input) -> str:
    options = input_.options
    lines = [f"#define {name} {value}" for name, value in dict(macro_definitions(input_)).items()]
    lines += (f"#undef {name}" for name in options.undefines)
    if older := _OLDER_STANDARDS.get(options.std[-2:]):
        lines += ("#undef __cplusplus", f"#define __cplusplus {older}")
    return "".join(f"{line}\n" for line in (*lines, *map(_include, options.forced_includes)))


def _include(path: Path) -> str:
    return f'#include "{absolute(path).as_posix()}"'


def _user_folders(input_: Input) -> list[Path]:
    """Build files name the real toolkit's folder, whose headers only nvcc can read."""
    return [folder for folder in input_.options.includes if not (folder / "crt" / "host_defines.h").exists()]


def _program_folders(input_: Input) -> list[Path]:
    """A whole program's editions of the libraries hide the device library's."""
    return [folder for folder in input_.options.includes if folder == headers.PROGRAMS]


def included_texts(input_: Input) -> preamble.IncludedTexts:
    ours = "\n".join(("", *_supplements(input_), _opening(input_), input_.appendix))
    supplied = (*input_.dialect.includes, *_program_folders(input_), headers.DEVICE, headers.TOOLKIT)
    folders = (*supplied, *_user_folders(input_), *input_.folders)
    return preamble.scan_includes(input_.path, input_.text + ours.encode(errors="surrogateescape"), folders)


def _parse(input_: Input, library: frozenset[str]) -> TranslationUnit:
    path, includes = input_.path, _user_folders(input_)
    ours = (*input_.dialect.includes, *_program_folders(input_), headers.DEVICE, headers.TOOLKIT, headers.STANDARD)
    standard = f"-std=gnu{system_headers.cpp_standard(input_.options)[1:]}"
    shared = [*_ARGUMENTS, standard, *(f"-I{folder}" for folder in ours), *system_headers.clang_flags()]
    first, generated = _preamble(input_, library), headers.generated(rulebook.load(input_.options.rules))
    arguments = [
        *shared,
        *(f"-iquote{folder}" for folder in includes),
        *(f"-I{folder}" for folder in includes),
        # Such a folder may also hold a `stdbool.h` for another platform, which must not hide the real one.
        *(f"-idirafter{folder}" for folder in input_.folders),
        *preamble.arguments_for(first, shared, generated),
        f"-include{headers.OPENING}",
    ]
    # A name that starts with a dash would be read as an option.
    name = f"./{path}" if str(path).startswith("-") else str(path)
    in_memory = [
        (name, input_.text + SEPARATOR + input_.appendix.encode()),
        (str(preamble.PATH), first.encode()),
        (str(headers.OPENING), _opening(input_).encode()),
        *input_.overlay,
        *generated,
    ]
    flags = _KEEP_GOING | TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
    flags |= TranslationUnit.PARSE_SKIP_FUNCTION_BODIES if input_.heads_only else 0
    limit = memory_limit.MAX_BYTES + memory_limit.BYTES_PER_SOURCE_BYTE * len(input_.text)
    # With `excludeDecls`, the top level is all that the parser produced, instances of templates included.
    parse = partial(Index.create(excludeDecls=True).parse, name, arguments, in_memory, flags)
    try:
        return memory_limit.within(limit, parse)
    except MemoryError:
        message = f"the templates and macros of this file expand to more than {limit >> 20} MiB"
        span = expansion.branching_template(SourceFile(str(path), input_.text))
        refuse("E0104", span, message, "turn a template that calls itself several times into a loop")
    except TranslationUnitLoadError:
        refuse("E0105", Span(str(path)), "clang could not parse this file", "check the `-D` and `-I` settings")
