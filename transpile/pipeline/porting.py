"""From a file to a port: picks the front and back end, and keeps one refused kernel from stopping the rest."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from transpile import ir
from transpile.core.deep_stack import with_deep_stack
from transpile.core.diagnostics import Diagnostic, Refused, Span, reject
from transpile.core.forks import map_in_forks
from transpile.core.program import Program, base_name, is_chosen
from transpile.core.target import TARGETS
from transpile.frontends.port import Port
from transpile.frontends.source import Lowered, Refusal, Source
from transpile.ir.graph import prune
from transpile.options import Options, TargetName
from transpile.passes.context import Context

if TYPE_CHECKING:
    from transpile.frontends.cuda import CudaSource

_FEW_KERNELS = 24
_lowered: WeakKeyDictionary[Source, Lowered] = WeakKeyDictionary()


def read(path: Path, options: Options, text: bytes | None = None) -> Source:
    """Read a CUDA or Python file. `text` stands in for its contents."""
    if path.suffix == ".py":
        from transpile.frontends import python

        return with_deep_stack(lambda: python.read(path, options, text), path)
    from transpile.frontends import cuda

    return with_deep_stack(lambda: cuda.read(path, options, text), path)


def lower(source: Source) -> Lowered:
    """`source.lower()`, done once however many targets ask."""
    if source not in _lowered:
        lowered = with_deep_stack(source.lower, source.path)
        if source.options.kernels:
            names = [k.name for k in lowered.module.kernels if k.entry and is_chosen(k.entry.name, source.options)]
            lowered = replace(lowered, module=prune(lowered.module, names))
        _lowered[source] = lowered
    return _lowered[source]


def lower_while(source: Source, other_work: Callable[[], object]) -> None:
    """`lower`, on another core if its result is quick to send. For a small file, loading the passes takes as long."""
    if source.path.suffix == ".py" or len(source.kernels) > _FEW_KERNELS:
        other_work()
        lower(source)
    else:
        both: list[Callable[[], object]] = [other_work, partial(lower, source)]
        _, lowered = map_in_forks(lambda work: work(), both)
        assert isinstance(lowered, Lowered)
        _lowered[source] = lowered


def port_source(
    source: Source,
    target: TargetName,
    place: Callable[[Path], Path | None] | None = None,
    *,
    is_included: bool = False,
    options: Options | None = None,
) -> Port:
    """`place` says where the HIP port of each included file goes, if it has one. Other headers are inlined.

    `options` are the source's own as a device has fitted them, which reading does not depend on.
    """
    if source.path.suffix != ".py" and target == "cuda":
        reject("E0002", Span(str(source.path)), "this file is CUDA already", "choose opencl, hip or metal")
    is_edited = source.path.suffix != ".py" and target == "hip"
    if is_edited:
        from transpile import hipify
        from transpile.frontends.cuda import CudaSource

        assert isinstance(source, CudaSource)
        source = whole = with_deep_stack(source.with_every_instance, source.path)

        def edit() -> Port:
            undefined = _undefined_behaviour(whole)
            edited = hipify.port(
                whole, place, _shift_counts, undefined, is_included=is_included, racing_stores=_racing_stores
            )
            return _without_waits(edited, whole)

        port = with_deep_stack(edit, source.path)
    else:
        port = port_lowered(lower(source), target, options or source.options, source.path)
    kept = {span for _, span in port.kept}
    unread = (refusal for refusal in source.refusals if refusal.span not in kept)
    refusals = sorted(dict.fromkeys((*unread, *port.refusals)), key=lambda refusal: refusal.span)
    port = replace(port, refusals=tuple(refusals), notes=tuple(dict.fromkeys((*source.diagnostics, *port.notes))))
    port = replace(port, source=hipify.with_refusals(port.source, refusals)) if is_edited else port
    port = _only_chosen(port, source.options) if source.options.kernels else port
    return port if is_edited else _naming_refusals(port)


def _naming_refusals(port: Port) -> Port:
    from transpile.backends.header import with_omissions

    program = with_omissions(port.program, ((each.kernel, each.diagnostics[0]) for each in port.refusals))
    return replace(port, source=program.source, program=program)


def _only_chosen(port: Port, options: Options) -> Port:
    """A HIP port keeps its whole text, whose host code launches the other kernels too."""
    kernels = tuple(kernel for kernel in port.program.kernels if is_chosen(kernel.name, options))
    # What stops a whole template stops the instances that were chosen of it.
    templates = replace(options, kernels=tuple(map(base_name, options.kernels)))
    refusals = tuple(r for r in port.refusals if is_chosen(r.kernel, options if "<" in r.kernel else templates))
    kept = tuple(each for each in port.kept if is_chosen(each[0], templates))
    return replace(port, program=replace(port.program, kernels=kernels), refusals=refusals, kept=kept)


def _shift_counts(source: Source) -> dict[Span, bool]:
    from transpile.passes.shift_counts import shift_counts

    return shift_counts(lower(source).module)


def _racing_stores(source: Source) -> set[Span]:
    from transpile.passes.execution import racing_stores

    return racing_stores(lower(source).module)


def _undefined_behaviour(source: "CudaSource") -> frozenset[str]:
    """Device code that has no IR, or that another file's kernels may call, is taken to have every kind."""
    from transpile.passes.undefined_behaviour import KINDS, undefined_behaviour

    lowered, index = lower(source), source.kernel_index
    is_a_library = not source.kernels and any(each.is_function for each in index.graph.device_side)
    if source.refusals or lowered.refusals or source.options.kernels or is_a_library:
        return KINDS
    return undefined_behaviour(lowered.module, Context(TARGETS["hip"], source.options, _compile_library))


