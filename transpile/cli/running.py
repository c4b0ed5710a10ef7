"""The `--run` of `check` and `bench`: the program's part of the command line, and the files that it leads to."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from transpile.cli import common
from transpile.cli.terminal import counted, print_diagnostics, say
from transpile.core.diagnostics import NOWHERE, reject
from transpile.core.paths import absolute, relative_path
from transpile.core.user_options import LIST_OPTIONS, make_options
from transpile.options import Options
from transpile.project.discovery import SOURCE_SUFFIXES, SourceFile, find_sources
from transpile.project.settings import OptionValues, combine, find_settings

if TYPE_CHECKING:
    from transpile.check.capture.program import Command
    from transpile.launches.capture import Capture

Paths = Annotated[
    list[str] | None,
    typer.Argument(metavar="SOURCE... [-- ARGS]", help="Files (.cu, .cuh, .py) and folders.", show_default=False),
]
Run = Annotated[bool, typer.Option("--run", help="Run the program with the ARGS, and use its own launches too.")]
Module = Annotated[
    str | None, typer.Option("-m", metavar="MODULE", help="With --run, run this Python module, such as pytest.")
]


class Subject(NamedTuple):
    file: SourceFile
    captures: tuple["Capture", ...] = ()
    is_extra: bool = False
    """It is Python that the user did not name, or no file at all, so only the kernels that ran are wanted."""


def split(
    context: typer.Context, words: Sequence[str] | None, run: bool, module: str | None
) -> tuple[list[Path], "Command | None"]:
    """The sources to read, and the program to run."""
    words = list(words or ())
    own = sys.argv[sys.argv.index("--") + 1 :] if run and "--" in sys.argv else []
    paths = [Path(word) for word in words[: len(words) - len(own)]]
    if module and not run:
        reject("E0002", NOWHERE, "-m names a module to run", "add --run")
    if not paths and not module:
        reject("E0002", NOWHERE, "no source was named", "name a file or a folder")
    if not run:
        if "--" in sys.argv and any(path.suffix not in SOURCE_SUFFIXES and not path.is_dir() for path in paths):
            reject("E0002", NOWHERE, "the words after `--` are for a program", "add --run")
        return paths, None
    from transpile.check.capture.program import Command, is_executable

    options = make_options(**combine(find_settings(paths[0] if paths else Path()).options, common.given(context)))
    sources = [path for path in paths if path.suffix not in (".c", ".cc", ".cpp", ".cxx") and not is_executable(path)]
    return sources, Command(tuple(paths), module, tuple(own), options)


@contextlib.contextmanager
def subjects(
    files: Sequence[SourceFile],
    program: "Command | None",
    flags: OptionValues,
    compile_commands: Path | None,
    device: str | None,
    seconds: float,
    memory: int,
) -> Iterator[list[Subject]]:
    """The files, and any others whose kernels the program launches. Those with launches come first."""
    if not program:
        yield [Subject(file) for file in files]
        return
    from transpile.check.capture.matching import file_of
    from transpile.check.capture.program import captured

    if not program.is_python and (main := next((file for file in files if file.path.suffix == ".cu"), None)):
        program = replace(program, options=main.options)  # These have the flags of its build files too.
    say("running the program", err=True)
    with captured(program, device, seconds, memory) as run:
        print_diagnostics(run.warnings)
        kernels = {(capture.source, capture.kernel) for capture in run.captures}
        say(f"captured {len(run.captures):,} of the launches of {counted(len(kernels), 'kernel')}", err=True)
        builds: dict[tuple[Path, str], list[Capture]] = {}  # A build may compile one file with several sets of flags.
        for capture in run.captures:
            builds.setdefault((file_of(capture), repr(capture.flags)), []).append(capture)
        named = {absolute(file.path): file for file in files}
        found = []
        for (path, _), own in builds.items():
            file = _as_built(named.get(path) or _unnamed(path, program, flags, compile_commands), own[0], program)
            found.append(Subject(file, tuple(own), is_extra=path not in named and not _is_cuda_file(path)))
        launched = {path for path, _ in builds}
        yield [*found, *(Subject(file) for path, file in named.items() if path not in launched)]


def _as_built(file: SourceFile, capture: "Capture", program: "Command") -> SourceFile:
    """A program that was built elsewhere, or by a script, may have had flags that the check was not given."""
    if not capture.flags or not (program.executable or program.is_python):
        return file
    usual, built = Options(), make_options(**capture.flags)
    given = {name: value for name, value in asdict(file.options).items() if value != getattr(usual, name)}
    merged = combine(asdict(built), given)
    merged.update((name, tuple(dict.fromkeys(merged[name]))) for name in LIST_OPTIONS)
    return replace(file, options=Options(**merged))


def _is_cuda_file(path: Path) -> bool:
    return path.suffix != ".py" and path.is_file()


def _unnamed(path: Path, program: "Command", flags: OptionValues, compile_commands: Path | None) -> SourceFile:
    path = Path(relative_path(path))
    if not _is_cuda_file(path):  # A kernel that was made from a string is in no file, nor is linked device code.
        return SourceFile(path, Path(path.name), program.options, named=False)
    return replace(find_sources([path], flags, compile_commands=compile_commands)[0], named=False)
