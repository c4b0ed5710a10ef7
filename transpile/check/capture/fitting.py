"""Cuts captured launches down to what the emulator can run, and keeps a few that differ.

Any launch under which the original is well behaved is evidence. So a large one keeps its data, but gets fewer blocks,
and shorter loops if that is not enough. Where that leaves nothing to compare, or misses a store, it stays as it is and
a sample of its blocks is run.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from transpile.check import flaws
from transpile.check.capture import variants
from transpile.check.capture.cutting import Cutter
from transpile.check.hazards import Hazard, hazards_of
from transpile.check.original import Original
from transpile.check.trial import MAX_STEPS, Trial, emptiness, untested_stores
from transpile.core.diagnostics import Diagnostic
from transpile.launches.capture import Capture
from transpile.launches.description import Launch
from transpile.runtimes.base import Store

_STEPS, _LONGEST = 6_000_000, 100_000_000
_MOST_THREADS, _MOST_SAMPLED = 1 << 17, 1 << 12
_ALWAYS_KEPT, _MOST_KEPT = 2, 5
_LONG_FAILURES, _CAPTURES_TO_VARY = 2, 2
_CORNERS, _MOST_GUARDS = 8, 24


@dataclass(slots=True)
class Fitted:
    trials: list[Trial] = field(default_factory=list)
    first: Capture | None = None
    """That of the first trial."""
    problems: list[Diagnostic] = field(default_factory=list)
    """Why some launches are of no use."""
    faults: list[Diagnostic] = field(default_factory=list)
    """Those of the problems that the program really has: nothing of their launches was changed."""
    hazards: list[Hazard] = field(default_factory=list)


def fit(original: Original, captures: Sequence[Capture]) -> Fitted:
    fitted = Fitted()
    branches: set[int] = set()
    shapes: set[object] = set()
    cut: list[Capture] = []  # Those that may be of no use only for having lost blocks.
    original.budget.start_share()
    for capture in captures:
        if len(fitted.trials) >= _MOST_KEPT or original.budget.is_spent():
            break
        has_enough = len(fitted.trials) >= _ALWAYS_KEPT
        if has_enough and (capture.grid, capture.block) in shapes and not untested_stores(fitted.trials):
            continue
        shapes.add((capture.grid, capture.block))
        cutter = Cutter(original, capture)
        is_needed = bool(untested_stores(fitted.trials)) if fitted.trials else len(fitted.problems) < _LONG_FAILURES
        if not original.sanitizer:
            trial = Trial(original, cutter.launch, values=cutter.values)
        elif not (trial := _smaller(cutter, MAX_STEPS if is_needed else _STEPS)).finished and not is_needed:
            continue
        run = trial.watched.observation.branches_run if trial.watched else frozenset()
        if has_enough and run <= branches:
            continue
        if not (problem := _problem(trial)):
            fitted.trials.append(trial)
            fitted.first = fitted.first or capture
            branches |= run
            continue
        fitted.problems.append(problem)
        if trial.fault and trial.launch == cutter.launch and capture.is_whole:
            fitted.faults.append(problem)
            fitted.hazards += hazards_of(trial)
        elif trial.launch != cutter.launch and not trial.race and (capture.is_whole or not trial.fault):
            cut.append(capture)
    if cut and not fitted.trials:
        trials = _within_budget(_more_blocks(Cutter(original, cut[0])))
        fitted.trials += islice((trial for trial in trials if trial.finished and not _problem(trial)), 1)
        fitted.first = cut[0]
    return fitted


def reach_more(original: Original, captures: Sequence[Capture], trials: Sequence[Trial]) -> list[Trial]:
    """For the stores that `trials` miss: the program's data with another value of a switch, or more of its grid."""
    added: list[Trial] = []
    original.budget.start_share()
    missed = untested_stores(trials)
    for capture in sorted(captures, key=lambda each: each.threads)[::-1][:_CAPTURES_TO_VARY]:
        if not missed or original.budget.is_spent():
            break
        cutter = Cutter(original, capture)
        for trial in _within_budget(chain(_other_guards(cutter, missed), _more_blocks(cutter))):
            if trial.finished and missed - (unrun := trial.stores_not_run or set()) and not _problem(trial):
                added.append(trial)
                if not (missed := missed & unrun):
                    break
    return added


def with_other_data(original: Original, fitted: Fitted) -> list[Trial]:
    """For a kernel that no guess suits. A program's own data is often too regular to show a wrong index."""
    if not (fitted.trials and fitted.first and (first := fitted.trials[0].finished)):
        return []
    cutter, steps = Cutter(original, fitted.first), min(2 * first.observation.steps + _STEPS, MAX_STEPS)
    trials = (cutter.run(launch, steps) for launch in variants.with_random_data(original, fitted.trials[0].launch))
    return list(islice((trial for trial in trials if trial.finished and not _problem(trial)), 1))


