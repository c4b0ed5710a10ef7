"""Chooses the part of the device library that a HIP port carries: what the port names, and what that names in turn."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from transpile.core import device_library
from transpile.core.cache import cached_object, digest, tool_stamp
from transpile.core.device_library import Edition
from transpile.core.splicing import Edit, Splicer
from transpile.frontends.cuda.syntax import SourceFile, decode
from transpile.hipify import tables
from transpile.hipify.builtins import PREFIX
from transpile.hipify.edits import apply
from transpile.hipify.includes import includes_of, is_pragma_once
from transpile.hipify.library_pieces import Piece, pieces_of
from transpile.hipify.library_text import library_text, without_cuts
from transpile.hipify.library_uses import Uses
from transpile.rulebook.library import load_library

LIBCU_NAMESPACE = "transpile/libcu.h"
"""The file that makes `cuda::std` hold the standard library."""
_LEAKED = {"float.h": re.compile(r"(FLT|DBL)_\w+"), "type_traits": re.compile("std")}
"""Headers that programs get through NVIDIA's libraries without asking, with their names."""
_PRIVATE_NAMESPACES = {"detail", "transpile"}


class Carried(NamedTuple):
    headers: list[str]
    text: str
    """In CUDA."""
    names: set[str]
    """Those that it declares, and those of its namespaces."""
    files: set[str]
    """Those that it has something of."""


def carried(words: Collection[str], uses: Uses | None, *, standalone: bool) -> Carried:
    """For code with these words, its headers' names among them.

    A `standalone` text takes nothing from ROCm's libraries, which hiprtc and the emulator lack. Only compilers read
    it, so it has our version of those whole.
    """
    pieces: list[Piece] = []
    includes: list[str] = []
    borrowed: dict[Edition, tuple[str, ...]] = {}
    whole: list[SourceFile] = []
    for file in device_library.files_for(word for word in words if standalone or not is_left_to_rocm(word)):
        library = device_library.library_of(file)
        assert library
        if library.is_left_to_rocm:
            whole += [SourceFile(file, device_library.text_of(file).encode())] if standalone else []
            continue
        text = library_text(file, uses.lines.get(file) if uses else None)
        if device_library.is_host_source(file):
            text = "" if standalone else _inlined(text)
        own = pieces_of(text, file)
        if library.rocm and not standalone and any(name in words for name in library.rocm.names):
            namespace = next((piece.namespace[:1] for piece in own if piece.namespace), ())
            borrowed[library.rocm] = borrowed.get(library.rocm) or namespace
        pieces += own
    foreign = {name for edition in borrowed for name in (*edition.names, *edition.shared)}
    pieces = [piece for piece in pieces if piece.names.isdisjoint(foreign)]
    unread = {token.text for file in whole for token in file.tokens}
    words = {*words, *unread}
    kept = reach(pieces, words, uses and uses._replace(unread=uses.unread | unread))
    used_files = {piece.file for piece in kept}
    # What the user names in `cuda::std` becomes `std`, and needs the standard headers that these include.
    named = {piece.file for piece in pieces if piece.file.name.startswith("cuda/std/") and piece.file.name in words}
    named = {file for file in named if file.name not in tables.load().includes}
    all_words = {*words, *(token.text for piece in kept for token in piece.tokens)}
    leaked = {name: set(filter(pattern.fullmatch, all_words)) for name, pattern in _LEAKED.items()}
    for piece in (each for each in pieces if each.include and not device_library.file_of(each.include)):
        includes += [piece.include] if leaked.get(piece.include, piece.file in used_files | named) else []
    includes += (name for file in whole for _, name in includes_of(file) if not device_library.file_of(name))
    includes += (edition.header for edition in borrowed)
    parts = [_using(edition, namespace, words) for edition, namespace in borrowed.items()]
    parts += (*_empty_namespaces(pieces, kept, words), *_in_namespaces([p for p in pieces if p in kept], kept))
    parts += map(_without_includes, whole)
    names = {name for piece in kept for name in piece.names} | {name for piece in pieces for name in piece.namespace}
    files = {file.name for file in used_files}
    return Carried(list(dict.fromkeys(includes)), "\n\n".join(parts), names.union(foreign, *leaked.values()), files)


