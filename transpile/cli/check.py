"""`transpile check`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from transpile.check import reports
from transpile.check.baseline import default_path, read_baseline
from transpile.check.jobs import Job, Outcome, ports_on_disk, run_job
from transpile.check.results import CheckSettings
from transpile.cli import common, running
from transpile.cli.terminal import counted, paint, print_diagnostics, say, shown
from transpile.cli.verdicts import run_checks
from transpile.core.diagnostics import NOWHERE, Diagnostic, Span, did_you_mean, reject
from transpile.core.program import base_name, selects
from transpile.core.storage import write_file
from transpile.core.target import SUFFIXES, USUAL_TARGETS
from transpile.options import TargetName
from transpile.project.discovery import SourceFile, find_sources
from transpile.project.settings import find_settings

_DEFAULTS = CheckSettings()
_COPIES = 4
"""A captured launch may take this share of --memory, as it is copied while it is cut down."""


def _option(panel: str, *names: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, **more)


_WHAT, _HOW, _CI = "What to check", "How to run it", "For CI"


def check(
    context: typer.Context,
    paths: running.Paths = None,
    to: common.To = None,
    output: Annotated[
        Path | None, _option(_WHAT, "-o", "--output", help="Test the ports there; a missing one fails.")
    ] = None,
    against: Annotated[list[Path] | None, _option(_WHAT, help="Test this port as it stands.", metavar="FILE")] = None,
    fresh: Annotated[bool, _option(_WHAT, "--fresh", help="Test fresh ports, and none on disk.")] = False,
    kernel: Annotated[
        list[str] | None, _option(_WHAT, "--kernel", "-k", help="Only these; * matches.", metavar="NAME")
    ] = None,
    exclude: common.Exclude = None,
    run: running.Run = False,
    module: running.Module = None,
    only_launched: Annotated[bool, _option(_WHAT, "--only-launched", help="With --run, skip other kernels.")] = False,
    init: Annotated[bool, _option(_HOW, "--init", help="Write guessed launches to NAME.launch.toml.")] = False,
    record: Annotated[bool, _option(_HOW, "--record", help="Store the original's results, to check against.")] = False,
    seed: Annotated[int, _option(_HOW, min=0, help="Gives other launches and inputs.")] = 0,
    device: Annotated[
        str | None, _option(_HOW, help="Where ports run; see `transpile doctor`.", metavar="NAME")
    ] = None,
    timeout: Annotated[float, _option(_HOW, min=0.1, help="For one launch.", metavar="SECONDS")] = _DEFAULTS.timeout,
    memory: Annotated[int, _option(_HOW, min=1, help="For one launch's arrays.", metavar="MIB")] = _DEFAULTS.memory
    >> 20,
    budget: Annotated[
        float, _option(_HOW, min=0.001, help="For one kernel's guessed and captured launches.", metavar="SECONDS")
    ] = _DEFAULTS.budget,
    rerun: Annotated[bool, _option(_HOW, "--rerun", help="Run even what passed before, unchanged.")] = False,
    jobs: common.Jobs = None,
    require_hardware: Annotated[bool, _option(_CI, "--require-hardware", help="Pass only what ran on GPUs.")] = False,
    shard: Annotated[str | None, _option(_CI, help="Check one share of the files, such as 2/8.", metavar="I/N")] = None,
    baseline: Annotated[
        Path | None, _option(_CI, help="By default the nearest transpile-baseline.toml.", metavar="FILE")
    ] = None,
    update_baseline: Annotated[
        bool, _option(_CI, "--update-baseline", help="Accept what is refused or inconclusive.")
    ] = False,
    junit: Annotated[Path | None, _option(_CI, help="Write JUnit XML.", metavar="FILE")] = None,
    json: Annotated[Path | None, _option(_CI, help="Write the results as JSON.", metavar="FILE")] = None,
    github: Annotated[bool | None, _option(_CI, help="Print annotations; on by default in GitHub Actions.")] = None,
    includes: common.Includes = None,
    defines: common.Defines = None,
    undefines: common.Undefines = None,
    instantiate: common.Instantiate = None,
    arch: common.Arch = None,
    fp64: common.Fp64Mode = None,
    software_fp64: common.SoftwareFp64 = False,
    fast_math: common.FastMath = False,
    overlap: common.Overlap = False,
    allow_locks: common.AllowLocks = False,
    flush_denormals: common.FlushDenormals = False,
    keep_denormals: common.KeepDenormals = False,
    rules: common.Rules = None,
    compile_commands: common.CompileCommands = None,
) -> None:
    """Run each kernel and its ports on the same inputs, and compare. This runs the kernels' code."""
    for clash in (
        {"--init": init, "--record": record},
        {"--init": init, "--run": run},
        {"--against": against, "-o": output, "--fresh": fresh},
    ):
        if sum(map(bool, clash.values())) > 1:
            reject("E0002", NOWHERE, f"give only one of {', '.join(clash)}")
    if only_launched and not run:
        reject("E0002", NOWHERE, "--only-launched needs a program's launches", "add --run")
    reports.require_report_paths(json, junit)
    flags = common.given(context)
    sources, program = running.split(context, paths, run, module)
    start = sources[0] if sources else Path()
    project = find_settings(start)
    output = None if fresh or against else output or project.output
    files = find_sources(sources, flags, exclude or (), output, compile_commands) if sources else []
    named = _named_ports([output] if output and output.suffix in SUFFIXES.values() else against or [], files)
    targets = tuple(named) or common.choose_targets(to, project, USUAL_TARGETS)
    if named and to and set(common.choose_targets(to, project)) != set(named):
        reject("E0002", NOWHERE, "--to names other targets than the ports that were given", "leave --to out")
    settings = CheckSettings(seed, tuple(kernel or ()), device, require_hardware, timeout, memory << 20, rerun, budget)
    accepted = read_baseline(baseline or default_path(start), must_exist=bool(baseline) and not update_baseline)
    action: Literal["check", "init", "record"] = "init" if init else "record" if record else "check"

    with running.subjects(
        files, program, flags, compile_commands, device, budget, settings.memory // _COPIES
    ) as subjects:
        settings = replace(settings, program=program.words if program else (), only_launched=only_launched)
        own_share = {file.path for file in _shard([each.file for each in subjects], shard)}
        work = [
            Job(
                file,
                own,
                named or ({} if fresh else ports_on_disk(file, own, output)),
                settings,
                action,
                captures,
                is_extra,
            )
            for file, captures, is_extra in subjects
            if file.path in own_share and (captures or not only_launched) and (own := file.targets(targets))
        ]
        outcomes, results = run_checks(work, jobs, accepted)
    others = [Job(file, (), {}, settings) for file in files if file.path not in own_share]
    status = max([_found_nothing(outcomes, others, settings), *(each.status for each in outcomes)])
    if action != "check":
        if not any(outcome.wrote for outcome in outcomes):
            say("nothing was written" + (": each kernel has launches already" if init and not status else ""))
        elif record:
            say("no port was tested: check again without --record")
        raise typer.Exit(status)

    if update_baseline:
        accepted = accepted.updated(results)
        write_file(accepted.path, accepted.text().encode())
        say(f"wrote {shown(accepted.path)}")
        results = [accepted.apply(result) for result in results]
    elif outgrown := accepted.outgrown(results):
        say(f"{counted(len(outgrown), 'check')} in the baseline now pass: drop them with --update-baseline")
    say(paint(reports.summary(results), bold=True))
    status = max(status, int(any(result.fails for result in results)))
    problems = [diagnostic for outcome in outcomes if outcome.status for diagnostic in outcome.diagnostics]
    if junit:
        write_file(junit, reports.junit(results, problems).encode())
    if json:
        write_file(json, reports.json_report(results, problems, seed, passed=not status).encode())
    if github or (github is None and os.environ.get("GITHUB_ACTIONS") == "true"):
        for line in reports.annotations(results, problems):
            say(line)
    raise typer.Exit(status)


