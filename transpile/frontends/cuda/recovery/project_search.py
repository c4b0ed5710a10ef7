"""The files under a project's folder, searched for what one of them needs and does not name."""

import re
import time
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath

from transpile.core.cuda_use import names_other_platform
from transpile.core.extension_scripts import ExtensionBuild, extension_builds
from transpile.core.paths import absolute, is_build_file, project_files, real, same_file
from transpile.options import RUN_TIME_VALUE

_SOURCES = (".cu", ".cuh", ".h", ".hpp", ".hh", ".hxx", ".inc", ".inl", ".c", ".cc", ".cpp", ".cxx")
_MAX_SEARCHED_BYTES = 4 << 20
_SETTING = re.compile(r"""(?<![\w-])-D ?((\w+)[^\s"');,]*)""")
_INCLUDE_FLAG = re.compile(r"(?<!\S)-I ?([\w./+-]+)(?!\S)")
_INCLUDE = re.compile(rb'\n[ \t]*#[ \t]*include[ \t]*["<]([^">\r\n]+)[">]')  # `^` is several times slower
_DEVICE_FUNCTION = re.compile(rb"__device__[^;{}()#]{0,200}?(\w+)\s*\([^;{}]{0,2000}\{")
_DEVICE_VARIABLE = re.compile(
    rb"^(?!\s*extern\b)[\w \t]{0,80}__(?:device|constant)__[^;{}()#]{0,200}?(\w+)\s*[\[=;]", re.MULTILINE
)
_NOT_CODE = re.compile(rb"//[^\n]*|/\*.*?\*/|^[ \t]*#(?:\\\r?\n|[^\n])*", re.DOTALL | re.MULTILINE)
_AROUND_INSTANCES = re.compile(rb"\b(?:namespace\b|template\s*<\s*>)[^{;]{0,2000}\{")
# Searching takes at most a fiftieth of the time, and a project small enough for it not to matter is never stale.
_REUSE_FACTOR = 50

_projects: dict[Path, "Project"] = {}


def project_at(root: Path) -> "Project":
    known = _projects.get(root)
    if known is None or time.monotonic() > known.created + known.cost * _REUSE_FACTOR:
        _projects.clear()
        known = _projects[root] = Project(root)
    return known


