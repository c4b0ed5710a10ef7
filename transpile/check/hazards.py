"""Races and overruns that were met and avoided, and whether the launches that avoid them still test anything."""

from collections.abc import Iterable, Iterator

from transpile.check import flaws
from transpile.check.trial import Trial
from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen


@frozen
class Hazard:
    """A launch avoids it trivially if one thread makes the accesses, or the loop around them runs once."""

    problem: Diagnostic
    contended: frozenset[Span]
    repeated: frozenset[Span]
    """Which of the accesses were so in the launch that met it."""
    branches: frozenset[int] = frozenset()
    """Those that it ran, if it raced in shared memory. Blocks of one warp avoid that, and skip what joins warps."""

    def is_tested_by(self, trials: Iterable[Trial]) -> bool:
        seen = [trial.watched.observation for trial in trials if trial.watched]
        is_as_busy = any(self.contended <= each.contended and self.repeated <= each.repeated for each in seen)
        return is_as_busy and self.branches <= frozenset().union(*(each.branches_run for each in seen))


def hazards_of(trial: Trial) -> Iterator[Hazard]:
    if not trial.watched or not (trial.launch.captured or _is_like_the_hosts(trial)):
        return
    seen = trial.watched.observation
    for finding, placed in zip(seen.findings, trial.findings, strict=True):
        is_real_overrun = not finding.buffer or trial.launch.captured  # A guessed array may just have been too short.
        # One thread tests a store as well as many do, as where any that fails notes its number.
        is_one_store = finding.is_overwrite and finding.span == finding.other
        if (finding.kind == "race" and not is_one_store) or (finding.kind == "out-of-bounds" and is_real_overrun):
            accesses = {finding.span, finding.other}
            is_missing_barrier = all(each.kind == "race" and not each.buffer for each in seen.findings)
            branches = seen.branches_run if is_missing_barrier else frozenset()
            yield Hazard(
                flaws.fault(placed, trial.launch), seen.contended & accesses, seen.repeated & accesses, branches
            )


def _is_like_the_hosts(trial: Trial) -> bool:
    """A fault says little if the block is not one that the host code uses, or the grid has an axis that it lacks."""
    grid, block, sites = trial.launch.grid or (), trial.launch.block or (), trial.original.sites
    return not sites or any(
        all(size in (1, own or size) for size, own in zip(block, site.block, strict=True))
        and all(size == 1 or own != 1 for size, own in zip(grid, site.grid, strict=True))
        for site in sites
    )


def untested(hazards: Iterable[Hazard], trials: Iterable[Trial]) -> list[Hazard]:
    """One counts as tested if some launch that met it was no busier there than one that avoids it."""
    by_place: dict[Span, list[Hazard]] = {}
    for hazard in hazards:
        by_place.setdefault(hazard.problem.span, []).append(hazard)
    sound = list(trials)
    return [alike[0] for alike in by_place.values() if not any(each.is_tested_by(sound) for each in alike)]
