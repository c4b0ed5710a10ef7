"""Room to recurse, and a refusal where even that runs out."""

import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from transpile.core.diagnostics import Diagnostic, Refused, Span

T = TypeVar("T")

# Generated kernels have expressions of thousands of terms, and clang, the front ends and the passes all recurse.
STACK_BYTES = 255 << 20
MAX_DEPTH = 200_000


def with_deep_stack(work: Callable[[], T], path: Path) -> T:
    """Run `work` where it can recurse as deeply as any reasonable source needs."""
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except RecursionError:
            hint = "split the longest expression into several statements"
            errors.append(Refused(Diagnostic("E0010", Span(str(path)), "the code is nested too deeply", hint)))
        except BaseException as error:
            errors.append(error)

    sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_DEPTH))
    usual = threading.stack_size(STACK_BYTES)
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    threading.stack_size(usual)
    thread.join()
    if errors:
        raise errors[0]
    return results[0]
