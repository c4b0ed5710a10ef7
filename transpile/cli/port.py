"""`transpile port`, which is also what a source with no command before it means."""

from pathlib import Path
from typing import Annotated, Any

import typer

from transpile.cli import common
from transpile.cli.port_run import run_port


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
    status = run_port(
        paths,
        common.given(context),
        to=to,
        output=output,
        check=check,
        force=force,
        dry_run=dry_run,
        diff=diff,
        report=report,
        host=host,
        program=program,
        manifest=manifest,
        verbose=verbose,
        exclude=exclude,
        jobs=jobs,
        compile_commands=compile_commands,
    )
    raise typer.Exit(status)
