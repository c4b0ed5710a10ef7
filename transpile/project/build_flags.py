"""The options that a project's own build gives each source: from `compile_commands.json`, or from a Python script."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from transpile.core.diagnostics import Diagnostic, InputError, Span, reject
from transpile.core.frozen import frozen
from transpile.core.paths import absolute, real
from transpile.core.storage import read_text
from transpile.options import RUN_TIME_VALUE
from transpile.project.settings import OptionValues

if TYPE_CHECKING:  # A file outside any project has no build, and is spared what reads one.
    from transpile.core.nvcc_flags import NvccCommand

NAME = "compile_commands.json"
_STANDARDS = {"98": "03", "0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "20", "23": "20"}
_MACROS_OF_FLAGS = {
    "__CUDACC_DEBUG__": ("G", "device-debug"),
    "__CUDACC_EXTENDED_LAMBDA__": ("extended-lambda", "expt-extended-lambda"),
    "__CUDACC_RELAXED_CONSTEXPR__": ("expt-relaxed-constexpr",),
    "_OPENMP=201511": ("fopenmp",),
}
_HOST_PREPROCESSOR = ("-imacros", "-Wp,", "-Xpreprocessor", "-Xclang", "-idirafter", "-undef")
_HOST_LAYOUT = ("-funsigned-char", "-fno-signed-char", "-fshort-enums", "-fshort-wchar", "-fpack-struct", "-m32")
"""Flags of the host compiler that reach kernels too."""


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
                return _flags(self._listed[path], announced=False)
            if path in self._scripted:
                return _flags(self._scripted[path], announced=True)
        return Flags({}, () if source.suffix == ".py" else tuple(self._broken_scripts))

    def _with_includers(self, source: Path) -> Iterator[Path]:
        yield source
        if self._root and (self._listed or self._scripted):
            from transpile.frontends.cuda.recovery.project_search import project_at

            yield from map(absolute, project_at(self._root).includers_of(source))

    @cached_property
    def _scripted(self) -> dict[Path, Compilation]:
        if not self._root:
            return {}
        from transpile.core.extension_scripts import extension_builds

        builds, self._broken_scripts = extension_builds(self._root)
        return {source: Compilation(build.flags, build.folder, build.span) for source, build in builds.items()}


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


def _flags(compilation: Compilation, *, announced: bool) -> Flags:
    from transpile.core.extension_scripts import PYTORCH_FLAGS
    from transpile.core.nvcc_flags import parse_nvcc_command

    span, folder = compilation.span, compilation.folder
    try:
        command = parse_nvcc_command(compilation.words, folder, nvcc=compilation.nvcc)
    except InputError as error:
        reject("E0003", span, f"cannot use this command: {error.diagnostics[0]}")
    # The toolkit's own headers need nvcc; ours stand in for them.
    folders = [absolute(each) for each in (*command.includes, *command.system_includes)]
    includes = [each for each in folders if not (each / "crt" / "host_defines.h").exists()]
    defined = {define.partition("=")[0] for define in command.defines}
    options = {
        "includes": includes,
        "defines": [*_macros_of_flags(command, compilation.words), *command.defines],
        "undefines": [name for name in command.undefines if name not in defined],
        "forced_includes": [_forced_include(name, (folder, *includes)) for name in command.forced_includes],
        "std": _standard(command.std or ""),
        "arch": command.arch,
        "fast_math": command.fast_math,
        "flush_denormals": command.fast_math or command.ftz,
    }
    hint = "if it matters, set what it means in transpile.toml"
    notes = [
        Diagnostic("W0030", span, f"the flag `{flag}` is not applied", hint)
        for flag in _unapplied(command, nvcc=compilation.nvcc)
    ]
    taken = [f"-D{each}" for each in command.defines if not each.endswith(RUN_TIME_VALUE)]
    taken = [flag for flag in taken if flag not in PYTORCH_FLAGS]
    if announced and (taken := [*taken, *["--use_fast_math"] * command.fast_math]):
        message = f"the sources that this builds are read with {' '.join(taken)}"
        notes.append(Diagnostic("N0031", span, message, "give other values with `-D`"))
    given = {name: value for name, value in options.items() if value}
    return Flags(given if command.fmad else given | {"fmad": False}, tuple(notes))


def _macros_of_flags(command: "NvccCommand", words: Sequence[str]) -> list[str]:
    flags = {word.lstrip("-") for word in (*words, *command.host_flags)}
    macros = [macro for macro, causes in _MACROS_OF_FLAGS.items() if not flags.isdisjoint(causes)]
    return macros + ["__CUDACC_RDC__"] * command.relocatable


def _forced_include(name: str, folders: Sequence[Path]) -> Path:
    places = [absolute(folder / name) for folder in folders]
    return next((place for place in places if real(place).is_file()), Path(name))


def _standard(flag: str) -> str:
    year = flag.partition("++")[2]
    return f"c++{_STANDARDS.get(year, year)}" if year else ""


def _unapplied(command: "NvccCommand", *, nvcc: bool) -> Iterator[str]:
    """Flags that may change what a kernel computes. Those of another compiler are mostly about warnings and code."""
    for flag in (*command.host_flags, *command.unsupported):
        if flag.startswith((*_HOST_PREPROCESSOR, *_HOST_LAYOUT)) or (nvcc and flag in command.unsupported):
            yield flag
