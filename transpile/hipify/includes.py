"""What becomes of each `#include`: HIP's header, the port of the user's, or that port's text in its place."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from transpile.core import cache, device_library
from transpile.core.paths import same_file
from transpile.core.splicing import Edit
from transpile.frontends.cuda.syntax import Directive, Position, SourceFile
from transpile.frontends.port import OwnHeaders, Port
from transpile.hipify import tables
from transpile.hipify.edits import Changes, apply, code_tokens, comment
from transpile.hipify.facts import ParsedFacts

_THRUST_FOR_CUDA = "thrust/system/cuda/"

Place = Callable[[Path], Path | None]
"""Where the port of a file goes, or None if it has no port of its own."""


def includes_of(file: SourceFile) -> Iterator[tuple[Directive, str]]:
    for directive in file.directives:
        if directive.name == "include" and directive.operands:
            yield directive, file.text(directive.operands[0].start, directive.operands[-1].end)[1:-1]


def port_toolkit_include(changes: Changes, directive: Directive, name: str, *, is_skipped: bool = False) -> None:
    changes.words.add(name)
    library = device_library.library_of(name)
    if name.startswith(_THRUST_FOR_CUDA):
        changes.replace(directive.operands[0], f"<{name.replace('/cuda/', '/hip/')}>", directive.operands[-1])
        return
    if library and library.is_left_to_rocm:
        return
    # What the port uses of the device library is at its top.
    if (text := tables.load().includes.get(name, "" if library else None)) is not None:
        ends_line = changes.file.data.startswith((b"\n", b"\r\n"), directive.end)
        line_end = changes.file.data.index(b"\n", directive.end) + 1 if ends_line else directive.end
        indent = re.search(rb"[ \t]*\Z", changes.file.data[max(directive.start - 80, 0) : directive.start])
        assert indent
        if text:
            lines = text.replace("\n", f"\n{indent[0].decode()}")
            changes.edits.append(Edit(directive.start, directive.operands[-1].end, lines))
        else:
            changes.edits.append(Edit(directive.start - len(indent[0]) * ends_line, line_end, ""))
    elif (row := tables.load().missing_header(name)) and not is_skipped:
        message = f"HIP has no equal for <{name}>, which belongs to {row.what}"
        changes.gap(directive.operands[0], "E0701", message, row.hint)
        changes.insert(directive.start, "// Not ported: ")


class Includes:
    """The includes among the user's files, seen from `file`, which is being ported."""

    def __init__(self, file: SourceFile, facts: ParsedFacts, place: Place | None) -> None:
        self.file, self.facts = file, facts
        self._place: Place = place or (lambda _: None)
        self._folder = (self._place(Path(file.name)) or Path(file.name)).parent
        unit = facts.unit
        found = {unit.position(inclusion.location): unit.included_file(inclusion) for inclusion in unit.inclusions}
        self._headers = {position: header for position, header in found.items() if header and not header.ours}
        one_sided = (self._is_for_one_side(file, each) for file in self.reached() for each, _ in includes_of(file))
        self._may_repeat = any(one_sided)
        """Whether a header may be inlined twice: here, or also in a port that this one includes."""
        self._inlined: set[SourceFile] = set()
        self.quoted: Path | None = None
        """The source's folder, if `text` has kept an include that is found only there."""
        self.stand_ins: list[tuple[str, SourceFile]] = []
        """What `text` put in place of each of the file's own includes of an inlined header."""
        self.inlined_headers: list[str] = []
        """What `text` put in place of the file's own includes."""

    def port_toolkit_includes(self, changes: Changes) -> None:
        file = changes.file
        for directive, name in includes_of(file):
            if self._path_of(file, directive, name) is None:
                port_toolkit_include(changes, directive, name, is_skipped=self.facts.is_skipped(file, directive.start))

    def reached(self) -> list[SourceFile]:
        """`file`, and the user's headers that it includes, directly or not."""
        files = [self.file]
        for file in files:
            files += [header for header in dict.fromkeys(self._included_by(file)) if header not in files]
        return files

    def is_of_a_library(self, include: Directive) -> bool:
        """Whether an include of `file` names, in angle brackets, a header that is not the user's."""
        is_angled = bool(include.operands) and include.operands[0].text.startswith("<")
        return is_angled and Position(self.file, include.start) not in self._headers

    def may_use(self, folder: Path) -> bool:
        """Whether a folder has a file that some include names, and that is not inlined."""
        named = ((self._headers.get(Position(f, each.start)), n) for f in self.reached() for each, n in includes_of(f))
        return any(header not in self._inlined and os.path.isfile(folder / name) for header, name in named)  # noqa: PTH113

    def has_ported_headers(self) -> bool:
        return any(self._place(Path(header.name)) for header in self.reached()[1:] if header not in self._inlined)

    def choose_inlined(self, changes: Mapping[SourceFile, Changes], unshared: set[SourceFile]) -> set[SourceFile]:
        """The headers that need edits and have no port of their own, or are `unshared`, with their includers."""
        headers = self.reached()[1:]
        unshared = self._with_includers(unshared, headers)
        candidates = [file for file in headers if file in unshared or self._place(Path(file.name)) is None]
        edited = {file for file in candidates if changes[file].edits or any(self._repointed(file, own_folder=True))}
        self._inlined = self._with_includers(edited | unshared, candidates)
        return self._inlined

    def _with_includers(self, files: set[SourceFile], among: list[SourceFile]) -> set[SourceFile]:
        while more := {file for file in among if not files.isdisjoint(self._included_by(file))} - files:
            files = files | more
        return files

    def text(self, changes: Mapping[SourceFile, Changes], *, meets_others: bool) -> str:
        self._may_repeat |= meets_others
        return self._text(self.file, changes, set(), (self.file,))

    def _text(
        self,
        file: SourceFile,
        changes: Mapping[SourceFile, Changes],
        seen: set[SourceFile],
        open_: tuple[SourceFile, ...],
    ) -> str:
        """`seen` are the headers that stand above, when compiling for the host as for the device."""
        edits = [*self._repointed(file, own_folder=False), *changes[file].edits]
        if file is not self.file:
            edits += [Edit(once.start, once.end, "") for once in file.directives if is_pragma_once(once)]
        for directive, name in includes_of(file):
            header = self._headers.get(Position(file, directive.start))
            if header not in self._inlined and header is not self.file:
                continue
            assert header
            title = name.replace("\\", "/")
            if header in open_ or (header in seen and _is_read_once(header)):
                text = f"// {title} is already included."
            else:
                within = set(seen) if self._is_for_one_side(file, directive) else seen
                within.add(header)
                body = self._text(header, changes, within, (*open_, header)).strip("\n")
                text = titled(title, self._guarded(header, body))
                if file is self.file:
                    self.inlined_headers.append(text)
            edits.append(Edit(directive.start, directive.end, text))
            self.stand_ins += [(text, header)] if file is self.file else []
        return apply(file, edits)

    def _guarded(self, header: SourceFile, body: str) -> str:
        """`#pragma once` cannot tell that two copies are of one header."""
        if not (self._may_repeat and any(map(is_pragma_once, header.directives))):
            return body
        guard = f"COMPAT_ONCE_{cache.digest(header.text())[:12]}"
        return f"#ifndef {guard}\n#define {guard}\n{body}\n#endif"

    def as_files(self, changes: Mapping[SourceFile, Changes]) -> OwnHeaders | None:
        """The inlined headers, each as a file under its own name. Requires: `text` was called."""
        headers = [header for header in self.reached() if header in self._inlined]
        names = {header: f"{re.sub(r'[^A-Za-z0-9_.-]', '_', Path(header.name).stem)}.hip.h" for header in headers}
        is_circular = any(self.file in self._included_by(header) for header in self.reached())
        if not headers or is_circular or len({name.lower() for name in names.values()}) < len(headers):
            return None
        texts = {}
        for header in headers:
            edits = [*self._repointed(header, own_folder=False), *changes[header].edits]
            for directive, _ in includes_of(header):
                if (other := self._headers.get(Position(header, directive.start))) and other in names:
                    edits.append(Edit(directive.operands[0].start, directive.operands[-1].end, f'"{names[other]}"'))
            heading = comment(f"Ported from {Path(header.name).name} to HIP by transpile.")
            texts[names[header]] = f"{heading}\n\n{self._guarded(header, apply(header, edits).strip())}"
        return OwnHeaders(texts, tuple((text, f'#include "{names[header]}"') for text, header in self.stand_ins))

    def _is_for_one_side(self, file: SourceFile, include: Directive) -> bool:
        """Whether a user's header is included under a conditional that tells the device from the host."""
        if "__CUDA_ARCH__" not in self.facts.words or Position(file, include.start) not in self._headers:
            return False
        index = self.facts.kernel_index
        around = (c for c in index.preprocessed.conditionals if c.file is file and c.start < include.start < c.end)
        return "__CUDA_ARCH__" in index.graph.expanded(t for c in around for each in c.branches for t in each.operands)

    def _repointed(self, file: SourceFile, *, own_folder: bool) -> Iterator[Edit]:
        """New names for the headers that a compiler would not find from the file's own folder, or from the port's."""
        folder, home = Path(file.name).parent if own_folder else self._folder, Path(self.file.name).parent
        for directive, name in includes_of(file):
            path = self._path_of(file, directive, name)
            header = self._headers.get(Position(file, directive.start))
            if path is None or header in self._inlined or header is self.file:
                continue
            wanted = self._place(path) or path
            beside = (folder,) if own_folder else (folder, home)
            found = self._search(name, wanted, beside if directive.operands[0].kind == "string" else ())
            if found is None:  # A header that has no port is named from the source's folder, as in the source.
                nearby = relative(wanted, home)
                found = self._search(nearby, wanted, beside) if wanted == path else None
                text = nearby if found else relative(wanted, folder)
                yield Edit(directive.operands[0].start, directive.operands[-1].end, f'"{text}"')
            if found == home and not own_folder and not same_file(home, folder):
                self.quoted = home

    def _search(self, name: str, wanted: Path, first: tuple[Path, ...]) -> Path | None:
        """The folder in which a compiler finds this name, if the file there is the wanted one."""
        for folder in (*first, *self.facts.unit.options.includes):
            if same_file(folder / name, wanted):
                return folder
            if (folder / name).is_file():
                break
        return None

    def _included_by(self, file: SourceFile) -> Iterator[SourceFile]:
        headers = (self._headers.get(Position(file, directive.start)) for directive, _ in includes_of(file))
        return filter(None, headers)

    def _path_of(self, file: SourceFile, directive: Directive, name: str) -> Path | None:
        """The user's header that a directive names. One that the parse skipped may lie beside the file."""
        if header := self._headers.get(Position(file, directive.start)):
            return Path(header.name)
        beside = Path(file.name).parent / name
        return beside if directive.operands[0].kind == "string" and os.path.isfile(beside) else None  # noqa: PTH113


