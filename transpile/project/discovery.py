"""Which files a command works on, with the options of each."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from transpile.core.cuda_use import uses_cuda
from transpile.core.diagnostics import Diagnostic, Span, did_you_mean, reject
from transpile.core.frozen import frozen
from transpile.core.paths import absolute, same_file
from transpile.core.reachability import closure
from transpile.core.storage import read_bytes
from transpile.core.target import SUFFIXES
from transpile.core.user_options import make_options
from transpile.options import Options, TargetName
from transpile.project.build_flags import Build, require_usable
from transpile.project.settings import OptionValues, Settings, combine, find_settings, folders_above
from transpile.project.stamp import read_stamp, stamp_at

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SOURCE_SUFFIXES = (".cu", ".cuh", ".py")
HOST_SUFFIXES = (".h", ".hpp", ".c", ".cc", ".cpp", ".cxx")
"""Files that a whole program in HIP needs ports of too, if they use CUDA."""
_DEFINES_KERNEL = re.compile(rb'^[^/"#\n]*\b__global__\b[^;{"]{0,4000}\{', re.MULTILINE)
_INCLUDED_NAME = re.compile(rb"""#\s*include\s*["<](?:[^">\n]*[/\\])?([^">\n]+)[">]""")

_Patterns = tuple[Path, "GitIgnoreSpec"]
"""Patterns, and the absolute folder that they are relative to."""


@frozen
class SourceFile:
    path: Path
    relative: Path
    """Its place in the tree that an output folder mirrors."""
    options: Options
    named: bool
    """The user named the file itself, so it is an error for it to hold no kernel."""
    notes: tuple[Diagnostic, ...] = ()
    """About the flags that the project's build gives it."""
    has_kernels: bool = False
    """It is a C or C++ file that defines kernels which no CUDA file brings."""

    def require_usable_flags(self) -> None:
        require_usable(self.notes)

    def targets(self, wanted: Sequence[TargetName]) -> tuple[TargetName, ...]:
        """In a folder, `cuda` is a target for the Python files alone, and `hip` the only one for host files."""
        if self.path.suffix in HOST_SUFFIXES and not (self.named or self.has_kernels):
            return tuple(t for t in wanted if t == "hip")
        return tuple(t for t in wanted if t != "cuda" or self.named or self.path.suffix == ".py")

    def port_path(self, target: TargetName, output: Path | None) -> Path:
        """Beside the source, in the tree under `output`, or `output` itself if it has the target's suffix."""
        if output and output.suffix == SUFFIXES[target]:
            return output
        place = output / self.relative if output else self.path
        shares_stem = self.path.suffix not in (".cu", ".py") and self.path.with_suffix(".cu").exists()
        if shares_stem or (self.path.suffix in HOST_SUFFIXES and not self.named):
            return place.with_name(place.name + SUFFIXES[target])
        return place.with_suffix(SUFFIXES[target])


def find_sources(
    paths: Sequence[Path],
    flags: OptionValues,
    exclude: Sequence[str] = (),
    output: Path | None = None,
    compile_commands: Path | None = None,
    *,
    host_files: bool = False,
    whole_program: bool = False,
) -> list[SourceFile]:
    """The named files, and the sources in the named folders. `flags` are the options given on the command line.

    `host_files` adds the C and C++ files that use CUDA, and `whole_program` all of them.
    """
    for path in paths:
        _require_readable(path)
    base = _mirrored(paths, output)
    found: dict[Path, SourceFile] = {}
    builds: dict[tuple[Path | None, Path | None], Build] = {}
    for path in paths:
        settings = find_settings(path)
        root = _project_root(path, settings)
        key = root, compile_commands or settings.compile_commands
        build = builds[key] = builds.get(key) or Build(*key)
        per_file = [(_patterns(settings.folder or base, [glob]), values) for glob, values in settings.files.items()]
        candidates = list(_walk(path, settings, exclude, output)) if path.is_dir() else [path]
        with_kernels = _with_kernels_of_their_own(candidates) if path.is_dir() else set()
        for file in candidates:
            is_wanted = host_files or whole_program or file.suffix in SOURCE_SUFFIXES or file in with_kernels
            if file != path and not (is_wanted and _is_source(file, whole_program)):
                continue
            place = absolute(file)
            matching = [values for patterns, values in per_file if _ignored([patterns], place)]
            built = build.flags(file)
            options = make_options(**combine({"root": root}, built.options, settings.options, *matching, flags))
            facts = file == path, built.notes, file in with_kernels
            found.setdefault(place, SourceFile(file, place.relative_to(base), options, *facts))
    return list(found.values())


def included_names(data: bytes) -> set[str]:
    """Without their folders, and whatever the conditionals around them say."""
    return set(map(os.fsdecode, _INCLUDED_NAME.findall(data)))


