"""The child process's side of the emulator: loads a built library and calls its core.

It lies outside the package `emulator`, whose imports would take the child longer than most launches do.
"""

import contextlib
import ctypes
import itertools
import math
import mmap
import shutil
import struct
import tempfile
import time
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_uint, c_uint64, c_void_p
from enum import IntFlag
from functools import cache
from pathlib import Path
from typing import NamedTuple

from transpile.core.diagnostics import NOWHERE, Diagnostic
from transpile.core.frozen import frozen
from transpile.core.program import Dim3
from transpile.runtimes.base import BuildFailed, Footprint, out_of_memory
from transpile.runtimes.guards import Guards, address_in, protect
from transpile.runtimes.hosted import Bytes, Place, Request
from transpile.runtimes.relocation import WATCHED_REACH, Linker
from transpile.runtimes.staging import Staging
from transpile.runtimes.worker import processor_limit

STACK_SIZE = 640 << 10
"""CUDA allows a thread 512 KB of local memory."""
SITE = struct.Struct("3B13x2d")
"""`Site` in the core's sanitizer.h: its hits, up to 255; `Sharing`; `Outcomes`; and the closest operands."""
_SHARED_REGION = 1


def watched_address(region: int) -> int:
    """Where a sanitized program sees the first byte of a region. See the core's sanitizer.h."""
    return (0x5E << 56) + (region << 40) + (1 << 39) + (region << 20)


class Sharing(IntFlag):
    """As in the core's sanitizer.h."""

    CONTENDED = 1
    REPEATED = 2


class _Global(ctypes.Structure):
    _fields_ = (("base", c_void_p), ("size", c_uint64), ("kind", c_uint64))


class _Region(ctypes.Structure):
    _fields_ = (
        *(("base", c_void_p), ("size", c_uint64), ("kind", c_uint64)),
        *(("read", c_int64 * 2), ("written", c_int64 * 2), ("pages", c_void_p)),
    )


class _Finding(ctypes.Structure):
    _fields_ = (
        *(("kind", c_char_p), ("text", c_char_p), ("offset", c_int64), ("region", c_int)),
        *(("site", c_uint), ("other_site", c_uint), ("block", c_uint * 3), ("thread", c_uint * 3)),
    )


class _Launch(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("entry", "arguments", "values", "values_end", "stacks")),
        *(("stack_size", c_uint64), ("globals", c_void_p), ("blocks", POINTER(c_uint64)), ("block_count", c_uint64)),
        *(("grid", c_uint * 3), ("block", c_uint * 3)),
        *((name, c_uint) for name in ("warp_size", "shared_size", "strict_barriers", "schedule", "in_step", "jitter")),
        *(("region_count", c_uint), ("regions", POINTER(_Region)), ("sites", c_void_p), ("max_steps", c_uint64)),
        *(("steps", c_uint64), ("stopped", c_uint64), ("output", c_char_p)),
        *(("finding_count", c_uint), ("findings", _Finding * 64)),
    )


class Settings(NamedTuple):
    warp_size: int
    strict_barriers: bool
    shared_slots: tuple[int, ...]
    """The slots that take a pointer to dynamic shared memory."""
    schedule: int
    blocks: tuple[int, ...]
    in_step: bool
    jitter: int
    max_steps: int | None
    addresses: tuple[tuple[int, int, bytes], ...]
    """The pointers that symbols start with, by symbol and offset, as the caller has them from the first load."""
    flush_denormals: bool
    timeout: float
    """Seconds of processor time."""


class Event(NamedTuple):
    """A finding as the core reports it."""

    kind: str
    text: str
    region: int
    offset: int
    site: int
    other_site: int
    block: Dim3
    thread: Dim3


@frozen
class Outcome:
    seconds: float
    stopped: bool
    events: tuple[Event, ...]
    output: str
    steps: int
    sites: bytes
    """A `SITE` for each."""
    regions: tuple[tuple[int, Footprint], ...]
    """The size and footprint of each."""
    overrun: bool
    """Something wrote just outside a buffer."""


