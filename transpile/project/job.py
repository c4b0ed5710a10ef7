"""Porting one file to its targets, without writing anything."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import field, replace
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from transpile.core import cache
from transpile.core.diagnostics import Diagnostic, Error, InputError, Span, internal_error
from transpile.core.forks import map_in_forks, may_fork
from transpile.core.frozen import frozen
from transpile.core.paths import absolute, launch_path, real
from transpile.core.program import is_chosen
from transpile.core.storage import read_bytes
from transpile.options import TargetName
from transpile.project.discovery import SourceFile
from transpile.project.outcome import FileOutcome, KernelOutcome, Output, TargetOutcome
from transpile.project.stamp import source_digest, stamped

if TYPE_CHECKING:
    from transpile.frontends.port import Port
    from transpile.frontends.source import Source


@frozen
class Job:
    file: SourceFile
    paths: Mapping[TargetName, Path]
    """Where each target's port goes."""
    manifest: bool = False
    host: bool = False
    text: bytes | None = None
    """Stands in for the file's contents."""
    hip_ports: Mapping[Path, Path] = field(default_factory=dict, repr=False)
    """Where the HIP ports of the run's included files go, by absolute path."""
    kept: tuple[Path, ...] = ()
    """Manifests and launchers that an earlier run wrote. They must go on matching their ports."""
    is_shared: bool = False
    """Whether several files of the run include this one."""
    printed: bool = False
    """Whether the port goes to standard output, and so must be one text."""


def companions(port: Path) -> tuple[Path, Path]:
    """Where a port's manifest and launchers go."""
    return port.with_name(f"{port.name}.json"), port.with_name(f"{port.name}.h")


def run_job(job: Job) -> FileOutcome:
    file = job.file
    try:
        file.require_usable_flags()
        templates = _only_templates(job)
        source = templates if templates and "hip" not in job.paths else _read(job)
        made_from = source_digest((*source.dependencies[job.text is not None :], *file.options.rules), job.text)
    except Error as error:
        return FileOutcome(file, failure=error.diagnostics, unreadable=isinstance(error, InputError))
    except Exception as error:
        return FileOutcome(file, failure=(internal_error(error, Span(str(file.path))),))
    if may_fork() and job.paths.keys() != {"hip"}:
        _prepare(source, job.paths)

    def port(target: TargetName) -> TargetOutcome:
        return _port(job, templates if templates and target != "hip" else source, target, made_from)

    targets = tuple(map_in_forks(port, list(job.paths)))
    dependencies = tuple(map(absolute, source.dependencies))
    names = (*(kernel.name for kernel in source.kernels), *(refusal.kernel for refusal in source.refusals))
    left_out = tuple(name for name in names if not is_chosen(name, file.options))
    return FileOutcome(file, targets, dependencies, made_from=made_from, sought=source.sought(), left_out=left_out)


def crashed(job: Job) -> FileOutcome:
    hint = "it may have run out of memory; otherwise this is a bug in transpile, so please report it"
    return FileOutcome(job.file, failure=(Diagnostic("E0099", Span(str(job.file.path)), "the worker died", hint),))


def _read(job: Job) -> "Source":
    """A launch file names instances of templates, and gives Python kernels their types."""
    from transpile.pipeline import porting

    if job.text is None and launch_path(job.file.path).exists():
        from transpile.core.limits import LAUNCH_BYTES
        from transpile.project.launch_instances import read_source

        return read_source(job.file.path, job.file.options, LAUNCH_BYTES)[0]
    return porting.read(job.file.path, job.file.options, job.text)


def _only_templates(job: Job) -> "Source | None":
    """A shared header as it is alone, if its kernels are all templates. Their instances are in its includers' ports."""
    from transpile.pipeline import porting

    file = job.file
    if not job.is_shared or file.named or job.paths.keys() == {"hip"} or launch_path(file.path).exists():
        return None
    if b"__global__" not in (text := read_bytes(file.path)):
        return None
    source = porting.read(file.path, file.options, text)
    lack_instances = (any(reason.code == "E0112" for reason in each.diagnostics) for each in source.refusals)
    return source if source.refusals and not source.kernels and all(lack_instances) else None


