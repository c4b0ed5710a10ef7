"""Porting many files: plans a job for each, and runs those whose outcome is not already known."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from transpile.core.diagnostics import Span, reject
from transpile.core.forks import using_cores
from transpile.core.paths import absolute
from transpile.core.progress import listening
from transpile.core.reachability import closure
from transpile.core.target import SUFFIXES
from transpile.options import TargetName
from transpile.project.discovery import SourceFile, included_names
from transpile.project.job import Job, companions, crashed, run_job
from transpile.project.outcome import FileOutcome
from transpile.project.outcome_cache import OutcomeCache
from transpile.project.stamp import stamp_at
from transpile.project.workers import map_in_workers


def plan(
    files: Sequence[SourceFile], targets: Sequence[TargetName], output: Path | None, *, manifest: bool, host: bool
) -> list[Job]:
    if output and output.suffix in (SUFFIXES[t] for t in targets) and len(files) * len(targets) > 1:
        reject("E0002", Span(str(output)), "several ports cannot go to one file", "give -o a folder")
    if output and output.is_file() and output.suffix not in (SUFFIXES[t] for t in targets):
        hint = f"give -o a folder, or a file that ends in {SUFFIXES[targets[0]]}"
        reject("E0002", Span(str(output)), "this is a file, and its suffix is not the target's", hint)
    cuda = [file for file in files if file.path.suffix != ".py" and file.path.is_file()] if len(files) > 1 else []
    includes = {file.path.name: _included_by(file) for file in reversed(cuda)}
    includers = Counter(name for file in cuda for name in _included_by(file))
    roots = (names for name, names in includes.items() if name not in includers)
    users = includers | Counter(name for names in roots for name in closure(names, includes))
    included = [file for file in cuda if file.path.name in includers and "hip" in targets]
    hip_ports = {absolute(file.path): absolute(file.port_path("hip", output)) for file in included}
    namesakes = Counter(file.path.name for file in cuda)

    def job(file: SourceFile) -> Job:
        paths = {target: file.port_path(target, output) for target in file.targets(targets)}
        is_shared = users[file.path.name] > 1 and namesakes[file.path.name] == 1
        return Job(file, paths, manifest, host, hip_ports=hip_ports, is_shared=is_shared)

    return [job(file) for file in files if file.targets(targets)]


def keeping_companions(job: Job) -> Job:
    """The job, with the manifests and launchers on disk that it was not asked for."""
    pairs = (zip(companions(port), (job.manifest, job.host), strict=True) for port in job.paths.values())
    return replace(job, kept=tuple(path for pair in pairs for path, asked in pair if not asked and stamp_at(path)))


def run_jobs(
    jobs: Sequence[Job], workers: int | None, tell: Callable[[Path, str], None], *, afresh: bool = False
) -> Iterator[tuple[FileOutcome, bool]]:
    """Each outcome as it comes, and whether it was remembered from an earlier run, which `afresh` rules out.

    The workers `tell` how far they are with a file that takes long.
    """
    started, outcomes = time.time_ns(), OutcomeCache()
    fresh: dict[Path, Job] = {}
    for job in jobs:
        if not afresh and (outcome := outcomes.recall(job)):
            yield outcome, True
        else:
            fresh[job.file.path] = job
    cores = workers if len(fresh) == 1 else 1
    for outcome in map_in_workers(partial(_telling, tell, cores), list(fresh.values()), crashed, workers):
        outcomes.keep(fresh[outcome.file.path], outcome, started)
        yield outcome, False


def _telling(tell: Callable[[Path, str], None], cores: int | None, job: Job) -> FileOutcome:
    with listening(partial(tell, job.file.path)), using_cores(cores):
        return run_job(job)


def _included_by(file: SourceFile) -> set[str]:
    try:
        return included_names(file.path.read_bytes())
    except OSError:
        return set()  # Its own job says what is wrong.
