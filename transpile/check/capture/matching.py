"""Which kernel of which source each captured launch belongs to."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from pathlib import Path

from transpile.check.capture import snapshot
from transpile.check.capture.snapshot import Snapshot
from transpile.check.checking import FileCheck
from transpile.check.results import CheckSettings
from transpile.core import device_library
from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.paths import absolute
from transpile.core.program import base_name, unspaced
from transpile.core.storage import data_folder, read_bytes
from transpile.launches.capture import Capture
from transpile.options import Options
from transpile.pipeline import porting
from transpile.project.launch_instances import with_instances

_LIBRARY = "transpile::"
"""Starts the names of the kernels behind Thrust's and CUB's host calls."""


def file_of(capture: Capture) -> Path:
    return absolute(live.home if (live := _snapshot(capture.source)) else capture.source)


def checks_of(
    path: Path,
    options: Options,
    settings: CheckSettings,
    captures: Sequence[Capture],
    *,
    read: bool = True,
) -> Iterator[FileCheck]:
    """The check of a file's text if it is to be `read`, and others for the kernels that only the program knew."""
    unmatched: dict[str, list[Capture]] = {}
    check = _reading(path, options, settings, captures) if read else None
    for capture in captures:
        if check and (name := _kernel_of(capture, check)):
            live = _snapshot(capture.source)
            check.captures.setdefault(name, []).append(capture)
            check.instances |= {name: live.instance} if live and live.instance else {}
        else:
            unmatched.setdefault(capture.source, []).append(capture)
    others = [_as_the_program_knew(path, options, settings, own) for own in unmatched.values()]
    if check:
        known = [each for other in others for each in other.all_kernels.items()]
        known += (each for source in unmatched if (live := _snapshot(source)) for each in live.functions.items())
        for (name, span), refusal in product(known, check.source.refusals):
            if base_name(refusal.kernel) == base_name(name) or _line_of(refusal.span) == _line_of(span):
                check.all_kernels.pop(refusal.kernel, None)
        yield check
    counts = Counter(check.all_kernels.keys() if check else ())
    for other in others:  # One factory may have made several kernels of one name.
        counts.update(other.all_kernels.keys())
        other.labels = {name: f"{name} #{counts[name]}" for name in other.all_kernels if counts[name] > 1}
        yield other


def _line_of(span: Span) -> tuple[Path, int]:
    return absolute(span.file), span.line


def _as_the_program_knew(path: Path, options: Options, settings: CheckSettings, captures: list[Capture]) -> FileCheck:
    """A Python kernel with the values of its globals, or C++ with the host's lambdas and the other files' code."""
    if live := _snapshot(captures[0].source):
        check = FileCheck(live.path, live.options, settings, source=live)
        check.captures[live.kernels[0].name] = captures
        return check
    text = (read_bytes(path) if path.is_file() else b"") + captures[0].addition
    if any(capture.kernel.startswith(_LIBRARY) for capture in captures):
        options = replace(options, includes=(device_library.PROGRAMS, *options.includes))
    check = FileCheck(path, options, settings, source=porting.read(path, options, text))
    for capture in captures:
        if name := _kernel_of(capture, check):
            check.captures.setdefault(name, []).append(capture)
        else:
            message = f"the program launches `{capture.kernel}`, which its source does not define"
            check.problems.append(Diagnostic("E0949", Span(str(path)), message, "build the program again"))
    launched = {name: span for name, span in check.all_kernels.items() if name in check.captures}
    check.all_kernels = {
        name: span for name, span in launched.items() if not name.startswith(_LIBRARY) or _has_users_code(check, name)
    }
    check.source = check.source.only([kernel for kernel in check.source.kernels if kernel.name in launched])
    return check


def _has_users_code(check: FileCheck, kernel: str) -> bool:
    """One of Thrust's or CUB's that calls no functor of the user's has no original but our own code."""
    own = set(map(absolute, (check.path, *check.source.dependencies)))
    files = (absolute(each.span.file) for each in check.original(kernel).functions)
    return any(file in own and not file.is_relative_to(data_folder("templates")) for file in files)


def _reading(path: Path, options: Options, settings: CheckSettings, captures: Sequence[Capture]) -> FileCheck:
    """The file, with those instances of its templates and untyped kernels that the program launched and it can name."""

    def instances(some: Iterable[Capture]) -> list[str]:
        names = (live.instance if (live := _snapshot(capture.source)) else capture.kernel for capture in some)
        return [name for name in dict.fromkeys(names) if name != base_name(name)]

    plain = FileCheck(path, options, settings)
    own = set(map(base_name, plain.all_kernels))
    unknown = [capture for capture in captures if base_name(capture.kernel) in own and not _kernel_of(capture, plain)]
    while instances(unknown):
        check = FileCheck(path, with_instances(options, instances(unknown)), settings)
        if (nameable := [capture for capture in unknown if _kernel_of(capture, check)]) == unknown:
            return check
        unknown = nameable
    return plain


def _kernel_of(capture: Capture, check: FileCheck) -> str | None:
    if not (live := _snapshot(capture.source)):
        return next((k.name for k in check.source.kernels if unspaced(k.name) == unspaced(capture.kernel)), None)
    wanted = live.kernels[0]
    for kernel in check.source.kernels:
        types = ([replace(p.type, const=False) for p in each.parameters] for each in (kernel, wanted))
        if base_name(kernel.name) == base_name(wanted.name) and next(types) == next(types):
            return kernel.name
    return None


@lru_cache(maxsize=64)
def _snapshot(source: str) -> Snapshot | None:
    """It is in the check's own temporary folder, and was written by a program that the user asked to run."""
    found: Snapshot | None = pickle.loads(Path(source).read_bytes()) if source.endswith(snapshot.SUFFIX) else None
    return found
