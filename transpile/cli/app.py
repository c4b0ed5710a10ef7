"""The commands, and the rule that a first word which names none of them is a source to port."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from transpile import __version__
from transpile.cli.compiler_commands import COMPILER_COMMANDS, run_compiler_command
from transpile.core.diagnostics import NOWHERE, did_you_mean, reject

# Each is the function of that name in the module of that name, imported only when it is used.
COMMANDS = ["port", "run", "build", "check", "bench", "doctor", "selftest", "explain", "rules"]


class Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        function = getattr(import_module(f"transpile.cli.{cmd_name}"), cmd_name)
        single = typer.Typer(add_completion=False)
        if cmd_name in COMPILER_COMMANDS:  # Typer only prints their help.
            single.command(cmd_name, help=function.__doc__, options_metavar="...")(lambda: None)
        else:
            single.command(cmd_name)(function)
        return typer.main.get_command(single)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and run_compiler_command(args):
            raise typer.Exit
        own_flags = {"--help", *(flag for param in self.params for flag in param.opts)}
        if args and args[0] not in COMMANDS and args[0].partition("=")[0] not in own_flags:
            hint = did_you_mean(args[0], COMMANDS)
            if args[0].isalpha() and "mean" in hint and not Path(args[0]).exists():
                reject("E0002", NOWHERE, f"`{args[0]}` is not a command, file or folder", hint)
            args = ["port", *args]
        return super().parse_args(ctx, args)


app = typer.Typer(cls=Commands, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"transpile {__version__}")
        raise typer.Exit


@app.callback()
def transpile(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Port GPU kernels between vendors, and check each port by running it.

    `transpile kernel.cu --to metal` is short for `transpile port kernel.cu --to metal`.
    """
