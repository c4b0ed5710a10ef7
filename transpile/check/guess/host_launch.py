"""The launch that the file's own host code makes."""

import math
from dataclasses import replace

from transpile.check.guess.candidate import Candidate
from transpile.check.guess.probing import Prober
from transpile.check.guess.selection import Selection
from transpile.check.original import Original
from transpile.check.trial import Trial
from transpile.core.program import LaunchSite
from transpile.launches.description import Launch

_MAX_HOST_THREADS, _MAX_HOST_BYTES = 1 << 16, 1 << 20


def in_place(chosen: Selection) -> None:
    """Keep a launch for each way in which the host code passes one array for several parameters."""
    original, bases = chosen.prober.original, chosen.kept[:3]
    for aliases in {
        tuple(found.items()): found for site in original.sites if (found := _aliases(site, original))
    }.values():
        if not chosen.prober.pins.args.keys() & {*aliases, *aliases.values()}:
            chosen.keep_first_sound(replace(base.candidate, aliases=aliases, nulls=frozenset()) for base in bases)


def _aliases(site: LaunchSite, original: Original) -> dict[str, str]:
    """The array is that of a parameter that is read, so that it holds sensible data."""
    aliases: dict[str, str] = {}
    for group in site.aliases:
        parameters = [original.kernel.parameters[position] for position in group]
        names = [each.name for each in original.inputs if each.argument in group and each.kind == "pointer"]
        if not any(parameter.type.restrict for parameter in parameters) and len(names) == len(group):
            owner = max(names, key=lambda name: any(seen.split(".")[0] == name for seen in original.usage.seen))
            aliases |= {name: owner for name in names if name != owner}
    return aliases


def as_the_host_launches(prober: Prober, base: Candidate) -> list[Trial]:
    """A small launch whose every size the host code states. Only there can an overrun be told from a long array."""
    original, parameters = prober.original, prober.original.kernel.parameters
    buffers = [each for each in original.inputs if each.is_buffer and each.is_argument]
    for site in original.sites if prober.pins == Launch(prober.pins.kernel) else ():
        known = {p.name: value for p, value in zip(parameters, site.arguments, strict=False) if value is not None}
        sizes = {p.name: size for p, size in zip(parameters, site.buffer_bytes, strict=False) if size}
        extents = [size for size in (*site.grid, *site.block) if size]
        integers = [name for name, value in base.scalars.items() if isinstance(value, int)]
        if len(extents) < 6 or site.shared_mem is None or math.prod(extents) > _MAX_HOST_THREADS:
            continue
        if sizes.keys() != {each.name for each in buffers} or sum(sizes.values()) > _MAX_HOST_BYTES:
            continue
        if not known.keys() >= set(integers):
            continue
        gx, gy, gz, bx, by, bz = extents
        scalars = {name: known.get(name, value) for name, value in base.scalars.items()}
        candidate = replace(
            base, grid=(gx, gy, gz), block=(bx, by, bz), scalars=scalars, aliases=_aliases(site, original)
        )
        lengths = {each.name: sizes[each.name] // each.element.size for each in buffers}
        attempt = prober.run(candidate, prober.launch(candidate, lengths, site.shared_mem))
        if attempt.trial and (_overruns(attempt.trial) or not (attempt.problem or attempt.trial.fault)):
            return [attempt.trial]
    return []


def _overruns(trial: Trial) -> bool:
    """Whether it goes out of bounds whatever its arrays hold, which the host's launch does not tell us."""
    usage = trial.original.usage
    data = {leaf.name for each in trial.original.inputs for leaf in each.leaves if not leaf.single}
    lines = [finding.span.line for finding in trial.findings if finding.kind == "out-of-bounds"]
    return bool(lines) and not data & (usage.indices | usage.loop_limits | usage.controlled_by[lines[0]])