def _prepare(source: "Source", targets: Collection[TargetName]) -> None:
    """Do what all the targets need, before each gets a process."""
    from transpile.pipeline import porting

    def load() -> None:
        import_module("transpile.pipeline.targets")
        if "hip" in targets:
            import_module("transpile.hipify")
        cache.tool_stamp()

    with suppress(Exception):  # Each target meets it again, and reports it.
        porting.lower_while(source, load)


def _port(job: Job, source: "Source", target: TargetName, made_from: str) -> TargetOutcome:
    from transpile.pipeline import porting

    path = job.paths[target]
    places = {**job.hip_ports, absolute(job.file.path): absolute(path)}
    is_included = absolute(job.file.path) in job.hip_ports
    try:
        port = porting.port_source(
            source, target, lambda original: places.get(absolute(original)), is_included=is_included
        )
    except Exception as error:
        why = error.diagnostics if isinstance(error, Error) else (internal_error(error, Span(str(job.file.path))),)
        kernels = [KernelOutcome(kernel.name, kernel.span, why) for kernel in source.kernels]
        kernels += [KernelOutcome(r.kernel, r.span, r.diagnostics) for r in source.refusals]
        return TargetOutcome(target, tuple(map(_placed, kernels)), why)
    kernels = [KernelOutcome(kernel.name, kernel.span) for kernel in port.program.kernels]
    kernels += [KernelOutcome(name, span) for name, span in port.kept]
    # A HIP port holds host code too, which the rest of the program needs whatever became of the kernels.
    whole_program = target == "hip" and job.file.path.suffix != ".py" and not (job.file.named and port.errors)
    outputs = _outputs(job, port, path, made_from) if kernels or whole_program else ()
    kernels += [KernelOutcome(refusal.kernel, refusal.span, refusal.diagnostics) for refusal in port.refusals]
    support, sharing = port.support if outputs and not job.printed else None, None
    if port.own_headers and outputs and not job.printed:
        text = reduce(lambda text, pair: text.replace(*pair, 1), port.own_headers.includes, port.source)
        sharing = _outputs(job, replace(port, source=text, long_headers=()), path, made_from), port.own_headers.texts
    placed = tuple(sorted(map(_placed, kernels), key=lambda k: k.span))
    return TargetOutcome(target, placed, port.notes, outputs, support, sharing)


def _placed(kernel: KernelOutcome) -> KernelOutcome:
    return replace(kernel, span=replace(kernel.span, file=str(absolute(Path(kernel.span.file)))))


def _origin(job: Job, port: Path) -> str:
    """The way from a port to its source, unless they lie side by side."""
    if job.text is not None or absolute(port).parent == absolute(job.file.path).parent:
        return ""
    try:
        return Path(os.path.relpath(real(job.file.path), real(port.parent))).as_posix()
    except ValueError:  # They are on different drives.
        return real(job.file.path).as_posix()


def _outputs(job: Job, port: "Port", path: Path, made_from: str) -> tuple[Output, ...]:
    manifest_path, launchers_path = companions(path)
    text, headers = port.source, dict[str, str]()
    if port.long_headers and not job.printed:
        from transpile.hipify import split_off_headers

        text, headers = split_off_headers(port, path.name)
    if port.support and not job.printed:
        from transpile.hipify import with_support_apart

        text = with_support_apart(text, port.support)
    outputs = [Output(path, stamped(text, made_from, origin=_origin(job, path)))]
    outputs += (Output(path.with_name(name), stamped(header, made_from)) for name, header in headers.items())
    if (job.manifest or manifest_path in job.kept) and port.program.kernels:
        from transpile.project.manifest import manifest

        text = manifest(port, job.file.relative, path.name)
        outputs.append(Output(manifest_path, stamped(text, made_from, json=True)))
    if (
        (job.host or launchers_path in job.kept)
        and port.program.kernels
        and port.program.language in ("opencl", "metal")
    ):
        from transpile.project.launchers import launchers

        outputs.append(Output(launchers_path, stamped(launchers(port.program, path), made_from)))
    return tuple(outputs)
