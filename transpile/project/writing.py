"""Puts outputs on disk without losing anyone's work."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from transpile.core.diagnostics import Diagnostic, InputError, Span
from transpile.core.frozen import frozen
from transpile.core.paths import real, same_file, shortened
from transpile.core.storage import read_bytes, remove_file, write_file
from transpile.project.discovery import SOURCE_SUFFIXES
from transpile.project.job import Job, companions
from transpile.project.outcome import FileOutcome, Output
from transpile.project.ported_headers import ported_headers, sharing_headers, users_of
from transpile.project.stamp import plain, read_stamp, stamp_at
from transpile.project.support_headers import support_headers


@frozen
class Change:
    output: Output
    state: Literal["new", "changed", "unchanged", "removed", "blocked"]
    old: bytes = b""
    problem: Diagnostic | None = None
    """Why a blocked output is not written."""

    @property
    def is_on_disk(self) -> bool:
        """Whether a file is there once the change is applied: ours, or the user's own that was left alone."""
        return bool(self.old) if self.state == "blocked" else self.state != "removed"

    def diff(self) -> str:
        import difflib

        old, new = (plain(data).decode(errors="replace").splitlines() for data in (self.old, self.output.data))
        name = self.output.path.as_posix()
        before, after = (name if data else "/dev/null" for data in (self.old, self.output.data))
        return "\n".join(difflib.unified_diff(old, new, before, after, lineterm=""))


def plan_changes(jobs: Sequence[Job], outcomes: Sequence[FileOutcome], *, force: bool) -> Iterator[Change]:
    sources = {real(path) for outcome in outcomes for path in (outcome.file.path, *outcome.dependencies)}
    outcomes = sharing_headers(outcomes)
    claims: dict[Path, list[tuple[tuple[Output, ...], Path]]] = defaultdict(list)
    for outcome in outcomes:
        for outputs in (target.outputs for target in outcome.targets if target.outputs):
            claims[real(outputs[0].path)].append((outputs, outcome.file.path))
    taken = set(sources)
    changes: list[Change] = []
    for place, ((outputs, source), *others) in claims.items():
        taken.update(real(output.path) for output in outputs)
        if others:
            names = " and ".join(str(each) for _, each in claims[place])
            message = f"{names} would both be ported to this file"
            changes.append(_blocked(outputs[0], "E0005", message, "rename or exclude one"))
        elif not force and (other := _other_source(place, source)):
            message = f"this file is left as it is, because it is the port of {shortened(other)}"
            hint = "replace it with --force, or choose another place with -o"
            changes.append(_blocked(outputs[0], "E0004", message, hint))
        else:
            changes += changes_for(outputs, sources, force=force)
    yield from changes
    written = {change.output.path for change in changes if change.state != "blocked"}
    for header in (*support_headers(outcomes, written), *ported_headers(outcomes, written)):
        taken.add(real(header.path))
        if header.data:
            yield from changes_for([header], sources, force=force)
        elif (stamp := stamp_at(header.path)) and not stamp.edited:
            yield Change(header, "removed", read_bytes(header.path))
    ports = {job.file.path: job.paths.values() for job in jobs}
    for outcome in (each for each in outcomes if not each.left_out):  # `--kernel` says nothing of those.
        for port in ports[outcome.file.path]:
            if any(change.state == "blocked" and change.output.path == port for change in changes):
                continue  # It may still include what an earlier run wrote.
            paths = (port, *companions(port), *sorted(port.parent.glob(f"{glob.escape(port.name)}.*.h")))
            yield from _leftovers(outcome, [path for path in paths if real(path) not in taken and not users_of(path)])


def apply(change: Change) -> Change:
    """Write or remove one output, if it needs that. The result says so if it failed."""
    try:
        if change.state in ("new", "changed"):
            write_file(change.output.path, change.output.data)
        elif change.state == "removed":
            remove_file(change.output.path)
    except InputError as error:
        return replace(change, state="blocked", problem=error.diagnostics[0])
    return change


def changes_for(outputs: Sequence[Output], sources: set[Path], *, force: bool) -> Iterator[Change]:
    """Where a port is left as it is, so are the manifest and launchers that describe it."""
    for output in outputs:
        if real(output.path) in sources:
            change = _blocked(output, "E0004", "this output is also a source", "choose another place with -o")
        else:
            change = _compare(output, force=force)
        yield change
        if change.state == "blocked" and output is outputs[0]:
            return


def _other_source(port: Path, source: Path) -> Path | None:
    """The file that a port on disk was made from, if that is another one and still exists."""
    if (stamp := stamp_at(port)) is None:
        return None
    if stamp.origin:
        candidates = [port.parent / stamp.origin]
    else:
        heading = read_bytes(port)[:2000]
        beside = (port.with_suffix(suffix) for suffix in (*SOURCE_SUFFIXES, ""))
        candidates = [path for path in beside if b"Ported from " + os.fsencode(path.name) + b" " in heading]
    return next((real(path) for path in candidates if path.is_file() and not same_file(path, source)), None)


def _leftovers(outcome: FileOutcome, paths: Sequence[Path]) -> Iterator[Change]:
    """What an earlier run wrote and this one has nothing for. It goes only if it is surely this source's, and stale."""
    stamps = {path: stamp for path in paths if (stamp := stamp_at(path))}
    old = {path: read_bytes(path) for path in stamps}
    if any(_other_source(path, outcome.file.path) for path in stamps):
        return
    is_its_own = any(os.fsencode(outcome.file.path.name) in data for data in old.values())
    is_stale = outcome.made_from and all(s.source != outcome.made_from and not s.edited for s in stamps.values())
    if is_its_own and is_stale:
        yield from (Change(Output(path, b""), "removed", data) for path, data in old.items())
    elif stamps:
        first = next(iter(stamps))
        message = f"this is left from an earlier run: nothing in {shortened(outcome.file.path)} was ported to it now"
        yield _blocked(Output(first, old[first]), "W0009", message, "delete it, unless you still want it", old[first])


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
