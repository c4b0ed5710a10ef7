"""The commonest command line, which is run without Typer: loading that takes a twentieth of a small port's time."""

import atexit
import os
import sys
from pathlib import Path
from typing import Any

_VALUED = {"--to": "to", "-t": "to", "-o": "output", "--output": "output", "-I": "includes", "-D": "defines"}


def parse(words: list[str]) -> dict[str, Any] | None:
    """The arguments of `run_port`. None for all but sources, `--to`, `-o`, `-I`, `-D` and `--force`, rightly given."""
    rest = iter(words[words[:1] == ["port"] :])
    given: dict[str, list[str]] = {}
    for word in rest:
        if word in _VALUED:
            name, value = _VALUED[word], next(rest, "")
        elif word[:2] in ("-I", "-D"):
            name, value = _VALUED[word[:2]], word[2:]
        else:
            name, value = ("force", "yes") if word == "--force" else ("paths", word)
        if not value or value.startswith("-"):
            return None
        given.setdefault(name, []).append(value)
    if "paths" not in given or (words[0] != "port" and words[0].isalpha()):  # It may be a command, or be meant as one.
        return None
    flags = {"includes": [*map(Path, given.get("includes", ()))], "defines": given.get("defines")}
    return {
        "paths": [*map(Path, given["paths"])],
        "flags": {name: value for name, value in flags.items() if value},
        "to": given.get("to"),
        "output": Path(given["output"][-1]) if "output" in given else None,
        "force": "force" in given,
    }


def run_plain_port(words: list[str]) -> None:
    """Ends the process if the words are a plain port."""
    if os.name == "nt" or not (arguments := parse(words)):  # On Windows it is Typer that expands `*.cu`.
        return
    status = None

    @atexit.register  # The first to be registered runs last.
    def leave() -> None:
        """Taking apart the modules and libclang would add another twentieth. All that was printed is flushed."""
        if status is not None:
            os._exit(status)

    from transpile.cli.port_run import run_port

    try:
        status = run_port(**arguments)
    except BrokenPipeError:
        status = 1
    sys.exit(status)
