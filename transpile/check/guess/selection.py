"""The launches that a search has kept, what they cover between them, and what was wrong with the others."""

from collections.abc import Iterable, Iterator

import numpy as np

from transpile.check import flaws
from transpile.check.compare import changed, leaf_arrays
from transpile.check.guess.candidate import Candidate
from transpile.check.guess.probing import Attempt, Prober
from transpile.check.hazards import Hazard, hazards_of, untested
from transpile.check.trial import Trial
from transpile.core.diagnostics import Diagnostic
from transpile.launches.description import Launch
from transpile.runtimes.base import Outcomes, Store

_FEWEST_TO_COMPARE, _SAMPLE = 16, 4096
_STUCK = (flaws.NOTHING, "assert", "endless")


class Selection:
    def __init__(self, prober: Prober) -> None:
        self.prober = prober
        self.kept: list[Attempt] = []
        self.problems: list[Diagnostic] = []
        self.first_try: Launch | None = None
        self.faults_at_stores: list[tuple[set[Store], Diagnostic]] = []
        self.stuck: dict[str, Attempt] = {}
        """The first launch that changed no memory, that failed an assertion, and that never ended."""
        self.overwrites: list[tuple[Candidate, int]] = []
        """Launches in which some threads race at one store, each with the second that gets there."""
        self.racing: list[Launch] = []
        """Those whose only fault is that threads store to one place. A lone writer may hide a wrong value."""
        self.hazards: list[Hazard] = []
        self.reads_before_start = self.is_slow = False
        """Whether any launch that was tried did, or was."""
        self.branches: set[int] = set()
        self.branch_count = 0
        self.unreached: set[Store] | None = None
        self.barely_tested: frozenset[int] = frozenset()
        self.outcomes: dict[int, int] = {}
        """Of each comparison that was reached."""
        self.varied: dict[str, bool] = {}
        """For each leaf that is written, whether any launch gave it a mixture of values."""

    @property
    def runs_all_code(self) -> bool:
        return not self.unreached and len(self.branches) == self.branch_count

    @property
    def is_thorough(self) -> bool:
        """Whether each store has run often, and each comparison has had every outcome."""
        return not self.barely_tested and all(outcomes == Outcomes.ALL for outcomes in self.outcomes.values())

    @property
    def trials(self) -> list[Trial]:
        """Without those whose race has since been seen to matter."""
        trials = (attempt.trial for attempt in self.kept if attempt.trial)
        harmful = self.prober.harmful
        return [trial for trial in trials if not any(f.kind == "race" and f.span in harmful for f in trial.findings)]

    @property
    def untested_hazards(self) -> list[Hazard]:
        return untested(self.hazards, self.trials)

    def attempt(self, candidate: Candidate) -> Attempt:
        attempt = self.prober.probe(candidate)
        self.note(attempt)
        return attempt

    def note(self, attempt: Attempt) -> None:
        if attempt.trial:
            self.first_try = self.first_try or attempt.trial.launch
        self.reads_before_start |= bool(attempt.problem and self.prober.read_before_start(attempt))
        if attempt.trial and attempt.problem:
            kinds = {attempt.problem.code, *(finding.kind for finding in attempt.trial.findings)}
            self.stuck |= {kind: attempt for kind in _STUCK if kind in kinds and kind not in self.stuck}
        if attempt.too_costly:
            self.is_slow = True
            return
        if attempt.problem:
            self.problems.append(attempt.problem)
        if attempt.trial and attempt.problem and attempt.faults:
            self.faults_at_stores.append((attempt.trial.stores_not_run or set(), attempt.problem))
            self.hazards += hazards_of(attempt.trial)
            self.racing += [attempt.trial.launch] if _races_at_fixed_place(attempt.trial) else []
            self.overwrites += [(attempt.candidate, second) for second in _second_writers(attempt.trial)][:1]

    def is_new(self, attempt: Attempt) -> bool:
        watched = attempt.trial.watched if attempt.trial else None
        if not attempt.trial or not watched:
            return False
        seen, stores = watched.observation, (self.unreached or set()) - (attempt.trial.stores_not_run or set())
        if stores or seen.branches_run - self.branches or self.barely_tested - seen.barely_tested:
            return True
        if any(each.outcomes & ~self.outcomes.get(site, 0) for site, each in seen.comparisons.items()):
            return True
        uniform = {name for name, varied in self.varied.items() if not varied}
        return bool(uniform) and any(_variety(attempt.trial).get(name) for name in uniform)

    def keep(self, attempt: Attempt) -> bool:
        final = self.prober.confirm(attempt)
        self.note(final)
        if final.problem or not final.trial or not final.trial.watched:
            return False
        self.kept.append(final)
        observation, unrun = final.trial.watched.observation, final.trial.stores_not_run or set()
        self.branches |= observation.branches_run
        self.branch_count = observation.branches
        self.barely_tested = (
            observation.barely_tested & self.barely_tested if self.kept[1:] else observation.barely_tested
        )
        self.outcomes = outcomes_of(self.kept)
        self.varied |= {name: varied or self.varied.get(name, False) for name, varied in _variety(final.trial).items()}
        self.unreached = unrun if self.unreached is None else self.unreached & unrun
        return True

    def keep_if_sound(self, candidate: Candidate) -> bool:
        if self.prober.is_out_of_time:
            return False
        attempt = self.prober.probe(candidate)
        return not attempt.problem and not attempt.tainted and self.keep(attempt)

    def keep_first_sound(self, candidates: Iterable[Candidate]) -> bool:
        return any(map(self.keep_if_sound, candidates))


def _second_writers(trial: Trial) -> Iterator[int]:
    """Of the first row of threads, at stores that not all of them make, and that none makes twice."""
    seen = trial.watched.observation if trial.watched else None
    for race in seen.findings if seen else ():
        x, *others = (*race.thread, *race.block)
        if (
            seen
            and race.is_overwrite
            and race.span == race.other
            and race.span not in seen.repeated
            and x > 1
            and not any(others)
        ):
            yield x


def _races_at_fixed_place(trial: Trial) -> bool:
    """Whatever else its line reads, one of the arrays that it writes gets a single element."""
    if not trial.finished or not all(each.is_overwrite and not each.is_shared for each in trial.findings):
        return False
    sizes = {each.name: each.element.size for each in trial.original.inputs}
    return any(len(used.written) == sizes[name] for name, used in trial.finished.footprints.items())


def outcomes_of(attempts: Iterable[Attempt]) -> dict[int, int]:
    found: dict[int, int] = {}
    for attempt in attempts:
        found |= {site: each.outcomes | found.get(site, 0) for site, each in attempt.comparisons.items()}
    return found


def _variety(trial: Trial) -> dict[str, bool]:
    """Code without branches can go untested too: a game of life on random bytes writes nothing but zeros."""
    assert trial.watched
    variety = {}
    for _, leaf, (old, new) in leaf_arrays(trial.original.inputs, trial.before, trial.watched.after):
        if (written := new[changed(old, new)][:_SAMPLE]).size >= _FEWEST_TO_COMPARE:
            variety[leaf.name] = bool(np.unique(written, return_counts=True)[1].max() < 0.9 * written.size)
    return variety
