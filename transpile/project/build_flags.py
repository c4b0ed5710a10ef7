"""The options that a project's own build gives each source: from `compile_commands.json`, or from a Python script."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from transpile.core.diagnostics import Diagnostic, InputError, Refused, Span, reject
from transpile.core.frozen import frozen
from transpile.core.paths import absolute, shortened
from transpile.core.storage import read_text
from transpile.core.user_options import make_options
from transpile.options import RUN_TIME_VALUE, Options
from transpile.project.settings import OptionValues, combine

if TYPE_CHECKING:  # A file outside any project has no build, and is spared what reads one.
    from transpile.core.extension_scripts import ExtensionBuild
    from transpile.core.nvcc_flags import NvccCommand

NAME = "compile_commands.json"
_RIVALS_SHOWN = 3


@frozen
class Compilation:
    """One command of a build."""

    words: tuple[str, ...]
    """Those after the compiler's name."""
    folder: Path
    span: Span
    nvcc: bool = True


@frozen
class Flags:
    options: OptionValues
    notes: tuple[Diagnostic, ...] = ()


class Build:
    """A project's commands. They are read when a CUDA file first needs them."""

    def __init__(self, root: Path | None, listing: Path | None) -> None:
        self._root = root
        self._broken_scripts: list[Diagnostic] = []
        usual = (root / NAME, root / "build" / NAME) if root else ()
        listing = listing or next((path for path in usual if path.is_file()), None)
        self._listed = _read_listing(listing) if listing else {}

    def flags(self, source: Path) -> Flags:
        """A header has those of a file that includes it."""
        for path in () if source.suffix == ".py" else self._with_includers(absolute(source)):
            if path in self._listed:
                return _flags(self._listed[path])
            if path in self._scripted:
                return _script_flags(self._scripted[path])
        return Flags({}, () if source.suffix == ".py" else tuple(self._broken_scripts))

    def _with_includers(self, source: Path) -> Iterator[Path]:
        yield source
        if self._root and (self._listed or self._scripted):
            from transpile.frontends.cuda.recovery.project_search import project_at

            yield from map(absolute, project_at(self._root).includers_of(source))

    @cached_property
    def _scripted(self) -> dict[Path, "ExtensionBuild"]:
        if not self._root:
            return {}
        from transpile.core.extension_scripts import extension_builds

        builds, self._broken_scripts = extension_builds(self._root)
        return builds


def options_in_project(source: Path, given: OptionValues) -> Options:
    """For the API: the options given, on top of those that the build of the project at `root` gives the source."""
    options = make_options(**given)
    flags = Build(options.root, None).flags(source)
    require_usable(flags.notes)
    return make_options(**combine(flags.options, {name: getattr(options, name) for name in given}))


def require_usable(notes: Iterable[Diagnostic]) -> None:
    if errors := [note for note in notes if note.severity == "error"]:
        raise Refused(*errors)


def _read_listing(path: Path) -> dict[Path, Compilation]:
    """By the absolute path of each file. The first command for a file counts."""
    import json

    from transpile.core.nvcc_flags import split_command

    found: dict[Path, Compilation] = {}
    try:
        for entry in json.loads(read_text(path)):
            folder = path.parent / entry["directory"]
            file = absolute(folder / entry["file"])
            if file not in found:
                compiler, *words = entry.get("arguments") or split_command(entry["command"])
                is_nvcc = any("nvcc" in Path(word).name for word in (compiler, *words[:1]))  # It may follow ccache.
                found[file] = Compilation(tuple(words), folder, Span(str(path)), is_nvcc)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        hint = "it should be a JSON list whose entries have `directory`, `file`, and `command` or `arguments`"
        reject("E0003", Span(str(path), getattr(error, "lineno", 0)), f"cannot use these commands: {error}", hint)
    return found


def _script_flags(build: "ExtensionBuild") -> Flags:
    flags = _flags(Compilation(build.flags, build.folder, build.span))
    notes = list(flags.notes)
    for what in build.left_out:
        message = f"this build decides on {what} only when it runs, and its sources are read without"
        notes.append(Diagnostic("W0030", build.span, message, "give what applies with `-D` or `--fast-math`"))
    if _shown(build) or build.rivals:
        message = f"the sources that this builds are read with {_shown(build) or 'no macros'}"
        for rival in build.rivals[:_RIVALS_SHOWN]:
            message += f"; {shortened(rival.span.file)}:{rival.span.line} gives {_shown(rival) or 'none'}"
        notes.append(Diagnostic("N0031", build.span, message, "give other values with `-D`"))
    return Flags({**flags.options, "undecided": build.undecided}, tuple(notes))


def _shown(build: "ExtensionBuild") -> str:
    from transpile.core.extension_scripts import PYTORCH_FLAGS

    own = (flag for flag in build.flags if flag not in PYTORCH_FLAGS and not flag.startswith(("-I", "-std", "--std")))
    return " ".join(flag.replace(RUN_TIME_VALUE, "?") for flag in own)


def _flags(compilation: Compilation) -> Flags:
    from transpile.core.nvcc_flags import parse_nvcc_command
    from transpile.core.nvcc_options import port_options

    span, folder = compilation.span, compilation.folder
    try:
        command = parse_nvcc_command(compilation.words, folder, nvcc=compilation.nvcc)
    except InputError as error:
        reject("E0003", span, f"cannot use this command: {error.diagnostics[0]}")
    notes = [_not_applied(flag, span) for flag in _unapplied(command, nvcc=compilation.nvcc)]
    return Flags(port_options(command, folder), tuple(notes))


def _not_applied(flag: str, span: Span) -> Diagnostic:
    from transpile.core.nvcc_options import changes_kernels

    if not span.line:
        span = Span(span.file, read_text(Path(span.file)).partition(flag)[0].count("\n") + 1)
    if changes_kernels(flag):
        hint = "give `--compile-commands` a copy without it, and any macros and headers with `-D` and `-I`"
        return Diagnostic("E0032", span, f"the flag `{flag}` changes what kernels mean, and cannot be applied", hint)
    hint = "if it matters, set what it means in transpile.toml"
    return Diagnostic("W0030", span, f"the flag `{flag}` is not applied", hint)


def _unapplied(command: "NvccCommand", *, nvcc: bool) -> Iterator[str]:
    """Flags that may change what a kernel computes. Those of another compiler are mostly about warnings and code."""
    from transpile.core.nvcc_options import changes_kernels

    for flag in (*command.host_flags, *command.unsupported):
        if (
            changes_kernels(flag)
            or flag.startswith(("-Xclang", "-idirafter"))
            or (nvcc and flag in command.unsupported)
        ):
            yield flag
