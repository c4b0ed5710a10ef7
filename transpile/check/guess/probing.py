"""Trying a candidate on the original, with buffers as long as it turns out to need."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from random import Random

from transpile.check import flaws
from transpile.check.guess.candidate import Candidate
from transpile.check.guess.contents import ROW
from transpile.check.guess.terms import extent_name
from transpile.check.guess.textures import TextureUse, guess_image
from transpile.check.original import Original
from transpile.check.trial import Trial, emptiness
from transpile.core.diagnostics import Diagnostic, Span
from transpile.core.frozen import frozen
from transpile.launches.array_files import TooLarge
from transpile.launches.description import Data, Launch
from transpile.launches.signature import Input
from transpile.launches.values import contents_of
from transpile.runtimes.base import Compared, Footprint

MAX_STEPS = 30_000_000
_FIRST_ALLOWANCE = 1_000_000
_BYTES_FOR_A_STEP = 4
"""Making and copying this much of an array takes about as long as a step."""
_FIRST_LENGTH, _FIRST_BYTES = 2048, 1 << 17
_SHARED_BYTES = 32 << 10
"""The most that every target's devices have."""
LEAD = 2048
"""Elements before a pointer's target, for a stencil that counts on a halo. Any driver can bind such an offset."""
_ROWS = 64
"""Of an array that stored pointers refer to. Further pointers start again at its first row."""
_MARGIN = 8
"""Elements after the last that the original touches, in which a port's overrun shows."""


@frozen
class Attempt:
    candidate: Candidate
    trial: Trial | None
    """None if it could not be started."""
    problem: Diagnostic | None
    """Why it is of no use."""
    faults: int = 0
    tainted: bool = False
    """It has findings that count only where they show in a result."""
    too_costly: bool = False
    """It was cut short, and the next is allowed more."""

    @property
    def steps(self) -> int:
        return self.trial.watched.observation.steps if self.trial and self.trial.watched else 0

    @property
    def comparisons(self) -> Mapping[int, Compared]:
        return self.trial.watched.observation.comparisons if self.trial and self.trial.watched else {}


