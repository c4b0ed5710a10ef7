"""`transpile build`, which `transpile-nvcc` is another name for."""

from pathlib import Path

from transpile import __version__
from transpile.cli.compiler_commands import print_diagnostics
from transpile.core.diagnostics import NOWHERE, reject
from transpile.programs import nvcc
from transpile.programs.arguments import split_arguments


def build(words: list[str]) -> None:
    """Compile and link CUDA sources as nvcc does, for another kind of device.

    transpile build FILE... --to TARGET [NVCC FLAGS] [-o OUTPUT]
    TRANSPILE_TARGET=TARGET make CC=transpile-nvcc

      --to TARGET       opencl, hip or metal; by default TRANSPILE_TARGET.
      --toolkit FOLDER  Only write a folder that can take the place of /usr/local/cuda in a build.

    The options of `transpile port` that shape a port, such as --fp64 and --rules, apply too.
    """
    arguments = split_arguments(words)
    if arguments.program or arguments.module or arguments.settings.keys() - {"--to", "--toolkit"}:
        hint = "a built program takes its device from TRANSPILE_DEVICE"
        reject("E0002", NOWHERE, "`--`, `-m`, `--device` and `--learn` are for `transpile run`", hint)
    if not (folder := arguments.settings.get("--toolkit")):
        nvcc.run_command(arguments, print_diagnostics, __version__)
    elif arguments.compiler:
        reject("E0002", NOWHERE, f"`--toolkit` builds nothing, so it takes no `{arguments.compiler[0]}`")
    else:
        from transpile.programs.toolkit import write_toolkit

        write_toolkit(Path(folder), arguments)