def _without_waits(port: Port, source: "CudaSource") -> Port:
    """A token edit cannot see that a kernel relies on how NVIDIA schedules threads. The IR can."""
    from transpile import hipify
    from transpile.passes.execution import MAY_HANG, is_allowed, needs_nvidia

    unsearched = {*(refusal.span for refusal in lower(source).refusals), *(span for _, span in port.kept)}
    unsearched -= {refusal.span for refusal in port.refusals}
    port = replace(port, notes=(*port.notes, *hipify.unsearched_waits(source, unsearched)))
    found = needs_nvidia(lower(source).module, TARGETS["hip"])
    kernels, refusals, text = [], list(port.refusals), port.source
    for kernel in port.program.kernels:
        waits = found.get(kernel.name, [])
        if reasons := tuple(reason for reason in waits if not is_allowed(reason, source.options)):
            refusals.append(Refusal(kernel.name, kernel.span, reasons))
        else:
            kernels.append(kernel)
            text = f"// {kernel.name}: {MAY_HANG}\n{text}" if waits else text
    return replace(port, source=text, program=replace(port.program, kernels=tuple(kernels)), refusals=tuple(refusals))


def overlapping_form(source: Source, target: TargetName) -> Program:
    """The port to use for a launch whose arrays overlap, where the usual one does not allow that."""
    return port_lowered(lower(source), target, replace(source.options, overlap=True), source.path).program


def port_lowered(lowered: Lowered, target: TargetName, options: Options, path: Path) -> Port:
    """Run a target's passes and printer over as many of the kernels as they accept."""
    from transpile.pipeline.targets import emit

    def attempt(module: ir.Module) -> tuple[Program, list[Diagnostic]]:
        context = Context(TARGETS[target], options, _compile_library)
        return with_deep_stack(lambda: emit(module, context), path), context.notes

    def refusal_of(kernel: ir.Function) -> Refusal | None:
        assert kernel.entry
        try:
            attempt(prune(module, [kernel.name]))
        except Refused as refusal:
            return Refusal(kernel.entry.name, kernel.span, refusal.diagnostics)
        return None

    module, refusals = lowered.module, list(lowered.refusals)
    try:
        program, notes = attempt(module)
    except Refused:
        found = map_in_forks(refusal_of, module.kernels, f"finding what {target} refuses, kernel")
        refusals += filter(None, found)
        kept = [kernel.name for kernel, refusal in zip(module.kernels, found, strict=True) if not refusal]
        program, notes = attempt(prune(module, kept))
    program = replace(program, path=path)
    return Port(program.source, program, tuple(refusals), (*lowered.notes, *notes))


def _compile_library(text: str, names: tuple[str, ...]) -> ir.Module:
    from transpile.frontends.cuda import compile_library

    return compile_library(text, names)