def titled(title: str, text: str) -> str:
    return f"// ---- {title} ----\n{text}\n\n// ---- end of {title} ----"


def split_off_headers(port: Port, name: str) -> tuple[str, dict[str, str]]:
    """The text of the port `name` with its inlined headers moved out, and their texts by their files' names."""
    if '"' in name or not name.isprintable():
        return port.source, {}
    text, files = port.source, dict[str, str]()
    for header in port.long_headers:
        title, *lines, _ = header.split("\n")
        title = title.removeprefix("// ---- ").removesuffix(" ----")
        stem = re.sub(r"[^A-Za-z0-9_-]", "_", PurePosixPath(title).stem)
        file = f"{name}.h" if stem == PurePosixPath(name).stem else f"{name}.{stem}.h"
        while file in files:
            file = f"{file[:-2]}_.h"
        text = text.replace(header, f'#include "{file}"', 1)
        files[file] = "\n".join(
            (comment(f"Ported from {title} to HIP by transpile, for {port.program.path.name}."), "", *lines)
        )
    return text, files


def relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # They are on different drives.
        return path.absolute().as_posix()


def is_pragma_once(directive: Directive) -> bool:
    return directive.name == "pragma" and [token.text for token in directive.operands] == ["once"]


def _is_read_once(file: SourceFile) -> bool:
    return any(map(is_pragma_once, file.directives)) or is_guarded(file)


def is_guarded(file: SourceFile) -> bool:
    """Whether an include guard encloses all its code."""
    opening = [(directive.name, directive.operands[0].text) for directive in file.directives[:2] if directive.operands]
    has_guard = len(opening) == 2 and opening == [("ifndef", opening[0][1]), ("define", opening[0][1])]
    code = code_tokens(file)
    depth = 0
    for directive in file.directives if has_guard else ():
        depth += directive.name.startswith("if") - (directive.name == "endif")
        if not depth:
            return code[0].start == file.directives[0].start and code[-1].start < directive.end
    return False