def is_left_to_rocm(header: str) -> bool:
    return (library := device_library.library_of(header)) is not None and library.is_left_to_rocm


def _inlined(source: str) -> str:
    """With functions that each file of a program may define."""
    pieces = pieces_of(source)
    functions = (piece for piece in pieces if not piece.namespace and piece.tokens[-1].text == "}")
    return apply(pieces[0].file, (Edit(each.tokens[0].start, each.tokens[0].start, "inline ") for each in functions))


def _without_includes(file: SourceFile) -> str:
    dropped = (each for each in file.directives if each.name == "include" or is_pragma_once(each))
    return apply(file, (Edit(each.start, each.end, "") for each in dropped))


def is_libcu(name: str) -> bool:
    """Whether the device library declares this in `cuda`, in `cuda::std`, or as a namespace within them."""
    library = device_library.library_of(LIBCU_NAMESPACE)
    assert library
    if not device_library.declares(name):
        return False
    files = device_library.files_for(library.headers)
    pieces = (piece for file in files for piece in pieces_of(device_library.text_of(file)))
    public = (piece for piece in pieces if _PRIVATE_NAMESPACES.isdisjoint(piece.namespace))
    return any(name in piece.names or name in piece.namespace[1:] for piece in public)


@cache
def rule_functions() -> dict[str, str]:
    """The CUDA text of each function and constant that portable expressions use, under a port's name for it."""
    text = load_library().text
    return cached_object(digest("rule functions", tool_stamp("transpile/hipify"), text), lambda: _prefixed(text))


def _prefixed(text: str) -> dict[str, str]:
    defining = [piece for piece in pieces_of(text) if piece.tokens[-1].text == "}" or piece.tokens[0].text == "#"]
    own = {name for piece in defining for name in piece.names}
    found = {}
    for piece in defining:
        splicer, first = Splicer(piece.file.data[: piece.tokens[-1].end]), piece.tokens[0]
        if first.text == "__device__":
            splicer.insert(first.end, " inline")
        for before, token in pairwise(piece.tokens):
            if token.text in own and before.text != ".":
                splicer.insert(token.start, PREFIX)
        found.update(dict.fromkeys((PREFIX + name for name in piece.names), decode(splicer.result()[first.start :])))
    return found


def reach(pieces: Sequence[Piece], words: Collection[str], uses: Uses | None = None) -> set[Piece]:
    """The declarations and member functions that code with these words may need."""
    classes = {name for piece in pieces if piece.is_class for name in piece.names}
    convertible = {name for piece in pieces if piece.is_class and piece.converts for name in piece.names}
    called, spare = _called_and_spare(pieces, uses) if uses else (set(), set())
    kept: set[Piece] = set()
    mentioned: set[str] = set()
    members = set(words)
    kept_classes: set[str] = set()
    applied = set(words)
    unresolved = set(uses.unread if uses else ())
    """The names that may mean any of their overloads."""

    def is_needed(piece: Piece) -> bool:
        operands = piece.parameters & classes
        if not operands - convertible <= kept_classes:
            return False
        if "operator" in piece.names:
            return operands <= kept_classes and (bool(operands) or piece.file in {each.file for each in kept})
        is_public = _PRIVATE_NAMESPACES.isdisjoint(piece.namespace) or not _PRIVATE_NAMESPACES.isdisjoint(words)
        if piece.is_device_function and not piece.parameters and piece.names.isdisjoint(applied):
            return False  # A variable may have its name.
        spellings = (f"{scope}::{name}" for scope in piece.namespace for name in piece.names)
        return not mentioned.isdisjoint((*piece.names, *spellings)) or (is_public and not piece.names.isdisjoint(words))

    while True:
        found = [piece for piece in pieces if piece not in kept and is_needed(piece)]
        found += (m for piece in kept for m in piece.methods if m not in kept and not m.names.isdisjoint(members))
        if not (found := [piece for piece in found if piece not in spare or not piece.names.isdisjoint(unresolved)]):
            return kept
        kept.update(found)
        for piece in found:
            kept_classes |= piece.names if piece.is_class else set()
            members.update(token.text for token in piece.tokens)
            mentioned.update(_free_names(piece))
            calls = {token.text for token, after in pairwise(piece.tokens) if after.text in ("(", "<")}
            applied |= calls
            unresolved |= set() if piece in called else calls - piece.names


