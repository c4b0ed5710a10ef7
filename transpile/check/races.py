"""Races that were met and avoided, and whether the launches that avoid them still test anything."""

from collections.abc import Iterable, Iterator

from transpile.check import flaws
from transpile.check.trial import Trial
from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen


@frozen
class Race:
    """A launch avoids a race trivially if one thread makes the accesses, or if the loop around them runs once."""

    problem: Diagnostic
    contended: frozenset[Span]
    repeated: frozenset[Span]
    """Which of the two accesses were so in the launch that raced."""

    def is_tested_by(self, trials: Iterable[Trial]) -> bool:
        seen = (trial.watched.observation for trial in trials if trial.watched)
        return any(self.contended <= each.contended and self.repeated <= each.repeated for each in seen)


def races_of(trial: Trial) -> Iterator[Race]:
    if not trial.watched:
        return
    seen = trial.watched.observation
    for finding, placed in zip(seen.findings, trial.findings, strict=True):
        if finding.kind == "race":
            accesses = {finding.span, finding.other}
            yield Race(flaws.fault(placed, trial.launch), seen.contended & accesses, seen.repeated & accesses)


def untested(races: Iterable[Race], trials: Iterable[Trial]) -> list[Race]:
    """A race counts as tested if any launch that met it was no busier there than one that avoids it."""
    by_place: dict[Span, list[Race]] = {}
    for race in races:
        by_place.setdefault(race.problem.span, []).append(race)
    sound = list(trials)
    return [alike[0] for alike in by_place.values() if not any(race.is_tested_by(sound) for race in alike)]
