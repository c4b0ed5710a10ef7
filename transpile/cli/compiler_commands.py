"""The commands whose flags are nvcc's. They read their own words, and start without importing Typer."""

import sys
from collections.abc import Iterable
from importlib import import_module
from itertools import takewhile

from transpile.core.diagnostics import Diagnostic, Refused

COMPILER_COMMANDS = ("run", "build")


def run_compiler_command(words: list[str]) -> bool:
    """Returns whether the words were one, and not a request for its help."""
    own = list(takewhile(lambda word: word not in ("--", "-m"), words))
    if len(words) < 2 or words[0] not in COMPILER_COMMANDS or "--help" in own or "-h" in own:
        return False
    try:
        getattr(import_module(f"transpile.cli.{words[0]}"), words[0])(words[1:])
    except Refused as failure:
        from transpile.programs.compilers import CompilerFailed

        if isinstance(failure, CompilerFailed):
            sys.stderr.write(failure.log)
        raise
    return True


def print_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    from transpile.cli import terminal

    terminal.print_diagnostics(diagnostics)


def nvcc_main() -> None:
    """The `transpile-nvcc` command."""
    from transpile.cli import main

    sys.argv[1:1] = ["build"]
    main()
