"""`transpile explain`."""

import textwrap
from typing import Annotated

import typer

from transpile.cli.terminal import paint, say
from transpile.core.catalogue import explanation, explanations


def explain(
    code: Annotated[str | None, typer.Argument(help="Such as E0501. With none, all are listed.")] = None,
) -> None:
    """Say what causes a diagnostic, and a way round it."""
    if code is None:
        for each in explanations().values():
            say(f"{paint(each.code, bold=True)} {each.title}")
        return
    found = explanation(code)
    say(paint(f"{found.code}: {found.title}", bold=True))
    for text in (found.cause, f"What to do: {found.remedy}"):
        say("\n" + "\n".join(textwrap.fill(line, 100) for line in text.split("\n")))
