"""Writing a check's own files: launch files, recordings, baselines and reports."""

from pathlib import Path

from transpile.diagnostics import Span, reject
from transpile.storage import write_atomically


def write_file(path: Path, data: bytes) -> None:
    try:
        write_atomically(path, data)
    except OSError as error:
        reject("E0001", Span(str(path)), f"cannot write this file: {error.strerror}")