class Prober:
    def __init__(self, original: Original, pins: Launch) -> None:
        self.original, self.pins = original, pins
        self.steps = 0
        """The work done so far."""
        self.harmful: set[Span] = set()
        """The races that have been seen to change a result."""
        self.lead = 0
        """How many elements to put before each array that is read before its start, once that is allowed."""
        self._underrun: set[str] = set()
        self._allowance, self._most = _FIRST_ALLOWANCE, MAX_STEPS
        buffers = [each for each in original.inputs if each.is_buffer and each.is_argument]
        self._least = {each.name: _at_most(_FIRST_LENGTH, each) for each in buffers}
        self._margins = {each.name: _at_most(_MARGIN, each) for each in buffers}
        self._lengths = dict(self._least)

    @property
    def is_out_of_time(self) -> bool:
        return self.original.budget.is_spent()

    def fix_allowance(self, steps: int) -> None:
        """From here on, give up a launch that needs more."""
        self._allowance = self._most = steps

    @contextlib.contextmanager
    def briefly(self) -> Iterator[None]:
        """Inside, a launch that never ends costs little."""
        usual = self._allowance, self._most
        self.fix_allowance(_FIRST_ALLOWANCE)
        yield
        self._allowance, self._most = usual

    def allow(self, steps: int) -> None:
        self._allowance = min(max(self._allowance, steps), self._most)

    def probe(self, candidate: Candidate) -> Attempt:
        """Run with ample buffers, enlarging those that prove too short."""
        lengths = dict(self._lengths)
        for _ in range(4):
            attempt = self.run(candidate, self.launch(candidate, lengths, _SHARED_BYTES))
            needed = self._needed(attempt)
            grown = {name: n + n // 8 + self._margins[name] for name, n in needed.items() if n > lengths[name]}
            early = self.read_before_start(attempt) - self._underrun if self.lead else set()
            self._underrun |= early
            grown |= {name: grown.get(name, lengths[name]) + self.lead for name in early}
            lengths |= grown
            is_hopeless = self._allowance == self._most and self._is_too_long(attempt)
            if not grown or is_hopeless or self._bytes(lengths) > self._allowance * _BYTES_FOR_A_STEP:
                break
        endless = attempt.problem and attempt.problem.code in (flaws.ENDLESS, flaws.MEMORY)
        within_reach = self._allowance < self._bytes(lengths) // _BYTES_FOR_A_STEP <= MAX_STEPS
        if self._allowance < self._most and (endless or (grown and within_reach)):
            self._allowance = min(2 * self._allowance, MAX_STEPS)
            return replace(attempt, too_costly=True)
        if not attempt.faults:
            self._lengths = {name: max(self._least[name], needed.get(name, 0) * 9 // 8) for name in lengths}
        return attempt

    def confirm(self, attempt: Attempt) -> Attempt:
        """Run with buffers and shared memory cut to size, and in both orders."""
        assert attempt.trial and attempt.trial.watched
        needed = self._needed(attempt)
        lengths = {name: needed.get(name, 0) + self._margins[name] for name in self._lengths}
        shared = -(-attempt.trial.watched.observation.shared_bytes // 16) * 16
        launch = self.launch(attempt.candidate, lengths, shared)
        if not self.original.program.library and (cut := attempt.trial.shortened(launch)) and not cut.fault:
            return replace(attempt, trial=cut)
        final = self.run(attempt.candidate, launch)
        if final.problem:  # A Python kernel can see its arrays' lengths, and so may do otherwise now.
            final = self.run(
                attempt.candidate, replace(attempt.trial.launch, shared_mem=self.pins.shared_mem or shared)
            )
        if final.trial and not final.problem and final.trial.fault:
            return replace(final, problem=final.trial.fault, faults=1)
        return final

    def run(self, candidate: Candidate, launch: Launch) -> Attempt:
        kernel = self.original.kernel.span
        sizes = {name: math.prod(data.shape) for name, data in launch.args.items() if data.shape}
        if (
            self._bytes({name: n for name, n in sizes.items() if name not in self.pins.args})
            > 2 * self._allowance * _BYTES_FOR_A_STEP
        ):
            return Attempt(candidate, None, flaws.too_large(launch, kernel), faults=9)
        try:
            trial = Trial(self.original, launch, self._allowance)
        except TooLarge as error:
            return Attempt(candidate, None, error.diagnostics[0], faults=9)
        if not (watched := trial.watched):
            self.steps += MAX_STEPS
            return Attempt(candidate, None, trial.failure(), faults=9)
        self.steps += watched.observation.steps + self._bytes(sizes) // _BYTES_FOR_A_STEP
        faults = [finding for finding in trial.findings if finding.kind not in flaws.TOLERATED]
        if faults and all(finding.with_reader and finding.span not in self.harmful for finding in faults):
            self.steps += 3 * watched.observation.steps
            self.harmful.update(finding.span for finding in faults if trial.fault)
            faults = faults if trial.fault else []
        if faults:
            return Attempt(candidate, trial, flaws.fault(faults[0], launch), len(faults))
        problem = emptiness([(trial, watched.after)])
        # It may have changed nothing by copying zeros that it never set.
        if problem and trial.findings and trial.fault:
            return Attempt(candidate, trial, trial.fault, faults=1)
        return Attempt(candidate, trial, problem, tainted=bool(trial.findings))

    def _is_too_long(self, attempt: Attempt) -> bool:
        """Whether it ran out of steps, and would with longer arrays too, since no loop ends by what they hold."""
        limits = self.original.usage.loop_limits
        is_endless = attempt.trial and any(each.kind == "endless" for each in attempt.trial.findings)
        return bool(is_endless) and limits.isdisjoint(attempt.candidate.fills)

    def read_before_start(self, attempt: Attempt) -> set[str]:
        """The arrays of which it reads a little, and writes nothing, before where their pointers point."""
        footprints = attempt.trial.watched.footprints if attempt.trial and attempt.trial.watched else {}
        return {
            each.name
            for each in self.original.inputs
            if each.kind == "pointer" and each.name in footprints and each.name not in self.pins.args
            if -LEAD * each.element.size <= footprints[each.name].read.start < 0 <= footprints[each.name].written.start
        }

    def _bytes(self, lengths: Mapping[str, int]) -> int:
        return sum(lengths.get(each.name, 0) * each.element.size for each in self.original.inputs)

    def _needed(self, attempt: Attempt) -> dict[str, int]:
        """The length that the run used of each buffer whose length is free."""
        footprints = attempt.trial.watched.footprints if attempt.trial and attempt.trial.watched else {}
        return {
            each.name: -(-_end(footprints[each.name]) // each.element.size)
            for each in self.original.inputs
            if each.name in footprints and self._is_free(each, attempt.candidate)
        }

    def _is_free(self, each: Input, candidate: Candidate) -> bool:
        extents = all(extent_name(each.name, axis) in candidate.scalars for axis in range(each.rank))
        is_array = each.is_argument and not each.image
        return is_array and not extents and not self.pins.args.get(each.name, Data()).has_size

    def _agreed_shape(self, each: Input, candidate: Candidate, lengths: Mapping[str, int]) -> tuple[int, ...]:
        """Arrays that are broadcast together take their shapes from the one with the most axes."""
        kernel = self.original.kernel
        together = [other for other in self.original.inputs if other.name in kernel.broadcast]
        widest = max(together, key=lambda other: other.rank) if each in together else each
        shape = _shape(widest, candidate, lengths.get(widest.name, _at_most(_ROWS * ROW, widest, 1 << 22)))
        if each is widest:
            return shape
        shape = shape[len(shape) - each.rank :]
        return (*shape[:-1], 1) if each.name in kernel.reduced and shape else shape

    def _image(self, each: Input, candidate: Candidate) -> Data:
        use = self.original.usage.images.get(each.name, TextureUse())
        return guess_image(use, Random(f"{candidate.seed} {each.name}"), is_surface=each.image == "surface")

    def launch(self, candidate: Candidate, lengths: Mapping[str, int], shared_mem: int) -> Launch:
        """The candidate in full, with whatever a launch file pins in place of what was drawn."""
        pins = self.pins
        args: dict[str, Data] = {}
        typed = bool(self.original.program.library)
        pointers = {
            leaf.name: Data(fill=candidate.fills[leaf.name], into=leaf.target)
            for each in self.original.inputs
            for leaf in each.pointers
            if leaf.name in candidate.fills and not pins.args.get(leaf.name, Data()).into
        }
        targets = {data.into for data in (*pointers.values(), *pins.args.values())}
        for each in self.original.inputs:
            if each.kind == "pointee" and each.name not in targets and each.name not in pins.args:
                continue
            if each.image:
                args[each.name] = pins.args.get(each.name) or self._image(each, candidate)
                continue
            drawn = {leaf.name: _contents(candidate, leaf.name, leaf.type.kind == "complex") for leaf in each.leaves}
            own = {name: data for name, data in drawn.items() if data and not contents_of(pins, name)}
            whole = Data()
            if own.keys() == drawn.keys() and len(set(own.values())) == 1 and (each.is_buffer or each.name in own):
                whole, own = next(iter(own.values())), {}
            if each.is_buffer:
                whole = replace(whole, shape=self._agreed_shape(each, candidate, lengths))
            if typed and [leaf.name for leaf in each.leaves] == [each.name] and each.kind != "variable":
                whole = replace(whole, dtype=each.leaves[0].dtype.name)
            if each.name in self._underrun and not candidate.aliases:
                length = max(lengths[each.name], self.lead + _MARGIN)
                whole = replace(whole, shape=(length,), offset=self.lead * each.element.size)
            elif each.name in candidate.unaligned and not candidate.aliases:
                whole = replace(whole, offset=each.element.size)
            stored = {leaf.name: pointers[leaf.name] for leaf in each.pointers if leaf.name in pointers}
            whole, own = replace(stored.pop(each.name, whole), shape=whole.shape, offset=whole.offset), own | stored
            if each.name in candidate.aliases and each.name not in pins.args:
                whole, own = Data(same_as=candidate.aliases[each.name]), {}
            if each.name in candidate.nulls and each.name not in pins.args:
                whole, own = Data(null=True), {}
            if pinned := pins.args.get(each.name):
                shape, dtype = pinned.shape if pinned.has_size else whole.shape, whole.dtype
                whole = pinned if contents_of(pins, each.name) or pinned.into else whole
                whole = replace(whole, shape=shape, dtype=dtype, offset=pinned.offset)
            args |= {each.name: whole, **own}
        args = {**args, **{name: data for name, data in pins.args.items() if name not in args}}
        return replace(
            pins,
            kernel=self.original.kernel.name,
            grid=candidate.grid,
            block=candidate.block,
            shared_mem=shared_mem if pins.shared_mem is None else pins.shared_mem,
            args={name: data for name, data in args.items() if data != Data()},
            seed=candidate.seed,
        )


def _at_most(length: int, each: Input, size: int = _FIRST_BYTES) -> int:
    """Fewer elements where each is large, as are the planes of `double grid[][400][400]`."""
    return max(min(length, size // max(each.element.size, 1)), 1)


def _contents(candidate: Candidate, name: str, is_complex: bool) -> Data | None:
    if name in candidate.scalars:
        value = candidate.scalars[name]
        return Data(value=complex(round(-0.4 * value, 3), round(0.3 * value, 3)) if is_complex else value)
    return Data(fill=candidate.fills[name]) if name in candidate.fills else None


def _shape(each: Input, candidate: Candidate, length: int) -> tuple[int, ...]:
    extents = [int(candidate.scalars.get(extent_name(each.name, axis), 0)) for axis in range(each.rank)]
    rows = -(-length // math.prod(filter(None, extents)))
    return tuple(extent or rows for extent in extents)


def _end(footprint: Footprint) -> int:
    return max([0, *(span.stop for span in (footprint.read, footprint.written) if span)])
