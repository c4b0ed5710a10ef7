"""The search for a few launches under which the original is well behaved and runs all its code.

Its effort is counted in probes and steps, so one seed gives the same launches on any machine that stays within the
time budget.
"""

from collections import Counter
from dataclasses import replace
from itertools import islice
from random import Random

from transpile.check import flaws
from transpile.check.guess.extremes import Extremes
from transpile.check.guess.host_launch import as_the_host_launches, in_place
from transpile.check.guess.probing import MAX_STEPS, Prober
from transpile.check.guess.proposals import Candidate, Proposer, Style
from transpile.check.guess.selection import Selection
from transpile.check.guess.whole_tiles import find_whole_tiles
from transpile.check.original import Original
from transpile.check.races import Race, untested
from transpile.check.trial import Trial
from transpile.core.diagnostics import Diagnostic
from transpile.core.frozen import frozen
from transpile.launches.description import Launch

_STYLES = (
    Style(0.85, "signed"),
    Style(1.0, "positive"),
    Style(2.4, "wide"),
    Style(0.8, "ties", aligned=True),
    Style(0.93, "edges"),
    Style(2.7, "signed"),
)
_EXTRA_STYLES = (Style(0.0, "signed"), Style(0.8, "specials"))
"""Too thin to stand alone: with one thread at work, even a kernel that races looks sound."""

_PROBES_UNTIL_FIRST = 30
_PROBES_FOR_A_STYLE = 8
_TAINTED_TO_AVOID = 3
_ORDERS_TO_GIVE_UP = 12
"""It takes dozens of runs to be sure that one launch depends on the order of its threads."""
_PROBES_FOR_STORES = 120
_PROBES_FOR_BRANCHES = 12
_PROBES_FOR_RACES = 24
_MAX_STEPS_IN_ALL = 5 * MAX_STEPS


