"""The launches by which a kernel's ports are judged: those of its launch file, or guessed ones."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from transpile import rulebook
from transpile.check import flaws
from transpile.check.capture.fitting import Fitted, fit, reach_more, with_other_data
from transpile.check.guess.search import Aim, Guess, search
from transpile.check.hazards import Hazard
from transpile.check.original import Original
from transpile.check.trial import Trial, untested_stores
from transpile.core import cache
from transpile.core.diagnostics import Diagnostic, Error, InputError, Span
from transpile.frontends.source import Source
from transpile.launches.array_files import TooLarge
from transpile.launches.capture import Capture
from transpile.launches.description import Data, Launch
from transpile.launches.values import check_names, is_complete
from transpile.project.stamp import source_digest


@dataclass(slots=True)
class Evidence:
    trials: list[Trial] = field(default_factory=list)
    """Launches under which the original has one result."""
    problems: list[Diagnostic] = field(default_factory=list)
    """Each of these keeps every port of the kernel from passing."""
    obstacles: list[Diagnostic] = field(default_factory=list)
    """Faults that kept a search from some store, or from any launch."""
    hazards: list[Hazard] = field(default_factory=list)
    """Those of the launches that were set aside."""
    warnings: list[Diagnostic] = field(default_factory=list)
    racing: list[Launch] = field(default_factory=list)
    """Guesses whose threads all store to one place. They can only tell against a port."""
    pins: list[Launch] = field(default_factory=list)
    """The launches that left something to be guessed."""

    @property
    def size(self) -> int:
        """The bytes of all inputs."""
        return sum(array.nbytes for trial in self.trials for array in trial.before.values() if array is not None)


def gather(original: Original, launches: Sequence[Launch], captures: Sequence[Capture] = ()) -> Evidence:
    evidence = Evidence()
    fitted = fit(original, captures) if captures else Fitted()
    has_real = bool(fitted.trials) or any(launch.captured for launch in launches)
    is_covered = bool(fitted.trials) and not untested_stores(fitted.trials)
    digest = recording_digest(original.source) if any(launch.source for launch in launches) else ""
    recorded = any(launch.expected for launch in launches)
    for launch in launches or [Launch(original.kernel.name)]:
        if launch.source and launch.source != digest:
            message = f"this recording was made from another version of {original.source.path.name} or its headers"
            where = ", on a machine with an NVIDIA GPU" if launch.recorded_on_gpu else ""
            stale = Diagnostic("E0929", launch.span, message, f"record again with `transpile check --record`{where}")
            if not _still_holds(original, launch):
                evidence.problems.append(stale)
                continue
            evidence.warnings[:1] = [replace(stale, code="W0955", message=f"{message}, but its results still hold")]
        if evidence.trials and launch == Launch(launch.kernel) and not evidence.trials[0].watched:
            continue  # It asks only for more guesses, and none can be made here.
        try:
            _add(evidence, original, launch, can_do_without=has_real, aim="extra" if is_covered else "verdict")
        except InputError:
            raise
        except Error as error:
            # Where nothing can run the original, the recordings that were made for just that case stand alone.
            if isinstance(error, TooLarge) or launch.expected or not recorded:
                evidence.problems.extend(error.diagnostics)
    if has_real:  # The program has shown how it launches the kernel, and so which races matter.
        evidence.hazards.clear()
    evidence.trials[:0] = [*fitted.trials, *(() if evidence.trials else with_other_data(original, fitted))]
    evidence.trials += reach_more(original, captures, evidence.trials) if fitted.trials else []
    for trial in evidence.trials:
        trial.is_optional |= trial.launch.captured
    evidence.hazards += fitted.hazards
    evidence.obstacles += fitted.problems
    evidence.problems = first_of_each([*(fitted.problems[:1] if evidence.problems else ()), *evidence.problems])
    if not evidence.problems:
        evidence.warnings += (flaws.in_program(fault) for fault in first_of_each(fitted.faults))
    return evidence


def _still_holds(original: Original, recorded: Launch) -> bool:
    """Whether the original as it is now gives the recorded results, as it does after an edit to a comment."""
    if original.settings.require_hardware or original.program.library:
        return False
    try:
        trial = Trial(original, recorded)
        return bool(
            trial.finished and (found := trial.compare(trial.finished.after)) and not (found.wrong or found.unstable)
        )
    except Error:  # Its parameters have changed.
        return False


def first_of_each(problems: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Several launches often fail alike, and a stale recording has many launches."""
    first: dict[tuple[str, Span | None], Diagnostic] = {}
    for problem in problems:
        first.setdefault((problem.code, None if problem.code == "E0929" else problem.span), problem)
    return list(first.values())


def _add(evidence: Evidence, original: Original, launch: Launch, *, can_do_without: bool, aim: Aim) -> None:
    check_names(launch, original.inputs)
    if is_complete(launch, original.inputs):
        trials = [Trial(original, replace(launch, seed=launch.seed + original.settings.seed))]
        trials[0].is_optional = bool(launch.source)
        trials[0].guessed = set(trials[0].before) if launch.source and not launch.captured else set()
    else:
        found = guess(original, launch, aim)
        evidence.pins.append(launch)
        (evidence.obstacles if found.trials or can_do_without else evidence.problems).extend(found.problems)
        known = [trial.launch for trial in evidence.trials]
        trials = [trial for trial in found.trials if trial.launch not in known]
        evidence.hazards += found.hazards
        evidence.racing += found.racing
        evidence.warnings += found.warnings
        _mark_guessed(trials, launch)
    for trial in trials:
        if trial.flaw:
            evidence.problems.append(trial.flaw)
        else:
            evidence.trials.append(trial)


def _mark_guessed(trials: Sequence[Trial], pins: Launch) -> None:
    for trial in trials:
        trial.is_optional = True
        trial.guessed = {name for name in trial.before if not pins.args.get(name, Data()).has_size}


def large_trials(original: Original, evidence: Evidence) -> Iterator[Trial]:
    """Costly guesses, in which a type that seems too narrow may prove to be."""
    for pins in evidence.pins:
        _mark_guessed(trials := guess(original, pins, "narrow types").trials, pins)
        yield from (trial for trial in trials if not trial.flaw)


def guess(original: Original, pins: Launch, aim: Aim = "verdict") -> Guess:
    if not original.sanitizer:
        return Guess((), original.why_unwatched)
    program, settings = original.watched_program, original.settings
    facts = (
        program.options,
        original.kernel,
        original.sites,
        pins,
        pins.span,
        settings.seed,
        settings.memory,
        aim,
        original.runs_in_step,
    )
    key = cache.digest("guess", cache.tool_stamp(), program.source, repr(facts))
    if stored := cache.get(key):
        launches, problems, hazards, racing = pickle.loads(stored)
        return Guess(tuple(Trial(original, launch) for launch in launches), problems, hazards=hazards, racing=racing)
    original.budget.start_share()
    found = search(original, pins, aim)
    if found.trials and not found.warnings:
        launches = [trial.launch for trial in found.trials]
        cache.put(key, pickle.dumps((launches, found.problems, found.hazards, found.racing)))
    return found


def recording_digest(source: Source) -> str:
    """Changes with all that decides what the original computes."""
    options = source.options
    own_rules = [rule for rule in rulebook.load(options.rules).rules if not rule.packaged] if options.rules else []
    meanings = (f"{rule.names} {body.code}" for rule in own_rules if (body := rule.translations.get("portable")))
    return cache.digest(source_digest(source.dependencies), options.arch, *options.defines, *meanings)[:12]
