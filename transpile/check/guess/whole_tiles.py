"""A last resort for kernels that test no bounds, and so need sizes that are whole numbers of their tiles."""

import math

from transpile.check import trial
from transpile.check.guess import geometry
from transpile.check.guess.candidate import Candidate, Style
from transpile.check.guess.probing import MAX_STEPS
from transpile.check.guess.proposals import Proposer
from transpile.check.guess.selection import Selection
from transpile.core.program import Dim3

_STYLE = Style(1.0, "positive", aligned=True)
_PITCH = 512
_LENGTHS, _ONE_TURN = (96, 256), 32
"""A loop over tiles must go round more than once, or its counter goes untested."""
_STEPS = 2 * MAX_STEPS


def find_whole_tiles(proposer: Proposer, chosen: Selection) -> None:
    prober = chosen.prober
    blocks = [*proposer.suggested, *geometry.parts_of_tiles(proposer.suggested, proposer.max_threads)]
    blocks = list(dict.fromkeys([*blocks, *proposer.usual[:4]]))[: 1 if proposer.pins.block else None]
    limit = prober.steps + _STEPS
    prober.fix_allowance(MAX_STEPS)
    for candidate in (_candidate(proposer, block, length) for length in _LENGTHS for block in blocks):
        if chosen.keep_if_sound(candidate):
            return
        if prober.steps > limit:
            _find_costly(proposer, chosen, blocks)
            return


def _find_costly(proposer: Proposer, chosen: Selection, blocks: list[Dim3]) -> None:
    """One block on one tile shows cheaply which block fills the shared memory and stays within it."""
    prober = chosen.prober
    limit = prober.steps + _STEPS
    for block in sorted({*blocks, *geometry.unusual_blocks(proposer.usage, proposer.max_threads)}, key=math.prod):
        if prober.steps > limit or prober.is_out_of_time:
            return
        tried = prober.probe(_candidate(proposer, block, _ONE_TURN, (1, 1, 1))).trial
        if tried and tried.finished and all(each.kind == "race" and each.buffer for each in tried.findings):
            prober.fix_allowance(trial.MAX_STEPS)
            chosen.keep_if_sound(_candidate(proposer, block, _LENGTHS[-1]))
            prober.fix_allowance(MAX_STEPS)
            return


def _candidate(proposer: Proposer, block: Dim3, length: int, grid: Dim3 | None = None) -> Candidate:
    grid = grid or geometry.grid(proposer.usage, block, proposer.random, small=True)
    return proposer.with_round_sizes(proposer.draw(_STYLE, block, grid), _PITCH, length)