class Project:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.created = time.monotonic()
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for folder, name in project_files(root):
            self._by_name[name].append(Path(folder, name))
        self.cost = time.monotonic() - self.created

    def find_header(self, name: str, includer: Path) -> Path | None:
        """The one file that `#include "name"` can mean: the Makefile's, the only one, or the only one below."""
        parts = PurePosixPath(name.replace("\\", "/")).parts
        if not parts or ".." in parts:
            return None
        home = real(includer).parent
        listed = (folder.joinpath(*parts) for folder in self._include_folders(home))
        if path := next((path for path in listed if _read(path)), None):
            return path
        found = [
            path for path in self._by_name.get(parts[-1], ()) if path.parts[-len(parts) :] == parts and path.is_file()
        ]
        below = [path for path in found if real(path).is_relative_to(home)]
        for candidates in (found, below):
            if candidates and len({_read(path) for path in candidates}) == 1:
                return (below or candidates)[0]
        return None

    def includers_of(self, path: Path) -> list[Path]:
        """The files that include this one, directly or not, and that nothing includes in turn. CUDA files first."""
        reached = [real(path)]
        outermost = []
        for included in reached:
            for includer in self._includers.get(included, ()):
                if real(includer) not in reached:
                    reached.append(real(includer))
                    outermost += [] if real(includer) in self._includers else [includer]
        return sorted(outermost, key=lambda includer: includer.suffix != ".cu")

    def only_instantiates(self, path: Path) -> bool:
        """Whether a file has no code but instantiations, macros that make them, and specializations."""
        code = _NOT_CODE.sub(b"", _read(path))
        return bool(code.strip()) and code.count(b"{") == len(_AROUND_INSTANCES.findall(code))

    def find_definition(self, name: str, user: Path) -> Path | None:
        """The one file that defines a `__device__` function or variable, or the only one below its user."""
        found = [path for path in self._definitions.get(name, ()) if real(path) != real(user)]
        beside = [path for path in found if real(path).is_relative_to(real(user).parent)]
        return next((candidates[0] for candidates in (found, beside) if len(candidates) == 1), None)

    def settings(self, macro: str, user: Path) -> set[str]:
        """Each `NAME` or `NAME=VALUE` that build files pass for a macro: those above its user, or else the others.

        Between the two come those with which scripts build the files beside it.
        """
        if names_other_platform(macro):
            return set()
        found = self._settings.get(macro, [])
        above = {setting for folder, setting in found if real(user).is_relative_to(folder)}
        beside = (build for source, build in self._extensions.items() if same_file(source.parent, user.parent))
        flags = (flag for build in beside for flag in build.flags if RUN_TIME_VALUE not in flag)
        return (
            above
            or {flag[2:] for flag in flags if flag.partition("=")[0] == f"-D{macro}"}
            or {setting for _, setting in found}
        )

    def _include_folders(self, folder: Path) -> list[Path]:
        """The plain `-I` folders of the nearest Makefile."""
        above = (each for each in (folder, *folder.parents) if each in self._makefiles)
        return next((self._makefiles[each] for each in above), [])

    @cached_property
    def _makefiles(self) -> dict[Path, list[Path]]:
        texts = (
            (real(path.parent), _read(path).decode(errors="replace")) for path in self._by_name.get("Makefile", ())
        )
        flags = ((folder, _INCLUDE_FLAG.findall(re.sub("#.*", "", text))) for folder, text in texts if text)
        return {folder: [absolute(folder / path) for path in paths] for folder, paths in flags}

    @cached_property
    def _settings(self) -> dict[str, list[tuple[Path, str]]]:
        settings: dict[str, list[tuple[Path, str]]] = defaultdict(list)
        for path in (path for name, paths in self._by_name.items() if is_build_file(name) for path in paths):
            for setting, macro in _SETTING.findall(re.sub("#.*", "", _read(path).decode(errors="replace"))):
                settings[macro].append((real(path).parent, setting))
        return settings

    @cached_property
    def _extensions(self) -> dict[Path, ExtensionBuild]:
        return extension_builds(self._root)[0]

    @cached_property
    def _includers(self) -> dict[Path, list[Path]]:
        start = time.monotonic()
        includers: dict[Path, list[Path]] = defaultdict(list)
        found: dict[tuple[Path, bytes], Path | None] = {}
        for path in self._sources():
            folder = path.parent
            for written in _INCLUDE.findall(b"\n" + _read(path)):
                if (folder, written) not in found:
                    found[folder, written] = self._included(written.decode(errors="replace"), path)
                if included := found[folder, written]:
                    includers[included].append(path)
        self.cost += time.monotonic() - start
        return dict(includers)

    def _included(self, name: str, includer: Path) -> Path | None:
        if name.rpartition("/")[2] not in self._by_name:
            return None
        beside = includer.parent / name
        found = beside if beside.is_file() else self.find_header(name, includer)
        return found and real(found)

    @cached_property
    def _definitions(self) -> dict[str, list[Path]]:
        start = time.monotonic()
        definitions: dict[str, list[Path]] = defaultdict(list)
        for path in self._sources():
            if b"__device__" in (data := _read(path)) or b"__constant__" in data:
                for name in {*_DEVICE_FUNCTION.findall(data), *_DEVICE_VARIABLE.findall(data)}:
                    definitions[name.decode()].append(path)
        self.cost += time.monotonic() - start
        return definitions

    def _sources(self) -> list[Path]:
        return sorted(path for name, paths in self._by_name.items() if name.endswith(_SOURCES) for path in paths)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size <= _MAX_SEARCHED_BYTES else b""
    except OSError:
        return b""
