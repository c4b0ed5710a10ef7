"""Renders the support code that a port uses, from `templates/support/`.

A piece is named `file` or `file:first:second`. Its template is `file.cl.j2`, `file.metal.j2` and so on by the target's
suffix, or `file.j2` for every target. It sees `args`, `target` and `options`, and `{{ require("other") }}` puts another
piece before it.
"""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from transpile.options import SUFFIXES, Options, Target
from transpile.storage import data_folder

if TYPE_CHECKING:
    import jinja2


def render(names: Iterable[str], target: Target, options: Options) -> str:
    """Each piece once, after those that it requires, with a blank line between them."""
    started: set[str] = set()
    pieces: list[str] = []

    def require(name: str) -> str:
        if name not in started:
            started.add(name)
            file, *args = name.split(":")
            template = environment("support").select_template(_file_names(file, target))
            pieces.append(template.render(args=args, target=target, options=options, require=require).strip())
        return ""

    for name in names:
        require(name)
    return "\n".join(f"{piece}\n" for piece in pieces if piece)


def exists(name: str, target: Target) -> bool:
    return not set(_file_names(name.partition(":")[0], target)).isdisjoint(environment("support").list_templates())


@cache
def environment(folder: str) -> "jinja2.Environment":
    """For the source code templates in one folder of `templates/`."""
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_folder("templates") / folder),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _file_names(file: str, target: Target) -> list[str]:
    return [f"{file}{SUFFIXES[target]}.j2", f"{file}.j2"]
