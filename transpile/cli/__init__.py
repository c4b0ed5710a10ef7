"""The `transpile` command. Each subcommand parses, calls the library and prints."""

import atexit
import gc
import io
import sys


def main() -> None:
    gc.set_threshold(500_000)  # Imports and passes make many objects and few cycles.
    atexit.register(gc.freeze)  # Nor is it worth looking for cycles when the process is about to end.
    from transpile.cli.app import app
    from transpile.cli.terminal import print_diagnostics
    from transpile.diagnostics import Error, InputError, internal_error

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="transpile")
    except Error as error:
        print_diagnostics(error.diagnostics)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Exception as error:
        print_diagnostics([internal_error(error)])
        sys.exit(1)
