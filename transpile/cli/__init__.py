"""The `transpile` command. Each subcommand parses, calls the library and prints."""

import atexit
import errno
import gc
import io
import os
import sys


def main() -> None:
    gc.set_threshold(6_000_000)  # Imports and passes make many objects and few cycles.
    atexit.register(gc.freeze)  # Or Python looks for cycles among them all as it ends.
    # Its threads spin when NumPy loads, and are never used. A user's program, which may want them, gets `os.environ`.
    if "OPENBLAS_NUM_THREADS" not in os.environ and sys.argv[1:2] != ["run"]:
        os.putenv("OPENBLAS_NUM_THREADS", "1")
    try:
        _run()
    except KeyboardInterrupt:  # Typer catches only those that come once it has been imported.
        sys.exit(130)


def _run() -> None:
    from transpile.cli.compiler_commands import print_diagnostics, run_compiler_command
    from transpile.core.diagnostics import NOWHERE, Diagnostic, Error, InputError, internal_error

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        if not run_compiler_command(sys.argv[1:]):
            from transpile.cli.app import app

            app(prog_name="transpile")
    except Error as error:
        print_diagnostics(error.diagnostics)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            print_diagnostics([Diagnostic("E0006", NOWHERE, f"cannot write: {error.strerror}", "make room")])
            sys.stdout = None  # It may be what is full, and Python would try it again as it ends.
            sys.exit(2)
        print_diagnostics([internal_error(error)])
        sys.exit(1)
