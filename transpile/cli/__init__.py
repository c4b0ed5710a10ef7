"""The `transpile` command. Each subcommand parses, calls the library and prints."""

import gc
import io
import sys


def main() -> None:
    gc.set_threshold(100_000)  # Imports and passes make many objects and few cycles.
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