class Library:
    """`site_count` is 0 unless it was built for watched runs."""

    def __init__(
        self, staging: Staging, code: bytes, suffix: str, symbol_sizes: Sequence[int], site_count: int
    ) -> None:
        self._staging, self._site_count = staging, site_count
        self._library = _load(code, suffix)
        self._library.emu_dynamic_shared_address.restype = c_void_p
        self._symbols = []
        for number, size in enumerate(symbol_sizes):
            address = c_void_p()
            self._library[f"emu_variable_{number}"](ctypes.byref(address))
            self._symbols.append(memoryview((ctypes.c_ubyte * size).from_address(address.value or 0)).cast("B"))
        self._initial = [bytes(symbol) for symbol in self._symbols]
        self._table = 0
        self._globals: list[_Global] = []
        with contextlib.suppress(ValueError):  # GCC's builds have no table.
            self._table = ctypes.addressof(_Global.in_dll(self._library, "emu_globals"))
            while (row := _Global.from_address(self._table + len(self._globals) * ctypes.sizeof(_Global))).base:
                self._globals.append(row)

    def initial_values(self) -> list[bytes]:
        return self._initial

    def parameter_sizes(self, kernel: int) -> list[int] | None:
        """None in a dialect that checks its own."""
        if not (size_at := getattr(self._library, f"emu_parameter_{kernel}", None)):
            return None
        size_at.restype, size_at.argtypes = c_uint64, [c_uint64]
        return list(itertools.takewhile(bool, map(size_at, itertools.count())))

    def run(self, request: Request, settings: Settings) -> tuple[Outcome, bool]:
        guards = Guards(self._staging, request.layout)
        views = self._staging.views(request.layout)
        moved = [(views[n][at : at + 8], theirs, self._initial[n][at : at + 8]) for n, at, theirs in settings.addresses]
        for pointer, theirs, ours in moved:
            pointer[:] = ours if pointer == theirs else pointer

        regions = [(self._library.emu_dynamic_shared_address(), request.shared_mem, _SHARED_REGION)]
        regions += [(row.base, row.size, row.kind) for row in self._globals]
        regions += [(guards.base + extent.start, extent.size, 0) for extent in request.layout.extents]
        seen_at = [watched_address(n) if self._site_count else region[0] for n, region in enumerate(regions)]
        buffers = seen_at[1 + len(self._globals) :]
        linker = request.linker(buffers)
        linker.to_addresses(views)
        for symbol, view in zip(self._symbols, views, strict=False):
            if bytes(symbol) != bytes(view):  # A variable that is never changed may be in read-only memory.
                symbol[:] = view
        values = _pack(request, settings, linker, shared=seen_at[0], buffers=buffers)
        sites = ctypes.create_string_buffer(self._site_count * SITE.size)
        table = (_Region * len(regions))(*itertools.starmap(_Region, regions))
        launch = self._describe(request, settings, values)
        if self._site_count:
            launch.sites, launch.regions, launch.region_count = ctypes.addressof(sites), table, len(regions)

        started = time.thread_time()
        with processor_limit(settings.timeout):
            self._library.emu_flush_denormals(settings.flush_denormals)
            self._library.emu_run(ctypes.byref(launch))
            self._library.emu_flush_denormals(False)
        seconds = time.thread_time() - started

        for symbol, view in zip(self._symbols, views, strict=False):
            view[:] = symbol
        for pointer, theirs, ours in moved:
            pointer[:] = theirs if pointer == ours else pointer
        linker.to_links(views, WATCHED_REACH if self._site_count else 0)
        outcome = Outcome(
            seconds,
            bool(launch.stopped),
            tuple(map(_event, launch.findings[: launch.finding_count])),
            launch.output.decode(errors="replace"),
            launch.steps,
            sites.raw,
            tuple((r.size, Footprint(range(*r.read), range(*r.written))) for r in table) if self._site_count else (),
            guards.are_overwritten(),
        )
        return outcome, not (outcome.stopped or outcome.overrun)

    def _describe(self, request: Request, settings: Settings, values: mmap.mmap) -> _Launch:
        return _Launch(
            entry=ctypes.cast(self._library[f"emu_entry_{request.kernel}"], c_void_p),
            arguments=address_in(values),
            values=address_in(values),
            values_end=address_in(values) + len(values),
            stacks=address_in(_stacks(256 if math.prod(request.block) <= 256 else 1024)),
            stack_size=STACK_SIZE,
            globals=self._table,
            blocks=(c_uint64 * len(settings.blocks))(*settings.blocks),
            block_count=len(settings.blocks),
            grid=request.grid,
            block=request.block,
            warp_size=settings.warp_size,
            shared_size=request.shared_mem,
            strict_barriers=settings.strict_barriers,
            schedule=settings.schedule,
            in_step=settings.in_step,
            jitter=settings.jitter,
            max_steps=settings.max_steps or -1,
        )


def _event(finding: _Finding) -> Event:
    kind, text = finding.kind.decode(), finding.text.decode(errors="replace")
    place = finding.region, finding.offset, finding.site, finding.other_site
    return Event(kind, text, *place, tuple(finding.block), tuple(finding.thread))


def _pack(request: Request, settings: Settings, linker: Linker, shared: int, buffers: Sequence[int]) -> mmap.mmap:
    """A table of pointers, one for each slot, and then the values that they point to."""
    values = []
    for number, slot in enumerate(request.slots):
        if isinstance(slot, Bytes):
            data = bytearray(linker.value(slot.data))
            for at, place in slot.pointers:
                struct.pack_into("Q", data, at, buffers[place.buffer] + place.offset)
            values.append(bytes(data))
        elif isinstance(slot, Place):
            values.append(struct.pack("Q", buffers[slot.buffer] + slot.offset))
        else:
            values.append(struct.pack("Q", shared if number in settings.shared_slots else 0))
    offsets = [8 * len(values)]
    for value in values:
        offsets[-1] += -offsets[-1] % 128
        offsets.append(offsets[-1] + len(value))
    memory = mmap.mmap(-1, offsets[-1] + 128)
    base = address_in(memory)
    for number, (offset, value) in enumerate(zip(offsets, values, strict=False)):
        struct.pack_into("Q", memory, 8 * number, base + offset)
        memory[offset : offset + len(value)] = value
    return memory


def _load(code: bytes, suffix: str) -> ctypes.CDLL:
    with contextlib.suppress(OSError):  # Only glibc keeps its math functions apart.
        ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    # A loader that has seen a path before hands back the old library, and Windows keeps the file open.
    path = Path(tempfile.mkdtemp(prefix="transpile-"), f"kernels{suffix}")
    try:
        path.write_bytes(code)
        return ctypes.CDLL(str(path))
    except OSError as error:
        message = f"the emulator cannot load the program: {str(error).removeprefix(f'{path}: ')}"
        raise BuildFailed(Diagnostic("E0801", NOWHERE, message, "define every function that a kernel calls")) from None
    finally:
        shutil.rmtree(path.parent, ignore_errors=True)


@cache
def _stacks(count: int) -> mmap.mmap:
    try:
        memory = mmap.mmap(-1, count * STACK_SIZE, access=mmap.ACCESS_COPY)
    except OSError:
        raise out_of_memory(count * STACK_SIZE) from None
    for number in range(count):
        protect(address_in(memory) + number * STACK_SIZE, mmap.PAGESIZE, usable=False)
    return memory
