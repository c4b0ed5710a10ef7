"""Counts a run's kernels, each definition once however many files include it or instances it has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import field
from pathlib import Path

from transpile.core.diagnostics import NOWHERE, Diagnostic, Span, did_you_mean
from transpile.core.frozen import frozen
from transpile.core.program import base_name, selects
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
    instances: dict[TargetName, dict[str, bool]] = field(default_factory=dict)
    """Those of all the run's files, each with whether some port holds it."""


@frozen
class Cause:
    code: str
    kernels: int
    targets: tuple[TargetName, ...]
    example: Diagnostic
    """One of its diagnostics. They all have this code and message."""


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

    def count_instances(self, target: TargetName) -> tuple[int, int]:
        """The same for instances, of which a plain kernel is one."""
        ported: dict[tuple[Span, str], bool] = {}
        for definition in self.definitions:
            for name, is_ported in definition.instances.get(target, {}).items():
                ported[definition.span, name] = is_ported
        return sum(ported.values()), len(ported)

    def causes(self) -> list[Cause]:
        """The reasons for refusal, the one that blocks most kernels first."""
        blocked: dict[tuple[str, str], dict[tuple[str, Span], Diagnostic]] = defaultdict(dict)
        targets: dict[tuple[str, str], dict[TargetName, None]] = defaultdict(dict)
        for definition in self.definitions:
            for target, standing in definition.standings.items():
                for diagnostic in (d for d in standing.refused_by if d.severity == "error"):
                    key = diagnostic.code, diagnostic.message
                    blocked[key].setdefault((definition.name, definition.span), diagnostic)
                    targets[key][target] = None
        causes = [
            Cause(key[0], len(kernels), tuple(targets[key]), next(iter(kernels.values())))
            for key, kernels in blocked.items()
        ]
        return sorted(causes, key=lambda cause: (-cause.kernels, cause.code))


def tally(outcomes: Sequence[FileOutcome], instantiate: Sequence[str] = (), chosen: Sequence[str] = ()) -> Tally:
    """Some file must define each of the instances in `instantiate`, and a kernel for each pattern in `chosen`."""
    included = {path for outcome in outcomes for path in outcome.dependencies[1:]}
    definitions: dict[tuple[Span, str], Definition] = {}
    shown: list[Diagnostic] = []
    for outcome in sorted(outcomes, key=lambda o: bool(included.intersection(o.dependencies[:1]))):
        # A file that another includes need not make sense alone.
        alone = not included.intersection(outcome.dependencies[:1])
        shown += (*outcome.file.notes, *outcome.failure)
        for target in outcome.targets:
            shown += target.notes if alone else ()
            instances: dict[tuple[Span, str], list[KernelOutcome]] = defaultdict(list)
            for kernel in target.kernels:
                name = base_name(kernel.name)
                instances[Span(kernel.span.file, kernel.span.line), name].append(kernel)
            for (span, name), kernels in instances.items():
                definition = definitions.setdefault((span, name), Definition(name, kernels[0].span))
                standing = Standing(outcome.file.path, tuple(kernels), target)
                known = definition.standings.get(target.target)
                if alone or known is None or _lacks_instances(known):
                    _add(definition, standing)
                    shown += () if _lacks_instances(standing) else standing.refused_by
    # A template needs an instance in one of the files that see it, not in each.
    standings = (standing for definition in definitions.values() for standing in definition.standings.values())
    shown += (reason for standing in standings if _lacks_instances(standing) for reason in standing.refused_by)
    if not any(outcome.failure for outcome in outcomes):
        shown += _unmatched(outcomes, [name for _, name in definitions], instantiate, chosen)
    return Tally(tuple(definitions[key] for key in sorted(definitions)), tuple(dict.fromkeys(shown)))


def _lacks_instances(standing: Standing) -> bool:
    return any(reason.code == "E0112" for reason in standing.refused_by)


def _add(definition: Definition, standing: Standing) -> None:
    """A definition counts as ported when each of its instances, in whichever file, is."""
    target = standing.outcome.target
    known = definition.standings.get(target)
    if known and _lacks_instances(standing):
        return
    if known is None or _lacks_instances(known):
        known, definition.instances[target] = None, {}
    ported = definition.instances[target]
    for kernel in standing.instances:
        ported[kernel.name] = ported.get(kernel.name, False) or not kernel.refused_by
    if known is None or all(ported[kernel.name] for kernel in known.instances):
        stands = all(ported.values()) == (not standing.refused_by)
        definition.standings[target] = standing if known is None or stands else known


def _unmatched(
    outcomes: Sequence[FileOutcome], names: list[str], instantiate: Sequence[str], chosen: Sequence[str]
) -> Iterator[Diagnostic]:
    """What was asked for and does not exist."""
    kernels = [kernel.name for outcome in outcomes for target in outcome.targets for kernel in target.kernels]
    left_out = list(dict.fromkeys(name for outcome in outcomes for name in outcome.left_out))
    for wanted in (*map(base_name, instantiate), *chosen):
        among = (*kernels, *(() if wanted in chosen else left_out))
        if not any(selects(wanted.removeprefix("::"), name) for name in among):
            hint = did_you_mean(wanted, list(dict.fromkeys((*names, *map(base_name, left_out))))[:200])
            yield Diagnostic("E0008", NOWHERE, f"there is no kernel `{wanted}`", hint)
    if not names and not left_out and not any(target.outputs for outcome in outcomes for target in outcome.targets):
        place = Span(str(outcomes[0].file.path)) if len(outcomes) == 1 else NOWHERE
        hint = "a kernel is a `__global__` function, or a Numba or CuPy kernel; one under `#if` may need -D"
        yield Diagnostic("E0007", place, "no kernel was found", hint)
