"""Running checks and printing their verdicts as they come."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from transpile.check import reports
from transpile.check.baseline import Baseline
from transpile.check.jobs import Job, Outcome, crashed, in_rounds, run_job
from transpile.check.results import Result, once_each
from transpile.cli.terminal import paint, print_diagnostics, printable, progress, render, say
from transpile.core.diagnostics import Diagnostic
from transpile.project.workers import map_in_workers

_COLOURS = {"equivalent": "green", "different": "red", "inconclusive": "yellow", "refused": "red", "not run": "yellow"}


def run_checks(work: Sequence[Job], workers: int | None, baseline: Baseline) -> tuple[list[Outcome], list[Result]]:
    """Among several files a refusal waits until the end, since a file that includes the kernel may still port it."""
    outcomes: list[Outcome] = []
    printer = _Printer(baseline)
    with progress(len(work), "Checking") as advance:
        for jobs in in_rounds(work):
            passed = frozenset((*r.definition, r.kernel) for each in outcomes for r in each.results if r.passed)
            show = printer.show if len(work) == 1 else printer.show_unless_refused
            for outcome in _run([replace(job, passed=passed) for job in jobs], workers, show):
                outcomes.append(outcome)
                print_diagnostics(dict.fromkeys(outcome.diagnostics))
                if outcome.wrote:
                    say(f"wrote {printable(outcome.wrote)}")
                advance()
    results = once_each(result for outcome in outcomes for result in outcome.results)
    for result in results:
        printer.show(result)
    return outcomes, [baseline.apply(result) for result in results]


def _run(jobs: Sequence[Job], workers: int | None, show: Callable[[Result], None]) -> Iterator[Outcome]:
    if len(jobs) <= 1:
        yield from (run_job(job, show) for job in jobs)
        return
    from transpile.check.streaming import forwarded

    with forwarded(show) as tell:
        yield from map_in_workers(partial(run_job, tell=tell), jobs, crashed, workers)


class _Printer:
    """A kernel that several files include is printed again only for a verdict that says more."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._shown: dict[object, Result] = {}
        self._said: set[Diagnostic] = set()
        """What is wrong with an original is the same for all its targets."""

    def show_unless_refused(self, result: Result) -> None:
        if result.verdict != "refused":
            self.show(result)

    def show(self, result: Result) -> None:
        earlier = self._shown.get(key := (*result.definition, result.kernel))
        if earlier and earlier.weight <= result.weight:
            return
        self._shown[key] = result
        result = self._baseline.apply(result)
        fresh = tuple(each for each in result.diagnostics if each not in self._said and not result.accepted)
        self._said.update(fresh)
        say(_text(replace(result, diagnostics=fresh), earlier))


def _text(result: Result, replaced: Result | None) -> str:
    verdict = paint(f"{result.verdict:12}", _COLOURS[result.verdict], bold=True)
    notes = reports.details(result) + ([f"this replaces its earlier verdict, {replaced.verdict}"] if replaced else [])
    lines = [f"{verdict} {printable(reports.headline(result))}", *map(render, result.diagnostics)]
    return "\n".join([*lines, *(f"{'':5} = {printable(note)}" for note in notes)])
