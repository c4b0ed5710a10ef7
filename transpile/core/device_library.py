"""The index of the device library: which of its files a header's name means, and which names those files have."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from transpile.core.cache import cached_toml
from transpile.core.storage import data_folder

FOLDER = data_folder("templates") / "device"
PROGRAMS = data_folder("templates") / "runtime" / "libraries"
"""The libraries' editions for whole programs. Their kernels are ported like the user's, so they count as the user's."""
_INCLUDE = re.compile(r"#include <([\w/.+-]+)>")


class Edition(NamedTuple):
    """ROCm's own version of a library."""

    header: str = ""
    namespace: str = ""
    names: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()


class Library(NamedTuple):
    """A row of `index.toml`, which describes the fields."""

    name: str
    headers: dict[str, list[str]]
    names: tuple[str, ...] = ()
    code: str = ""
    hint: str = ""
    through: tuple[str, ...] = ()
    implied: Mapping[str, str] = {}
    built_in: tuple[str, ...] = ()
    host: Mapping[str, str] = {}
    called: str = ""
    rocm: Edition | None = None
    host_only: bool = False

    @property
    def is_left_to_rocm(self) -> bool:
        return self.rocm is not None and not self.rocm.names


@cache
def libraries() -> tuple[Library, ...]:
    return tuple(map(_library, cached_toml(FOLDER / "index.toml")["library"]))


def file_of(header: str) -> str | None:
    """The file that `#include <header>` reads, if it is the device library's."""
    return found[0] if (found := _headers().get(header)) else None


def library_of(header: str) -> Library | None:
    return found[1] if (found := _headers().get(header)) else None


def files_for(headers: Iterable[str]) -> list[str]:
    """The files that these headers bring, directly or not, each after those that it includes."""
    wanted = set(headers)
    files: dict[str, None] = {}
    entered: set[str] = set()

    def read(file: str) -> None:
        if file not in entered:
            entered.add(file)
            for included in filter(None, map(file_of, _INCLUDE.findall(text_of(file)))):
                read(included)
            files[file] = None

    for library in libraries():
        for index, (file, aliases) in enumerate(library.headers.items()):
            if not wanted.isdisjoint((file, *aliases, *(() if index else library.through))):
                read(file)
        for header in sorted(wanted & library.host.keys()):
            read(library.host[header])
    return list(files)


def implied_by(text: str, *, with_host: bool = False) -> tuple[str, ...]:
    """The files that declare names in this text which nvcc knows with no include."""
    if not text:  # Compiling the patterns takes far longer than searching does.
        return ()
    patterns = (
        item for library in libraries() if with_host or not library.host_only for item in library.implied.items()
    )
    return tuple(file for file, pattern in patterns if re.search(rf"\b(?:{pattern})\b", text))


def for_nvidia(source: str) -> str:
    """Without the includes of our files for what NVIDIA's compilers and headers declare themselves."""
    built_in = {file for library in libraries() for file in library.built_in}
    return _INCLUDE.sub(lambda line: "" if line[1] in built_in else line[0], source)


def forwarders() -> dict[str, str]:
    """The text of each header that has no file of its own."""
    return {header: f"#include <{file}>\n" for header, (file, _) in _headers().items() if header != file}


@cache
def program_forwarders() -> dict[str, str]:
    """Those of the `forwarders` that lead into `PROGRAMS`, which a whole program searches first."""
    files = {file for header, (file, _) in _headers().items() if header != file}
    present = {file for file in files if (PROGRAMS / file).exists()}
    return {header: text for header, text in forwarders().items() if _headers()[header][0] in present}


def called_from(objects: Iterable[bytes]) -> list[Path]:
    """The sources in `PROGRAMS` that define what these object files call."""
    linked = [library for library in libraries() if library.called]
    used = {library.name: library for code in objects for library in linked if library.called.encode() in code}
    return [PROGRAMS / source for library in used.values() for source in library.host.values()]


def with_file_names(source: str) -> str:
    """For a compiler that has only `FOLDER`, and none of the `forwarders`."""
    return _INCLUDE.sub(lambda line: f"#include <{file_of(line[1]) or line[1]}>", source)


@cache
def text_of(file: str) -> str:
    return ((PROGRAMS if is_host_source(file) else FOLDER) / file).read_text(encoding="utf-8")


def is_host_source(file: str) -> bool:
    return any(file in library.host.values() for library in libraries())


def declares(name: str, library: Library | None = None) -> bool:
    """Whether the code of a library, or of any, has this identifier."""
    files = files_for(library.headers) if library else (file for each in libraries() for file in each.headers)
    return any(name in _words(file) for file in files)


@cache
def _words(file: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", re.sub(r"//.*|#include.*", "", text_of(file))))


@cache
def _headers() -> dict[str, tuple[str, Library]]:
    return {
        header: (file, library)
        for library in libraries()
        for file, aliases in (*library.headers.items(), *((source, []) for source in library.host.values()))
        for header in (file, *aliases)
    }


def _library(row: dict[str, Any]) -> Library:
    fields = _with_tuples(row)
    if "rocm" in row:
        fields["rocm"] = Edition(**_with_tuples(row["rocm"]))
    return Library(**fields)


def _with_tuples(table: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