def _called_and_spare(pieces: Sequence[Piece], uses: Uses) -> tuple[set[Piece], set[Piece]]:
    """The functions that are called, and the methods and overloads that are not."""
    parts = [each for piece in pieces for each in (piece, *piece.methods) if not each.is_class]
    read = [(each, lines) for each in parts if (lines := uses.lines.get(each.file.name))]
    called = {each for each, lines in read if not lines.functions.isdisjoint(each.lines)}
    named = {each for each, lines in read if not lines.named.isdisjoint(each.lines)}
    settled = {(each.namespace, each.owner, *each.names) for each in called}
    # Within its own class a method must be declared to be named, even in a branch that no instance takes.
    within = {(each.namespace, each.owner, token.text) for each in called if each.owner for token in each.tokens}

    def is_spare(piece: Piece) -> bool:
        key = (piece.namespace, piece.owner, *piece.names)
        return key in settled or piece.owner in piece.names or bool(piece.owner and key not in within)

    return called, {each for each in set(parts) - called - named if each.is_device_function and is_spare(each)}


def _free_names(piece: Piece) -> Iterator[str]:
    """The names in a piece that may mean a declaration outside any class, each with the scope that qualifies it."""
    texts = ["", "", *(token.text for token in piece.tokens)]
    for scope, before, name in zip(texts, texts[1:], texts[2:], strict=False):
        if before == "::":
            yield f"{scope}::{name}" if scope == ">" or (scope.isidentifier() and scope != "return") else name
        elif before not in (".", "->") and name not in piece.names:
            yield name


def _in_namespaces(pieces: Iterable[Piece], kept: set[Piece]) -> Iterator[str]:
    for group in _grouped(pieces, kept):
        text = without_cuts("".join(piece.text(kept) for piece in group)).strip("\n")
        text = re.sub(r"\n*\nprivate:\n+(?=\};)", "\n", re.sub(r"(?<=[{:]\n)\n+|\n+(?=\n\};)", "", text))
        name = "::".join(group[0].namespace)
        renamed = "::".join(tables.load().renamed.get(part, part) for part in group[0].namespace)
        yield f"namespace {name} {{\n\n{text}\n\n}}  // namespace {renamed}" if name else text


def _grouped(pieces: Iterable[Piece], kept: set[Piece]) -> list[list[Piece]]:
    """Runs of one namespace. A declaration joins the last run of its own, if it shares no name with those since."""
    groups: list[tuple[list[Piece], set[str], set[str]]] = []
    for piece in pieces:
        words = {token.text for each in (piece, *kept.intersection(piece.methods)) for token in each.tokens}
        home = None
        for group in reversed(groups):
            members, names, mentions = group
            if members[0].namespace == piece.namespace:
                home = group
            is_unnamed = not piece.names or not {"operator", "namespace", "#"}.isdisjoint((*names, *piece.names))
            if home or is_unnamed or not (names.isdisjoint(words) and mentions.isdisjoint(piece.names)):
                break
        if home is None:
            groups.append(home := ([], set(), set()))
        home[0].append(piece)
        home[1].update(piece.names, {"namespace", "#"} & words)
        home[2].update(words)
    return [members for members, _, _ in groups]


def _empty_namespaces(pieces: Iterable[Piece], kept: set[Piece], words: Collection[str]) -> Iterator[str]:
    """A file may open a namespace, or give it another name, and use nothing in it."""
    filled = {piece.namespace[:length] for piece in kept for length in range(len(piece.namespace) + 1)}
    words = {*words, *(token.text for piece in kept for token in piece.tokens)}
    named = (piece.namespace for piece in pieces if piece.namespace and all(name in words for name in piece.namespace))
    for namespace in dict.fromkeys(named):
        if namespace not in filled and _PRIVATE_NAMESPACES.isdisjoint(namespace):
            yield f"namespace {'::'.join(namespace)} {{}}"


def _using(edition: Edition, namespace: tuple[str, ...], words: Collection[str]) -> str:
    names = (*(name for name in edition.names if name in words), *edition.shared)
    lines = "".join(f"using {edition.namespace}::{name};\n" for name in names)
    return f"namespace {namespace[0]} {{\n{lines}}}"
