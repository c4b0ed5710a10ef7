"""One file's share of a check, in a form that a worker process can be given."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from transpile.check.results import CheckSettings, Result
from transpile.core.diagnostics import Diagnostic, Error, InputError, Span, internal_error
from transpile.core.frozen import frozen
from transpile.options import TargetName
from transpile.project.discovery import SourceFile, included_names

if TYPE_CHECKING:
    from transpile.check.checking import FileCheck
    from transpile.launches.capture import Capture


@frozen
class Job:
    file: SourceFile
    targets: tuple[TargetName, ...]
    ports: Mapping[TargetName, Path]
    settings: CheckSettings
    action: Literal["check", "init", "record"] = "check"
    captures: tuple["Capture", ...] = ()
    only_captured: bool = False
    """The file is a Python module that the user did not name, so its text is not searched for other kernels."""
    passed: frozenset[tuple[Path, int, TargetName, str]] = frozenset()
    """The definitions and kernels whose fresh ports need no check, since a file that includes them has passed."""


@frozen
class Outcome:
    file: SourceFile
    results: tuple[Result, ...] = ()
    kernels: tuple[str, ...] = ()
    """All that the file has, selected or not."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """Messages that belong to no result."""
    wrote: str = ""
    """What `init` or `record` did, in words."""
    status: int = 0
    """The exit status that the diagnostics call for."""


def ports_on_disk(file: SourceFile, targets: Sequence[TargetName], output: Path | None) -> dict[TargetName, Path]:
    """Every port that an output folder should hold, or else those that do lie beside the source."""
    paths = {target: file.port_path(target, output) for target in targets}
    return {target: path for target, path in paths.items() if output or (path.exists() and path != file.path)}


def in_rounds(work: Sequence[Job]) -> list[list[Job]]:
    """A file that another includes comes after it, since most of its kernels will have passed by then."""
    names: set[str] = set()
    for job in work if work[1:] else ():
        with contextlib.suppress(OSError):
            names |= included_names(job.file.path.read_bytes())
    later = [job for job in work if job.file.path.name in names and not job.ports and job.action == "check"]
    return [[job for job in work if not any(job is other for other in later)], later]


def run_job(job: Job, tell: Callable[[Result], None] = lambda _: None) -> Outcome:
    """`tell` is given each result as soon as it is known."""
    from transpile.runtimes.worker import keep_freed_memory

    keep_freed_memory()
    results: list[Result] = []
    try:
        job.file.require_usable_flags()
        checks = _checks(job)
        kernels = tuple(kernel for check in checks for kernel in check.all_kernels)
        if job.action == "check":
            for check in checks:
                for result in check.results(
                    job.targets, job.ports if check.is_from_file else {}, () if job.ports else job.passed
                ):
                    results.append(result)
                    tell(result)
            warnings = tuple(note for note in job.file.notes if note.severity == "warning")
            problems = tuple(problem for check in checks for problem in check.problems)
            return Outcome(job.file, tuple(results), kernels, (*warnings, *problems), status=int(bool(problems)))
        from transpile.check import recording

        written = [recording.write_guesses(each) if job.action == "init" else recording.record(each) for each in checks]
        diagnostics = tuple(diagnostic for each in written for diagnostic in each.diagnostics)
        failed = any(diagnostic.severity == "error" for diagnostic in diagnostics)
        return Outcome(job.file, (), kernels, diagnostics, "".join(map(str, written)), int(failed))
    except Error as error:
        return Outcome(
            job.file, tuple(results), (), error.diagnostics, status=2 if isinstance(error, InputError) else 1
        )
    except BrokenPipeError:  # Whatever read the verdicts has had enough.
        raise
    except Exception as error:
        return Outcome(job.file, diagnostics=(internal_error(error, Span(str(job.file.path))),), status=1)


def _checks(job: Job) -> list["FileCheck"]:
    from transpile.check.checking import FileCheck

    subject = job.file.path, job.file.options, job.settings
    if not job.captures:
        return [FileCheck(*subject)]
    from transpile.check.capture.matching import checks_of

    return list(checks_of(*subject, job.captures, read=not job.only_captured))


def crashed(job: Job) -> Outcome:
    hint = "check it alone to see why; a lower --memory or --jobs helps if the machine ran out of memory"
    message = "the process that was checking this file died"
    return Outcome(job.file, diagnostics=(Diagnostic("E0936", Span(str(job.file.path)), message, hint),), status=1)
