"""The options that several commands share."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from transpile.core.diagnostics import NOWHERE, reject
from transpile.core.target import SUFFIXES
from transpile.core.user_options import parse_targets
from transpile.options import Options, TargetName
from transpile.project.settings import OptionValues, Settings


def _port_option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, rich_help_panel="What shapes a port")


def _complete_targets(incomplete: str) -> list[str]:
    earlier = incomplete[: incomplete.rfind(",") + 1]
    return [earlier + target for target in SUFFIXES]


Paths = Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="Files (.cu, .cuh, .py) and folders.")]
To = Annotated[
    list[str] | None,
    typer.Option(
        "--to",
        "-t",
        metavar="TARGETS",
        help="opencl, hip, metal, or for Python also cuda; join with commas.",
        autocompletion=_complete_targets,
    ),
]
Exclude = Annotated[
    list[str] | None, typer.Option("--exclude", metavar="PATTERN", help="Skip files, as a .gitignore line would.")
]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Cores to use; by default all.")]
Includes = Annotated[list[Path] | None, _port_option("-I", "--include", metavar="DIR", help="Look for headers here.")]
Defines = Annotated[list[str] | None, _port_option("-D", "--define", metavar="NAME[=VALUE]", help="Define a macro.")]
Undefines = Annotated[list[str] | None, _port_option("-U", "--undefine", metavar="NAME", help="A macro has no value.")]
Instantiate = Annotated[
    list[str] | None,
    _port_option("--instantiate", metavar="KERNEL", help="An instance: 'reduce<float, 128>' or 'saxpy(float32[:])'."),
]
Arch = Annotated[str | None, _port_option("--arch", metavar="sm_NN", help="Sets __CUDA_ARCH__; sm_80 by default.")]
Fp64Mode = Annotated[
    str | None, _port_option("--fp64", metavar="MODE", help="Doubles: exact (the default), pair or float.")
]
SoftwareFp64 = Annotated[bool, _port_option("--software-fp64", help="Exact doubles for OpenCL devices that have none.")]
SoftwareDivide = Annotated[
    bool, _port_option("--software-divide", help="Exact / and sqrt for OpenCL devices that only approximate them.")
]
FastMath = Annotated[
    bool, _port_option("--fast-math", help="Trade accuracy for speed, as nvcc's --use_fast_math does.")
]
Overlap = Annotated[bool, _port_option("--overlap", help="Let any kernel be given one array for two parameters.")]
AllowLocks = Annotated[
    bool, _port_option("--allow-locks", help="Port spin locks, and atomics that need one. The port may hang.")
]
KeepDenormals = Annotated[
    bool, _port_option("--keep-denormals", help="Keep subnormal floats on Apple's GPUs too, at a cost in speed.")
]
FlushDenormals = Annotated[
    bool, _port_option("--flush-denormals", help="Take subnormal floats for zero, as nvcc's -ftz=true does.")
]
StatusBuffer = Annotated[
    bool, _port_option("--status-buffer", help="Report printf, assert and __trap to the host in one more buffer.")
]
Rules = Annotated[list[Path] | None, _port_option("--rules", metavar="FILE", help="Rules for your own built-ins.")]
CompileCommands = Annotated[
    Path | None,
    _port_option("--compile-commands", metavar="FILE", help="Take each file's flags from this build database."),
]


def given(context: typer.Context) -> OptionValues:
    """The options that the user typed. A command declares them under the names of `Options`' fields."""
    return {field.name: value for field in fields(Options) if (value := context.params.get(field.name))}


def choose_targets(
    to: list[str] | None, settings: Settings, default: tuple[TargetName, ...] = ()
) -> tuple[TargetName, ...]:
    targets = parse_targets(*to or ()) or settings.to or default
    if not targets:
        reject("E0002", NOWHERE, "no target was named", "add --to opencl, --to hip or --to metal")
    return targets
