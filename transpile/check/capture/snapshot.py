"""A Python kernel as a running program typed it, in a form that another process can check."""

from dataclasses import dataclass
from pathlib import Path

from transpile.core.diagnostics import Diagnostic, Error
from transpile.core.program import Kernel, LaunchSite, Program
from transpile.frontends.source import Lowered, Refusal, Source
from transpile.options import Options

SUFFIX = ".source"


@dataclass(eq=False)
class Snapshot(Source):
    path: Path
    options: Options
    kernels: tuple[Kernel, ...]
    refusals: tuple[Refusal, ...]
    diagnostics: tuple[Diagnostic, ...]
    dependencies: tuple[Path, ...]
    lowered: Lowered
    reference: Program | Error
    instance: str
    """The signature with which the file's own text gives this kernel, if it can."""

    def lower(self) -> Lowered:
        return self.lowered

    def original(self) -> Program:
        if isinstance(self.reference, Error):
            raise self.reference
        return self.reference

    def launch_sites(self) -> tuple[LaunchSite, ...]:
        return ()
