"""The search for a few launches under which the original is well behaved and runs all its code.

Its effort is counted in probes and steps, so one seed gives the same launches on any machine that stays within the
time budget.
"""

import math
from collections import Counter
from dataclasses import replace
from itertools import islice
from random import Random
from typing import Literal

from transpile.check import flaws
from transpile.check.guess import geometry
from transpile.check.guess.candidate import Candidate, Style
from transpile.check.guess.extremes import Extremes
from transpile.check.guess.host_launch import as_the_host_launches, in_place
from transpile.check.guess.probing import LEAD, MAX_STEPS, Prober
from transpile.check.guess.proposals import Proposer
from transpile.check.guess.selection import Selection
from transpile.check.guess.simple_launches import find_simple_launch
from transpile.check.guess.steering import Steering
from transpile.check.guess.whole_tiles import find_whole_tiles
from transpile.check.hazards import Hazard, untested
from transpile.check.original import Original
from transpile.check.trial import Trial, untested_stores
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
_PROBES_FOR_STORES = 120
_PROBES_FOR_BRANCHES = 12
_PROBES_FOR_HAZARDS = 24
_ONE_WRITER_TRIES, _RACING_KEPT = 6, 3
_STEPS_UNTIL_FIRST, _STEPS_AFTER_FIRST, _STEPS_IF_EXTRA = 3 * MAX_STEPS, 3 * MAX_STEPS, MAX_STEPS
_STEPS_FOR_AN_EXTRA_STYLE = 1_500_000
_STEPS_FOR_FEW_THREADS = 5 * MAX_STEPS


