"""What `transpile port` does and prints, once its words are parsed."""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from transpile.cli.common import choose_targets
from transpile.cli.terminal import counted, paint, print_diagnostics, printable, progress, say, shown, tell_progress
from transpile.core.diagnostics import NOWHERE, Diagnostic, reject
from transpile.options import TargetName
from transpile.project import batch, writing
from transpile.project.discovery import find_sources, standard_input
from transpile.project.job import Job
from transpile.project.outcome import FileOutcome
from transpile.project.settings import OptionValues, find_settings
from transpile.project.tally import Tally, tally

if TYPE_CHECKING:
    from transpile.check.results import Result

STREAM = Path("-")
_CAUSES_SHOWN = 12
_FAILURES_SHOWN = 5
_MESSAGES_SHOWN = 50
_ALIKE_SHOWN = 3
_PLACES_SHOWN = 20


def run_port(
    paths: list[Path],
    flags: OptionValues,
    *,
    to: list[str] | None = None,
    output: Path | None = None,
    check: bool = False,
    force: bool = False,
    dry_run: bool = False,
    diff: bool = False,
    report: list[Path] | None = None,
    host: bool = False,
    program: bool = False,
    manifest: bool | None = None,
    verbose: bool = False,
    exclude: list[str] | None = None,
    jobs: int | None = None,
    compile_commands: Path | None = None,
) -> int:
    """Returns the exit status."""
    settings = find_settings(paths[0])
    targets = choose_targets(to, settings)
    piped = paths == [STREAM]
    if STREAM in paths and not (piped and sys.stdin):
        reject("E0002", NOWHERE, "`-` must be the only source, with a file piped in", "write: transpile - < kernel.cu")
    output = output or (STREAM if piped else settings.output)
    printing = output == STREAM
    folder = None if printing else output
    for path in report or ():
        from transpile.check.project_report import require_report_path

        require_report_path(path, force=force)
    if program:
        if piped or check or host or manifest or report:
            reject("E0002", NOWHERE, "--program takes files, and none of --check, --host, --manifest and --report")
        from transpile.cli.program import plan_program

        files = find_sources(paths, flags, exclude or (), folder, compile_commands, whole_program=True)
        changes, diagnostics = plan_program(paths, files, targets, folder, force)
        _print_messages(diagnostics, verbose=verbose)
        changes = changes if dry_run or diff else [writing.apply(change) for change in changes]
        status = _print_changes(changes, dry_run=dry_run, diff=diff, each=False)
        return max(status, int(any(each.severity == "error" for each in diagnostics)))
    files = (
        [standard_input(flags)]
        if piped
        else find_sources(paths, flags, exclude or (), folder, compile_commands, host_files="hip" in targets)
    )
    if printing and (len(files) * len(targets) != 1 or host or manifest):
        reject("E0002", NOWHERE, "only one port can go to standard output", "give one file and one target, or -o DIR")
    if piped and check:
        reject("E0002", NOWHERE, "a check needs the source in a file", "save it, and give its name")
    manifest = manifest if manifest is not None else not printing and (host or not all(f.named for f in files))
    work = batch.plan(files, targets, folder, manifest=manifest, host=host)
    if piped:
        work = [replace(job, text=sys.stdin.buffer.read()) for job in work]
    work = [replace(job, printed=True) if printing else batch.keeping_companions(job) for job in work]

    outcomes = _run(work, jobs, afresh=force)
    counts = tally(outcomes, flags.get("instantiate", ()), flags.get("kernels", ()))
    _print_messages(counts.diagnostics, verbose=verbose, each_cause=len(files) == 1)
    status = 2 if any(outcome.unreadable for outcome in outcomes) else int(counts.has_errors)
    if diff and status == 1 and _baseline_accepts(outcomes, counts, paths[0]):
        status = 0
    on_disk: set[Path] = set()
    if printing:
        for out in (out for outcome in outcomes for target in outcome.targets for out in target.outputs):
            sys.stdout.buffer.write(out.data)
        sys.stdout.buffer.flush()
    else:
        changes = list(writing.plan_changes(work, outcomes, force=force))
        if not (dry_run or diff):
            changes = [writing.apply(change) for change in changes]
            on_disk = {change.output.path for change in changes if change.is_on_disk}
        status = max(status, _print_changes(changes, dry_run=dry_run, diff=diff, each=len(files) == 1))
    if len(files) > 1:
        _print_totals(counts, targets)
        _print_failures(outcomes)
    results: list[Result] = []
    if check:
        results, check_status = _check(work, on_disk, jobs, paths[0], printing=printing)
        status = max(status, check_status)
    for path in report or ():
        from transpile.check.project_report import report_facts, write_report

        write_report(path, report_facts(counts, targets, results))
        say(f"wrote {shown(path)}", err=printing)
    return status


def _run(work: Sequence[Job], workers: int | None, *, afresh: bool) -> list[FileOutcome]:
    outcomes = []
    with progress(len(work), "Porting") as advance:
        for outcome, remembered in batch.run_jobs(work, workers, tell_progress, afresh=afresh):
            outcomes.append(outcome)
            advance()
            if len(work) > 1 and not sys.stderr.isatty():
                state = "unchanged" if remembered else "failed" if outcome.failure else "read"
                say(f"[{len(outcomes)}/{len(work)}] {state} {shown(outcome.file.path)}", err=True)
    return sorted(outcomes, key=lambda outcome: outcome.file.path)