def _named_ports(ports: Sequence[Path], files: Sequence[SourceFile]) -> dict[TargetName, Path]:
    targets = {suffix: target for target, suffix in SUFFIXES.items()}
    for port in ports:
        if port.suffix not in targets:
            reject(
                "E0002", Span(str(port)), "this is not named as a port", f"its name must end in {', '.join(targets)}"
            )
    named = {targets[port.suffix]: port for port in ports}
    if ports and (len(files) != 1 or len(named) < len(ports)):
        reject("E0002", NOWHERE, "a port's file can be given for one source, and one for each target", "use -o DIR")
    return named


def _shard(files: Sequence[SourceFile], shard: str | None) -> Sequence[SourceFile]:
    if not shard:
        return files
    if not (parts := re.fullmatch(r"(\d+)/(\d+)", shard)) or not 1 <= int(parts[1]) <= int(parts[2]):
        reject("E0002", NOWHERE, f"`{shard}` is not a shard", "write 2/8 for the second of eight")
    return sorted(files, key=lambda file: file.relative.as_posix())[int(parts[1]) - 1 :: int(parts[2])]


def _found_nothing(outcomes: Sequence[Outcome], others: Sequence[Job], settings: CheckSettings) -> int:
    """The exit status for a check that had no kernel to work on, which must not look like a pass.

    `others` only read the files of the other shards, where the kernels may be.
    """
    kernels = [name for outcome in outcomes for name in outcome.kernels]
    if any(outcome.status for outcome in outcomes):
        return 0

    def unmatched() -> list[str]:
        return [pattern for pattern in settings.kernels if not any(selects(pattern, name) for name in kernels)]

    for job in others:
        if unmatched() or not kernels:
            kernels += run_job(job).kernels
    for pattern in unmatched():
        hint = did_you_mean(pattern, list(dict.fromkeys(map(base_name, kernels)))[:200])
        reject("E0002", NOWHERE, f"there is no kernel `{pattern}`", hint)
    empty = [
        Span(str(each.file.path)) for each in outcomes if each.file.named and not each.kernels and not settings.program
    ]
    print_diagnostics(
        Diagnostic("E0938", span, "there is no kernel here to check")
        for span in empty or ([] if kernels else [NOWHERE])
    )
    return int(bool(empty) or not kernels)
