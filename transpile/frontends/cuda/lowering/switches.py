"""Finds the macros whose `#if`s chose the code of a port, so that it can say which choices it no longer offers."""

import re
from collections.abc import Collection

from transpile.frontends.cuda.clang.text import Directive
from transpile.frontends.cuda.clang.unit import Extent, Unit

_DEFINED = re.compile(r"#\s*define\s+(\w+)|typedef[^;]*?(\w+)\s*;|using\s+(\w+)\s*=")
_BEFORE_TESTED = ("", "(", "!", "defined", "&&", "||")
"""After anything else, a name is what another is compared with."""
_OF_THE_PLATFORM = re.compile(r"_[A-Z_].*|defined|WIN\d+|.*_(H|HPP|CUH|VERSION)_*")


def resolved_switches(unit: Unit, bodies: Collection[Extent]) -> list[str]:
    """Those that left out code in one of these functions, or another definition of a name that one uses."""
    own = [body for body in bodies if not body.file.ours]
    words = (
        {word for file, start, end in own for word in re.findall(r"\w+", file.text(start, end))} if unit.skipped else ()
    )
    found: set[str] = set()
    defaults: set[str] = set()  # As of `#ifndef M_PI`, which chooses nothing.
    for file, start, end in unit.skipped:
        is_inside = any(body.file is file and body.start < start < body.end for body in own)
        defined = set(map("".join, _DEFINED.findall(file.text(start, end))))
        defaults |= defined
        if is_inside or not defined.isdisjoint(words):
            for test in _tests(file.directives, start):
                pairs = zip(("", *(token.text for token in test.operands)), test.operands, strict=False)
                found.update(token.text for before, token in pairs if token.kind == "name" and before in _BEFORE_TESTED)
    given = {define.partition("=")[0] for define in unit.options.defines} | defaults
    return sorted(name for name in found - given if not _OF_THE_PLATFORM.fullmatch(name))


def _tests(directives: list[Directive], start: int) -> list[Directive]:
    """The `#if` and `#elif`s that led to the branch which starts there."""
    open_: list[list[Directive]] = []
    for directive in directives:
        if directive.start > start:
            break
        if directive.name.startswith("if"):
            open_.append([directive])
        elif open_ and directive.name.startswith("el"):
            open_[-1].append(directive)
        elif open_ and directive.name == "endif":
            open_.pop()
    return open_[-1] if open_ else []
