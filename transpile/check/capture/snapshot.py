"""A Python kernel as a running program typed it, in a form that another process can check."""

from dataclasses import dataclass
from pathlib import Path

from transpile.core.diagnostics import Diagnostic, Error, Span
from transpile.core.program import Kernel, LaunchSite, Program
from transpile.core.storage import data_folder
from transpile.frontends.source import Lowered, Refusal, Source
from transpile.ir.build import spelling
from transpile.options import Options

SUFFIX = ".source"
_OURS = data_folder("templates")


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

    @property
    def functions(self) -> dict[str, Span]:
        """Those that are written in a file. The kernel around a ufunc is not."""
        written = (each for each in self.lowered.module.functions if Path(each.span.file).is_file())
        return {spelling(each.name): each.span for each in written if not Path(each.span.file).is_relative_to(_OURS)}

    @property
    def home(self) -> Path:
        """The file that it belongs to."""
        return self.path if self.path.is_file() else next((Path(s.file) for s in self.functions.values()), self.path)

    def lower(self) -> Lowered:
        return self.lowered

    def original(self) -> Program:
        if isinstance(self.reference, Error):
            raise self.reference
        return self.reference

    def launch_sites(self) -> tuple[LaunchSite, ...]:
        return ()
