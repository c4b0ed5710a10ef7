"""`transpile run`. Its words are nvcc's, so it reads them itself, which also spares a warm run the import of Typer."""

from pathlib import Path

from transpile.cli.compiler_commands import print_diagnostics
from transpile.core.diagnostics import NOWHERE, reject
from transpile.programs.arguments import Arguments, split_arguments


def run(words: list[str]) -> None:
    """Port, build and run a CUDA program, or run a Python script whose kernels are Numba's or CuPy's.

    transpile run FILE... --to TARGET [NVCC FLAGS] [-- ARGUMENTS]
    transpile run script.py --to TARGET [-- ARGUMENTS]
    transpile run --to TARGET -m MODULE [ARGUMENTS]

      --to TARGET     opencl, hip or metal; by default TRANSPILE_TARGET.
      --device NAME   One that `transpile doctor` lists; by default the best.
      --learn FOLDER  Save the types and values of the Python kernels that run, beside their source files under FOLDER.

    The options of `transpile port` that shape a port, such as --fp64 and --rules, apply too.
    """
    arguments = split_arguments(words)
    if "--toolkit" in arguments.settings:
        reject("E0002", NOWHERE, "`--toolkit` is for `transpile build`")
    if arguments.module or any(word.endswith(".py") and not word.startswith("-") for word in arguments.compiler):
        _run_python(arguments)
    from transpile.programs import running

    running.run(arguments, print_diagnostics)


def _run_python(arguments: Arguments) -> None:
    from transpile.core.nvcc_flags import parse_nvcc_command
    from transpile.core.nvcc_options import port_options
    from transpile.core.storage import read_bytes
    from transpile.core.user_options import make_options
    from transpile.live import hook
    from transpile.live.settings import Settings

    command = parse_nvcc_command(arguments.compiler)
    if extra := [*command.unsupported, *command.host_flags, *command.inputs[0 if arguments.module else 1 :]]:
        reject("E0002", NOWHERE, f"`{extra[0]}` is not an option of `run`", "put the script's own arguments after `--`")
    for script in command.inputs:
        read_bytes(script)
    options = make_options(**arguments.given | port_options(command))
    learn = str(Path(folder).resolve()) if (folder := arguments.settings.get("--learn")) else None
    first = ["-m", arguments.module] if arguments.module else [str(command.inputs[0])]
    hook.run(
        [*first, *arguments.program], Settings(arguments.target, arguments.settings.get("--device"), options, learn)
    )
