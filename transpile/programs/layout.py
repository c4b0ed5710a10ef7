"""Where the files of a program to keep go, and the `CMakeLists.txt` that builds them."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from transpile.core.diagnostics import Diagnostic
from transpile.core.frozen import frozen
from transpile.core.paths import absolute
from transpile.core.support_code import environment
from transpile.options import Options, TargetName
from transpile.programs import runtime_library

RUNTIME = Path("transpile")
"""Mirrors the part of `templates` that the program uses."""
_TEMPLATES = runtime_library.FOLDER.parent
_MAIN = re.compile(rb"^[ \t]*(?:int|void|auto)?[ \t]*main\s*\(", re.MULTILINE)


@frozen
class Tree:
    files: Mapping[Path, bytes]
    dependencies: tuple[Path, ...]
    diagnostics: tuple[Diagnostic, ...]


@frozen
class Source:
    """A file that CMake compiles. Paths are within the tree, or absolute."""

    path: Path
    includes: tuple[Path, ...]
    options: tuple[str, ...]
    port: Path | None = None
    image: str = ""

    def flags(self, tree: Path) -> list[str]:
        ours = (f"-isystem{tree / Layout.ours(folder)}" for folder in runtime_library.HEADER_FOLDERS)
        return ["-std=gnu++17", *self.options, *(f"-I{tree / folder}" for folder in self.includes), *ours]


class Layout:
    """The project's files keep their places relative to each other. Installed libraries stay where they are."""

    def __init__(self, sources: Sequence[Path], read: Iterable[Path]) -> None:
        base = Path(os.path.commonpath([path.parent for path in sources if not path.is_relative_to(_TEMPLATES)]))
        own = [path for path in read if not path.is_relative_to(_TEMPLATES) and not _is_forwarder(path)]
        self._own = {path for path in own if path.is_relative_to(base) or _are_near(path, base)}
        self.root = Path(os.path.commonpath([base, *(path.parent for path in self._own)]))

    @staticmethod
    def ours(path: Path) -> Path:
        return RUNTIME / path.relative_to(_TEMPLATES)

    def place(self, path: Path) -> Path | None:
        if path in self._own:
            return self.required_place(path)
        if _is_forwarder(path):
            return self.ours(runtime_library.FOLDER / "include") / path.relative_to(runtime_library.own_forwarders())
        return self.ours(path) if path.is_relative_to(_TEMPLATES) else None

    def required_place(self, path: Path) -> Path:
        return self.ours(path) if path.is_relative_to(_TEMPLATES) else path.relative_to(self.root)

    def included(self, name: Path, includer: Path) -> str:
        """A forced include, as a file of the tree must name it."""
        if absolute(name) not in self._own:
            return name.as_posix()
        return Path(os.path.relpath(self.required_place(absolute(name)), includer.parent)).as_posix()

    def source(self, path: Path, options: Options, flags: Sequence[str] = ()) -> Source:
        folders = [absolute(folder) for folder in options.includes]
        includes = (self.required_place(each) if each.is_relative_to(self.root) else each for each in folders)
        words = [*(f"-D{name}" for name in options.defines), *(f"-U{name}" for name in options.undefines)]
        words += (f"-include{self.included(name, path)}" for name in options.forced_includes)
        words += [f"-std={options.std}"] if options.std and path.suffix != ".c" else []
        return Source(path, tuple(includes), (*words, *flags))


def _is_forwarder(path: Path) -> bool:
    return path.is_relative_to(runtime_library.own_forwarders())


def _are_near(path: Path, base: Path) -> bool:
    """As `/home/ann/common/util.h` is to `/home/ann/app`, and `/usr/include/stdio.h` is not to `/usr/src/app`."""
    return len(Path(os.path.commonpath([path, base])).parts) > 2 and not path.is_relative_to("/usr/local/include")


def distinct(place: Path, suffix: str, taken: Collection[Path]) -> Path:
    """`main.cpp` for `main.cu`, or `main.cu.cpp` if there is one already."""
    return place.with_name(place.name + suffix) if place.with_suffix(suffix) in taken else place.with_suffix(suffix)


def cmake_lists(
    name: str,
    target: TargetName,
    sources: Sequence[Source],
    files: Mapping[Path, bytes],
    libraries: Sequence[str] = ("transpile_runtime",),
) -> bytes:
    """Each file that has a `main` makes a program with those that have none. With no `main` they make a library."""
    mains = [source for source in sources if _MAIN.search(files[source.path])]
    rest = [source for source in sources if source not in mains]
    names = [name] if len(mains) < 2 else [source.path.with_suffix("").as_posix() for source in mains]
    programs = {
        re.sub(r"[^A-Za-z0-9_-]", "_", each): [*mains[number : number + 1], *rest] for number, each in enumerate(names)
    }
    text = (
        environment("program")
        .get_template("CMakeLists.txt.j2")
        .render(
            target=target, sources=sources, programs=programs, has_main=bool(mains), libraries=libraries, quoted=_quoted
        )
    )
    return os.fsencode(text.rstrip() + "\n")


def _quoted(*items: object) -> str:
    """One argument for CMake: a list, whose items stay text."""
    return '"' + ";".join(re.sub(r'[\\"$;]', r"\\\g<0>", str(item)) for item in items) + '"'
