"""Regular launches, for kernels under which random ones all fail: the host's numbers, and plain sizes and indices."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice, product

from transpile.check.guess import geometry
from transpile.check.guess.candidate import Candidate, Style
from transpile.check.guess.probing import MAX_STEPS
from transpile.check.guess.proposals import Proposer
from transpile.check.guess.selection import Selection
from transpile.core.program import Dim3
from transpile.launches.description import Fill

_STYLE = Style(1.0, "positive")
_INDICES = (
    Fill("integers", 1, 4),
    Fill("ascending", 1, 2),
    Fill("permutation", high=4096),
    Fill("integers", 0, 2),
    Fill("integers", 8, 16),
    Fill("ascending", 8, 9),
)
_FEW, _PROBES, _REPAIRS, _STEPS = 20, 80, 2, 2 * MAX_STEPS
_STEPS_IF_SLOW = 8 * MAX_STEPS


def find_simple_launch(proposer: Proposer, chosen: Selection, *, is_slow: bool, briefly: bool = False) -> None:
    """Stops at the first that is sound and, if there are others already, adds to them."""
    prober = chosen.prober
    limit = prober.steps + (_STEPS_IF_SLOW if is_slow else _STEPS)
    for candidate in islice(_few_threads(proposer) if is_slow else _candidates(proposer), _FEW if briefly else _PROBES):
        if prober.steps > limit or prober.is_out_of_time:
            return
        attempt = chosen.attempt(candidate)
        for _ in range(_REPAIRS):
            if attempt.problem and 0 < attempt.faults <= _REPAIRS and prober.steps < limit:
                at_line = proposer.usage.addressed_by[attempt.problem.span.line]
                attempt = chosen.attempt(proposer.vary(candidate, at_line))
        if not attempt.problem and (not chosen.kept or chosen.is_new(attempt)) and chosen.keep(attempt):
            return


def _candidates(proposer: Proposer) -> Iterator[Candidate]:
    blocks = list(dict.fromkeys([*proposer.suggested[:2], geometry.smallest(proposer.usage, proposer.usual)]))
    for block in geometry.unusual_blocks(proposer.usage, proposer.max_threads):
        yield proposer.with_indices(proposer.draw(_STYLE, block), _INDICES[0])
    for turn in range(_PROBES):
        block = blocks[turn % len(blocks)]
        grid = geometry.grid(proposer.usage, block, proposer.random, small=True)
        candidate = proposer.draw(_STYLE, block, (1, 1, 1) if turn % 5 == 4 else grid)
        choices = list(_scalars(proposer, candidate))
        scalars = choices[turn // len(blocks) % len(choices)]
        indices = _INDICES[0] if turn < len(blocks) else proposer.random.choice(_INDICES)
        yield proposer.with_indices(proposer.with_scalars(candidate, scalars), indices)


def _scalars(proposer: Proposer, candidate: Candidate) -> Iterator[Mapping[str, int | float]]:
    sizes, free = proposer.sizes(candidate), proposer.free_sizes(candidate)
    hosts = {name: values[0] for name, values in proposer.scalars.from_host.items() if name in candidate.scalars}
    if hosts:
        yield hosts
        yield {name: value for name, value in hosts.items() if name in free or name not in sizes}
    yield {}
    yield {name: 1 for name in proposer.integers(candidate) if name in proposer.usage.divisors}
    width = candidate.block[0]
    for size in (4, width, 4 * width, 2, 16, 64):
        yield dict.fromkeys(free, size)
        yield dict.fromkeys(proposer.integers(candidate), size)
    for name, per_thread in product(sizes[:4], (4, 1)):  # A row that one block takes, and few of all else.
        yield dict.fromkeys(proposer.integers(candidate), 8) | {name: per_thread * width}


def _few_threads(proposer: Proposer) -> Iterator[Candidate]:
    """Where each thread runs a long loop that no argument shortens."""
    smallest = geometry.smallest(proposer.usage, proposer.usual)
    blocks: list[Dim3] = [smallest] if proposer.usage.uses_warps or math.prod(smallest) == 1 else [(2, 1, 1)]
    for block in blocks:
        for grid in dict.fromkeys((geometry.grid(proposer.usage, block, proposer.random, small=True), (1, 1, 1))):
            candidate = proposer.draw(_STYLE, block, grid)
            short = dict.fromkeys(proposer.free_sizes(candidate), 2)
            yield proposer.with_indices(proposer.with_scalars(candidate, short), _INDICES[0])
