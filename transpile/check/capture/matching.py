"""Which kernel of which source each captured launch belongs to."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from pathlib import Path

from transpile.check.capture import snapshot
from transpile.check.capture.snapshot import Snapshot
from transpile.check.checking import FileCheck
from transpile.check.results import CheckSettings
from transpile.core.paths import absolute
from transpile.core.program import base_name, unspaced
from transpile.launches.capture import Capture
from transpile.options import Options
from transpile.project.launch_instances import with_instances


def file_of(capture: Capture) -> Path:
    return absolute(live.path if (live := _snapshot(capture.source)) else capture.source)


def checks_of(
    path: Path,
    options: Options,
    settings: CheckSettings,
    captures: Sequence[Capture],
    *,
    read: bool = True,
) -> Iterator[FileCheck]:
    """The check of a file's text if it is to be `read`, and one for each kernel that only the running program knew."""
    unmatched: dict[str, list[Capture]] = {}
    check = _reading(path, options, settings, captures) if read else None
    for capture in captures:
        live = _snapshot(capture.source)
        if check and (name := _kernel_of(capture, check)):
            check.captures.setdefault(name, []).append(capture)
            check.instances |= {name: live.instance} if live and live.instance else {}
        elif live:
            unmatched.setdefault(capture.source, []).append(capture)
    sources = [live for source in unmatched if (live := _snapshot(source))]
    if check:
        for refusal, live in product(check.source.refusals, sources):
            if refusal.kernel == base_name(live.kernels[0].name) or refusal.span.line == live.kernels[0].span.line:
                check.all_kernels.pop(refusal.kernel, None)
        yield check
    for live, own in zip(sources, unmatched.values(), strict=True):
        check = FileCheck(live.path, live.options, settings, source=live)
        check.captures[live.kernels[0].name] = own
        yield check


def _reading(path: Path, options: Options, settings: CheckSettings, captures: Sequence[Capture]) -> FileCheck:
    """The file, with the instances of its own templates and untyped kernels that the program launched."""
    check = FileCheck(path, options, settings)
    own = set(map(base_name, check.all_kernels))
    unknown = (capture for capture in captures if base_name(capture.kernel) in own and not _kernel_of(capture, check))
    names = (live.instance if (live := _snapshot(capture.source)) else capture.kernel for capture in unknown)
    if instances := [name for name in names if name != base_name(name)]:
        return FileCheck(path, with_instances(options, instances), settings)
    return check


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