def _baseline_accepts(outcomes: Sequence[FileOutcome], counts: Tally, first: Path) -> bool:
    """Whether every error is the refusal of a kernel that the team has accepted."""
    from transpile.check.baseline import default_path, read_baseline

    baseline = read_baseline(default_path(first))
    standings = [standing for definition in counts.definitions for standing in definition.standings.values()]
    refused = [(k, each.outcome.target) for each in standings for k in each.instances if k.refused_by]
    reasons = {d for outcome in outcomes for target in outcome.targets for k in target.kernels for d in k.refused_by}
    return all(baseline.accepts_refusal(k.span.file, k.name, target) for k, target in refused) and all(
        diagnostic in reasons for diagnostic in counts.diagnostics if diagnostic.severity == "error"
    )


def _print_messages(diagnostics: Sequence[Diagnostic], *, verbose: bool, each_cause: bool = False) -> None:
    """A cause that shows in many places is told once. For a large tree, a few of each code are enough to go on with."""
    alike: dict[tuple[str, str], list[Diagnostic]] = defaultdict(list)
    for diagnostic in diagnostics:
        alike[diagnostic.code, diagnostic.message].append(diagnostic)
    seen: Counter[str] = Counter()
    hidden = 0
    for diagnostic in diagnostics:
        first, *others = alike[diagnostic.code, diagnostic.message]
        is_common = len(others) >= _ALIKE_SHOWN and not verbose
        if is_common and diagnostic is not first:
            continue
        seen[diagnostic.code] += 1
        if not (verbose or each_cause) and len(alike) > _MESSAGES_SHOWN and seen[diagnostic.code] > _ALIKE_SHOWN:
            hidden += 1 + len(others) * is_common
            continue
        print_diagnostics([diagnostic])
        if is_common:
            places = list(dict.fromkeys(f"{shown(each.span.file)}:{each.span.line}" for each in others))
            say(f"{'':5} = also at {', '.join(places[:_PLACES_SHOWN])}", err=True)
            hidden += len(places[_PLACES_SHOWN:])
    if hidden:
        say(f"{counted(hidden, 'more message')} with these codes: see them with --verbose or --report", err=True)


def _print_changes(changes: Sequence[writing.Change], *, dry_run: bool, diff: bool, each: bool) -> int:
    """Returns the exit status that the changes call for."""
    problems = [change.problem for change in changes if change.problem]
    print_diagnostics(problems)
    status = max((2 if p.code == "E0006" else int(p.severity == "error") for p in problems), default=0)
    if diff:
        differing = [change for change in changes if change.state != "unchanged" and change.old != change.output.data]
        for change in differing:
            say("\n".join(map(_diff_line, change.diff().split("\n"))))
        say(f"{counted(len(differing), 'file')} would change")
        return max(status, int(bool(differing)))
    wrote, removed = ("would write", "would remove") if dry_run else ("wrote", "removed")
    for change in changes:
        name = shown(change.output.path)
        if change.state == "removed":
            say(f"{removed} {name}: its source has changed, and no longer gives it")
        elif each and change.state != "blocked":
            say(f"{name} is up to date" if change.state == "unchanged" else f"{wrote} {name}")
    if not each:
        states = Counter(change.state for change in changes)
        say(f"{wrote} {counted(states['new'] + states['changed'], 'file')}; {states['unchanged']:,} up to date")
    return status


def _diff_line(line: str) -> str:
    colour = {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
    text = "\t".join(map(printable, line.split("\t")))
    return paint(text, colour) if colour else text


def _print_totals(counts: Tally, targets: Sequence[TargetName]) -> None:
    for target in targets:
        ported, total = counts.count(target)
        share = f" ({100 * ported // total}%)" if total else ""
        instances, of = counts.count_instances(target)
        detail = f"; {instances:,} of {counted(of, 'instance')}" if of > total else ""
        say(f"{paint(f'{target:7}', bold=True)} {ported:,} of {counted(total, 'kernel')} ported{share}{detail}")
    if any(len(set(each.values())) > 1 for d in counts.definitions for each in d.instances.values()):
        say("a kernel counts as ported when all its instances are; choose instances with --kernel 'name<float*'")
    if causes := counts.causes():
        say(paint("\nkernels  cause of refusal", bold=True))
        for cause in causes[:_CAUSES_SHOWN]:
            message = printable(cause.example.message.partition("\n")[0])
            say(f"{cause.kernels:7,}  {paint(cause.code, 'red')} {message} ({', '.join(cause.targets)})")
        if others := len(causes[_CAUSES_SHOWN:]):
            say(f"{'':7}  and {counted(others, 'other cause')}: see them with --report")


def _print_failures(outcomes: Sequence[FileOutcome]) -> None:
    """Their kernels are in no total, which must not pass for the whole."""
    if failed := [shown(outcome.file.path) for outcome in outcomes if outcome.failure]:
        names = ", ".join(failed[:_FAILURES_SHOWN]) + ", ..." * (len(failed) > _FAILURES_SHOWN)
        say(paint(f"\nnot counted: {counted(len(failed), 'file')} that could not be read ({names})", "red"))


def _check(
    work: Sequence[Job], on_disk: set[Path], workers: int | None, first: Path, *, printing: bool
) -> tuple[list["Result"], int]:
    """Check the ports that are now on disk as they stand, and any others afresh."""
    from contextlib import nullcontext, redirect_stdout

    from transpile.check import CheckSettings, jobs, reports
    from transpile.check.baseline import default_path, read_baseline
    from transpile.cli.verdicts import run_checks

    checks = [
        jobs.Job(
            job.file,
            tuple(job.paths),
            {target: path for target, path in job.paths.items() if path in on_disk},
            CheckSettings(kernels=job.file.options.kernels),
        )
        for job in work
    ]
    with redirect_stdout(sys.stderr) if printing else nullcontext():
        outcomes, results = run_checks(checks, workers, read_baseline(default_path(first), must_exist=False))
        say(paint(reports.summary(results), bold=True))
    failed = not results or any(result.fails for result in results)
    return results, max([int(failed), *(outcome.status for outcome in outcomes)])
