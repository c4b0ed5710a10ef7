"""Remembers each file's outcome, so that a second run redoes only what a change affects."""

import contextlib
import os
import pickle
from functools import cached_property
from pathlib import Path

from transpile.core import cache
from transpile.core.paths import is_build_file, launch_path, learned_path, project_files
from transpile.project.job import Job
from transpile.project.outcome import FileOutcome

_CODE_SUFFIXES = (".cu", ".cuh", ".h", ".hh", ".hpp", ".hxx", ".inl", ".inc", ".c", ".cc", ".cpp", ".cxx", ".py")


class OutcomeCache:
    """One run's view of the cache. It reads each file and lists each project once."""

    def __init__(self) -> None:
        self._contents: dict[Path, str] = {}
        self._projects: dict[Path, _Project] = {}

    def recall(self, job: Job) -> FileOutcome | None:
        if job.text is None and (stored := cache.get(_key(job))):
            state, outcome = pickle.loads(stored)
            if isinstance(outcome, FileOutcome) and state == self._state(job, outcome):
                return outcome
        return None

    def keep(self, job: Job, outcome: FileOutcome, started_ns: int) -> None:
        """`started_ns` is when the run began: a file saved since then may not be the one that was read."""
        with contextlib.suppress(OSError):
            settled = all(path.stat().st_mtime_ns < started_ns for path in _inputs(job, outcome))
            settled = settled and not any(map(os.path.lexists, outcome.sought))
            if settled and job.text is None and not outcome.failure:
                cache.put(_key(job), pickle.dumps((self._state(job, outcome), outcome)))

    def _state(self, job: Job, outcome: FileOutcome) -> str:
        """A digest of everything outside the job that its outcome depends on."""
        options = job.file.options
        parts = [f"{self._content(path)} {job.hip_ports.get(path)}" for path in _inputs(job, outcome)]
        headers = sorted({path.name for path in (*outcome.dependencies[1:], *outcome.sought)})
        parts += [str(path) for path in outcome.sought if os.path.lexists(path)]
        if options.root and (headers or _may_depend_on_any_file(outcome)):
            project = self._projects.setdefault(options.root, _Project(options.root))
            parts += [repr(project.by_name.get(name)) for name in headers]
            parts.append(project.stamp if _may_depend_on_any_file(outcome) else "")
        return cache.digest(*parts)

    def _content(self, path: Path) -> str:
        if path not in self._contents:
            try:
                self._contents[path] = cache.digest(path.read_bytes())
            except OSError:
                self._contents[path] = ""
        return self._contents[path]


class _Project:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder, name in project_files(self.root):
            if is_build_file(name) or (name.endswith(_CODE_SUFFIXES) and not name.endswith((".cl.h", ".metal.h"))):
                found.setdefault(name, []).append(folder)
        return found

    @cached_property
    def stamp(self) -> str:
        stamps = []
        for name, folders in sorted(self.by_name.items()):
            for folder in folders:
                with contextlib.suppress(OSError):
                    status = Path(folder, name).stat()
                    stamps.append(f"{folder} {name} {status.st_size} {status.st_mtime_ns}")
        return cache.digest(*stamps)


def _key(job: Job) -> str:
    return cache.digest("outcome", cache.tool_stamp(), str(Path.cwd()), repr(job))


def _inputs(job: Job, outcome: FileOutcome) -> tuple[Path, ...]:
    beside = launch_path(job.file.path), learned_path(job.file.path)
    return *outcome.dependencies, *job.file.options.rules, *(path for path in beside if path.exists())


def _may_depend_on_any_file(outcome: FileOutcome) -> bool:
    """Any file may come to launch a template, or supply a header, function or `-D` that a kernel needs."""
    kernels = [kernel for target in outcome.targets for kernel in target.kernels]
    notes = [note for target in outcome.targets for note in target.notes]
    codes = [d.code for d in (*notes, *(d for kernel in kernels for d in kernel.refused_by))]
    return any("<" in kernel.name for kernel in kernels) or any(code[1:3] == "01" for code in codes)
