"""A last resort for kernels that test no bounds, and so need sizes that are whole numbers of their tiles."""

from collections.abc import Iterator

from transpile.check.guess import geometry
from transpile.check.guess.candidate import Candidate, Style
from transpile.check.guess.probing import MAX_STEPS
from transpile.check.guess.proposals import Proposer
from transpile.check.guess.selection import Selection

_STYLE = Style(1.0, "positive", aligned=True)
_PITCH = 512
_LENGTHS = (96, 256)
"""A loop over tiles must go round more than once, or its counter goes untested."""
_STEPS = 2 * MAX_STEPS


def find_whole_tiles(proposer: Proposer, chosen: Selection) -> None:
    prober = chosen.prober
    limit = prober.steps + _STEPS
    prober.fix_allowance(MAX_STEPS)
    for candidate in _candidates(proposer):
        if prober.steps > limit or chosen.keep_if_sound(candidate):
            return


def _candidates(proposer: Proposer) -> Iterator[Candidate]:
    blocks = [*proposer.suggested, *geometry.parts_of_tiles(proposer.suggested, proposer.max_threads)]
    blocks += proposer.usual[:4]
    for length in _LENGTHS:
        for block in dict.fromkeys(blocks[: 1 if proposer.pins.block else None]):
            grid = geometry.grid(proposer.usage, block, proposer.random, small=True)
            yield proposer.with_round_sizes(proposer.draw(_STYLE, block, grid), _PITCH, length)
