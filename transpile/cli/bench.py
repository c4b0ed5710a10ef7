"""`transpile bench`."""

import statistics
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from transpile.cli import common, running
from transpile.cli.terminal import counted, paint, print_diagnostics, printable, say
from transpile.core.diagnostics import NOWHERE, refuse
from transpile.core.storage import require_replaceable, write_file
from transpile.project.discovery import find_sources
from transpile.project.settings import Settings

if TYPE_CHECKING:
    from transpile.bench.timing import Timing

_BAR = 20
"""Characters for a ratio of 1."""


def bench(
    context: typer.Context,
    paths: running.Paths = None,
    to: common.To = None,
    kernel: Annotated[list[str] | None, typer.Option("--kernel", "-k", help="Only these; * matches.")] = None,
    run: running.Run = False,
    module: running.Module = None,
    memory: Annotated[int, typer.Option(min=1, metavar="MIB", help="With --run, for one launch's arrays.")] = 2048,
    budget: Annotated[
        float, typer.Option(min=0.001, metavar="SECONDS", help="For the program's run, and for one kernel's rounds.")
    ] = 120,
    rounds: Annotated[int, typer.Option(min=3, help="How often the two sides take turns.")] = 15,
    json: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every time as JSON.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the ratios as SVG.")] = None,
    build_option: Annotated[list[str] | None, typer.Option(help="One more option for the port's compiler.")] = None,
    specialize: Annotated[
        bool, typer.Option("--specialize", help="Also time each port with its launch built in.")
    ] = False,
    differing: Annotated[bool, typer.Option("--differing", help="Also time ports whose results differ.")] = False,
    exclude: common.Exclude = None,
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
    rules: common.Rules = None,
    compile_commands: common.CompileCommands = None,
) -> None:
    """Time each kernel against its port on the same GPU, once their results agree. This runs the kernels' code."""
    from transpile.bench import results
    from transpile.bench.isolation import IsolatedTimer
    from transpile.bench.timing import Job, common_devices

    require_replaceable(json, '"device"', '"geometric_mean"')
    require_replaceable(plot, "<svg ", "Time of the port")
    flags = common.given(context)
    sources, program = running.split(context, paths, run, module)
    program = program and replace(program, for_timing=True)
    files = find_sources(sources, flags, exclude or (), None, compile_commands) if sources else []
    targets = common.choose_targets(to, Settings(), ("opencl",))
    devices = {target: common_devices(target) for target in targets}
    device = " and ".join(port.description for _, port in devices.values())
    timings: list[Timing] = []
    timer, how = IsolatedTimer(), (rounds, tuple(kernel or ()), tuple(build_option or ()))
    with running.subjects(files, program, flags, compile_commands, None, budget, memory << 20) as subjects:
        say(paint(f"{'kernel':40} {'original':>11} {'port':>11}  ratio  quartiles    on {device}", bold=True))
        for file, captures, is_extra in subjects:
            file.require_usable_flags()
            for target in file.targets(targets) if captures or not program else ():
                first, second = (each.name for each in devices[target])
                job = Job(file.path, file.options, target, first, second, *how, captures, is_extra, budget)
                for timing in timer.time_file(replace(job, specialize=specialize, differing=differing)):
                    timings.append(timing)
                    say(_row(timing))
                    print_diagnostics(timing.problems)
    if not timings:
        refuse("E0007", NOWHERE, "no kernel was found to time")
    if mean := results.geometric_mean(timings):
        timed = sum(not timing.problems for timing in timings)
        say(paint(f"geometric mean of {counted(timed, 'ratio')}: {mean:.3f}", bold=True))
    if ratios := [ratio for timing in timings if (ratio := timing.specialized_ratio)]:
        say(paint(f"with each launch built in: {statistics.geometric_mean(ratios):.3f}", bold=True))
    if json:
        write_file(json, results.as_json(timings, device).encode())
    if plot:
        write_file(plot, results.as_svg(timings, device).encode())
    raise typer.Exit(int(any(timing.problems for timing in timings)))


def _row(timing: "Timing") -> str:
    name = f"{printable(timing.kernel):40}"
    if timing.problems:
        return f"{name} not timed"
    original, port = (f"{1e6 * statistics.median(times):8.1f} us" for times in (timing.original, timing.port))
    low, high = timing.spread
    bar = ("#" * min(round(_BAR * timing.ratio), 3 * _BAR)).ljust(_BAR)
    notes = "  (a small guessed launch)" if timing.origin == "guessed" else ""
    notes += f"  (results differ: {printable(timing.difference)})" if timing.difference else ""
    hot = f"  {timing.specialized_ratio:5.3f} specialized" if timing.specialized else ""
    return f"{name} {original} {port}  {timing.ratio:5.3f}  {low:.3f}-{high:.3f}  {bar[:_BAR]}|{bar[_BAR:]}{hot}{notes}"