@frozen
class Guess:
    trials: tuple[Trial, ...]
    problems: tuple[Diagnostic, ...] = ()
    """Why there are no launches, or why some store could not be reached."""
    best_try: Launch | None = None
    """Where none was found, one for a person to start from."""
    races: tuple[Race, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()


def search(original: Original, pins: Launch) -> Guess:
    return _Search(original, pins).run()


class _Search:
    def __init__(self, original: Original, pins: Launch) -> None:
        self.original, self.pins, self.usage = original, pins, original.usage
        self.random = Random(f"{original.settings.seed} {pins.seed} {original.kernel.name}")
        self.proposer = Proposer(original.kernel, original.inputs, self.usage, original.sites, pins, self.random)
        self.prober = Prober(original, pins)
        self.chosen = Selection(self.prober)
        self.kept = self.chosen.kept

    def run(self) -> Guess:
        for style in _STYLES:
            self.find(style)
        if not self.kept and any(problem.code == flaws.FAULT for problem in self.chosen.problems):
            self.start_from_whole_tiles()
        if not self.kept:
            return Guess(
                (),
                (*self.out_of_time("before a usable launch was found"), self.commonest_problem()),
                self.chosen.first_try,
            )
        self.sweep(self.kept[0].candidate)
        if self.chosen.unreached and self.kept[1:]:  # The second has round sizes, which some code needs.
            self.sweep(self.kept[1].candidate)
        self.widen_coverage()
        for style in _EXTRA_STYLES:
            if style.flavour != "specials" or not self.original.source.options.fast_math:
                self.find(style)
        unreached = self.chosen.unreached or set()
        problems = [fault for unrun, fault in self.chosen.faults_at_stores if unreached - unrun][:1]
        self.test_racy_accesses()
        in_place(self.chosen)
        Extremes(self.proposer, self.chosen).add()
        host = as_the_host_launches(self.prober, self.kept[0].candidate)
        problems += self.out_of_time("while launches were being guessed")
        races = tuple(dict.fromkeys(self.chosen.races))
        return Guess((*self.chosen.trials, *host), tuple(problems), races=races, warnings=self.cut_short())

    def out_of_time(self, when: str) -> list[Diagnostic]:
        budget = self.original.budget
        return [flaws.out_of_time(self.original.kernel.span, budget.seconds, when)] * budget.ran_out

    def cut_short(self) -> tuple[Diagnostic, ...]:
        notes = self.out_of_time("while launches were being guessed, so there are fewer than usual")
        return tuple(replace(note, code="W0943") for note in notes)

    def test_racy_accesses(self) -> None:
        """Where the kept launches avoid a race only by doing next to nothing there, look for one that does more."""
        for turn in range(_PROBES_FOR_RACES):
            if not (races := self.chosen.untested_races) or self.spent:
                return
            base, race = self.random.choice(self.kept).candidate, self.random.choice(races)
            if turn % 3:
                candidate = self.proposer.vary(
                    base, self.usage.loop_limits | self.usage.controlled_by[race.problem.span.line]
                )
            else:
                candidate = self.proposer.draw(_STYLES[-1], base.block)
                candidate = replace(candidate, fills=base.fills)
            attempt = self.chosen.attempt(candidate)
            if attempt.problem and attempt.faults:
                attempt = self.chosen.attempt(self.proposer.vary(candidate, self.suspects(attempt.problem)))
            if (
                attempt.trial
                and not attempt.problem
                and len(untested(self.chosen.races, [*self.chosen.trials, attempt.trial])) < len(races)
            ):
                self.chosen.keep(attempt)

    @property
    def spent(self) -> bool:
        reordered = sum(problem.code == flaws.ORDER for problem in self.chosen.problems)
        is_hopeless = reordered >= _ORDERS_TO_GIVE_UP and not self.kept
        return self.prober.steps > _MAX_STEPS_IN_ALL or is_hopeless or self.prober.is_out_of_time

    def find(self, style: Style) -> None:
        """Draw a launch in one style, and repair it by changing what its fault depends on."""
        proposer, best, tainted = self.proposer, None, 0
        for turn in range(_PROBES_FOR_A_STYLE if self.kept else _PROBES_UNTIL_FIRST):
            if self.spent:
                return
            if self.kept and turn >= _PROBES_FOR_A_STYLE - 3:
                indices = self.usage.indices | self.usage.loop_limits | self.usage.divisors
                candidate = proposer.restyle(self.random.choice(self.kept).candidate, style, keep=indices)
            elif best and best.problem and turn % 4:
                candidate = proposer.vary(best.candidate, self.suspects(best.problem))
            elif self.kept and (turn or any(self.usage.tiles)):
                candidate, best = proposer.draw(style, self.random.choice(self.kept).candidate.block), None
            else:
                first = None if self.kept or self.chosen.problems or tainted else next(iter(proposer.suggested), None)
                candidate, best = proposer.draw(style, first), None
            attempt = self.chosen.attempt(candidate)
            if attempt.too_costly:
                proposer.thrifty, best = True, None
                continue
            if not proposer.rounds and attempt.trial and any(f.kind == "misaligned" for f in attempt.trial.findings):
                proposer.rounds, best = True, None
                continue
            tainted += bool(attempt.tainted and not attempt.problem)
            usable = not attempt.tainted or tainted > _TAINTED_TO_AVOID or any(each.tainted for each in self.kept)
            if not attempt.problem and usable and self.chosen.keep(attempt):
                return
            if attempt.problem and (not best or attempt.faults <= best.faults):
                best = attempt

    def start_from_whole_tiles(self) -> None:
        find_whole_tiles(self.proposer, self.chosen)
        for style in (_STYLES[0], _STYLES[3]) if self.kept else ():
            self.chosen.keep_if_sound(self.proposer.restyle(self.kept[0].candidate, style))

    def sweep(self, base: Candidate) -> None:
        suspects = {name for span in self.chosen.unreached or () for name in self.usage.controlled_by[span.line]}
        suspects |= set() if all(self.chosen.varied.values()) else self.proposer.leaves.keys()
        for candidate in islice(self.proposer.sweep(base, suspects), _PROBES_FOR_STORES):
            if self.spent or (self.chosen.runs_all_code and all(self.chosen.varied.values())):
                return
            self.keep_if_new(candidate)

    def keep_if_new(self, candidate: Candidate) -> bool:
        """If it runs something new but has a problem, try a few times to repair that."""
        attempt = self.chosen.attempt(candidate)
        for _ in range(3):
            if attempt.problem and self.chosen.is_new(attempt):
                attempt = self.chosen.attempt(self.proposer.vary(candidate, self.suspects(attempt.problem)))
        return not attempt.problem and self.chosen.is_new(attempt) and self.chosen.keep(attempt)

    def widen_coverage(self) -> None:
        idle = 0
        while not self.spent and not self.chosen.runs_all_code:
            worth_it = self.chosen.unreached or (idle < _PROBES_FOR_BRANCHES and self.prober.steps < MAX_STEPS)
            if idle >= _PROBES_FOR_STORES or not worth_it:
                return
            idle += 1
            base, style = self.random.choice(self.kept).candidate, self.random.choice(_STYLES)
            if idle % 4 == 0:
                candidate = self.proposer.draw(style, base.block if idle % 8 else None)
            elif self.chosen.unreached:
                candidate = self.proposer.vary(
                    base, self.usage.controlled_by[self.random.choice(sorted(self.chosen.unreached)).line]
                )
            else:
                candidate = self.proposer.vary(base, self.usage.compared | self.usage.flags | self.usage.optional)
            if self.keep_if_new(candidate):
                idle = 0

    def suspects(self, problem: Diagnostic) -> set[str]:
        usage = self.usage
        if problem.code == flaws.NOT_NUMBERS:
            return {name for name, leaf in self.proposer.leaves.items() if leaf.is_float}
        if problem.code == flaws.ENDLESS:
            return usage.loop_limits
        if problem.code == flaws.NOTHING:
            return set().union(*usage.controlled_by.values())
        at_line = usage.addressed_by[problem.span.line]
        return at_line | (usage.controlled_by[problem.span.line] if self.random.random() < 0.5 else set())

    def commonest_problem(self) -> Diagnostic:
        """A fault says more than an idle run, which may only have kept clear of it."""
        counts = Counter((problem.code, problem.span) for problem in self.chosen.problems)
        problems = self.chosen.problems or [flaws.too_large(self.pins, self.original.kernel.span)]
        return max(problems, key=lambda each: (each.code != flaws.NOTHING, counts[each.code, each.span]))