def _within_budget(trials: Iterable[Trial]) -> Iterator[Trial]:
    for trial in trials:
        yield trial
        if trial.original.budget.is_spent():
            return


def _problem(trial: Trial) -> Diagnostic | None:
    if trial.launch.blocks and not trial.finished:  # No device could run it to its end.
        return trial.fault or flaws.endless(trial.launch, trial.original.kernel.span)
    return trial.flaw or emptiness([(trial, trial.expected)])


def _smaller(cutter: Cutter, patience: int) -> Trial:
    """`patience` is the steps that one block may take, if nothing shorter will do."""
    launch, original = cutter.launch, cutter.original
    assert launch.grid and launch.block
    trial = cutter.run(variants.with_fewer_blocks(launch, 2), _STEPS)
    if any(finding.kind == "endless" for finding in trial.findings):
        return _shorter(cutter, trial.launch, patience)
    if not trial.finished or trial.launch == launch:
        return trial
    if _needs_its_grid(original) and any(finding.kind not in flaws.TOLERATED for finding in trial.findings):
        sample = cutter.run(variants.sampled(launch, min(_blocks_within(_STEPS, trial), _CORNERS) or 1), 2 * _STEPS)
        if len(sample.findings) < len(trial.findings):
            return sample
    # A launch that loops over the grid costs the same on any, so the whole one is worth a try if it is not huge.
    most_blocks = _MOST_THREADS // math.prod(launch.block)
    affordable = min(most_blocks, _blocks_within(_STEPS, trial))
    is_worth_trying = math.prod(launch.grid) <= most_blocks and variants.reads_grid_size(original)
    for blocks in dict.fromkeys((most_blocks if is_worth_trying else affordable, affordable, affordable // 8)):
        if blocks > 2 and not original.budget.is_spent():
            larger = cutter.run(variants.with_fewer_blocks(launch, blocks), 2 * _STEPS)
            is_cut_off = larger.findings and larger.launch != launch and not trial.findings
            if larger.finished and not is_cut_off:
                return larger
    return trial


def _shorter(cutter: Cutter, small: Launch, patience: int) -> Trial:
    """For a launch of which even two blocks take too long."""
    original = cutter.original
    fewer_threads = list(variants.with_fewer_threads(original, small))
    for launch in (*variants.with_shorter_loops(original, small), *fewer_threads):
        trial = cutter.run(launch, _STEPS)
        if (trial.finished and not _problem(trial)) or original.budget.is_spent():
            return trial
        if trial.finished and not trial.fault:  # Less work would leave nothing to compare either.
            break
    one_block = (
        variants.sampled(cutter.launch, 1) if _needs_its_grid(original) else variants.with_fewer_blocks(small, 1)
    )
    return cutter.run(next(iter(fewer_threads), one_block), patience)


def _needs_its_grid(original: Original) -> bool:
    """Whether a sample of its blocks is better than a smaller grid, and allowed."""
    return variants.reads_grid_size(original) and original.can_sample_blocks


def _other_guards(cutter: Cutter, stores: set[Store]) -> Iterator[Trial]:
    original, small = cutter.original, variants.with_fewer_blocks(cutter.launch, 4)
    if not cutter.run(small, _STEPS).finished:
        if not _needs_its_grid(original):
            return
        small = variants.sampled(cutter.launch, _CORNERS)
    guards = [name for store in stores for name in original.usage.controlled_by[store.line]]
    for launch in islice(variants.with_other_guards(original, small, guards), _MOST_GUARDS):
        yield cutter.run(launch, _STEPS)


def _more_blocks(cutter: Cutter) -> Iterator[Trial]:
    """Whole grids come first, since any device can run them."""
    launch, original = cutter.launch, cutter.original
    small = cutter.run(variants.with_fewer_blocks(launch, 4), _STEPS)
    most_blocks = _blocks_within(_LONGEST, small) if small.finished else 0
    for each in variants.along_each_axis(launch):
        if 4 < _block_count(each) <= most_blocks and each != launch:
            yield cutter.run(each, MAX_STEPS)
    if _block_count(launch) <= most_blocks or not original.can_sample_blocks:
        yield from [cutter.run(variants.with_fewer_blocks(launch, most_blocks), MAX_STEPS)] if most_blocks > 4 else ()
        return
    yield (few := cutter.run(variants.sampled(launch, _CORNERS if small.finished else 2), _LONGEST))
    count = min(_blocks_within(_LONGEST, few), _MOST_SAMPLED) if few.finished else 0
    if few.launch.blocks and count > len(few.launch.blocks):
        yield cutter.run(variants.sampled(launch, count), MAX_STEPS)


def _block_count(launch: Launch) -> int:
    return len(launch.blocks) or math.prod(launch.grid or ())


def _blocks_within(steps: int, trial: Trial) -> int:
    """How many blocks like those of a finished trial take so many steps."""
    assert trial.finished
    return steps * _block_count(trial.launch) // (trial.finished.observation.steps + 1)
