"""Puts what the core reports into the user's terms: their lines, and their names for memory."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, cast

from transpile.core.diagnostics import Span
from transpile.core.program import Kernel
from transpile.runtimes.base import Address, Buffer, Compared, Finding, Launch, Observation, Store, Value
from transpile.runtimes.emulator.building import Build
from transpile.runtimes.emulator.linkage import RegionKind
from transpile.runtimes.emulator.sites import Site
from transpile.runtimes.emulator_child import SITE, Event, Outcome, Sharing

_ABSENT, _POLL, _RELEASE, _ACQUIRE = _NO_FAULTS = "absent", "poll", "no release", "no acquire"
_READ_RACE, _INACTIVE_LANE = "read race", "inactive-lane"
_ENOUGH_HITS = 8


class Report:
    """`buffers` are the launch's, in the order in which the core numbered them."""

    def __init__(self, build: Build, launch: Launch, buffers: Sequence[Buffer], outcome: Outcome) -> None:
        self._build, self._launch, self._outcome = build, launch, outcome
        self._buffers = dict(enumerate(buffers, start=1 + len(build.globals)))

    def findings(self) -> tuple[Finding, ...]:
        """One of each kind for each line and piece of memory, and always the one that stopped the run."""
        unique: dict[object, Finding] = {}
        for event in (event for event in self._outcome.events if event.kind not in _NO_FAULTS):
            span = self._span(event.site)
            last = self._outcome.stopped and event is self._outcome.events[-1]
            unique.setdefault((event.kind, span.file, span.line, event.region, last), self._finding(event))
        return tuple(unique.values())

    def observation(self, own: "KernelSites") -> Observation:
        outcome, shared = self._outcome, self._outcome.regions[0][1]
        hits, sharing, outcomes = (outcome.sites[field :: SITE.size] for field in range(3))
        notes = {event.kind: self._span(event.site) for event in reversed(outcome.events)}
        accesses = [(sharing[number], span) for number, span in own.accesses if sharing[number]]
        return Observation(
            self.findings(),
            {buffer: outcome.regions[region][1] for region, buffer in self._buffers.items()},
            shared_bytes=max(shared.read.stop, shared.written.stop),
            branches_run=frozenset(number for number in own.branches if hits[number]),
            branches=len(own.branches),
            stores_not_run=tuple(store for store, alike in own.stores if not any(hits[n] for n in alike)),
            barely_tested=frozenset(n for _, alike in own.stores for n in alike if hits[n] < _ENOUGH_HITS),
            comparisons={
                n: Compared(
                    site.span, site.role == "equality", site.edge, *SITE.unpack_from(outcome.sites, n * SITE.size)[2:]
                )
                for n, site in own.comparisons
                if outcomes[n]
            },
            steps=outcome.steps,
            seconds=outcome.seconds,
            finished=not outcome.stopped,
            shuffles_from_absent=_ABSENT in notes,
            poll=notes.get(_POLL),
            unreleased=notes.get(_RELEASE),
            unacquired=notes.get(_ACQUIRE),
            contended=frozenset(span for flags, span in accesses if flags & Sharing.CONTENDED.value),
            repeated=frozenset(span for flags, span in accesses if flags & Sharing.REPEATED.value),
        )

    def _span(self, site: int) -> Span:
        return self._build.sites[site].span if site else self._launch.kernel.span

    def _finding(self, event: Event) -> Finding:
        who = f"thread {event.thread} of block {event.block}"
        if event.region < 0:
            message = f"assertion {event.text} failed" if event.kind == "assert" else event.text
            if variable := event.site and self._build.sites[event.site].variable:
                message = f"`{variable}` is read before it is set"
            message = f"{message.replace('  ', ' ')}, in {who}"
        else:
            size, _ = self._outcome.regions[event.region]
            message = f"{who} {event.text}, at byte {event.offset} of {self._name(event.region)}"
            message += f", which has {size} bytes" if event.kind == "out-of-bounds" else ""
        if other := self._span(event.other_site) if event.other_site else None:
            message += f"; the other thread was at {other}"
        buffer = self._buffers.get(event.region)
        with_reader, is_inactive = event.kind == _READ_RACE, event.kind == _INACTIVE_LANE
        kind = cast(Any, "race" if with_reader else "undefined" if is_inactive else event.kind)
        kinds = RegionKind.SHARED, *(each.kind for each in self._build.globals)
        is_shared = 0 <= event.region < len(kinds) and kinds[event.region] == RegionKind.SHARED
        facts = with_reader, is_inactive, is_shared, event.block, event.thread
        return Finding(kind, self._span(event.site), message, buffer, other, *facts)

    def _name(self, region: int) -> str:
        if region == 0:
            return "dynamic shared memory"
        if region in self._buffers:
            return _buffer_name(self._launch.kernel, self._launch.slots, self._buffers[region])
        symbol, kind = self._build.globals[region - 1]
        return f"{'shared ' if kind == RegionKind.SHARED else ''}`{_source_name(symbol)}`"


class KernelSites:
    """Those of a build that one kernel can reach, by their role."""

    def __init__(self, build: Build, kernel_number: int) -> None:
        reach = build.reach[kernel_number]
        sites = [(number, site) for number, site in enumerate(build.sites) if site.function in reach]
        self.branches = [number for number, site in sites if site.role == "branch"]
        self.accesses = [(number, site.span) for number, site in sites if site.role in ("load", "store")]
        self.comparisons = [(number, site) for number, site in sites if site.role in ("ordering", "equality")]
        earlier: Counter[Site] = Counter()
        instances: dict[Store, list[int]] = {}
        for number, site in (each for each in sites if each[1].role == "store"):
            instances.setdefault(Store(site.span, earlier[site]), []).append(number)
            earlier[site] += 1
        self.stores = sorted(instances.items())
        """Each with its sites in all instances of its template."""


def _buffer_name(kernel: Kernel, slots: Sequence[Address | Value | None], buffer: Buffer) -> str:
    for binding, slot in zip(kernel.bindings, slots, strict=True):
        if isinstance(slot, Address) and slot.buffer is buffer:
            return f"`{binding.name}`"
        if isinstance(slot, Value) and any(address.buffer is buffer for _, address in slot.pointers):
            return f"an array in `{binding.name}`"
    return "a device variable, or an array that a stored pointer refers to"


def _source_name(symbol: str) -> str:
    """A variable's own name ends its mangled one, after its length, or follows a dot in OpenCL."""
    name = symbol.lstrip("@").strip('"')
    if not name.startswith("_Z"):
        return name.rpartition(".")[2]
    for length in reversed(list(re.finditer(r"(?=([1-9]\d*))", name))):
        start = length.start() + len(length[1])
        stop = start + int(length[1])
        if stop <= len(name) and re.fullmatch(r"E?(_+\d+_?)?", name[stop:]):
            return name[start:stop]
    return name