def _with_kernels_of_their_own(files: Sequence[Path]) -> set[Path]:
    """The C and C++ files that define kernels and that no CUDA file includes. A build may compile them as CUDA."""
    includes: dict[str, set[str]] = defaultdict(set)
    defining = set()
    for file in (file for file in files if file.suffix != ".py"):
        with suppress(OSError):
            data = file.read_bytes() if file.is_file() else b""
            includes[file.name] |= included_names(data)
            if file.suffix in HOST_SUFFIXES and b"__global__" in data and _DEFINES_KERNEL.search(data):
                defining.add(file)
    included = closure([file.name for file in files if file.suffix in SOURCE_SUFFIXES], includes)
    return {file for file in defining if file.name not in included}


def standard_input(flags: OptionValues) -> SourceFile:
    """Stands for text that is piped in, as if it were a file in the current folder."""
    path = Path("stdin.cu")
    return SourceFile(path, path, make_options(**combine(find_settings(Path.cwd()).options, flags)), named=True)


def _mirrored(paths: Sequence[Path], output: Path | None) -> Path:
    """The folder that `output` mirrors. In a project's own, a port has one place, whichever sources are named."""
    folders = [absolute(path if path.is_dir() else path.parent) for path in paths]
    settings = find_settings(paths[0])
    if output and settings.folder and settings.output and same_file(output, settings.output):
        folders.append(settings.folder)
    return Path(os.path.commonpath(folders))


def _require_readable(path: Path) -> None:
    try:
        path.stat()
    except OSError as error:
        siblings = [str(path.with_name(p.name)) for p in path.parent.glob("*") if p.suffix in (*SOURCE_SUFFIXES, "")]
        hint = did_you_mean(str(path), siblings)
        reject("E0001", Span(str(path)), f"cannot read this: {error.strerror}", hint if "mean" in hint else "")


def _project_root(path: Path, settings: Settings) -> Path | None:
    top = folders_above(path)[-1]
    return settings.folder or (top if (top / ".git").exists() else absolute(path) if path.is_dir() else None)


def _patterns(folder: Path, lines: Sequence[str]) -> _Patterns:
    from pathspec import GitIgnoreSpec

    try:
        return absolute(folder), GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        reject("E0003", Span(str(folder)), f"a pattern of files is malformed: {error}")


def _gitignore(folder: Path) -> list[_Patterns]:
    path = folder / ".gitignore"
    return [_patterns(folder, os.fsdecode(read_bytes(path)).lstrip("\ufeff").splitlines())] if path.is_file() else []


def _ignored(layers: Sequence[_Patterns], place: Path, *, folder: bool = False) -> bool:
    """As in git, the innermost patterns that speak of a path decide."""
    for base, spec in reversed(layers):
        verdict = spec.check_file(place.relative_to(base).as_posix() + "/" * folder).include
        if verdict is not None:
            return verdict
    return False


def _walk(top: Path, settings: Settings, exclude: Sequence[str], output: Path | None) -> Iterator[Path]:
    above = folders_above(top)
    inherited = (
        [p for folder in reversed(above[1:]) for p in _gitignore(folder)] if (above[-1] / ".git").exists() else []
    )
    if _ignored(inherited, absolute(top), folder=True):  # The user asked for this folder all the same.
        inherited = []
    excluded = [_patterns(settings.folder or top, settings.exclude), _patterns(top, exclude)]
    skipped = os.path.realpath(output) if output else None

    def visit(folder: Path, layers: list[_Patterns]) -> Iterator[Path]:
        layers = layers + _gitignore(folder)
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            reject(
                "E0001", Span(str(folder)), f"cannot list this folder: {error.strerror}", "leave it out with --exclude"
            )
        for path in entries:
            is_folder = path.is_dir()
            if path.name.startswith(".") or not (is_folder or path.suffix in (*SOURCE_SUFFIXES, *HOST_SUFFIXES)):
                continue
            if _ignored(layers + excluded, absolute(path), folder=is_folder):
                continue
            if not is_folder:
                yield path
            elif not path.is_symlink() and os.path.realpath(path) != skipped and not (path / "pyvenv.cfg").exists():
                yield from visit(path, layers)

    return visit(top, inherited)


def _is_source(path: Path, whole_program: bool) -> bool:
    try:
        data = path.read_bytes()
    except OSError:
        return True  # Porting it says what is wrong, and the other files go on.
    if path.suffix != ".py":
        return not _is_our_output(path, data) and (whole_program or path.suffix in SOURCE_SUFFIXES or uses_cuda(data))
    from transpile.frontends.python import mentions_kernels

    return mentions_kernels(data)


def _is_our_output(path: Path, data: bytes) -> bool:
    """Any file may quote a stamp. One that its stamp does not match is ours only beside what it was made for."""
    if (stamp := read_stamp(data)) is None or not stamp.edited:
        return stamp is not None
    if path.suffix == ".h":
        ports = (path.with_suffix(""), path.with_suffix("").with_suffix(""))
        return any(stamp_at(port) for port in ports) or path.match("hip_compat*") or path.match("*.hip.h")
    python = path.with_suffix(".py")
    return python.is_file() and b"to CUDA by transpile." in b" ".join(data.replace(b"//", b"").split())
