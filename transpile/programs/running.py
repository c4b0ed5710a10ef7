"""Builds a program if it has changed, and becomes it."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NoReturn

from transpile.core.diagnostics import NOWHERE, Diagnostic, reject
from transpile.programs import artifacts, devices
from transpile.programs.arguments import Arguments
from transpile.programs.artifacts import Artifact


def run(arguments: Arguments, report: Callable[[Iterable[Diagnostic]], None]) -> NoReturn:
    def build() -> Artifact[str]:
        from transpile.core.nvcc_flags import parse_nvcc_command
        from transpile.programs.building import builder_for

        command = parse_nvcc_command(arguments.compiler)
        if command.phase not in ("link", "run") or command.output or command.shared:
            reject(
                "E0002", NOWHERE, "`run` makes a program and keeps no file", "use `transpile build` with these flags"
            )
        builder = builder_for(command, arguments.target, arguments.options, report)
        path, dependencies, _ = builder.executable()
        files = (*dependencies, builder.compiler.command[0], *map(str, command.option_files))
        return Artifact(path, files, command.inputs[0].stem)

    if device := arguments.settings.get("--device"):
        os.environ["TRANSPILE_DEVICE"] = device
    program = artifacts.remembered(
        artifacts.key_for("run", arguments.compiler, arguments.target, arguments.given, devices.settings()),
        build,
    )
    start(program.path, program.facts, arguments.program)


def start(executable: Path, name: str, arguments: Sequence[str]) -> NoReturn:
    """The program gets this process, so its streams, signals and exit status are its own."""
    sys.stdout.flush()
    sys.stderr.flush()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(executable, [f"./{name}", *arguments], os.environ)
