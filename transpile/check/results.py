"""What a check is asked, and what it answers. Nothing here needs NumPy, so reports and the pytest plugin stay cheap."""

from collections.abc import Iterable
from dataclasses import field
from pathlib import Path
from typing import Literal

from transpile.core.diagnostics import NOWHERE, Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.core.limits import LAUNCH_BYTES
from transpile.options import TargetName

Verdict = Literal["equivalent", "different", "inconclusive", "refused", "not run"]
VERDICTS: tuple[Verdict, ...] = ("equivalent", "different", "inconclusive", "refused", "not run")


@frozen
class CheckSettings:
    seed: int = 0
    kernels: tuple[str, ...] = ()
    """Names or shell patterns of the kernels to check. Empty means all."""
    device: str | None = None
    """Where ports run. None takes the best at hand."""
    require_hardware: bool = False
    timeout: float = 20.0
    """Seconds for one launch."""
    memory: int = LAUNCH_BYTES
    """Bytes for the arrays of one launch."""
    rerun: bool = False
    """Run even what has passed on the emulator, and has not changed since."""
    budget: float = 120.0
    """Seconds for one kernel's guessed and captured launches."""
    program: tuple[str, ...] = ()
    """The words of the command that ran the user's program, if it was run."""
    only_launched: bool = False
    """Leave out the kernels that it did not launch."""


@frozen
class Difference:
    """One element that the port got wrong."""

    parameter: str
    index: tuple[int, ...]
    field: str
    original: str
    port: str
    allowed: float
    """The largest absolute difference that would have passed."""
    untouched: bool = False
    """The original left it as it was."""

    def __str__(self) -> str:
        index = f"[{', '.join(map(str, self.index))}]" if self.index else ""
        allowed = f" within {self.allowed:.2g}" if self.allowed else " exactly"
        allowed = " as before" if self.untouched else "" if self.original in ("nan", "inf", "-inf") else allowed
        place = f"{self.parameter}{index}{'.' * bool(self.field)}{self.field}"
        return f"{place} is {self.port}, and should be {self.original}{allowed}"


@frozen
class Result:
    """The verdict on one kernel for one target."""

    path: Path
    kernel: str
    target: TargetName
    verdict: Verdict
    span: Span = NOWHERE
    """The kernel's definition."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """Why it did not pass, and any warnings."""
    largest_error: float | None = None
    """Relative to the expected value, or to its array's median magnitude if that is larger."""
    reference: str = ""
    """Where the original's results came from: `on the emulator`, `recorded on NVIDIA H200`."""
    device: str = ""
    port: str = ""
    """The file that was tested, or empty for a fresh port."""
    branches_run: int = 0
    branches: int | None = None
    """None where the original could not be watched."""
    launches: int = 0
    """How many launches were compared."""
    set_aside: int = 0
    """How many more were guessed but could not decide, as when rounding alone changes the original's result."""
    differences: tuple[Difference, ...] = ()
    """The first and the worst."""
    errors: tuple[float, ...] = ()
    """To plot: the largest error in each of up to 400 equal parts of the array that differs most."""
    reproduce: str = ""
    accepted: bool = False
    """A baseline lists it."""
    remembered: bool = field(default=False, compare=False)
    """It passed on an earlier run, and nothing that it depends on has changed."""
    captured: int = 0
    """How many of the launches that were compared came from the user's program."""
    launched: bool = False
    """The user's program launched it, whether or not those launches could be used."""
    unordered: tuple[str, ...] = ()
    """The arrays whose order atomics decide, and that were compared after sorting."""

    @property
    def definition(self) -> tuple[Path, int, TargetName]:
        """The same for the results of one kernel from all the files that include it."""
        return Path(self.span.file or self.path).resolve(), self.span.line, self.target

    @property
    def weight(self) -> tuple[int, bool]:
        """Of those results, the one that says most has the least."""
        return ("different", "not run", "equivalent", "inconclusive", "refused").index(self.verdict), not self.captured

    @property
    def passed(self) -> bool:
        return self.verdict == "equivalent"

    @property
    def fails(self) -> bool:
        """Whether it should fail a build."""
        return not (self.passed or self.accepted)


def once_each(results: Iterable[Result]) -> list[Result]:
    """Count a kernel once where several files include its definition.

    A header alone may lack the instance or the launch that its includer has, so the result that says most is kept.
    """
    ranked = sorted(results, key=lambda result: (result.weight, str(result.path)))
    kept: dict[tuple[object, ...], Result] = {}
    files: dict[tuple[object, ...], Path] = {}
    for result in ranked:
        definition = result.definition
        if files.setdefault(definition, result.path) == result.path or result.verdict != "refused":
            kept.setdefault((*definition, result.kernel), result)
    return sorted(kept.values(), key=lambda result: (result.path, result.span, result.kernel, result.target))
