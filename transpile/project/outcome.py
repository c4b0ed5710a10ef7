"""What porting one file gave. Workers send these back, and the cache keeps them."""

from pathlib import Path
from typing import TYPE_CHECKING

from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.options import TargetName
from transpile.project.discovery import SourceFile

if TYPE_CHECKING:
    from transpile.frontends.port import SupportHeader


@frozen
class Output:
    """A file to write, stamp included."""

    path: Path
    data: bytes


@frozen
class KernelOutcome:
    name: str
    span: Span
    refused_by: tuple[Diagnostic, ...] = ()


@frozen
class TargetOutcome:
    target: TargetName
    kernels: tuple[KernelOutcome, ...] = ()
    notes: tuple[Diagnostic, ...] = ()
    outputs: tuple[Output, ...] = ()
    """The port, then its manifest and launchers. Empty if nothing was ported."""
    support: "SupportHeader | None" = None
    """What the port needs of the header beside it."""
    sharing: tuple[tuple[Output, ...], dict[str, str]] | None = None
    """The outputs, and the ports of its headers by name, if those can be shared with the folder's other ports."""


@frozen
class FileOutcome:
    file: SourceFile
    targets: tuple[TargetOutcome, ...] = ()
    dependencies: tuple[Path, ...] = ()
    """Absolute, the file itself first."""
    failure: tuple[Diagnostic, ...] = ()
    """Why the file could not be read at all."""
    unreadable: bool = False
    """The failure is one of input, not an error in the source."""
    made_from: str = ""
    """The digest of its sources that stamps hold, if it could be read."""
    sought: tuple[Path, ...] = ()
    """Where a header was looked for in vain."""
    left_out: tuple[str, ...] = ()
    """The kernels that `--kernel` did not choose."""
