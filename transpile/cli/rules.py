"""`transpile rules`."""

import textwrap
from typing import Annotated

import typer

from transpile.cli import common
from transpile.cli.terminal import paint, printable, say
from transpile.core.target import USUAL_TARGETS


def rules(
    name: Annotated[str | None, typer.Argument(help="A CUDA built-in. With none, all are listed.")] = None,
    to: common.To = None,
    rules: common.Rules = None,
) -> None:
    """Show what a built-in becomes on each target."""
    from pathlib import Path

    from transpile.project.settings import Settings, find_settings
    from transpile.rulebook.builtin_facts import Builtins

    builtins = Builtins((*find_settings(Path.cwd()).options.get("rules", ()), *(rules or ())))
    if name is None:
        for group, names in builtins.groups().items():
            say(f"{paint(group, bold=True)}\n{textwrap.fill(' '.join(names), 100)}\n")
        return
    for overload in builtins.overloads(name):
        say(paint(printable(overload.prototype), bold=True))
        for target in common.choose_targets(to, Settings(), USUAL_TARGETS):
            found = overload.on[target]
            text = paint(f"refused: {found.text}", "red") if found.kind == "refused" else printable(found.text)
            say(f"  {target:7} {text}" + (f"  ({printable(found.remark)})" if found.remark else ""))
