"""Puts outputs on disk without losing anyone's work."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os.path import realpath
from pathlib import Path
from typing import Literal

from transpile.diagnostics import Diagnostic, InputError, Span
from transpile.project.outcome import FileOutcome, Output
from transpile.project.stamp import plain, read_stamp
from transpile.storage import write_file


@dataclass(frozen=True, slots=True)
class Change:
    output: Output
    state: Literal["new", "changed", "unchanged", "blocked"]
    old: bytes = b""
    problem: Diagnostic | None = None
    """Why a blocked output is not written."""

    def diff(self) -> str:
        old, new = (plain(data).decode(errors="replace").splitlines() for data in (self.old, self.output.data))
        name = self.output.path.as_posix()
        return "\n".join(difflib.unified_diff(old, new, name if self.old else "/dev/null", name, lineterm=""))


def plan_changes(outcomes: Sequence[FileOutcome], *, force: bool) -> Iterator[Change]:
    sources = {realpath(path) for outcome in outcomes for path in (outcome.file.path, *outcome.dependencies)}
    claims: dict[str, list[tuple[Output, Path]]] = defaultdict(list)
    for outcome in outcomes:
        for output in (output for target in outcome.targets for output in target.outputs):
            claims[realpath(output.path)].append((output, outcome.file.path))
    for place, ((output, _), *others) in claims.items():
        if others:
            names = " and ".join(str(source) for _, source in claims[place])
            yield _blocked(output, "E0005", f"{names} would both be ported to this file", "rename or exclude one")
        elif place in sources:
            yield _blocked(output, "E0004", "this output is also a source", "choose another place with -o")
        else:
            yield _compare(output, force=force)


def apply(change: Change) -> Change:
    """Write one output if it needs writing. The result says so if that failed."""
    if change.state in ("new", "changed"):
        try:
            write_file(change.output.path, change.output.data)
        except InputError as error:
            return replace(change, state="blocked", problem=error.diagnostics[0])
    return change


def _compare(output: Output, *, force: bool) -> Change:
    try:
        old = output.path.read_bytes()
    except FileNotFoundError:
        return Change(output, "new")
    except OSError as error:
        return _blocked(output, "E0006", f"cannot write this file: {error.strerror}", "choose another with -o")
    if plain(old) == plain(output.data):
        return Change(output, "unchanged", old)
    stamp = read_stamp(old)
    if force or not old or (stamp and not stamp.edited):
        return Change(output, "changed", old)
    why = "it was edited after transpile wrote it" if stamp else "transpile did not write it"
    hint = "see the difference with --diff, replace it with --force, or choose another place with -o"
    return _blocked(output, "E0004", f"this file is left as it is, because {why}", hint, old)


def _blocked(output: Output, code: str, message: str, hint: str, old: bytes = b"") -> Change:
    return Change(output, "blocked", old, Diagnostic(code, Span(str(output.path)), message, hint))
