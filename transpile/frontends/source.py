"""What every front end offers for one file."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path

from transpile import ir
from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.core.program import Kernel, LaunchSite, Program
from transpile.options import Options


@frozen
class Refusal:
    """A kernel that has no port, and why."""

    kernel: str
    span: Span
    """The kernel's definition. Instances of one template share it."""
    diagnostics: tuple[Diagnostic, ...]


@frozen
class Lowered:
    module: ir.Module
    refusals: tuple[Refusal, ...] = ()
    notes: tuple[Diagnostic, ...] = ()
    has_function_pointers: bool = False
    """They are numbers, which mean nothing to kernels that are lowered apart from these."""


class Source(ABC):
    """A file that has been read. Every kernel defined in it is in `kernels` or in `refusals`."""

    path: Path
    options: Options
    kernels: tuple[Kernel, ...]
    """The kernels whose meaning and parameter types are known, in source order."""
    refusals: tuple[Refusal, ...]
    """The rest: kernels that an error reaches, and templates with no known instance."""
    diagnostics: tuple[Diagnostic, ...]
    """Messages that belong to no one kernel."""
    dependencies: tuple[Path, ...]
    """The user's files that were read, `path` first."""

    def only(self, kernels: Collection[Kernel]) -> "Source":
        """A source that need not port or build the other kernels."""
        return self

    def sought(self) -> tuple[Path, ...]:
        """The places where a header was looked for in vain. One that appears there changes what the file means."""
        return ()

    @abstractmethod
    def lower(self) -> Lowered:
        """The IR of `kernels`, less those that use something the IR cannot express."""

    @abstractmethod
    def original(self) -> Program:
        """The user's own text for `kernels`, ready to run as the reference. It never passes through the IR."""

    def original_of(self, kernel: Kernel) -> Program:
        """The reference for one kernel, for files whose kernels need different compilers."""
        return self.original()

    @abstractmethod
    def launch_sites(self) -> tuple[LaunchSite, ...]:
        """The launches that the host code makes."""
