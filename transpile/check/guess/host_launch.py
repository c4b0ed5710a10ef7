"""The launch that the file's own host code makes."""

import math
from dataclasses import replace

from transpile.check.guess.probing import Prober
from transpile.check.guess.proposals import Candidate
from transpile.check.trial import Trial
from transpile.launches.description import Launch

_MAX_HOST_THREADS, _MAX_HOST_BYTES = 1 << 16, 1 << 20


def as_the_host_launches(prober: Prober, base: Candidate) -> list[Trial]:
    """A small launch whose every size the host code states. Only there can an overrun be told from a long array."""
    original, parameters = prober.original, prober.original.kernel.parameters
    buffers = [each for each in original.inputs if each.is_buffer]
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
        candidate = replace(base, grid=(gx, gy, gz), block=(bx, by, bz), scalars=scalars)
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