@frozen
class Guess:
    trials: tuple[Trial, ...]
    problems: tuple[Diagnostic, ...] = ()
    """Why there are no launches, or why some store could not be reached."""
    best_try: Launch | None = None
    """Where none was found, one for a person to start from."""
    hazards: tuple[Hazard, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
    racing: tuple[Launch, ...] = ()


Aim = Literal["verdict", "extra", "narrow types"]
"""`extra` launches add to others that run every store, so their search gives up early. Those for `narrow types` are
large, and wanted only for a port that is already under suspicion."""


def search(original: Original, pins: Launch, aim: Aim) -> Guess:
    return _Search(original, pins, aim).run()


class _Search:
    def __init__(self, original: Original, pins: Launch, aim: Aim) -> None:
        self.original, self.pins, self.usage = original, pins, original.usage
        self.random = Random(f"{original.settings.seed} {pins.seed} {original.kernel.name}")
        self.proposer = Proposer(original.kernel, original.inputs, self.usage, original.sites, pins, self.random)
        self.prober = Prober(original, pins)
        self.chosen = Selection(self.prober)
        self.kept = self.chosen.kept
        self.aim = aim
        self.most_steps = _STEPS_IF_EXTRA if aim == "extra" else _STEPS_UNTIL_FIRST
        self.chosen.unreached = set() if aim == "extra" else None

    def run(self) -> Guess:
        chosen = self.chosen
        self.find_first()
        if not self.kept:
            problems = (*self.out_of_time("before a usable launch was found"), self.commonest_problem())
            return Guess((), problems, chosen.first_try)
        if self.aim == "narrow types":
            usual = len(chosen.trials)
            Extremes(self.proposer, chosen).add_costly()
            return Guess(tuple(chosen.trials[usual:]))
        self.most_steps = self.prober.steps + (_STEPS_IF_EXTRA if self.aim == "extra" else _STEPS_AFTER_FIRST)
        self.reach_stores()
        for style in _EXTRA_STYLES:
            if style.flavour != "specials" or not self.original.source.options.fast_math:
                self.find(style)
        obstacles = [fault for unrun, fault in chosen.faults_at_stores if (chosen.unreached or set()) - unrun][:1]
        self.test_hazards()
        in_place(chosen)
        Extremes(self.proposer, chosen).add()
        host = as_the_host_launches(self.prober, self.kept[0].candidate)
        obstacles += self.out_of_time("while launches were being guessed")
        if not (trials := (*chosen.trials, *host)):
            return Guess((), (self.commonest_problem(),), chosen.first_try)
        hazards, racing = tuple(dict.fromkeys(chosen.hazards)), tuple(chosen.racing[:_RACING_KEPT])
        return Guess(trials, tuple(obstacles), None, hazards, self.cut_short(), racing)

    def find_first(self) -> None:
        for style in _STYLES:
            if self.kept or not self.only_geometry_matters:
                self.find(style, patiently=style in _STYLES[:3])
            if not self.kept and (idle := self.chosen.stuck.get(flaws.NOTHING)) and idle.trial:
                untested_stores([idle.trial])  # It may be that no launch can change anything.
        if not self.kept and self.aim != "extra":
            self.last_resorts()

    def reach_stores(self) -> None:
        """And the branches, and the outcomes of comparisons. The cheapest ways come first."""
        chosen = self.chosen
        self.sweep(self.kept[0].candidate)
        chosen.unreached = untested_stores(chosen.trials) if chosen.unreached else set()
        if chosen.unreached and self.kept[1:]:  # The second has round sizes, which some code needs.
            self.sweep(self.kept[1].candidate)
        self.reach_constants()
        Steering(self.proposer, chosen).run()
        was_unreached = chosen.unreached
        self.widen_coverage()
        if chosen.unreached and chosen.unreached != was_unreached:
            Steering(self.proposer, chosen).run()
        if chosen.unreached and not self.spent:
            find_simple_launch(self.proposer, chosen, is_slow=False)
        if chosen.unreached:
            self.leave_one_writer()

    def out_of_time(self, when: str) -> list[Diagnostic]:
        budget = self.original.budget
        return [flaws.out_of_time(self.original.kernel.span, budget.seconds, when)] if budget.ran_out else []

    def cut_short(self) -> tuple[Diagnostic, ...]:
        notes = self.out_of_time("while launches were being guessed, so there are fewer than usual")
        return tuple(replace(note, code="W0943") for note in notes)

    def test_hazards(self) -> None:
        """Where the kept launches avoid a fault only by doing next to nothing there, look for one that does more."""
        chosen, usage = self.chosen, self.usage
        for turn in range(_PROBES_FOR_HAZARDS):
            if not (hazards := chosen.untested_hazards) or self.spent:
                return
            base, line = self.random.choice(self.kept).candidate, self.random.choice(hazards).problem.span.line
            if turn % 3:
                candidate = self.proposer.vary(base, usage.loop_limits | usage.controlled_by[line])
            else:
                candidate = replace(self.proposer.draw(_STYLES[-1], base.block), fills=base.fills)
            attempt = chosen.attempt(candidate)
            if attempt.problem and attempt.faults:
                attempt = chosen.attempt(self.proposer.vary(candidate, self.suspects(attempt.problem)))
            if attempt.trial and not attempt.problem and len(untested(hazards, [attempt.trial])) < len(hazards):
                chosen.keep(attempt)

    @property
    def spent(self) -> bool:
        return self.prober.steps > self.most_steps or self.prober.is_out_of_time

    @property
    def only_geometry_matters(self) -> bool:
        """Whether every launch has failed in a kernel whose addresses and branches depend on no input."""
        usage, problems = self.usage, self.chosen.problems
        deciding = usage.indices | usage.compared | usage.flags | usage.equated | usage.optional | usage.divisors
        deciding |= {name for names in usage.controlled_by.values() for name in names}
        is_fixed = all(name.startswith("#") for name in deciding)
        return is_fixed and bool(problems) and all(problem.code == flaws.FAULT for problem in problems)

    def find(self, style: Style, *, patiently: bool = False) -> None:
        """Draw a launch in one style, and repair it by changing what its fault depends on."""
        proposer, best, tainted = self.proposer, None, 0
        limit = self.prober.steps + (_STEPS_FOR_AN_EXTRA_STYLE if style in _EXTRA_STYLES else math.inf)
        for turn in range(_PROBES_UNTIL_FIRST if patiently and not self.kept else _PROBES_FOR_A_STYLE):
            if self.spent or self.prober.steps > limit:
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
                proposer.scalars.thrifty, best = True, None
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

    def last_resorts(self) -> None:
        """Each is tried only if those before it found nothing. What one finds is then given other data."""
        proposer, chosen, prober = self.proposer, self.chosen, self.prober
        codes = Counter(problem.code for problem in chosen.problems)
        if chosen.reads_before_start:
            prober.lead, self.most_steps = LEAD, prober.steps + MAX_STEPS
            for style in _STYLES:
                self.find(style)
        if not self.kept:
            with prober.briefly():
                Steering(proposer, chosen).run()
        if not self.kept and chosen.is_slow and codes[flaws.ENDLESS] >= codes[flaws.FAULT]:
            prober.fix_allowance(_STEPS_FOR_FEW_THREADS)
            find_simple_launch(proposer, chosen, is_slow=True)
        if not self.kept:
            find_simple_launch(proposer, chosen, is_slow=False, briefly=self.only_geometry_matters)
        if not self.kept:
            self.leave_one_writer()
        if not self.kept and codes[flaws.FAULT]:
            find_whole_tiles(proposer, chosen)
        keep = self.usage.indices | self.usage.loop_limits | self.usage.divisors
        for style in (_STYLES[0], _STYLES[3]) if len(self.kept) == 1 else ():
            base = self.kept[0].candidate
            chosen.keep_first_sound(proposer.restyle(base, style, kept) for kept in ((), keep))

    def leave_one_writer(self) -> None:
        """Where only some threads store, all to one place, the block is made to end before the second of them."""
        for candidate, second in (
            () if self.pins.grid or self.pins.block else self.chosen.overwrites[:_ONE_WRITER_TRIES]
        ):
            self.keep_if_new(replace(candidate, grid=(1, 1, 1), block=(second, 1, 1)))

    def sweep(self, base: Candidate) -> None:
        suspects = {name for store in self.chosen.unreached or () for name in self.usage.controlled_by[store.line]}
        suspects |= set() if all(self.chosen.varied.values()) else self.proposer.leaves.keys()
        for candidate in islice(self.proposer.sweep(base, suspects), _PROBES_FOR_STORES):
            if self.spent or (self.chosen.runs_all_code and all(self.chosen.varied.values())):
                return
            self.keep_if_new(candidate)

    def reach_constants(self) -> None:
        base = self.kept[0].candidate
        for block, grid in geometry.past_constants(self.usage, base.block, self.proposer.max_threads):
            if self.spent or not self.chosen.unreached:
                return
            candidate = replace(self.proposer.draw(_STYLES[1], block, grid), fills=base.fills)
            self.prober.allow(2 * candidate.threads * self.kept[0].steps // base.threads)
            self.keep_if_new(candidate)

    def keep_if_new(self, candidate: Candidate) -> bool:
        """If it runs something new but has a problem, try a few times to repair that."""
        first = attempt = self.chosen.attempt(candidate)
        for _ in range(3):
            if attempt.problem and self.chosen.is_new(attempt):
                attempt = self.chosen.attempt(self.proposer.vary(candidate, self.suspects(attempt.problem)))
        if first.trial and first.trial.race and attempt.problem and self.chosen.is_new(first):
            attempt = self.chosen.attempt(self.proposer.with_one_thread(candidate))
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
        if (
            problem.span == self.original.kernel.span
        ):  # As where a value that is none of the cases leaves a result unset.
            return usage.flags | usage.equated
        at_line = usage.addressed_by[problem.span.line]
        return at_line | (usage.controlled_by[problem.span.line] if self.random.random() < 0.5 else set())

    def commonest_problem(self) -> Diagnostic:
        """A fault says more than an idle run, which may only have kept clear of it."""
        counts = Counter((problem.code, problem.span) for problem in self.chosen.problems)
        problems = self.chosen.problems or [flaws.too_large(self.pins, self.original.kernel.span)]
        return max(problems, key=lambda each: (each.code != flaws.NOTHING, counts[each.code, each.span]))
