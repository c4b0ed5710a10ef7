"""Renders the support code that a port uses, from `templates/support/`.

A piece is named `file` or `file:first:second`. Its template is `file.cl.j2`, `file.metal.j2` and so on by the target's
suffix, or `file.j2` for every target. It sees `args` and `target`, and `{{ require("other") }}` puts another piece
before it.

Loading Jinja takes longer than porting a small file does, so what it renders is kept in the cache.
"""

from collections.abc import Iterable
from functools import cache as memoized
from typing import TYPE_CHECKING

from transpile.core import cache
from transpile.core.storage import data_folder
from transpile.core.target import SUFFIXES
from transpile.options import TargetName

if TYPE_CHECKING:
    import jinja2


def render(names: Iterable[str], target: TargetName) -> str:
    """Each piece once, after those that it requires, with a blank line between them."""
    started: set[str] = set()
    pieces: list[str] = []

    def require(name: str) -> None:
        if name not in started:
            started.add(name)
            text, required = _piece(name, target)
            for other in required:
                require(other)
            pieces.append(text)

    for name in names:
        require(name)
    return "\n".join(f"{piece}\n" for piece in pieces if piece)


@memoized
def skeleton(name: str, **facts: bool | tuple[str, ...]) -> str:
    """What a port needs before any of its code, from `templates/skeletons/`."""
    key = cache.digest("skeleton", cache.tool_stamp("templates/skeletons"), name, repr(facts))
    return cache.cached_object(key, lambda: environment("skeletons").get_template(name).render(facts).strip())


def exists(name: str, target: TargetName) -> bool:
    return not set(_file_names(name.partition(":")[0], target)).isdisjoint(environment("support").list_templates())


@memoized
def environment(folder: str) -> "jinja2.Environment":
    """For the source code templates in one folder of `templates/`."""
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_folder("templates") / folder),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


@memoized
def _piece(name: str, target: TargetName) -> tuple[str, list[str]]:
    """Its text, and the pieces that it requires."""

    def make() -> tuple[str, list[str]]:
        required: list[str] = []

        def require(other: str) -> str:
            required.append(other)
            return ""

        file, *args = name.split(":")
        template = environment("support").select_template(_file_names(file, target))
        return template.render(args=args, target=target, require=require).strip(), required

    return cache.cached_object(cache.digest("support", cache.tool_stamp("templates/support"), name, target), make)


def _file_names(file: str, target: TargetName) -> list[str]:
    return [f"{file}{SUFFIXES[target]}.j2", f"{file}.j2"]
