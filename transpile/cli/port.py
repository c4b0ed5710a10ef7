"""`transpile port`, which is also what a source with no command before it means."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from transpile.cli import common
from transpile.cli.port_messages import print_changes, print_failures, print_messages, print_totals
from transpile.cli.terminal import paint, progress, say, shown, tell_progress
from transpile.core.diagnostics import NOWHERE, reject
from transpile.project import batch, writing
from transpile.project.discovery import find_sources, standard_input
from transpile.project.job import Job
from transpile.project.outcome import FileOutcome
from transpile.project.settings import find_settings
from transpile.project.tally import Tally, tally

if TYPE_CHECKING:
    from transpile.check.results import Result

STREAM = Path("-")


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


def port(
    context: typer.Context,
    paths: common.Paths,
    to: common.To = None,
    output: Annotated[Path | None, _option("-o", "--output", help="A folder, a file, or - to print.")] = None,
    check: Annotated[bool, _option("--check", help="Also run each kernel and its ports, and compare.")] = False,
    force: Annotated[bool, _option("--force", help="Replace files that were edited, or are not ours.")] = False,
    dry_run: Annotated[bool, _option("--dry-run", help="Write no port.")] = False,
    diff: Annotated[bool, _option("--diff", help="Show what would change, and fail if anything would.")] = False,
    report: Annotated[
        list[Path] | None, _option("--report", help="Write a .html or .json report.", metavar="FILE")
    ] = None,
    host: Annotated[bool, _option("--host", help="Write launch functions for host code.")] = False,
    program: Annotated[bool, _option("--program", help="Write the whole program, for CMake to build.")] = False,
    manifest: Annotated[bool | None, _option(help="Describe each port in JSON; on for folders and --host.")] = None,
    verbose: Annotated[bool, _option("--verbose", "-v", help="Print every message, however many there are.")] = False,
    kernels: Annotated[
        list[str] | None, _option("--kernel", "-k", help="Only these kernels or instances; * matches.", metavar="NAME")
    ] = None,
    exclude: common.Exclude = None,
    jobs: common.Jobs = None,
    includes: common.Includes = None,
    defines: common.Defines = None,
    undefines: common.Undefines = None,
    instantiate: common.Instantiate = None,
    arch: common.Arch = None,
    fp64: common.Fp64Mode = None,
    software_fp64: common.SoftwareFp64 = False,
    software_divide: common.SoftwareDivide = False,
    fast_math: common.FastMath = False,
    overlap: common.Overlap = False,
    allow_locks: common.AllowLocks = False,
    flush_denormals: common.FlushDenormals = False,
    keep_denormals: common.KeepDenormals = False,
    status_buffer: common.StatusBuffer = False,
    rules: common.Rules = None,
    compile_commands: common.CompileCommands = None,
) -> None:
    """Port files and folders; - reads CUDA from standard input. Without --check this runs none of their code."""
    flags, settings = common.given(context), find_settings(paths[0])
    targets = common.choose_targets(to, settings)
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
        print_messages(diagnostics, verbose=verbose)
        changes = changes if dry_run or diff else [writing.apply(change) for change in changes]
        status = print_changes(changes, dry_run=dry_run, diff=diff, each=False)
        raise typer.Exit(max(status, int(any(each.severity == "error" for each in diagnostics))))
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
    print_messages(counts.diagnostics, verbose=verbose, each_cause=len(files) == 1)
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
        status = max(status, print_changes(changes, dry_run=dry_run, diff=diff, each=len(files) == 1))
    if len(files) > 1:
        print_totals(counts, targets)
        print_failures(outcomes)
    results: list[Result] = []
    if check:
        results, check_status = _check(work, on_disk, jobs, paths[0], printing=printing)
        status = max(status, check_status)
    for path in report or ():
        from transpile.check.project_report import report_facts, write_report

        write_report(path, report_facts(counts, targets, results))
        say(f"wrote {shown(path)}", err=printing)
    raise typer.Exit(status)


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
