"""Where the program is."""

import inspect

from transpile.core.diagnostics import Span
from transpile.frontends.python import foreign


def caller() -> Span:
    """The line of the program that has called into one of our libraries."""
    frame = inspect.currentframe()
    while frame and frame.f_back and foreign.is_library(frame.f_globals.get("__name__")):
        frame = frame.f_back
    assert frame
    return Span(frame.f_code.co_filename, frame.f_lineno)
