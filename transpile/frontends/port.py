"""The outcome of porting one file to one target."""

from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.core.program import Program
from transpile.frontends.source import Refusal


@frozen
class SupportHeader:
    """The support code of a HIP port. On disk it goes to a header, which the ports of a folder share."""

    name: str
    code: str
    needs: frozenset[str]
    """The words from which `code` can be made again, together with that of other ports."""


@frozen
class OwnHeaders:
    """The user's headers that a HIP port has inlined, as files that the ports of a folder can share."""

    texts: dict[str, str]
    """By their names."""
    includes: tuple[tuple[str, str], ...]
    """Each part of the port's text that they replace, with the line that does so."""


@frozen
class Port:
    source: str
    """The text of the file that the user keeps."""
    program: Program
    """The kernels that were ported, and how to bind them."""
    refusals: tuple[Refusal, ...] = ()
    notes: tuple[Diagnostic, ...] = ()
    """Messages that belong to no refused kernel."""
    kept: tuple[tuple[str, Span], ...] = ()
    """Templates that are ported whole, as HIP's are, but have no known instance to launch."""
    long_headers: tuple[str, ...] = ()
    """The parts of `source` that are long inlined headers. On disk they get a file of their own."""
    support: SupportHeader | None = None
    own_headers: OwnHeaders | None = None

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        refused = (diagnostic for refusal in self.refusals for diagnostic in refusal.diagnostics)
        return tuple(dict.fromkeys((*refused, *self.notes)))

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error")
