"""Counts a run's kernels, each definition once however many files include it or instances it has."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import field
from pathlib import Path

from transpile.core.diagnostics import NOWHERE, Diagnostic, Span, did_you_mean
from transpile.core.frozen import frozen
from transpile.core.program import base_name
from transpile.options import TargetName
from transpile.project.outcome import FileOutcome, KernelOutcome, TargetOutcome


@frozen
class Standing:
    """How one definition fared on one target."""

    source: Path
    """The file whose port holds it, or would have."""
    instances: tuple[KernelOutcome, ...]
    outcome: TargetOutcome

    @property
    def refused_by(self) -> tuple[Diagnostic, ...]:
        return tuple(dict.fromkeys(d for instance in self.instances for d in instance.refused_by))


@frozen
class Definition:
    name: str
    span: Span
    standings: dict[TargetName, Standing] = field(default_factory=dict)


@frozen
class Cause:
    code: str
    kernels: int
    targets: tuple[TargetName, ...]
    example: Diagnostic
    """With the message that this code gave most often."""


@frozen
class Tally:
    definitions: tuple[Definition, ...]
    diagnostics: tuple[Diagnostic, ...]
    """All that the user should see, once each."""

    @property
    def has_errors(self) -> bool:
        return any(diagnostic.severity == "error" for diagnostic in self.diagnostics)

    def count(self, target: TargetName) -> tuple[int, int]:
        """How many kernels were ported, and out of how many."""
        standings = [d.standings[target] for d in self.definitions if target in d.standings]
        return sum(not standing.refused_by for standing in standings), len(standings)

    def causes(self) -> list[Cause]:
        """The reasons for refusal, the one that blocks most kernels first."""
        blocked: dict[str, dict[tuple[str, Span], Diagnostic]] = defaultdict(dict)
        targets: dict[str, dict[TargetName, None]] = defaultdict(dict)
        for definition in self.definitions:
            for target, standing in definition.standings.items():
                for diagnostic in (d for d in standing.refused_by if d.severity == "error"):
                    blocked[diagnostic.code].setdefault((definition.name, definition.span), diagnostic)
                    targets[diagnostic.code][target] = None
        causes = []
        for code, kernels in blocked.items():
            usual = Counter(diagnostic.message for diagnostic in kernels.values()).most_common(1)[0][0]
            example = next(diagnostic for diagnostic in kernels.values() if diagnostic.message == usual)
            causes.append(Cause(code, len(kernels), tuple(targets[code]), example))
        return sorted(causes, key=lambda cause: (-cause.kernels, cause.code))


def tally(outcomes: Sequence[FileOutcome], instantiate: Sequence[str] = ()) -> Tally:
    """`instantiate` holds the instances that were asked for, each of which some file must define."""
    included = {path for outcome in outcomes for path in outcome.dependencies[1:]}
    definitions: dict[tuple[Span, str], Definition] = {}
    shown: list[Diagnostic] = []
    for outcome in sorted(outcomes, key=lambda o: bool(included.intersection(o.dependencies[:1]))):
        # A file that another includes need not make sense alone.
        alone = not included.intersection(outcome.dependencies[:1])
        shown += outcome.failure
        for target in outcome.targets:
            shown += target.notes if alone else ()
            instances: dict[tuple[Span, str], list[KernelOutcome]] = defaultdict(list)
            for kernel in target.kernels:
                name = base_name(kernel.name)
                instances[Span(kernel.span.file, kernel.span.line), name].append(kernel)
            for (span, name), kernels in instances.items():
                standings = definitions.setdefault((span, name), Definition(name, kernels[0].span)).standings
                standing, best = Standing(outcome.file.path, tuple(kernels), target), standings.get(target.target)
                if best is None or (best.refused_by and not standing.refused_by):
                    standings[target.target] = standing
                shown += standing.refused_by if alone or best is None else ()
    if not any(outcome.failure for outcome in outcomes):
        shown += _unmatched(outcomes, [name for _, name in definitions], instantiate)
    return Tally(tuple(definitions[key] for key in sorted(definitions)), tuple(dict.fromkeys(shown)))


def _unmatched(outcomes: Sequence[FileOutcome], names: list[str], instantiate: Sequence[str]) -> Iterator[Diagnostic]:
    """What was asked for and does not exist."""
    for wanted in map(base_name, instantiate):
        if not any(f"::{name}".endswith(f"::{wanted.removeprefix('::')}") for name in names):
            yield Diagnostic("E0008", NOWHERE, f"there is no kernel `{wanted}`", did_you_mean(wanted, names[:200]))
    if not names and not any(target.outputs for outcome in outcomes for target in outcome.targets):
        place = Span(str(outcomes[0].file.path)) if len(outcomes) == 1 else NOWHERE
        hint = "a kernel is a `__global__` function, or a Numba or CuPy kernel; one under `#if` may need -D"
        yield Diagnostic("E0007", place, "no kernel was found", hint)
