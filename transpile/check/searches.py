"""The evidence on a file's kernels, gathered when it is needed or while there is nothing better to do."""

import contextlib
from collections.abc import Callable, Iterable

from transpile.check.evidence import Evidence
from transpile.check.original import Original
from transpile.runtimes import background

_BYTES_AHEAD = 32 << 20
"""No further kernel is taken up once the inputs of those that wait are this large."""


class Searches:
    """Evidence holds all the arrays of its launches, so a kernel's is dropped when another's is asked for."""

    def __init__(self, gather: Callable[[str], tuple[Original, Evidence]]) -> None:
        self._gather = gather
        self._held: dict[str, tuple[Original, Evidence]] = {}
        self._current = ""

    @property
    def is_empty(self) -> bool:
        return not self._held

    def evidence(self, kernel: str) -> tuple[Original, Evidence]:
        if kernel != self._current:
            self._held.pop(self._current, None)
            self._current = kernel
        if kernel not in self._held:
            self._held[kernel] = self._gather(kernel)
        return self._held[kernel]

    def work_ahead(self, kernels: Iterable[str], is_needed: Callable[[str], bool]) -> None:
        """Take these up in turn, for as long as compilers are running that a verdict would have to wait for."""
        for kernel in kernels:
            if not background.is_busy() or sum(each.size for _, each in self._held.values()) > _BYTES_AHEAD:
                return
            with contextlib.suppress(Exception):  # It will fail again, where that gives this kernel's verdict.
                if kernel not in self._held and is_needed(kernel):
                    self._held[kernel] = self._gather(kernel)
